"""The scikit-learn transformer for microphones in a room."""

import warnings
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from estimators._core.checks import check_count
from estimators._core.seeds import private_rng

from ..._core._checks import check_positive
from ..._core._names import Parts
from ..._core._warnings import RankWarning, SeparationWarning
from .._base import Model
from .._profile import View
from ._clocks import MOST_OFFSET, Clocks, InStep
from ._crowd import Crowd, rough_sources
from ._excerpt import MOST_SECONDS, Excerpt
from ._filters import Filters, impulse_responses
from ._moves import find_moves
from ._search import FEWEST_FRAMES, SHORTEST, Search
from ._stream import RoomStream, Route
from ._verdict import RoomVerdict, count_crowd, count_sources, judge, may_hide_more

MOST_SOURCES = 12  # a cell of the spectrogram then seldom has one that rules it
MOST_MICROPHONES = 8  # the memory grows as their square, and the time as their fourth power
_LOWEST_RATE = 100  # below which the frames, which are set in seconds, hold next to no samples
_HIGHEST_RATE = 10**6  # above that of any recorder of sound or ultrasound
_FEW_DROPOUTS = 0.01  # of the recording


class ConvolutiveISA(ClassNamePrefixFeaturesOutMixin, Model):
    """Separate sounds that reach 2 to 8 microphones with delays and echoes.

    In short-time spectra each frequency is an instantaneous, complex mixture, and a source's
    components at all the frequencies form one subspace. Models of speech and of music, and several
    lengths of frame, are fitted in turn. The one that leaves the least information between the
    sources is kept, as a set of linear filters. No such filters exist for more sources than
    microphones: each cell of the spectrogram then gets a Wiener filter of its own.

    Recorders that started up to 10 s apart, or whose clocks differ by up to 200 ppm, are brought
    into step. Neither sources nor microphones may move, and the verdict says if they did.

    `transform` gives each source as the first microphone hears it, the loudest first, so that its
    columns add up to that microphone. `project` gives sources as every microphone hears them.

    Parameters
    ----------
    n_sources : int, optional
        Up to 12, and it may exceed the number of microphones. By default the sources are counted.
    rate : float
        Samples a second.
    frame_length : int, optional
        An even number of samples. By default it is chosen.
    verbose : bool
        Show progress on standard error.
    random_state : int, numpy Generator or RandomState, or None
        Seeds the models of music.

    Attributes
    ----------
    n_sources_ : int
    frame_length_ : int
    filters_ : ndarray, shape (2 * frame_length_ - 1, n_sources_, n_features)
        The impulse responses that `transform` applies. The middle tap is that of no delay. There
        are none for more sources than microphones.
    offsets_, drifts_ : ndarray, shape (n_features,)
        What the reference microphone has in row ``t``, each has in about row
        ``t + offset + drift * t``. Both are zero for the channels of the same recorder.
    reference_ : int
        The microphone at which `transform` gives the sources: the first, unless that is dead.
    verdict_ : RoomVerdict

    Warns
    -----
    SeparationWarning, GaussianWarning, RankWarning

    Examples
    --------
    >>> from isa import datasets
    >>> room = datasets.room(seconds=4, rate=4000)
    >>> heard = ConvolutiveISA(rate=room.rate).fit_transform(room.X)
    >>> match = np.corrcoef(heard.T, room.images[:, :, 0])[:2, 2:]
    >>> bool(match.max(axis=0).min() > 0.9)
    True
    """

    _saved = ("_responses", "_crowd", "_clocks", "_mean", "reference_")
    _responses: np.ndarray  # (n_frequencies, n_sources, n_features, n_features), unless a crowd
    _crowd: Crowd | None = None
    _clocks: Clocks
    _mean: np.ndarray | None = None  # where the channels rest; formats 1 and 2 take X's own
    verdict_: RoomVerdict
    rate: float

    def __init__(
        self,
        n_sources: int | None = None,
        *,
        rate: float = 16_000,
        frame_length: int | None = None,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_sources = n_sources
        self.rate = rate
        self.frame_length = frame_length
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: None = None) -> Self:
        """Learn the filters from `X`, shape (n_samples, n_microphones), which may be memory-mapped.

        Of a long recording it uses up to a minute, in loud stretches from all over.
        """
        check_positive("rate", self.rate)
        if not _LOWEST_RATE <= self.rate <= _HIGHEST_RATE:
            raise ValueError(
                f"rate is in samples a second, and a room needs at least {_LOWEST_RATE} and at "
                f"most {_HIGHEST_RATE:,}, got rate={self.rate:g}."
            )
        for name, least in (("n_sources", 1), ("frame_length", SHORTEST)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        if (self.n_sources or 0) > MOST_SOURCES:
            raise ValueError(f"n_sources can be at most {MOST_SOURCES}, got {self.n_sources}.")
        with self._unchanged_on_error():
            rows, excerpt = self._excerpt(data := self._read(X, reset=True))
            with tqdm(desc="Separating", unit=" steps", disable=not self.verbose) as bar:
                sources, more = self._separate(excerpt, bar.update)
            self._clocks, self._mean = rows.clocks, data.mean(axis=0, dtype=float)
            self.reference_, self.subspace_dims_ = excerpt.kept[0], (1,) * sources.shape[1]
            changes = find_moves(rows, excerpt, sources, self.rate)
            verdict = judge(sources, self.rate, len(excerpt.kept), excerpt.clipped)
            self.verdict_ = replace(
                verdict, crowded=verdict.crowded or more, changes=changes, rate=self.rate
            )
            self._describe([self._stretch(data)], 0)
        self.verdict_.warn()
        return self

    @property
    def n_sources_(self) -> int:
        return len(self.subspace_dims_)

    @property
    def frame_length_(self) -> int:
        return self._crowd.length if self._crowd else 2 * (len(self._responses) - 1)

    @property
    def filters_(self) -> np.ndarray:
        if self._crowd:
            raise AttributeError("With more sources than microphones, there are no fixed filters_.")
        taps = self._differences(*self._to_reference())
        taps[len(taps) // 2, :, self.reference_] += 1 / self.n_sources_
        return taps

    @property
    def offsets_(self) -> np.ndarray:
        return self._clocks.offsets

    @property
    def drifts_(self) -> np.ndarray:
        return self._clocks.drifts

    def stream(self, *, project: Parts | None = None, remove: Parts | None = None) -> RoomStream:
        """Start to separate a recording that arrives in blocks.

        ``push(block)`` returns the rows that are ready, and ``close()`` the rest. Together they are
        what `transform` gives for the whole, or else `project` or `remove` for those sources.
        The stream's ``latency`` is about one and a half frames, plus any offset between recorders.

        Examples
        --------
        >>> from isa import datasets
        >>> room = datasets.room(seconds=4, rate=4000)
        >>> stream = ConvolutiveISA(2, rate=4000, frame_length=1024).fit(room.X).stream()
        >>> stream.latency, len(stream.push(room.X[:2000])), len(stream.close())
        (1536, 512, 1488)
        """
        check_is_fitted(self)
        if project is not None and remove is not None:
            raise ValueError("A stream can project or remove, but not both. Open one for each.")
        outputs = self._to_reference()
        if project is not None:
            outputs = self._to_all(self._chosen(project))
        if remove is not None:
            outputs = self._to_all(~self._chosen(remove))
        stream = self._stream(*outputs)
        if not self._clocks.in_step:
            stream._watch(self._warn_of_other_clocks, round(2 * MOST_OFFSET * self.rate))
        return stream

    def _warn_of_other_clocks(self, rows: np.ndarray) -> None:
        if (
            len(rows) > self._reach
            and abs(self._aligned_to(rows).offsets_ - self.offsets_).max() > 1
        ):
            warnings.warn(
                "These recorders are out of step otherwise than in the fit, so the stream does not "
                "separate them. Open it on model.aligned_to(the first seconds of this take).",
                SeparationWarning,
                stacklevel=4,
            )

    def aligned_to(self, X: Any) -> Self:
        """Return a model whose `offsets_` and `drifts_` are those of `X`, which is another take.

        `transform`, `project` and `remove` do this themselves. A stream cannot, as it has not seen
        its rows yet. Channels that were in step during the fit are taken to stay so.
        """
        check_is_fitted(self)
        return self._aligned_to(self._read(X))

    def _aligned_to(self, rows: np.ndarray) -> Self:
        model = copy(self)
        if not self._clocks.in_step:
            factors = self._crowd.factors() if self._crowd else self._responses
            places = np.sign(np.vecdot(factors[:, :, [self.reference_]], factors))
            model._clocks = self._clocks.matched(rows, self.rate, self.reference_, places)
        return model

    @property
    def _reach(self) -> int:
        return self.stream().latency + int(abs(self.offsets_).max())

    @property
    def _view(self) -> View:
        model, length = copy(self), self.frame_length_
        model._clocks = Clocks.shared(self.n_features_in_)
        return View(model._demix, self._names.tolist(), None, length // 2, model._reach)

    def _mismatch(self, runs: Sequence[np.ndarray], X: Any = None) -> str | None:
        return super()._mismatch([self._aligned_to(run)._stretch(run) for run in runs], X)

    def _stretch(self, rows: np.ndarray) -> np.ndarray:
        """Return rows in step for `check`, which needs no more than a minute."""
        if self._clocks.in_step:
            return rows
        return InStep(rows, self._clocks)[: round(MOST_SECONDS * self.rate)]

    def _demix(self, rows: np.ndarray) -> np.ndarray:
        return self._aligned_to(rows)._stream(*self._to_reference())._whole(rows)

    def _mix(self, rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return self._aligned_to(rows)._stream(*self._to_all(chosen))._whole(rows)

    def _to_reference(self) -> tuple[np.ndarray, np.ndarray]:
        return np.eye(self.n_sources_), np.full(self.n_sources_, self.reference_)

    def _to_all(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.tile(chosen * 1.0, (self.n_features_in_, 1)), np.arange(self.n_features_in_)

    def _stream(self, weights: np.ndarray, microphones: np.ndarray) -> RoomStream:
        """Each output is a sum of the sources, with its row of `weights`, at its microphone."""
        shares, length = weights.mean(axis=1), self.frame_length_
        separate: Callable[[np.ndarray], np.ndarray]
        if crowd := self._crowd:
            heard = partial(crowd.heard, weights=weights - shares[:, None], microphones=microphones)
            separate, step = lambda x: heard(x - self._mean), 2 * crowd.hop
        else:
            separate, step = Filters(self._differences(weights, microphones)), length // 2
        live = (crowd.whitening if crowd else self._responses[:, 0]).any(axis=(0, 1))
        route = Route(separate, length, step, self._clocks, live, microphones, shares)
        return RoomStream(route, partial(self._read, name="The block"), self._mean)

    def _differences(self, weights: np.ndarray, microphones: np.ndarray) -> np.ndarray:
        """Return the filters that give those outputs, less their even share of the microphones."""
        weights = weights - weights.mean(axis=1, keepdims=True)
        return impulse_responses(
            np.einsum("on,fnoi->foi", weights, self._responses[:, :, microphones])
        )

    def _separate(
        self, excerpt: Excerpt, report: Callable[[int], object]
    ) -> tuple[np.ndarray, bool]:
        """Learn the filters or the crowd. Return the sources, and whether there may be more."""
        x, n_microphones = excerpt.x, len(excerpt.kept)
        by_masks = partial(rough_sources, x, self.rate, report=report)
        rough, self._crowd, more = None, None, False
        self.__dict__.pop("_responses", None)
        if self.n_sources and self.n_sources > n_microphones:
            rough = by_masks(self.n_sources)
        else:
            search = Search(x, self.rate, private_rng(self.random_state), report)
            found = search.run(self.n_sources or n_microphones, self.frame_length)
            if may_hide_more(found.sources, self.rate, n_microphones):
                most = n_microphones + 1 if self.n_sources else MOST_SOURCES
                rough, more = count_crowd(by_masks, range(n_microphones + 1, most + 1), self.rate)
                if self.n_sources:  # Only a crowd that is distinct speaks against the user.
                    rough, more = None, rough is not None
            if rough is None:
                count = self.n_sources or count_sources(found.sources, self.rate)
                if count < found.sources.shape[1]:
                    found, more = search.run(count, self.frame_length), False
                self._responses = excerpt.restored(found.projectors).astype(np.complex64)
                return found.sources, more
        crowd = Crowd.of(x, rough, self.rate, self.frame_length)
        sources = crowd.heard(x, np.eye(n := rough.shape[1]), np.zeros(n, int))
        order = np.argsort(-sources.var(axis=0))
        self._crowd = crowd.restored(excerpt, order)
        return sources[:, order], more

    def _excerpt(self, X: np.ndarray) -> tuple[InStep, Excerpt]:
        """Take what the fit uses, if that suffices for the settings."""
        n_samples, n_channels = X.shape
        if not 2 <= n_channels <= MOST_MICROPHONES:
            raise ValueError(
                f"A room needs 2 to {MOST_MICROPHONES} microphones, got n_features={n_channels} "
                f"and n_samples={n_samples}. Rows are samples, and columns are microphones."
            )
        if (length := self.frame_length or SHORTEST) % 2:
            raise ValueError(f"frame_length must be even, got {length}.")
        n, what = max(
            (n_channels, "microphones"), (self.n_sources or 0, "sources"), key=lambda each: each[0]
        )
        if n_samples < (needed := FEWEST_FRAMES * n * length):
            raise ValueError(
                f"The recording is too short: {n} {what} and frames of {length} need "
                f"{needed} samples, got n_samples={n_samples}."
            )
        excerpt = Excerpt.of(X, self.rate)
        rows = InStep(X, Clocks.of(X, self.rate, excerpt.kept))
        if not rows.clocks.in_step:
            excerpt = Excerpt.of(rows, self.rate)
        if not excerpt.kept:
            raise ValueError("The recording is silent, so there is nothing to separate.")
        unused = [repr(name) for i, name in enumerate(self._names) if i not in excerpt.kept]
        cause = f" Channel {', '.join(unused)} is dead, or a copy of others." if unused else ""
        if len(excerpt.kept) < 2:
            raise ValueError(f"A room needs 2 distinct microphones, got 1.{cause}")
        if unused:
            warnings.warn(
                f"{cause} It takes no part in the fit.".strip(), RankWarning, stacklevel=3
            )
        if excerpt.dropped > _FEW_DROPOUTS:
            warnings.warn(
                f"A channel drops out for {excerpt.dropped:.0%} of the recording. The fit left "
                "that part out, and the filters cannot separate it.",
                RankWarning,
                stacklevel=3,
            )
        return rows, excerpt
