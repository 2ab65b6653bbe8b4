"""One run of a command: its arguments, its files, and what it has told the user."""

import re
import sys
from argparse import Namespace
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

    from .._io import Recording

Outcome = tuple[str, dict[str, Any]]  # what a command prints, as text and for --json

_KEYWORD = re.compile(
    r"(?<![\w'])(?P<name>n_(subspaces|sources|components|groups|features|permutations)"
    r"|subspace_dims|max_iter|given_lags|block_length|stop_above|highpass"
    r"|(unit|repeats|surrogates|lags|level|alpha|measure|backend)(?==))"
    r"(=(?P<quote>['\"]?)(?P<value>[\w.-]*\w|\(.*?\))(?P=quote))?"
)
_SWITCH = re.compile(r"(?P<name>temporal|adaptive|learn)=(?P<value>True|False)")


@dataclass
class Job:
    """Notes and warnings go to standard error at once, and are kept for the report."""

    args: Namespace
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)  # what only a flag can settle about a file

    def say(self, kind: str, message: str) -> None:
        """Print one line, without the control characters that a file's text may hold."""
        print(f"isa: {kind}: {printable(message)}", file=sys.stderr)

    def note(self, *messages: str) -> None:
        """Tell what was done with the input."""
        for message in [] if self.questions else messages:  # They would rest on a guess.
            self.notes.append(message)
            self.say("note", message)

    def warn(self, message: str) -> None:
        """Tell, once, why the result is doubtful."""
        message = as_flags(message)
        if message not in self.warnings:
            self.warnings.append(message)
            self.say("warning", message)

    def given(self, *names: str) -> dict[str, Any]:
        """Collect the options that the user gave, so that the library's defaults fill the rest."""
        return {name: value for name in names if (value := getattr(self.args, name)) is not None}

    def estimator(self) -> dict[str, Any]:
        """Collect --estimator and --alpha as the one option of a separation."""
        import estimators as est

        if (alpha := self.args.alpha) is None:
            return self.given("estimator")
        if self.args.estimator not in (None, "auto"):
            return {"estimator": getattr(est, self.args.estimator.upper())(alpha=alpha)}
        neighbours = est.KNN(alpha=alpha)
        return {"estimator": neighbours if self.args.adaptive is False else neighbours.blended()}

    def read(self, paths: list[Path]) -> "Recording":
        """Read files with the reading options.

        An ambiguous file is read in its likelier way, but only to find what else to ask:
        `complete_rows` then fails, and the one error names all the flags that are needed.
        """
        from .._io._read import read_files
        from .._io._recording import AmbiguityError, Options

        options = Options(**self.given(*(f.name for f in fields(Options) if f.name in self.args)))
        while True:
            try:
                recording = read_files(paths, options)
            except AmbiguityError as question:
                if str(question) in self.questions:
                    raise ValueError from question
                self.questions.append(str(question))
                options = replace(options, **question.guess)
            else:
                self.note(*recording.notes)
                return recording

    def columns(
        self, recording: "Recording", wanted: list[str] | None, *, wide: bool = False
    ) -> list[str]:
        """Take the `wanted` columns, or else all, less those in --drop."""
        from .._io._columns import choose

        names, notes = choose(recording, wanted, self.args.drop, wide)
        self.note(*notes)
        return names

    def complete_rows(
        self, recording: "Recording", names: list[str], gaps: str | None, naming_flag: str | None
    ) -> "np.ndarray":
        """Mark the rows with no gap, once nothing about these columns is wrong or in question."""
        from .._io._columns import complete_rows

        complete = complete_rows(recording, names, gaps, naming_flag)
        if self.questions:
            raise ValueError
        return complete

    def fail(self, error: Exception) -> None:
        """Tell why there is no result, after any questions about the files."""
        message = " ".join([*self.questions, as_flags(str(error))]).strip()
        self.say("error", message or "there is not enough memory.")


def as_flags(message: str) -> str:
    """Rewrite the library's ``repeats='drop'`` as the command line's ``--repeats drop``."""

    def switch(match: re.Match[str]) -> str:
        return f"--{'no-' * (match['value'] == 'False')}{match['name']}"

    def flag(match: re.Match[str]) -> str:
        name = "--" + match["name"].removeprefix("subspace_").replace("_", "-")
        name = name.replace("n-sources", "n-subspaces")
        return f"{name} {match['value']}" if match["value"] else name

    return _KEYWORD.sub(flag, _SWITCH.sub(switch, message))


def printable(text: str) -> str:
    """Make text one line that cannot steer a terminal."""
    return "".join(filter(str.isprintable, " ".join(text.split())))
