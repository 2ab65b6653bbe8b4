"""Learn a map of each variable on some rows, and measure the information on the others.

A map can only lose information, and rows that it has not seen cannot flatter it. So whatever a
model finds is a lower bound, and the largest of several is the best.
"""

from ._estimates import FEWEST_ROWS, learned_information, learned_ratio, predict
from ._maps import Bound
from ._mixture import gaussian_margins

__all__ = [
    "FEWEST_ROWS",
    "Bound",
    "gaussian_margins",
    "learned_information",
    "learned_ratio",
    "predict",
]
