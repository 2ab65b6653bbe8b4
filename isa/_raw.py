"""Remove subspaces from an MNE recording."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from mne.io import BaseRaw

    from ._model import ISA


def clean_raw(raw: "BaseRaw", model: "ISA", exclude: Sequence[int]) -> "BaseRaw":
    """Return a copy of an MNE ``Raw`` without some of a model's subspaces.

    The excluded subspaces are subtracted, so whatever the model does not describe stays: other
    channels, annotations, and the directions that ``n_components`` left out.

    Parameters
    ----------
    raw : mne.io.Raw
        The recording. It is not changed.
    model : ISA
        A model fitted on channels of such a recording, in MNE's own units (volts for EEG). If it
        was fitted on a data frame, its channels are found by name. Otherwise they are the good
        data channels: ``raw.copy().pick("data", exclude="bads").get_data().T``.
    exclude : sequence of int
        The subspaces to remove. With none, the copy equals `raw`.
    """
    cleaned = raw.copy().load_data(verbose="error")
    named = hasattr(model, "feature_names_in_")
    if named:
        names = list(model.feature_names_in_)
    else:
        names = raw.copy().pick("data", exclude="bads", verbose="error").ch_names
    if absent := [name for name in names if name not in raw.ch_names]:
        raise ValueError(f"The recording lacks the model's channels {absent}.")
    if len(names) != model.n_features_in_:
        raise ValueError(
            f"The model has {model.n_features_in_} channels, but the recording has {len(names)} "
            "good data channels. Fit on a data frame whose columns are the channels' names."
        )
    warn_of_bad_channels(raw, names)
    picks = [raw.ch_names.index(name) for name in names]
    samples = cleaned.get_data(picks).T
    kept = model.remove(pd.DataFrame(samples, columns=names) if named else samples, exclude)
    cleaned[picks, :] = kept.T
    return cleaned


def warn_of_bad_channels(raw: "BaseRaw", names: Sequence[str]) -> None:
    """Warn if some of the channels that a model is about to use are marked as bad."""
    if bad := [name for name in names if name in raw.info["bads"]]:
        warnings.warn(
            f"The model uses {bad}, marked as bad here, so their noise spreads to the other "
            "channels. Interpolate them first, or fit again without them.",
            stacklevel=3,
        )
