"""What a model's own data looked like, and whether other rows are mixed in the same way.

Sources grow and fade from one recording to the next, but stay as uncorrelated as they were. Another
reference, a slipped sensor or a column out of place makes them correlate, at every frequency. An
artefact or another filter does so only at some. So the sources' covariance is compared in several
bands, after each subspace has been scaled to its old size, and the median band decides.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import betaincinv, chdtri

from .._data._rows import chunks
from .._data._segments import Segments

_FRAME = 256  # rows
_BAND_EDGES = (0.1, 0.37, 0.63, 0.9)  # quantiles of the sources' power; filters cut the two ends
_ROOM_EDGES = (0.3, 0.99)  # likewise; low frequencies are much the same at every microphone
_N_STRETCHES = 4  # of the model's own rows, which show how much ordinary data vary
_MARGIN = 4  # other rows may differ so many times as much as those do
_LEAST_MISMATCH = 0.02  # nats, which is a correlation of 0.2
_MOST_BANDS = 31  # single frequencies, where the mixing differs from each to the next
_FALSE_ALARMS = 1e-8  # by chance alone, were the sources Gaussian
_FAINT = 0.5  # of the subspaces' mean growth in power: a fainter one may hold only others' leaks
_NOISE = 0.01  # of the sources' mean power, added to each so that no covariance is singular
_ZERO_SUM = 1e-6, 1e-2  # of the channels' power: their sum has less if it is 0, and more if not
_UNIT = 100  # under the 1000 between two units, and over a gain's range or an average's shrinking


@dataclass(frozen=True)
class View:
    """How a model sees rows. With a `matrix` the mixing is the same at every frequency."""

    demix: Callable[[np.ndarray], np.ndarray]
    names: list[object]
    matrix: np.ndarray | None
    frame: int = _FRAME  # rows, which must outlast a room's echoes
    reach: int = 0  # of its filters

    def sample(self, runs: Sequence[np.ndarray]) -> Segments:
        length = 8 * max(_FRAME, self.reach)
        most = np.clip(2**22 // len(self.names), 2**12, 2**15)
        return Segments.of(runs, length, max(int(most), 8 * length * (self.reach > 0)))

    def sources(self, sample: Segments) -> np.ndarray:
        return self.demix(sample.rows) if self.matrix is None else sample.rows @ self.matrix.T


@dataclass(frozen=True, eq=False)
class Profile:
    """Summary statistics of the rows that a model was fitted on."""

    frame: int  # rows, or 1 if their order is not used
    bands: np.ndarray  # (n_bands, 2): the first frequency bin of each, and the one after its last
    labels: np.ndarray  # each component's subspace
    covariances: np.ndarray  # (n_bands, n_components, n_components)
    n_values: float  # the number of independent values behind one of those
    variation: float  # the largest mismatch of a stretch of the rows, in nats
    loudness: np.ndarray  # of quiet and of loud passages, beside the whole
    common: float  # the share of the channels' power that their sum has
    codes: np.ndarray  # (2, n_features): what `_gap_codes` found

    @classmethod
    def of(
        cls, view: View, runs: Sequence[np.ndarray], labels: np.ndarray, slowest: float | None
    ) -> Self:
        """Describe runs whose order counts from `slowest` cycles a row, or for None not at all."""
        sample = view.sample(runs)
        sources = view.sources(sample)
        frame = max(_FRAME, view.frame)
        if slowest is None or sample.usual_length < frame // 8:
            frame = 1
        spectra = sample.spectra(sources, frame)
        bands = _bands(spectra, round((slowest or 0) * frame), narrow=view.matrix is None)
        passages = np.array_split(np.sum(abs(sources) ** 2, axis=1), -(-len(sources) // _FRAME))
        powers = np.array([passage.mean() for passage in passages])
        whole = cls(
            frame=frame,
            bands=bands,
            labels=labels,
            covariances=_covariances(view, spectra, bands),
            n_values=_n_values(spectra, bands),
            variation=0.0,
            loudness=np.sqrt(np.quantile(powers, [0.05, 0.95]) / powers.mean()),
            common=_common(sample.rows),
            codes=_gap_codes(runs),
        )
        parts = [part for part in np.array_split(spectra, _N_STRETCHES) if len(part)]
        return replace(whole, variation=max(whole._compare(view, p)[0].max() for p in parts))

    def reordered(self, order: np.ndarray) -> Self:
        covariances = self.covariances[:, order][:, :, order]
        return replace(self, labels=self.labels[order], covariances=covariances)

    def mismatch(self, view: View, runs: Sequence[np.ndarray], averaged: bool) -> str | None:
        """Say how these runs differ, or nothing, or give None if they cannot show the mixing.

        An average cannot, as none of its sources is independent.
        """
        codes = _gap_codes(runs)
        for side, column in np.argwhere(~np.isnan(codes) & np.isnan(self.codes)):
            return (
                f"Column {view.names[column]!r} holds {codes[side, column]:g}, far from all its "
                "other values. If that is a code for a gap, make it NaN."
            )
        sample = view.sample(runs)
        if len(sample.rows) < 2 or not sample.rows.any():
            return None
        low, high = sorted([self.common, common := _common(sample.rows)])
        if view.matrix is not None and low < _ZERO_SUM[0] and high > _ZERO_SUM[1]:
            these, own = ("do", "did not") if common == low else ("do not", "did")
            return (
                f"These channels {these} sum to zero, as under an average reference, and the "
                f"model's {own}. Give them the reference and projectors that it was fitted with."
            )
        if sample.usual_length < self.frame // 8:
            return None
        spectra = sample.spectra(view.sources(sample), self.frame)
        excess, growth = self._compare(view, spectra)
        n_values = _n_values(spectra, self.bands) * min(sample.usual_length / self.frame, 1)
        is_few = n_values < 2 * _MARGIN * len(self.labels) ** 0.5
        margin = _UNIT if averaged or is_few or view.matrix is None else _MARGIN
        quietest, loudest = np.clip(self.loudness * [1 / margin, margin], 1 / _UNIT**1.25, _UNIT)
        if growth.min() > loudest or growth.max() < quietest:
            return (
                f"These values are about {np.median(growth):.2g} times the size of the model's "
                "own. Give them the unit that it was fitted with."
            )
        if averaged or is_few:
            return None
        if excess.max() < (usual := self._tolerance(n_values)):
            return ""
        # Scaling the subspaces hides part of a fault, and so blurs where it lies.
        worst, where = self._compare(view, spectra, rescale=False)[0].argmax(), ""
        if view.matrix is not None and worst < len(view.names):
            where = f", most of all in column {view.names[worst]!r}"
        return (
            f"These rows are mixed otherwise than the model's own{where}: its sources correlate by "
            f"{excess.max():.2g} nats, where up to {usual:.2g} is usual. Check the order, units "
            "and reference of the channels, and whether a sensor or a source has moved."
        )

    def _tolerance(self, n_values: float) -> float:
        """Twice the mismatch of Gaussian rows, times their number, is about chi-squared."""
        middle = (len(self.bands) + 1) / 2
        level = betaincinv(middle, middle, _FALSE_ALARMS)  # of one band, for their median
        chance = chdtri(len(self.labels), level) / 2 * (1 / n_values + 1 / self.n_values)
        shorter = max(self.n_values / _N_STRETCHES / n_values, 1)
        return max(_LEAST_MISMATCH, chance, _MARGIN * self.variation * shorter)

    def _compare(
        self, view: View, spectra: np.ndarray, rescale: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the mismatch along each direction of a fault, and the sources' growth in size.

        A fault in one channel, or in the reference, adds one signal to the sources along a known
        direction. The mismatch is the Kullback-Leibler divergence of the Gaussian law of the
        coordinate along it, given the others.
        """
        inside, identity = np.equal.outer(self.labels, self.labels), np.eye(len(self.labels))
        old, new = self.covariances, _covariances(view, spectra, self.bands)
        to_unit = _inverse_root(inside * old)
        old, new = to_unit @ old @ to_unit, to_unit @ new @ to_unit
        growth, axes = np.linalg.eigh(inside * new)
        floored = np.maximum(growth, _FAINT * growth.mean(axis=1, keepdims=True))
        to_new = _inverse_root(old) @ _from_axes(axes, floored ** (-0.5 * rescale))
        white = to_new @ (new + rescale * _from_axes(axes, floored - growth)) @ to_new.conj().mT

        faults = identity if view.matrix is None else np.c_[view.matrix, view.matrix.sum(axis=1)]
        faults = to_new @ to_unit @ faults
        lengths = np.linalg.norm(faults, axis=1, keepdims=True)
        faults = faults / np.where(lengths > 0, lengths, 1)
        variance = np.sum(faults.conj() * (white @ faults), axis=1).real
        precision = np.sum(faults.conj() * np.linalg.solve(white, faults), axis=1).real
        excess = (variance - 1 + np.log(np.where(precision > 0, precision, 1))) / 2
        return np.median(excess, axis=0), np.sqrt(np.median(growth, axis=0))


