"""Checks of options that several public functions share."""

from numbers import Integral


def check_count(name: str, value: int, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, got {name}={value!r}.")


def check_share(name: str, value: float) -> None:
    if not 0 < value < 1:
        raise ValueError(f"{name} must lie between 0 and 1, got {name}={value!r}.")


def check_minimisable(estimator: object) -> None:
    """Refuse what plainly is no `Objective`, without running it."""
    methods = ("init", "refit", "refresh", "value", "value_and_gradient", "score")
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in methods):
        raise TypeError(
            f"{estimator!r} cannot be minimised. Use estimators.KNN(), REGO() or GMM(), or an "
            "instance of your own subclass of estimators.Objective."
        )
    if type(estimator).__hash__ is None:
        raise TypeError(f"{estimator!r} cannot be hashed. Make it a frozen dataclass.")
