"""How files, pictures and reports name a component."""

import numpy as np


def component_names(labels: np.ndarray) -> list[str]:
    """Call the second component of subspace 3 ``3.1``, and a scalar subspace by its number."""
    sizes = np.bincount(labels)
    return [
        f"{label}.{np.sum(labels[:i] == label)}" if sizes[label] > 1 else str(label)
        for i, label in enumerate(labels)
    ]
