"""Measure the tests' level and power, the intervals' coverage, and the grouping of columns.

Usage: python benchmarks/inference.py [SECTION ...]. The sections are level, power, series,
transfer, samples, coverage, groups, wide, speed and memory. `power` and `speed` need tigramite.
"""

import sys
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import signal, stats
from sklearn.metrics import adjusted_rand_score
from tables import table

import estimators as est
import isa

QUICKLY = {"n_permutations": 199, "stop_above": 0.05, "n_jobs": 1}


def blend(z):
    return z.sum(axis=1, keepdims=True) / np.sqrt(z.shape[1])


def both(effect, n_conditions=1, condition=lambda z: z):
    """A null in which x and y are the same function of z and of their own noise."""
    return n_conditions, lambda z, a, b: (effect(z, a), effect(z, b), condition(z))


# Each model has the number of columns of z, and a map from standard normal z, a and b to the data.
NULLS = {
    "tight linear cause": both(lambda z, e: z + e / 10),
    "tight oscillating cause": both(lambda z, e: np.sin(3 * z) + e / 10),
    "step": both(lambda z, e: np.sign(z) + e / 5),
    "shared scale": both(lambda z, e: np.exp(z) * e),
    "rating scales": both(lambda z, e: np.rint(np.rint(z) + e), 1, np.rint),
    "half zeros, 2 conditions": both(lambda z, e: np.maximum(blend(z) + e / 2, 0), 2),
    "product of 2 conditions": both(lambda z, e: z[:, :1] * z[:, 1:] + 0.3 * e, 2),
    "binary, 3 conditions": both(lambda z, e: blend(z) + e / 2 > 0, 3),
    "3 skewed conditions": both(lambda z, e: blend(np.exp(z)) + 0.3 * e, 3, np.exp),
    "5 linear conditions": both(lambda z, e: blend(z) + 0.3 * e, 5),
}
ALTERNATIVES = {
    "linear": (1, lambda z, a, b: (z + a, z + 0.17 * a + b, z)),
    "linear, 5 conditions": (5, lambda z, a, b: (blend(z) + a, blend(z) + 0.17 * a + b, z)),
    "binary": (1, lambda z, a, b: (1.0 * (z + a > 0), 1.0 * (z + 0.35 * a + b > 0), z)),
    "parabola": (1, lambda z, a, b: (z + a, z + 0.2 * a**2 + b, z)),
    "oscillation": (1, lambda z, a, b: (a, z + 0.6 * np.sin(4 * a) + b, z)),
    "scale": (1, lambda z, a, b: (z + a, z + np.exp(0.2 * a) * b, z)),
    "slope that changes sign": (1, lambda z, a, b: (a, 0.25 * np.sign(z) * a + b, z)),
}


def rejections(pvalue, repeats):
    return np.mean([pvalue(np.random.default_rng(seed)) <= 0.05 for seed in range(repeats)])


def on(model, test, n=300):
    width, make = model
    return lambda rng: test(*make(rng.normal(size=(n, width)), *rng.normal(size=(2, n, 1))))


def ours(x, y, z=None, **options):
    return est.independence_test(x, y, z, **QUICKLY | {"estimate": False} | options).pvalue


def cmiknn(x, y, z, **options):
    from tigramite.independence_tests.cmiknn import CMIknn

    return CMIknn(sig_samples=199, **options).run_test_raw(x, y, z)[1]


def level():
    rows = (
        [name, *(rejections(on(m, ours, n), 100) for n in (60, 300))] for name, m in NULLS.items()
    )
    table(["Null", "60 rows", "300 rows"], rows)


def power():
    tests = ours, partial(cmiknn, workers=1)
    rows = ([name, *(rejections(on(m, t), 30) for t in tests)] for name, m in ALTERNATIVES.items())
    table(["Dependence", "independence_test", "CMIknn"], rows)


def series():
    def pvalue(rho, n, conditional, surrogates, rng):
        z, a, b = signal.lfilter([1], [1, -rho], rng.normal(size=(3, n + 500)))[:, 500:]
        return ours(*((z + a, z + b, z) if conditional else (a, b)), surrogates=surrogates)

    kinds = ["permute", "block", "shift"]
    cases = [(0.7, 300, False), (0.98, 1000, False), (0.9, 500, True), (0.98, 500, True)]
    rows = (
        [f"AR({case[0]}), {case[1]} rows" + ", given a third" * case[2]]
        + [rejections(partial(pvalue, *case, kind), 200) for kind in kinds]
        for case in cases
    )
    table(["Independent series", *kinds], rows)