def _bands(spectra: np.ndarray, first: int, narrow: bool) -> np.ndarray:
    """Divide the frequencies at which the sources have most of their power."""
    if (n_bins := spectra.shape[1]) == 1:
        return np.array([[0, 1]])
    power = np.mean(abs(spectra) ** 2, axis=0)
    power[: max(2, min(first, n_bins // 2))] = 0  # The window blurs two bins.
    shares = np.cumsum(np.mean(power / np.maximum(power.sum(axis=0), 1e-300), axis=1))
    edges = np.searchsorted(shares, np.multiply(_ROOM_EDGES if narrow else _BAND_EDGES, shares[-1]))
    widths = 4 * np.arange(len(edges))  # A band is wider than a line in the spectrum.
    edges = np.minimum(np.maximum.accumulate(edges - widths), n_bins - widths[-1]) + widths
    if narrow:
        return np.unique(np.linspace(edges[0], edges[-1] - 1, _MOST_BANDS, dtype=int))[:, None] + [
            0,
            1,
        ]
    return np.column_stack([edges[:-1], edges[1:]])


def _n_values(spectra: np.ndarray, bands: np.ndarray) -> float:
    """A bin holds two numbers, and frames that overlap by half repeat each once."""
    return float(len(spectra) * np.median(np.diff(bands)))


def _covariances(view: View, spectra: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """Each band's covariance. The loudest fifth of the frames is turned down, for any bursts."""
    result = []
    for start, stop in bands:
        cells = spectra[:, start:stop]
        sizes = np.linalg.norm(cells, axis=(1, 2))
        limit = np.quantile(sizes, 0.8) or sizes.max() or 1
        cells = (cells / np.maximum(sizes / limit, 1)[:, None, None]).reshape(-1, cells.shape[2])
        covariance = cells.T @ cells.conj() / len(cells)
        noise = _NOISE * np.mean(np.diag(covariance).real) or 1e-100
        result.append(covariance + noise * np.eye(len(covariance)))
    is_real = view.matrix is not None and not np.iscomplexobj(view.matrix)
    return np.real(result) if is_real else np.array(result)


def _from_axes(axes: np.ndarray, values: np.ndarray) -> np.ndarray:
    return axes * values[:, None] @ axes.conj().mT


def _inverse_root(matrices: np.ndarray) -> np.ndarray:
    values, axes = np.linalg.eigh(matrices)
    return _from_axes(axes, values**-0.5)


def _common(centred: np.ndarray) -> float:
    scaled = centred / abs(centred).max()
    return float(np.sum(abs(scaled.sum(axis=1)) ** 2) / np.sum(abs(scaled) ** 2))


def _gap_codes(runs: Sequence[np.ndarray]) -> np.ndarray:
    """Each column's least and greatest value if that looks like a code, and otherwise NaN.

    A code is a round number that lies further from the column's other values than they span, or
    than a quarter of that if it is frequent. It recurs, or those are not round.
    """
    pieces = [run[part].real for run in runs for part in chunks(*run.shape)]
    codes = np.full((2, runs[0].shape[1]), np.nan)
    for side, extreme in enumerate((np.fmin, np.fmax)):
        ends = extreme.reduce([codes[side], *(extreme.reduce(piece) for piece in pieces)])
        for column in np.flatnonzero(_is_round(ends)):
            values = np.hstack([piece[:, column] for piece in pieces]).astype(float)
            others = values[(values != ends[column]) & ~np.isnan(values)]
            if len(others) < _FRAME // 8 or not np.ptp(others):
                continue
            nearest, n_codes = extreme.reduce(others), np.sum(values == ends[column])
            is_far = abs(ends[column] - nearest) > np.ptp(others) / (4 if n_codes > 4 else 1)
            if is_far and (n_codes > 1 or not _is_round(nearest)):
                codes[side, column] = ends[column]
    return codes


def _is_round(values: np.ndarray) -> np.ndarray:
    return np.round(values, 2) == values
