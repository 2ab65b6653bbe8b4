"""How many sources a room seems to hold, and whether their separation can be trusted."""

from dataclasses import dataclass

import numpy as np

from ..._core._judgement import Doubts, Judgement
from ..._core._warnings import GaussianWarning, SeparationWarning
from ._information import echo_shares, information_left, local_coherence, shared_loudness

_FAINTEST = 0.002  # of the power: a fainter source is the microphones' noise
_ECHOING = 1 / 3  # of a faint source's power; a source needs as much more as it has of the whole
_SPLIT = 0.17  # the local coherence of two parts of one sound; the hardest rooms leave 0.15
# A source without a place of its own sounds in several others. Filtering one of those into another
# then explains little, but their loudness correlates, by this much more than it does explain.
_CROWDED = 0.15
# The information left, for each source after the first. Results that share a source do not get as
# low as the one, and noises that never change stay well above the other.
_DISTINCT, _STEADY = -0.8, -0.15
_CLIPPED = 0.01
_FEWEST_SECONDS = 0.5  # for each microphone


@dataclass(frozen=True, repr=False)
class RoomVerdict(Judgement):
    """Whether a room's separation can be trusted. ``str(verdict)`` says so, and what to do if not.

    Attributes
    ----------
    n_sources, n_microphones : int
        Dead and duplicated channels are not counted.
    information : float
        The information left between the sources, less a constant, in nats for each cell of time
        and frequency. It is 0 if they all rise and fall together, and lower is better.
    crowded : bool
        Whether there seem to be more sources than were separated.
    echoes : tuple of int
        The sources that seem to be only echoes of louder ones, or noise.
    clipped : float
        The share of the samples at which some channel is clipped.
    seconds : float
        How much sound the fit used.
    """

    n_sources: int
    n_microphones: int
    information: float
    crowded: bool
    echoes: tuple[int, ...]
    clipped: float
    seconds: float

    def _reassurance(self) -> str:
        return f"The {self.n_sources} sources look independent of one another."

    def _doubts(self) -> Doubts:
        """A known cause comes first, and takes the place of what follows from it."""
        category: type[Warning] = SeparationWarning
        if self.n_sources == 1:
            text = "There is only one source, so nothing was separated. Set n_sources to seek more."
        elif self.seconds < (needed := _FEWEST_SECONDS * self.n_microphones):
            text = (
                f"{self.seconds:.2g} s is too short to learn a room from. Bring at least "
                f"{needed:g} s, and better ten times that."
            )
        elif self.clipped > _CLIPPED:
            text = (
                f"{self.clipped:.0%} of the samples are clipped, which no filter can undo. "
                "Record at a lower level."
            )
        elif self.information > _STEADY * (self.n_sources - 1):
            category = GaussianWarning
            text = (
                "The sources are steady, or rise and fall together, so they cannot be told apart. "
                "There may be far more sources than microphones."
            )
        elif self.echoes:
            text = (
                f"Source {', '.join(map(str, self.echoes))} is largely an echo of the others, or "
                f"noise. There may be fewer than {self.n_sources}: lower n_sources."
            )
        elif self.crowded and self.n_sources < self.n_microphones:
            text = f"There seem to be more than {self.n_sources} sources. Raise n_sources."
        elif self.crowded:
            text = (
                f"There seem to be more sources than the {self.n_microphones} microphones, so each "
                "result holds several. Sources that keep strict time together look the same."
            )
        else:
            return []
        return [(category, text)]


def judge(sources: np.ndarray, rate: float, n_microphones: int, clipped: float) -> RoomVerdict:
    """Examine sources that are in order of loudness."""
    explained, loudness = echo_shares(sources, rate), shared_loudness(sources, rate)
    information, n_sources = information_left(sources, rate), sources.shape[1]
    excess = np.tril(loudness - explained.clip(0)[:, None], -1).max()
    return RoomVerdict(
        n_sources=n_sources,
        n_microphones=n_microphones,
        information=information,
        crowded=bool(excess > _CROWDED and information > _DISTINCT * (n_sources - 1)),
        echoes=tuple(np.flatnonzero(_are_echoes(sources, explained)).tolist()),
        clipped=clipped,
        seconds=len(sources) / rate,
    )


def count_sources(sources: np.ndarray, rate: float) -> int:
    """Count those that are more than an echo of louder ones, but not all if one sound is split."""
    n_distinct = np.sum(~_are_echoes(sources, echo_shares(sources, rate)))
    is_split = local_coherence(sources, rate).max() > _SPLIT
    return int(min(n_distinct, sources.shape[1] - is_split))


def _are_echoes(sources: np.ndarray, explained: np.ndarray) -> np.ndarray:
    shares = sources.var(axis=0) / sources.var(axis=0).sum()
    return (shares < _FAINTEST) | (explained > _ECHOING + shares)
