"""Póczos and Schneider's estimators, which search each space for its own k-th neighbour."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from .._core import formulas
from .._core.data import dither, standard_form
from .._core.measures import MEASURES, check_k
from .._core.run import Run
from .._core.warnings import warn_ceiling, warn_ignored
from .._core.whitening import residualise, whiten
from .._learned import Learn, Regression, summarise_condition
from .._objectives import NeighbourObjective
from ._base import Sample
from ._divergence import default_divergence, ranges_apart
from ._settings import NeighbourEstimator
from ._volumes import Volumes


@dataclass(frozen=True)
class KNN(NeighbourEstimator, NeighbourObjective):
    """Estimators built on the volume of the ball out to each row's k-th neighbour.

    These are Q1, Q2 and Q3 of Póczos and Schneider (2012), with the entropy and the squared
    Euclidean distances that follow from the same volumes. Their proofs of consistency assume
    split index sets, and densities that are uniformly continuous, bounded, and bounded away from
    zero on a bounded support.

    Parameters
    ----------
    k : int
        Which neighbour. It must exceed ``2 * abs(alpha - 1)``, and 2 for Euclidean measures.
    split : bool
        Search a separate random part of the rows for each density, as the proofs do. This
        removes the bias that shared neighbours cause, at the price of more variance.
    alpha : float, optional
        The order to use when the call gives none, and the order of the `isa.ISA` objective.
    prepare : bool
        Whiten, remove the linear effect of the condition, and give normal scores to columns
        with ties or heavy tails. Entropies and Euclidean measures, which scores would change,
        spread rounded values over their cells instead. False searches the data as they are.
    twin : bool
        Use the default method. A divergence is then learned from the votes of neighbours,
        Gaussians and mixtures, each scored at rows that it has not seen, once the condition's
        effect is removed. Euclidean measures keep the volumes, in a few summaries of the condition.
    learn : bool or "auto"
        With `twin`, also train networks: for the condition's effect, and for the ratio. They cost
        seconds, so "auto" trains none for up to three columns in all, unless the condition's
        columns interact. False also skips the check of whether the estimate is still rising.
    """

    k: int = 5
    _: KW_ONLY
    split: bool = False
    alpha: float | None = None
    prepare: bool = True
    twin: bool = False
    learn: Learn = "auto"

    def log_density(self, x: np.ndarray, run: Run) -> np.ndarray:
        self._warn_if_twin()
        check_k(self.k, run.alpha, run.order)
        x = dither(x, run.rng) if self.prepare else x
        return formulas.log_density(self._volumes(run).within(x), self.k, run.order)

    def information(self, blocks: Sequence[np.ndarray], given: np.ndarray, run: Run) -> np.ndarray:
        self._warn_if_twin()
        check_k(self.k, run.alpha, abs(run.order))
        if given.shape[1]:
            check_k(self.k, run.alpha, (len(blocks) - 1) * run.order)
        if self.prepare:
            *blocks, given = (standard_form(v, run.rng) for v in (*blocks, given))
            blocks = [whiten(residualise(block, given)) for block in blocks]
            blocks = [block for block in blocks if block.shape[1]]
            if len(blocks) < 2:
                return np.zeros(len(given))
            if whiten(joint := np.hstack(blocks)).shape != joint.shape:
                warn_ceiling()
                return np.full(len(given), np.inf)
        joint, margins, z = self._volumes(run).nested(blocks, given)
        return formulas.separate_radii(joint, margins, z, self.k, run.order)

    def divergence(self, p: Sample, q: Sample, run: Run) -> np.ndarray:
        check_k(self.k, run.alpha, abs(run.order))
        if self.twin:
            return default_divergence(p, q, self.k, self.learn, run)
        pointwise = self._log_ratio(p, q, run)
        # The ratio cannot much exceed n / k, where all of q lies beyond p's k neighbours.
        ceiling = max(2, np.log(len(q.values) / self.k) - 1)
        if self.prepare and (ranges_apart(p, q) or np.median(pointwise) > ceiling):
            warn_ceiling("the two samples hardly overlap")
        return pointwise

    def _log_ratio(self, p: Sample, q: Sample, run: Run) -> np.ndarray:
        if self.prepare:
            p, q = _pool(p, q, standard_form(np.vstack([p.values, q.values]), run.rng), run)
            if not p.values.shape[1]:
                return np.zeros(len(p.values))
        own, other, *z = self._volumes(run).across(p, q)
        return formulas.log_ratio([own, *z[1:]], [other, *z[:1]], self.k, run.order)

    def euclidean_information(
        self, blocks: Sequence[np.ndarray], given: np.ndarray, run: Run
    ) -> float:
        check_k(self.k, run.alpha, 1)
        if len(blocks) > 2 and given.shape[1]:
            raise ValueError(
                f"Conditional Euclidean information takes two variables, got {len(blocks)}. "
                f"For more, choose from {', '.join(MEASURES[:-1])}."
            )
        if self.twin and given.size:
            columns, given = self._reduced(np.hstack(blocks), given, run)
            blocks = np.hsplit(columns, [blocks[0].shape[1]])
        if self.prepare:
            given = standard_form(given, run.rng)
            blocks = [dither(block, run.rng) for block in blocks]
        joint, margins, z = self._volumes(run).nested(blocks, given)
        partner = None if z is None else self._volumes(run).closest(given)
        return formulas.euclidean_information(joint, margins, self.k, z, partner)

    def euclidean_divergence(self, p: Sample, q: Sample, run: Run) -> float:
        check_k(self.k, run.alpha, 1)
        if self.twin and p.given.size:
            p, q = self._reduced_samples(p, q, run)
        if self.prepare:
            p, q = _pool(p, q, dither(np.vstack([p.values, q.values]), run.rng), run)
        volumes = self._volumes(run)
        (pp, pq, *p_z), (qq, qp, *q_z) = volumes.across(p, q), volumes.across(q, p)
        if p_z:
            return formulas.euclidean_unpaired(pp, pq, qq, p_z, q_z, self.k)
        z = volumes.within(p.given) if p.given.shape[1] else None
        return formulas.euclidean_divergence(pp, pq, qq, qp, self.k, z)

    def _reduced(
        self, columns: np.ndarray, given: np.ndarray, run: Run, groups: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take out the condition's location, and replace it by its summaries if they are fewer."""
        regression = Regression(given, run.rng, groups=groups)
        columns, summaries = summarise_condition(columns, regression, run.rng, self.learn)
        return columns, summaries if max(summaries.shape[1], 1) < given.shape[1] else given

    def _reduced_samples(self, p: Sample, q: Sample, run: Run) -> tuple[Sample, Sample]:
        """The same, with each row's sample as one more column."""
        n, paired = len(p.values), p.given is q.given
        rows = np.arange(n + len(q.values))
        columns, given = np.c_[np.vstack([p.values, q.values]), rows < n], [p.given, q.given]
        columns, z = self._reduced(columns, np.vstack(given), run, rows % n if paired else None)
        z_p = z[:n]
        return Sample(columns[:n, :-1], z_p), Sample(columns[n:, :-1], z_p if paired else z[n:])

    def _warn_if_twin(self) -> None:
        if self.twin:
            warn_ignored("twin=True", "KNN corrects only divergences and Euclidean measures")

    def _volumes(self, run: Run) -> Volumes:
        return Volumes(self.k, run, split=self.split, whiten=self.prepare)


def _pool(p: Sample, q: Sample, values: np.ndarray, run: Run) -> tuple[Sample, Sample]:
    """Part the pooled `values` again, beside conditions that were standardised together."""
    n = len(p.values)
    if p.given is q.given:
        z_p = z_q = standard_form(p.given, run.rng)
    else:
        z_p, z_q = np.split(standard_form(np.vstack([p.given, q.given]), run.rng), [n])
    return Sample(values[:n], z_p), Sample(values[n:], z_q)
