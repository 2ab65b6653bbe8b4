"""Normalising flows: smooth invertible maps of two variables that make them jointly Gaussian."""

from collections.abc import Callable, Iterator

import numpy as np

from ._maps import Maps
from ._mixture import fit_gaussian, gaussian_maps
from ._training import N_FOLDS, Folds, Parameters, biases, by_fold, train, weights

_LAYERS = 4
_HIDDEN = 32
_PER_LAYER = 4  # arrays of parameters
_PRIOR = 30  # the weight decay, times the number of rows, for each column
_MOST_STRETCH = 0.5  # the largest log scale in one layer

Back = Callable[[np.ndarray], Parameters]


def flow_maps(
    x: np.ndarray, y: np.ndarray, folds: Folds, rng: np.random.Generator
) -> Iterator[Maps]:
    """Fit a flow to each variable by maximum likelihood, and a Gaussian to what they give."""
    x, y = x.astype(np.float32), y.astype(np.float32)
    of_x, of_y = _start(x.shape[1], rng), _start(y.shape[1], rng)

    def loss(parameters: Parameters, rows: np.ndarray) -> tuple[float, Callable[[], Parameters]]:
        u, growth_x, back_x = _flow(parameters[: len(of_x)], x[rows])
        v, growth_y, back_y = _flow(parameters[len(of_x) :], y[rows])
        joint = np.dstack([u, v])
        joint -= joint.mean(axis=1, keepdims=True)
        scatter = joint.mT @ joint + 1e-3 * np.eye(joint.shape[2])

        def gradient() -> Parameters:
            pull = joint @ np.linalg.inv(scatter).astype(np.float32)
            return back_x(pull[..., : x.shape[1]]) + back_y(pull[..., x.shape[1] :])

        return np.linalg.slogdet(scatter)[1].mean() / 2 - growth_x - growth_y, gradient

    learned = train(loss, of_x + of_y, folds, _PRIOR * (x.shape[1] + y.shape[1]), rng)
    for own, rows in zip(by_fold(learned), folds.training, strict=True):
        u, v = _flow(own[: len(of_x)], x)[0][0], _flow(own[len(of_x) :], y)[0][0]
        yield gaussian_maps(u, v, fit_gaussian(np.hstack([u, v], dtype=float)[rows]))


def _start(dim: int, rng: np.random.Generator) -> Parameters:
    layers = (
        (
            np.linalg.qr(weights(dim, dim, 1, rng)).Q,
            *(weights(dim, _HIDDEN, 1, rng), biases(_HIDDEN, 1, rng)),
            np.zeros((N_FOLDS, _HIDDEN, 2 * dim)),
        )
        for _ in range(_LAYERS)
    )
    return [p for layer in layers for p in layer]


def _flow(parameters: Parameters, points: np.ndarray) -> tuple[np.ndarray, float, Back]:
    """Return the mapped points, the mean log Jacobian, and the way back for the loss's gradient."""
    growth, steps = 0.0, []
    for start in range(0, len(parameters), _PER_LAYER):
        points, log_jacobian, step = _layer(parameters[start : start + _PER_LAYER], points)
        growth += log_jacobian
        steps.append(step)

    def back(pull: np.ndarray) -> Parameters:
        gradient: Parameters = []
        for step in reversed(steps):
            pull, own = step(pull)
            gradient = own + gradient
        return gradient

    return points, growth, back


def _layer(
    parameters: Parameters, points: np.ndarray
) -> tuple[np.ndarray, float, Callable[[np.ndarray], tuple[np.ndarray, Parameters]]]:
    """Mix the columns linearly, then shift and scale each by a function of those before it.

    This is a layer of a masked autoregressive flow (Papamakarios, Pavlakou and Murray, 2017).
    """
    mixing, w1, b1, w2 = parameters
    n, dim = points.shape[-2:]
    reach = np.arange(_HIDDEN) % max(dim - 1, 1)  # the last column that each hidden unit sees
    reads, writes = np.arange(dim)[:, None] <= reach, np.tile(reach[:, None] < np.arange(dim), 2)
    w1, w2 = w1 * reads, w2 * writes
    mixed = points @ mixing
    hidden = np.tanh(mixed @ w1 + b1)
    outputs = hidden @ w2
    stretch = np.tanh(outputs[..., dim:])
    scale = np.exp(_MOST_STRETCH * stretch)

    def back(pull: np.ndarray) -> tuple[np.ndarray, Parameters]:
        pull_stretch = _MOST_STRETCH * (pull * mixed * scale - 1 / n) * (1 - stretch**2)
        pull_outputs = np.dstack([pull, pull_stretch])
        pull_hidden = pull_outputs @ w2.mT * (1 - hidden**2)
        pull_mixed = pull * scale + pull_hidden @ w1.mT
        return pull_mixed @ mixing.mT, [
            points.mT @ pull_mixed - np.linalg.inv(mixing).mT,
            *(mixed.mT @ pull_hidden * reads, pull_hidden.sum(axis=1)),
            hidden.mT @ pull_outputs * writes,
        ]

    growth = np.linalg.slogdet(mixing)[1].mean() + _MOST_STRETCH * dim * stretch.mean()
    return mixed * scale + outputs[..., :dim], growth, back
