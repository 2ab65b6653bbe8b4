"""Name the file that hides our `estimators` package, if there is one."""

from importlib.util import find_spec
from pathlib import Path


def check_estimators() -> None:
    """Raise an ImportError if ``import estimators`` would find somebody else's module."""
    spec = find_spec("estimators")
    ours = Path(__file__).resolve().parents[1] / "estimators"
    if spec and spec.origin and Path(spec.origin).resolve().parent != ours:
        raise ImportError(
            f"{spec.origin} hides the package 'estimators', which is part of renyi-isa. "
            "Rename it, or run from another folder."
        )
