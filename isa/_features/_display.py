"""Show a fitted estimator in a notebook as its table."""

from html import escape
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator


class ShownAsTable(BaseEstimator):
    """Until it is fitted, it is shown as scikit-learn's diagram."""

    def to_frame(self) -> pd.DataFrame:
        raise NotImplementedError

    @property
    def _repr_html_(self) -> Any:
        return self._html if hasattr(self, "n_samples_") else super()._repr_html_

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return bundle | ({"text/html": self._html()} if hasattr(self, "n_samples_") else {})

    def _html(self) -> str:
        table = self.to_frame().to_html(
            max_rows=60, float_format="{:.3g}".format, na_rep="", border=0
        )
        return f"<div><code>{escape(repr(self))}</code>{table}</div>"
