"""Perceptrons that reduce a variable to the few features that say most about another."""

from collections.abc import Callable, Iterator

import numpy as np

from ._maps import Maps
from ._training import N_FOLDS, Folds, Parameters, biases, by_fold, train, weights

_HIDDEN = 48
_FEATURES = 12
_PRIOR = 200  # the weight decay, times the number of rows
_FOLD = np.arange(N_FOLDS)[:, None]


def network_maps(
    x: np.ndarray, y: np.ndarray, folds: Folds, rng: np.random.Generator
) -> Iterator[Maps]:
    """Learn features of x and y that lie close together for partners, and apart for other rows.

    The score of a pair is ``offset(y) - |f(x) - g(y)| ** 2 / 2``. With linear features that is
    exact for Gaussians, and with a label as y it is a classifier.
    """
    x, y = _for_each_fold(x), _for_each_fold(y)
    of_x, of_y = _start(x.shape[2], _FEATURES, rng), _start(y.shape[2], _FEATURES + 1, rng)

    def loss(parameters: Parameters, rows: np.ndarray) -> tuple[float, Callable[[], Parameters]]:
        f, back_x = _perceptron(parameters[: len(of_x)], x[_FOLD, rows])
        g, back_y = _perceptron(parameters[len(of_x) :], y[_FOLD, rows])
        features = _as_maps(f, g)
        scores = features.f @ features.g.mT
        scores -= scores.max(axis=2, keepdims=True)
        shares = np.exp(np.maximum(scores, -30))
        totals = shares.sum(axis=2, keepdims=True)

        def gradient() -> Parameters:
            errors = (shares / totals - np.eye(rows.shape[1], dtype=np.float32)) / rows.shape[1]
            pull = errors.mT @ features.f
            pull[..., :-1] -= pull[..., -1:] * g[..., :-1]
            return back_x(errors @ g[..., :-1]) + back_y(pull)

        return np.log(totals).mean() - scores.diagonal(0, 1, 2).mean(), gradient

    learned = train(loss, of_x + of_y, folds, _PRIOR, rng)
    for own, u, v in zip(by_fold(learned), x, y, strict=True):
        yield _as_maps(_perceptron(own[: len(of_x)], u)[0], _perceptron(own[len(of_x) :], v)[0])


def network_outputs(
    inputs: np.ndarray,
    n_outputs: int,
    criterion: Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray]],
    folds: Folds,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return each fold's outputs at every row, as (n_folds, n_rows, n_outputs).

    `criterion` takes outputs and their rows, and gives the mean loss and each row's slope.
    """
    inputs = _for_each_fold(inputs)

    def loss(parameters: Parameters, rows: np.ndarray) -> tuple[float, Callable[[], Parameters]]:
        outputs, back = _perceptron(parameters, inputs[_FOLD, rows])
        value, slopes = criterion(outputs, rows)
        return value, lambda: back(slopes / rows.shape[1])

    learned = train(loss, _start(inputs.shape[2], n_outputs, rng), folds, _PRIOR, rng)
    models = zip(by_fold(learned), inputs, strict=True)
    return np.vstack([_perceptron(own, seen)[0] for own, seen in models])


def _for_each_fold(values: np.ndarray) -> np.ndarray:
    """Inputs are (n_rows, n_columns), or have a first axis if each fold has its own."""
    return np.broadcast_to(values.astype(np.float32), (N_FOLDS, *values.shape[-2:]))


def _as_maps(f: np.ndarray, g: np.ndarray) -> Maps:
    """Expand the squared distance. The last of y's outputs is its offset."""
    offset = g[..., -1:] - np.sum(g[..., :-1] ** 2, axis=2, keepdims=True) / 2
    return Maps(np.dstack([f, np.ones_like(offset)]), np.dstack([g[..., :-1], offset]))


def _start(n_inputs: int, n_outputs: int, rng: np.random.Generator) -> Parameters:
    return [
        *(weights(n_inputs, _HIDDEN, 0.5, rng), biases(_HIDDEN, 0.5, rng)),
        *(weights(_HIDDEN, _HIDDEN, 1, rng), biases(_HIDDEN, 0.5, rng)),
        *(weights(_HIDDEN, n_outputs, 0.1, rng), weights(n_inputs, n_outputs, 0.05, rng)),
    ]


def _perceptron(
    parameters: Parameters, inputs: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray], Parameters]]:
    """Apply two hidden layers beside a linear map, and return the way back for a gradient."""
    w1, b1, w2, b2, w3, linear = parameters
    h1, slope1 = _squareplus(inputs @ w1 + b1)
    h2, slope2 = _squareplus(h1 @ w2 + b2)

    def back(pull: np.ndarray) -> Parameters:
        pull2 = pull @ w3.mT * slope2
        pull1 = pull2 @ w2.mT * slope1
        return [
            *(inputs.mT @ pull1, pull1.sum(axis=1)),
            *(h1.mT @ pull2, pull2.sum(axis=1)),
            *(h2.mT @ pull, inputs.mT @ pull),
        ]

    return h2 @ w3 + inputs @ linear, back


def _squareplus(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A smooth rectifier that needs no exponential (Barron, 2021), and its slope."""
    root = np.sqrt(values * values + 0.25)
    result = (values + root) / 2
    return result, result / root
