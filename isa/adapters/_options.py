"""Turn a host's keywords into those of `estimators.independence_test`."""

import inspect
from typing import Any

from estimators import independence_test

_ALIASES = {
    "sig_samples": "n_permutations",
    "sig_blocklength": "block_length",
    "seed": "random_state",
}
# A search compares p-values with a level that its test is not told, so they must have no floor.
_DEFAULTS = {"n_permutations": 499, "extrapolate": True, "estimate": False}


def translate(options: dict[str, Any], **defaults: Any) -> dict[str, Any]:
    """Rename the hosts' keywords, and refuse an unknown one before the search starts."""
    known = set(inspect.signature(independence_test).parameters) - {"x", "y", "given", "data"}
    renamed = {_ALIASES.get(name, name): value for name, value in options.items()}
    if len(renamed) < len(options):
        twice = next(name for name in options if _ALIASES.get(name) in options)
        raise TypeError(f"{twice} and {_ALIASES[twice]} are the same option. Pass one.")
    if unknown := renamed.keys() - known:
        raise TypeError(
            f"{min(unknown)} is not an option of this test. Choose from {', '.join(sorted(known))}."
        )
    if renamed.get("block_length") is not None:
        defaults["surrogates"] = "block"
    return _DEFAULTS | defaults | renamed
