"""`compare_tables` finds planted changes, sizes them, and takes other rows for no other law."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import jensenshannon

import estimators as est
from estimators._drift._columns import compare_column, compare_correlations
from estimators._drift._pooling import Pooled


def homes(seed, n=400, older=0.0):
    rng = np.random.default_rng(seed)
    age, size, noise = rng.normal(size=(3, n)) + np.array([[older], [0], [0]])
    side = rng.choice(["east", "west", "north"], n)
    price = size - age**2 / 2 + (side == "west") + noise / 2
    return pd.DataFrame({"age": age, "size": size, "side": side, "price": price})


def column(old, new, levels=None):
    return compare_column(Pooled("x", np.r_[old, new].astype(float), levels, len(old), True))


def test_other_rows_are_not_another_law():
    found = est.compare_tables(homes(0), homes(1, older=0.7), target="price")
    assert found.different == ["age"] == list(found.to_frame().index[:1])
    assert found.covariates.pvalue < 1e-6 < 0.05 < found.conditional.pvalue
    assert found.target.name == "price"
    assert found.drifted


def test_another_law_is_not_other_rows():
    new = homes(1).eval("price = price + size / 3")
    found = est.compare_tables(homes(0), new, target="price")
    assert found.conditional.pvalue < 0.05 < found.covariates.pvalue
    assert found.overlap > 0.95
    assert not found.different
    assert "The law of 'price' given the inputs changed" in str(found)


def test_tables_as_people_keep_them():
    old, new = homes(0).assign(gone=1), homes(1).iloc[:, ::-1].copy()
    for start, table in ((0, old), (400, new)):
        table["id"] = start + np.arange(400)
        table["when"] = pd.Timestamp("2024") + pd.to_timedelta(table["id"], "h")
        table["<b>"] = np.nan if start else np.arange(400) % 7 / 2
        table["site"] = pd.Categorical(np.arange(400) % 3) if start else np.arange(400) % 3
    new.loc[:39, "side"], new.loc[320:, "size"] = "south", np.nan
    found = est.compare_tables(old, new)
    assert found.different == ["<b>", "size", "side"]
    assert found.notes.keys() == {"gone", "id", "when"}
    assert found.conditional is None
    assert found.columns[0].jensen_shannon == pytest.approx(np.log(2), abs=0.01)
    assert (found.columns[1].gaps, found.columns[2].new_categories) == ((0, 0.2), ("south",))
    assert found.overlap == pytest.approx(0.9, abs=0.04)
    assert "&lt;b&gt;" in found._repr_html_()


def test_a_changed_correlation_is_found_and_named():
    old, new = homes(0).drop(columns="side"), homes(1).drop(columns="side")
    found = est.compare_tables(old, new.assign(size=new["size"].to_numpy()[::-1]))
    assert (found.different, found.pairs) == ([], (("size", "price"),))
    assert found.covariates.pvalue < 1e-6


def test_a_law_is_not_compared_where_no_rows_meet():
    with pytest.warns(est.EstimationWarning, match="barely overlap"):
        found = est.compare_tables(homes(0), homes(1, older=20), target="price")
    assert found.overlap == 0
    assert np.isnan(found.conditional.pvalue)


def test_sizes_are_jensen_and_shannons():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=3000), rng.normal(size=9000)
    assert column(x, y + 2).jensen_shannon == pytest.approx(0.337, abs=0.015)  # by integration
    assert column(x, y + 2).jensen_shannon == pytest.approx(column(y + 2, x).jensen_shannon)
    p, q = [0.5, 0.3, 0.2], [0.2, 0.3, 0.5]
    found = column(rng.choice(3, 5000, p=p), rng.choice(3, 5000, p=q), np.array(list("abc")))
    assert found.jensen_shannon == pytest.approx(jensenshannon(p, q) ** 2, abs=0.008)
    assert found.shares.sum(axis=1) == pytest.approx(1)


def test_a_few_wild_values_are_a_change():
    x, y = np.random.default_rng(0).normal(size=(2, 5000))
    assert column(x, np.r_[y, np.full(15, 999)]).pvalue < 1e-3


@pytest.mark.parametrize("sizes", [(200, 200), (1500, 25)])
@pytest.mark.parametrize("kind", ["heavy", "sparse", "gaps", "labels"])
def test_columns_and_pairs_hold_their_level(kind, sizes):
    rng, n = np.random.default_rng(0), sum(sizes)
    draws = {
        "heavy": lambda: rng.standard_cauchy(n),
        "sparse": lambda: rng.poisson(0.02, n) * 1.0,
        "gaps": lambda: np.where(rng.random(n) < 0.3, np.nan, rng.random(n)),
        "labels": lambda: np.minimum(rng.zipf(1.5, n), 99) * 1.0,
    }
    levels = np.arange(100).astype(str) if kind == "labels" else None
    columns = [Pooled(j, draws[kind](), levels, sizes[0], True) for j in range(100)]
    # More than 11 in 100 have a chance of 0.4% at a true rate of 5%.
    assert sum(compare_column(each).pvalue <= 0.05 for each in columns) <= 11
    pairs = compare_correlations(columns)
    assert min(pairs.values(), default=1) * max(len(pairs), 1) > 0.01


@pytest.mark.parametrize(
    ("new", "target", "message"),
    [
        (homes(1).add_prefix("new_"), None, "no column in common"),
        (homes(1).drop(columns="price"), "price", "target 'price' is no column of new"),
        (homes(1), "cost", "target 'cost' is no column of old"),
        (homes(1)[["price"]], "price", "no column to compare beside the target"),
        (homes(1)[:3], None, "at least 8 rows"),
        (homes(1)[["age", "age"]], None, "several columns named 'age'"),
    ],
)
def test_bad_input_is_named(new, target, message):
    with pytest.raises(ValueError, match=message):
        est.compare_tables(homes(0), new, target=target)


def test_the_sizes_of_whole_rows_and_of_a_law_match_the_closed_form():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 2, 1500))
    shift = np.array([[0], [1]])
    a, b = a + shift / 2**0.5, b + shift / 2**0.5
    old, new = np.stack([a, b, a - b + noise + shift], axis=2)
    found = est.compare_tables(old, new, target=2)
    truth = 0.111  # for two normal laws that lie one standard deviation apart, by quadrature
    assert found.covariates.statistic == pytest.approx(truth, abs=0.02)
    # Given the inputs it is what a second such shift adds: 0.201 for both.
    assert found.conditional.statistic == pytest.approx(0.201 - truth, abs=0.02)


def test_a_long_tail_of_rare_categories_is_no_drift():
    rng = np.random.default_rng(0)

    def table():
        return pd.DataFrame({"x": rng.normal(size=600), "k": [f"k{v}" for v in rng.zipf(1.3, 600)]})

    assert sum(est.compare_tables(table(), table()).drifted for _ in range(6)) <= 1


def test_words_among_a_few_numbers_are_categories_and_truth_values_are_numbers():
    rng = np.random.default_rng(0)
    old, new = (pd.DataFrame(rng.integers(2, size=(300, 2)), columns=["k", "on"]) for _ in range(2))
    new = new.assign(
        k=new["k"].astype(str).where(new.index % 3 > 0, "2+"), on=(new["on"] > 0).astype(str)
    )
    found = est.compare_tables(old, new)
    assert found.different == ["k"]
    assert found.columns[0].new_categories == ("2+",)


def test_a_change_is_described_by_what_moved():
    rng = np.random.default_rng(0)
    old, new = (
        pd.DataFrame({"x": rng.normal(0, scale, 2000), "on": rng.random(2000) < share})
        for scale, share in ((1, 0.1), (2, 0.3))
    )
    changes = est.compare_tables(old, new).to_frame()["change"]
    assert "interquartile range 1.3" in changes["x"]
    assert changes["on"].startswith("around 1: ")


def test_all_the_rows_of_few_groups_count():
    rng, site = np.random.default_rng(0), np.arange(600) % 12
    old, new = (
        pd.DataFrame({"site": site, "x": rng.normal(shift, 1, 600), "y": rng.normal(size=600)})
        for shift in (0, 0.5)
    )
    found = est.compare_tables(old, new, groups="site")
    assert found.drifted
    assert found.different == ["x"]
