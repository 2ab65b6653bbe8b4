"""The optimiser as pure functions: an Optax optimiser on an entropy, over rotations.

For white rows ``z`` and a rotation ``R``, the sources are ``y = z @ R.T``, and the loss is the sum
of the entropies of their blocks. A rotation keeps the joint entropy, so that is the information
between the blocks plus a constant.

`init`, `step` and `fit` are pure JAX, for use under ``jit``, ``vmap`` and ``scan``, in JAX's
default precision and on its default device. `whiten` and `start` run on the host.

Examples
--------
>>> import estimators as est, optax
>>> from isa import datasets, functional, metrics
>>> data = datasets.letters("AB", 500)
>>> white, whitening = functional.whiten(data.X)
>>> start = functional.start(white, (2, 2))
>>> found = functional.fit(white, (2, 2), start, objective=est.KNN(), optimizer=optax.adam(0.02))
>>> metrics.amari_index(found.rotation @ whitening @ data.mixing, 2) < 0.05
True
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from sklearn.utils import check_array

from estimators import Objective
from estimators._core.blas import serial_blas
from estimators._core.blocks import blocks_of
from estimators._core.checks import check_count, check_minimisable
from estimators._core.forks import check_not_forked
from estimators._core.seeds import private_rng

from ._data._batches import Batch
from ._data._spans import Spans
from ._engine import _step
from ._engine._loss import Loss, LossState
from ._engine._mixing._instantaneous import PairwiseRoot, Rotation
from ._engine._precondition import PreconditionedState
from ._engine._step import Optimizer
from ._stages._group import as_sizes
from ._stages._prepare import _whiten
from ._stages._solve import first_rotation

__all__ = ["Result", "State", "fit", "init", "start", "step", "whiten"]

Dims = Sequence[int] | int

# A scan cannot end a round once it has converged, as the host's loop does, so its rounds are short.
_ROUND_STEPS = 20


class State(NamedTuple):
    """What one `step` hands to the next. Only the first two fields are meant to be read."""

    rotation: jax.Array
    """Shape (d, d). The sources are ``white @ rotation.T``, in the order of the blocks."""
    n_steps: jax.Array
    """How many steps led here."""
    optimizer: PreconditionedState
    loss: LossState
    preconditioner: PairwiseRoot


class Result(NamedTuple):
    """The outcome of `fit`."""

    rotation: jax.Array
    """Shape (d, d). The sources are ``white @ rotation.T``, in the order of the blocks."""
    history: jax.Array
    """Shape (n_steps,): the loss before each step. It jumps where a density is fitted anew."""
    state: State
    """From which `step` goes on."""


def whiten(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Centre the rows of `X`, and make its columns uncorrelated and of unit variance.

    Returns
    -------
    white : ndarray, shape (n_samples, rank)
        ``(X - X.mean(axis=0)) @ whitening.T``. Directions with no variance are dropped.
    whitening : ndarray, shape (rank, n_features)
        So ``rotation @ whitening`` demixes `X`.
    """
    X = check_array(X, ensure_min_samples=2, input_name="X")
    found = _whiten.whiten(X, Spans.of_lengths([len(X)]))
    return found.rows.at(np.arange(len(X))), found.matrix


def start(white: Any, dims: Dims, *, random_state: Any = 0) -> np.ndarray:
    """Return the rotation from which `isa.ISA` would descend: ICA's components, grouped.

    `dims` lists the sizes of the subspaces, or is the one size of all. The descent is local, and
    from a random rotation it seldom finds the sources.
    """
    white = check_array(white, dtype=float, ensure_min_samples=2, input_name="white")
    _check_white(white)
    with serial_blas():
        return first_rotation(white, _sizes(dims, white), private_rng(random_state))


def init(
    white: ArrayLike,
    dims: Dims,
    start: ArrayLike,
    *,
    objective: Objective,
    optimizer: Optimizer = "lbfgs",
) -> State:
    """Return the state at the rotation nearest to `start`. The arguments are as in `fit`."""
    check_not_forked()
    check_minimisable(objective)
    loss, batch = _problem(white, dims, objective)
    matrix, d = jnp.asarray(start, float), batch.rows.shape[1]
    if matrix.shape != (d, d):
        raise ValueError(f"start must be a rotation of shape {(d, d)}, got shape {matrix.shape}.")
    with jax.default_matmul_precision("highest"):
        left, _, right = jnp.linalg.svd(matrix)
        rotation, zero = left @ right, jnp.zeros_like(matrix)
        fitted = loss.fit(rotation, batch, 0)
    optimizer_state = _step.init(_step.choose_optimizer(optimizer), rotation).optimizer
    return State(rotation, jnp.int32(0), optimizer_state, fitted, PairwiseRoot(zero, zero, zero))


