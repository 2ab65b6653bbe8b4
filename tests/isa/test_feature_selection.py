"""FeatureSelector finds planted causes, leaves their copies, and takes tables as they are."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.utils.estimator_checks import check_estimator

import estimators as est
from isa import FeatureSelector


def table(n=600, p=10, seed=0):
    """Normal columns and noise. The last three columns repeat the first: noisily, and exactly."""
    x = np.random.default_rng(seed).normal(size=(n, p + 1))
    x[:, -4:-1] = np.c_[x[:, 0] + x[:, -4] / 2, x[:, 0] + x[:, -3], np.abs(x[:, 0])]
    return x[:, :-1], x[:, -1]


@pytest.mark.parametrize(
    ("n_causes", "target"),
    [
        pytest.param(2, lambda v, e: v[0] + v[1] ** 2 + e, id="curved"),
        pytest.param(2, lambda v, e: v[0] + np.sin(8 * v[1]) + e / 2, id="oscillation"),
        pytest.param(2, lambda v, e: v[0] + np.exp(v[1]) * e, id="spread"),
        pytest.param(2, lambda v, e: v[0] * (1 + v[1]) + e, id="moderator"),
        pytest.param(3, lambda v, e: v[0] + v[1] * v[2] + e, id="product"),
        pytest.param(4, lambda v, e: v[0] + np.sign(v[1:4].prod(0)) + e / 2, id="parity"),
        pytest.param(3, lambda v, e: np.array(list("abc"))[v[:3].argmax(0)], id="classes"),
        pytest.param(2, lambda v, e: np.rint(v[0] + v[1] / 2 + e).clip(-2, 2), id="rating"),
    ],
)
def test_exactly_the_causes_are_selected(n_causes, target):
    x, noise = table()
    selector = FeatureSelector().fit(x, target(x.T, noise))
    assert sorted(selector.selected_) == list(range(n_causes))
    assert selector.pvalues_.max() <= 0.05
    assert selector.redundant_[7] == 0


def test_a_proxy_that_is_taken_first_is_dropped_again():
    x, noise = table()
    x[:, 2] = x[:, 0] + x[:, 1] + x[:, 2] / 2
    y = x[:, 0] + x[:, 1] + noise / 2
    assert FeatureSelector(1).fit(x, y).selected_ == [2]
    assert sorted(FeatureSelector().fit(x, y).selected_) == [0, 1]


def test_a_number_of_features_is_met_and_the_needless_ones_show():
    x, noise = table()
    selector = FeatureSelector(4).fit(x, 2 * x[:, 0] + x[:, 1] + noise)
    assert (selector.selected_[:2], selector.get_support().sum()) == ([0, 1], 4)
    assert selector.pvalues_[2:].min() > 0.05


def test_the_information_matches_closed_forms():
    x, noise = table(3000)
    found = FeatureSelector().fit(x, 2 * x[:, 0] + x[:, 1] + noise).information_
    np.testing.assert_allclose(found, np.log([6 / 2, 6]) / 2, atol=0.04)  # two standard errors
    flipped = (x[:, 1] > 0) ^ (noise > 1.2816)  # in one row of ten
    found = FeatureSelector().fit(x > 0, flipped).information_
    np.testing.assert_allclose(
        found, [np.log(2) + 0.1 * np.log(0.1) + 0.9 * np.log(0.9)], atol=0.03
    )


def test_a_table_as_people_keep_it():
    x, noise = table()
    shop, day = np.random.default_rng(1).integers(4, size=(2, 600))
    frame = pd.DataFrame(
        {
            "id": range(600),
            "shop": np.array(["n", "e", "s", "w"])[shop],
            "day": pd.Categorical.from_codes(day, ["mo", "tu", "we", "th"]),
            "site": "north",
            "asked": np.where(x[:, 0] > 0.5, np.nan, x[:, 1]),  # only its gaps matter
            "when": pd.Timestamp("2020") + pd.to_timedelta(x[:, 2], "D"),
            "other": x[:, 3],
        }
    )
    y = pd.Series(2 * (shop == day) + (x[:, 0] > 0.5) + x[:, 2] + noise / 2).mask(x[:, 4] > 2)
    selector = FeatureSelector().set_output(transform="pandas").fit(frame, y)
    pd.testing.assert_frame_equal(
        selector.transform(frame), frame[["shop", "day", "asked", "when"]]
    )
    assert (selector.interactions_, selector.n_samples_) == ([["shop", "day"]], y.count())
    assert "identifier" in selector.notes_["id"]


def test_nothing_is_selected_for_noise():
    x, noise = table()
    with pytest.warns(est.EstimationWarning, match="none is selected"):
        assert FeatureSelector().fit(x, noise).transform(x).shape == (600, 0)


def test_categories_that_are_numbers_are_labels():
    x, noise = table()
    shop = np.random.default_rng(1).integers(60, size=600)
    y = np.random.default_rng(2).normal(size=60)[shop] + noise / 2
    numbered, named = (
        FeatureSelector().fit(pd.DataFrame({"shop": labels, "other": x[:, 0]}), y)
        for labels in (pd.Categorical(shop), [f"shop {number}" for number in shop])
    )
    assert numbered.notes_ == {"shop": "read as 60 categories"}
    pd.testing.assert_frame_equal(numbered.to_frame(), named.to_frame())
    assert numbered.to_frame().loc["shop", "gain"] > 0.5
    assert "<td>" in numbered._repr_html_()


@pytest.mark.filterwarnings("ignore:No column says anything")
@pytest.mark.parametrize("memory", [0.9, 1])
def test_of_series_only_the_causes_are_selected(memory):
    steps = np.random.default_rng(0).normal(size=(7, 500))
    x, own = np.split(lfilter([1], [1, -memory], steps[:6]).T, [5], axis=1)
    assert FeatureSelector().fit(x, own[:, 0]).selected_ == []
    assert FeatureSelector().fit(x, own[:, 0] + x[:, 2]).selected_ == [2]
    assert sorted(FeatureSelector().fit(x, x[:, 1] - x[:, 3] + steps[6]).selected_) == [1, 3]


def test_sorting_a_table_loses_no_cause():
    x, noise = table(300)
    y = x[:, 0] + x[:, 1] + noise
    for key, target in [(y, y), (x[:, 0], y), (y > 0, y > 0)]:
        order = key.argsort(kind="stable")
        assert sorted(FeatureSelector().fit(x[order], target[order]).selected_) == [0, 1]


@pytest.mark.slow
def test_one_gene_among_many_is_found_in_few_rows_and_little_memory():
    x = np.random.default_rng(0).normal(size=(60, 8001))
    tracemalloc.start()
    selector = FeatureSelector().fit(x[:, 1:], x[:, 778] + x[:, 0] / 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert selector.selected_ == [777]
    assert peak < 8000**2 * 8  # one table of all the pairs


@pytest.mark.slow
def test_useless_columns_are_rarely_taken():
    def false_alarm(seed):
        x, noise = table(150, 5, seed)
        y = np.tanh(2 * x[:, 0]) + noise / 2
        return len(FeatureSelector().fit(x, y > 0.5 if seed % 2 else y).selected_) > 1

    # More than 18 in 200 have a chance of 0.6% at a true rate of 5%, and of 87% at 12%.
    assert sum(map(false_alarm, range(200))) <= 18


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.arange(50.0), {"n_features": 11}, "more than the 10 usable columns"),
        (np.arange(50.0), {"n_features": "all"}, "must be an integer"),
        (np.arange(40.0), {}, "the 50 rows of X"),
        (np.ones(50), {}, "only one class or value"),
        (np.full(50, np.nan), {}, "at least 8 values"),
        ([f"case {i}" for i in range(50)], {}, "identifier"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(ValueError, match=message):
        FeatureSelector(**options).fit(table(50)[0], y)


@pytest.mark.filterwarnings("ignore:No column says anything")
def test_scikit_learn_conventions():
    check_estimator(FeatureSelector(), on_skip=None)


def test_a_proxy_is_not_taken_for_the_tails_of_a_sharp_effect():
    def selected(seed):
        z, a, b = np.random.default_rng(seed).normal(size=(3, 600)) * [[1.4], [0.3], [0.3]]
        wave = np.sin(2 * z)
        return FeatureSelector().fit(np.c_[z + wave + a, z], z**2 / 2 + wave + b).selected_

    assert sum(selected(seed) == [1] for seed in range(10)) >= 8
