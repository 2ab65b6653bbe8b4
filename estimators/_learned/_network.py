"""The one network, a perceptron beside a linear map, and its losses: maps, regression, ratios."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from .._core.formulas import Array, join
from ._folds import N_FOLDS, Folds
from ._maps import Maps
from ._training import Loss, Parameters, of_fold, padded, train

_HIDDEN = (48, 48)
_FEATURES = 12
_MOST_DIRECTIONS = 64  # of the inputs, that a regression or a classifier may use
_PRIOR = 200  # the weight decay, times the number of rows
_REGRESSION_STEPS = 4000  # an effect may be many times the noise, and all of it must go


def swish(values: Array) -> Array:
    """The values times a sigmoid of themselves, here an algebraic one, which is quicker."""
    return values * (1 + values / values.__array_namespace__().sqrt(values * values + 1)) / 2


def perceptron(
    parameters: Parameters, inputs: Array, activation: Callable[[Array], Array] = swish
) -> Array:
    """Apply the hidden layers and add the linear map, if any, in NumPy or JAX."""
    *layers, last, linear = parameters
    hidden = inputs
    for weights, biases in zip(layers[::2], layers[1::2], strict=True):
        hidden = activation(hidden @ weights + biases)
    return hidden @ last if linear is None else hidden @ last + inputs @ linear


def initial_perceptron(
    n_inputs: int,
    width: int,
    n_outputs: int,
    rng: np.random.Generator,
    hidden: Sequence[int] = _HIDDEN,
) -> Parameters:
    """Draw each fold's parameters, for `n_inputs` columns of unit variance padded to `width`."""

    def draw(rows: int, columns: int, scale: float) -> np.ndarray:
        return rng.normal(0, scale, (N_FOLDS, rows, columns))

    parameters = [draw(width, hidden[0], 0.5 / n_inputs**0.5), draw(1, hidden[0], 0.5)]
    for before, after in pairwise(hidden):
        parameters += [draw(before, after, before**-0.5), draw(1, after, 0.5)]
    last = draw(hidden[-1], n_outputs, 0.1 / hidden[-1] ** 0.5)
    return [*parameters, last, draw(width, n_outputs, 0.05 / n_inputs**0.5)]


def network_maps(
    x: np.ndarray, y: np.ndarray, folds: Folds, rng: np.random.Generator
) -> Iterator[Maps]:
    """Learn features of x and y that lie close together for partners, and apart for other rows.

    The score of a pair is ``offset(y) - |f(x) - g(y)| ** 2 / 2``. With linear features that is
    exact for Gaussians, and with a label as y it is a classifier.
    """
    u, v = padded(x), padded(y)
    start = initial_perceptron(x.shape[-1], u.shape[2], _FEATURES, rng)
    start += initial_perceptron(y.shape[-1], v.shape[2], _FEATURES + 1, rng)
    learned = train(_contrastive_loss, start, (u, v), folds, rng, prior=_PRIOR)
    return (_maps(of_fold(learned, fold), u[fold], v[fold]) for fold in range(N_FOLDS))


def network_predictions(
    inputs: np.ndarray, targets: np.ndarray, folds: Folds, rng: np.random.Generator
) -> np.ndarray:
    """Predict standardised targets, each row's by a network that has not seen it."""
    goals = padded(targets)
    used = np.float32(1) * (np.arange(goals.shape[2]) < targets.shape[1])
    outputs = _held_out_outputs(
        _gaussian_loss, inputs, goals, folds, rng, fixed=[used], most_steps=_REGRESSION_STEPS
    )
    return outputs[:, : targets.shape[1]]


def network_log_odds(
    inputs: np.ndarray,
    labels: np.ndarray,
    offset: np.ndarray,
    folds: Folds,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return what a network adds to the log odds `offset` of boolean labels, at held-out rows."""
    goals = padded(np.c_[2.0 * labels - 1, offset], 2)
    return _held_out_outputs(_logistic_loss, inputs, goals, folds, rng)[:, 0]


def _held_out_outputs(
    loss: Loss,
    inputs: np.ndarray,
    goals: np.ndarray,
    folds: Folds,
    rng: np.random.Generator,
    **options: Array,
) -> np.ndarray:
    seen = padded(inputs)
    width = min(seen.shape[2], _MOST_DIRECTIONS)
    start = initial_perceptron(min(inputs.shape[-1], width), width, goals.shape[2], rng)
    start[1] *= 4  # so that the units' bends reach into the tails of the inputs
    start.insert(0, np.tile(np.eye(seen.shape[2], width), (N_FOLDS, 1, 1)))
    learned = train(loss, start, (seen, goals), folds, rng, prior=_PRIOR, **options)
    parts = enumerate(folds.held_out)
    outputs = [_projected(of_fold(learned, fold), seen[fold, rows])[0] for fold, rows in parts]
    return folds.gather(outputs).astype(float)


def _projected(parameters: Parameters, inputs: Array) -> Array:
    """A linear map comes first. Weight decay lowers its rank, and so drops idle directions."""
    return perceptron(parameters[1:], inputs @ parameters[0])


def _maps(parameters: Parameters, x: Array, y: Array) -> Maps:
    """Expand the squared distance. The last of y's outputs is its offset."""
    half = len(parameters) // 2
    f, g = perceptron(parameters[:half], x), perceptron(parameters[half:], y)
    offset = g[..., -1:] - (g[..., :-1] ** 2).sum(axis=2, keepdims=True) / 2
    ones = f.__array_namespace__().ones_like(offset)
    return Maps(join(f, ones, axis=2), join(g[..., :-1], offset, axis=2))


def _contrastive_loss(parameters: Parameters, weights: Array, x: Array, y: Array) -> Array:
    """InfoNCE: the log loss of picking each row's y from the batch."""
    xp, (f, g) = x.__array_namespace__(), _maps(parameters, x, y)
    scores = xp.where(weights.T > 0, f @ g.mT, -xp.inf)
    peak = scores.max(axis=2, keepdims=True)
    # The floor keeps the shares clear of subnormal numbers, which are slow.
    rivals = peak + xp.log(xp.exp(xp.maximum(scores - peak, -30)).sum(axis=2, keepdims=True))
    return (weights * (rivals - (f * g).sum(axis=2, keepdims=True))).sum() / N_FOLDS


def _gaussian_loss(
    parameters: Parameters, weights: Array, inputs: Array, targets: Array, used: Array
) -> Array:
    """Minus the log likelihood of each target, with the variance that fits the batch best."""
    variances = (weights * (_projected(parameters, inputs) - targets) ** 2).sum(axis=1)
    logs = used * inputs.__array_namespace__().log(variances + 1e-6)
    return logs.sum() / (2 * N_FOLDS * used.sum())


def _logistic_loss(parameters: Parameters, weights: Array, inputs: Array, goals: Array) -> Array:
    margins = goals[..., :1] * (_projected(parameters, inputs)[..., :1] + goals[..., 1:])
    return (weights * inputs.__array_namespace__().logaddexp(0, -margins)).sum() / N_FOLDS
