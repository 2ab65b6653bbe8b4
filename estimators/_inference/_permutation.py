"""Turn a statistic and a way to reorder the rows into a p-value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import takewhile

import numpy as np

from .._core.checks import check_count, check_share
from .._core.neighbours import Backend, uses_jax
from .._core.tasks import run_tasks
from .._core.warnings import warn_ignored
from ._residuals import Residuals
from ._scan import Scan
from ._surrogates import Scheme

Statistic = Callable[[np.ndarray], np.ndarray]  # from (B, n) orders of the rows to B values

_BATCH = 64  # surrogates that are counted together, in vectorised loops
_PILOT = 128  # surrogates that give each scale's spread under the null, to 6%


@dataclass(frozen=True)
class PermutationResult:
    """The outcome of `independence_test` or `two_sample_test`.

    Attributes
    ----------
    statistic : float
        The estimate of the measure, in nats: the size of the effect.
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

    def __post_init__(self) -> None:
        check_count("n_permutations", self.n_permutations, 1)
        if self.stop_above is not None:
            check_share("stop_above", self.stop_above)
        uses_jax(self.backend)

    def warn_if_backend(self) -> None:
        if self.backend != "auto":
            warn_ignored(f"backend={self.backend!r}", "an estimator does its own counting")

    def scan(self, x: Residuals, y: Residuals, z: np.ndarray, scheme: Scheme, order: float) -> Scan:
        """Set up the default statistic."""
        pilot, on_device = scheme.draw(_PILOT, self.rng), uses_jax(self.backend)
        return Scan(
            x, y, z, order=order, pilot=pilot, on_device=on_device, rng=self.rng, n_jobs=self.n_jobs
        )

    def run(self, statistic: Statistic, scheme: Scheme, n_rows: int) -> tuple[float, int]:
        """Return the p-value and the number of surrogates used.

        Stopping at the h-th surrogate that matches the data, after L draws, gives the valid
        p-value h / L (Besag and Clifford, 1991). h is the least count that puts the full test's
        p-value above `stop_above`, so at that level and below the two tests always agree.
        """
        observed = statistic(np.arange(n_rows)[None])[0]
        enough = max(1, int((self.stop_above or 1) * (self.n_permutations + 1) + 1e-9))
        sizes = np.diff([*range(0, self.n_permutations, _BATCH), self.n_permutations])
        batches = zip(sizes, self.rng.spawn(len(sizes)), strict=True)
        matches: list[bool] = []
        for null in run_tasks(
            partial(_score_batch, statistic, scheme),
            takewhile(lambda _: sum(matches) < enough, batches),
            n_jobs=self.n_jobs,
            progress="Permuting" if self.verbose else None,
            total=len(sizes),
        ):
            # A reordering that only moves equal values must tie, however the sums round.
            matches.extend(((null >= observed) | np.isclose(null, observed, 1e-7, 1e-7)).tolist())
        if sum(matches) < enough:
            return (sum(matches) + 1) / (self.n_permutations + 1), self.n_permutations
        used = int(np.flatnonzero(matches)[enough - 1]) + 1
        return enough / used, used


def _score_batch(
    statistic: Statistic, scheme: Scheme, batch: tuple[int, np.random.Generator]
) -> np.ndarray:
    return statistic(scheme.draw(*batch))
