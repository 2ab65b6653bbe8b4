"""The adapters recover curved causal graphs inside their real hosts."""

import copy

import numpy as np
import pytest
from scipy.signal import lfilter

from estimators import KSG, mutual_information

QUICK = KSG(learn=False)


def test_pc_finds_a_curved_collider_that_fisher_z_misses():
    pc = pytest.importorskip("causallearn.search.ConstraintBased.PC").pc
    from isa.adapters import causallearn

    a, b, noise, more = np.random.default_rng(0).normal(size=(4, 300))
    c = a**2 + np.abs(2 * b) + noise / 2
    data = np.c_[a, b, c, c + 1.5 * more]

    def arrows(test, **options):
        graph = pc(data, 0.01, test, show_progress=False, **options).G.graph
        return np.argwhere((graph == -1) & (graph.T == 1)).tolist()

    assert arrows(causallearn.register(), n_permutations=199) == [[0, 2], [1, 2], [2, 3]]
    assert arrows("fisherz") != [[0, 2], [1, 2], [2, 3]]


def test_causal_learn_gets_one_answer_for_one_question():
    pytest.importorskip("causallearn")
    from isa.adapters.causallearn import InformationTest

    data = np.random.default_rng(0).normal(size=(60, 4))
    assert InformationTest(data)(0, 1, [2, 3]) == InformationTest(data)(1, 0, np.array([3, 2]))


def test_pcmci_finds_a_curved_lagged_link():
    pcmci = pytest.importorskip("tigramite.pcmci")
    from tigramite.data_processing import DataFrame

    from isa.adapters.tigramite import InformationTest

    series = np.random.default_rng(0).normal(size=(300, 2))
    for t in range(1, len(series)):
        series[t] += 0.6 * series[t - 1, 0], 0.5 * series[t - 1, 0] ** 2
    test = copy.deepcopy(InformationTest(n_permutations=199, stop_above=0.05))
    found = pcmci.PCMCI(DataFrame(series), test).run_pcmci(
        tau_max=1, pc_alpha=0.05, alpha_level=0.01
    )
    assert np.argwhere(found["graph"] != "").tolist() == [[0, 0, 1], [0, 1, 1]]
    assert found["val_matrix"][0, 0, 1] == pytest.approx(-np.log(1 - 0.6**2) / 2, abs=0.1)


def test_pc_keeps_its_edges_at_a_level_below_the_permutations_floor():
    pc = pytest.importorskip("causallearn.search.ConstraintBased.PC").pc
    from isa.adapters import causallearn

    a, b, c = np.random.default_rng(0).normal(size=(3, 200))
    graph = pc(np.c_[a, a + b, c], 0.0005, causallearn.register(), show_progress=False, seed=1)
    assert np.argwhere(graph.G.graph).tolist() == [[0, 1], [1, 0]]


def test_causal_learns_cache_keeps_answers_for_the_same_data_only(tmp_path, monkeypatch):
    pytest.importorskip("causallearn")
    from isa.adapters import causallearn

    data, path = np.random.default_rng(0).normal(size=(60, 3)), str(tmp_path / "new" / "p.json")
    first = causallearn.InformationTest(data, cache_path=path)(0, 1, [2])
    with pytest.raises(TypeError, match="kernel is not an option"):
        causallearn.InformationTest(data, kernel="linear")
    monkeypatch.setattr(causallearn, "independence_test", None)
    assert causallearn.InformationTest(data, cache_path=path)(1, 0, [2]) == first
    with pytest.raises(ValueError, match="other data"):
        causallearn.InformationTest(data[::-1], cache_path=path)


def test_pcmci_takes_its_own_keywords_and_chooses_its_level():
    pcmci = pytest.importorskip("tigramite.pcmci")
    from tigramite.data_processing import DataFrame

    from isa.adapters.tigramite import InformationTest

    series = np.random.default_rng(1).normal(size=(150, 2))
    series[1:, 1] += series[:-1, 0]
    test = InformationTest(sig_samples=49, seed=3, significance="shuffle_test")
    found = pcmci.PCMCI(DataFrame(series), test).run_pcmci(
        tau_max=1, pc_alpha=None, alpha_level=0.001
    )
    assert np.argwhere(found["graph"] != "").tolist() == [[0, 1, 1]]


def test_tigramites_mask_leaves_out_the_rows_that_it_does_for_its_own_tests():
    pytest.importorskip("tigramite")
    from tigramite.data_processing import DataFrame

    from isa.adapters.tigramite import InformationTest

    series, mask = np.random.default_rng(0).normal(size=(400, 2)), np.zeros((400, 2), bool)
    series[200:, 1] += 3 * series[199:-1, 0]
    mask[200:, 1] = True

    def found(mask_type):
        test = InformationTest(mask_type=mask_type, sig_samples=99)
        test.set_dataframe(DataFrame(series, mask=mask))
        value, pvalue = test.run_test([(0, -1)], [(1, 0)], tau_max=1)
        return value, pvalue, -test.get_model_selection_criterion(1, [(0, -1)], 1)

    value, pvalue, score = found("y")
    assert value == score == mutual_information(series[1:199, 0], series[2:200, 1], estimator=QUICK)
    assert pvalue > 0.05 > found(None)[1]


def test_tigramites_interval_covers_the_truth_and_has_the_estimates_width():
    pytest.importorskip("tigramite")
    from tigramite.data_processing import DataFrame

    from isa.adapters.tigramite import InformationTest

    series = np.random.default_rng(0).normal(size=(600, 2)) @ [[1, 1], [0, 1]]
    test = InformationTest(confidence="bootstrap", conf_samples=40, conf_lev=0.95)
    test.set_dataframe(DataFrame(series))
    low, high = test.get_confidence([(0, 0)], [(1, 0)])
    assert low < np.log(2) / 2 < high
    # No estimate is steadier than the correlation's, whose standard error is r / sqrt(n) nats.
    assert 0.8 < (high - low) / (2 * 1.96 * 0.707 / 600**0.5) < 2


@pytest.mark.slow
def test_tigramite_holds_its_level_on_slow_series_with_no_condition(holds_its_level):
    pytest.importorskip("tigramite")
    from isa.adapters.tigramite import InformationTest

    test = InformationTest(sig_samples=19, n_jobs=1)

    def false_alarm(seed):
        noise = np.random.default_rng(seed).normal(size=(2, 400))
        series = lfilter([1], [1, -0.9], noise)[:, 100:]
        return test.get_shuffle_significance(series, np.arange(2), 0) <= 0.05

    holds_its_level(false_alarm)