def step(
    state: State,
    white: ArrayLike,
    dims: Dims,
    *,
    objective: Objective,
    optimizer: Optimizer = "lbfgs",
) -> tuple[State, jax.Array]:
    """Search the graphs, take the gradient, and move. Return the new state and the loss before.

    Every 20 steps, the objective's density, if it has one, and the preconditioner are fitted anew.
    `white` may be another batch of as many rows at each step. The arguments are as in `fit`.
    """
    (loss, batch), rotation = _problem(white, dims, objective), state.rotation
    n_rounds, place = divmod(state.n_steps, _ROUND_STEPS)
    # By default, a GPU multiplies matrices to about three digits.
    with jax.default_matmul_precision("highest"):
        refit = partial(loss.fit, rotation, batch, n_rounds, state.loss)
        fitted = _when((place == 0) & (n_rounds > 0), refit, state.loss)
        found = loss.evaluate(fitted, rotation, batch)
        scores = len(batch.rows) * found.slopes
        precondition = partial(
            Rotation().precondition, rotation, loss.blocks, found.sources, scores
        )
        preconditioner = _when(place == 0, precondition, state.preconditioner)
        moved = _step.step(
            Rotation(),
            _step.choose_optimizer(optimizer),
            _step.Iterate(rotation, state.optimizer),
            found.value,
            found.gradient,
            preconditioner,
            lambda matrix: loss.value(found.state, matrix, batch),
            restart=place == 0,
        )
    state = State(moved.matrix, state.n_steps + 1, moved.optimizer, fitted, preconditioner)
    return state, found.value


def fit(
    white: ArrayLike,
    dims: Dims,
    start: ArrayLike,
    *,
    objective: Objective,
    optimizer: Optimizer = "lbfgs",
    n_steps: int = 60,
) -> Result:
    """Scan `step` from `start`, to minimise the information between the blocks of white rows.

    Parameters
    ----------
    white : array, shape (n_samples, d)
        As from `whiten`. A graph is searched by brute force, at a cost of ``n_samples**2``.
    dims : sequence of int, or int
        The sizes of the subspaces, or the one size of all. It is static under ``jit``, as are the
        keywords.
    start : array, shape (d, d)
        A rotation, such as that from `start`.
    objective : estimators.Objective
        Such as ``KNN(alpha=0.7)``, ``REGO()`` or ``GMM()``. One that JAX cannot trace, such as
        REGO's graphs "matching" and "tsp", takes its steps in a Python loop, outside ``jit``.
    optimizer : optax.GradientTransformation, or {"lbfgs", "adam", "sgd"}
        It works in coordinates where the Fisher information is the identity, so a learning rate
        means the same on any data: try 0.02 for Adam, and up to 1 for plain gradient descent.
    n_steps : int
        Exactly so many are taken.

    Returns
    -------
    Result
    """
    check_count("n_steps", n_steps, 1)
    white, start = jnp.asarray(white, float), jnp.asarray(start, float)
    dims, options = _sizes(dims, white), dict[str, Any](objective=objective, optimizer=optimizer)
    check_minimisable(objective)
    if not isinstance(white, jax.core.Tracer):
        _check_white(np.asarray(white))
    try:
        state, history = _scan(white, dims, start, n_steps, **options)
    except jax.errors.JAXTypeError as error:
        if isinstance(white + start[0], jax.core.Tracer):
            raise TypeError(
                f"JAX cannot trace {objective!r}, which works on the host. Call fit outside jit "
                "and vmap, or take its functions from y.__array_namespace__()."
            ) from error
        state, values = init(white, dims, start, **options), []
        for _ in range(n_steps):
            state, value = step(state, white, dims, **options)
            values.append(value)
        history = jnp.stack(values)
    if not isinstance(history, jax.core.Tracer) and not np.isfinite(history).all():
        raise ValueError(f"The loss is not finite. estimators.check_contrast tests {objective!r}.")
    return Result(state.rotation, history, state)


@partial(jax.jit, static_argnames=("dims", "n_steps", "objective", "optimizer"))
def _scan(
    white: jax.Array, dims: Dims, start: jax.Array, n_steps: int, **options: Any
) -> tuple[State, jax.Array]:
    first = init(white, dims, start, **options)
    return jax.lax.scan(lambda state, _: step(state, white, dims, **options), first, length=n_steps)


def _check_white(white: Any) -> None:
    """Allow for sampling error, as in a batch of white rows."""
    n, d = white.shape
    if not np.allclose(white.T @ white / n, np.eye(d), atol=max(0.2, 5 / n**0.5)):
        raise ValueError(
            "The rows are not white, or not finite. Pass the first result of functional.whiten(X)."
        )


def _problem(white: ArrayLike, dims: Dims, objective: Objective) -> tuple[Loss, Batch]:
    rows: Any = jnp.asarray(white, float)
    return Loss(objective, blocks_of(_sizes(dims, rows))), Batch(rows)


def _sizes(dims: Dims, white: Any) -> tuple[int, ...]:
    if white.ndim != 2 or len(white) <= white.shape[1]:
        raise ValueError(f"white must have more rows than columns, got shape {white.shape}.")
    return as_sizes(dims, white.shape[1], "dims", f"white has {white.shape[1]} columns")


def _when(due: jax.Array, compute: Callable[[], Any], otherwise: Any) -> Any:
    """Branch without tracing where that is possible, so that objectives on the host work too."""
    if isinstance(due, jax.core.Tracer):
        return jax.lax.cond(due, compute, lambda: otherwise)
    return compute() if due else otherwise
