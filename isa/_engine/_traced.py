"""Call a mixing model through JAX, in few enough shapes that another recording compiles nothing."""

from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from estimators._core.formulas import Array
from estimators._kernels.lanes import WIDTH, full_rows

from .._data._batches import Batch, Timing
from .._time._correlation import correlation_penalty
from .._time._traced import DeviceTiming
from ._mixing._protocol import Chart, MixingModel, Params

_FEWEST_ROWS = 1024  # so few take no longer than the call itself
_LENGTHS_PER_OCTAVE = 4  # which wastes a tenth of the rows, on average


@dataclass(frozen=True, eq=False)
class PaddedBatch:
    """A batch where JAX computes, followed by rows of zeros."""

    rows: Array
    n_rows: int
    timing: Timing | None

    @classmethod
    def of(cls, batch: Batch) -> Self:
        n = len(batch.rows)
        step = max(2 ** (n.bit_length() - 1) // _LENGTHS_PER_OCTAVE, _FEWEST_ROWS)
        zeros = np.zeros((-n % step, *batch.rows.shape[1:]), batch.rows.dtype)
        return cls(jax.device_put(np.concatenate([batch.rows, zeros])), n, batch.timing)

    def demix(self, mixing: MixingModel, params: Params, on_device: bool) -> tuple[Batch, float]:
        """Return the sources and the log-determinant."""
        columns, log_det = _demix(mixing, params, self.rows)
        if not on_device:
            return Batch(np.asarray(columns)[:, : self.n_rows].T, self.timing), float(log_det)
        return Batch(columns[:, : self.n_rows].T, self._timing_on_device), float(log_det)

    @cached_property
    def _timing_on_device(self) -> Timing | None:
        return self.timing and self.timing._replace(on_device=DeviceTiming.of(self.timing))

    def pull_back(self, mixing: MixingModel, params: Params, slopes: Array) -> Params:
        """Turn a loss's gradient in the sources into that of loss - log_det in the parameters."""
        if isinstance(slopes, np.ndarray):
            padded: Array = self._room_for_slopes
            padded[:, : self.n_rows] = slopes.T
        else:
            padded = jnp.pad(slopes.T, [(0, 0), (0, len(self.rows) - self.n_rows)])
        return jax.device_get(_pull_back(mixing, params, self.rows, padded))

    @cached_property
    def _room_for_slopes(self) -> np.ndarray:
        """JAX takes an aligned array without a copy."""
        return full_rows(0.0, self.rows.size // WIDTH).reshape(-1, len(self.rows))

    def penalty(self, mixing: MixingModel, params: Params, allowed: Array) -> tuple[float, Params]:
        """Return the penalty on the sources' correlations, and its gradient in the parameters."""
        return jax.device_get(_penalty(mixing, params, self._root, allowed))

    @cached_property
    def _root(self) -> Array:
        """A few rows with the covariance of all, which any linear demixing keeps."""
        rows = np.asarray(self.rows)
        variances, axes = np.linalg.eigh(rows.T @ rows)
        return (axes * np.sqrt(variances.clip(0))).T


def in_chart(
    mixing: MixingModel, chart: Chart, step: Params, gradient: Params
) -> tuple[Params, Params, float]:
    """Return where a step leads, a `gradient` there as one in the step, and the step's size."""
    return jax.device_get(_in_chart(mixing, chart, step, gradient))


def double_precision(on_device: bool) -> AbstractContextManager[object]:
    """Enter this thread's settings. Unless told otherwise, JAX would run on any GPU that it has."""
    stack = ExitStack()
    stack.enter_context(jax.enable_x64(True))
    if not on_device:
        stack.enter_context(jax.default_device("cpu"))
    return stack


# Sources and slopes cross these two functions transposed, so that each block is contiguous.
@partial(jax.jit, static_argnums=0)
def _demix(mixing: MixingModel, params: Params, rows: Array) -> tuple[Array, Array]:
    sources, log_det = mixing.demix(params, rows)
    return sources.T, log_det


@partial(jax.jit, static_argnums=0)
def _pull_back(mixing: MixingModel, params: Params, rows: Array, slopes: Array) -> Params:
    return jax.vjp(lambda p: _demix(mixing, p, rows), params)[1]((slopes, -1.0))[0]


@partial(jax.jit, static_argnums=0)
def _penalty(
    mixing: MixingModel, params: Params, root: Array, allowed: Array
) -> tuple[Array, Params]:
    return jax.value_and_grad(lambda p: correlation_penalty(mixing.demix(p, root)[0], allowed))(
        params
    )


@partial(jax.jit, static_argnums=0)
def _in_chart(
    mixing: MixingModel, chart: Chart, step: Params, gradient: Params
) -> tuple[Params, Params, Array]:
    params, pull = jax.vjp(partial(mixing.retract, chart), step)
    return params, pull(gradient)[0], mixing.step_size(chart, step)
