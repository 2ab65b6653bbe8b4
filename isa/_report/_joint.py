"""The report of linked data sets."""

from typing import TYPE_CHECKING

import numpy as np

from ..plot._style import label_ticks
from ._objective import in_words
from ._page import Page, Section, new_axes

if TYPE_CHECKING:
    from .._models._joint._model import JointISA


def joint_page(names: list[str], model: "JointISA") -> Page:
    """Describe a model of the data sets with these names."""
    verdict = model.verdict_
    page = Page(f"Separation of {', '.join(names)}", str(verdict), not verdict.separated)
    rows = []
    for source, links in enumerate(model.links_):
        first, second = np.unravel_index(links.argmax(), links.shape)
        row: dict[str, object] = {"Source": source}
        if len(names) > 1:
            row["Strongest link (nats)"] = f"{links.max():.2f}, sets {first + 1} and {second + 1}"
        row["Most dependence left (nats)"] = f"{verdict.dependence[source].max():.3f}"
        rows.append(
            row
            | {f"Clearest in set {k + 1}": _clearest(model, k, source) for k in range(len(names))}
        )
    minimised = Section("What was minimised", in_words(model))
    if len(names) == 1:
        caption = "model.remove takes sources out by number."
        page.sections += [Section("Sources", caption, rows), minimised]
        return page
    caption = (
        "A source has components in each data set. Where its link is near 0, nothing ties those "
        "together. To take sources out, give their numbers to isa apply, as in --remove 0,2."
    )
    page.sections.append(Section("Sources", caption, rows))

    ax = new_axes(3 + 0.4 * len(names), 1.5 + 0.3 * len(rows))
    ax.figure.colorbar(ax.imshow(model.links_.max(axis=2), vmin=0, aspect="auto"), label="nats")
    label_ticks(ax.xaxis, names, rotation=90)
    label_ticks(ax.yaxis, [f"source {number}" for number in range(len(rows))])
    page.add_figure("Links", "Each source's strongest dependence from a set to any other.", ax)
    page.sections.append(minimised)
    return page


def _clearest(model: "JointISA", k: int, source: int) -> str:
    """Name the column of set `k` of whose variance the source explains most."""
    power = abs(model.mixing_[k]) ** 2
    own = power[:, model.labels_[: power.shape[1]] == source].sum(axis=1)
    shares, names = own / np.where(own > 0, power.sum(axis=1), 1), model.columns_[k]
    if not shares.any():
        return "absent"
    return f"{names[shares.argmax()] if names else shares.argmax() + 1} ({shares.max():.0%})"
