"""The scikit-learn transformer for microphones in a room."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin
from tqdm.auto import tqdm

from estimators._core.checks import check_count
from estimators._core.seeds import private_rng

from ..._core._checks import check_positive
from ..._core._warnings import RankWarning
from .._base import Model
from ._excerpt import Excerpt
from ._filters import convolve, impulse_responses
from ._search import FEWEST_FRAMES, SHORTEST, Search
from ._verdict import RoomVerdict, count_sources, judge

MOST_MICROPHONES = 8  # the memory grows as their square, and the time as their fourth power
_FEW_DROPOUTS = 0.01  # of the recording


class ConvolutiveISA(ClassNamePrefixFeaturesOutMixin, Model):
    """Separate sounds that reach 2 to 8 microphones with delays and echoes.

    In short-time spectra each frequency is an instantaneous, complex mixture, and a source's
    components at all the frequencies form one subspace. Models of speech and of music, and several
    lengths of frame, are fitted in turn. The one that leaves the least information between the
    sources is kept, as a set of linear filters. Neither sources nor microphones may move.

    `transform` gives each source as the first microphone hears it, the loudest first, so that its
    columns add up to that microphone. `project` gives sources as every microphone hears them.

    Parameters
    ----------
    n_sources : int, optional
        At most the number of microphones. By default the sources are counted.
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
        The impulse responses that `transform` applies. The middle tap is that of no delay.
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

    _saved = ("_responses", "reference_")
    verdict_: RoomVerdict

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
        for name, least in (("n_sources", 1), ("frame_length", SHORTEST)):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), least)
        excerpt = self._excerpt(self._read(X, reset=True))
        n_microphones = len(excerpt.kept)
        with tqdm(desc="Separating", unit=" steps", disable=not self.verbose) as bar:
            search = Search(excerpt.x, self.rate, private_rng(self.random_state), bar.update)
            found = search.run(self.n_sources or n_microphones, self.frame_length)
            count = self.n_sources or count_sources(found.sources, self.rate)
            if count < found.sources.shape[1]:
                found = search.run(count, self.frame_length)
        self._responses = excerpt.restored(found.projectors).astype(np.complex64)
        self.reference_, self.subspace_dims_ = excerpt.kept[0], (1,) * self.n_sources_
        self.verdict_ = judge(found.sources, self.rate, n_microphones, excerpt.clipped)
        self.verdict_.warn()
        return self

    @property
    def n_sources_(self) -> int:
        return self._responses.shape[1]

    @property
    def frame_length_(self) -> int:
        return 2 * (len(self._responses) - 1)

    @property
    def filters_(self) -> np.ndarray:
        return impulse_responses(self._at_microphones([self.reference_])[:, :, 0])

    @property
    def _reach(self) -> int:
        return self.frame_length_

    def _demix(self, rows: np.ndarray) -> np.ndarray:
        return self._filter(rows, self.filters_)

    def _mix(self, rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        heard = [self._at_microphones([m])[:, chosen].sum(axis=1) for m in range(rows.shape[1])]
        return self._filter(rows, impulse_responses(np.concatenate(heard, axis=1)))

    def _at_microphones(self, microphones: list[int]) -> np.ndarray:
        """Return some rows of the responses. The sources share what keeps those from summing to I.

        That is rounding, or a channel that was dead during the fit.
        """
        responses = self._responses[:, :, microphones].astype(complex)
        rest = np.eye(self.n_features_in_)[microphones] - responses.sum(axis=1, keepdims=True)
        return responses + rest / self.n_sources_

    def _filter(self, X: np.ndarray, filters: np.ndarray) -> np.ndarray:
        with tqdm(desc="Filtering", total=len(X), unit_scale=True, disable=not self.verbose) as bar:
            return convolve(X, filters, bar.update)

    def _excerpt(self, X: np.ndarray) -> Excerpt:
        """Take what the fit uses, if that suffices for the settings."""
        n_samples, n_channels = X.shape
        if not 2 <= n_channels <= MOST_MICROPHONES:
            raise ValueError(
                f"A room needs 2 to {MOST_MICROPHONES} microphones, got n_features={n_channels} "
                f"and n_samples={n_samples}. Rows are samples, and columns are microphones."
            )
        if (length := self.frame_length or SHORTEST) % 2:
            raise ValueError(f"frame_length must be even, got {length}.")
        if n_samples < (needed := FEWEST_FRAMES * n_channels * length):
            raise ValueError(
                f"The recording is too short: {n_channels} microphones and frames of {length} need "
                f"{needed} samples, got n_samples={n_samples}."
            )
        excerpt = Excerpt.of(X, self.rate)
        if not excerpt.kept:
            raise ValueError("The recording is silent, so there is nothing to separate.")
        unused = [repr(name) for i, name in enumerate(self._names) if i not in excerpt.kept]
        cause = f" Channel {', '.join(unused)} is dead, or a copy of others." if unused else ""
        if len(excerpt.kept) < (n_sources := max(self.n_sources or 0, 2)):
            raise ValueError(
                f"Separating {n_sources} sources needs as many distinct microphones, got "
                f"{len(excerpt.kept)}.{cause}{' Lower n_sources.' if n_sources > 2 else ''}"
            )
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
        return excerpt
