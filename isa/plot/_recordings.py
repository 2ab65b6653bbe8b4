"""Pictures that tell what a subspace of a recording is, and what removing it does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from .._core._names import Parts, chosen_components
from .._data._raw import channel_types
from .._models._inspect import Excerpt
from .._models._inspect._positions import sensors
from .._models._matrix import MatrixModel
from ._style import axes_or_new, colour, label_heights, label_ticks, quantity

Panels = Sequence[Axes] | np.ndarray | None

_MOST_MAPS, _MOST_TRACES, _MOST_BARS = 3, 6, 8
_UNITS = {"mag": "T", "grad": "T/m", "csd": "V/m²", "hbo": "M", "hbr": "M"}  # MNE's, by type
_UNITS |= dict.fromkeys(["eeg", "eog", "ecg", "emg", "seeg", "ecog", "dbs"], "V")
_STRETCH_SECONDS = 10
_STRETCH_ROWS = (1000, 5000)  # without a rate, and at most
# Of power on a spectrum's axis: a flat one should look flat, and a stop band should squash nothing.
_DECADES = (2, 6)


def scalp_map(model: MatrixModel, info: Any, subspace: int, *, ax: Axes | None = None) -> Axes:
    """Draw the pattern on the head of each of a subspace's first three components.

    Under each map is what its deepest red stands for, when the component is one standard deviation.
    `info` is the recording or its ``mne.Info``. EEG channels with no positions are placed by their
    names in the 10-05 system. Of several types, the map shows EEG, or else magnetometers.
    """
    info = getattr(info, "info", info)
    found = sensors(info, model._channels_in(info))
    if found is None:
        raise ValueError("Too few channels have positions. Give them some with raw.set_montage.")
    return _draw_maps(model, found, _components(model, subspace), axes_or_new(ax, 6, 2.2))


def spectrum(
    model: MatrixModel, X: Any, subspace: int, *, rate: float | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the mean power spectrum of a subspace's components in the recording `X`."""
    frequencies, power = (excerpt := Excerpt.of(model, X, rate)).source_spectra
    ax = axes_or_new(ax, 5, 3)
    components = _components(model, subspace)
    mean = power[:, components].mean(axis=1)
    ax.plot(frequencies[1:], mean[1:], color=colour(model.labels_[components[0]]), linewidth=1)
    return _as_spectrum(ax, excerpt)


def card(
    model: MatrixModel, X: Any, subspace: int, *, rate: float | None = None, ax: Panels = None
) -> np.ndarray:
    """Draw where a subspace is, its spectrum, and the stretch of `X` in which it is largest.

    Like `spectrum`, it shows the sources as the fit saw them, after any ``highpass``.

    Parameters
    ----------
    model : ISA
    X : MNE Raw or Epochs, data frame or array
        The recording. Without sensors' positions, bars of the loadings replace the scalp maps.
    subspace : int
    rate : float, optional
        Samples a second, if `X` does not say. Without any, the axes count samples.
    ax : sequence of three Axes, optional

    Returns
    -------
    ndarray of Axes, shape (3,)
    """
    excerpt, components = Excerpt.of(model, X, rate), _components(model, subspace)
    where, frequency, time = axes = _panels(ax, [3, 3, 6], 2.2)
    if excerpt.sensors:
        _draw_maps(model, excerpt.sensors, components, where, excerpt.info is not None)
    else:
        _draw_bars(excerpt, components, where)
    spectrum(model, excerpt, subspace, ax=frequency)
    shown = components[:_MOST_TRACES]
    rows = _stretch(excerpt, excerpt.filtered[:, components])
    names = [model.component_names_[i] for i in shown]
    shade = colour(model.labels_[components[0]])
    _draw_lanes(time, excerpt, rows, names, {shade: excerpt.filtered[:, shown]}, [""] * len(shown))
    return axes


def before_after(
    model: MatrixModel, X: Any, subspaces: Parts, *, rate: float | None = None, ax: Panels = None
) -> np.ndarray:
    """Draw the channels that a removal changes most, and all the channels' mean spectrum.

    Red is before and black is after. The arguments are those of `ISA.remove` and of `card`, with
    two axes.
    """
    excerpt = Excerpt.of(model, X, rate)
    time, frequency = axes = _panels(ax, [8, 4], 3.6)
    scale, removed = np.where(model.scale_ > 0, model.scale_, 1), excerpt.part(subspaces)
    before = np.where(np.isnan(removed), np.nan, excerpt.samples)
    versions = {"C3": before, "black": before - removed}
    changes = removed[excerpt.usable].std(axis=0) / scale
    changed = np.argsort(-changes, kind="stable")[:_MOST_TRACES]
    names = [excerpt.names[j] for j in changed]
    traces = {shade: values[:, changed] for shade, values in versions.items()}
    rows = _stretch(excerpt, removed / scale)
    _draw_lanes(time, excerpt, rows, names, traces, _units(excerpt.info, names))
    for label, (shade, values) in zip(("before", "after"), versions.items(), strict=True):
        frequencies, power = excerpt.spectrum(values / scale)
        frequency.plot(frequencies[1:], power[1:].mean(axis=1), color=shade, lw=1, label=label)
    _as_spectrum(frequency, excerpt).legend(frameon=False)
    return axes


