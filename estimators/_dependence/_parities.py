"""Search all sets of a few columns for parities among the bits of their ranks, 64 rows at a time.

A bit is the sign of a sine or cosine of the rank, so these products are a coarse Fourier
transform of the copula, as in the binary expansion test (Zhang, 2019).
"""

from dataclasses import dataclass
from functools import partial
from math import comb

import numpy as np

from .._core.tasks import run_tasks
from .._kernels.compile import inlined, kernel
from .._kernels.lanes import count_bits

# (bits of each column, words of 64 rows), from the most thorough search to the cheapest.
_EFFORTS = [(4, 128), (2, 128), (2, 16), (2, 4), (1, 16), (1, 4)]
_WORDS_PER_SET = 8  # the overhead of visiting a set, in words counted
_NOTABLE = 2.5  # standard deviations: only one parity in 80 is recorded by chance


@dataclass(frozen=True)
class Search:
    """One pass over all sets of `order` columns."""

    order: int
    n_bits: int
    n_words: int

    def cost(self, n_columns: int) -> int:
        n_products = comb(n_columns, self.order) * self.n_bits**self.order
        return n_products * (self.n_words + _WORDS_PER_SET)


def plan_search(order: int, n_rows: int, n_columns: int, budget: float) -> Search | None:
    """Return the most thorough search that counts at most `budget` words, if there is one."""
    if n_columns < order:
        return None
    # Four bits multiply the cost by 2 ** order, which pays only for triples.
    efforts = _EFFORTS if order == 3 else _EFFORTS[1:]
    options = (Search(order, bits, min(words, -(-n_rows // 64))) for bits, words in efforts)
    return next((search for search in options if search.cost(n_columns) <= budget), None)


def bits_of(grades: np.ndarray, n_bits: int) -> np.ndarray:
    """Return (p, n_bits, n): upper half, middle half, and those two at twice the frequency."""
    phases = [grades, grades + 0.25, 2 * grades, 2 * grades + 0.25][:n_bits]
    return np.stack([phase % 1 >= 0.5 for phase in phases], axis=1)


def strongest_parities(
    bits: np.ndarray,
    labels: np.ndarray,
    search: Search,
    n_jobs: int | None,
    progress: str | None,
    with_first: bool = False,
) -> np.ndarray:
    """Return sets of bits, as `column * n_bits + bit`, whose parity is lopsided, strongest first.

    Only sets in which some column is alone in its group count: only for them does the
    independence of the groups make the parity even-handed. `with_first` searches only the sets
    that hold column 0.
    """
    used = bits.reshape(-1, bits.shape[2])[:, : 64 * search.n_words]
    padded = np.pad(used, [(0, 0), (0, -used.shape[1] % 64)])
    words = np.ascontiguousarray(np.packbits(padded, axis=1)).view(np.int64)
    start_at = partial(_start_at, words, used.shape[1], labels, search)
    firsts = range(1 if with_first else len(labels) - search.order + 1)
    found = run_tasks(start_at, firsts, n_jobs=n_jobs, progress=progress)
    sizes, sets = map(np.concatenate, zip(*found, strict=True))
    return sets[np.argsort(-sizes, kind="stable")]


def _start_at(
    words: np.ndarray, n_rows: int, labels: np.ndarray, search: Search, first: int
) -> tuple[np.ndarray, np.ndarray]:
    """Among the sets that begin with column `first`, find the strongest for each lone column."""
    floor = int(_NOTABLE * n_rows**0.5)
    sizes, sets = np.full(len(labels), floor), np.zeros((len(labels), search.order), int)
    chosen, prefixes = np.zeros(search.order, int), np.zeros((search.order, words.shape[1]), int)
    groups = np.repeat(labels, search.n_bits)
    _enumerate(
        words.copy(), n_rows, groups, search.n_bits, first, floor, chosen, prefixes, sizes, sets
    )
    return sizes[sizes > floor], sets[sizes > floor]


@kernel
def _enumerate(
    words: np.ndarray,
    n_rows: int,
    groups: np.ndarray,
    n_bits: int,
    first: int,
    floor: int,
    chosen: np.ndarray,
    prefixes: np.ndarray,
    sizes: np.ndarray,
    sets: np.ndarray,
) -> None:
    """Step through the sets like an odometer; `prefixes[i]` is the parity of the first i bits."""
    last, n_words = len(chosen) - 1, words.shape[1]
    chosen[0], depth = first * n_bits, 0
    while chosen[0] < (first + 1) * n_bits:
        if depth < last and chosen[depth] < len(words):
            for w in range(n_words):
                prefixes[depth + 1, w] = prefixes[depth, w] ^ words[chosen[depth], w]
            chosen[depth + 1] = (chosen[depth] // n_bits + 1) * n_bits
            depth += 1
            continue
        for bit in range(np.uint64(chosen[depth]), np.uint64(len(words))):
            odd = 0
            for w in range(n_words):
                odd += count_bits(prefixes[last, w] ^ words[bit, w])
            if abs(n_rows - 2 * odd) > floor:
                chosen[last] = bit
                _record(abs(n_rows - 2 * odd), chosen, groups, n_bits, sizes, sets)
        depth -= 1
        chosen[depth] += 1


@inlined
def _record(
    size: int,
    chosen: np.ndarray,
    groups: np.ndarray,
    n_bits: int,
    sizes: np.ndarray,
    sets: np.ndarray,
) -> None:
    for bit in chosen:
        if size <= sizes[bit // n_bits]:
            continue
        mates = 0
        for other in chosen:
            mates += groups[other] == groups[bit]
        if mates == 1:
            sizes[bit // n_bits] = size
            for i in range(len(chosen)):
                sets[bit // n_bits, i] = chosen[i]
