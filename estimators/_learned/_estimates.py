"""Choose the models that the data can support, and measure each on held-out rows."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from .._core.data import has_atoms
from .._core.whitening import whiten
from ._flow import flow_maps
from ._folds import Folds
from ._inputs import network_forms, normality, own_shape, scores
from ._maps import Bound, Maps, held_out_bound
from ._mixture import mixture_maps
from ._network import network_maps

Fit = Callable[[Folds], Bound]

_WIDEST_DENSITY = 32  # columns, in both variables, whose joint density can be learned
_ROWS_A_COLUMN = 15  # that a density needs
_NEARLY_NORMAL = 0.98  # a column's correlation with its normal scores


def learned_information(
    x: np.ndarray, y: np.ndarray, rng: np.random.Generator, *, quick: bool = False
) -> dict[str, Bound]:
    """Bound the information by each model, or if `quick` by mixtures alone."""
    if y.shape[1] > x.shape[1]:
        x, y = y, x
    folds = Folds.of(len(x), rng)

    def fit(model: Callable[..., Iterator[Maps]], u: np.ndarray, v: np.ndarray) -> Fit:
        return lambda folds: held_out_bound(model(u, v, folds, rng), folds)

    forms = () if quick else network_forms(x, y, folds)
    fits = {name: fit(network_maps, u, v) for name, u, v in forms}
    found = {name: fit(folds) for name, fit in fits.items()}
    # Densities sharpen a dependence that a network has found, and hardly ever find another.
    if quick or any(bound.is_clear for bound in found.values()):
        for name, model, u, v in _densities(x, y, flow=not quick):
            fits[name] = fit(model, u, v)
            found[name] = fits[name](folds)
    return _with_shortfall(found, fits, folds)


def _densities(
    x: np.ndarray, y: np.ndarray, *, flow: bool
) -> Iterator[tuple[str, Callable[..., Iterator[Maps]], np.ndarray, np.ndarray]]:
    """Name each model of the joint density, with its inputs, if the data have one to learn."""
    points = np.hstack([x, y])
    widest = min(_WIDEST_DENSITY, len(x) / _ROWS_A_COLUMN)
    if points.shape[1] > widest or any(map(has_atoms, points.T)):
        return
    yield "mixture", mixture_maps, own_shape(x), own_shape(y)
    if normality(points).min() < _NEARLY_NORMAL:
        yield "mixture of normal scores", mixture_maps, scores(x), scores(y)
    if flow:
        yield "flow", flow_maps, whiten(own_shape(x)), whiten(own_shape(y))


def _with_shortfall(
    found: dict[str, Bound], fits: Mapping[str, Fit], folds: Folds
) -> dict[str, Bound]:
    """Train the best model again on half of its rows, to see whether it is still rising."""
    best = max(found, key=lambda name: found[name].value, default=None)
    if best is None or not found[best].is_clear:
        return found
    return found | {best: found[best].rising_from(fits[best](folds.halved()))}
