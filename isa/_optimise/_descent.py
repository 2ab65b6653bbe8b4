"""Minimise a contrast over rotations, and then over the nearby maps that are not orthogonal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from estimators._objectives import Blocks, Contrast

from .._data._rows import Rows
from .._mixing._layout import Layout
from ._step import MOST_STEPS, Array, Chart, State, advance, begin, chart

Report = Callable[[int], object]  # is told how many more steps were taken


@dataclass(frozen=True)
class Settings:
    """How to descend."""

    contrast: Contrast
    orthogonal: bool = False
    adaptive: bool = True
    max_iter: int = 1000
    tol: float = 0.2
    on_device: bool = False


@dataclass(frozen=True)
class Descent:
    """Where a descent ended."""

    layout: Layout
    history: np.ndarray  # the objective at the start, lowered by the gain of each step
    converged: bool


def descend(rows: Rows, layout: Layout, settings: Settings, report: Report) -> Descent:
    """Descend in rounds: tune the contrast to the current blocks, then minimise it.

    A stage ends with a round that moves the estimate by less than `tol` standard errors. The
    stages are rotations, relaxed steps, and then ever more batches of a long recording.
    """
    if len(layout.dims) == 1:
        return Descent(layout, np.zeros(1), True)
    stages = [(False, 1)] + [(True, 1)] * (not settings.orthogonal)
    while stages[-1][1] < rows.n_batches:
        stages.append((not settings.orthogonal, min(8 * stages[-1][1], rows.n_batches)))
    first, contrast = rows.batch(0), settings.contrast
    n_free = rows.dim**2 - sum(size**2 for size in layout.dims)
    history: list[float] = []
    with jax.enable_x64(True):
        for relaxed, n_batches in stages:
            # Moving every free entry by one standard error changes a likelihood by n_free / 2.
            enough = settings.tol**2 * n_free / (2 * len(first) * n_batches)
            gain = np.inf
            while gain > enough:
                limit = min(MOST_STEPS, settings.max_iter + 1 - max(len(history), 1))
                if limit == 0:
                    return Descent(layout.normalised(), np.array(history), False)
                layout = layout.normalised()
                if settings.adaptive and hasattr(contrast, "adapt"):
                    contrast = contrast.adapt(first @ layout.matrix.T, layout.blocks)
                score = _Score(contrast, layout.blocks, settings.on_device)
                others = [partial(rows.batch, number) for number in range(1, n_batches)]
                matrix, values = score.minimise(
                    first, others, layout.matrix, relaxed, enough / 10, limit
                )
                history = history or [values[0]]
                history.extend(values[1:] - values[0] + history[-1])
                layout, gain = Layout(matrix, layout.dims), values[0] - values[-1]
                report(len(values) - 1)
                # Rotations need only come within reach of the relaxed steps, and further batches
                # only refine an estimate to which the contrast is already tuned.
                if n_batches > 1 or not (relaxed or settings.orthogonal):
                    break
    return Descent(layout.normalised(), np.array(history), True)


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Static:
    """A contrast that holds only settings, which JAX compiles into the code."""

    contrast: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self.contrast, name)


class _Score:
    """A contrast as a function of the demixing matrix."""

    def __init__(self, contrast: Any, blocks: Blocks, on_device: bool) -> None:
        settings_only = isinstance(contrast, tuple) or jax.tree_util.all_leaves([contrast])
        self.contrast = _Static(contrast) if settings_only else contrast
        self.blocks = blocks
        self.on_device = on_device and getattr(contrast, "traceable", False)

    def __call__(self, z: np.ndarray, matrix: Array) -> tuple[Array, Array, Array]:
        if self.on_device:
            return _search_and_evaluate(self.contrast, self.blocks, z, matrix)
        graph = self.contrast.search(z @ np.asarray(matrix).T, self.blocks)
        return _evaluate(self.contrast, self.blocks, z, matrix, graph)

    def minimise(
        self,
        first: np.ndarray,
        others: Sequence[Callable[[], np.ndarray]],
        origin: np.ndarray,
        relaxed: bool,
        enough: float,
        limit: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the best matrix for the mean over the batches, and the values on the way."""
        value, slope, gradient = self(first, origin)
        if not (np.isfinite(value) and np.isfinite(slope).all()):
            raise ValueError(
                f"The estimator's value is {value} or its gradient is not finite on these data. "
                "estimators.check_contrast tests an estimator of your own."
            )
        frame = chart(
            origin, first @ origin.T, len(first) * np.asarray(gradient), self.blocks, relaxed
        )
        if isinstance(self.contrast, _Static):
            # Noise in a plain graph's gradient passes for curvature, and shortens the steps.
            frame = frame._replace(opening=0.1)
        state = begin(origin)
        while True:
            scores = [(value, slope), *(jax.device_get(self(z(), state.trial)[:2]) for z in others)]
            value, slope = (np.mean(part, axis=0) for part in zip(*scores, strict=True))
            state = advance(frame, state, value, slope, enough, limit)
            if self.on_device and not others:
                state = _finish(self.contrast, self.blocks, first, frame, state, enough, limit)
            if state.done:
                return np.asarray(state.trial), np.asarray(state.values)[: int(state.n_values)]
            value, slope, _ = self(first, state.trial)


@partial(jax.jit, static_argnames="blocks")
def _evaluate(contrast: Any, blocks: Blocks, z: Array, matrix: Array, graph: Any) -> tuple:
    """Return the value, and its gradients in the matrix and in the demixed rows."""
    value, gradient = jax.value_and_grad(contrast.evaluate)(z @ matrix.T, blocks, graph)
    return value, gradient.T @ z, gradient


@partial(jax.jit, static_argnames="blocks")
def _search_and_evaluate(contrast: Any, blocks: Blocks, z: Array, matrix: Array) -> tuple:
    return _evaluate(contrast, blocks, z, matrix, contrast.search(z @ matrix.T, blocks))


@partial(jax.jit, static_argnames="blocks")
def _finish(
    contrast: Any, blocks: Blocks, z: Array, frame: Chart, state: State, enough: Array, limit: Array
) -> State:
    """Run the rest of a round without leaving the device."""

    def step(state: State) -> State:
        value, slope, _ = _search_and_evaluate(contrast, blocks, z, state.trial)
        return advance(frame, state, value, slope, enough, limit)

    return jax.lax.while_loop(lambda state: ~state.done, step, state)
