"""How many sources a room seems to hold, and whether their separation can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._core._judgement import Doubts, Judgement
from ..._core._warnings import GaussianWarning, SeparationWarning
from ._information import (
    echo_shares,
    information_left,
    local_coherence,
    shared_loudness,
    solo_shares,
)

_FAINTEST = 0.002  # of the power: a fainter source is the microphones' noise
_ECHOING = 1 / 3  # of a faint source's power; a source needs as much more as it has of the whole
_SPLIT = 0.17  # the local coherence of two parts of one sound; the hardest rooms leave 0.15
_SHARED = 0.12  # a further source, which sounds in both, leaves at least so much
# A source without a place of its own sounds in several others. Filtering one of those into another
# then explains little, but their loudness correlates, by this much more than it does explain.
_CROWDED = 0.15
# The information left, for each source after the first. Results that share a source do not get as
# low as the one, and noises that never change stay well above the other.
_DISTINCT, _STEADY = -0.8, -0.15
# In a crowd, a source's correlation of loudness with another, less its share of solos. Talkers
# stay below the first, music mostly below the second, and one source too many passes the third.
_APART, _DOUBTFUL, _TOO_MANY = 0.1, 0.17, 0.35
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
    changes : tuple of int
        The rows, of the reference microphone, at which a source or a microphone moved.
    rate : float
        Rows a second.
    """

    n_sources: int
    n_microphones: int
    information: float
    crowded: bool
    echoes: tuple[int, ...]
    clipped: float
    seconds: float
    changes: tuple[int, ...] = ()
    rate: float = 1

    def _reassurance(self) -> str:
        return f"The {self.n_sources} sources look independent of one another."

    def _doubts(self) -> Doubts:
        """A known cause comes first, and takes the place of what follows from it."""
        category: type[Warning] = SeparationWarning
        if self.changes:
            when = ", ".join(f"{row / self.rate:.1f} s (row {row})" for row in self.changes)
            text = (
                f"A source or a microphone moved at {when}, and no one model fits both sides. "
                "Fit each stretch on its own."
            )
        elif self.n_sources == 1:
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
        elif self.crowded and self.n_sources != self.n_microphones:
            text = f"There seem to be more than {self.n_sources} sources. Raise n_sources."
        elif self.crowded:
            text = (
                f"There seem to be more sources than the {self.n_microphones} microphones, so each "
                "result holds several. Set n_sources to their number. Sources that keep strict "
                "time together look the same."
            )
        else:
            return []
        return [(category, text)]


def judge(sources: np.ndarray, rate: float, n_microphones: int, clipped: float) -> RoomVerdict:
    """Examine sources that are in order of loudness."""
    explained, loudness = echo_shares(sources, rate), shared_loudness(sources, rate)
    information, n_sources = information_left(sources, rate), sources.shape[1]
    excess = np.tril(loudness - explained.clip(0)[:, None], -1).max()
    crowded = bool(excess > _CROWDED and information > _DISTINCT * (n_sources - 1))
    echoes = _are_echoes(sources, explained)
    if n_sources > n_microphones:  # Their filters change all the time, and explain nothing.
        crowded, echoes = False, _overlaps(sources, rate) > _TOO_MANY
    return RoomVerdict(
        n_sources=n_sources,
        n_microphones=n_microphones,
        information=information,
        crowded=crowded,
        echoes=tuple(np.flatnonzero(echoes).tolist()),
        clipped=clipped,
        seconds=len(sources) / rate,
    )


def count_sources(sources: np.ndarray, rate: float) -> int:
    """Count those that are more than an echo of louder ones, but not all if one sound is split."""
    n_distinct = np.sum(~_are_echoes(sources, echo_shares(sources, rate)))
    is_split = local_coherence(sources, rate).max() > _SPLIT
    return int(min(n_distinct, sources.shape[1] - is_split))


def may_hide_more(sources: np.ndarray, rate: float, n_microphones: int) -> bool:
    """Whether filters have used every microphone, and still left the sources somewhat alike."""
    if sources.shape[1] < n_microphones or _are_echoes(sources, echo_shares(sources, rate)).any():
        return False
    is_alike = information_left(sources, rate) > _DISTINCT * (n_microphones - 1)
    return bool(is_alike or local_coherence(sources, rate).max() > _SHARED)


def count_crowd(
    separate: Callable[[int], np.ndarray], counts: range, rate: float
) -> tuple[np.ndarray | None, bool]:
    """Return the most sources that `separate` makes distinct, and whether there may be more."""
    distinct = None
    for count in counts:
        if (overlap := _overlaps(sources := separate(count), rate).max()) > _APART:
            return distinct, bool(overlap < _DOUBTFUL)
        distinct = sources
    return distinct, True


def _overlaps(sources: np.ndarray, rate: float) -> np.ndarray:
    """A part or an echo of a source rises and falls with the rest, and seldom sounds alone."""
    loudness = shared_loudness(sources, rate) - np.eye(sources.shape[1])
    return loudness.max(axis=1) - solo_shares(sources, rate)


def _are_echoes(sources: np.ndarray, explained: np.ndarray) -> np.ndarray:
    shares = sources.var(axis=0) / sources.var(axis=0).sum()
    return (shares < _FAINTEST) | (explained > _ECHOING + shares)
