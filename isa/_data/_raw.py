"""MNE's Raw, Epochs and Evoked as runs of rows, and back."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ._spans import Spans

# How MNE, EEGLAB and BrainVision mark the place where two runs were joined.
_EDGES = ("edge", "boundary", "new segment")


def mne_kind(X: Any) -> str | None:
    """Return "BaseRaw", "BaseEpochs" or "Evoked" for those objects, and None for all else."""
    bases = {base.__name__ for base in type(X).__mro__ if base.__module__.startswith("mne.")}
    return next(iter(bases & {"BaseRaw", "BaseEpochs", "Evoked"}), None)


def first_mne(X: Any) -> Any:
    """Return `X`, or the first of a list of runs, if that is one of MNE's objects."""
    first = X[0] if isinstance(X, list | tuple) and X else X
    return first if mne_kind(first) else None


def channels_to_fit(recordings: Sequence[Any], picks: Any) -> list[str]:
    """Pick as MNE's ICA does. By default, take the data channels that are bad in no recording."""
    info = recordings[0].info
    if any(mne_kind(inst) == "Evoked" for inst in recordings):
        raise ValueError("An Evoked is one average, too short to fit. Fit on its Epochs or Raw.")
    if any(not mne_kind(inst) or inst.info["sfreq"] != info["sfreq"] for inst in recordings):
        raise ValueError("The runs must all be MNE objects, with one sampling rate.")
    bads = list(dict.fromkeys(name for inst in recordings for name in inst.info["bads"]))
    names = _picked(info, picks)
    named = [] if picks is None else np.ravel(picks).tolist()
    return [n for n in names if n not in bads or n in named or info.ch_names.index(n) in named]


def good_data_channels(info: Any) -> list[str]:
    return [name for name in _picked(info, None) if name not in info["bads"]]


def samples_of(inst: Any, names: Sequence[str]) -> np.ndarray:
    """Return a copy of these channels: (n_times, n_channels), after n_epochs if there are any."""
    if absent := [name for name in names if name not in inst.ch_names]:
        raise ValueError(f"The recording lacks the channels {absent}.")
    if mne_kind(inst) == "BaseEpochs" and not inst.preload:
        inst = inst.copy().load_data()  # Loading drops epochs, which must not change the user's.
    picks = [inst.ch_names.index(name) for name in names]
    return np.array(inst.get_data(picks)).swapaxes(-1, -2)


def annotated_bad(inst: Any) -> np.ndarray:
    """Number a Raw's samples under an annotation that starts with "bad", as MNE itself does."""
    ranges = [np.arange(start, stop) for start, stop in _annotated(inst, ("bad",))]
    return np.unique(np.hstack([np.zeros(0, int), *ranges]))


def runs_in(inst: Any, n_rows: int) -> Spans:
    """Divide the stacked rows into epochs, or at the edges between a Raw's runs."""
    starts = _annotated(inst, _EDGES)[:, 0]
    if mne_kind(inst) == "BaseEpochs":
        starts = np.arange(0, n_rows, len(inst.times))
    edges = np.unique([0, *starts[starts < n_rows], n_rows])
    return Spans(edges[:-1], edges[1:])


def _annotated(inst: Any, beginnings: tuple[str, ...]) -> np.ndarray:
    """The start and stop of each of a Raw's annotations whose text begins so."""
    if mne_kind(inst) != "BaseRaw":
        return np.zeros((0, 2), int)
    marks = inst.annotations
    chosen = np.array([text.lower().startswith(beginnings) for text in marks.description], bool)
    seconds = np.column_stack([marks.onset, marks.onset + marks.duration]) - inst.first_time
    return np.rint(seconds[chosen] * inst.info["sfreq"]).astype(int).clip(0, inst.n_times)


def projector_names(inst: Any) -> tuple[str, ...]:
    return () if inst is None else tuple(projector["desc"] for projector in inst.info["projs"])


def projected(inst: Any, names: Sequence[str]) -> Any:
    """Apply those of these projectors that are pending, to a copy. Others stay pending."""
    pending = {i: each for i, each in enumerate(inst.info["projs"]) if not each["active"]}
    others = {i: each for i, each in pending.items() if each["desc"] not in names}
    if len(others) == len(pending):
        return inst
    result = inst.copy() if mne_kind(inst) == "Evoked" else inst.copy().load_data()
    if others:
        result.del_proj(list(others))
    result.apply_proj(verbose="error")
    return result.add_proj(list(others.values()), verbose="error") if others else result


def with_samples(inst: Any, names: Sequence[str], function: Callable[..., np.ndarray]) -> Any:
    """Return a copy in which `function` has mapped these channels' rows. All else stays."""
    result = inst.copy()
    if mne_kind(inst) != "Evoked" and not inst.preload:
        result.load_data()
    before = samples_of(result, names)
    after = function(before.reshape(-1, len(names))).reshape(before.shape)
    picks = [result.ch_names.index(name) for name in names]

    def replaced(samples: np.ndarray) -> np.ndarray:
        samples[..., picks, :] = after.swapaxes(-1, -2)
        return samples

    # With fewer picks, MNE 1.8 would still pass all the channels of epochs.
    result.apply_function(
        replaced, np.arange(len(result.ch_names)), channel_wise=False, verbose="error"
    )
    return result


def keeping_baseline(inst: Any, function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Drop an affine map's constant for data that were corrected to a baseline, which so stay."""
    if getattr(inst, "baseline", None) is None:
        return function
    return lambda rows: function(rows) - function(np.zeros(rows.shape))


def channel_types(info: Any, names: Iterable[str]) -> np.ndarray:
    return pd.Series(info.get_channel_types(), info.ch_names)[list(names)].to_numpy(str)


def _picked(info: Any, picks: Any) -> list[str]:
    """Let MNE read `picks`, on a recording of one sample. A channel's name beats a type's."""
    if isinstance(picks, list) and picks and set(picks) <= set(info.ch_names):
        return picks
    import mne

    probe = mne.io.RawArray(np.zeros((len(info.ch_names), 1)), info, verbose="error")
    try:
        names = probe.pick("data" if picks is None else picks, verbose="error").ch_names
    except ValueError as error:
        if picks is not None:
            raise
        raise ValueError(
            "The recording has no data channels, such as EEG or MEG. Set the channels' types, or "
            "name them with picks=."
        ) from error
    types = channel_types(info, names)
    return names if picks is not None else list(np.array(names, object)[types != "ref_meg"])
