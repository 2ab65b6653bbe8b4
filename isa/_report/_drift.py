"""The report on what changed between two tables."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from estimators import ColumnChange, TableComparison

from ..plot._style import label_ticks
from ._page import Page, Section, new_axes

_MOST_PICTURES, _MOST_PAIRS = 60, 20
_SIDES = {"old": "0.55", "new": "C1"}


def drift_page(name: str, found: TableComparison) -> Page:
    """Give the verdicts, rank the columns, and draw those that changed."""
    page = Page(f"Drift of {name}", str(found), doubtful=found.drifted)
    caption = (
        "From {:,} old and {:,} new rows. The size of a change is Jensen and Shannon's divergence, "
        "from 0 for equal laws to 0.69 nats for laws with nothing in common. With many rows, even "
        "a slight change is significant. The p-values allow for the number of columns."
    ).format(*found.n_samples)
    page.sections.append(Section("Inputs", caption, _rows(found)))
    if found.pairs:
        caption = "The rank correlation of these columns changed, the clearest first."
        pairs = [{"Column": a, "With": b} for a, b in found.pairs[:_MOST_PAIRS]]
        page.sections.append(Section("Correlations", caption, pairs))
    if found.target:
        caption = (
            f"{_describe(found.target)} Other inputs can move the target as well as another law "
            "can. The verdict above tells the two apart."
        )
        page.add_figure(f"The target alone: {found.target.name}", caption, _picture(found.target))
    if changed := [column for column in found.columns if column.name in found.different]:
        caption = "The share of each table's rows. The outer bars of a histogram hold its tails."
        caption += f" The first {_MOST_PICTURES} are drawn." * (len(changed) > _MOST_PICTURES)
        page.sections.append(Section("Changed inputs", caption))
    for column in changed[:_MOST_PICTURES]:
        page.add_figure(str(column.name), _describe(column), _picture(column), card=True)
    return page


def _rows(found: TableComparison) -> list[dict[str, object]]:
    return [
        {
            "Column": column.name,
            "Size (nats)": f"{column.jensen_shannon:.4f}",
            "p-value": f"{pvalue:.2g}" if pvalue >= 1e-9 else "< 1e-09",
            "Changed": "yes" if pvalue <= found.level else "",
            "Old to new": str(column),
        }
        for column, pvalue in zip(found.columns, found.adjusted_pvalue, strict=True)
    ]


def _describe(column: ColumnChange) -> str:
    return "; ".join(filter(None, [f"Size {column.jensen_shannon:.4f} nats", str(column)])) + "."


def _picture(column: ColumnChange) -> Axes:
    """Draw both tables' shares of each category or range of values, and of gaps."""
    ax = new_axes(8, 2)
    if column.bars.dtype.kind == "U":
        names = [*column.bars, *["(gap)"] * any(column.gaps)]
        shares = np.column_stack([column.shares, column.gaps])[:, : len(names)]
        for heights, offset, (side, colour) in zip(
            shares, (-0.2, 0.2), _SIDES.items(), strict=True
        ):
            ax.bar(np.arange(len(names)) + offset, heights, 0.4, color=colour, label=side)
        label_ticks(ax.xaxis, names, rotation=90 * (len(names) > 6))
    else:
        for heights, gaps, (side, colour) in zip(
            column.shares, column.gaps, _SIDES.items(), strict=True
        ):
            label = side + f", with {gaps:.1%} gaps" * any(column.gaps)
            ax.stairs(heights, column.bars, fill=True, alpha=0.55, color=colour, label=label)
        if column.medians is None:  # Dates count from an origin of their own.
            ax.set_xticks([])
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    ax.spines[["top", "right"]].set_visible(False)
    return ax
