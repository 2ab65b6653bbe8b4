"""What a report needs from a command: the rate, the data to show, and the command that cleans."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._io._columns import subtable
from .._io._formats._mne import import_extra
from .._io._kinds import CLOCK, doubt, kind, with_times
from .._io._recording import Options
from ._channels import Channels
from ._job import Job

if TYPE_CHECKING:
    from .._models._inspect import Excerpt
    from .._models._isa._model import ISA
    from .._report._page import Page

_HEAD = 2**16  # rows of a time column that give its step
_SECONDS = re.compile(r"(?i)^t$|time|\b(s|secs?|seconds?)\b|^column \d+$")
_MILLISECONDS = re.compile(r"(?i)\b(ms|msec|millis(econds?)?)\b")
_IN_SECONDS = re.compile(r"(?i)\b(s|secs?|seconds?)\b")


class Description(NamedTuple):
    """What `isa separate` tells of a fitted model, besides its verdict."""

    page: "Page"
    headline: str
    advice: list[str]
    facts: dict[str, Any]  # for --json


def title(job: Job) -> str:
    return ", ".join(path.name for path in job.args.files)


def sampling_rate(job: Job, channels: Channels) -> float | None:
    """Take the rate from --rate, from the file's header, or from a time column."""
    from .._data._runs import rate_of_times

    recording = channels.recording
    if job.args.rate is not None and not 0 < job.args.rate < np.inf:
        raise ValueError(f"--rate must be a positive number, got {job.args.rate}.")
    if stated := job.args.rate or recording.rate:
        return stated
    unused = recording.table.columns.difference(channels.names, sort=False)
    for name, column in with_times(recording.table[unused].iloc[:_HEAD]).items():
        if doubt(column) != CLOCK:
            continue
        rate = (
            _rate_of_numbers(column.to_numpy(float), name)
            if kind(column) == "number"
            else rate_of_times(column)
        )
        if rate:
            note = f"By {name!r}, there are {rate:.6g} samples a second. --rate overrides that."
            if note not in job.notes:
                job.note(note)
            return rate
    return None


def check_hum(job: Job, channels: Channels) -> None:
    """Refuse a part such as 60Hz that the recording's rate cannot show."""
    from .._models._hum import split_hum

    asked = [*(job.args.remove or []), *(job.args.project or [])]
    if lines := [part for part in asked if str(part).endswith("Hz")]:
        if not (rate := sampling_rate(job, channels)):
            raise ValueError(
                f"{lines[0]} needs a sampling rate, and the input has none. Pass --rate."
            )
        split_hum(lines, rate)


def _rate_of_numbers(times: np.ndarray, name: str) -> float | None:
    """Whole steps may count rows, years or anything else, so their name must give the unit."""
    steps, words = np.diff(times), name.replace("_", " ")
    usual = np.nanmedian(steps)
    if not usual > 0:
        return None
    step = steps[np.abs(steps - usual) < usual / 2 + 1e-12].mean()  # It averages out rounding.
    if _MILLISECONDS.search(words):
        return float(1000 / step)
    in_seconds = _IN_SECONDS.search(words) or (_SECONDS.search(words) and step < 1)
    return float(1 / step) if in_seconds else None


def excerpt_of(job: Job, model: "ISA", channels: Channels) -> "Excerpt":
    """Describe MNE's own object if it has the model's channels, and otherwise the table."""
    from .._models._inspect import Excerpt

    recording, known = channels.recording, list(getattr(model, "feature_names_in_", []))
    labels, montage = channel_labels(job, channels)
    if recording._mne is not None and known == channels.names and not labels:
        excerpt = Excerpt.of(model, recording._mne)
    else:
        table = subtable(recording, channels.names)
        others = recording.table.columns.difference(channels.names, sort=False)
        numbers = recording.table[others].select_dtypes("number")
        samples = table.set_axis(known, axis=1) if known else table.to_numpy()
        own = zip(map(str, model._names), channels.names, strict=True)
        labels |= {theirs: labels[ours] for theirs, ours in own if ours in labels}
        excerpt = Excerpt.of(model, samples, sampling_rate(job, channels), numbers, labels)
    return excerpt if montage is None else replace(excerpt, montage=montage)


def channel_labels(job: Job, channels: Channels) -> tuple[dict[str, str], Any]:
    """Read --names and --positions: new names for the columns, and MNE's montage."""
    args, columns, montage = job.args, list(channels.recording.table), None
    names: list[str] = []
    if args.positions:
        try:
            montage = import_extra("mne").channels.read_custom_montage(args.positions)
        except (ValueError, IndexError, KeyError, TypeError) as error:
            raise ValueError(f"Cannot read positions from {args.positions}: {error}") from error
        names = [] if channels.recording._named else montage.ch_names
    if args.names:
        text = args.names if "," in args.names else Path(args.names).read_text("utf-8-sig")
        names = [name.strip() for name in re.split(r"[,\t\n]", text) if name.strip()]
    if not names:
        return {}, montage
    if len(set(names)) < len(names) or len(names) not in (len(columns), len(channels.names)):
        raise ValueError(
            f"{args.names or args.positions} gives {len(set(names))} different names, for "
            f"{len(channels.names)} channels. Give one for each, or for each of the file's columns."
        )
    return dict(
        zip(columns if len(names) == len(columns) else channels.names, names, strict=True)
    ), montage


def apply_command(job: Job, model_path: Path) -> Callable[[str, Sequence[int | str]], str]:
    """Spell the `isa apply` that reads the same files in the same way."""
    args = job.args
    files = args.files[:1] if getattr(args, "runs", False) else args.files
    flags = []
    reading = [field.name for field in fields(Options)]
    for name in ["columns", "drop", "rate", "names", "positions", *reading, "rows"]:
        value, flag = getattr(args, name), f"--{name.replace('_', '-')}"
        if value is True:
            flags.append(flag)
        elif value is False and name == "header":
            flags.append("--no-header")
        elif value not in (None, False):
            flags += [f"{flag}={item}" for item in np.ravel(value)]

    def command(method: str, parts: Sequence[int | str]) -> str:
        listed = ",".join(str(part).partition("@")[0] for part in parts)  # The files give the rate.
        asked = [f"--{method}", listed] + ["--only-cleaned"] * (method == "remove")
        return shlex.join(["isa", "apply", *map(str, [model_path, *files]), *flags, *asked])

    return command
