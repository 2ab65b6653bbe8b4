"""Let scikit-learn's searches reach the settings of a frozen dataclass."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self


@dataclass(frozen=True)
class Parameters:
    """A frozen dataclass with scikit-learn's `get_params` and `set_params`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings by name, as scikit-learn expects."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change settings in place, as scikit-learn's searches do to their own clones."""
        known = self.get_params()
        if unknown := params.keys() - known.keys():
            raise ValueError(f"{self!r} has no setting {min(unknown)!r}. It has {list(known)}.")
        vars(self).update(vars(replace(self, **params)))
        return self
