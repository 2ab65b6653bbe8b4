"""Find the rows at which the weighted means of many statistics shift, by binary segmentation.

Chance is judged from how the means differ between blocks of rows, so rows may depend on their past.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

# Given the start and the stop of some rows: the statistics' weighted sums, and their weights.
Measure = Callable[[int, int], tuple[np.ndarray, np.ndarray]]

_MOST_BLOCKS = 64
_FEWEST_BLOCKS = 5  # on each side of a change, so that a passing burst is none
_ZOOM = 8  # parts into which a block is cut, to place a change inside it


@dataclass(frozen=True, eq=False)
class Shift:
    """A split of some blocks, and the means on each side."""

    block: int  # the first after it
    before: np.ndarray
    after: np.ndarray
    gains: np.ndarray  # the sum of squares that the split explains, for each statistic
    chances: np.ndarray  # and what it would explain by chance
    weights: np.ndarray
    rates: tuple[np.ndarray, np.ndarray]  # a block's mean weights, before and after

    def ratio(self, axis: int | tuple[int, ...]) -> np.ndarray:
        """Fisher's F, of the statistics along some axes."""
        return self.gains.sum(axis) / (self.chances.sum(axis) + np.finfo(np.float32).eps)

    def size(self, axis: int | tuple[int, ...]) -> np.ndarray:
        """The mean squared shift, less chance. What has no weight on one side counts as none."""
        return (self.gains - self.chances).sum(axis) / self.weights.sum(axis)

    def balance(self, axis: int | tuple[int, ...]) -> np.ndarray:
        """This is 1 if the blocks weigh alike on both sides, and 0 if one side's weigh nothing."""
        before, after = (rate.sum(axis) for rate in self.rates)
        return 4 * before * after / (before + after) ** 2


def find_changes(
    measure: Measure, n_rows: int, block: int, is_real: Callable[[Shift], bool]
) -> dict[int, Shift]:
    """Return the shifts that `is_real` accepts, by their first rows, in order.

    A `block` is the fewest rows whose statistics hardly depend on those of the next.
    """
    n_blocks = min(n_rows // block, _MOST_BLOCKS)
    if n_blocks < 2 * _FEWEST_BLOCKS:
        return {}
    edges = np.linspace(0, n_rows, n_blocks + 1).astype(int)
    sums, weights = _by_block(measure, edges)

    def search(start: int, stop: int) -> list[int]:
        shifts = (_best_shift(sums, weights, *each) for each in _intervals(start, stop))
        if best := max(filter(is_real, shifts), key=_gain, default=None):
            return [*search(start, best.block), best.block, *search(best.block, stop)]
        return []

    # A shift that shows only in a short interval is the sources' doing: the mixture would keep it.
    splits = [0, *search(0, n_blocks), n_blocks]
    while True:
        threes = zip(splits, splits[1:], splits[2:], strict=False)
        shifts = [_shift(sums, weights, *each) for each in threes]
        if not (doubtful := [shift for shift in shifts if not is_real(shift)]):
            break
        splits.remove(min(doubtful, key=_gain).block)
    near = [(edges[shift.block - 1], edges[shift.block + 1], shift) for shift in shifts]
    return {_place(measure, *each, block): each[2] for each in near}


def _gain(shift: Shift) -> float:
    return float(shift.gains.sum())


def _by_block(measure: Measure, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sums, weights = zip(*(measure(*rows) for rows in pairwise(edges.tolist())), strict=True)
    return np.array(sums), np.array(weights) + np.finfo(np.float32).eps


def _intervals(start: int, stop: int) -> Iterator[tuple[int, int]]:
    """The whole, and overlapping halves and quarters, in which a change that is undone shows."""
    for n_parts in (1, 2, 4):
        edges = np.linspace(start, stop, 2 * n_parts + 1).astype(int).tolist()
        if edges[2] - start >= 2 * _FEWEST_BLOCKS:
            yield from zip(edges, edges[2:], strict=False)


def _best_shift(sums: np.ndarray, weights: np.ndarray, start: int, stop: int) -> Shift:
    before, after = weights[start:stop].cumsum(axis=0), weights[start:stop][::-1].cumsum(axis=0)
    mean = sums[start:stop].sum(axis=0) / before[-1]
    # One block at a time, since a block's statistics can be megabytes.
    excesses = accumulate(sums[block] - weights[block] * mean for block in range(start, stop - 1))
    scales = 1 / before[:-1] + 1 / after[-2::-1]
    gains = [np.vdot(e, e * scale) for e, scale in zip(excesses, scales, strict=True)]
    split = _FEWEST_BLOCKS + np.argmax(gains[_FEWEST_BLOCKS - 1 : 1 - _FEWEST_BLOCKS])
    return _shift(sums, weights, start, start + int(split), stop)


def _shift(sums: np.ndarray, weights: np.ndarray, start: int, split: int, stop: int) -> Shift:
    sides = slice(start, split), slice(split, stop)
    w1, w2 = (weights[side].sum(axis=0) for side in sides)
    means = sums[sides[0]].sum(axis=0) / w1, sums[sides[1]].sum(axis=0) / w2
    left, right = (
        np.sum((sums[side] - weights[side] * mean) ** 2 / weights[side], axis=0)
        for side, mean in zip(sides, means, strict=True)
    )
    gains, share = (
        w1 * w2 / (w1 + w2) * (means[0] - means[1]) ** 2,
        (split - start) / (stop - start),
    )
    even = np.broadcast_to(share * (1 - share) * (w1 + w2), gains.shape)
    rates = w1 / (split - start), w2 / (stop - split)
    return Shift(split, *means, gains, (left + right) / (stop - start - 2), even, rates)


def _place(measure: Measure, start: int, stop: int, shift: Shift, block: int) -> int:
    """Find the row that best parts rows like those before from rows like those after."""
    edges = np.unique(np.linspace(start, stop, 2 * _ZOOM + 1).astype(int))
    sums, weights = _by_block(measure, edges)
    leanings = (sums - weights * (shift.before + shift.after) / 2) * (shift.before - shift.after)
    best = leanings.reshape(len(sums), -1).sum(axis=1).cumsum()[:-1].argmax() + 1
    if edges[1] - start <= block:
        return int(edges[best])
    return _place(measure, edges[best - 1], edges[best + 1], shift, block)
