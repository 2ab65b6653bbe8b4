"""Labels inside a JAX loss. They are recognised on the host, by their values and not their type."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from ._core.data import cells, is_discrete, is_label
from ._core.whitening import whiten_traced

Search = Callable[[jax.Array, int], jax.Array]  # from points and k to each row's neighbours

_REACH = 3  # times k: the neighbours that vote, beyond which the weights are next to nothing
_SHARPNESS = 2  # log weight lost from the nearest neighbour to the k-th
# Votes for the prior, of which the number that predicts best is used. It is never so many that the
# gradient vanishes.
_PRIOR_VOTES = (0.1, 0.5, 2, 8, 32, 128)


def class_codes(values: jax.Array) -> jax.Array:
    """Give equal rows one code if they repeat as labels do, and else give every row -1."""

    def encode(array: np.ndarray) -> np.ndarray:
        codes = cells(np.asarray(array))[0].astype(np.int32)
        return codes if is_label(codes) and codes.any() else np.full_like(codes, -1)

    return _on_host(encode, values, jax.ShapeDtypeStruct(values.shape[:1], jnp.int32))


def spread_labels(values: jax.Array, seed: int) -> jax.Array:
    """Spread each discrete column over its cells, to give it a density and keep its classes."""

    def noise(array: np.ndarray) -> np.ndarray:
        array = np.asarray(array)
        steps = [min(np.diff(np.unique(c)), default=0) if is_discrete(c) else 0 for c in array.T]
        draws = np.random.default_rng([seed, len(array)]).uniform(-0.5, 0.5, array.shape)
        return (draws * steps).astype(np.float32)

    return values + _on_host(noise, values, jax.ShapeDtypeStruct(values.shape, jnp.float32))


def label_log_ratio(
    x: jax.Array, codes: jax.Array, given: jax.Array, k: int, whiten: bool, search: Search
) -> jax.Array:
    """Estimate log p(label | x, z) / p(label | z), each by a vote of a row's weighted neighbours.

    With no condition, the mean is a leave-one-out classifier's, and so bounds the truth from below.
    """
    if whiten:
        x, given = (whiten_traced(v)[0] if v.shape[1] else v for v in (x, given))
    share = jnp.maximum(jnp.bincount(codes, length=len(codes))[codes] - 1, 1) / (len(codes) - 1)

    def vote(points: jax.Array, prior: jax.Array) -> jax.Array:
        found = search(points, min(_REACH * k, len(points) - 1))
        squared = jnp.sum((points[:, None] - points[found]) ** 2, axis=2)
        excess = squared - squared[:, :1]
        weights = jnp.exp(-_SHARPNESS * excess / (excess[:, k - 1 : k] + 1e-12))
        agreeing = jnp.sum(weights * (codes[found] == codes[:, None]), axis=1)
        extra = jnp.array(_PRIOR_VOTES, x.dtype)[:, None]
        options = (agreeing + extra * prior) / (weights.sum(axis=1) + extra)
        return options[jnp.log(options).mean(axis=1).argmax()]

    known = vote(given, share) if given.shape[1] else share
    return jnp.log(vote(jnp.hstack([x, given]), known) / known).astype(x.dtype)


def _on_host(function: Callable, values: jax.Array, result: jax.ShapeDtypeStruct) -> jax.Array:
    fixed = jnp.nan_to_num(jax.lax.stop_gradient(values))
    return jax.pure_callback(function, result, fixed, vmap_method="sequential")
