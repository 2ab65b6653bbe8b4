"""The report of a separation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .. import plot
from .._core._names import Parts
from .._models._inspect import Excerpt, Suggestion, advised, suggestions, summarise
from .._stages._order import MANY_SUBSPACES
from ..plot._tables import loadings_size
from ._cards import Command, add_cards, add_removal, add_suggestions
from ._objective import in_words
from ._page import Page, Section, new_axes, playable
from ._structure import add_structure

if TYPE_CHECKING:
    from .._models._isa._model import ISA

_MAX_SUBSPACES = 24  # drawn as scatters, or played
_MAX_TRACES = 64
_SECONDS = 20
_PANELS_IN_ROW = 4
_ROUGH = 0.6  # the variance of the steps, if neighbouring rows share half of their own variance
# The summary's columns, with their headings and formats.
_COLUMNS = {
    "size": ("Size", "{}"),
    "share": ("Share", "{:.1%}"),
    "clearest_in": ("Clearest in", "{}"),
    "peak_hz": ("Peak (Hz)", "{:.3g}"),
    "eog": ("EOG", "{:.2f}"),
    "ecg": ("ECG", "{:.2f}"),
    "dependence": ("Dependence left (nats)", "{:.3f}"),
    "stability": ("Stability", "{:.2f}"),
    "looks_like": ("Looks like", "{}"),
}


def _in_python(method: str, parts: Sequence[int | str]) -> str:
    return f"{'cleaned' if method == 'remove' else 'kept'} = model.{method}(X, {list(parts)})"


def separation_page(
    name: str,
    model: "ISA",
    X: Any,
    rate: float | None = None,
    audible: bool = False,
    stability: np.ndarray | None = None,
    *,
    remove: Parts = (),
    command: Command = _in_python,
    suggested: list[Suggestion] | None = None,
) -> Page:
    """Describe a model and the data that it was fitted on. A table leads with its loadings."""
    page = Page(f"Separation of {name}", str(model.verdict_), not model.verdict_.separated)
    excerpt = Excerpt.of(model, X, rate)
    suggested = suggestions(excerpt) if suggested is None else suggested
    table = summarise(model, model.verdict_, excerpt, suggested)
    if len(table) > MANY_SUBSPACES:
        table = table.sort_values("share", ascending=False)
    in_time = bool(excerpt.rate) or (model.temporal_ and _is_smooth(excerpt))
    add_suggestions(page, suggested, command)
    if in_time and np.size(remove):
        add_removal(page, excerpt, remove)
    elif suggested:
        add_removal(page, excerpt, advised(suggested)[0], done=False)
    rated = table if stability is None else table.assign(stability=stability[table.index])
    page.sections.append(_overview(excerpt, rated, "" if suggested else command("remove", [0])))
    if audible and excerpt.rate:
        page.sections.append(_players(excerpt, excerpt.rate))
    if not excerpt.rate:
        _add_loadings(page, model)
    if in_time:
        add_cards(page, excerpt, table)
    _add_scatters(page, model, excerpt.filtered[excerpt.usable])
    if in_time or model.temporal_:
        _add_traces(page, excerpt)
    if excerpt.rate and not excerpt.sensors and not audible:
        _add_loadings(page, model)
    add_structure(page, model, "components")
    ax = plot.convergence(model, ax=new_axes(7, 2.6))
    page.add_figure("What was minimised", f"{in_words(model)} Below is its value at each step.", ax)
    return page


def removal_page(name: str, excerpt: Excerpt, parts: Sequence[int | str]) -> Page:
    """Show what a removal did to a recording."""
    page = Page(f"Cleaning of {name}", f"Removed {', '.join(map(str, parts))}.")
    add_removal(page, excerpt, parts)
    return page


def _is_smooth(excerpt: Excerpt) -> bool:
    """Tell a recording from a table whose rows merely come in batches."""
    sources = excerpt.filtered[excerpt.usable]
    return bool(np.any(np.diff(sources, axis=0).var(axis=0) < sources.var(axis=0) * _ROUGH))


def _overview(excerpt: Excerpt, table: pd.DataFrame, example: str) -> Section:
    caption = (
        f"From {excerpt.n_samples:,} samples of {len(excerpt.names)} channels. The share is the "
        "part of a channel's variance that the subspace explains, averaged over the channels."
    )
    if len(table) > MANY_SUBSPACES:
        caption += " The largest comes first."
    if "eog" in table or "ecg" in table:
        caption += " EOG and ECG are its correlations with such channels."
    if example:
        caption += " Below is how to remove one."
    kinds = table.get("looks_like", pd.Series("", table.index))
    table = table.assign(looks_like=kinds.mask(table["gaussian"] & (kinds == ""), "Gaussian noise"))
    shown = [name for name in _COLUMNS if name in table and (table[name] != "").any()]
    rows: list[dict[str, object]] = [
        {"Subspace": number} | {_COLUMNS[c][0]: _COLUMNS[c][1].format(row[c]) for c in shown}
        for number, row in table.iterrows()
    ]
    return Section("Subspaces", caption, rows, code=example)


def _players(excerpt: Excerpt, rate: float) -> Section:
    model, rows = excerpt.model, excerpt.usable[: round(_SECONDS * rate)]
    sounds = {f"Input ({excerpt.names[0]})": playable(excerpt.samples[rows, 0], rate)}
    for number in range(min(len(model.subspace_dims_), _MAX_SUBSPACES)):
        inside = model.labels_ == number
        heard = excerpt.sources[rows][:, inside] @ model.mixing_[:, inside].T
        sounds[f"Subspace {number}"] = playable(heard[:, heard.std(axis=0).argmax()], rate)
    caption = (
        f"The first {len(rows) / rate:.3g} s of each subspace, in the channel where it is loudest."
    )
    return Section("Listen", caption, sounds=sounds)


def _add_loadings(page: Page, model: "ISA") -> None:
    caption = (
        "How far each column moves, in its own standard deviations, for one of each component: "
        "about their correlation. A label such as 2.0 is the first component of subspace 2."
    )
    page.add_figure("Loadings", caption, plot.loadings(model, ax=new_axes(*loadings_size(model))))


def _add_traces(page: Page, excerpt: Excerpt) -> None:
    labels, sources = excerpt.model.labels_[:_MAX_TRACES], excerpt.filtered[:, :_MAX_TRACES]
    ax = new_axes(11, 0.8 + 0.45 * len(labels))
    plot.time_courses(
        np.nan_to_num(sources), np.bincount(labels).tolist(), rate=excerpt.rate, ax=ax
    )
    caption = (
        f"The first {len(sources):,} samples of {len(labels)} components, one colour a subspace. "
        "A label such as 2.0 is the first component of subspace 2."
    )
    if len(excerpt.usable) < len(sources):
        caption += " Gaps, and what is annotated as bad, are drawn flat."
    page.add_figure("Time courses", caption, ax)


def _add_scatters(page: Page, model: "ISA", sources: np.ndarray) -> None:
    dims = model.subspace_dims_[:_MAX_SUBSPACES]
    n_columns = min(len(dims), _PANELS_IN_ROW if len(dims) <= 8 else 6)
    n_rows = -(-len(dims) // n_columns)
    figure = Figure(figsize=(2.4 * n_columns, 2.6 * n_rows))
    axes = [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(len(dims))]
    plot.scatter(sources[:, : sum(dims)], dims, ax=axes)
    caption = "The first two components of each subspace, or the histogram of a scalar one."
    if len(dims) < len(model.subspace_dims_):
        caption += f" Shown are the first {len(dims)} subspaces."
    page.add_figure("Shapes", caption, figure)
