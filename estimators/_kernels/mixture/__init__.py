"""Gaussian mixtures, fitted by EM, with as many components as the rows support."""

from ._density import density_and_slopes
from ._em import LEAST_VARIANCE
from ._fit import (
    EM_STEPS,
    MAX_COMPONENTS,
    N_CELLS,
    GaussianMixture,
    best,
    cell_centres,
    fit_mixtures,
    monomials,
    outlier_terms,
    position,
    subsample,
    supported_sizes,
    tabulate,
)

__all__ = [
    "EM_STEPS",
    "LEAST_VARIANCE",
    "MAX_COMPONENTS",
    "N_CELLS",
    "GaussianMixture",
    "best",
    "cell_centres",
    "density_and_slopes",
    "fit_mixtures",
    "monomials",
    "outlier_terms",
    "position",
    "subsample",
    "supported_sizes",
    "tabulate",
]
