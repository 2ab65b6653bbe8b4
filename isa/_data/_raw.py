"""MNE's Raw, Epochs and Evoked as runs of rows, and back."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

_NOTABLE_SHIFT = 0.05  # of the data's root mean square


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


def warn_of_bad_channels(info: Any, names: Sequence[str]) -> None:
    """Warn if some of the channels that a model is about to use are marked as bad."""
    if bad := [name for name in names if name in info["bads"]]:
        warnings.warn(
            f"The model uses {bad}, marked as bad here, so their noise spreads to the other "
            "channels. Interpolate them first, or fit again without them.",
            stacklevel=3,
        )


def samples_of(inst: Any, names: Sequence[str]) -> np.ndarray:
    """Return a copy of these channels: (n_times, n_channels), after n_epochs if there are any."""
    if absent := [name for name in names if name not in inst.ch_names]:
        raise ValueError(f"The recording lacks the channels {absent}.")
    if mne_kind(inst) == "BaseEpochs" and not inst.preload:
        inst = inst.copy().load_data()  # Loading drops epochs, which must not change the user's.
    picks = [inst.ch_names.index(name) for name in names]
    return np.array(inst.get_data(picks)).swapaxes(-1, -2)


def annotated_bad(inst: Any) -> np.ndarray | None:
    """Mark a Raw's samples under an annotation that starts with "bad", as MNE itself does."""
    if mne_kind(inst) != "BaseRaw":
        return None
    marked = np.isnan(inst.get_data([0], reject_by_annotation="NaN", verbose="error")[0])
    return marked & ~np.isnan(inst.get_data([0])[0]) if marked.any() else None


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


def warn_of_baseline(inst: Any, names: Sequence[str], shift: np.ndarray) -> None:
    """Warn if a constant `shift` of each channel spoils a baseline correction."""
    if getattr(inst, "baseline", None) is None:
        return
    sizes = np.sqrt(np.mean(samples_of(inst, names).reshape(-1, len(names)) ** 2, axis=0))
    if np.any(np.abs(shift) > _NOTABLE_SHIFT * sizes):
        warnings.warn(
            "These data were corrected to a baseline, which the mean of the fitted data now "
            "shifts. Call apply_baseline on the result.",
            stacklevel=3,
        )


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
