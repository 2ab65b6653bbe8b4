"""The verdict on rows that a model was not fitted on."""

from dataclasses import dataclass

from .._core._judgement import Doubts, Judgement
from .._core._warnings import SeparationWarning


@dataclass(frozen=True, eq=False, repr=False)
class Check(Judgement):
    """Whether a model separates other rows. ``str(check)`` says so, and what to do if not.

    Attributes
    ----------
    mismatch : str
        How the rows differ from those that the model was fitted on. It is empty if they do not.
    fit : Verdict or RoomVerdict
        The model's own `verdict_`, whose doubts hold for any rows.
    """

    mismatch: str
    fit: Judgement

    def _doubts(self) -> Doubts:
        return [(SeparationWarning, self.mismatch)] if self.mismatch else self.fit._doubts()

    def _reassurance(self) -> str:
        return "These rows are mixed as the model's own were, and it separates them."
