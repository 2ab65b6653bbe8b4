"""Volumes inside the unit cube, where ranks live."""

import numpy as np


def clipped_log_volume(centres: np.ndarray, half_widths: np.ndarray) -> np.ndarray:
    """Return the log volume of the part of each box that lies inside the unit cube."""
    reach = half_widths[:, None]
    return np.log(np.minimum(centres + reach, 1) - np.maximum(centres - reach, 0)).sum(axis=1)
