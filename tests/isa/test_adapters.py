"""The adapters recover curved causal graphs inside their real hosts."""

import copy

import numpy as np
import pytest


def test_pc_finds_a_curved_collider_that_fisher_z_misses():
    pc = pytest.importorskip("causallearn.search.ConstraintBased.PC").pc
    from isa.adapters import causallearn

    a, b, noise, more = np.random.default_rng(0).normal(size=(4, 300))
    c = a**2 + np.abs(2 * b) + noise / 2
    data = np.c_[a, b, c, c + more]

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
