"""The scikit-learn transformer for microphones in a room."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from estimators._core.checks import check_count
from estimators._core.seeds import private_rng

from ..._core._checks import check_positive
from ..._core._names import Parts, chosen_components
from ..._core._warnings import RankWarning
from ..._data._input import check_finite, read_samples
from ._excerpt import Excerpt
from ._filters import convolve, impulse_responses
from ._search import FEWEST_FRAMES, SHORTEST, Search
from ._verdict import count_sources, judge

MOST_MICROPHONES = 8  # the memory grows as their square, and the time as their fourth power
_FEW_DROPOUTS = 0.01  # of the recording


class ConvolutiveISA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Separate sounds that reach 2 to 8 microphones with delays and echoes.

    In short-time spectra each frequency is an instantaneous, complex mixture, and a source's
    components at all the frequencies form one subspace. Models of speech and of music, and several
    lengths of frame, are fitted in turn. The one that leaves the least information between the
    sources is kept, as a set of linear filters. Neither sources nor microphones may move.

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
        self.reference_ = excerpt.kept[0]
        self.verdict_ = judge(found.sources, self.rate, n_microphones, excerpt.clipped)
        self.verdict_.warn()
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "verdict_")

    @property
    def n_sources_(self) -> int:
        return self._responses.shape[1]

    @property
    def subspace_dims_(self) -> tuple[int, ...]:
        return (1,) * self.n_sources_

    @property
    def labels_(self) -> np.ndarray:
        return np.arange(self.n_sources_)

    @property
    def frame_length_(self) -> int:
        return 2 * (len(self._responses) - 1)

    @property
    def filters_(self) -> np.ndarray:
        return impulse_responses(self._at_microphones([self.reference_])[:, :, 0])

    @property
    def _n_features_out(self) -> int:
        return self.n_sources_

    def transform(self, X: Any) -> np.ndarray:
        """Return each source as the first microphone hears it, the loudest first.

        The shape is (n_samples, n_sources), and the columns add up to that microphone.
        """
        check_is_fitted(self)
        return self._filter(self._read(X), self.filters_)

    def project(self, X: Any, subspaces: Parts) -> np.ndarray:
        """Return the numbered sources as each microphone hears them. All together give `X`."""
        check_is_fitted(self)
        data, chosen = self._read(X), chosen_components(self.labels_, subspaces)
        rows = [self._at_microphones([m])[:, chosen].sum(axis=1) for m in range(data.shape[1])]
        return self._filter(data, impulse_responses(np.concatenate(rows, axis=1)))

    def remove(self, X: Any, subspaces: Parts) -> np.ndarray:
        """Return `X` without the numbered sources. Removing none changes nothing."""
        unwanted = self.project(X, subspaces)
        return np.subtract(self._read(X), unwanted, out=unwanted)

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

    def _read(self, X: Any, reset: bool = False) -> np.ndarray:
        data = read_samples(self, X, reset=reset)
        check_finite(data, "X", self._names(), gaps_allowed=None)
        return data

    def _names(self) -> Sequence[Any]:
        return getattr(self, "feature_names_in_", range(self.n_features_in_))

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
        unused = [repr(name) for i, name in enumerate(self._names()) if i not in excerpt.kept]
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
