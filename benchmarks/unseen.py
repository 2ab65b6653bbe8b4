"""Print the default information's error on tasks that played no part in its design.

Usage: python benchmarks/unseen.py [--seeds N]. An error is the mean of the estimate less the truth.
"""

import argparse
import time
import warnings

import numpy as np
from tables import table
from unseen_tasks import TASKS

import estimators as est


def kraskov(x, y, z, rng):
    """The textbook estimator, on standardised columns with a trace of noise to break ties."""
    x, y, z = (
        v if v is None else v / (v.std(axis=0) + 1e-9) + rng.normal(0, 1e-10, v.shape)
        for v in (x, y, z)
    )
    return est.mutual_information(x, y, given=z, estimator=est.KSG(twin=False, prepare=False))


def measure(task, seed):
    """Return the truth, both errors, whether the default warned, and its processor time."""
    x, y, z, truth = task(rng := np.random.default_rng(seed))
    start = time.process_time()
    with warnings.catch_warnings(record=True, action="always") as caught:
        default = est.mutual_information(x, y, given=z)
    seconds = time.process_time() - start
    with warnings.catch_warnings(action="ignore"):
        return truth, default - truth, kraskov(x, y, z, rng) - truth, bool(caught), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    found = np.array([[measure(task, seed) for seed in seeds] for task in TASKS.values()])
    rows = [
        [
            name,
            *runs.mean(axis=0)[:3],
            f"{runs[:, 3].sum():.0f} of {len(runs)}",
            f"{runs[:, 4].mean():.0f}",
        ]
        for name, runs in zip(TASKS, found, strict=True)
    ]
    rows.append(["Mean absolute error", "", *np.abs(found[..., 1:3]).mean(axis=(0, 1)), "", ""])
    table(["Task", "Truth", "Default", "Kraskov", "Warned", "Seconds"], rows)
    errors, warned = found[..., 1], found[..., 3] > 0
    print(f"\nLargest overestimate: {errors.max():.2f}. Warned of {warned[errors < -0.2].sum()} in")
    print(
        f"{np.sum(errors < -0.2)} that are over 0.2 too low, and of {warned[errors > -0.1].sum()}"
    )
    print(f"in {np.sum(errors > -0.1)} that are under 0.1 too low.")


if __name__ == "__main__":
    main()
