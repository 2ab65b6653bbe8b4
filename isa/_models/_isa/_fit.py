"""One fit from end to end: prepare the rows, solve, put the result in order, and judge it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import estimators as est
from estimators._core.seeds import private_rng

from ..._data._batches import Batches
from ..._data._rows import Rows
from ..._engine._descent import Descent
from ..._engine._mixing._demixing import Demixing
from ..._stages._judge._diagnosis import Diagnosis, diagnose
from ..._stages._judge._precision import too_few_rows
from ..._stages._judge._slips import find_slips
from ..._stages._order import canonical
from ..._stages._prepare._filters import autoregression_residuals
from ..._stages._prepare._prepare import Prepared, prepare
from ..._stages._prepare._whiten import RANK_TOLERANCE, Reduction
from ..._stages._solve import demixing_of, solve, solve_from
from ..._structure._gaussian import telling_sample
from ..._time._memory import follows_its_past, is_sorted, reach
from .. import _options as options

MOST_COMPONENTS = 1024  # a step costs their square for each row, and more of them need more rows


@dataclass(frozen=True, eq=False)
class Separation:
    """The subspaces of the prepared rows, and how they were found."""

    prepared: Prepared
    demixing: Demixing  # of the white rows, in its final order
    descent: Descent  # of the rows in `batches`, in the order that the solver chose
    batches: Batches
    to_batches: np.ndarray  # from white rows to the present of those, if there are lags

    @property
    def temporal(self) -> bool:
        return self.batches.n_lags is not None

    def diagnosis(self, orthogonal: bool) -> Diagnosis:
        on_batches = self._on_batches()
        sample = telling_sample(self.batches, self.batches.sample(), on_batches.matrix)
        sample = sample if self.temporal else sample.blurred()
        found = diagnose(sample, on_batches, orthogonal)
        del sample  # Of wide data, it is hundreds of megabytes.
        bursts = np.column_stack([self.prepared.bursts.starts, self.prepared.bursts.stops])
        gaussian = found.gaussian[self._order().argsort()]
        dims = demixing_of(self.descent).dims
        few_rows = too_few_rows(self._variances(), dims, gaussian, self.batches.n_rows)
        # Drift, delays and a table's sorting make the covariance vary too.
        if not (found.drift or found.delays or is_sorted(self.prepared.white.rows)):
            sources = self.prepared.white.rows.mapped(matrix := self.demixing.matrix, 0 * matrix[0])
            found = replace(found, slips=find_slips(sources, self.demixing.labels, self.temporal))
        return replace(
            found, few_rows=np.array(few_rows), bursts=bursts, clipped=self.prepared.clipped
        )

    def shares(self) -> dict[str, np.ndarray]:
        """Each objective's share of the loss, by component."""
        objective, state = self.descent.method.objective, self.descent.state
        if state is None or not isinstance(objective, est.Blend):
            return {type(objective).__name__: np.ones(len(self.demixing.matrix))}
        by_block = [term.objective.share for term in state.terms]
        first = np.repeat(by_block, demixing_of(self.descent).dims)
        parts = objective.first, objective.second
        names = [repr(p) if type(parts[0]) is type(parts[1]) else type(p).__name__ for p in parts]
        if names[0] == names[1]:
            return {names[0]: np.ones(len(first))}
        return dict(zip(names, (first[self._order()], 1 - first[self._order()]), strict=True))

    def _variances(self) -> np.ndarray:
        """Those of the leaks between components, for one row and in the descent's order."""
        if self.descent.state is None:
            return np.zeros_like(self.demixing.matrix)
        return self.descent.preconditioner(self.batches[0].blurred().astype(np.float32)).variances

    def _on_batches(self) -> Demixing:
        matrix = self.demixing.matrix @ np.linalg.inv(self.to_batches)
        return Demixing(matrix, self.demixing.dims).normalised()

    def _order(self) -> np.ndarray:
        """Pair each final component with one of the same subspace in the descent's order."""
        overlaps = abs(self._on_batches().matrix @ np.linalg.inv(self.descent.matrix))
        labels = demixing_of(self.descent).labels[overlaps.argmax(axis=1)]
        return np.argsort(np.argsort(labels, kind="stable"))


