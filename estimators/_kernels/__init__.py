"""Numba kernels: the shortcuts that the CPU takes for neighbours, graphs and mixtures."""
