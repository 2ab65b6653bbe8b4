"""Refuse to use JAX in a process that was forked after JAX started, where it would hang."""

import os
import sys

_threads_lost = False


def check_not_forked() -> None:
    """Call this before using JAX. A fork copies its locks and queues, but not its threads."""
    if _threads_lost:
        raise RuntimeError(
            "This process was forked after JAX had started, so JAX would hang here. Spawn the "
            "workers instead, with multiprocessing.get_context('spawn') or joblib's default "
            "backend."
        )


def _note_fork() -> None:
    global _threads_lost
    # JAX has no public way to ask whether it has started without starting it.
    _threads_lost = bool(getattr(sys.modules.get("jax._src.xla_bridge"), "_backends", None))


if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    os.register_at_fork(after_in_child=_note_fork)