def _components(model: MatrixModel, subspace: int) -> np.ndarray:
    return np.flatnonzero(chosen_components(model.labels_, subspace))


def _units(info: Any, names: list[str]) -> list[str]:
    types = [""] * len(names) if info is None else channel_types(info, names)
    return [_UNITS.get(kind, "") for kind in types]


def _panels(ax: Panels, widths: list[int], height: float) -> np.ndarray:
    if ax is None:
        from matplotlib import pyplot

        size = (sum(widths), height)
        ax = pyplot.subplots(
            1, len(widths), width_ratios=widths, figsize=size, layout="constrained"
        )[1]
    axes = np.ravel(np.array(ax, dtype=object))
    if len(axes) != len(widths):
        raise ValueError(f"This picture needs {len(widths)} axes, got {len(axes)}.")
    return axes


def _draw_maps(
    model: MatrixModel,
    found: tuple[Any, np.ndarray],
    components: np.ndarray,
    ax: Axes,
    in_si: bool = True,
) -> Axes:
    from mne.viz import plot_topomap

    (info, places), shown = found, components[:_MOST_MAPS]
    ax.set_axis_off()
    for i, component in enumerate(shown):
        head = ax.inset_axes((i / len(shown), 0, 1 / len(shown), 1))
        pattern = model.mixing_[places, component]
        limit = abs(pattern).max()
        low = 0 if "grad" in info else -limit  # MNE draws the strength of a pair of gradiometers.
        plot_topomap(pattern, info, axes=head, contours=0, vlim=(low, limit), show=False)
        scale = f"red is {quantity(limit, _units(info if in_si else None, info.ch_names[:1])[0])}"
        head.text(0.5, 0, scale, transform=head.transAxes, ha="center", va="top", fontsize=7)
        if len(components) > 1:
            head.set_title(model.component_names_[component], fontsize=9)
    return ax


def _draw_bars(excerpt: Excerpt, components: np.ndarray, ax: Axes) -> None:
    model = excerpt.model
    shares = model._variance_shares[:, components].sum(axis=1)
    clearest = np.argsort(-shares, kind="stable")[:_MOST_BARS]
    ax.barh(range(len(clearest)), shares[clearest], color=colour(model.labels_[components[0]]))
    label_ticks(ax.yaxis, [excerpt.names[j] for j in clearest])
    ax.set(xlabel="share of the channel's variance")
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)


def _as_spectrum(ax: Axes, excerpt: Excerpt) -> Axes:
    unit = "Hz" if excerpt.rate else "cycles a sample"
    ax.set(yscale="log", xlabel=f"frequency ({unit})", ylabel="power", xmargin=0)
    low, high = ax.get_ylim()
    ax.set_ylim(np.clip(low, high / 10 ** _DECADES[1], high / 10 ** _DECADES[0]), high)
    ax.yaxis.set_minor_locator(NullLocator())
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _stretch(excerpt: Excerpt, values: np.ndarray) -> slice:
    """Choose the rows around the largest excursion."""
    wanted = _STRETCH_SECONDS * excerpt.rate if excerpt.rate else _STRETCH_ROWS[0]
    length = int(min(max(wanted, _STRETCH_ROWS[0] / 4), _STRETCH_ROWS[1], len(values)))
    kept = values[excerpt.usable]
    peak = excerpt.usable[np.sum((kept - kept.mean(axis=0)) ** 2, axis=1).argmax()]
    start = int(np.clip(peak - length // 2, 0, len(values) - length))
    return slice(start, start + length)


def _draw_lanes(
    ax: Axes,
    excerpt: Excerpt,
    rows: slice,
    names: list[str],
    versions: dict[str, np.ndarray],
    units: list[str],
) -> None:
    """Draw columns one below another. Each colour's version is on the scale of the first."""
    time = np.arange(rows.start, rows.stop) / (excerpt.rate or 1)
    first = next(iter(versions.values()))[rows]
    low, high = np.nanmin(first, axis=0), np.nanmax(first, axis=0)
    for shade, values in versions.items():
        lanes = (values[rows] - (low + high) / 2) / np.where(high > low, high - low, 1)
        ax.plot(time, np.arange(len(names)) - 0.95 * lanes, color=shade, linewidth=0.6)
    label_ticks(ax.yaxis, names)
    label_heights(ax, high - low, units)
    ax.set(xlabel="time (s)" if excerpt.rate else "sample", xmargin=0)
    ax.set_ylim(len(names) - 0.45, -0.55)
    ax.spines[["top", "right", "left"]].set_visible(False)
