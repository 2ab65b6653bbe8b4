"""The report of a separation."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .. import plot
from ._page import Page, Section, new_axes, playable
from ._structure import add_structure

if TYPE_CHECKING:
    from .._model import ISA

_MAX_VALUES = 4_000_000
_MAX_SUBSPACES = 24  # drawn as scatters, or played
_MAX_TRACES = 64
_CLOSE_UP = 2000  # samples
_SECONDS = 20
_PANELS_IN_ROW = 4


def separation_page(
    name: str,
    model: "ISA",
    samples: pd.DataFrame,
    rate: float | None = None,
    audible: bool = False,
    stability: np.ndarray | None = None,
) -> Page:
    """Describe a model and the samples that it was fitted on."""
    page = Page(f"Separation of {name}", str(model.verdict_), not model.verdict_.separated)
    head = samples.iloc[: _MAX_VALUES // samples.shape[1]]
    sources = np.asarray(model.transform(head))
    caption = (
        f"From {len(samples):,} samples of {samples.shape[1]} channels. The share is the part of a "
        "channel's variance that the subspace explains, averaged over the channels. To take "
        "subspaces out of a recording, give their numbers to isa apply, as in --remove 0,2."
    )
    page.sections.append(Section("Subspaces", caption, _overview(model, list(samples), stability)))
    if audible and rate:
        page.sections.append(_players(model, head.iloc[: round(_SECONDS * rate)], rate))
    if rate or model.temporal_:
        _add_traces(page, "Time courses", model, sources, rate)
        if not audible and len(sources) > 2 * _CLOSE_UP:
            _add_traces(page, "Close-up", model, sources[:_CLOSE_UP], rate)
    _add_scatters(page, model, sources)
    add_structure(page, model, "components")
    ending = "It converged." if model.converged_ else "It stopped before it converged."
    ax = plot.convergence(model, ax=new_axes(7, 2.6))
    what = "entropy given their past" if model.temporal_ else "entropy"
    caption = f"The subspaces' summed {what}, by {model.objective_}, at each step. {ending}"
    page.add_figure("Convergence", caption, ax)
    return page


def _overview(
    model: "ISA", names: list[str], stability: np.ndarray | None
) -> list[dict[str, object]]:
    power = model.mixing_**2
    total = power.sum(axis=1)
    rows = []
    for number, size in enumerate(model.subspace_dims_):
        share = power[:, model.labels_ == number].sum(axis=1) / np.where(total > 0, total, 1)
        row: dict[str, object] = {
            "Subspace": number,
            "Size": size,
            "Share": f"{share.mean():.1%}",
            "Clearest in": ", ".join(names[i] for i in np.argsort(-share)[:3]),
            "Most dependence left (nats)": f"{model.verdict_.dependence[number].max():.3f}",
            "Fitted by": ", ".join(
                f"{name} {shares[number]:.0%}"
                for name, shares in model.shares_.items()
                if shares[number]
            ),
            "Looks Gaussian": "yes" if model.verdict_.gaussian[number] else "no",
        }
        rows.append(row | ({} if stability is None else {"Stability": f"{stability[number]:.2f}"}))
    return rows


def _players(model: "ISA", clip: pd.DataFrame, rate: float) -> Section:
    sounds = {f"Input ({clip.columns[0]})": playable(clip.iloc[:, 0].to_numpy(), rate)}
    for number in range(min(len(model.subspace_dims_), _MAX_SUBSPACES)):
        heard = np.asarray(model.project(clip, [number]))
        sounds[f"Subspace {number}"] = playable(heard[:, heard.std(axis=0).argmax()], rate)
    caption = (
        f"The first {len(clip) / rate:.3g} s of each subspace, in the channel where it is loudest."
    )
    return Section("Listen", caption, sounds=sounds)


def _add_traces(
    page: Page, heading: str, model: "ISA", sources: np.ndarray, rate: float | None
) -> None:
    labels = model.labels_[:_MAX_TRACES]
    ax = new_axes(11, 0.8 + 0.45 * len(labels))
    plot.time_courses(sources[:, :_MAX_TRACES], np.bincount(labels).tolist(), rate=rate, ax=ax)
    caption = (
        f"The first {len(sources):,} samples of {len(labels)} components, one colour a subspace. "
        "The label 2.0 is the first component of subspace 2."
    )
    page.add_figure(heading, caption, ax)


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
