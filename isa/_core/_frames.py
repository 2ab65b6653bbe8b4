"""Return data frames where scikit-learn's `set_output` asks for them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator


def output_container(estimator: BaseEstimator) -> str:
    """What the estimator is set to return: "default", "pandas" or "polars"."""
    own = getattr(estimator, "_sklearn_output_config", {})
    return own.get("transform", get_config()["transform_output"])


def take_columns(estimator: BaseEstimator, X: Any, positions: np.ndarray) -> Any:
    """Return some columns of an array or pandas frame. In a frame, each keeps its type."""
    if not hasattr(X, "iloc"):
        array = np.asanyarray(X)
        if isinstance(X, list) and array.dtype.kind in "US":  # NumPy made text of the numbers.
            array = np.array(X, dtype=object)
        return array[:, positions]
    chosen, container = X.iloc[:, positions], output_container(estimator)
    if container == "polars":
        import polars

        return polars.from_pandas(chosen)
    return chosen.to_numpy() if container == "default" else chosen


def like_input(estimator: BaseEstimator, X: Any, values: np.ndarray) -> Any:
    """Return new values for the columns of `X`: an array, or a frame with its names and index."""
    if (container := output_container(estimator)) == "default":
        return values
    default = [f"x{j}" for j in range(values.shape[1])]
    names = list(getattr(estimator, "feature_names_in_", getattr(X, "columns", default)))
    if container == "polars":
        import polars

        return polars.DataFrame(values, list(map(str, names)), orient="row")
    return pd.DataFrame(values, X.index if hasattr(X, "iloc") else None, names, copy=False)
