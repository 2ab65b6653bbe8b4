"""Number a verdict's rows as the input does, and offer a command for each stretch."""

import shlex
import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

import isa

from ._channels import Channels
from ._describe import Description, sampling_rate
from ._job import Job

_REPLACED = ("--rows", "--out")


def renumbered_fit(job: Job, fit: Callable[[], Any]) -> Any:
    """Fit, and count the rows before --rows in the verdict and its warnings. Runs count through."""
    if not (first := _first_row(job)) or (job.args.runs and len(job.args.files) > 1):
        return fit()
    with warnings.catch_warnings(record=True) as caught:
        model = fit()
    with warnings.catch_warnings(record=True) as stale:
        model.verdict_.warn()
    for text in (str(each.message) for each in caught):
        if text not in [str(each.message) for each in stale]:
            warnings.warn(text, stacklevel=1)
    verdict = model.verdict_
    verdict = replace(verdict, changes=tuple(first + row for row in verdict.changes))
    if isinstance(verdict, isa.Verdict):
        verdict = replace(verdict, bursts=first + verdict.bursts)
    if isinstance(model, isa.ISA):  # from which a saved or cut model has its verdict
        model._diagnosis = model._diagnosis.delayed(first)
    model.verdict_ = verdict
    verdict.warn()
    return model


def _first_row(job: Job) -> int:
    return int((job.args.rows or "").partition(":")[0] or 0)


def with_stretches(job: Job, found: Description, verdict: Any, runs: list[Channels]) -> Description:
    """Add the changes to the report, the advice and the facts."""
    from .._report._page import Section

    first, rate, rows = _first_row(job), sampling_rate(job, runs[0]), list(verdict.changes)
    channels = getattr(verdict, "changed_channels", [None] * len(rows))
    facts = found.facts | {"changes": rows, "changed_channels": list(channels)}
    if len(runs) > 1:
        starts = np.cumsum([0, *(len(run.complete) for run in runs)])
        places = [
            f"Row {row} of the runs is row {first + row - starts[i]} of {job.args.files[i]}."
            for row, i in zip(rows, np.searchsorted(starts, rows, "right") - 1, strict=True)
        ]
        return found._replace(advice=[*places, *found.advice], facts=facts)
    if not rows or runs[0].recording._epochs is not None:
        return found._replace(facts=facts)
    stretches = pairwise([first, *rows, first + len(runs[0].complete)])
    commands = [_command(job, number, *each) for number, each in enumerate(stretches, 1)]
    table: list[dict[str, object]] = [
        {"Row": str(row)}
        | ({"Time": f"{row / rate:.1f} s"} if rate else {})
        | {"Channel": "no single one" if channel is None else channel}
        for row, channel in zip(rows, channels, strict=True)
    ]
    caption = "The mixing changes at these rows. The commands fit each stretch on its own."
    found.page.sections.insert(0, Section("Changes", caption, table, code="\n".join(commands)))
    advice = ["To fit each stretch on its own:", *(f"  {each}" for each in commands)]
    return found._replace(advice=[*advice, *found.advice], facts=facts | {"commands": commands})


def _command(job: Job, number: int, start: int, stop: int) -> str:
    """Repeat the user's command, with other rows and another folder."""
    words = job.args.words
    kept = [
        word
        for before, word in pairwise(["", *words])
        if before not in _REPLACED and word.split("=")[0] not in _REPLACED
    ]
    flags = ["--rows", f"{start}:{stop}", "--out", str(job.args.out / f"stretch-{number}")]
    end = kept.index("--") if "--" in kept else len(kept)
    return shlex.join(["isa", *kept[:end], *flags, *kept[end:]])
