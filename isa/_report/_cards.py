"""What each subspace of a recording is, which look like artefacts, and what a removal did."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .. import plot
from .._core._names import Parts
from .._models._inspect import Excerpt, Suggestion, advised, hum_left
from ._page import Page, Section

Command = Callable[[str, Sequence[int | str]], str]  # how to "remove" or "project" these parts

_MOST_CARDS = 64


def add_suggestions(page: Page, suggested: list[Suggestion], command: Command) -> None:
    """List the likely artefacts, with the command that removes them."""
    if not suggested:
        return
    rows: list[dict[str, object]] = [
        {
            "Subspace": s.subspace,
            "Looks like": s.kind,
            "Evidence": s.evidence,
            "Remove": ", ".join(map(str, s.parts)) or "nothing",
        }
        for s in suggested
    ]
    caption = (
        "These are suggestions: look at their cards, and keep any that is your signal. Nothing is "
        "removed unless you ask, as below. A subspace that holds much else is left in."
    )
    parts, rhythms = advised(suggested)
    code = command("remove", parts) if parts else ""
    page.sections.append(Section("Likely artefacts", caption, rows, code=code))
    for rhythm in rhythms:
        caption = f"This keeps the heartbeat of subspace {' and '.join(map(str, rhythm))} alone."
        page.sections.append(
            Section("If it is your signal", caption, code=command("project", rhythm))
        )


def add_removal(page: Page, excerpt: Excerpt, parts: Parts, done: bool = True) -> None:
    """Show the recording with and without these parts, whose removal may be only proposed."""
    if not np.size(parts):
        return
    before = excerpt.samples[excerpt.usable]
    after = before - excerpt.part(parts)[excerpt.usable]
    varies = before.var(axis=0) > 0
    share = 1 - np.mean(after.var(axis=0)[varies] / before.var(axis=0)[varies])
    caption = (
        f"Without {', '.join(map(str, np.array(parts, object).ravel()))}, a channel loses "
        f"{share:.1%} of its variance on average. {' '.join(hum_left(excerpt, parts))} "
        "Red is before and black is after: on the left the channels "
        "that change most, where they change most, and on the right all the channels' spectrum."
    )
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    plot.before_after(excerpt.model, excerpt, parts, ax=figure.subplots(1, 2, width_ratios=[2, 1]))
    page.add_figure("Before and after" if done else "What that would do", caption, figure)


def add_cards(page: Page, excerpt: Excerpt, table: pd.DataFrame) -> None:
    """Give each subspace of the summary `table` a card."""
    where = "its map on the scalp" if excerpt.sensors else "the channels that show it"
    caption = f"For each subspace: {where}, its spectrum, and the stretch in which it is largest."
    if excerpt.model._cutoff:
        caption += " What is slower than the fit's high-pass is left out."
    if len(table) > _MOST_CARDS:
        caption += f" Shown are the first {_MOST_CARDS}; isa.plot.card draws any other."
    page.sections.append(Section("Cards", caption))
    for number, row in table.head(_MOST_CARDS).iterrows():
        # The panels are placed by hand, as a layout engine would triple the time of each card.
        height = 1.7 + 0.25 * min(row["size"] - 1, 5)
        figure = Figure(figsize=(11, height))
        bottom, top = 0.48 / height, 1 - 0.05 / height
        first = (0, 0.02, 0.22, 0.9) if excerpt.sensors else (0.09, bottom, 0.14, top - bottom)
        boxes = [first, (0.3, bottom, 0.2, top - bottom), (0.55, bottom, 0.44, top - bottom)]
        plot.card(excerpt.model, excerpt, number, ax=list(map(figure.add_axes, boxes)))
        kind = row.get("looks_like")
        heading = f"Subspace {number}" + (f": looks like {kind}" if kind else "")
        page.add_figure(heading, _facts(row), figure, card=True)


def _facts(row: pd.Series) -> str:
    facts = [f"{row['size']} components"] * (row["size"] > 1)
    facts.append(f"{row['share']:.1%} of the variance")
    if "peak_hz" in row:
        facts.append(f"spectral peak at {row['peak_hz']:.3g} Hz")
    facts += [
        f"{kind.upper()} correlation {row[kind]:.2f}" for kind in ("eog", "ecg") if kind in row
    ]
    return " · ".join(facts)
