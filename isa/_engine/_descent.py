"""The host's loop: fit the loss's densities and filters, then step with those held fixed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

import jax
import numpy as np
import optax
from jax.tree_util import Partial

from estimators import Objective
from estimators._core.blocks import Blocks
from estimators._core.formulas import Array

from .._core._progress import advance
from .._data._batches import Batch, Batches
from ._loss import Evaluation, Loss, LossState, double_precision
from ._mixing._protocol import MixingModel, Preconditioner
from ._path import Path
from ._step import OPTIMIZERS
from ._stepper import Stepper

_ROUND_STEPS = 60  # after which the densities and the preconditioner are out of date
_INEXACT = 0.03  # of a round's gain may be left, as the next densities will move the minimum more
_RECORDING_SLACK = 4  # innovations keep some memory, which about doubles the standard errors
_GROWTH = 8  # in the number of batches, which divides the standard errors by nearly 3
_BATCHES_KEPT = 2  # the others are read whenever they are needed, which bounds the memory
_HISTORY_ROWS = 4096


@dataclass(frozen=True)
class Method:
    """A mixing model, an objective and an optimiser, when to stop, and where to evaluate."""

    mixing: MixingModel
    objective: Objective
    optimizer: optax.GradientTransformation = OPTIMIZERS["lbfgs"]
    max_iter: int = 1000
    tol: float = 0.2
    on_device: bool = False


@dataclass(frozen=True, eq=False)
class Descent:
    """The matrix at the start and after each step that was kept, and the loss as last fitted."""

    method: Method
    blocks: Blocks
    path: Path
    state: LossState | None = None  # None if there was nothing to separate
    converged: bool = True

    @property
    def matrix(self) -> np.ndarray:
        return self.method.mixing.normalise(self.path.last, self.blocks)

    def preconditioner(self, sample: Batch) -> Any:
        """Return the preconditioner at the result, whose scales are one row's standard errors."""
        with double_precision(on_device=False):
            found = self._evaluate(self.matrix, sample)
        return _preconditioner(self.method.mixing, self.matrix, self.blocks, found)

    def history(self, batches: Batches) -> np.ndarray:
        """Evaluate the final loss along the whole path, so that its values can be compared.

        That is on a sample of the rows if they are many, and a long path is interpolated.
        """
        if self.state is None:
            return np.zeros(1)
        sample, kept = replace(batches, most_rows=_HISTORY_ROWS)[0], self.path.by_step()
        matrices = (self.method.mixing.normalise(matrix, self.blocks) for matrix in kept.values())
        with double_precision(on_device=False):
            values = [self._evaluate(matrix, sample).value for matrix in matrices]
        return np.interp(np.arange(len(self.path)), list(kept), values)

    def _evaluate(self, matrix: np.ndarray, batch: Batch) -> Evaluation:
        assert self.state is not None
        return Loss(self.method.objective, self.blocks).evaluate(self.state, matrix, batch)


def descend(batches: Batches, start: np.ndarray, blocks: Blocks, method: Method) -> Descent:
    """Descend on one batch until a round would move under `tol` standard errors, then on all."""
    if len(blocks) == 1:
        return Descent(method, blocks, Path(start))
    # Moving every free entry by one standard error changes a log-likelihood by n_free / 2.
    enough = method.tol**2 * method.mixing.n_free(blocks) / (2 * batches.n_rows / len(batches))
    slack = 1 if batches.n_lags is None else _RECORDING_SLACK
    state, n_batches, settled, gain = None, 1, False, np.inf
    with double_precision(method.on_device), _naming_the_optimizer(method):
        loop = _Loop(method, Loss(method.objective, blocks), batches, start)
        for number in count():
            if not settled:
                loop.path.last = method.mixing.normalise(loop.path.last, blocks)
                state = loop.loss.fit(loop.path.last, jax.device_get(loop.batch(0)), number, state)
            assert state is not None
            before, (gain, finished) = gain, loop.run_round(state, n_batches, enough / n_batches)
            # Once the first blur is gone the gains fall geometrically, which predicts the next.
            expected = gain * gain / max(before, gain, enough) if number > 1 else gain
            settled = settled or (number > 0 and finished and expected <= slack * enough)
            converged = settled and finished and n_batches == len(batches)
            if converged or loop.n_steps >= method.max_iter:
                break
            if settled:
                n_batches = min(_GROWTH * n_batches, len(batches))
    return Descent(method, blocks, loop.path, state, converged)


