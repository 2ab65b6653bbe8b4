"""The shared layer: each job that several estimators, or `isa`, need is done here, once.

It is the only private part of `estimators` that `isa` imports, and imports nothing above itself.
"""
