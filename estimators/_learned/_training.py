"""Train one model for each fold of the rows, side by side, until the held-out rows stop gaining.

Every parameter and batch has the folds as its first axis. The gradients are written by hand: the
models are so small that JAX would take as long to compile them as NumPy takes to train them.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

Parameters = list[np.ndarray]
# From parameters and (n_folds, n_rows) indices to the mean loss, and a way to get its gradient.
Loss = Callable[[Parameters, np.ndarray], tuple[float, Callable[[], Parameters]]]

N_FOLDS = 5
_BATCH = 128
_STEP_SIZE = 0.01
_MOST_DECAY = 1.0  # more would flatten a model before it has learned anything
_MOST_STEPS = 1200
_PATIENCE = 150  # steps without progress
_STEPS_PER_CHECK = 25
_CHECKED_ROWS = 400  # of each fold
_LEAST_PROGRESS = 0.003  # nats
_AVERAGING = 0.04  # the newest step's weight in the running mean of the parameters


@dataclass(frozen=True)
class Folds:
    """A random partition of the rows, and for each part the rows that its model may learn from."""

    held_out: list[np.ndarray]
    training: np.ndarray  # (n_folds, n_training)

    @classmethod
    def of(cls, n_rows: int, rng: np.random.Generator) -> Self:
        order = rng.permutation(n_rows)
        held_out = np.array_split(order, N_FOLDS)
        size = n_rows - len(held_out[0])
        return cls(held_out, np.array([order[~np.isin(order, rows)][:size] for rows in held_out]))

    def halved(self) -> Self:
        """Hold out the same rows, and learn from half as many."""
        return replace(self, training=self.training[:, ::2])

    def gather(self, by_fold: np.ndarray) -> np.ndarray:
        """Take each row of (n_folds, n_rows, ...) values from the fold that holds it out."""
        gathered = np.empty(by_fold.shape[1:])
        for values, rows in zip(by_fold, self.held_out, strict=True):
            gathered[rows] = values[rows]
        return gathered


def train(
    loss: Loss, parameters: Parameters, folds: Folds, prior: float, rng: np.random.Generator
) -> Parameters:
    """Return the running mean of the parameters, at the step where the held-out loss was least.

    All the folds stop at one step, so that choice flatters the held-out rows next to nothing.
    The optimiser is AdamW (Loshchilov and Hutter, 2019). Its weight decay is `prior` over the
    number of rows, as that of a Gaussian prior would be.
    """
    n_checked = min(len(folds.held_out[-1]), _CHECKED_ROWS)
    checked = np.array([rows[:n_checked] for rows in folds.held_out])
    ends = np.cumsum([p.size for p in parameters])[:-1]

    def unflatten(flat: np.ndarray) -> Parameters:
        return [v.reshape(p.shape) for v, p in zip(np.split(flat, ends), parameters, strict=True)]

    flat = np.concatenate(parameters, axis=None, dtype=np.float32)
    current, mean, best = unflatten(flat), flat.copy(), flat.copy()
    momentum, variance = np.zeros_like(flat), np.zeros_like(flat)
    least, last_progress = loss(current, checked)[0], 0
    n_training = folds.training.shape[1]
    decay = min(prior / n_training, _MOST_DECAY)
    for step in range(1, _MOST_STEPS + 1):
        batch = folds.training[:, rng.choice(n_training, min(_BATCH, n_training), replace=False)]
        gradient = np.concatenate(loss(current, batch)[1](), axis=None, dtype=np.float32)
        momentum += 0.1 * (gradient - momentum)
        variance += max(0.01, 1 / step) * (gradient**2 - variance)
        flat *= 1 - _STEP_SIZE * decay
        flat -= _STEP_SIZE * momentum / (np.sqrt(variance) + 1e-6)
        mean += max(_AVERAGING, 3 / (step + 2)) * (flat - mean)
        if step % _STEPS_PER_CHECK == 0:
            held_out = loss(unflatten(mean), checked)[0]
            if held_out < least - _LEAST_PROGRESS:
                last_progress = step
            if held_out < least:
                least, best = held_out, mean.copy()
            if step - last_progress >= _PATIENCE:
                break
    return unflatten(best)


def by_fold(parameters: Parameters) -> list[Parameters]:
    """Part the folds' models, each with a first axis of length one."""
    return [[p[[fold]] for p in parameters] for fold in range(N_FOLDS)]


def weights(n_inputs: int, n_outputs: int, scale: float, rng: np.random.Generator) -> np.ndarray:
    """Draw each fold's matrix, such that inputs of unit variance give outputs of this `scale`."""
    return rng.normal(0, scale / np.sqrt(n_inputs), (N_FOLDS, n_inputs, n_outputs))


def biases(n_outputs: int, scale: float, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(0, scale, (N_FOLDS, 1, n_outputs))
