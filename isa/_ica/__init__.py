"""Classical methods of ICA, from which the models start."""
