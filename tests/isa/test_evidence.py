import numpy as np
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.signal import lfilter
from scipy.spatial.distance import squareform
from scipy.stats import chi2

from estimators._dependence import (
    column_expansion,
    compare,
    compare_all,
    critical_score,
    hidden_sets,
    profile,
)
from isa import Hierarchy, datasets
from isa._ica._pursuit import pursue
from isa._structure._merge import SimilarityMerger


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("memory", [0, 0.95])
def test_independent_columns_give_no_evidence_even_if_heavy_tailed_or_slow(memory, linear):
    y = lfilter([1], [1, -memory], np.random.default_rng(0).standard_t(3, (2000, 24)), axis=0)
    y /= y.std(axis=0)
    blocks = [y[:, [i]] for i in range(16)] + np.split(y[:, 16:], 4, axis=1)
    assert compare_all([profile(block, linear) for block in blocks])[1].max() < critical_score(20)
    assert hidden_sets(y[:, :12]) == []


def test_the_dependence_of_a_gaussian_pair_is_its_information():
    x, noise = np.random.default_rng(0).standard_normal((2, 8000, 1))
    strengths = compare_all([profile(x, True), profile(0.6 * x + 0.8 * noise, True)])[0]
    assert strengths[0, 1] == pytest.approx(-np.log(0.8), abs=0.02)


def test_the_scan_finds_sets_that_no_pair_shows():
    y = np.random.default_rng(0).normal(datasets.modular_sums((3, 4, 5)).sources, 0.25)
    assert hidden_sets(y) == [(0, 1, 2), (3, 4, 5, 6), (7, 8, 9, 10, 11)]


def test_pursuit_finds_no_peak_in_gaussian_data():
    rng = np.random.default_rng(0)
    rotation, peaks = pursue(rng.standard_normal((1000, 5)), 0, rng)
    assert not len(peaks)
    assert np.array_equal(rotation, np.eye(5))


def test_a_hierarchy_is_cut_in_the_order_of_its_merges():
    hierarchy = Hierarchy(np.array([[1, 3], [0, 4], [2, 5]]), np.array([0.1, 0.9, 0.0]))
    cuts = [hierarchy.cut(n).tolist() for n in (4, 3, 2, 1)]
    assert cuts == [[0, 1, 2, 3], [0, 1, 2, 1], [0, 0, 1, 0], [0, 0, 0, 0]]
    with pytest.raises(ValueError, match="1 to 4"):
        hierarchy.cut(5)


def test_the_smooth_test_matches_a_direct_sum_across_tiles_and_gaps():
    rng = np.random.default_rng(0)
    table = np.where(rng.random((200, 40)) < 0.1, np.nan, rng.normal(size=(200, 40)).round(1))
    table[:, 37] = np.sign(table[:, 2] + table[:, 37])
    columns = [column_expansion(column, False) for column in table.T]
    pvalues = compare_all(columns).pvalues
    for i, j in [(0, 1), (2, 37), (5, 39), (33, 37)]:
        terms = columns[i].functions[:, None].astype(float) * columns[j].functions
        n_shared = np.isfinite(table[:, [i, j]]).all(axis=1).sum()
        squared_t = terms.sum(axis=2) ** 2 / np.maximum((terms**2).sum(axis=2), n_shared)
        direct = min(
            chi2.sf(squared_t[:a, :b].sum(), squared_t[:a, :b].size) / share
            for a, b, share in columns[i].truncations
        )
        assert pvalues[i, j] == pvalues[j, i] == pytest.approx(direct, rel=1e-3, abs=0)
    np.testing.assert_allclose(compare(columns[0], columns[1:]).pvalues, pvalues[0, 1:], rtol=1e-3)


@pytest.mark.parametrize("ward", [False, True])
def test_merging_by_similarity_matches_scipy(ward):
    similarity = np.abs(np.corrcoef(np.random.default_rng(0).normal(size=(15, 12))))
    merger = SimilarityMerger(similarity)
    merger.ward = ward
    if ward:
        expected = linkage(similarity / np.linalg.norm(similarity, axis=1, keepdims=True), "ward")
    else:
        expected = linkage(squareform(1 - similarity, checks=False), "average")
    np.testing.assert_array_equal(np.sort(merger.hierarchy().merges), expected[:, :2])
