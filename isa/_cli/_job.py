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

# One of the library's options: with a value, or bare if its name could be no ordinary word.
_KEYWORD = re.compile(
    r"(?<![\w'/.-])(?P<name>[a-z]+(_[a-z]+)+|highpass|tol|(?<=out )groups|[a-z]+(?==))(?![\w'/])"
    r"(=(?P<quote>['\"]?)(?P<value>[\w.-]*\w|\(.*?\))(?P=quote))?"
)
_MOST_COLUMNS_A_ROW = 3
_FLAGS = {"subspace_dims": "--dims", "k": "-k"}


@dataclass
class Job:
    """Notes and warnings go to standard error at once, and are kept for the report."""

    args: Namespace
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)  # what only a flag can settle about a file
    uneven: list["Recording"] = field(default_factory=list)  # sounds, before they were padded
    status: int = 0  # the exit status, if the command ends with a result

    def say(self, kind: str, message: str) -> None:
        """Print one line, without the control characters that a file's text may hold."""
        print(f"isa: {kind}: {printable(message)}", file=sys.stderr)

    def note(self, *messages: str) -> None:
        """Tell what was done with the input."""
        for message in [] if self.questions else messages:  # They would rest on a guess.
            if message not in self.notes:
                self.notes.append(message)
                self.say("note", message)

    def warn(self, message: str) -> None:
        """Tell, once, why the result is doubtful."""
        message = as_flags(message, self.args)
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

    def read(self, paths: list[Path], *, pad: bool = False) -> "Recording":
        """Read files with the reading options. With `pad`, sounds may differ in length.

        An ambiguous file is read in its likelier way, but only to find what else to ask:
        `complete_rows` then fails, and the one error names all the flags that are needed.
        """
        from .._io._read import join, read_file
        from .._io._recording import AmbiguityError, Options

        options = Options(**self.given(*(f.name for f in fields(Options) if f.name in self.args)))
        while True:
            try:
                parts = [read_file(path, options) for path in paths]
            except AmbiguityError as question:
                if str(question) in self.questions:
                    raise ValueError from question
                self.questions.append(str(question))
                options = replace(options, **question.guess)
            else:
                recording = join(self._padded(parts) if pad else parts)
                self.note(*recording.notes)
                return recording

    def _padded(self, parts: list["Recording"]) -> list["Recording"]:
        """End the shorter sounds in silence, until it is known whether they are a room's."""
        rows = max((part.table.index for part in parts), key=len)
        are_sounds = all(part._subtype and part.rate == parts[0].rate for part in parts)
        if not are_sounds or all(len(part.table) == len(rows) for part in parts):
            return parts
        self.uneven = parts
        return [replace(part, table=part.table.reindex(rows, fill_value=0)) for part in parts]

    def columns(
        self, recording: "Recording", wanted: list[str] | None, *, wide: bool = False
    ) -> list[str]:
        """Take the `wanted` columns, or else all, less those in --drop.

        Unless the table may be `wide`, far more columns than rows are taken for a transposed one.
        """
        from .._io._columns import choose
        from .._io._recording import TRANSPOSE

        names, notes = choose(recording, wanted, self.args.drop)
        is_meant = wide or (wanted and "n_components" not in self.args)
        if not is_meant and len(names) > _MOST_COLUMNS_A_ROW * len(recording.table):
            remedy = "pass --n-components" if "n_components" in self.args else "name the columns"
            raise ValueError(
                f"{recording._origin}: it has {len(names):,} columns and far fewer rows. "
                f"{TRANSPOSE} If the rows are spectra or images, {remedy}."
            )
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
        message = " ".join([*self.questions, as_flags(str(error), self.args)]).strip()
        self.say("error", message or "there is not enough memory.")


def as_flags(message: str, args: Namespace) -> str:
    """Rewrite the library's ``repeats='drop'`` as ``--repeats drop``, if the command takes that."""

    def flag(match: re.Match[str]) -> str:
        name, value = match["name"].replace("n_sources", "n_subspaces"), match["value"]
        if (name, value) == ("missing", "drop"):
            name, value = "drop_missing", "True"
        if name not in args:
            return match[0]
        spelt = _FLAGS.get(name, f"--{'no-' * (value == 'False')}{name.replace('_', '-')}")
        return spelt if value in (None, "True", "False") else f"{spelt} {value}"

    return _KEYWORD.sub(flag, message)


def printable(text: str) -> str:
    """Make text one line that cannot steer a terminal."""
    return "".join(filter(str.isprintable, " ".join(text.split())))
