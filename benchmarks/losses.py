"""Hold `estimators.differentiable` to known values on batches of 256 rows, beside `k=5`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from estimators import differentiable

N, N_BATCHES = 256, 10
Rng = np.random.Generator


def linked(rng: Rng, width: int, correlation: float) -> tuple[np.ndarray, np.ndarray]:
    x, noise = rng.normal(size=(2, N, width))
    return x, correlation * x + np.sqrt(1 - correlation**2) * noise


def parabola(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    x, noise = rng.normal(size=(2, N))
    return x, x**2 + noise / 2


def shifted(rng: Rng, shift: float) -> tuple[np.ndarray, np.ndarray]:
    x, y = rng.normal(size=(2, N, 2))
    return x + np.array([shift, 0]), y


def classes(rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    label = rng.integers(10, size=N)
    return rng.normal(size=N) + 30 * rng.permutation(10)[label], 1.0 * label


def parabola_information() -> float:
    """H(y) - H(noise), with y's density integrated over a grid."""
    x, y = np.linspace(-6, 6, 2001), np.linspace(-4, 40, 4001)
    weights = np.exp(-(x**2) / 2) / np.exp(-(x**2) / 2).sum()
    density = np.exp(-2 * (y[:, None] - x**2) ** 2) @ weights / np.sqrt(np.pi / 2)
    return -np.trapezoid(density * np.log(density), y) - np.log(np.pi * np.e / 2) / 2


information, divergence = differentiable.mutual_information, differentiable.divergence
CASES: list[tuple[str, Callable, Callable, float]] = [
    ("Information, independent 32 + 32", information, lambda r: linked(r, 32, 0), 0),
    ("Linked 32 + 32", information, lambda r: linked(r, 32, 0.3), -16 * np.log(0.91)),
    ("Rectified, independent 4 + 4", information, lambda r: np.clip(linked(r, 4, 0), 0, None), 0),
    ("Linked 4 + 4", information, lambda r: linked(r, 4, 0.6), -2 * np.log(0.64)),
    (
        "The same, through sinh",
        information,
        lambda r: np.sinh(linked(r, 4, 0.6)),
        -2 * np.log(0.64),
    ),
    ("A noisy parabola", information, parabola, parabola_information()),
    ("Ten separable classes", information, classes, np.log(10)),
    ("KL, equal Laplace laws in 2 columns", divergence, lambda r: r.laplace(size=(2, N, 2)), 0),
    ("A shift of 1", divergence, lambda r: shifted(r, 1), 0.5),
    ("A shift of 6", divergence, lambda r: shifted(r, 6), 18),
]

if __name__ == "__main__":
    print("| Case | Truth | Default, mean ± s.d. | `k=5` |\n|---|---|---|---|")
    for name, quantity, draw, truth in CASES:
        cells = []
        for estimate in (quantity, partial(quantity, k=5)):
            values = [estimate(*draw(np.random.default_rng([1, i]))) for i in range(N_BATCHES)]
            cells.append(f"{np.mean(values):z.2f} ± {np.std(values):.2f}")
        print(f"| {name} | {truth:.2f} | {' | '.join(cells)} |", flush=True)
