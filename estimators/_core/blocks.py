"""Blocks of neighbouring columns, each of which holds one subspace."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

Blocks = tuple[tuple[int, ...], ...]  # the column numbers of each block


def blocks_of(dims: Sequence[int]) -> Blocks:
    """Number the columns of blocks of these sizes."""
    return tuple(tuple(range(a, b)) for a, b in pairwise(accumulate(dims, initial=0)))
