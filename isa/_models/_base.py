"""What every mixing model does once it can demix rows, and mix some of their sources back."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._core._judgement import Judgement
from .._core._names import Parts, chosen_components
from .._data._runs import Reader


class Model(TransformerMixin, Reader):
    """The base of `ISA`, `ConvolutiveISA` and `JointISA`.

    A model gives `fit`, `_demix`, `_mix`, and in `_saved` the names of what a fit learns.
    """

    _saved: ClassVar[tuple[str, ...]]
    subspace_dims_: tuple[int, ...]
    verdict_: Judgement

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
    def _sets(self) -> list["Model"]:
        """The model of each data set."""
        return [self]

    def _by_set(self, X: Any, function: Callable[["Model", Any], Any]) -> Any:
        """Call `function` with each data set's model and its part of `X`."""
        check_is_fitted(self)
        return function(self, X)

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

    def project(self, X: Any, subspaces: Parts) -> Any:
        """Return what the numbered subspaces contribute to each column of `X`.

        Unlike the sources, this does not depend on the arbitrary basis inside a subspace. The
        arguments and the result's type are as in `remove`.
        """
        return self._at_sensors(X, subspaces, lambda rows, part: part)

    def remove(self, X: Any, subspaces: Parts) -> Any:
        """Return `X` less what the numbered subspaces contribute. Removing none changes nothing.

        A string names a single component: ``remove(X, [0, "3.1"])``. An MNE ``Raw``, ``Epochs`` or
        ``Evoked`` comes back as a copy, with its other channels untouched. Anything else comes back
        as an array, or as the data frame that `set_output` asks for.
        """
        return self._at_sensors(X, subspaces, lambda rows, part: np.subtract(rows, part, out=part))

    def _chosen(self, subspaces: Parts) -> np.ndarray:
        return chosen_components(self.labels_, subspaces)

    def _at_sensors(
        self, X: Any, subspaces: Parts, combine: Callable[[np.ndarray, np.ndarray], np.ndarray]
    ) -> Any:
        def of_set(model: Model, x: Any) -> Any:
            chosen = model._chosen(subspaces)
            return model._to_channels(x, lambda rows: combine(rows, model._mix(rows, chosen)))

        return self._by_set(X, of_set)


def warn_of_max_iter(max_iter: int) -> None:
    message = f"The descent stopped at max_iter={max_iter}. Raise max_iter or tol."
    warnings.warn(message, ConvergenceWarning, stacklevel=3)


def optimizer_name(params: dict[str, Any]) -> str:
    """An Optax optimiser has no name, and cannot be saved."""
    return name if isinstance(name := params.get("optimizer", "lbfgs"), str) else "custom"
