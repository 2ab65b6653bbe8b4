"""Find sets of three or more columns that depend on each other although no two of them need to."""

from collections.abc import Iterator
from math import comb

import numpy as np
from scipy.special import chdtrc

from estimators._core.data import ranks

from ._parities import Search, bits_of, strongest_parities

_MOST_FAILURES = 40


def uniform_grades(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return (p, n) ranks in (0, 1), with ties broken at random and noise in the gaps."""
    grades = rng.random(values.T.shape)
    for column, grade in zip(values.T, grades, strict=True):
        present = ~np.isnan(column)
        grade[present] = (ranks(column[present, None], rng)[:, 0] + 0.5) / present.sum()
    return grades


def find_interactions(
    grades: np.ndarray,
    scores: np.ndarray,
    labels: np.ndarray,
    search: Search,
    level: float,
    n_jobs: int | None,
    progress: str | None,
) -> Iterator[np.ndarray]:
    """Yield sets of columns that link groups. The caller may update `labels` between them.

    The search of bits only nominates. A nominee must pass `level` shared among all the sets that
    could have been nominated, so the chance of any false link is at most `level`.
    """
    bits = bits_of(grades, search.n_bits)
    threshold, failures = level / comb(len(labels), search.order), 0
    for nominee in strongest_parities(bits, labels, search, n_jobs, progress):
        columns, which = np.divmod(nominee, search.n_bits)
        groups = labels[columns]
        if len(set(groups)) == 1:
            continue
        pvalues = [
            search.n_bits**search.order * _product_pvalue(1 - 2.0 * bits[columns, which], groups),
            _product_pvalue(scores[columns].astype(float), groups),
            _wave_pvalue(grades[columns], groups),
        ]
        if len(pvalues) * min(pvalues) <= threshold:
            yield columns
        elif (failures := failures + 1) == _MOST_FAILURES:
            return


def _wave_pvalue(grades: np.ndarray, groups: np.ndarray) -> float:
    """Test whether a sum of the ranks, with any signs, clusters modulo 1."""
    waves = np.exp(2j * np.pi * grades)
    products = waves[:1]
    for wave in waves[1:]:
        products = np.vstack([products * wave, products * wave.conj()])
    # Bit j of a product's row number says whether it subtracts column j + 1.
    subtracted = (2 * np.abs(products.sum(axis=1)).argmax() >> np.arange(len(waves))) & 1
    signed = np.where(subtracted[:, None], waves.conj(), waves)
    return len(products) * _product_pvalue(signed, groups)


def _product_pvalue(factors: np.ndarray, groups: np.ndarray) -> float:
    """Test for a mean in the product of the factors, centred within each group of columns."""
    parts = [factors[groups == group].prod(axis=0) for group in set(groups)]
    terms = np.prod([part - part.mean() for part in parts], axis=0)
    expected = len(terms) * np.prod([part.var() for part in parts])
    variance = max(np.sum(np.abs(terms) ** 2), expected, 1e-12)
    freedom = 2 if np.iscomplexobj(terms) else 1
    return float(chdtrc(freedom, freedom * np.abs(terms.sum()) ** 2 / variance))
