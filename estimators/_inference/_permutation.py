"""Turn a statistic and a way to reorder the rows into a p-value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import numpy as np

from .._core.checks import check_count, check_share
from .._core.tasks import run_tasks
from .._core.warnings import warn_ignored
from .._kernels.neighbours import Backend, uses_jax
from ._residuals import Pair
from ._scan import Scan
from ._surrogates import Permutations, Scheme

Statistic = Callable[[np.ndarray], np.ndarray]  # from (B, n) orders of the rows to B values

_BATCH = 64  # surrogates that are counted together, in vectorised loops
_LONG = 10_000  # rows, beyond which smaller batches save memory and cost next to no time
_PILOT = 128  # surrogates that give each scale's standard deviation under the null, to 6%
_FEWEST_IN_TAIL = 10  # different scores, from which a tail can be continued
_BEYOND_DOUBT = 1e-5  # an extrapolated p-value that is not worth refining


@dataclass(frozen=True)
class PermutationResult:
    """The outcome of `independence_test`, `two_sample_test` or `transfer_test`.

    Attributes
    ----------
    statistic : float
        The estimate of the measure: the size of the effect. It is NaN if it was not asked for.
    pvalue : float
        The share of the data and their surrogates that look at least as dependent as the data.
        It is never 0.
    n_permutations : int
        The number of surrogates behind the p-value: fewer than asked for after an early stop.
    """

    statistic: float
    pvalue: float
    n_permutations: int


@dataclass(frozen=True)
class PermutationTest:
    """The options that the tests share."""

    n_permutations: int
    stop_above: float | None
    backend: Backend
    verbose: bool
    rng: np.random.Generator
    n_jobs: int | None
    extrapolate: bool = False

    def __post_init__(self) -> None:
        check_count("n_permutations", self.n_permutations, 1)
        if self.stop_above is not None:
            check_share("stop_above", self.stop_above)
        uses_jax(self.backend)

    def warn_if_backend(self) -> None:
        if self.backend != "auto":
            warn_ignored(f"backend={self.backend!r}", "an estimator does its own counting")

    def scan(self, pair: Pair, z: np.ndarray, scheme: Scheme, order: float) -> Scan:
        """Set up the default statistic."""
        pilot = (scheme.draw(size, self.rng) for size in _batch_sizes(_PILOT, len(z)))
        return Scan(
            pair,
            z,
            order=order,
            pilot=pilot,
            serial=not isinstance(scheme, Permutations),
            on_device=uses_jax(self.backend),
            rng=self.rng,
            n_jobs=self.n_jobs,
        )

    def run(self, statistic: Statistic, scheme: Scheme, n_rows: int) -> tuple[float, int]:
        """Return the p-value and the number of surrogates used.

        Stopping at the h-th surrogate that matches the data, after L draws, gives the valid
        p-value h / L (Besag and Clifford, 1991). h is the least count that puts the full test's
        p-value above `stop_above`, so at that level and below the two tests always agree.
        """
        observed = statistic(np.arange(n_rows)[None])[0] - getattr(statistic, "allowance", 0.0)
        enough = max(1, int((self.stop_above or 1) * (self.n_permutations + 1) + 1e-9))
        sizes = _batch_sizes(self.n_permutations, n_rows)
        batches = zip(sizes, self.rng.spawn(len(sizes)), strict=True)
        null: list[float] = []
        outcomes: list[tuple[float, int]] = []
        for scores in run_tasks(
            partial(_score_batch, statistic, scheme),
            takewhile(lambda _: not outcomes, batches),
            n_jobs=self.n_jobs,
            progress="Permuting" if self.verbose else None,
            total=len(sizes),
        ):
            null.extend(scores)
            if outcome := self._decide(observed, np.array(null), enough):
                outcomes.append(outcome)  # Batches that were already running do not count.
        return outcomes[0]

    def _decide(self, observed: float, null: np.ndarray, enough: int) -> tuple[float, int] | None:
        """Return the outcome, unless it needs more surrogates."""
        # A reordering that only moves equal values must tie, however the sums round.
        matches = np.flatnonzero((null >= observed) | np.isclose(null, observed, 1e-7, 1e-7))
        if len(matches) >= enough:
            used = int(matches[enough - 1]) + 1
            return enough / used, used
        pvalue = (len(matches) + 1) / (len(null) + 1)
        if self.extrapolate and not len(matches):
            pvalue = min(pvalue, _tail_probability(observed, null))
        done = len(null) == self.n_permutations or (self.extrapolate and pvalue < _BEYOND_DOUBT)
        return (pvalue, len(null)) if done else None


def _batch_sizes(total: int, n_rows: int) -> np.ndarray:
    size = _BATCH if n_rows <= _LONG else _BATCH // 8
    return np.diff([*range(0, total, size), total])


def _tail_probability(observed: float, null: np.ndarray) -> float:
    """Continue the null's upper quarter as an exponential, which outlasts a Gaussian's tail."""
    tail = np.sort(null)[-(len(null) // 4 + 1) :]
    if len(np.unique(tail)) < _FEWEST_IN_TAIL:
        return 1.0
    # Pareto's form is the exponential's, averaged over the doubt about its scale.
    pvalue = (1 + (observed - tail[0]) / np.sum(tail - tail[0])) ** (1 - len(tail)) / 4
    return float(max(pvalue, np.finfo(float).tiny))


def _score_batch(
    statistic: Statistic, scheme: Scheme, batch: tuple[int, np.random.Generator]
) -> np.ndarray:
    return statistic(scheme.draw(*batch))
