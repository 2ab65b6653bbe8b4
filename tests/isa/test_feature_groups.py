"""FeatureGrouper finds planted groups, invents none, and takes tables as they are."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

import estimators as est
from estimators._dependence._parities import Search, strongest_parities
from isa import FeatureGrouper, plot
from isa._features._links import _with_exact_tests, plan_searches


def normals(n, p, seed=0):
    return np.random.default_rng(seed).normal(size=(n, p))


def fit(table, n_groups=None, **options):
    return FeatureGrouper(n_groups, **{"n_jobs": 1} | options).fit(table)


@pytest.mark.parametrize(
    ("size", "first"),
    [
        pytest.param(2, lambda v, e: 0.25 * v[0] + e, id="weak correlation"),
        pytest.param(2, lambda v, e: np.sin(12 * v[0]) + e / 2, id="oscillation"),
        pytest.param(2, lambda v, e: np.exp(v[0] / 2) * e, id="spread"),
        pytest.param(3, lambda v, e: v[0] * v[1] / 2 + e, id="product"),
        pytest.param(4, lambda v, e: np.abs(e) * np.sign(v.prod(0)), id="parity of 4"),
        pytest.param(6, lambda v, e: np.abs(e) * np.sign(v.prod(0)), id="parity of 6"),
        pytest.param(5, lambda v, e: v.argsort().argsort().sum(0) % len(e) + e, id="modular sum"),
    ],
)
def test_one_planted_group_is_found(size, first):
    table = normals(600, 8)
    table[:, 0] = first(table[:, 1:size].T, table[:, 0])
    assert fit(table).groups_ == [list(range(size)), *([j] for j in range(size, 8))]


def test_dependent_pairs_do_not_pass_for_an_interaction():
    table = normals(2000, 4).repeat(2, axis=1) + normals(2000, 8, seed=1) / 10
    assert fit(table).groups_ == [[0, 1], [2, 3], [4, 5], [6, 7]]


def test_a_link_too_weak_for_any_one_column_is_found_from_the_group():
    common, own = normals(1000, 1), normals(1000, 12, seed=1)
    items = 0.7 * common + own
    outsider = 0.2 * common + normals(1000, 1, seed=2)
    assert fit(np.c_[items, outsider], level=1e-5).n_independent_groups_ == 1
    assert fit(np.c_[items[:, :1], outsider], level=1e-5).n_independent_groups_ == 2


@pytest.mark.slow
def test_false_merges_are_rare_in_mixed_tables(holds_its_level):
    def table(rng, n=200):
        columns = [
            rng.standard_cauchy(n),
            *(rng.random((2, n)) < 0.04),
            rng.integers(1, 6, n),
            rng.choice(list("abcd"), n, p=[0.7, 0.25, 0.04, 0.01]),
            np.where(rng.random(n) < 0.4, np.nan, rng.normal(size=n)),
        ]
        return pd.DataFrame(dict(enumerate(columns)))

    holds_its_level(
        lambda seed: len(fit(table(np.random.default_rng(seed)), level=0.05).groups_) < 6
    )


def test_the_parity_search_matches_brute_force():
    rng = np.random.default_rng(0)
    bits, labels = rng.random((7, 2, 150)) < 0.5, np.array([0, 0, 1, 1, 2, 3, 4])
    bits[:4, 0] = bits[[0, 0, 2, 2], 0]  # a perfect parity, but no column in it is alone

    def size(chosen):
        return abs(150 - 2 * np.bitwise_xor.reduce(bits.reshape(14, -1)[list(chosen)]).sum())

    sets = [c for c in combinations(range(7), 4) if c != (0, 1, 2, 3)]
    sizes = [size(2 * np.array(c) + which) for c in sets for which in product([0, 1], repeat=4)]
    assert size(strongest_parities(bits, labels, Search(4, 2, 3), 1, None)[0]) == max(sizes)


def test_the_search_reaches_as_far_as_documented():
    for width, reach in {12: (6, 6), 30: (6, 6), 100: (4, 6), 300: (3, 4), 1000: (3, 3)}.items():
        searches = plan_searches(5000, width)
        assert (max(s.order for s in searches if s.n_bits > 1), searches[-1].order) == reach


def test_strengths_are_informations_in_nats():
    a, b, c, d, e = normals(3000, 5).T
    model = fit(np.c_[a, 0.8 * a + 0.6 * b, c, d, np.abs(e) * np.sign(c * d)])
    assert model.dependence_[0, 1] == pytest.approx(-np.log(0.6), abs=0.03)
    assert np.abs(model.dependence_[2:, 2:]).max() < 0.01
    np.testing.assert_array_equal(model.dependence_, model.dependence_.T)
    strengths = {
        tuple(sorted(group)): s
        for group, s in zip(model.hierarchy_.members()[5:], model.hierarchy_.strengths, strict=True)
    }
    assert strengths[0, 1] == pytest.approx(-np.log(0.6), abs=0.03)
    assert 0.7 * np.log(2) < strengths[2, 3, 4] < np.log(2)  # neighbours blur its sharp edges
    assert abs(strengths[0, 1, 2, 3, 4]) < 0.03


def test_a_cut_finds_the_clusters_when_everything_is_linked():
    labels = np.repeat(range(3), [6, 3, 2])
    table = 0.7 * normals(800, 1) + normals(800, 3, seed=1)[:, labels] + normals(800, 11, seed=2)
    model = fit(table, 3)
    assert model.n_independent_groups_ == 1
    np.testing.assert_array_equal(model.labels_, labels)


def test_a_coarser_cut_joins_whole_groups_by_their_faint_dependence():
    table = normals(1000, 6)
    table[:, 1] += table[:, 0]
    table[:, 5] += 0.1 * table[:, 3]
    assert fit(table, 4, level=1e-9).groups_ == [[0, 1], [2], [3, 5], [4]]


def test_a_table_as_people_keep_it():
    rng = np.random.default_rng(0)
    size, other = rng.normal(size=(2, 300))
    table = pd.DataFrame(
        {
            "row": np.arange(300),
            "customer_id": rng.permutation(9000)[:300],
            "code": [f"X{i}" for i in rng.permutation(300)],
            "size": np.where(rng.random(300) < 0.2, np.nan, size),
            "site": "north",
            "colour": np.array(["red", "blue", "green"])[np.digitize(size, [-0.5, 0.5])],
            "rating": pd.array(np.rint(other), "Int64"),
            "comment": [
                f"it was fine, visit number {i}" if i % 9 == 0 else None for i in range(300)
            ],
            "unused": np.nan,
        }
    )
    model = fit(table)
    assert model.groups_ == [["size", "colour"], ["site"], ["rating"]]
    assert model.labels_.tolist() == [-1, -1, -1, 0, 1, 0, 2, -1, -1]
    assert model.feature_names_in_.tolist() == list(table)
    said = {"row": "identifier", "customer_id": "identifier", "code": "identifier"}
    said |= {"size": "missing", "site": "constant", "colour": "3 categories"}
    said |= {"comment": "free text", "unused": "empty"}
    assert model.notes_.keys() == said.keys()
    assert all(words in model.notes_[name] for name, words in said.items())
    assert fit(table, 2).groups_ == [["size", "colour"], ["rating"]]


@pytest.mark.parametrize("summary", ["representative", "score"])
def test_a_constant_uses_up_no_group_of_a_later_cut(summary):
    a, b, c, d, e = normals(400, 5).T
    table = np.c_[0 * a, a, a + b, c, c + d, e]
    whole = fit(table, summary=summary)
    assert whole.groups_ == [[0], [1, 2], [3, 4], [5]]
    cut = whole.cut(3)
    assert cut.groups_ == fit(table, 3).groups_ == [[1, 2], [3, 4], [5]]
    assert cut.labels_.tolist() == [-1, 0, 0, 1, 1, 2]
    assert cut.transform(table).shape == (400, 3)
    assert cut.columns_ == fit(table, 3).columns_ == [1, 2, 3, 4, 5]
    assert fit(table, 3, summary=summary).cut(None).groups_ == whole.groups_
    assert not whole.transform(table)[:, 0].any()
    assert len(plot.dendrogram(cut).lines) == 4
    with pytest.raises(ValueError, match="more than the 5 usable"):
        whole.cut(6)


def test_shared_gaps_are_not_a_dependence():
    table = normals(500, 3)
    table[:300, :2] = table[300:, 2] = np.nan
    model = fit(table)
    assert model.groups_ == [[0], [1], [2]]
    assert np.abs(model.hierarchy_.strengths).max() < 0.1


def test_a_tight_pair_is_found_in_few_rows_and_the_rest_is_doubted():
    table = normals(26, 30)
    table[:, 1] = table[:, 0] + 0.014 * table[:, 1]
    with pytest.warns(est.EstimationWarning, match=r"26 rows are few .* above about 0\.7"):
        assert fit(table).groups_ == [[0, 1], *([j] for j in range(2, 30))]


def test_the_test_for_few_rows_is_exact_even_with_ties_and_gaps():
    rng = np.random.default_rng(0)
    table = np.c_[rng.random((20, 100)) < 0.1, rng.standard_cauchy((20, 100))]
    table[rng.random(table.shape) < 0.1] = np.nan
    doubled = _with_exact_tests(np.ones((200, 200)), table, rng)[np.triu_indices(200, 1)]
    for level in (0.1, 0.01):  # of 19900 pairs, so within 3.5 standard errors
        assert np.mean(doubled <= 2 * level) == pytest.approx(level, rel=0.25)


def test_repeated_rows_warn_and_can_be_dropped():
    table = np.random.default_rng(0).permutation(np.tile(normals(100, 3), (5, 1)))
    with pytest.warns(est.RepeatedRowsWarning):
        fit(table)
    assert len(fit(table, repeats="drop").groups_) == 3


@pytest.mark.parametrize("memory", [0.9, 1])
def test_series_are_joined_only_by_real_links(memory):
    series = signal.lfilter([1], [1, -memory], normals(600, 6), axis=0)
    series[:, 1] += series[:, 0]
    model = fit(series)
    assert model.groups_ == [[0, 1], [2], [3], [4], [5]]
    assert any("memory" in note for note in model.notes_.values())


def test_sorting_a_table_parts_no_group():
    a, b, c, d = normals(300, 4).T
    table = np.c_[a > 0, (a > 0) + b, (a > 0) + c, d]
    assert fit(table[a.argsort()]).groups_ == [[0, 1, 2], [3]]


def test_groups_are_told_to_be_redundant_or_synergistic():
    a, b, c, d, e, f, g = normals(1000, 7).T
    table = pd.DataFrame(np.c_[a + b / 2, a + c / 2, a + d / 2, e, f, np.sign(e * f), g])
    model = fit(table.add_prefix("<b>"))
    found = model.to_frame()
    assert found["kind"].tolist() == ["redundant", "synergistic", ""]
    assert found["o_information"][0] == pytest.approx(0.441, abs=0.1)  # from determinants
    assert -np.log(2) < found["o_information"][1] < -0.35  # Neighbours blur a parity's edges.
    assert "&lt;b&gt;0" in model._repr_mimebundle_()["text/html"]


def test_many_copies_are_redundant_as_their_correlations_say():
    table = normals(1000, 1) + normals(1000, 10, seed=1)
    # 2 TC - 10 I(one; the rest), where the correlations are 1 / 2
    truth = -np.log(5.5 / 2**9) + 5 * np.log(0.55)
    assert fit(table).to_frame()["o_information"][0] == pytest.approx(truth, abs=0.15)


def test_threads_and_units_do_not_change_the_result():
    table = normals(300, 5)
    table[:, 1] += table[:, 0] ** 2
    serial, threaded = fit(table), fit(table * [1e6, 1, 1e-6, 3, 1] + 7, n_jobs=3)
    np.testing.assert_array_equal(threaded.hierarchy_.merges, serial.hierarchy_.merges)
    np.testing.assert_allclose(threaded.dependence_, serial.dependence_)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (normals(5, 3), {}, "at least 8 rows"),
        (normals(50, 3), {"n_groups": 4}, "more than the 3 usable columns"),
        (normals(50, 3), {"n_groups": 1.5}, "must be an integer"),
        (normals(50, 3), {"n_groups": "best"}, "a number, 'auto' or None"),
        (normals(50, 3), {"summary": "mean"}, "'representative', 'score'"),
        (normals(50, 3), {"level": 0}, "between 0 and 1"),
        (pd.DataFrame({"id": range(50)}), {}, "No column is left"),
    ],
)
def test_bad_input_is_named(table, options, message):
    with pytest.raises(ValueError, match=message):
        fit(table, **options)


@pytest.mark.filterwarnings("ignore:.* rows are few")
@pytest.mark.parametrize(
    "options", [{}, pytest.param({"n_groups": "auto", "summary": "score"}, marks=pytest.mark.slow)]
)
def test_scikit_learn_conventions(options):
    check_estimator(FeatureGrouper(n_jobs=1, **options), on_skip=None)


def test_a_questionnaire_falls_into_its_five_scales(shared_data):
    items = pd.read_csv(shared_data / "bfi" / "bfi.csv").iloc[:, :25]
    model = fit(items, "auto")
    assert adjusted_rand_score([name[0] for name in items], model.labels_) > 0.85
    np.testing.assert_array_equal(model.cut(5).labels_, model.labels_)


def test_among_thousands_of_linked_pairs_the_curved_one_is_measured():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 70)) + rng.normal(size=(400, 1))
    x[:, -1] = np.cos(2 * x[:, -2]) + 0.1 * rng.normal(size=400)
    dependence = fit(x).dependence_
    assert dependence[-1, -2] > 0.7
    assert np.median(dependence) == pytest.approx(-np.log(1 - 0.5**2) / 2, abs=0.04)
