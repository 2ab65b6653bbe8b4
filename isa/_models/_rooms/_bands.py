"""Group the components of all frequencies into sources: by loudness in time, and by direction."""

import numpy as np
from scipy.fft import irfft

from ..._structure._alignment import align, best_order

_N_BANDS = 48  # narrowest at low frequencies, where sound has most of its power
_NEIGHBOURS = 9  # frequencies, which span one peak of the window and its flanks
_SURROUNDINGS = 65, 257  # the same, for a harmonic or two of speech and for a formant
_N_PASSES = 3
_DELAY_STEPS = 4  # to a sample
# Echoes bend any one frequency's direction, so it weighs as about one of the four scales of
# loudness there. Over a band they average out, and it weighs as a third of the other bands.
_DIRECTION_AT_FREQUENCY, _DIRECTION_IN_BAND = 0.75, 4.0
_TINY = np.finfo(np.float32).tiny ** 0.5


def group_frequencies(powers: np.ndarray, patterns: np.ndarray) -> np.ndarray:
    """Return each source's component at each frequency, shape (n_frequencies, n_sources).

    `powers` are as the microphones hear them, and `patterns` are the mixing matrices. Neighbouring
    frequencies are matched first, then whole bands, and last each frequency with its surroundings
    at every scale. Directions link the bands of an instrument whose notes seldom sound together.
    """
    n_frequencies, n_sources, _ = powers.shape
    profiles, weights = _profiles(powers)
    orders = np.tile(np.arange(n_sources), (n_frequencies, 1))
    orders = _match_surroundings(profiles, orders, [_NEIGHBOURS, _SURROUNDINGS[0]])

    edges = np.unique((np.linspace(0, 1, _N_BANDS + 1) ** 2 * n_frequencies).astype(int))
    widths = np.diff(edges)

    def by_band(values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(reordered(values, orders), edges[:-1]) / widths[:, None, None]

    def by_frequency(band_orders: np.ndarray) -> np.ndarray:
        return np.take_along_axis(orders, np.repeat(band_orders, widths, axis=0), axis=1)

    bands = _unit(by_band(profiles)) * by_band(weights)
    distances = abs(np.subtract.outer(range(len(bands)), range(len(bands))))
    closeness = (distances > 0) / np.sqrt(np.maximum(distances, 1))
    affinity = np.einsum("kit,ljt->klij", bands, bands, optimize=True) * closeness[..., None, None]
    by_loudness = by_frequency(align(affinity, [n_sources] * len(bands)))

    # The sources' directions join the bands as one more data set.
    directions = _direction_affinity(patterns, weights, by_loudness)
    affinity = np.pad(affinity, [(0, 1), (0, 1), (0, 0), (0, 0)])
    affinity[:-1, -1] = _DIRECTION_IN_BAND * by_band(directions)
    affinity[-1, :-1] = affinity[:-1, -1].mT
    band_orders = align(affinity, [n_sources] * len(affinity))
    by_both = by_frequency(band_orders[:-1, np.argsort(band_orders[-1])])

    directions = _DIRECTION_AT_FREQUENCY * _direction_affinity(patterns, weights, by_both)
    scales = [_NEIGHBOURS, *_SURROUNDINGS, 2 * n_frequencies + 1]
    return _match_surroundings(profiles, by_both, scales, directions)


def reordered(values: np.ndarray, orders: np.ndarray) -> np.ndarray:
    return values[np.arange(len(orders))[:, None], orders]


def _profiles(powers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Describe each component by its share of the power and by its loudness, frame by frame.

    Shares tell apart sources that sound together, and loudness places one that has a frequency to
    itself. The stronger component weighs more, since the other may be only its echo.
    """
    strengths = powers.mean(axis=2, keepdims=True)
    weights = (strengths / strengths.mean(axis=1, keepdims=True)) ** 0.25
    shares = powers / powers.sum(axis=1, keepdims=True)
    return np.concatenate([_unit(shares), _unit(np.cbrt(powers))], axis=2) * weights, weights


def _direction_affinity(
    patterns: np.ndarray, weights: np.ndarray, orders: np.ndarray
) -> np.ndarray:
    """Say how well each component's phases fit each source's delays: (n_frequencies, i, source).

    A source's delay between two microphones is the peak of its phases' transform (GCC-PHAT). The
    misfits are judged against each other, so the array's size and shape need not be known.
    """
    first, second = np.triu_indices(patterns.shape[1], 1)
    phases = np.sign(patterns[:, first] * patterns[:, second].conj()).mT.astype(np.complex64)
    n_lags = 2 * _DELAY_STEPS * (len(phases) - 1)
    delays = irfft(reordered(phases * weights, orders), n_lags, axis=0).argmax(axis=0) / n_lags
    expected = np.exp(-2j * np.pi * np.multiply.outer(np.arange(len(phases)), delays))
    misfits = np.maximum(len(first) - (phases @ expected.conj().mT).real, _TINY)
    affinity = -np.log(misfits + misfits.mean(axis=(1, 2), keepdims=True) / 10)
    return weights * (affinity - affinity.mean(axis=2, keepdims=True))


def _match_surroundings(
    profiles: np.ndarray, orders: np.ndarray, widths: list[int], prior: np.ndarray | float = 0.0
) -> np.ndarray:
    """Reorder each frequency to agree with the others within each of the `widths`."""
    for _ in range(_N_PASSES):
        ordered, affinity = reordered(profiles, orders), np.asarray(prior)
        totals = np.cumsum(np.pad(ordered, [(1, 0), (0, 0), (0, 0)]), axis=0)
        for width in widths:
            others = totals.take(np.arange(len(orders)) + width // 2 + 1, axis=0, mode="clip")
            others -= totals.take(np.arange(len(orders)) - width // 2, axis=0, mode="clip")
            others -= ordered
            affinity = affinity + profiles @ others.mT / _lengths(others).mT
        orders, before = np.array([best_order(each) for each in affinity]), orders
        if np.array_equal(orders, before):
            break
    return orders


def _unit(profiles: np.ndarray) -> np.ndarray:
    centred = profiles - profiles.mean(axis=2, keepdims=True)
    return centred / _lengths(centred)


def _lengths(profiles: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(profiles, profiles))[..., None] + _TINY
