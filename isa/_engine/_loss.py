"""The loss of a demixing matrix: each block's entropy given its own past, less the log-determinant.

JAX arrays take its definition in JAX, which can be traced. NumPy arrays take the CPU's kernels.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from estimators import Objective
from estimators._core.blas import inner_products
from estimators._core.blocks import Blocks
from estimators._core.formulas import Array
from estimators._core.threads import share_items

from .._data._batches import Batch
from .._time._correlation import Correlations
from .._time._innovations import Predictor, innovations, innovations_vjp
from .._time._predictor import choose_predictor, fit_predictor
from .._time._spectra import same_spectrum
from ._mixing._demixing import block_whitening

Result = TypeVar("Result")

# A density fitted to the start would learn the pattern in which the sources leak into each other,
# and hold them there. So the first is fitted to rows that are blurred by more than such leaks.
_FIRST_BLUR = 0.15
_SHARPENING = 3.0  # the blur's fall from round to round
_EVALUATION_COST = 1 / 8  # of a row's value and gradient, beside that of finding its neighbours


class Term(NamedTuple):
    """What is fitted to one block."""

    predictor: Predictor | None
    objective: Any


class LossState(NamedTuple):
    """What holds for one round of steps."""

    whitening: Array  # block-diagonal: it made each block white when the round began
    terms: list[Term]
    correlations: Correlations | None  # penalised only if the rows have a past


class Evaluation(NamedTuple):
    """The loss at one matrix, on one batch."""

    value: Array
    gradient: Array  # in the matrix
    state: LossState  # with the graphs of these very sources
    sources: Batch
    slopes: Array  # the entropies' gradient at each row of the sources


@jax.tree_util.register_static
@dataclass(frozen=True)
class Loss:
    """Each block is evaluated by itself, so that all blocks of a size share their compiled code."""

    objective: Objective
    blocks: Blocks

    def fit(
        self, matrix: Array, batch: Batch, n_rounds: Array, previous: LossState | None = None
    ) -> LossState:
        """Fit each block's predictor and objective, after `n_rounds` rounds of steps."""
        whitening = block_whitening(matrix, self.blocks)
        sources = batch.mapped(whitening @ matrix)
        blur = _FIRST_BLUR / _SHARPENING**n_rounds
        # The start's leaks can hide what a block's past explains, so it is asked twice.
        choosing = batch.timing is not None and n_rounds < 2
        shared = self._spectrum_shared(sources) if choosing else []

        def fit(number: int, block: Batch) -> Term:
            term, predictor = previous and previous.terms[number], None
            if term and term.predictor:
                predictor = fit_predictor(block, term.predictor)
            elif choosing and (predictor := choose_predictor(block, shared[number])):
                term = None
            y = innovations(predictor, block).values
            y = y + blur * _noise(y, self.blocks[number][0])
            if not term:
                return Term(predictor, self.objective.init(y))
            return Term(predictor, self.objective.refit(term.objective, y))

        correlations = (
            Correlations.of(batch.rows, sources.rows, self.blocks) if batch.timing else None
        )
        return LossState(whitening, self._map(fit, sources, cost=1), correlations)

    def evaluate(self, state: LossState, matrix: Array, batch: Batch) -> Evaluation:
        """Search the graphs anew, and return the value and its gradient with those fixed."""
        xp, demixing = batch.rows.__array_namespace__(), state.whitening @ matrix
        sources = batch.mapped(demixing)

        def evaluate(number: int, block: Batch) -> tuple[Array, Array, Term]:
            predictor, fitted = state.terms[number]
            found = innovations(predictor, block)
            fitted = self.objective.refresh(fitted, found.values)
            value, slopes = self.objective.value_and_gradient(fitted, found.values)
            slopes = innovations_vjp(block, predictor, found, xp.asarray(slopes))
            columns = slopes.T.astype(batch.rows.dtype, copy=False)
            return xp.asarray(value) + found.log_volume, columns, Term(predictor, fitted)

        values, columns, terms = zip(*self._map(evaluate, sources, _EVALUATION_COST), strict=True)
        slopes = xp.concat(columns).T
        value, gradient = _matrix_terms(state, demixing)
        gradient = state.whitening.T @ (gradient + inner_products(slopes, batch.rows))
        state = state._replace(terms=list(terms))
        return Evaluation(value + sum(values), gradient, state, sources, slopes)

    def value(self, state: LossState, matrix: Array, batch: Batch) -> Array:
        """Return the value with the graphs of `state`, as a function that JAX can differentiate."""
        demixing = state.whitening @ matrix

        def value(number: int, block: Batch) -> Array:
            predictor, fitted = state.terms[number]
            found = innovations(predictor, block)
            return self.objective.value(fitted, found.values) + found.log_volume

        values = self._map(value, batch.mapped(demixing), _EVALUATION_COST)
        return _matrix_terms(state, demixing)[0] + sum(values)

    def _spectrum_shared(self, sources: Batch) -> Sequence[bool]:
        """Which blocks have a column with the spectrum of a column in another."""
        alike = same_spectrum(sources.present)[:-1, :-1]
        return [bool(np.delete(alike[list(b)], b, axis=1).any()) for b in self.blocks]

    def _map(
        self, function: Callable[[int, Batch], Result], sources: Batch, cost: float
    ) -> list[Result]:
        """Apply a function to each block: on threads, if the `cost` of a row repays them."""

        parts = [sources.columns(slice(block[0], block[-1] + 1)) for block in self.blocks]
        if not isinstance(sources.rows, np.ndarray):
            return list(map(function, range(len(parts)), parts))

        def apply(number: int) -> Result:
            with double_precision(on_device=False):
                return function(number, parts[number].astype(float))

        return share_items(apply, range(len(parts)), cost * len(sources.rows))


def double_precision(on_device: bool) -> AbstractContextManager[object]:
    """Enter this thread's settings. Unless told otherwise, JAX would run on any GPU that it has."""
    stack = ExitStack()
    stack.enter_context(jax.enable_x64(True))
    if not on_device:
        stack.enter_context(jax.default_device("cpu"))
    return stack


def _matrix_terms(state: LossState, demixing: Array) -> tuple[Array, Array]:
    """Return the value and gradient of minus the log-determinant, and of any penalty."""
    xp = demixing.__array_namespace__()
    penalty, gradient = state.correlations.penalty(demixing) if state.correlations else (0, 0)
    return penalty - xp.linalg.slogdet(demixing)[1], gradient - xp.linalg.inv(demixing).T


def _noise(y: Array, seed: int) -> Array:
    if isinstance(y, np.ndarray):
        return np.random.default_rng(seed).standard_normal(y.shape)
    return jax.random.normal(jax.random.key(seed), y.shape, y.dtype)
