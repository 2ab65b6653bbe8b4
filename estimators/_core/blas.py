"""Matrix products on our own threads, with those of BLAS switched off.

BLAS's threads spin while they wait. They take the cores from our kernels' threads, and beside other
busy programs each product waits for the one that was put to sleep.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import numpy as np
from threadpoolctl import ThreadpoolController

from .formulas import Array
from .threads import share_items

_PIECE = 4096  # rows: a fixed cut, so that the number of threads never changes a sum
_PRODUCTS_PER_QUERY = 10_000  # multiplications that take as long as one query of a tree
_controller = cache(ThreadpoolController)
_lock, _limit, _n_users = Lock(), ExitStack(), 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread. That is a setting of the process, so the last to leave undoes it."""
    global _n_users
    with _lock:
        if not _n_users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _n_users += 1
    try:
        yield
    finally:
        with _lock:
            _n_users -= 1
            if not _n_users:
                _limit.close()


def mapped_rows(rows: Array, matrix: Array) -> Array:
    """Return ``rows @ matrix.T``, with each column contiguous."""
    if not isinstance(rows, np.ndarray):
        return rows @ matrix.T
    columns = np.empty((len(matrix), len(rows)), np.result_type(rows, matrix))

    def multiply(piece: slice) -> None:
        np.matmul(matrix, rows[piece].T, out=columns[:, piece])

    share_items(multiply, *pieces(len(rows), matrix.size))
    return columns.T


def inner_products(a: Array, b: Array) -> Array:
    """Return ``a.T @ b`` for two tall arrays."""
    if not isinstance(a, np.ndarray):
        return a.T @ b
    return sum(share_items(lambda p: a[p].T @ b[p], *pieces(len(a), a.shape[1] * b.shape[1])))


def pieces(n_rows: int, n_products: int) -> tuple[list[slice], float]:
    """Cut rows into equal pieces, and give the cost of one if a row takes `n_products`."""
    size = -(-n_rows // max(-(-n_rows // _PIECE), 1)) or 1
    cuts = [slice(start, start + size) for start in range(0, max(n_rows, 1), size)]
    return cuts, size * n_products / _PRODUCTS_PER_QUERY
