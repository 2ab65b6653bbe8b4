"""One run of a command: its arguments, its files, and what it has told the user."""

import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._files import staged_folder

if TYPE_CHECKING:
    from .._files import Recording

Outcome = tuple[str, dict[str, Any]]  # what a command prints, as text and for --json

_KEYWORD = re.compile(
    r"(?<![\w'])(?P<name>subspace_dims|n_(subspaces|components|groups|permutations)|max_iter"
    r"|block_length|stop_above|(repeats|surrogates|lags|level|alpha|measure|backend)(?==))"
    r"(=(?P<quote>['\"]?)(?P<value>[\w.-]*\w|\(.*?\))(?P=quote))?"
)


@dataclass
class Job:
    """Notes and warnings go to standard error at once, and are kept for the report."""

    args: Namespace
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def say(self, kind: str, message: str) -> None:
        """Print one line, without the control characters that a file's text may hold."""
        print(f"isa: {kind}: {printable(message)}", file=sys.stderr)

    def note(self, *messages: str) -> None:
        """Tell what was done with the input."""
        for message in messages:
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

    def read(self, paths: list[Path]) -> "Recording":
        """Read files with the reading options."""
        from .._files._read import read_files
        from .._files._recording import Options

        options = Options(**self.given(*(option.name for option in fields(Options))))
        recording = read_files(paths, options)
        self.note(*recording.notes)
        return recording

    def columns(self, recording: "Recording", wanted: list[str] | None) -> list[str]:
        """Take the `wanted` columns, or else all, less those in --drop."""
        from .._files._columns import choose

        names, notes = choose(recording, wanted, self.args.drop)
        self.note(*notes)
        return names

    @contextmanager
    def results(self, names: str) -> Iterator[Path]:
        """Yield a scratch folder whose files become the results, all together, at the end.

        `names` is a pattern for every file that the command can write. Earlier files that match
        it are an error or, with --overwrite, give way, so that two runs are never mixed.
        """
        folder = self.args.out = self.args.out or _unused_folder(f"isa-{self.args.command}")
        earlier = sorted(file for file in folder.glob("*") if re.fullmatch(names, file.name))
        self._check_replaceable(earlier)
        created = not folder.exists()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OSError(
                f"Cannot make the folder {folder} ({error.strerror}). Pass another --out."
            ) from error
        try:
            with staged_folder(folder) as scratch:
                yield scratch
                stale = [file for file in earlier if not (scratch / file.name).exists()]
        except BaseException:
            if created:
                with suppress(OSError):
                    folder.rmdir()
            raise
        for file in stale:
            file.unlink()

    def _check_replaceable(self, earlier: list[Path]) -> None:
        inputs = {path.resolve() for path in getattr(self.args, "files", [])}
        for file in earlier:
            if file.resolve() in inputs:
                raise FileExistsError(
                    f"{file} is an input, and would be replaced. Pass another --out."
                )
        if earlier and not self.args.overwrite:
            raise FileExistsError(f"{earlier[0]} exists. Pass another --out, or --overwrite.")


def as_flags(message: str) -> str:
    """Rewrite the library's ``repeats='drop'`` as the command line's ``--repeats drop``."""

    def flag(match: re.Match[str]) -> str:
        name = "--" + match["name"].removeprefix("subspace_").replace("_", "-")
        return f"{name} {match['value']}" if match["value"] else name

    return _KEYWORD.sub(flag, message)


def printable(text: str) -> str:
    """Make text one line that cannot steer a terminal."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _unused_folder(stem: str) -> Path:
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(Path(name) for name in names if not Path(name).exists())
