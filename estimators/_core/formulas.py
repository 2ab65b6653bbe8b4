"""The formulas that turn neighbour distances and counts into information, in NumPy or JAX.

Most return pointwise values: one log density or log density ratio a row. With
``order = alpha - 1``, ``exp(order * value)`` estimates that power of the ratio without bias, so
`average` gives the Rényi quantity, and at order 0 the Shannon one.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import digamma, poch

Array = Any  # of NumPy or JAX


def join(*arrays: Array, axis: int = 1) -> Array:
    """Concatenate, by default as columns."""
    return arrays[0].__array_namespace__().concat(arrays, axis=axis)


def log_moment(n: Any, order: float) -> Any:
    """Return log(Gamma(n) / Gamma(n - order)) / order, which is digamma(n) at order 0."""
    if abs(order) < 1e-7:
        return digamma(n)
    return np.log(poch(n - order, order)) / order


def log_ball(dim: int) -> float:
    """Return the log volume of the Euclidean unit ball."""
    return dim / 2 * math.log(math.pi) - math.lgamma(dim / 2 + 1)


def log_volume(radius: Array, dim: int, n_eligible: Any) -> Array:
    """Return log h: the volume of a ball, times the number of rows that might lie in it."""
    xp = radius.__array_namespace__()
    return dim * xp.log(radius) + xp.log(xp.asarray(n_eligible, dtype=radius.dtype)) + log_ball(dim)


def log_density(log_h: Array, k: int, order: float) -> Array:
    """Estimate the log density from the volume out to the k-th neighbour."""
    return float(log_moment(k, order)) - log_h


def log_ratio(above: Sequence[Array], below: Sequence[Array], k: int, order: float) -> Array:
    """Estimate the log of a product of densities over another, from the log h of each."""
    return sum(log_density(log_h, k, order) for log_h in above) - sum(
        log_density(log_h, k, -order) for log_h in below
    )


def separate_radii(
    joint: Array, margins: Sequence[Array], given: Array | None, k: int, order: float
) -> Array:
    """Estimate the information from the log h of (all, Z), of each (variable, Z) and of Z."""
    pointwise = log_ratio([joint], margins, k, order)
    if given is None:
        return pointwise
    power = len(margins) - 1
    return pointwise + power * log_density(given, k, power * order)


def shared_radius(joint: Any, margins: Sequence[np.ndarray], given: Any, order: float) -> Array:
    """Estimate the information from counts within one radius: Kraskov's formula at any order.

    `joint` is k, `margins` has the counts in each (variable, Z), and `given` the count in Z, or
    the number of rows. Counts include the row itself, and may have any common shape.
    """
    largest = max(np.max(count) for count in margins)
    with np.errstate(divide="ignore", invalid="ignore"):  # at counts below k, which never occur
        table = log_moment(np.arange(largest + 1.0), order)
    top = log_moment(joint, order) + (len(margins) - 1) * log_moment(given, order)
    return top - sum(table[count] for count in margins)


def average(pointwise: Array, order: float) -> Array:
    """Return log(mean(exp(order * pointwise))) / order over the last axis: the mean at order 0."""
    xp = pointwise.__array_namespace__()
    if abs(order) < 1e-7:
        return xp.mean(pointwise, axis=-1)
    peak = xp.max(order * pointwise, axis=-1, keepdims=True)
    return (peak[..., 0] + xp.log(xp.mean(xp.exp(order * pointwise - peak), axis=-1))) / order


def euclidean_divergence(
    pp: Array, pq: Array, qq: Array, qp: Array, k: int, given: Array = None
) -> Array:
    """Estimate the integral of (p - q)^2 from log h, where `pq` is queried at p and found in q.

    With the log h of paired rows in Z as `given`, p and q are conditional densities.
    """
    xp = pp.__array_namespace__()
    log_weight = 0 if given is None else given - math.log(k)
    means = [xp.mean(xp.exp(log_weight - log_h)) for log_h in (pp, pq, qq, qp)]
    return (k - 1) * (means[0] - means[1] + means[2] - means[3])


def euclidean_unpaired(
    pp: Array, pq: Array, qq: Array, p_given: Sequence[Array], q_given: Sequence[Array], k: int
) -> Array:
    """Estimate the same for conditional densities in separate samples, over p's law of Z.

    `p_given` and `q_given` hold each sample's log h in Z, among its own rows and the other's.
    """
    xp = pp.__array_namespace__()
    at_p = xp.mean(xp.exp(p_given[0] - pp) - 2 * xp.exp(p_given[1] - pq))
    at_q = xp.mean(xp.exp(2 * q_given[0] - qq - q_given[1]))
    return (k - 1) / k * (at_p + (k - 1) / (k + 1) * at_q)


def euclidean_information(
    joint: Array, margins: Sequence[Array], k: int, given: Array = None, partner: Array = None
) -> Array:
    """Estimate the integral of (joint - product of the margins)^2 from log h.

    With the log h in Z as `given` there are two margins, and `partner` holds each row's nearest
    other row in Z, whose second variable stands in for an independent draw.
    """
    xp = joint.__array_namespace__()
    if given is None:
        densities = [(k - 1) * xp.exp(-log_h) for log_h in margins]
        cross, product = xp.mean(math.prod(densities)), math.prod(map(xp.mean, densities))
        return (k - 1) * xp.mean(xp.exp(-joint)) - 2 * cross + product
    x, y = margins
    products = xp.mean(xp.exp(2 * given - x - y[partner]) - 2 * xp.exp(2 * given - x - y))
    return (k - 1) / k * (xp.mean(xp.exp(given - joint)) + (k - 1) / (k + 1) * products)


def gaussian_divergence(
    p: np.ndarray, q: np.ndarray, alpha: float, shift: np.ndarray
) -> np.ndarray:
    """Return the Rényi divergence of N(shift, p) from N(0, q), for each row of `shift`."""
    whitening = np.linalg.inv(np.linalg.cholesky(q))
    ratios, axes = np.linalg.eigh(whitening @ p @ whitening.T)
    blend = alpha + (1 - alpha) * ratios
    if min(ratios[0], blend.min()) <= 0:
        return np.full(shift.shape[:-1], np.inf)
    distance = alpha * (shift @ whitening.T @ axes) ** 2 / blend
    spread = ratios - 1 if alpha == 1 else np.log1p((1 - alpha) * (ratios - 1)) / (1 - alpha)
    return np.sum(distance + spread - np.log(ratios), axis=-1) / 2


def gaussian_information_bias(n: int, widths: Sequence[int], n_given: int = 0) -> float:
    """Return the exact bias of the Shannon information of a Gaussian fitted to n Gaussian rows."""
    terms = digamma((n - 1 - n_given - np.arange(sum(widths))) / 2)
    return float(sum(terms[:width].sum() for width in widths) - terms.sum()) / 2
