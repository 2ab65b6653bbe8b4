"""The ratio of two conditional densities, by stacking classifiers of the two samples.

The log odds that a row is of p are ``prior(z) + log p(x | z) / q(x | z)``. The prior is found
first, in the same way. A logistic regression then weighs the classifiers' held-out scores beside
it, so an error of one of the two terms alone does not pass for a divergence.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Self

import numpy as np
from scipy.optimize import lsq_linear
from scipy.special import expit, log_expit, logsumexp

from .._core.data import has_atoms, independent_columns, is_discrete, resolution
from .._core.run import Run
from .._core.whitening import residualise, standardise
from ._classifiers import N_LINEAR, WITH_CONDITION, Classifier, Pooled, classifiers, networks
from ._effects import remove_effects, trends
from ._folds import Folds
from ._inputs import encode
from ._regression import CLEAR_EFFECT, FEW_COLUMNS, Learn, Regression

_SUREST = 30  # nats, the largest score: beyond it one wild row could discredit a classifier
_PILOT_ROWS = 3000  # of each long sample, which show whether flexible models are worth their cost
_NEGLIGIBLE = 0.02  # nats
_MOST_STEPS, _CONVERGED = 50, 0.01  # of Newton's method; a gain in the log likelihood of all rows


@dataclass(frozen=True)
class Ratio:
    """``log p(x | z) / q(x | z)`` at the pooled rows of two samples."""

    in_p: np.ndarray
    prior: np.ndarray  # the log odds that a row is of p, before its values are seen
    log_ratio: np.ndarray
    weights: dict[str, float]  # of the classifiers that take part

    @property
    def likelihood(self) -> float:
        """The log probability of the rows' samples."""
        return float(log_expit((2 * self.in_p - 1) * (self.prior + self.log_ratio)).sum())

    def reversed(self) -> Self:
        return replace(self, in_p=~self.in_p, prior=-self.prior, log_ratio=-self.log_ratio)

    def divergence(self, order: float, rows: np.ndarray) -> float:
        """Return the Rényi mean of the ratio under p, over some `rows`.

        Each row counts by its probability of being of p. So both samples inform the mean, its terms
        are bounded below order 0, and Hellinger's distance is symmetric.
        """
        logs = self.log_ratio[rows]
        shares = log_expit(self.prior[rows] + logs)
        shares -= logsumexp(shares)
        if order > 0:  # The largest ratios decide the mean, and only rows of q can vouch for them.
            logs = np.minimum(logs, self.log_ratio[~self.in_p].max())
        exact = abs(order) < 1e-7
        mean = np.exp(shares) @ logs if exact else logsumexp(shares + order * logs) / order
        # Each fitted weight flatters the result as it would a chi-squared statistic.
        noise = 1 / self.in_p.sum() + 1 / np.sum(~self.in_p)
        return float(mean - (order + 1) * len(self.weights) * noise / 2)


class RatioModels:
    """The classifiers of the pooled rows. If `paired`, row i of each sample has one condition.

    If `linear`, the only models are Gaussians whose means are linear in the condition.
    """

    def __init__(
        self,
        values: np.ndarray,
        given: np.ndarray,
        in_p: np.ndarray,
        *,
        paired: bool,
        k: int,
        learn: Learn,
        run: Run,
        linear: bool | None = None,
    ) -> None:
        n, n_p = len(in_p), in_p.sum()
        values, given = independent_columns(values), independent_columns(given)
        wide = values.shape[1] + given.shape[1] > FEW_COLUMNS
        groups = np.arange(n) % n_p if paired else None
        prior, residuals = np.full(n, np.log(n_p / (n - n_p))), values
        like = partial(RatioModels, k=k, learn=learn, run=run)
        if linear is None:
            piloted = not wide and learn is not True and min(n_p, n - n_p) >= 2 * _PILOT_ROWS
            linear = piloted and _linear_will_do(values, given, n_p, paired, like, run.rng)
        if given.size and not paired:
            prior += (
                like(given, given[:, :0], in_p, paired=False, linear=linear).stacked().log_ratio
            )
        if given.size and values.size:
            if linear:
                residuals = residualise(*(standardise(v)[0] for v in (values, given)))
            else:
                residuals = _residuals(
                    values, Regression(given, run.rng, groups=groups), learn, run
                )
            residuals = independent_columns(_without_mixing(residuals, in_p, expit(prior)))
        self._rows = Pooled(in_p, values, residuals, given, prior)
        self._folds = Folds.of(n, run.rng, groups)
        self._models: dict[str, Classifier] = {}
        self.scores: dict[str, np.ndarray] = {}
        if residuals.size:
            self._add(islice(classifiers(self._rows, k, run), N_LINEAR if linear else None))
            if learn is True or (learn and (wide or self._varies_with_condition())):
                self._add(networks(self._rows, self._folds, run))

    def _add(self, models: Iterable[tuple[str, Classifier]]) -> None:
        for name, model in models:
            self._models[name], self.scores[name] = model, model(self._folds)

    def _varies_with_condition(self) -> bool:
        """Whether neighbours in the condition clearly add to the rest. They see only a part."""
        rest = {name: v for name, v in self.scores.items() if not name.endswith(WITH_CONDITION)}
        if len(rest) == len(self.scores):
            return False
        return 2 * (self.stacked().likelihood - self.stacked(rest).likelihood) > CLEAR_EFFECT

    def stacked(self, scores: dict[str, np.ndarray] | None = None) -> Ratio:
        """Combine the `scores`, by default all, with weights that are not negative.

        A standard normal prior draws their sum to 1, which decides where the samples part cleanly.
        """
        scores = self.scores if scores is None else scores
        in_p, prior = self._rows.in_p, self._rows.prior
        if not scores:
            return Ratio(in_p, prior, np.zeros(len(prior)), {})
        design = np.array([np.ones(len(prior)), *scores.values()]).clip(-_SUREST, _SUREST)
        weights = _logistic_weights(design * (2.0 * in_p - 1), prior * (2.0 * in_p - 1))
        used = {name: float(w) for name, w in zip(scores, weights[1:], strict=True) if w > 1e-9}
        return Ratio(in_p, prior, weights @ design, used)

    def from_half(self, ratio: Ratio) -> Ratio:
        """Fit the classifiers that `ratio` uses again, on half of their rows."""
        return self.stacked(
            {name: self._models[name](self._folds.halved()) for name in ratio.weights}
        )


