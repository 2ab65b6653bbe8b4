"""What the verdicts of all the models share: their doubts, as words and as warnings."""

import warnings
from dataclasses import dataclass
from html import escape

Doubts = list[tuple[type[Warning], str]]


@dataclass(frozen=True, eq=False, repr=False)
class Judgement:
    """A verdict. Each kind gives its doubts, and what to say if there are none."""

    @property
    def separated(self) -> bool:
        """Whether there are several sources, and no doubt about them."""
        return not self._doubts()

    def warn(self) -> None:
        """Issue a warning for each doubt."""
        for category, text in self._doubts():
            warnings.warn(text, category, stacklevel=3)

    def __str__(self) -> str:
        return " ".join(text for _, text in self._doubts()) or self._reassurance()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self}>"

    def _repr_html_(self) -> str:
        """The verdict's words, beside a green or an amber bar."""
        colour = "#2e7d4f" if self.separated else "#b96a00"
        style = f"border-left: 5px solid {colour}; padding: 0.4em 0.8em"
        return f'<p style="{style}">{escape(str(self))}</p>'

    def _doubts(self) -> Doubts:
        raise NotImplementedError

    def _reassurance(self) -> str:
        raise NotImplementedError
