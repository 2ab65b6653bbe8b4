"""Cross-fitting: the one place that decides which rows each model may learn from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

N_FOLDS = 5


@dataclass(frozen=True)
class Folds:
    """A random partition of the rows, and for each part the rows that its model may learn from."""

    held_out: list[np.ndarray]
    training: np.ndarray  # (n_folds, n_training)

    @classmethod
    def of(cls, n_rows: int, rng: np.random.Generator, groups: np.ndarray | None = None) -> Self:
        """Deal out the rows. Those with one code in `groups` are held out together."""
        order = rng.permutation(n_rows)
        place = order.argsort() if groups is None else rng.permutation(groups.max() + 1)[groups]
        fold = (place % N_FOLDS)[order]
        held_out = [order[fold == each] for each in range(N_FOLDS)]
        size = n_rows - max(map(len, held_out))
        return cls(held_out, np.array([order[fold != each][:size] for each in range(N_FOLDS)]))

    def halved(self) -> Self:
        """Hold out the same rows, and learn from half as many."""
        return replace(self, training=self.training[:, ::2])

    def gather(self, by_fold: list[np.ndarray]) -> np.ndarray:
        """Put the values at each fold's held-out rows back in the order of the rows."""
        values = np.concatenate(by_fold)
        values[np.concatenate(self.held_out)] = values.copy()
        return values
