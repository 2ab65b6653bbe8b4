"""The loss of some sources: each block's entropy, given its own past, summed over the blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from estimators import Contrast, Objective
from estimators._core.blocks import Blocks
from estimators._core.formulas import Array
from estimators._core.threads import share_items

from .._data._batches import Batch
from .._time._correlation import chance_correlations
from .._time._innovations import Innovations, Predictor, innovations, pull_back
from .._time._predictor import choose_predictor, fit_predictor
from .._time._spectra import same_spectrum
from ._contrast import ContrastObjective
from ._traced import double_precision

Result = TypeVar("Result")


class Term(NamedTuple):
    """An objective, and the columns of each block that it covers."""

    objective: Objective
    blocks: list[slice]


@dataclass(frozen=True)
class Criterion:
    """What the user chose to minimise, and where its graphs are searched."""

    estimator: Objective | Contrast
    per_block: bool = True  # an `Objective`, and not a `Contrast`
    adaptive: bool = True  # whether a `Contrast` may adapt
    on_device: bool = False

    def terms(self, blocks: Blocks) -> list[Term]:
        """List the terms whose values add up to the loss."""
        estimator: Any = self.estimator
        columns = [slice(block[0], block[-1] + 1) for block in blocks]
        if self.per_block:
            return [Term(estimator, [block]) for block in columns]
        return [Term(ContrastObjective(estimator, blocks, self.adaptive), columns)]


class TermState(NamedTuple):
    predictors: list[Predictor | None]  # one a block
    objective: Any


class LossState(NamedTuple):
    terms: list[TermState]
    allowed: np.ndarray | None  # the correlations that go unpenalised, if the rows have a past


@dataclass(frozen=True)
class Loss:
    """Each term is evaluated by itself, so that all blocks of a size share their compiled code."""

    criterion: Criterion
    blocks: Blocks

    def fit(self, sources: Batch, blur: float, previous: LossState | None = None) -> LossState:
        """Fit each block's predictor, and then its objective to innovations blurred by noise."""
        sources = Batch(np.asarray(sources.rows), sources.timing)
        shared = self._spectrum_shared(sources if previous is None else None)

        def fit(term: Term, old: TermState | None) -> TermState:
            blocks = [sources.columns(columns) for columns in term.blocks]
            if old is None:
                alike = [bool(shared[columns].any()) for columns in term.blocks]
                predictors = list(map(choose_predictor, blocks, alike))
            else:
                pairs = zip(old.predictors, blocks, strict=True)
                predictors = [earlier and fit_predictor(block, earlier) for earlier, block in pairs]
            y = _join([each.values for each in map(innovations, predictors, blocks)])
            if self.criterion.per_block:  # A contrast is promised the rows as they are.
                y = np.random.default_rng(term.blocks[0].start).normal(y, blur)
            fitted = term.objective.refit(old.objective, y) if old else term.objective.init(y)
            return TermState(predictors, fitted)

        earlier = previous.terms if previous else [None] * len(self.criterion.terms(self.blocks))
        allowed = sources.timing and chance_correlations(sources.rows, self.blocks)
        return LossState(self._map(fit, earlier, cost=len(sources.rows)), allowed)

    def value(self, state: LossState, sources: Batch) -> float:
        def evaluate(term: Term, fitted: TermState) -> Array:
            y, refreshed, found = self._refresh(term, fitted, sources)
            return _total(term.objective.value_and_gradient(refreshed, y)[0], found)

        return float(sum(self._map(evaluate, state.terms, cost=_evaluation_cost(sources))))

    def value_and_gradient(self, state: LossState, sources: Batch) -> tuple[float, Array]:
        """Return the loss, and its gradient at each row of the sources."""

        def evaluate(term: Term, fitted: TermState) -> tuple[Array, Array]:
            y, refreshed, found = self._refresh(term, fitted, sources)
            value, slopes = term.objective.value_and_gradient(refreshed, y)
            if not self.criterion.on_device:
                slopes = np.asarray(slopes)
            if sources.timing is not None:
                edges = np.cumsum([0, *(each.values.shape[1] for each in found)])
                parts = [slopes[:, start:stop] for start, stop in pairwise(edges)]
                blocks = map(sources.columns, term.blocks)
                slopes = _join(list(map(pull_back, blocks, fitted.predictors, found, parts)))
            return _total(value, found), slopes

        terms = self._map(evaluate, state.terms, _evaluation_cost(sources))
        return float(sum(term[0] for term in terms)), _join([term[1] for term in terms])

    def _spectrum_shared(self, sources: Batch | None) -> np.ndarray:
        """Which columns have the spectrum of a column in another block."""
        labels = np.repeat(range(len(self.blocks)), list(map(len, self.blocks)))
        if sources is None or sources.timing is None:
            return np.zeros(len(labels), bool)
        return np.any(
            same_spectrum(sources.present)[:-1, :-1] & (labels[:, None] != labels), axis=1
        )

    def _refresh(
        self, term: Term, fitted: TermState, sources: Batch
    ) -> tuple[Array, Any, list[Innovations]]:
        found = list(map(innovations, fitted.predictors, map(sources.columns, term.blocks)))
        y = _join([each.values for each in found])
        return y, term.objective.refresh(fitted.objective, y), found

    def _map(
        self, function: Callable[[Term, Any], Result], states: Sequence[Any], cost: float
    ) -> list[Result]:
        """Apply a function to each term and its state, on threads if the `cost` repays them."""

        def apply(pair: tuple[Term, Any]) -> Result:
            with double_precision(self.criterion.on_device):
                return function(*pair)

        return share_items(
            apply, list(zip(self.criterion.terms(self.blocks), states, strict=True)), cost
        )


def _evaluation_cost(sources: Batch) -> float:
    """A row's value and gradient take about an eighth of the time of finding its neighbours."""
    return len(sources.rows) / 8


def _total(value: Array, found: list[Innovations]) -> float:
    return float(value) + sum(each.log_volume for each in found)


def _join(parts: Sequence[Array]) -> Array:
    """Set columns side by side, column-major so that each stays contiguous."""
    if len(parts) == 1:
        return parts[0]
    return parts[0].__array_namespace__().concat([part.T for part in parts]).T