def separate(
    runs: Sequence[np.ndarray],
    params: dict[str, Any],
    types: np.ndarray | None = None,
) -> Separation:
    """Fit runs of finite rows or gaps, with the settings of an `ISA`, and any channel `types`."""
    method, lags = options.choose_method(params), params["lags"]
    reduction = options.choose_reduction(params["n_components"])
    robust = getattr(method.objective, "robust", False)
    check_width(runs[0].shape[1], reduction)
    prepared = prepare(runs, reduction, options.choose_cutoff(params), robust, types)
    white = prepared.white
    n_varying = int(np.count_nonzero(white.scale))
    _check_rows(white.rows, n_varying if reduction is None else None, lags)
    check_width(white.rows.dim, None)
    sizes = options.choose_sizes(params, white.rows.dim, white.rank)
    rows = autoregression_residuals(white.rows, lags) if lags else white.rows
    batches = Batches(rows, _choose_reach(rows, params["temporal"]))

    rng, to_batches = private_rng(params["random_state"]), rows.filters[0] @ white.inverse
    if params["init"] is None:
        descent = solve(batches, sizes, method, rng)
    else:
        given = options.choose_start(params["init"], len(white.scale), rows.dim) @ white.inverse
        _check_rank(given)
        descent = solve_from(given @ np.linalg.inv(to_batches), batches, sizes, method, rng)

    found = demixing_of(descent)
    demixing = Demixing(found.matrix @ to_batches, found.dims).normalised()
    if params["init"] is None or not isinstance(sizes, tuple):  # Else the user's order stands.
        demixing = canonical(
            demixing,
            white.rows.sample(),
            white.inverse / np.where(white.scale > 0, white.scale, 1)[:, None],
            sizes if isinstance(sizes, tuple) else None,
            turn=batches.n_lags is None,  # Time has told a subspace's components apart already.
        )
    return Separation(prepared, demixing, descent, batches, to_batches)


def check_width(n_columns: int, reduction: Reduction) -> None:
    """Refuse too many components, as soon as their number is known."""
    n = reduction if isinstance(reduction, int) else n_columns if reduction is None else 0
    if min(n, n_columns) > MOST_COMPONENTS:
        raise ValueError(
            f"Separating {min(n, n_columns):,} components would take hours: the limit is "
            f"{MOST_COMPONENTS:,}. Reduce them with n_components. Rows are samples: transpose X if "
            "its rows are channels."
        )


def _check_rows(rows: Rows, unreduced: int | None, lags: int) -> None:
    size, n = unreduced or rows.dim, len(rows.spans.with_past(lags))
    if n <= size * (lags + 1):
        usable = f", of which {n} can be used" if n < len(rows.X) else ""
        raise ValueError(
            f"Separating {size} components{f' with lags={lags}' if lags else ''} needs more than "
            f"{size * (lags + 1)} rows, got n_samples={len(rows.X)} and "
            f"n_features={rows.X.shape[1]}{usable}. Rows are samples: transpose X if its rows are "
            "channels, or else reduce them with n_components."
        )


def _check_rank(start: np.ndarray) -> None:
    lengths = np.linalg.norm(start, axis=1, keepdims=True)
    if not lengths.all() or np.linalg.cond(start / lengths) > 1 / RANK_TOLERANCE:
        raise ValueError("init is singular on these data: some of its rows give the same source.")


def _choose_reach(rows: Rows, temporal: str | bool) -> int | None:
    """Return how many rows of each source's past to use, or None to ignore their order."""
    if not (follows_its_past(rows) if temporal == "auto" else temporal):
        return None
    if not (n_lags := reach(rows.spans)):
        raise ValueError(
            f"temporal=True needs longer unbroken runs: these {len(rows)} rows lie in "
            f"{len(rows.spans.starts)}. Bring more rows, fill the gaps, or pass temporal=False."
        )
    return n_lags
