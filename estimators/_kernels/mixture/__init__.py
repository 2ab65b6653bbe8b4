"""Gaussian mixtures, fitted by EM, with as many components as the rows support."""

from ._density import density_and_slopes
from ._fit import (
    MAX_COMPONENTS,
    N_CELLS,
    GaussianMixture,
    best,
    fit_mixtures,
    monomials,
    position,
    subsample,
    supported_sizes,
    tabulate,
)

__all__ = [
    "MAX_COMPONENTS",
    "N_CELLS",
    "GaussianMixture",
    "best",
    "density_and_slopes",
    "fit_mixtures",
    "monomials",
    "position",
    "subsample",
    "supported_sizes",
    "tabulate",
]
