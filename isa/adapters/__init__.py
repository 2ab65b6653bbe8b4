"""Our independence test inside causal discovery libraries, which are installed separately.

Import `isa.adapters.causallearn` or `isa.adapters.tigramite` by name: each imports its host.
"""
