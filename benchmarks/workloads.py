"""The timed work. Each entry builds its data and returns (work, error of the work's result).

Usage: python benchmarks/workloads.py WORKLOAD TOOL SIZE. It prints one measurement as JSON.
"""

import json
import resource
import sys
import time
import warnings

import numpy as np

CORRELATION = 0.6


def information(tool, n, conditional=False):
    x, noise, z = np.random.default_rng(0).standard_normal((3, n))
    y = CORRELATION * x + np.sqrt(1 - CORRELATION**2) * noise
    z = z if conditional else None

    def work():
        if tool == "scikit-learn":
            from sklearn.feature_selection import mutual_info_regression

            return mutual_info_regression(x[:, None], y, n_jobs=-1, random_state=0)[0]
        if tool == "ennemi":
            import ennemi

            return ennemi.estimate_mi(y, x, cond=z).item()
        import estimators as est

        plain = {"estimator": est.KSG(k=3, twin=False)} if tool == "KSG(k=3, twin=False)" else {}
        return est.mutual_information(x, y, given=z, **plain)

    return work, lambda value: abs(value + np.log(1 - CORRELATION**2) / 2)


def conditional(tool, n):
    return information(tool, n, conditional=True)


def test(tool, n):
    x, y, z = np.random.default_rng(0).standard_normal((3, n, 1))

    def work():
        if tool == "tigramite":
            from tigramite.independence_tests.cmiknn import CMIknn

            return CMIknn(sig_samples=199).run_test_raw(x, y, z)
        import estimators as est

        return est.independence_test(x, y, given=z, n_permutations=199)

    return work, lambda result: None


def separation(tool, problems):
    from problems import error, fastica, picard, standard_recipe

    import isa

    def solve(data):
        if tool in ("FastICA and grouping", "Picard and grouping"):
            return standard_recipe(data, fastica if "FastICA" in tool else picard), None
        model = isa.ISA("auto" if "auto" in tool else data.subspace_dims).fit(data.X)
        return model.components_, model.subspace_dims_

    def score(results):
        errors = [error(m, data, dims) for (m, dims), data in zip(results, problems, strict=True)]
        return np.exp(np.mean(np.log(errors)))

    return lambda: [solve(data) for data in problems], score


def suite(tool, seed):
    from problems import ORDINARY

    problems = [draw(np.random.default_rng(seed)) for draw in ORDINARY.values()]
    return separation(tool, problems)[0], lambda results: None  # separation.py has their errors


def rows(tool, n):
    from isa import datasets

    return separation(tool, [datasets.letters("ABCD", n)])


def channels(tool, width):
    from isa import datasets

    alphabet = "ABCDEFGHJKLMNOPQRSTUVWXYZ2345679abcdefghkmnopqrstuvwxyz8&@#?%£§¥"
    return separation(tool, [datasets.letters(alphabet[: width // 2], 20_000)])


def eeg(tool, path):
    """The error is the dependence left, in nats, plus a constant of the recording."""
    from problems import picard
    from scipy.stats import differential_entropy

    import isa

    X = np.fromfile(path, "<f4").reshape(-1, 32).astype(float)
    return (
        lambda: picard(X) if tool == "Picard" else isa.ISA(1).fit(X).components_,
        lambda matrix: differential_entropy(X @ matrix.T).sum() - np.linalg.slogdet(matrix)[1],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, tool, size = sys.argv[1:]
    work, error_of = globals()[name](tool, int(size) if size.isdigit() else size)
    seconds = []
    while len(seconds) < 2 or (len(seconds) < 5 and sum(seconds[1:]) < 3):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    unit = 1e6 if sys.platform == "darwin" else 1e3
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
    print(json.dumps([seconds[0], min(seconds[1:]), peak, error_of(result)]))
