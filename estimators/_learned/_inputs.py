"""The forms in which a variable is shown to a model."""

from collections.abc import Iterator

import numpy as np

from .._core.data import indicators, is_label, midrank_scores
from .._core.whitening import compress_outliers, unit_variance
from ._folds import Folds
from ._screening import screen

_MOST_COMPONENTS = 200
_FITTED_ROWS = 4000
_MOST_INDICATORS = 300  # for all the columns together; pixels would need more, and have an order
_RIDGE = 3  # times columns over rows, the noise in a sample variance: fainter axes stay faint
_FEW_COLUMNS = 12  # up to here every axis is well estimated, and needs no ridge
_UNEVEN = 4  # a leading variance, in standardised columns, at which whitening changes what is seen
_SKEWED = 0.93  # a correlation with its normal scores: a log-normal has 0.8, and a uniform 0.98


def scores(values: np.ndarray) -> np.ndarray:
    """Give each column a normal margin, keeping its ties."""
    return np.column_stack([midrank_scores(column) for column in values.T])


def own_shape(values: np.ndarray) -> np.ndarray:
    """Standardise the columns, which keeps linear mixtures linear."""
    return unit_variance(compress_outliers(values))


def normality(values: np.ndarray) -> np.ndarray:
    """Return the correlation of each column with its normal scores."""
    return np.mean(own_shape(values) * scores(values), axis=0)


def encode(values: np.ndarray) -> np.ndarray:
    """Standardise the columns, take scores of skewed ones, and add indicators of any labels."""
    shaped = np.where(normality(values) < _SKEWED, scores(values), own_shape(values))
    levels = [len(np.unique(column)) * is_label(column) for column in values.T]
    labels = [column for column, count in zip(values.T, levels, strict=True) if count > 2]
    if sum(count for count in levels if count > 2) > _MOST_INDICATORS:
        return shaped
    return unit_variance(np.hstack([shaped, *(indicators(c, _MOST_INDICATORS) for c in labels)]))


class Components:
    """The leading principal components of standardised columns."""

    def __init__(self, columns: np.ndarray) -> None:
        some = columns[:: -(-len(columns) // _FITTED_ROWS)]
        _, lengths, axes = np.linalg.svd(some, full_matrices=False)
        variances = lengths[:_MOST_COMPONENTS] ** 2 / len(some)
        self._variances = variances[variances > 1e-12]
        self._values = columns @ axes[: len(self._variances)].T
        self._ridge = _RIDGE * len(variances) / len(columns) * (len(variances) > _FEW_COLUMNS)

    @property
    def uneven(self) -> bool:
        """Whether a few components hold so much of the variance that both forms are worth a try."""
        return bool(self._variances.max(initial=0) > _UNEVEN)

    def whitened(self) -> np.ndarray:
        """Give every direction the same chance to matter."""
        return self._values / np.sqrt(self._variances + self._ridge)

    def leading(self) -> np.ndarray:
        """Favour the directions that vary most, as suits pixels and a network's activations."""
        return self._values / np.sqrt(self._variances[0]) if self.uneven else self.whitened()


def network_forms(
    x: np.ndarray, y: np.ndarray, folds: Folds
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Name each form in which a network should see the two variables."""
    width, x, y = x.shape[1], encode(x), encode(y)
    of_x, of_y = Components(x), Components(y)
    yield "network", of_x.whitened(), of_y.whitened()
    if of_x.uneven or of_y.uneven:
        yield "network on leading components", of_x.leading(), of_y.leading()
    if 1 < width < x.shape[1]:  # Counts and ratings have an order, which indicators would dilute.
        yield "network on codes as numbers", Components(x[:, :width]).leading(), of_y.whitened()
    if (screened := screen(x, y, folds)) is not None:
        yield "network on screened columns", *screened
