"""Sources of known shapes, mixed by a random matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from estimators._core.whitening import inverse_root

Seed = int | np.random.Generator | None


@dataclass(frozen=True, eq=False)
class Mixture:
    """Observations ``X = sources @ mixing.T``, with rows as samples.

    The columns of `sources` are in blocks of sizes `subspace_dims`, each white within itself.
    """

    X: np.ndarray
    sources: np.ndarray
    mixing: np.ndarray
    subspace_dims: tuple[int, ...]


def mix(blocks: Sequence[ArrayLike], random_state: Seed = 0) -> Mixture:
    """Whiten each block, of shape (n_samples,) or (n_samples, size), and mix them at random.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> mix([rng.random((100, 2)), rng.random(100)]).subspace_dims
    (2, 1)
    """
    arrays = [np.column_stack([np.asarray(block, float)]) for block in blocks]
    if len({len(array) for array in arrays}) != 1:
        raise ValueError(f"The blocks need equally many rows, got {[len(a) for a in arrays]}.")
    for number, array in enumerate(arrays):
        if not np.isfinite(array).all() or np.linalg.matrix_rank(array - array[0]) < len(array.T):
            raise ValueError(f"Block {number} has a constant, repeated or non-finite column.")
    centred = [array - array.mean(axis=0) for array in arrays]
    sources = np.hstack([c @ inverse_root(c.T @ c / len(c)) for c in centred])
    mixing = np.random.default_rng(random_state).standard_normal((sources.shape[1],) * 2)
    return Mixture(sources @ mixing.T, sources, mixing, tuple(len(a.T) for a in arrays))


def letters(text: str = "ABC", n_samples: int = 2000, random_state: Seed = 0) -> Mixture:
    """Mix one 2-D source for each character, uniform on its ink.

    Examples
    --------
    >>> letters("ISA", 500).X.shape
    (500, 6)
    """
    rng = np.random.default_rng(random_state)
    inks = [_ink(character) for character in text]
    return mix([rng.choice(ink, n_samples) + rng.random((n_samples, 2)) for ink in inks], rng)


def wireframes(
    dims: Sequence[int] = (3, 3), n_samples: int = 2000, blur: float = 0.03, random_state: Seed = 0
) -> Mixture:
    """Mix random closed polygons of the given dimensions, blurred by Gaussian noise."""
    rng = np.random.default_rng(random_state)
    blocks = []
    for dim in dims:
        corners = rng.uniform(-1, 1, (dim + 4, dim))
        at = rng.uniform(0, len(corners), n_samples)
        path = [np.interp(at, range(len(corners)), c, period=len(corners)) for c in corners.T]
        blocks.append(rng.normal(np.column_stack(path), blur))
    return mix(blocks, rng)


def pinwheels(
    arms: Sequence[int] = (3, 4), n_samples: int = 3000, random_state: Seed = 0
) -> Mixture:
    """Mix 2-D spirals with a Gaussian radius, whose projections are too Gaussian for ICA."""
    rng = np.random.default_rng(random_state)
    blocks = []
    for count in arms:
        radius = rng.rayleigh(size=n_samples)
        angle = rng.normal(2 * (radius + np.pi * rng.integers(count, size=n_samples) / count), 0.15)
        blocks.append(radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]))
    return mix(blocks, rng)


def modular_sums(
    dims: Sequence[int] = (4, 4), n_samples: int = 2000, random_state: Seed = 0
) -> Mixture:
    """Mix blocks of blurred digits that sum to a multiple of 3: all but one are independent."""
    rng = np.random.default_rng(random_state)
    digits = [rng.integers(3, size=(n_samples, dim - 1)) for dim in dims]
    return mix([rng.normal(np.column_stack([d, -d.sum(axis=1) % 3]), 0.05) for d in digits], rng)


def _ink(character: str) -> np.ndarray:
    """The (x, y) positions of the pixels that a character covers, with y upwards."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    canvas = FigureCanvasAgg(figure := Figure(figsize=(3, 3), dpi=72, facecolor="white"))
    figure.text(0.15, 0.25, character, size=160, family="DejaVu Sans", color="k", parse_math=False)
    canvas.draw()
    pixels = np.argwhere(np.asarray(canvas.buffer_rgba())[::-1, :, 0].T < 128)
    if not len(pixels):
        raise ValueError(f"The character {character!r} has no ink. Use visible characters.")
    return pixels