def _logistic_weights(margins: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """Weigh the rows of `margins` by Newton's method. All but the first weight are at least 0."""
    is_weight = 1.0 * (np.arange(len(margins)) > 0)

    def loss(weights: np.ndarray) -> float:
        return (weights @ is_weight - 1) ** 2 / 2 - log_expit(offset + weights @ margins).sum()

    weights = 0 * is_weight
    least, bounds = loss(weights), (np.where(is_weight, 0, -np.inf), np.inf)
    for _ in range(_MOST_STEPS):
        wrong = expit(-offset - weights @ margins)
        slopes = (weights @ is_weight - 1) * is_weight - margins @ wrong
        curvature = (margins * (wrong * (1 - wrong))) @ margins.T + np.outer(is_weight, is_weight)
        root = np.linalg.cholesky(curvature + np.diag(1e-6 + 1e-9 * curvature.diagonal())).T
        goal = root @ weights - np.linalg.solve(root.T, slopes)
        step = lsq_linear(root, goal, bounds, method="bvls").x - weights
        while (now := loss(weights + step)) > least + _CONVERGED:
            step /= 2
        weights, gain, least = weights + step, least - now, now
        if gain < _CONVERGED:
            break
    return weights


def _linear_will_do(
    values: np.ndarray,
    given: np.ndarray,
    n_p: int,
    paired: bool,
    models: Callable[..., RatioModels],
    rng: np.random.Generator,
) -> bool:
    """Whether, on some of the rows, all the models find no more than the linear ones do."""
    ours, theirs = (rng.choice(n, _PILOT_ROWS, replace=False) for n in (n_p, len(values) - n_p))
    rows = np.r_[ours, n_p + (ours if paired else theirs)]
    linear, full = (
        models(values[rows], given[rows], rows < n_p, paired=paired, linear=only).stacked()
        for only in (True, False)
    )
    # Both terms must agree, or one could be making up for the other.
    gaps = [full.prior - linear.prior, full.log_ratio - linear.log_ratio]
    alike = max(abs(gap[full.in_p].mean()) for gap in gaps) < _NEGLIGIBLE
    return alike and 2 * (full.likelihood - linear.likelihood) < CLEAR_EFFECT


def _residuals(values: np.ndarray, regression: Regression, learn: Learn, run: Run) -> np.ndarray:
    """Columns with atoms have no scale to speak of. They and their indicators lose their means.

    Counts with many values do have one, once they are dithered, which changes no divergence.
    """
    tied = np.array([has_atoms(c) and (is_discrete(c) or not resolution(c)) for c in values.T])
    parts = []
    if not tied.all():
        parts.append(remove_effects(values[:, ~tied], regression, run.rng, learn))
    if tied.any():
        levels = encode(values[:, tied])
        parts.append(levels - trends(levels, regression, learn))
    return np.hstack(parts)


def _without_mixing(residuals: np.ndarray, in_p: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The pooled mean follows the `share` of p at each condition. Neither sample's mean does."""
    design = np.c_[share - share.mean(), in_p - in_p.mean()]
    slopes = np.linalg.solve(design.T @ design + np.eye(2), design.T @ residuals)
    return residuals - design[:, :1] * slopes[0]
