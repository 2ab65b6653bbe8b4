"""Test that a user's objective can drive the optimiser."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.checks import check_minimisable
from .._core.forks import check_not_forked
from ._protocol import Objective


def check_contrast(contrast: Objective, *, sources: ArrayLike | None = None) -> None:
    """Test an implementation of `Objective`.

    Parameters
    ----------
    contrast : Objective
    sources : array-like, shape (n, 4), optional
        Two independent, white pairs of columns of the kind that it is for. By default, two rings.

    Raises
    ------
    TypeError
        If it lacks a method or cannot be hashed.
    ValueError
        If its state changes shape with the data, NumPy and JAX disagree on its value, its gradient
        is zero, wrong or not finite at repeated rows, or it prefers mixed sources to separate ones.

    Examples
    --------
    >>> import estimators as est
    >>> est.check_contrast(est.KNN(k=3))
    """
    import jax

    check_not_forked()
    check_minimisable(contrast)
    rng = np.random.default_rng(0)
    separate = _rings(rng) if sources is None else np.asarray(sources, float)
    if separate.shape[1:] != (4,):
        raise ValueError(f"sources must have shape (n, 4), got {separate.shape}.")
    with jax.enable_x64(True):
        _check_values(contrast, separate, rng)


def _check_values(objective: Objective, separate: np.ndarray, rng: np.random.Generator) -> None:
    import jax

    mixed = separate @ np.kron([[0.8, 0.6], [-0.6, 0.8]], np.eye(2))
    repeated = mixed[np.minimum(np.arange(len(mixed)), 7 * len(mixed) // 8)]
    fitted = [objective.init(block) for block in np.split(separate, 2, axis=1)]

    def search(y: np.ndarray) -> list[Any]:
        return list(map(objective.refresh, fitted, np.split(y, 2, axis=1)))

    graph, *others = map(search, (mixed, separate, repeated))

    def shapes(found: Any) -> Any:
        return jax.tree.map(lambda leaf: (np.shape(leaf), np.asarray(leaf).dtype), found)

    if any(shapes(other) != shapes(graph) for other in others):
        raise ValueError("The state has shapes that depend on the data. Pad them to one shape.")

    def score(y: Any, found: Any = graph) -> Any:
        return objective.value(found[0], y[:, :2]) + objective.value(found[1], y[:, 2:])

    if np.shape(value := score(mixed)) != ():
        raise ValueError(f"The value must be a scalar, got shape {np.shape(value)}.")
    compiled = jax.jit(jax.value_and_grad(score))
    try:
        traced, gradient = jax.device_get(compiled(mixed, graph))
    except jax.errors.JAXTypeError as error:
        raise ValueError(
            "JAX cannot trace the value. Take its functions from y.__array_namespace__()."
        ) from error
    at_repeats = jax.device_get(compiled(repeated, others[1])[1])
    step = 1e-6 * rng.standard_normal(mixed.shape)
    change = (score(mixed + step) - score(mixed - step)) / 2
    for holds, problem in (
        (np.isclose(traced, value), f"The value is {value} with NumPy but {traced} with JAX"),
        (np.any(gradient), "The gradient is zero. Smooth any ranks or counts"),
        (
            np.isclose(np.sum(gradient * step), change, rtol=1e-3, atol=1e-13),
            "The gradient disagrees with finite differences",
        ),
        (np.isfinite(at_repeats).all(), "The gradient is not finite at repeated rows"),
        (score(separate, others[0]) < value, "Mixed blocks score below independent ones"),
    ):
        if not holds:
            raise ValueError(f"{problem}.")


def _rings(rng: np.random.Generator) -> np.ndarray:
    angles = rng.uniform(0, 2 * np.pi, (300, 2))
    return rng.normal(2**0.5 * np.dstack([np.cos(angles), np.sin(angles)]).reshape(-1, 4), 0.1)