def transfer():
    def slow(rng, rho=0.98):
        return signal.lfilter([1], [1, -rho], rng.normal(size=(2, 900)))[:, 500:]

    def driven(rng, effect, rho=0.98):
        x, y = slow(rng, rho)
        return x, y + signal.lfilter([0, 1], [1, -rho], effect(x))

    def granger(x, y):
        past = np.c_[np.ones(len(y) - 1), y[:-1]]
        without, both = (np.linalg.lstsq(v, y[1:])[1][0] for v in (past, np.c_[past, x[:-1]]))
        return stats.f.sf((without / both - 1) * (len(y) - 4), 1, len(y) - 4)

    def transfer_test(x, y):
        return est.transfer_test(x, y, **QUICKLY, estimate=False).pvalue

    steps = np.arange(400)
    cases = {
        "No transfer: AR(0.98)": slow,
        "No transfer: AR(0.98), seen through noise": lambda rng: (
            slow(rng) + rng.normal(0, 2, (2, 400))
        ),
        "No transfer: random walks": partial(slow, rho=1),
        "No transfer: the target drives the source": lambda rng: driven(rng, lambda x: x / 10)[
            ::-1
        ],
        "No transfer: AR(0.98), the target lost in noise": lambda rng: (
            slow(rng) + rng.normal(0, [[0], [15]], (2, 400))
        ),
        "No transfer: a shared trend and sawtooth": lambda rng: rng.normal(
            steps / 100 + steps % 24 / 8, 0.6, (2, 400)
        ),
        "No transfer: growing seasonal counts": lambda rng: rng.poisson(
            np.exp(steps / 300 + np.sin(steps / 5)), (2, 400)
        ),
        "Weak linear transfer, AR(0.98)": partial(driven, effect=lambda x: x / 25),
        "Weak linear transfer, AR(0.8)": partial(driven, effect=lambda x: x / 10, rho=0.8),
        "Weak linear transfer, white": partial(driven, effect=lambda x: x / 6, rho=0),
        "Transfer of a square, AR(0.5)": partial(driven, effect=lambda x: x**2 / 8, rho=0.5),
    }
    rows = (
        [
            name,
            *(
                rejections(partial(lambda t, d, rng: t(*d(rng)), t, draw), 200)
                for t in (transfer_test, granger)
            ),
        ]
        for name, draw in cases.items()
    )
    table(["Series", "transfer_test", "Granger"], rows)


def samples():
    def pvalue(test, change, rng):
        x, y, noise = rng.normal(size=(3, 150))
        return test(x, change(y, noise)).pvalue

    changes = {
        "none": lambda y, e: y,
        "mean 0.3": lambda y, e: y + 0.3,
        "scale 1.3": lambda y, e: 1.3 * y,
        "two modes": lambda y, e: 0.45 * y + 0.89 * np.sign(e),
    }
    tests = partial(est.two_sample_test, **QUICKLY), stats.ks_2samp
    rows = (
        [k, *(rejections(partial(pvalue, t, c), 200) for t in tests)] for k, c in changes.items()
    )
    table(["Difference", "two_sample_test", "Kolmogorov-Smirnov"], rows)


def coverage():
    def gaussian(r, dim=1):
        def draw(rng):
            x, noise = rng.normal(size=(2, 500, dim))
            return x, r * x + np.sqrt(1 - r**2) * noise

        return draw, -dim / 2 * np.log(1 - r**2)

    def channel(rng):
        x, noise = rng.random((2, 500))
        return x, x + noise / 10

    def row(name, quantity, draw, truth, estimator=None):
        found = [
            est.confidence_interval(
                quantity, *draw(np.random.default_rng(seed)), estimator=estimator, n_jobs=1
            )
            for seed in range(60)
        ]
        low, high, estimate = np.array([(i.low, i.high, i.estimate) for i in found]).T
        covered = (low < truth) & (truth < high)
        return name, truth, estimate.mean() - truth, np.mean(high - low), covered.mean()

    information, plain = est.mutual_information, est.KSG(twin=False)
    cases = [
        ("information, independent", information, *gaussian(0)),
        ("information, correlation 0.8", information, *gaussian(0.8)),
        ("entropy, Gaussian", est.entropy, lambda rng: [rng.normal(size=500)], 1.4189),
        ("divergence, shifted", est.divergence, lambda rng: rng.normal([1, 0], 1, (500, 2)).T, 0.5),
        ("information, 3 + 3 columns, uncorrected", information, *gaussian(0.8, 3), plain),
        (
            "information, uniform channel, uncorrected",
            information,
            channel,
            0.05 + np.log(10),
            plain,
        ),
    ]
    table(["Quantity", "Truth", "Bias", "Width", "Coverage"], (row(*case) for case in cases))


