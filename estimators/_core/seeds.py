"""Turn a user's `random_state` into a generator."""

import numpy as np

Seed = int | np.random.Generator | np.random.SeedSequence | None


def private_rng(random_state: Seed) -> np.random.Generator:
    """Return a generator that does not replay the numbers that users draw from the same seed."""
    return np.random.default_rng([*np.random.default_rng(random_state).integers(2**32, size=4)])
