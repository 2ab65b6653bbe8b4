"""Choose the models that the data can support, and measure each on held-out rows."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from .._core.data import has_atoms
from .._core.formulas import average
from .._core.whitening import whiten
from ._flow import flow_maps
from ._folds import Folds
from ._inputs import Components, encode, normality, own_shape, scores
from ._maps import Bound, Maps, held_out_bound
from ._mixture import mixture_maps
from ._network import network_log_odds, network_maps, network_predictions
from ._screening import screen

Fit = Callable[[Folds], Bound]

FEWEST_ROWS = 60  # with fewer, a fold is too small to stop the training by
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

    forms = () if quick else _forms(x, y, folds)
    fits = {name: fit(network_maps, u, v) for name, u, v in forms}
    found = {name: fit(folds) for name, fit in fits.items()}
    # Densities sharpen a dependence that a network has found, and hardly ever find another.
    if quick or any(bound.is_clear for bound in found.values()):
        for name, model, u, v in _densities(x, y, flow=not quick):
            fits[name] = fit(model, u, v)
            found[name] = fits[name](folds)
    return _with_shortfall(found, fits, folds)


def learned_ratio(p: np.ndarray, q: np.ndarray, rng: np.random.Generator) -> dict[str, Bound]:
    """Estimate log p / q at the rows of `p`, by each classifier of the two samples.

    Where the ratios average more than 1 over the rows of `q`, they are scaled down, as in the
    bound of Donsker and Varadhan. None may exceed what a sample as long as `q` can show.
    """
    n, m = len(p), len(q)
    signs = np.repeat(np.array([1, -1], np.float32), [n, m])[:, None]
    prior_odds = float(np.log(n / m))

    def fit(inputs: np.ndarray, folds: Folds) -> Bound:
        outputs = network_log_odds(inputs, signs[:, 0] > 0, np.full(n + m, prior_odds), folds, rng)
        log_ratios = np.minimum(outputs, np.log(m))
        return Bound.of(log_ratios[:n] - max(0.0, average(log_ratios[n:], 1)), m)

    folds = Folds.of(n + m, rng)
    fits = {name: partial(fit, u) for name, u, _ in _forms(np.vstack([p, q]), signs, folds)}
    return _with_shortfall({name: fit(folds) for name, fit in fits.items()}, fits, folds)


def predict(inputs: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Predict the standardised targets of each row by networks that have not seen it."""
    folds, goals = Folds.of(len(inputs), rng), own_shape(targets).astype(np.float32)

    predictions = np.array(
        [network_predictions(u, goals, folds, rng) for _, u, _ in _forms(inputs, targets, folds)]
    )
    best = np.mean((predictions - goals) ** 2, axis=1).argmin(axis=0)
    return predictions[best, :, np.arange(goals.shape[1])].T


def _forms(
    x: np.ndarray, y: np.ndarray, folds: Folds
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Name each form in which a network should see the two variables."""
    width, x, y = x.shape[1], encode(x), encode(y)
    of_x, of_y = Components(x), Components(y)
    yield "network", of_x.whitened(), of_y.whitened()
    if of_x.uneven or of_y.uneven:
        yield "network on leading components", of_x.leading(), of_y.leading()
    if 1 < width < x.shape[1]:  # Counts and ratings have an order, which indicators would dilute.
        yield "network on codes as numbers", Components(x[:, :width]).leading(), of_y.whitened()
    if (screened := screen(x, y, folds)) is not None:
        yield "network on screened columns", *screened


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
