"""Test that a user's estimator can drive the optimiser."""

from typing import Any

import numpy as np

from ._protocol import Blocks, Contrast

_BLOCKS: Blocks = ((0, 1), (2, 3))


def check_contrast(contrast: Contrast) -> None:
    """Test an implementation of `Contrast` on two independent rings.

    Raises
    ------
    TypeError
        If it lacks a method or cannot be hashed.
    ValueError
        If its graph changes shape with the data, NumPy and JAX disagree on its value, its gradient
        is zero, wrong or not finite at repeated rows, or it prefers mixed rings to separate ones.

    Examples
    --------
    >>> import estimators as est
    >>> est.check_contrast(est.KNN(k=3))
    """
    import jax

    check_methods(contrast)
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, (300, 2, 1))
    rings = 2**0.5 * np.concatenate([np.cos(angles), np.sin(angles)], axis=2).reshape(-1, 4)
    rings += rng.normal(0, 0.1, rings.shape)
    mixed = rings @ np.kron([[0.8, 0.6], [-0.6, 0.8]], np.eye(2))
    repeated = np.vstack([mixed[:260], mixed[[0] * 40]])
    graph, *others = (contrast.search(y, _BLOCKS) for y in (mixed, rings, repeated))

    def layout(found: Any) -> Any:
        return jax.tree.map(lambda leaf: (np.shape(leaf), np.asarray(leaf).dtype), found)

    if any(layout(other) != layout(graph) for other in others):
        raise ValueError("search returned shapes that depend on the data. Pad them to one shape.")

    def score(y: Any, found: Any = graph) -> Any:
        return contrast.evaluate(y, _BLOCKS, found)

    if np.shape(value := score(mixed)) != ():
        raise ValueError(f"evaluate must return a scalar, got shape {np.shape(value)}.")
    with jax.enable_x64(True):
        compiled = jax.jit(jax.value_and_grad(score))
        try:
            traced, gradient = jax.device_get(compiled(mixed, graph))
        except jax.errors.JAXTypeError as error:
            raise ValueError(
                "JAX cannot trace evaluate. Take its functions from y.__array_namespace__()."
            ) from error
        at_repeats = jax.device_get(compiled(repeated, others[1])[1])
        step = 1e-6 * rng.standard_normal(mixed.shape)
        change = (score(mixed + step) - score(mixed - step)) / 2
    for holds, problem in (
        (np.isclose(traced, value), f"evaluate gives {value} with NumPy but {traced} with JAX"),
        (np.any(gradient), "The gradient is zero. Smooth any ranks or counts"),
        (
            np.isclose(np.sum(gradient * step), change, rtol=1e-3, atol=1e-13),
            "The gradient disagrees with finite differences",
        ),
        (np.isfinite(at_repeats).all(), "The gradient is not finite at repeated rows"),
        (score(rings, others[0]) < value, "Mixed blocks score below independent ones"),
    ):
        if not holds:
            raise ValueError(f"{problem}.")


def check_methods(contrast: object) -> None:
    """Refuse what plainly is no `Contrast`, without running it."""
    if not isinstance(contrast, Contrast):
        raise TypeError(
            f"{contrast!r} cannot be minimised: it needs the methods search and evaluate. "
            "Use estimators.KNN, estimators.REGO or your own estimators.Contrast."
        )
    if type(contrast).__hash__ is None:
        raise TypeError(f"{contrast!r} cannot be hashed. Make it a frozen dataclass.")
