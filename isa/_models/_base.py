"""What every mixing model does once it can demix rows, and mix some of their sources back."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._core._judgement import Judgement
from .._core._names import Parts, chosen_components
from .._data import _raw
from .._data._runs import Map, Reader, is_list, rate_of
from ._check import Check
from ._hum import Hum, split_hum
from ._profile import Profile, View

_MOST_APART = 16  # runs in a list that are judged one by one; more are epochs, and are pooled


class Part(NamedTuple):
    """A map from an unbroken run to a part of it, which looks `reach` rows to each side."""

    of: Map
    reach: int


class Model(TransformerMixin, Reader):
    """The base of `ISA`, `ConvolutiveISA` and `JointISA`.

    A model gives `fit`, `_demix`, `_mix`, and in `_saved` the names of what a fit learns. Its
    `fit` ends with `_describe`.
    """

    _saved: ClassVar[tuple[str, ...]] = (
        *("feature_names_in_", "n_features_in_", "subspace_dims_", "verdict_"),
        *("_profile", "_projectors"),
    )
    subspace_dims_: tuple[int, ...]
    verdict_: Judgement
    rate: float | None = None
    _profile: Profile | None = None  # Formats 1 and 2 have none.

    @contextmanager
    def _unchanged_on_error(self) -> Iterator[None]:
        """Keep the last fit whole if another fails, or is interrupted."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _demix(self, rows: np.ndarray) -> np.ndarray:
        """Return the sources of one unbroken run."""
        raise NotImplementedError

    def _mix(self, rows: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        """Return what the components that `chosen` marks contribute to each column of a run."""
        raise NotImplementedError

    @property
    def _reach(self) -> int:
        """How many rows on each side of a row its sources depend on."""
        return 0

    @property
    def _view(self) -> View:
        """How `check` is to see rows."""
        raise NotImplementedError

    @property
    def _sets(self) -> list["Model"]:
        """The model of each data set."""
        return [self]

    def _by_set(self, X: Any, function: Callable[["Model", Any], Any]) -> Any:
        """Call `function` with each data set's model and its part of `X`."""
        check_is_fitted(self)
        return function(self._for(X), X)

    def _for(self, X: Any) -> "Model":
        """The model to use on `X`, which may lack the use of some channels."""
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "verdict_")

    @property
    def labels_(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.subspace_dims_)), self.subspace_dims_)

    @property
    def _n_features_out(self) -> int:
        return sum(self.subspace_dims_)

    def transform(self, X: Any) -> Any:
        """Return the sources, shape (n_samples, n_components).

        Like `project` and `remove`, it gives a list for a list of runs or data sets. For MNE's
        ``Epochs``, the shape is (n_epochs, n_times, n_components).
        """
        return self._by_set(X, lambda model, x: model._to_sources(x, model._demix))

    def project(self, X: Any, subspaces: Parts, *, check: bool = True) -> Any:
        """Return what the numbered subspaces contribute to each column of `X`.

        Unlike the sources, this does not depend on the arbitrary basis inside a subspace. The
        arguments and the result's type are as in `remove`.
        """
        return self._at_sensors(X, subspaces, check, lambda rows, part: part)

    def remove(self, X: Any, subspaces: Parts, *, check: bool = True) -> Any:
        """Return `X` less what the numbered subspaces contribute. Removing none changes nothing.

        An MNE ``Raw``, ``Epochs`` or ``Evoked`` comes back as a copy, with its other channels
        untouched. Anything else comes back as an array, or as the frame that `set_output` asks for.

        Parameters
        ----------
        X : array, data frame, one of MNE's objects, or a list of them
        subspaces : int, str or sequence of them
            "3.1" is the second component of subspace 3. "60Hz" is the hum at that frequency and
            its harmonics, and "60Hz@250" also gives the sampling rate, if `X` does not.
        check : bool
            Refuse rows in which `check` finds a mismatch, as they would be cleaned wrongly.
        """
        return self._at_sensors(X, subspaces, check, lambda x, part: np.subtract(x, part, out=part))

    def check(self, X: Any) -> Check:
        """Judge the model on other rows, with no refit.

        It notices another unit, reference or order of the columns, a code for gaps, and a sensor or
        source that has moved. Offsets, filters and the loudness of each source may differ.
        """
        check_is_fitted(self)
        if any(model._profile is None for model in self._sets):
            raise ValueError("This model's file does not describe its data. Fit it again.")
        found: list[str | None] = []

        def judge(model: Model, x: Any) -> None:
            for each in x if _are_apart(x) else [x]:
                found.append(model._mismatch(model._read_runs(each, reset=False), each))

        self._by_set(X, judge)
        judged = any(each is not None for each in found)
        return Check(next(filter(None, found), ""), self.verdict_, judged)

    def _describe(self, runs: Sequence[np.ndarray], slowest: float | None) -> None:
        """Keep what `check` needs. The arguments are those of `Profile.of`."""
        self._profile = Profile.of(self._view, runs, self.labels_, slowest)

    def _mismatch(self, runs: Sequence[np.ndarray], X: Any = None) -> str | None:
        if self._profile is None:
            return None
        averaged = _raw.mne_kind(_raw.first_mne(X)) == "Evoked"
        return self._profile.mismatch(self._view, runs, averaged)

    def _chosen(self, subspaces: Parts) -> np.ndarray:
        return chosen_components(self.labels_, subspaces)

    def _part(self, runs: Sequence[np.ndarray], parts: Parts, rate: float | None) -> Part:
        """Return the map to these subspaces, and to any hum that they leave in `runs`."""
        subspaces, lines = split_hum(parts, rate or self.rate)
        chosen, hums = self._chosen(subspaces), list[Hum]()

        def part_of(rows: np.ndarray) -> np.ndarray:
            part = self._mix(rows, chosen)
            for hum in hums:
                part += hum(rows - part)
            return part

        for mains, known_rate in lines:
            sample = Hum.sample(runs, known_rate)
            left = replace(sample, rows=sample.rows - part_of(sample.rows))
            hums.append(Hum.of(left, mains, known_rate))
        return Part(part_of, self._reach + sum(hum.reach for hum in hums))

    def _at_sensors(
        self, X: Any, parts: Parts, check: bool, combine: Callable[..., np.ndarray]
    ) -> Any:
        def of_set(model: Model, x: Any) -> Any:
            if _are_apart(x):
                return [of_set(model, run) for run in x]
            runs = model._read_runs(x, reset=False)
            part = model._part(runs, parts, rate := rate_of(x) or self.rate)
            if check and split_hum(parts, rate)[0] and (mismatch := model._mismatch(runs, x)):
                raise ValueError(f"{mismatch} To use the model all the same, pass check=False.")
            del runs
            return model._to_channels(x, lambda rows: combine(rows, part.of(rows)))

        return self._by_set(X, of_set)


def _are_apart(X: Any) -> bool:
    return is_list(X) and len(X) <= _MOST_APART


def warn_of_max_iter(max_iter: int) -> None:
    message = f"The descent stopped at max_iter={max_iter}. Raise max_iter or tol."
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


def optimizer_name(params: dict[str, Any]) -> str:
    """An Optax optimiser has no name, and cannot be saved."""
    return name if isinstance(name := params["optimizer"], str) else "custom"
