"""What a fitted model can say about its own result."""

import warnings
from dataclasses import dataclass

import numpy as np

from .._warnings import GaussianWarning, SeparationWarning


@dataclass(frozen=True, eq=False)
class Verdict:
    """Whether a separation can be trusted. ``str(verdict)`` says so in plain words.

    Attributes
    ----------
    dependence : ndarray, shape (n_subspaces, n_subspaces)
        The dependence left between each two subspaces, in nats, as far as a few smooth functions
        of each show it. Chance is subtracted, so it can be slightly negative.
    dependent : ndarray of bool, shape (n_subspaces, n_subspaces)
        Where that is beyond chance, allowing for correlation in time, and too large to ignore.
    gaussian : ndarray of bool, shape (n_subspaces,)
        Which subspaces look Gaussian. Two of those cannot be told apart.
    few_rows : bool
        Whether there were under 30 rows a component, too few for the other findings to be sure.
    """

    dependence: np.ndarray
    dependent: np.ndarray
    gaussian: np.ndarray
    few_rows: bool = False

    @property
    def separated(self) -> bool:
        """Whether enough rows show several independent subspaces, at most one of them Gaussian."""
        return not self._doubts()

    def __str__(self) -> str:
        lines = [text for _, text in self._doubts()] or [
            f"The {len(self.gaussian)} subspaces look independent of one another."
        ]
        if self.gaussian.sum() == 1 < len(self.gaussian):
            lines.append(f"Subspace {self.gaussian.argmax()} looks Gaussian, and may be noise.")
        return " ".join(lines)

    def warn(self) -> None:
        """Issue a warning for each doubt."""
        for category, text in self._doubts():
            warnings.warn(text, category, stacklevel=3)

    def _doubts(self) -> list[tuple[type[Warning], str]]:
        doubts: list[tuple[type[Warning], str]] = []
        if self.gaussian.all():
            text = "The data look Gaussian and cannot be separated: any rotation fits as well."
            doubts.append((GaussianWarning, text))
        elif self.gaussian.sum() > 1:
            names = ", ".join(map(str, np.flatnonzero(self.gaussian)))
            text = f"Subspaces {names} look Gaussian, so they cannot be separated from each other."
            doubts.append((GaussianWarning, text))
        elif len(self.gaussian) == 1:
            text = "All the components form one subspace, so nothing was separated."
            doubts.append((SeparationWarning, text))
        if self.dependent.any():
            worst = np.where(self.dependent, self.dependence, -np.inf)
            a, b = divmod(int(worst.argmax()), len(worst))
            text = (
                f"Dependence is left in {self.dependent.sum() // 2} of the "
                f"{len(worst) * (len(worst) - 1) // 2} pairs of subspaces, most between {a} and "
                f"{b} ({worst[a, b]:.2g} nats). Some is usual in real recordings; otherwise the "
                "sizes may be wrong, or the mixture not linear."
            )
            doubts.append((SeparationWarning, text))
        if self.few_rows:
            text = (
                "There are under 30 rows a component, so a failure could go unseen. "
                "Bring more rows, or lower n_components."
            )
            doubts.append((SeparationWarning, text))
        return doubts
