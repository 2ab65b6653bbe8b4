"""`estimators.independence_test` for causal-learn's PC, FCI and other searches."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from causallearn.utils.cit import CIT_Base, register_ci_test

from estimators import independence_test

from ._options import translate

_NAME = "renyi_isa"


class InformationTest(CIT_Base):
    """A test between columns of `data`, which remembers its answers.

    The options are those of `estimators.independence_test`. A search asks hundreds of questions,
    so by default it takes 499 permutations, stops above 0.1, and extrapolates small p-values.
    With causal-learn's `cache_path`, the answers are kept in that JSON file for the next search.
    """

    def __init__(self, data: np.ndarray, *, cache_path: str | None = None, **options: Any) -> None:
        super().__init__(data)
        self.method = _NAME
        self.options = translate(options, stop_above=0.1)
        self._file = None if cache_path is None else Path(cache_path)
        settings = repr((data.shape, sorted(self.options.items()))).encode()
        values = repr(data.tolist()).encode() if data.dtype == object else data.tobytes()
        self.pvalue_cache = {"data_hash": hashlib.sha256(settings + values).hexdigest()}
        if self._file is not None and self._file.exists():
            kept = json.loads(self._file.read_text("utf-8"))
            if kept.get("data_hash") != self.pvalue_cache["data_hash"]:
                raise ValueError(f"{cache_path} is of other data or options. Name another file.")
            self.pvalue_cache = kept

    def __call__(self, X: int, Y: int, condition_set: Iterable[int] | None = None) -> float:
        """Return the p-value, which does not depend on the order of the columns named."""
        columns = [*sorted((X, Y)), *sorted(() if condition_set is None else condition_set)]
        key = ",".join(map(str, columns))
        answers: dict[str, Any] = self.pvalue_cache
        if key not in answers:
            x, y, z = np.hsplit(self.data[:, columns], [1, 2])
            answers[key] = independence_test(x, y, z if z.size else None, **self.options).pvalue
            self._save()
        return answers[key]

    def _save(self) -> None:
        """Write at every answer: the host's own cache would lose those of its last half minute."""
        if self._file is not None:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            draft = self._file.with_name(f"{self._file.name}.part")
            draft.write_text(json.dumps(self.pvalue_cache), "utf-8")
            draft.replace(self._file)


def register() -> str:
    """Make the test known to causal-learn, and return the name to pass as `indep_test`."""
    register_ci_test(_NAME, InformationTest)
    return _NAME
