"""FeatureGrouper's clusters, its cuts, and the columns that it gives as a transformer."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster.hierarchy import cut_tree, is_valid_linkage
from sklearn.metrics import adjusted_rand_score

from isa import FeatureGrouper


def items(sizes, common, n=400, loading=1.2, seed=0):
    """Return noisy items of traits that share a factor, each item's trait, and the traits."""
    rng, labels = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    traits = rng.normal(size=(n, len(sizes))) + common * rng.normal(size=(n, 1))
    signs = rng.choice([-1, 1], len(labels))
    return loading * signs * traits[:, labels] + rng.normal(size=(n, len(labels))), labels, traits


def fit(table, n_groups="auto", **options):
    return FeatureGrouper(n_groups, n_jobs=1, **options).fit(table)


@pytest.mark.parametrize(
    ("sizes", "common"),
    [([5, 3, 2], 0.7), ([4, 3, 3], 1.5), ([8], 0)],
    ids=["uneven", "under a strong common factor", "one"],
)
def test_the_clusters_and_their_number_are_found(sizes, common):
    table, labels, _ = items(sizes, common)
    model = fit(table)
    assert model.n_independent_groups_ == 1
    np.testing.assert_array_equal(model.labels_, labels)
    assert model.stability_.min() > 0.75


def test_a_barely_linked_column_is_not_hidden_in_a_cluster():
    table, _, traits = items([4], 0, n=2000, loading=2)
    stray = 0.15 * traits[:, 0] + np.random.default_rng(1).normal(size=2000)
    model = fit(np.c_[table, stray])
    assert (model.n_independent_groups_, model.groups_) == (1, [[0, 1, 2, 3], [4]])


def test_a_cut_through_one_trait_is_unstable():
    assert fit(items([5, 5], 0.5)[0], 2).stability_.min() > 0.95
    assert fit(items([10], 0.5)[0], 3).stability_.mean() < 0.75


def test_cuts_agree_with_fits_and_with_scipy():
    table = items([3, 3, 2], 0.7)[0]
    model = fit(table, None)
    assert np.isnan(model.stability_).all()
    for n_groups in ("auto", 5):
        cut, fitted = model.cut(n_groups), fit(table, n_groups)
        assert (cut.groups_, cut.representatives_) == (fitted.groups_, fitted.representatives_)
        np.testing.assert_array_equal(cut.stability_, fitted.stability_)
    assert len(model.groups_) == 1
    assert is_valid_linkage(model.linkage_)
    for n_groups in range(1, 9):
        theirs = cut_tree(model.linkage_, n_groups)[:, 0]
        assert adjusted_rand_score(theirs, model.cut(n_groups).labels_) == 1


@pytest.fixture(scope="module")
def people():
    """Two traits, each with a precise column, among text, dates, gaps and an identifier."""
    noisy, _, traits = items([2, 2], 0.4)
    days = pd.to_timedelta(np.rint(300 * noisy[:, 2]), "D")
    frame = pd.DataFrame(
        {
            "id": range(400),
            "size": np.exp(noisy[:, 0]),
            "kind": pd.cut(noisy[:, 1], 3, labels=["b", "c", "a"]).astype(object),
            "height": traits[:, 0],
            "born": pd.Timestamp("2000") + days,
            "rating": pd.array(np.rint(2 * traits[:, 1]), "Int64"),
            "patchy": pd.Series(traits[:, 1]).mask(np.arange(400) % 2 == 0),
        }
    )
    return frame.set_axis(frame.index + 1000), traits


def test_representatives_come_out_unchanged(people):
    frame = people[0]
    model = fit(frame)
    assert model.get_feature_names_out().tolist() == ["height", "rating"]
    assert isinstance(model.transform(frame), np.ndarray)
    chosen = model.set_output(transform="pandas").transform(frame)
    pd.testing.assert_frame_equal(chosen, frame[["height", "rating"]])
    chosen = model.set_output(transform="polars").transform(frame)
    assert chosen.schema == {"height": pl.Float64, "rating": pl.Int64}


def test_scores_follow_the_traits_and_no_row_affects_another(people):
    frame, traits = people
    model = fit(frame, summary="score").set_output(transform="pandas")
    scores = model.transform(frame)
    assert list(scores) == ["height_score", "rating_score"]
    assert np.corrcoef(scores.T, traits.T).diagonal(2).min() > 0.9
    np.testing.assert_allclose(scores.std(ddof=0), 1, atol=0.01)
    for rows in (slice(5, 9), slice(0, 1)):  # with other categories and another first date
        pd.testing.assert_frame_equal(model.transform(frame[rows]), scores[rows])
    unknown = model.transform(frame.assign(kind="new"))
    pd.testing.assert_frame_equal(unknown, model.transform(frame.assign(kind=None)))
    with pytest.raises(ValueError, match="'size' of X has text"):
        model.transform(frame.assign(size="large"))