@contextmanager
def _naming_the_optimizer(method: Method) -> Iterator[None]:
    try:
        yield
    except np.linalg.LinAlgError as error:
        if method.optimizer in OPTIMIZERS.values():
            raise
        raise ValueError(
            "The optimizer made the matrix singular. Its updates must point downhill: end a chain "
            "with optax.scale_by_learning_rate, or lower the rate."
        ) from error


class _Loop:
    """Hands the compiled step the values and gradients that the host finds, batch by batch."""

    def __init__(self, method: Method, loss: Loss, batches: Batches, start: np.ndarray) -> None:
        self.method, self.loss, self.batches = method, loss, batches
        self.path, self.n_steps, self._scale = Path(start), 0, 1.0
        self._kept: dict[int, Batch] = {}
        self._stepper = Stepper(method.mixing, method.optimizer, len(start))

    def run_round(self, state: LossState, n_batches: int, enough: float) -> tuple[float, bool]:
        """Step until little more is predicted. Return the gain, and whether that point was met."""
        matrix, values = self.path.last, list[np.ndarray]()
        for number in range(min(_ROUND_STEPS, self.method.max_iter - self.n_steps)):
            found, value, gradient = self._evaluate(state, matrix, n_batches)
            if not number:
                _check_finite(value, gradient)
                mixing, blocks = self.method.mixing, self.loss.blocks
                self._stepper.restart(_preconditioner(mixing, matrix, blocks, found))
            value_fn = partial(self._value_fn, found, value, gradient, matrix)
            little = max(enough, _INEXACT * (values[0] - value) if values else 0)
            outcome = self._stepper.step(matrix, value, gradient, value_fn, little, self._scale)
            if outcome.accepted:
                values.append(value)
            if outcome.accepted and number:
                self.path.append(matrix)
            matrix, self.n_steps = outcome.matrix, self.n_steps + 1
            advance("descending")
            if outcome.converged:
                return values[0] - values[-1], True
        if not self._stepper.backtracks:
            self.path.append(matrix)
            if values[0] - values[-1] <= enough and max(np.diff(values), default=0) > 0:
                self._scale /= 2  # A constant learning rate jitters about the minimum.
        return values[0] - values[-1], False

    def _evaluate(
        self, state: LossState, matrix: np.ndarray, n_batches: int
    ) -> tuple[Evaluation, np.ndarray, np.ndarray]:
        """Evaluate the first batch, and average the value and gradient over `n_batches`."""
        found = self.loss.evaluate(state, matrix, self.batch(0))
        value, gradient = np.asarray(found.value), np.asarray(found.gradient)
        for number in range(1, n_batches):
            other = self.loss.evaluate(state, matrix, self.batch(number))
            value, gradient = value + np.asarray(other.value), gradient + np.asarray(other.gradient)
        return found, value / n_batches, gradient / n_batches

    def batch(self, number: int) -> Batch:
        """Read a batch for the device, or else in single precision, for the CPU's products."""
        if number in self._kept:
            return self._kept[number]
        batch = self.batches[number]
        batch = jax.device_put(batch) if self.method.on_device else batch.astype(np.float32)
        return self._kept.setdefault(number, batch) if number < _BATCHES_KEPT else batch

    def _value_fn(
        self, found: Evaluation, value: np.ndarray, gradient: np.ndarray, matrix: np.ndarray
    ) -> Partial:
        slope = gradient - found.gradient
        offset = value - found.value - np.vdot(slope, matrix)
        return Partial(_corrected_value, self.loss, found.state, self.batch(0), offset, slope)


def _corrected_value(
    loss: Loss, state: LossState, batch: Batch, offset: Array, slope: Array, matrix: Array
) -> Array:
    """The loss on one batch, plus the linear term that gives it the value and gradient of all."""
    matrix = matrix[: len(slope), : len(slope)]
    return loss.value(state, matrix, batch.astype(float)) + offset + (slope * matrix).sum()


def _preconditioner(
    mixing: MixingModel, matrix: np.ndarray, blocks: Blocks, found: Evaluation
) -> Preconditioner:
    sources, slopes = jax.device_get((found.sources, found.slopes))
    return mixing.precondition(matrix, blocks, sources, len(sources.present) * slopes)


def _check_finite(value: np.ndarray, gradient: np.ndarray) -> None:
    if not np.isfinite(value + gradient.sum()):
        raise ValueError(
            f"The estimator's value is {value} or its gradient is not finite on these data. "
            "estimators.check_contrast tests an estimator of your own."
        )
