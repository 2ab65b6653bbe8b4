"""Measure the accuracy of `ISA` and of its verdict, in Markdown.

Usage: python benchmarks/separation.py [accuracy] [ablation] [objectives] [ica] [verdict]
"""

import sys
import warnings

import numpy as np
import optax
from problems import HIDDEN, ORDINARY, error, fastica, picard, standard_recipe
from scipy.linalg import expm
from scipy.stats import gmean
from tables import table

import estimators as est
from isa import ISA, datasets


def ours(data, dims=None, **options):
    model = ISA(dims or data.subspace_dims, **options).fit(data.X)
    return error(model.components_, data, model.subspace_dims_)


def draws(draw):
    return [draw(np.random.default_rng(seed)) for seed in range(5)]


def accuracy():
    def row(name, draw):
        runs = [(error(standard_recipe(p), p), ours(p), ours(p, "auto")) for p in draws(draw)]
        found = f"{sum(run[2] < 0.1 for run in runs)} of {len(runs)}"
        return name, *(f"{value:.4f}" for value in np.median(runs, axis=0)[:2]), found

    heading = ["Sources", "FastICA and grouping", "ISA", 'Solved with `"auto"`']
    table(heading, (row(*case) for case in (ORDINARY | HIDDEN).items()))


def ablation():
    """Each objective's error over the standard recipe's, on the ordinary problems of `accuracy`."""
    problems = [draws(draw) for draw in ORDINARY.values()]

    def typical(measure):
        return gmean([np.median(list(map(measure, seeds))) for seeds in problems])

    recipe = typical(lambda p: error(standard_recipe(p), p))

    def ratio(**options):
        return typical(lambda p: ours(p, **options)) / recipe

    def rows():
        yield "The start alone", "", "", ratio(optimizer=optax.set_to_zero(), max_iter=1)
        for name, objective, options in (
            ("The mixture", est.GMM, {}),
            ("kNN", est.KNN, {}),
            ("REGO", est.REGO, {}),
            ("The default blend", est.KNN, {"adaptive": True}),
        ):
            yield name, *(ratio(estimator=objective(alpha=a), **options) for a in (0.5, 0.9, 1))

    table(["Objective", "alpha 0.5", "alpha 0.9", "alpha 1"], rows())


def objectives():
    """Each named objective with each optimiser, on the letters, from a start that is 0.2 off."""

    def row(estimator):
        errors = []
        for seed, data in enumerate(draws(ORDINARY["3 letters"])):
            turn = expm(np.random.default_rng(seed).normal(0, 0.1, data.mixing.shape))
            options = {"estimator": estimator, "init": np.linalg.inv(data.mixing @ turn)}
            errors.append([ours(data, optimizer=name, **options) for name in optimizers])
        return f'`"{estimator}"`', *(f"{value:.4f}" for value in np.median(errors, axis=0))

    optimizers = ["lbfgs", "adam", "sgd"]
    table(["`estimator`", *optimizers], map(row, ("knn", "rego", "gmm", "auto")))


def ica():
    laws = {
        "uniform": lambda rng, size: rng.random(size),
        "exponential": lambda rng, size: rng.exponential(size=size),
        "Laplace": lambda rng, size: rng.laplace(size=size),
        "Student-t, 5 degrees": lambda rng, size: rng.standard_t(5, size),
        "two close Gaussians": lambda rng, size: rng.normal(rng.integers(2, size=size), 0.45),
        "three unequal modes": lambda rng, size: rng.normal(rng.binomial(2, 0.4, size), 0.3),
    }

    def row(name, law):
        problems = [
            datasets.mix(law(r, (2, 1000)), r) for r in map(np.random.default_rng, range(30))
        ]
        runs = [(error(fastica(p.X), p), error(picard(p.X), p), ours(p)) for p in problems]
        return name, *100 * np.mean(runs, axis=0)

    table(["Two sources", "FastICA", "Picard", "ISA"], (row(*law) for law in laws.items()))


def verdict():
    """Provoke failures with too few rows, and count the warnings."""
    counts = np.zeros((2, 2), int)
    for draw in (ORDINARY | HIDDEN).values():
        for seed, n in enumerate((150, 150, 400, 400, 1000, 1000)):
            data = draw(np.random.default_rng(seed))
            for dims in (data.subspace_dims, "auto"):
                model = ISA(dims).fit(data.X[:n])
                failed = error(model.components_, data, model.subspace_dims_) > 0.1
                counts[int(failed), int(not model.verdict_.separated)] += 1
    names = ("error at most 0.1", "larger error, or wrong sizes")
    table(
        ["Fit", "Silent", "Warned"], ([k, *map(str, c)] for k, c in zip(names, counts, strict=True))
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = {
        section.__name__: section for section in (accuracy, ablation, objectives, ica, verdict)
    }
    for name in sys.argv[1:] or sections:
        sections[name]()