def planted(size, first):
    """A table of 12 columns, whose first depends on the next `size - 1`."""

    def draw(rng):
        values = rng.normal(size=(1000, 12))
        values[:, 0] = first(values[:, 1:size], values[:, 0])
        return values, np.maximum(np.arange(12) - size + 1, 0)

    return draw


def mixed(rng):
    columns = [
        *rng.standard_cauchy((2, 1000)),
        *(rng.random((3, 1000)) < 0.03),
        *rng.integers(1, 6, (3, 1000)),
        *rng.choice(list("abcde"), (2, 1000), p=[0.6, 0.3, 0.07, 0.02, 0.01]),
        *np.where(rng.random((2, 1000)) < 0.3, np.nan, rng.normal(size=(2, 1000))),
    ]
    return pd.DataFrame(dict(enumerate(columns))), range(12)


def parity(rest, noise):
    return np.abs(noise) * np.sign(rest.prod(axis=1))


def modular(rest, noise):
    return (stats.norm.cdf(rest).sum(axis=1) + noise / 20) % 1


def groups():
    def exact(draw, seed):
        values, labels = draw(np.random.default_rng(seed))
        return adjusted_rand_score(labels, isa.FeatureGrouper(n_jobs=1).fit(values).labels_) == 1

    tables = {
        "independent Gaussians": planted(1, lambda rest, e: e),
        "independent, of mixed types with gaps": mixed,
        "one correlation of 0.15": planted(2, lambda rest, e: 0.15 * rest[:, 0] + e),
        "sin(12 x) plus noise": planted(2, lambda rest, e: np.sin(12 * rest[:, 0]) + e),
        "x y / 4 plus noise": planted(3, lambda rest, e: rest.prod(axis=1) / 4 + e),
        "parity of 6": planted(6, parity),
        "noisy sum modulo 1, of 5": planted(5, modular),
    }
    rows = ([k, np.mean([exact(draw, seed) for seed in range(60)])] for k, draw in tables.items())
    table(["Table", "Exactly right"], rows)


def wide():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(5000, 100))
    values[:, 0] = modular(values[:, 1:4], values[:, 0])
    values[:, 4] = parity(values[:, 5:10], values[:, 4])
    values[:, 10:60] += rng.normal(size=(5000, 5)).repeat(10, axis=1)
    labels = np.repeat(range(47), [4, 6] + [10] * 5 + [1] * 40)
    start = time.perf_counter()
    model = isa.FeatureGrouper().fit(values)
    print(f"100 columns by 5000 rows: {time.perf_counter() - start:.0f} s,", end=" ")
    print(f"adjusted Rand index {adjusted_rand_score(labels, model.labels_):.2f},", end=" ")
    print(f"interactions to order {model.max_order_}, parities to {model.max_parity_order_}")


def memory():
    """The peak of a conditional test's arrays, which NumPy reports to `tracemalloc`."""

    def row(n):
        rng = np.random.default_rng(0)
        z = rng.normal(size=(n, 3))
        x, y = np.sin(z).sum(axis=1) + rng.normal(size=(2, n))
        ours(x[:100], y[:100], z[:100])
        tracemalloc.start()
        ours(x, y, z)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return str(n), f"{peak / 1e6:.0f}", peak / n / 1e3

    table(["Rows", "Peak, MB", "kB a row"], map(row, (20_000, 100_000, 200_000)))


def speed():
    def seconds(test):
        work = on(NULLS["tight linear cause"], test, 1000)
        work(np.random.default_rng(0))
        start = time.perf_counter()
        work(np.random.default_rng(1))
        return time.perf_counter() - start

    fast, slow = (
        seconds(partial(ours, stop_above=None, n_jobs=None, estimate=True)),
        seconds(cmiknn),
    )
    print(
        f"1000 rows, 199 permutations: {fast:.3f} s, CMIknn {slow:.1f} s, {slow / fast:.0f} times"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", est.EstimationWarning)
    sections = {
        f.__name__: f
        for f in (level, power, series, transfer, samples, coverage, groups, wide, speed, memory)
    }
    for name in sys.argv[1:] or sections:
        sections[name]()
