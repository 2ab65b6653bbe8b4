"""What the code that reads a model's input, or describes its result, asks of the model."""

from typing import Any, Protocol


class FittedModel(Protocol):
    """A model with scikit-learn's fitted attributes, which exist only once it is fitted."""

    feature_names_in_: Any
    n_features_in_: int

    def __getattr__(self, name: str) -> Any: ...
