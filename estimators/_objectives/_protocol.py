"""What an optimiser asks of an entropy."""

from typing import Any, Protocol, runtime_checkable

from .._core.formulas import Array
from .._core.gaussian import gaussian_entropy, gaussian_sample

State = Any  # arrays, nested in tuples at will


@runtime_checkable
class Objective(Protocol):
    """The entropy of one block of columns, whose sum over the blocks `isa.ISA` minimises.

    An objective is a hashable object of settings, such as a frozen dataclass. Whatever it learns
    from the rows `y`, of shape (n, block size) and nearly white, is state that it returns and is
    given back. The state's shapes may depend only on that of `y`, so that nothing recompiles.

    A subclass needs only `value`. `isa.ISA` gives the other methods NumPy arrays, and
    `isa.functional` gives them JAX's. It may also set two attributes:

    ``robust``
        If true, every outlier is left out of the fit, and not only those that no source explains.
    ``traceable``
        If true, `refresh` takes JAX arrays, so that ``ISA(backend="jax")`` keeps rows on a GPU.

    `check_contrast` tests an implementation.
    """

    def init(self, y: Array) -> State:
        """Fit whatever holds for many steps, such as a density."""
        return ()

    def refit(self, state: State, y: Array) -> State:
        """Fit that again after a round of steps, going on from `state`."""
        return self.init(y)

    def refresh(self, state: State, y: Array) -> State:
        """Find whatever holds only for these very rows, such as their neighbours."""
        return state

    def value(self, state: State, y: Array) -> Array:
        """Return the entropy, up to a constant, as a scalar that JAX can differentiate in `y`."""

    def value_and_gradient(self, state: State, y: Array) -> tuple[Array, Array]:
        """Return `value` and its gradient in `y`. Override JAX's only with a faster equal."""
        from ._autodiff import value_and_gradient

        return value_and_gradient(self, state, y)

    def score(self, state: State, y: Array) -> Array:
        """Return the entropy in nats, fit to compare blocks of different sizes.

        It decides between groupings, repairs and restarts. By default the constant in `value` is
        measured on a Gaussian sample of the same shape.
        """
        gaussian = y.__array_namespace__().asarray(gaussian_sample(*y.shape), dtype=y.dtype)
        own = self.value(self.refresh(state, y), y)
        reference = self.value(self.refresh(self.init(gaussian), gaussian), gaussian)
        return own - reference + gaussian_entropy(y.shape[1]) + merge_penalty(*y.shape)


def merge_penalty(n_rows: int, dim: int) -> float:
    """Charge each merge about two standard errors of a graph's entropy, which noise cannot pay."""
    return 2 * (dim - 1) / n_rows**0.5
