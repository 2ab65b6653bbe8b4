"""The matrices that a descent passed through, thinned so that a long one takes no more memory."""

import numpy as np

_MOST_KEPT = 32  # enough to draw a curve, and few enough to evaluate again


class Path:
    """The last matrix, and every `stride`-th one from the start."""

    def __init__(self, start: np.ndarray) -> None:
        self.last, self._kept, self._length, self._stride = start, [start], 1, 1

    def __len__(self) -> int:
        return self._length

    def append(self, matrix: np.ndarray) -> None:
        if self._length % self._stride == 0:
            self._kept.append(matrix)
        if len(self._kept) > _MOST_KEPT:
            self._kept, self._stride = self._kept[::2], 2 * self._stride
        self.last, self._length = matrix, self._length + 1

    def by_step(self) -> dict[int, np.ndarray]:
        """Return the matrices that are kept, by the number of steps that led to each."""
        kept = {number * self._stride: matrix for number, matrix in enumerate(self._kept)}
        return kept | {self._length - 1: self.last}
