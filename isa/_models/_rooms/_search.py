"""Choose among starts, models and lengths of frame, by the information left between the sources."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ._filters import Filters, impulse_responses
from ._information import information_left
from ._spectra import Spectra
from ._variances import LowRank, VarianceModel, corrected, heavy_tailed, smooth, spherical

# Short frames are many, and easy to group, but hold only the first echoes. So the search begins
# with frames of this many seconds, and each result starts the fit with frames twice as long.
_FIRST_FRAME = 0.256
_SHORTEST_FRAME, _LONGEST_FRAME = 0.016, 1.5
FEWEST_FRAMES = 3  # for each channel, not overlapping, below which a covariance is mostly noise
_FIRST_FRAMES = 5  # the same, for the start
# Speech is smooth over a few harmonics, at first, and then over the width of one.
_WIDE, _NARROW = 33, 17  # frequencies
_JUDGED_BANDS = 5, 129  # frequencies: the one sees a leaking partial, the other a swapped band
_FIRST_STEPS, _STEPS = 12, 6
_CLOSE = 10  # times a source's power at the first microphone
SHORTEST = 16  # samples in a frame


@dataclass(frozen=True, eq=False)
class Candidate:
    """One separation of the recording."""

    length: int  # of its frames
    projectors: np.ndarray  # (n_frequencies, n_sources, d, d)
    sources: np.ndarray  # (n_samples, n_sources), in order of loudness at the first microphone
    information: float


@dataclass(frozen=True, eq=False)
class Search:
    """Separations of the centred channels `x`."""

    x: np.ndarray
    rate: float
    rng: np.random.Generator
    report: Callable[[int], object]

    def run(self, n_sources: int, length: int | None) -> Candidate:
        """Find the best separation, with frames of this `length` if one is given."""
        longest = len(self.x) / (_FIRST_FRAMES * self.x.shape[1])
        first = frame_length(min(_FIRST_FRAME * self.rate, longest))
        best = _best(self._starts(n_sources, min(first, length or first)))
        if length is None:
            return self._climb(best)
        while best.length < length:
            best = self._refine(best, min(2 * best.length, length))
        return best

    def _starts(self, n_sources: int, length: int) -> Iterator[Candidate]:
        """Separate from scratch, as for speech and as for music."""
        spectra = Spectra.of(self.x, length, n_sources, self.report)
        matrices = rough = spectra.descend(spectra.stack.identity(), spherical, _FIRST_STEPS)
        for width in (_WIDE, _NARROW):
            speech = heavy_tailed(partial(smooth, width=width))
            matrices = spectra.regroup(spectra.descend(matrices, speech, _STEPS))
        yield self._judge(spectra, *self._polish(spectra, matrices))
        notes = LowRank(spectra.powers(rough), self.rng)
        matrices = spectra.regroup(spectra.descend(rough, notes, _FIRST_STEPS))
        yield self._judge(spectra, *self._polish(spectra, matrices))

    def _climb(self, start: Candidate) -> Candidate:
        """Double the frames while that leaves less information, or else halve them."""
        longest = min(_LONGEST_FRAME * self.rate, len(self.x) / (FEWEST_FRAMES * self.x.shape[1]))
        shortest, best = max(_SHORTEST_FRAME * self.rate, SHORTEST), start
        for factor in (2, 0.5):
            while shortest <= (length := frame_length(best.length * factor)) <= longest:
                if (rival := self._refine(best, length)).information >= best.information:
                    break
                best = rival
            if best is not start:
                break
        return best

    def _refine(self, previous: Candidate, length: int) -> Candidate:
        """Go on from a separation with frames of this length, with its grouping or a new one."""
        spectra = Spectra.of(self.x, length, previous.sources.shape[1], self.report)
        matrices, model = self._polish(spectra, spectra.resume(previous.sources))
        regrouped = self._polish(spectra, spectra.regroup(matrices))
        return _best(self._judge(spectra, *fit) for fit in ((matrices, model), regrouped))

    def _polish(self, spectra: Spectra, matrices: np.ndarray) -> tuple[np.ndarray, VarianceModel]:
        """Descend under a model that fits speech and music, but is too loose to start from."""
        model = heavy_tailed(corrected(LowRank(spectra.powers(matrices), self.rng), _NARROW))
        return spectra.descend(matrices, model, _STEPS), model

    def _judge(self, spectra: Spectra, matrices: np.ndarray, model: VarianceModel) -> Candidate:
        projectors = spectra.projectors(matrices, model).astype(np.complex64)
        powers = spectra.stack.channel_powers(projectors)
        order, numbers = np.argsort(-powers[:, 0]), range(len(powers))
        # A source with a microphone of its own may hardly reach the first.
        nearest = np.where(powers.max(axis=1) > _CLOSE * powers[:, 0], powers.argmax(axis=1), 0)
        sources = Filters(impulse_responses(projectors[:, numbers, nearest]))(self.x)
        information = information_left(sources, self.rate, _JUDGED_BANDS)
        return Candidate(spectra.length, projectors[:, order], sources[:, order], information)


def frame_length(samples: float) -> int:
    """Round to a length of ``2 ** k`` or ``3 * 2 ** k``, whose transform is fast."""
    power = 2 ** int(np.log2(max(samples, SHORTEST)))
    return min(power, 3 * power // 2, 2 * power, key=lambda length: abs(length - samples))


def _best(candidates: Iterable[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: candidate.information)
