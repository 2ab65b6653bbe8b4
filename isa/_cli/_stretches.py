"""Offer a command for each stretch of a recording whose mixing changes."""

import shlex
from itertools import pairwise
from typing import Any

from ._channels import Channels
from ._describe import Description, sampling_rate
from ._job import Job

_REPLACED = ("--rows", "--out")


def with_stretches(job: Job, found: Description, verdict: Any, runs: list[Channels]) -> Description:
    """Add the changes to the report, the advice and the facts. Rows are the input's own."""
    from .._report._page import Section

    first, rate = int((job.args.rows or "").partition(":")[0] or 0), sampling_rate(job, runs[0])
    rows = [first + row for row in verdict.changes]
    channels = getattr(verdict, "changed_channels", [None] * len(rows))
    facts = found.facts | {"changes": rows, "changed_channels": list(channels)}
    if not rows or len(runs) > 1 or runs[0].recording._epochs is not None:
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
