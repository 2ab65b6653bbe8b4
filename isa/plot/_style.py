"""What the pictures share: default axes, the colour of a block, and names as labels."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import EngFormatter

Dims = int | Sequence[int]

MAX_LABELS = 120
_COLOURS = [f"C{number}" for number in (0, 1, 2, 3, 4, 5, 6, 8, 9)]  # C7 is grey


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    """Return the given axes, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def colour(block: int) -> str:
    """The colour that a subspace or group has in every picture."""
    return _COLOURS[block % len(_COLOURS)]


def block_labels(dims: Dims, n_columns: int) -> np.ndarray:
    """Number the block of each column, given the blocks' sizes or their common size."""
    sizes = np.repeat(dims, n_columns // max(1, int(np.max(dims)))) if np.ndim(dims) == 0 else dims
    if np.sum(sizes) != n_columns:
        raise ValueError(f"The sizes {dims} do not add up to the {n_columns} columns.")
    return np.repeat(np.arange(np.size(sizes)), sizes)


def label_ticks(axis: Axis, names: Iterable[object], rotation: float = 0) -> None:
    """Put one name at each whole number, as plain text: a dollar sign starts no formula."""
    texts = ["".join(filter(str.isprintable, str(name))) for name in names]
    texts = [text if len(text) <= 28 else text[:27] + "…" for text in texts]
    if len(texts) > MAX_LABELS:
        texts = []
    size = 9 if len(texts) <= 40 else 6
    axis.set_ticks(range(len(texts)), texts, parse_math=False, fontsize=size, rotation=rotation)
    axis.set_tick_params(length=0)


def quantity(value: float, unit: str) -> str:
    """Two digits, with a prefix if there is a unit: 120 µV."""
    rounded = float(f"{value:.2g}")
    return EngFormatter(unit)(rounded) if unit else f"{rounded:g}"


def label_heights(ax: Axes, heights: np.ndarray, units: Sequence[str]) -> None:
    """Give the scale of traces that each fill a lane: on the right, the height of each."""
    right = ax.secondary_yaxis("right")
    label_ticks(right.yaxis, [f"↕ {quantity(*pair)}" for pair in zip(heights, units, strict=True)])
    right.spines["right"].set_visible(False)
