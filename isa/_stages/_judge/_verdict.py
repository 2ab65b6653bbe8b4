"""What a fitted model can say about its own result."""

import warnings
from dataclasses import dataclass, field

import numpy as np

from ..._core._judgement import Doubts, Judgement
from ..._core._warnings import BurstWarning, GaussianWarning, SeparationWarning
from .._prepare._clipping import MOST_LEFT_OUT

_SHORTEST_BURST = 3  # rows; shorter ones are stray outliers, about which there is nothing to do
_MOST_NAMED = 3
_LINKING_CLIPPED = 0.01  # of the rows; the loss of fewer leaves negligible dependence


@dataclass(frozen=True, eq=False, repr=False)
class Verdict(Judgement):
    """Whether a separation can be trusted. ``str(verdict)`` says so, and what to do if not.

    Attributes
    ----------
    dependence : ndarray, shape (n_subspaces, n_subspaces)
        The dependence left between each two subspaces, in nats, as far as simple functions of each
        show it. Chance is subtracted, so it can be slightly negative.
    dependent : ndarray of bool, shape (n_subspaces, n_subspaces)
        Where that is beyond chance and too large to ignore. In a recording, which always leaves
        some, it must also stand out from the other links and repeat on halves of the rows.
    gaussian : ndarray of bool, shape (n_subspaces,)
        Which subspaces look like Gaussian noise, or Gaussian with another's spectrum. Two of those
        cannot be told apart.
    few_rows : bool
        Whether the rows were too few to place the subspaces well.
    drift : bool
        Whether a drift, which no mixing of the sources explains, rules the recording.
    delays : bool
        Whether the subspaces are largely filtered copies of each other, as in a room.
    bursts : ndarray of int, shape (n_bursts, 2)
        The start and stop of each range of rows that was left out of the fit. The rows of several
        runs are numbered through.
    changes : tuple of int
        The first row after each change of the mixing.
    changed_channels : tuple
        For each change, the name or position of the one channel that explains it, or None.
    clipped : float
        The share of the rows in which some channel is clipped. Up to half are left out of the fit.
    clipped_channels : tuple
        The names or positions of those channels.
    """

    dependence: np.ndarray
    dependent: np.ndarray
    gaussian: np.ndarray
    few_rows: bool = False
    drift: bool = False
    delays: bool = False
    bursts: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))
    changes: tuple[int, ...] = ()
    changed_channels: tuple[str | int | None, ...] = ()
    clipped: float = 0.0
    clipped_channels: tuple[str | int, ...] = ()

    def __str__(self) -> str:
        lines = [super().__str__()]
        if self.gaussian.sum() == 1 < len(self.gaussian):
            lines.append(f"Subspace {self.gaussian.argmax()} looks Gaussian, and may be noise.")
        if len(self.bursts):
            lines.append(self._describe_bursts())
        if self.clipped and not self._spoilt_by_clipping():
            lines.append(self._describe_clipping())
        return " ".join(lines)

    def warn(self) -> None:
        """Issue a warning for each doubt, and for the rows that were left out."""
        super().warn()
        if self._long_bursts():
            warnings.warn(self._describe_bursts(), BurstWarning, stacklevel=3)
        if self.clipped and not self._spoilt_by_clipping():
            warnings.warn(self._describe_clipping(), BurstWarning, stacklevel=3)

    def _reassurance(self) -> str:
        return f"The {len(self.gaussian)} subspaces look independent of one another."

    def _doubts(self) -> Doubts:
        """A known cause comes first, and takes the place of what follows from it."""
        doubts: Doubts = []
        if self._spoilt_by_clipping():
            text = "What is left is no longer a mixture of independent sources. Lower the gain."
            return [(SeparationWarning, f"{self._describe_clipping()} {text}")]
        if self.drift:
            text = (
                "Slow drift rules this recording, and bends the subspaces towards itself. "
                "Set highpass to fit on the faster changes alone."
            )
            return [(SeparationWarning, text)]
        if self.changes:
            return [(SeparationWarning, self._describe_changes())]
        if self.delays:
            text = (
                "The components are largely filtered copies of each other. The sources probably "
                "arrive with delays or echoes, which no single matrix can undo: for sound, use "
                "ConvolutiveISA, or --mixing room. Otherwise there are more sources than channels, "
                "or the mixing changes."
            )
            return [(SeparationWarning, text)]
        if self.gaussian.all():
            text = "The data look Gaussian and cannot be separated: any rotation fits as well."
            doubts.append((GaussianWarning, text))
        elif self.gaussian.sum() > 1:
            names = ", ".join(map(str, np.flatnonzero(self.gaussian)))
            text = f"Subspaces {names} look Gaussian, so they cannot be separated from each other."
            doubts.append((GaussianWarning, text))
        elif len(self.gaussian) == 1:
            text = (
                "All the components form one subspace, so nothing was separated. There may be "
                "more sources than channels, or the mixing may change."
            )
            doubts.append((SeparationWarning, text))
        if self.dependent.any():
            doubts.append((SeparationWarning, self._describe_dependence()))
        if self.few_rows:
            text = (
                "There are too few rows to place these subspaces well. "
                "Bring more rows, or lower n_components."
            )
            doubts.append((SeparationWarning, text))
        return doubts

    def _spoilt_by_clipping(self) -> bool:
        """Whether the sources are linked, and enough rows are missing to have linked them."""
        is_linked = self.delays or self.dependent.any() or len(self.gaussian) == 1
        return self.clipped >= (_LINKING_CLIPPED if is_linked else MOST_LEFT_OUT)

    def _describe_clipping(self) -> str:
        names = ", ".join(map(repr, self.clipped_channels[:_MOST_NAMED]))
        more = max(len(self.clipped_channels) - _MOST_NAMED, 0)
        fate = "were left out of the fit" if self.clipped < MOST_LEFT_OUT else "spoil the fit"
        return (
            f"{100 * self.clipped:.2g}% of the rows are clipped, in channel {names}"
            f"{f' and {more} more' if more else ''}. They {fate}: do not trust the sources there."
        )

    def _describe_changes(self) -> str:
        places = ", ".join(
            f"row {row}" + ("" if channel is None else f" (in channel {channel!r})")
            for row, channel in zip(self.changes, self.changed_channels, strict=True)
        )
        remedy = "leave out what changed"
        if None in self.changed_channels:
            remedy = "if it turns slowly, follow it with partial_fit"
        return (
            f"The mixing changes at {places}, and no one matrix fits both sides. "
            f"Fit each stretch on its own, or {remedy}."
        )

    def _describe_dependence(self) -> str:
        worst = np.where(self.dependent, self.dependence, -np.inf)
        a, b = divmod(int(worst.argmax()), len(worst))
        amount = f" ({worst[a, b]:.2g} nats)" if worst[a, b] > 0 else ""
        return (
            f"Dependence is left in {self.dependent.sum() // 2} of the "
            f"{len(worst) * (len(worst) - 1) // 2} pairs of subspaces, most between {a} and {b}"
            f"{amount}. The sizes may be wrong: let the fit find them, or use "
            "those two together. Otherwise the mixture is not linear."
        )

    def _long_bursts(self) -> list[list[int]]:
        return self.bursts[np.diff(self.bursts)[:, 0] >= _SHORTEST_BURST].tolist()

    def _describe_bursts(self) -> str:
        text = f"Left out of the fit as outliers: {np.diff(self.bursts).sum():,} of the rows"
        if not (bursts := self._long_bursts()):
            return text + "."
        places = ", ".join(f"{start} to {stop - 1}" for start, stop in bursts[:_MOST_NAMED])
        more = f" and {len(bursts) - _MOST_NAMED} more" if len(bursts) > _MOST_NAMED else ""
        return f"{text}, with bursts at rows {places}{more}. Do not trust the sources there."
