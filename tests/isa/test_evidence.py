import numpy as np
import pytest
from scipy.signal import lfilter

from estimators._core.dependence import compare_all, critical_score, hidden_sets, profile
from isa import Hierarchy, datasets
from isa._start._pursuit import pursue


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
