"""The verdict on rows that a model was not fitted on."""

from dataclasses import dataclass

from .._core._judgement import Doubts, Judgement
from .._core._warnings import SeparationWarning


@dataclass(frozen=True, eq=False, repr=False)
class Check(Judgement):
    """Whether a model separates other rows. ``str(check)`` says so, and what to do if not.

    It is true if `separated` is.

    Attributes
    ----------
    mismatch : str
        How the rows differ from those that the model was fitted on. It is empty if they do not.
    fit : Verdict or RoomVerdict
        The model's own `verdict_`, whose doubts hold for any rows.
    judged : bool
        Whether the rows can show their mixing. Too few, constant or averaged ones cannot.
    """

    mismatch: str
    fit: Judgement
    judged: bool

    def __bool__(self) -> bool:
        return self.separated

    def _doubts(self) -> Doubts:
        if not self.judged:
            text = "These rows cannot be judged: they are too few, constant, or an average."
            return [(SeparationWarning, text)]
        return [(SeparationWarning, self.mismatch)] if self.mismatch else self.fit._doubts()

    def _reassurance(self) -> str:
        return "These rows are mixed as the model's own were, and it separates them."
