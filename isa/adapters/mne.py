"""A fitted `ISA` as one of MNE's own ICA objects."""

import warnings

import mne
import numpy as np
from mne.preprocessing import ICA
from scipy.linalg import null_space
from sklearn.utils.validation import check_is_fitted

from .._core._names import Parts, chosen_components
from .._data._raw import channel_types
from .._models._hum import split_hum
from .._models._isa._model import ISA
from .._stages._prepare._whiten import RANK_TOLERANCE, pooled_scale


def to_ica(model: ISA, info: mne.Info, exclude: Parts = ()) -> ICA:
    """Return a fitted ``mne.preprocessing.ICA`` with the model's components, in the same order.

    Its ``get_sources`` equals `ISA.transform` and its ``apply`` equals `ISA.remove`, so MNE's
    plots, ``find_bads_eog`` and ICLabel all work. MNE counts components and knows no subspaces:
    its component ``i`` is ``model.component_names_[i]``, of subspace ``model.labels_[i]``.

    Parameters
    ----------
    model : ISA
        Fitted on such a recording, in MNE's units.
    info : mne.Info
        The recording's, for the channels' types and positions.
    exclude : int, str or sequence of them
        The subspaces or components, as in `ISA.remove`, with which ``ica.exclude`` starts.

    Notes
    -----
    MNE can only express a reduction to principal components in which channels of one type share
    their scale. A model that was reduced otherwise (with ``n_components="auto"``, or on a bare
    array) gets further components after its own, which hold some of what it left out.
    """
    check_is_fitted(model)
    exclude, lines = split_hum(exclude, info["sfreq"])
    for mains, _ in lines:
        message = f"MNE's ICA cannot remove a band. Also call model.remove(raw, '{mains:g}Hz')."
        warnings.warn(message, stacklevel=2)
    names = model._channels_in(info)
    if bad := [name for name in names if name in info["bads"]]:
        raise ValueError(
            f"The model uses {bad}, marked as bad here. Interpolate them, or fit again."
        )
    # MNE takes the channels in the recording's order, whatever the order of `ica.ch_names`.
    picks = np.array([info.ch_names.index(name) for name in names])
    order = picks.argsort()
    picked = mne.pick_info(info, picks[order], verbose="error")
    picked["projs"].clear()  # MNE would apply them again, and `remove` does not.
    picked["comps"].clear()

    scale = pooled_scale(model.scale_, channel_types(info, names))[order]
    mixing = model.mixing_[order] / scale[:, None]
    demixing = model.components_[:, order] * scale
    if model.rank_ == len(demixing):  # The data lie in the span of the patterns.
        demixing = np.linalg.pinv(mixing)
    axes, variances, demixing = _principal_form(mixing, demixing)

    ica = ICA(n_components=len(demixing) if len(demixing) > 1 else None, method="infomax")
    ica.method, ica.current_fit, ica.fit_params = "renyi-isa", "raw", {}
    ica.info, ica.ch_names, ica.reject_ = picked, picked.ch_names, None
    ica.n_components_, ica.n_iter_ = len(demixing), model.n_iter_
    ica.pre_whitener_, ica.pca_mean_ = scale[:, None], model.mean_[order] / scale
    ica.pca_components_, ica.pca_explained_variance_ = axes, variances
    ica.unmixing_matrix_, ica.mixing_matrix_ = demixing, np.linalg.inv(demixing)
    ica.exclude = np.flatnonzero(chosen_components(model.labels_, exclude)).tolist()
    ica._update_ica_names()  # as MNE's own reader of EEGLAB's decompositions does
    return ica


def _principal_form(
    mixing: np.ndarray, demixing: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return orthonormal axes, their variances, and a square demixing of the first few.

    Those few span both the patterns and the filters. The demixing's first rows are the filters.
    """
    patterns, singular_values, _ = np.linalg.svd(mixing, full_matrices=False)
    rest = null_space(patterns.T)
    filters = np.linalg.qr(demixing.T).Q
    turn, sines, _ = np.linalg.svd(rest.T @ filters)
    n_more = int(np.sum(sines > RANK_TOLERANCE))
    axes = np.hstack([patterns, rest @ turn]).T
    square = np.eye(len(demixing) + n_more) / singular_values[-1]
    square[: len(demixing)] = demixing @ axes[: len(square)].T
    # The model does not know the variance of what it left out. MNE needs only a positive number.
    variances = np.r_[
        singular_values**2, np.full(rest.shape[1], (RANK_TOLERANCE * singular_values[-1]) ** 2)
    ]
    return axes, variances, square
