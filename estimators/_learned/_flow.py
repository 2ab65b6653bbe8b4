"""Normalising flows: smooth invertible maps of two variables that make them jointly Gaussian."""

from collections.abc import Iterator

import numpy as np

from .._core.formulas import Array, join
from ._folds import N_FOLDS, Folds
from ._maps import Maps
from ._mixture import fit_gaussian, gaussian_maps
from ._network import initial_perceptron, perceptron
from ._training import Parameters, of_fold, padded, train

_LAYERS = 4
_HIDDEN = 32
_PRIOR = 30  # the weight decay, times the number of rows, for each column
_MOST_STRETCH = 0.5  # the largest log scale in one layer


def flow_maps(
    x: np.ndarray, y: np.ndarray, folds: Folds, rng: np.random.Generator
) -> Iterator[Maps]:
    """Fit a flow to each variable by maximum likelihood, and a Gaussian to what they give.

    The two are padded to one width and run side by side, so parameters have the axes
    (layer, variable, fold, ...).
    """
    dims = x.shape[1], y.shape[1]
    width = 8 if max(dims) <= 8 else 32
    data = padded(x, width), padded(y, width)
    by_variable = [_masks(dim, width) for dim in dims]
    masks = [np.array(pair, np.float32)[:, None] for pair in zip(*by_variable, strict=True)]
    layers = [zip(*(_start(d, width, rng) for d in dims), strict=True) for _ in range(_LAYERS)]
    start = [np.array(p) for p in zip(*layers, strict=True)]
    learned = train(_loss, start, data, folds, rng, prior=_PRIOR * sum(dims), fixed=masks)
    for fold, rows in enumerate(folds.training):
        mapped = _flow(of_fold(learned, fold), np.stack([v[:1] for v in data]), *masks)[0]
        u, v = (points[0, :, :dim] for points, dim in zip(mapped, dims, strict=True))
        yield gaussian_maps(u, v, fit_gaussian(np.hstack([u, v], dtype=float)[rows]))


def _masks(dim: int, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mark the columns in use, those that each hidden unit reads, and those that it moves."""
    columns = np.arange(width)
    reach = np.arange(_HIDDEN) % max(dim - 1, 1)  # the last column that each hidden unit sees
    moves = (reach[:, None] < columns) & (columns < dim)
    return columns[None] < dim, columns[:, None] <= reach, np.tile(moves, 2)


def _start(dim: int, width: int, rng: np.random.Generator) -> Parameters:
    """A layer starts as a random rotation."""
    rotation = np.zeros((N_FOLDS, width, width))
    rotation[:, :dim, :dim] = np.linalg.qr(rng.normal(size=(N_FOLDS, dim, dim))).Q
    first, biases, last, _ = initial_perceptron(dim, width, 2 * width, rng, [_HIDDEN])
    return [rotation, 2 * first, 2 * biases, 0 * last]


def _flow(
    parameters: Parameters, points: Array, used: Array, reads: Array, moves: Array
) -> tuple[Array, Array]:
    """Return the mapped points, and the log Jacobian at each.

    Each layer mixes the columns linearly, then shifts and scales each by a function of those before
    it, as in a masked autoregressive flow (Papamakarios, Pavlakou and Murray, 2017).
    """
    xp, width = points.__array_namespace__(), points.shape[-1]
    mixings = parameters[0] * used * used.mT + xp.eye(width, dtype=points.dtype) * (1 - used)
    growth = xp.linalg.slogdet(mixings)[1].sum(axis=0)[..., None, None]
    for mixing, first, biases, last in zip(mixings, *parameters[1:], strict=True):
        mixed = points @ mixing
        outputs = perceptron([first * reads, biases, last * moves, None], mixed, xp.tanh)
        stretch = _MOST_STRETCH * xp.tanh(outputs[..., width:])
        points = mixed * xp.exp(stretch) + outputs[..., :width]
        growth = growth + stretch.sum(axis=-1, keepdims=True)
    return points, growth


def _loss(parameters: Parameters, weights: Array, x: Array, y: Array, *masks: Array) -> Array:
    """Minus the log likelihood, under the Gaussian that fits the mapped batch best."""
    xp = x.__array_namespace__()
    points, growth = _flow(parameters, xp.stack([x, y]), *masks)
    joint = join(*points, axis=2)
    joint = joint - (weights * joint).sum(axis=1, keepdims=True)
    covariance = joint.mT @ (weights * joint) + 1e-5 * xp.eye(joint.shape[2], dtype=joint.dtype)
    return (xp.linalg.slogdet(covariance)[1].sum() / 2 - (weights * growth).sum()) / N_FOLDS
