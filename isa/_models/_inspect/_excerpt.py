"""The part of a recording that is described, with its sources and whatever else is known of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import welch
from sklearn.utils.validation import check_is_fitted

from ..._core._names import Parts
from ..._data import _raw, _runs
from ..._data._input import read_samples
from ..._data._segments import Segments
from ..._data._spans import Spans
from ..._stages._prepare._filters import highpassed
from .._matrix import MatrixModel
from ._positions import sensors

_MOST_VALUES = 4_000_000
_SECONDS_A_SEGMENT = 4  # of a spectrum, which then resolves a quarter of a hertz
_LONGEST_SEGMENT, _SEGMENT_WITHOUT_RATE = 4096, 256
_REFERENCES = {"eog": re.compile(r"[hv]?eog", re.I), "ecg": re.compile(r"e[ck]g", re.I)}


@dataclass(frozen=True, eq=False)
class Excerpt:
    """The first few million values of a recording or a table."""

    model: MatrixModel
    samples: np.ndarray  # (n, n_channels), as given
    spans: Spans  # the unbroken runs of rows that have no gap and are not annotated as bad
    names: list[str]
    n_samples: int  # in the whole recording
    rate: float | None
    info: Any  # MNE's, if there is one
    references: dict[str, pd.DataFrame]  # "eog" or "ecg" -> those channels, in the same rows
    montage: Any = None  # MNE's positions by name, which take the place of any in `info`

    @classmethod
    def of(
        cls,
        model: MatrixModel,
        X: Any,
        rate: float | None = None,
        others: pd.DataFrame | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> "Excerpt":
        """Read `X`, or the first of several runs.

        `others` are further columns of a table, and `labels` give its columns other names.
        """
        check_is_fitted(model)
        if isinstance(X, Excerpt):
            return X
        if _runs.is_list(X):
            X = X[0]
        most = _MOST_VALUES // model.n_features_in_
        if _raw.mne_kind(X):
            return cls._of_mne(model, X, most)
        rows = X.iloc if hasattr(X, "iloc") else X
        samples = np.asarray(read_samples(model, rows[:most], reset=False), float)
        # Gaps do not count, or a recording that starts with a long one would show nothing.
        while len(samples) < len(X) and 2 * np.isfinite(samples).all(axis=1).sum() < most:
            samples = np.asarray(read_samples(model, rows[: 2 * len(samples)], reset=False), float)
        names = list(map(str, model._names))
        columns = pd.DataFrame(samples, columns=names)
        if others is not None:
            columns = pd.concat([columns, others[: len(samples)].reset_index(drop=True)], axis=1)
        columns = columns.rename(columns=labels or {})
        names = list(columns.columns[: len(names)])
        references = {kind: columns.filter(regex=name) for kind, name in _REFERENCES.items()}
        spans = Spans.where(np.isfinite(samples).all(axis=1))
        rate = rate or model.rate or _runs.rate_of(rows[:most])
        return cls(model, samples, spans, names, len(X), rate, None, references)

    @classmethod
    def _of_mne(cls, model: MatrixModel, inst: Any, most: int) -> "Excerpt":
        names = model._channels_in(inst.info)
        types = dict(zip(inst.ch_names, inst.get_channel_types(), strict=True))
        wanted = {
            kind: [
                name
                for name in inst.ch_names
                if (types[name] == kind or pattern.search(name)) and name not in inst.info["bads"]
            ]
            for kind, pattern in _REFERENCES.items()
        }
        columns = list(dict.fromkeys([*names, *wanted["eog"], *wanted["ecg"]]))
        values = _raw.samples_of(model._projected(inst), columns)
        epochs = values.reshape(-1, *values.shape[-2:])
        bad = _raw.annotated_bad(inst)
        most += np.sum(bad - np.arange(len(bad)) < most)  # the bad ones among so many good ones
        head = epochs[: max(most // epochs.shape[1], 1), :most]
        table = pd.DataFrame(head.reshape(-1, len(columns)), columns=columns)
        samples = table[names].to_numpy()
        unusable = ~np.isfinite(samples).all(axis=1)
        unusable[bad[bad < len(unusable)]] = True
        spans = _raw.runs_in(inst, len(samples)).without(unusable)
        references = {kind: table[chosen] for kind, chosen in wanted.items()}
        n_samples = epochs.shape[0] * epochs.shape[1]
        return cls(
            model, samples, spans, names, n_samples, inst.info["sfreq"], inst.info, references
        )

    def __post_init__(self) -> None:
        if len(self.spans) < 2:
            raise ValueError("X has no complete rows that are not marked as bad.")

    @cached_property
    def usable(self) -> np.ndarray:
        """The numbers of the rows in `spans`."""
        return self.spans.rows(np.arange(len(self.spans)))

    @cached_property
    def sensors(self) -> tuple[Any, np.ndarray] | None:
        """The Info of the channels that a scalp map can show, and their places in `names`."""
        return sensors(self.info, self.names, self.montage)

    @cached_property
    def sources(self) -> np.ndarray:
        """Shape (n, n_components), and NaN outside `spans`."""
        sources = np.full((len(self.samples), len(self.model.components_)), np.nan)
        sources[self.usable] = (
            self.samples[self.usable] - self.model.mean_
        ) @ self.model.components_.T
        return sources

    @cached_property
    def filtered(self) -> np.ndarray:
        """The sources as the fit saw them, without what is slower than its `highpass`."""
        if self.model._cutoff is None:
            return self.sources
        passed = highpassed(self.sources, self.spans, self.model._cutoff)
        return np.where(np.isnan(self.sources), np.nan, passed)

    def part(self, parts: Parts) -> np.ndarray:
        """What `remove` would take from `samples`, and NaN outside `spans`."""
        runs = [self.samples[span] for span in self.spans.slices()]
        part_of = self.model._part(runs, parts, self.rate).of
        values = np.full(self.samples.shape, np.nan)
        values[self.usable] = np.vstack(list(map(part_of, runs)))
        return values

    def segments(self, values: np.ndarray) -> Segments:
        """The usable rows of `values`."""
        return Segments(values[self.usable], Spans.of_lengths(list(self.spans.lengths)))

    def band(self, values: np.ndarray, low: float, high: float) -> np.ndarray:
        """Keep the frequencies between these, in hertz. Unusable rows become zeros."""
        assert self.rate
        values = np.nan_to_num(values)
        passed = highpassed(values, self.spans, low / self.rate)
        return passed - highpassed(passed, self.spans, high / self.rate)

    def spectrum(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Welch's estimate of each column's power density, from segments inside the spans."""
        wanted = _SECONDS_A_SEGMENT * self.rate if self.rate else _SEGMENT_WITHOUT_RATE
        lengths = self.spans.lengths
        typical = np.quantile(lengths, 0.5, weights=lengths, method="inverted_cdf")
        length = int(min(max(wanted, _SEGMENT_WITHOUT_RATE), _LONGEST_SEGMENT, typical))
        runs = [values[span] for span in self.spans.slices() if span.stop - span.start >= length]
        spectra = [welch(run, self.rate or 1, nperseg=length, axis=0) for run in runs]
        return spectra[0][0], np.average([s[1] for s in spectra], 0, list(map(len, runs)))

    @cached_property
    def source_spectra(self) -> tuple[np.ndarray, np.ndarray]:
        return self.spectrum(self.filtered)
