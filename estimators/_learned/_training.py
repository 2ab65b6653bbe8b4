"""Train one model for each fold of the rows, side by side, with JAX and Optax.

A loss is written once for NumPy and JAX, and only its gradient steps are compiled. They see
batches of one size and padded widths, so the number of rows never causes a compilation. JAX is
imported at the first step.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from .._core.forks import check_not_forked
from .._core.formulas import Array
from ._folds import N_FOLDS, Folds

Parameters = list[Array]  # the third axis from the end is the fold
# loss(parameters, weights, *batch, *fixed). The weights (n_rows, 1) sum to 1, and are 0 at padding.
Loss = Callable[..., Array]

_BATCH = 128
_STEP_SIZE = 0.01
_MOST_DECAY = 1.0  # more would flatten a model before it has learned anything
_PATIENCE = 150  # steps without progress, or half as many as led to the last progress
_STEPS_PER_CHECK = 25
_CHECKED_ROWS = 400  # of each fold
_LEAST_PROGRESS = 0.003  # nats
_AVERAGING = 0.04  # the newest step's weight in the running mean of the parameters
_FOLD = np.arange(N_FOLDS)[:, None]


def train(
    loss: Loss,
    parameters: Parameters,
    data: Sequence[np.ndarray],
    folds: Folds,
    rng: np.random.Generator,
    *,
    prior: float,
    fixed: Sequence[np.ndarray] = (),
    most_steps: int = 1200,
) -> Parameters:
    """Return the running mean of the parameters, at the step where the held-out loss was least.

    Each array of `data` is (n_folds, n_rows, width). All the folds stop at one step, so that choice
    flatters the held-out rows next to nothing. The optimiser is AdamW (Loshchilov and Hutter,
    2019). Its weight decay is `prior` over the number of rows, as a Gaussian prior's would be.
    """
    check_not_forked()
    import jax

    n_training, n_checked = folds.training.shape[1], min(*map(len, folds.held_out), _CHECKED_ROWS)
    checked = [v[_FOLD, [rows[:n_checked] for rows in folds.held_out]] for v in data]
    size, decay = min(_BATCH, n_training), np.float32(min(prior / n_training, _MOST_DECAY))

    def held_out_loss(parameters: Parameters) -> float:
        with np.errstate(invalid="ignore"):  # A model that has diverged is simply no improvement.
            return float(loss(parameters, _row_weights(n_checked, n_checked), *checked, *fixed))

    best = [p.astype(np.float32) for p in parameters]
    least, last_progress = held_out_loss(best), 0
    start, advance = _compiled(loss)
    with jax.default_device(jax.devices("cpu")[0]):  # The models are too small to repay a GPU.
        state = start(best)
        for step in range(_STEPS_PER_CHECK, most_steps + 1, _STEPS_PER_CHECK):
            draws = [rng.choice(n_training, size, replace=False) for _ in range(_STEPS_PER_CHECK)]
            rows = folds.training[_FOLD, np.pad(draws, [(0, 0), (0, _BATCH - size)])[:, None]]
            batches = [v[_FOLD, rows] for v in data]
            state = advance(state, batches, _row_weights(size, _BATCH), list(fixed), decay)
            mean = [np.asarray(p) for p in state[1]]
            held_out = held_out_loss(mean)
            if held_out < least - _LEAST_PROGRESS:
                last_progress = step
            if held_out < least:
                least, best = held_out, mean
            if step - last_progress >= max(_PATIENCE, last_progress / 2):
                break
    return best


def _row_weights(n_used: int, n_rows: int) -> np.ndarray:
    return ((np.arange(n_rows) < n_used) / n_used).astype(np.float32)[:, None]


@cache
def _compiled(loss: Loss) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Return the functions that make the state of a training, and take some steps from it."""
    import jax
    import optax

    adamw = partial(optax.adamw, _STEP_SIZE, b2=0.99)

    def start(parameters: Parameters) -> Any:
        return parameters, parameters, adamw().init(parameters), np.float32(1)

    def advance(state: Any, batches: Any, weights: Array, fixed: Any, decay: Array) -> Any:
        def step(state: Any, batch: Any) -> tuple[Any, None]:
            current, mean, moments, count = state
            gradient = jax.grad(loss)(current, weights, *batch, *fixed)
            updates, moments = adamw(weight_decay=decay).update(gradient, moments, current)
            current = optax.apply_updates(current, updates)
            share = jax.numpy.maximum(_AVERAGING, 3 / (count + 2))  # The start is soon forgotten.
            return (
                current,
                optax.incremental_update(current, mean, share),
                moments,
                count + 1,
            ), None

        return jax.lax.scan(step, state, batches)[0]

    return jax.jit(start), jax.jit(advance)


def of_fold(parameters: Parameters, fold: int) -> Parameters:
    return [p[..., fold : fold + 1, :, :] for p in parameters]


def padded(values: np.ndarray, width: int | None = None) -> np.ndarray:
    """Add columns of zeros, by default up to a power of 4, and give each fold a view of the rows.

    `values` is (n_rows, n_columns), or has a first axis if each fold has columns of its own.
    """
    n_rows, n_columns = values.shape[-2:]
    width = width or next(4**power for power in range(2, 32) if 4**power >= n_columns)
    whole = np.zeros((*values.shape[:-1], width), np.float32)
    whole[..., :n_columns] = values
    return np.broadcast_to(whole, (N_FOLDS, n_rows, width))
