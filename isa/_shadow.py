"""Name the file that hides our `estimators` package, if there is one."""

import sys
from importlib.util import find_spec
from pathlib import Path


def check_estimators() -> None:
    """Raise an ImportError if ``import estimators`` would find somebody else's module."""
    spec = find_spec("estimators")
    ours = Path(__file__).resolve().parents[1] / "estimators"
    if spec and spec.origin and Path(spec.origin).resolve().parent != ours:
        message = (
            f"{spec.origin} hides the package 'estimators', which is part of renyi-isa. "
            "Rename it, or run from another folder."
        )
        # `python -m isa` imports this package before any code of ours can catch an error.
        is_command = sys.argv[:1] == ["-m"] and "isa" in sys.orig_argv
        raise SystemExit(f"isa: error: {message}") if is_command else ImportError(message)
