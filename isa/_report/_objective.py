"""Say what a fit minimised, and with what."""

from typing import Any

import numpy as np

import estimators as est

_ESTIMATES = {
    "KNN": "nearest neighbours",
    "REGO": "a graph on the ranks",
    "GMM": "a Gaussian mixture",
}
_OPTIMISERS = {"lbfgs": "L-BFGS", "adam": "Adam", "sgd": "gradient descent"}


def as_facts(model: Any) -> dict[str, Any]:
    """The objective, its parts' shares of each subspace, and the optimiser, for JSON."""
    return {
        "objective": repr(model.objective_),
        "shares": {name: each.tolist() for name, each in getattr(model, "shares_", {}).items()},
        "optimizer": model.optimizer_,
        "converged": bool(model.converged_),
        "minimised": in_words(model),
    }


def in_words(model: Any) -> str:
    """The same for a reader. An old file may not say what the objective was."""
    past = ", each given its own past" if getattr(model, "temporal_", False) else ""
    optimiser = _OPTIMISERS.get(model.optimizer_, f"the {model.optimizer_} optimiser")
    ending = "It converged." if model.converged_ else "It stopped before it converged."
    estimate = _estimate(getattr(model, "objective_", None), getattr(model, "shares_", {}))
    return (
        f"The fit minimised the information between the subspaces{past}, with {optimiser}. "
        f"{estimate}{ending}"
    )


def _estimate(objective: Any, shares: dict[str, np.ndarray]) -> str:
    if objective is None:
        return ""
    parts = [objective.first, objective.second] if isinstance(objective, est.Blend) else [objective]
    words = [_ESTIMATES.get(type(part).__name__, str(part)) for part in parts]
    if len(shares) == 2:
        words = [
            f"{word} ({np.mean(each):.0%})"
            for word, each in zip(words, shares.values(), strict=True)
        ]
    return f"Their entropies came from {' and '.join(words)}. "
