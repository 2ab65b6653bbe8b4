"""Minimise the loss in rounds: fit its densities and filters, then step with those held fixed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

import jax
import numpy as np

from estimators._core.blocks import Blocks
from estimators._core.formulas import Array

from .._data._batches import Batch, Batches
from ._lbfgs import LBFGS
from ._loss import Criterion, Loss, LossState
from ._mixing._protocol import Chart, MixingModel, Params
from ._protocol import Optimiser
from ._traced import PaddedBatch, double_precision, in_chart

Report = Callable[[int], object]  # is told how many more steps were taken

# A density fitted to the start would learn the pattern in which the sources leak into each other,
# and hold them there. So the first is fitted to rows that are blurred by more than such leaks.
_FIRST_BLUR = 0.15
_SHARPENING = 3  # the blur's fall from round to round
_ROUND_STEPS = 60  # after which the densities and the chart are out of date
_GROWTH = 8  # in the number of batches, which divides the standard errors by nearly 3
_HISTORY_ROWS = 2**19  # over all the steps, so that a long path's history costs little beside it
_FEWEST_HISTORY_ROWS = 4096


@dataclass(frozen=True)
class Method:
    """A mixing model, an objective and an optimiser, and when to stop."""

    mixing: MixingModel
    criterion: Criterion
    optimiser: Optimiser = field(default_factory=LBFGS)
    max_iter: int = 1000
    tol: float = 0.2

    def demix(self, params: Params, batch: PaddedBatch) -> tuple[Batch, float]:
        return batch.demix(self.mixing, params, self.criterion.on_device)


@dataclass(frozen=True, eq=False)
class Descent:
    """The parameters at the start and after each step, and the loss as it was last fitted."""

    method: Method
    blocks: Blocks
    path: list[Params]
    state: LossState | None = None  # None if there was nothing to separate
    converged: bool = True

    @property
    def params(self) -> Params:
        return self.method.mixing.normalise(self.path[-1], self.blocks)

    def chart(self, sample: Batch) -> Chart:
        """Return the chart at the result, whose scales are the standard errors of one row."""
        assert self.state is not None
        loss = Loss(self.method.criterion, self.blocks)
        with double_precision(self.method.criterion.on_device):
            problem = _Problem(self.method, loss, self.state, [partial(PaddedBatch.of, sample)])
            return problem.linearise(self.params)[0]

    def history(self, batches: Batches) -> np.ndarray:
        """Evaluate the final loss along the whole path, so that its values can be compared.

        Every step is evaluated on the same rows, which are a sample if they are many.
        """
        if self.state is None:
            return np.zeros(1)
        loss = Loss(self.method.criterion, self.blocks)
        path = [self.method.mixing.normalise(params, self.blocks) for params in self.path]
        sample = replace(batches, most_rows=max(_HISTORY_ROWS // len(path), _FEWEST_HISTORY_ROWS))[
            0
        ]
        with double_precision(self.method.criterion.on_device):
            batch = PaddedBatch.of(sample)
            problem = _Problem(self.method, loss, self.state, [lambda: batch])
            return np.array([problem.value(params, batch) for params in path])


def descend(
    batches: Batches, start: Params, blocks: Blocks, method: Method, report: Report
) -> Descent:
    """Descend on one batch until a round moves less than `tol` standard errors, then on all."""
    mixing, loss = method.mixing, Loss(method.criterion, blocks)
    path = [mixing.normalise(start, blocks)]
    if len(blocks) == 1:
        return Descent(method, blocks, path)
    # Moving every free entry by one standard error changes a log-likelihood by n_free / 2.
    enough = method.tol**2 * mixing.n_free(blocks) / (2 * batches.n_rows / len(batches))
    state, n_batches, settled = None, 1, False

    def read(number: int) -> PaddedBatch:
        return PaddedBatch.of(batches[number]) if number else first

    with double_precision(method.criterion.on_device):
        first = PaddedBatch.of(batches[0])
        for number in count():
            origin = mixing.normalise(path[-1], blocks)
            if not settled:
                blur = _FIRST_BLUR / _SHARPENING**number
                state = loss.fit(method.demix(origin, first)[0], blur, state)
            assert state is not None
            parts = [partial(read, i) for i in range(n_batches)]
            steps_left = method.max_iter + 1 - len(path)
            steps, gain, finished = _round(
                _Problem(method, loss, state, parts), origin, enough / n_batches, steps_left
            )
            path += steps
            report(len(steps))
            settled = settled or (number > 0 and gain <= enough)
            if settled and finished and n_batches == len(batches):
                return Descent(method, blocks, path, state)
            if len(path) > method.max_iter:
                break
            if settled:
                n_batches = min(_GROWTH * n_batches, len(batches))
    return Descent(method, blocks, path, state, converged=False)


@dataclass(frozen=True, eq=False)
class _Problem:
    """The loss in one state, as a function of the parameters."""

    method: Method
    loss: Loss
    state: LossState
    batches: Sequence[Callable[[], PaddedBatch]]  # read when needed, to bound the memory

    def value(self, params: Params, batch: PaddedBatch) -> float:
        sources, log_det = self.method.demix(params, batch)
        value, allowed = self.loss.value(self.state, sources) - log_det, self.state.allowed
        return (
            value
            if allowed is None
            else value + batch.penalty(self.method.mixing, params, allowed)[0]
        )

    def on_batch(self, params: Params, batch: PaddedBatch) -> tuple[float, Params, Batch, Array]:
        """Return the value, its gradient in the parameters, the sources and the gradient there."""
        sources, log_det = self.method.demix(params, batch)
        value, slopes = self.loss.value_and_gradient(self.state, sources)
        gradient = batch.pull_back(self.method.mixing, params, slopes)
        if self.state.allowed is not None:
            penalty, pull = batch.penalty(self.method.mixing, params, self.state.allowed)
            value, gradient = value + penalty, jax.tree.map(np.add, gradient, pull)
        return value - log_det, gradient, sources, slopes

    def linearise(self, params: Params) -> tuple[Chart, float, Params]:
        """Return a chart around `params`, and the value and gradient there, on the first batch."""
        value, gradient, sources, slopes = self.on_batch(params, self.batches[0]())
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves((value, gradient))):
            raise ValueError(
                f"The estimator's value is {value} or its gradient is not finite on these data. "
                "estimators.check_contrast tests an estimator of your own."
            )
        sources = Batch(np.asarray(sources.rows), sources.timing)
        scores = len(sources.present) * np.asarray(slopes)
        chart = self.method.mixing.precondition(params, self.loss.blocks, sources, scores)
        return chart, value, gradient

    def mean(self, params: Params, *known: tuple[float, Params]) -> tuple[float, Params]:
        """Average the value and gradient over the batches, of which the first may be `known`."""
        rest = [self.on_batch(params, read())[:2] for read in self.batches[len(known) :]]
        return jax.tree.map(lambda *each: np.mean(each, axis=0), *known, *rest)


def _round(
    problem: _Problem, origin: Params, enough: float, steps_left: int
) -> tuple[list[Params], float, bool]:
    """Step until little is promised. Return the steps, their gain and whether it was."""
    mixing, optimiser = problem.method.mixing, problem.method.optimiser
    chart, value, gradient = problem.linearise(origin)
    before, gradient = problem.mean(origin, (value, gradient))
    zero = jax.tree.map(np.zeros_like, origin)
    state, value, trial = optimiser.init(zero), before, origin
    steps: list[Params] = []

    def size(move: Params) -> float:
        return in_chart(mixing, chart, move, zero)[2]

    while True:
        slope = in_chart(mixing, chart, state.trial, gradient)[1]
        state = optimiser.step(state, value, slope, size)
        if state.n_accepted > len(steps) + 1:
            steps.append(trial)
        # The promise covers only the next step, so a round goes on to a tenth of what matters.
        finished = state.promise <= enough / 10
        if finished or len(steps) >= min(_ROUND_STEPS, steps_left):
            return steps, float(before - state.value), finished
        trial = in_chart(mixing, chart, state.trial, zero)[0]
        value, gradient = problem.mean(trial)
