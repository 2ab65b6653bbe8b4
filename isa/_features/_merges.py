"""Build the hierarchy of columns, with the strength of each merge in nats."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from estimators._core.data import Groups

from .._structure._hierarchy import Hierarchy
from .._structure._merge import SimilarityMerger
from ._clusters import Clusters, find_clusters
from ._information import NOISE, Pair, correlation_information, measure_pairs
from ._links import Links

Measure = Callable[[Sequence[Pair], str], np.ndarray]

_MOST_COUNTED = 2000  # pairs, whose neighbour estimates take some ten seconds
_SUSPECT = 0.01  # the p-value above which a neighbour estimate would add only noise


def rank_merges(
    samples: list[np.ndarray],
    links: Links,
    subjects: Groups | None,
    rng: np.random.Generator,
    n_jobs: int | None,
    verbose: bool,
) -> tuple[np.ndarray, Hierarchy, Clusters]:
    """Return the information between every two columns, the hierarchy, and its clusters."""
    measure = partial(measure_pairs, samples, rng=rng, n_jobs=n_jobs, verbose=verbose)
    dependence = _pairwise(links, measure, NOISE / np.sqrt(len(samples[0])))
    information = np.maximum(dependence + _hidden(links, measure), 0)
    similarity = np.sqrt(-np.expm1(-2 * information)) + np.eye(len(information))  # Linfoot's scale
    clusters = find_clusters(similarity, links.labels, links.scores, subjects, rng.spawn(1)[0])
    merges = _order_merges(similarity, clusters.labels, links.labels)
    members = Hierarchy(merges, np.zeros(len(merges))).members()
    strengths = measure([(members[a], members[b]) for a, b in merges], "Merges")
    return dependence, Hierarchy(merges, strengths), clusters


def _order_merges(similarity: np.ndarray, clusters: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Complete clusters and then groups by Ward's method, and join groups by mean dependence."""
    merger = SimilarityMerger(similarity)
    merger.ward = True
    merger.complete(clusters)
    merger.complete(groups)
    merger.ward = False
    return merger.hierarchy().merges


def _pairwise(links: Links, measure: Measure, noise: float) -> np.ndarray:
    """The correlation's figure is far less noisy, so it stands unless neighbours contradict it.

    Of many linked pairs, those are counted whose smooth strength exceeds that figure most. For the
    rest, the strength speaks for the neighbours.
    """
    dependence = correlation_information(links.scores)
    suspects = np.argwhere(np.triu(links.pvalues < _SUSPECT))
    linear, rough = (table[tuple(suspects.T)] for table in (dependence, links.strengths))
    values, counted = np.maximum(linear, rough), np.sort(np.argsort(linear - rough)[:_MOST_COUNTED])
    values[counted] = measure([([a], [b]) for a, b in suspects[counted]], "Pairs")
    a, b = suspects.T
    dependence[a, b] = dependence[b, a] = np.where(abs(values - linear) > noise, values, linear)
    return dependence


def _hidden(links: Links, measure: Measure) -> np.ndarray:
    """Share the information in each interaction among its pairs, which show none of it."""
    shares = np.zeros_like(links.pvalues)
    strengths = measure([(columns[1:], columns[:1]) for columns in links.interactions], "Sets")
    for columns, strength in zip(links.interactions, strengths, strict=True):
        for a, b in combinations(columns, 2):
            shares[a, b] += strength / (len(columns) - 1)
    return shares + shares.T
