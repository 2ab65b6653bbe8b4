"""Every container and type of column gives the same numbers, categories and gaps."""

import datetime
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import estimators as est
from estimators._core.data import align, read
from isa import ISA, FeatureGrouper
from isa._data._input import read_samples

ZONE = datetime.timezone(datetime.timedelta(hours=2))
START = datetime.datetime(2021, 3, 1)

# Each type makes a value that grows with a whole number, and names its type in Arrow and pandas.
TYPES = {
    "integer": (int, pa.int32(), "Int32"),
    "float": (lambda i: i / 4, pa.float64(), "Float64"),
    "decimal": (lambda i: Decimal(i) / 4, pa.decimal128(12, 2), object),
    "numeric text": (lambda i: str(i / 4), pa.string(), "string"),
    "long": (lambda i: 2**60 + i, pa.int64(), "Int64"),
    "unsigned": (lambda i: 2**64 - 999 + i, pa.uint64(), "UInt64"),
    "far apart": (lambda i: i + (2**62 if i > 0 else -(2**62)), pa.int64(), "Int64"),
    "long text": (lambda i: str(10**30 + i), pa.string(), "string"),
    "date": (lambda i: START.date() + datetime.timedelta(i), pa.date32(), "M8[s]"),
    "time": (lambda i: START + datetime.timedelta(seconds=i), pa.timestamp("ms"), "M8[ns]"),
    "zoned": (
        lambda i: START.replace(tzinfo=ZONE) + datetime.timedelta(microseconds=i),
        pa.timestamp("us", "Asia/Tokyo"),
        pd.DatetimeTZDtype("ns", "America/Lima"),
    ),
    "clock": (lambda i: datetime.time(12, 0, 0, 500 + i), pa.time64("us"), object),
    "duration": (lambda i: datetime.timedelta(days=i), pa.duration("ms"), "m8[ns]"),
    "label": (lambda i: f"n{500 + i}", pa.string(), "category"),
    "code": (lambda i: f"0{500 + i}", pa.string(), "string"),
}


def containers(cells, arrow_type, pandas_type):
    arrow = pa.array(cells, arrow_type)
    series = pd.Series(cells, dtype=object).astype(pandas_type)
    filler = next(cell for cell in cells if cell is not None)
    filled = [filler if cell is None else cell for cell in cells]
    return {
        "list": cells,
        "rows": [[cell] for cell in cells],
        "masked": np.ma.masked_array(filled, [cell is None for cell in cells]),
        "object series": pd.Series(cells, dtype=object),
        "series": series,
        "frame": series.to_frame("a"),
        "arrow-backed": pd.Series(arrow, dtype=pd.ArrowDtype(arrow_type)),
        "arrow": arrow,
        "chunked": pa.chunked_array([arrow[:1], arrow[1:]]),
        "table": pa.table({"a": arrow}),
        "batch": pa.record_batch({"a": arrow}),
        "polars": pl.Series(arrow),
        "polars frame": pl.DataFrame({"a": arrow}),
    }


@pytest.mark.parametrize("kind", TYPES)
@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(st.lists(st.none() | st.integers(-99, 99), max_size=12))
def test_order_ties_and_gaps_survive_every_container(kind, drawn):
    numbers = [*drawn, -3, -2, 5, 6]
    make, *types = TYPES[kind]
    cells = [None if i is None else make(i) for i in numbers]
    truth = np.array(numbers, dtype=float)
    expected = read(cells, "x").values[:, 0]
    np.testing.assert_array_equal(*(np.sign(v - v[:, None]) for v in (expected, truth)))
    for name, container in containers(cells, *types).items():
        variable = read(container, "x")
        np.testing.assert_array_equal(variable.values[:, 0], expected, err_msg=name)
        assert (variable.levels[0] is not None) == (kind in ("label", "code")), name


@pytest.mark.parametrize("kind", TYPES)
def test_two_samples_agree_on_which_values_are_equal(kind):
    make, *types = TYPES[kind]
    first, second = [5, -2, 7, 8], [7, 6, -40, 5]
    p = read(containers([make(i) for i in first], *types)["series"], "x")
    q = read(containers([make(i) for i in second], *types)["polars"], "y")
    p, q = align(p, q)
    np.testing.assert_array_equal(p.values == q.values.T, np.equal.outer(first, second))


def test_numbered_labels_stay_labels_beside_a_sample_with_words():
    p, q = align(read(["2", "1"], "x"), read(["1", "3+", "2"], "y"))
    assert (p.values == q.values.T).tolist() == [[False, False, True], [True, False, False]]


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(["high", "low", None, "mid"], ["low", "mid", "high"], ordered=True),
        pl.Series(["high", "low", None, "mid"], dtype=pl.Enum(["low", "mid", "high"])),
        pl.Series(["c", "a", None, "b"], dtype=pl.Categorical),
    ],
)
def test_categories_keep_their_order(column):
    np.testing.assert_array_equal(read(column, "x").values[:, 0], [2, 0, np.nan, 1])


X, Y, Z = np.random.default_rng(0).laplace(size=(3, 300))
FRAME = pd.DataFrame({"a": X, "b": X + Y, "c": Z})


def test_a_word_among_numbers_warns_and_a_blank_is_a_gap():
    text = [str(x) for x in X]
    with pytest.warns(est.EstimationWarning, match="x is read as categories.*'n/a'"):
        read(["n/a", *text], "x")
    assert est.entropy([" ", *text], missing="drop") == est.entropy(X)


def test_polars_types_that_arrow_lacks_keep_their_values():
    objects = pl.Series([Decimal("1.5"), None, 2], dtype=pl.Object)
    table = pl.DataFrame({"a": objects, "b": pl.Series([7, 8, None], dtype=pl.Int128)})
    np.testing.assert_array_equal(read(table, "x").values, [[1.5, 7], [np.nan, 8], [2, np.nan]])
    with pytest.raises(ValueError, match="collect"):
        read(table.lazy(), "x")


def test_a_column_of_vectors_warns():
    with pytest.warns(est.EstimationWarning, match="column 'a' of x holds a list"):
        read(pl.DataFrame({"a": np.c_[X, Y]}), "x")


def test_indexes_in_another_order_warn_but_lags_do_not():
    shuffled = FRAME["b"].sample(frac=1, random_state=0)
    for call in (
        lambda: est.mutual_information(FRAME["a"], shuffled),
        lambda: est.mutual_information("a", "c", given=shuffled, data=FRAME),
        lambda: est.information_scores(FRAME[["a"]], shuffled),
        lambda: est.mutual_information(FRAME["a"].drop(0), shuffled.drop(1)),
    ):
        with pytest.warns(est.EstimationWarning, match="different orders"):
            call()
    est.mutual_information(FRAME["a"][1:], FRAME["b"][:-1])
    est.divergence(FRAME["a"], shuffled)


def test_a_multiindex_is_read_as_its_levels():
    levels = pd.MultiIndex.from_arrays([X, Z])
    assert est.mutual_information(levels, Y) == est.mutual_information(np.c_[X, Z], Y)


def test_ordered_categories_of_bytes_are_read_as_those_of_text():
    labels = np.where(X > 0, "high", "low")
    text, raw = (pd.Categorical(labels.astype(kind), ordered=True) for kind in "US")
    assert est.mutual_information(raw, Y) == est.mutual_information(text, Y)


@pytest.mark.parametrize("table", [pa.table, pl.DataFrame, pd.DataFrame.to_records])
def test_any_table_can_be_named_from(table):
    quick = {"estimator": est.KSG(learn=False)}
    expected = est.mutual_information(np.c_[X, Z], X + Y, **quick)
    assert est.mutual_information(["a", "c"], "b", data=table(FRAME), **quick) == expected


def test_a_name_that_two_columns_share_is_refused():
    for table in (FRAME.set_axis([*"aab"], axis=1), pa.table([X, Y, Z], [*"aab"])):
        with pytest.raises(ValueError, match="'a', but data has 2 columns"):
            est.mutual_information("a", "b", data=table)


MATRIX = FRAME.to_numpy().view(np.matrix)


@pytest.mark.parametrize(
    "table",
    [MATRIX, pa.table(FRAME), pl.DataFrame(FRAME), FRAME.astype(str), FRAME.map(Decimal)],
    ids=["matrix", "arrow", "polars", "text", "decimal"],
)
def test_the_models_read_what_the_estimators_read(table):
    model, named = ISA(), table is not MATRIX
    samples = read_samples(model, table, reset=True)
    assert type(samples) is np.ndarray
    np.testing.assert_array_equal(samples, FRAME)
    np.testing.assert_array_equal(read(table, "x").values, FRAME)
    assert list(getattr(model, "feature_names_in_", [])) == ([*"abc"] if named else [])
    groups = FeatureGrouper(n_jobs=1).fit(table).groups_
    assert groups == ([["a", "b"], ["c"]] if named else [[0, 1], [2]])


def test_masked_values_are_gaps_in_isa():
    values = FRAME.to_numpy(np.float32, copy=True)
    values[7, 1] = -999
    masked = np.ma.masked_equal(values, -999)
    samples = read_samples(ISA(), masked, reset=True)
    assert samples.dtype == np.float32  # the rank is judged by the precision
    np.testing.assert_array_equal(samples, masked.filled(np.nan))
    with pytest.raises(ValueError, match="column 1, first at row 7"):
        ISA().fit(masked)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pd.date_range("2020", periods=300, tz="UTC"), "dates or times in column 'd'"),
        (["left", "right"] * 150, "numbers in column 'd'.*'left'"),
        (2**60 + np.arange(300), "column 'd' of X are too long"),
    ],
)
def test_isa_names_a_column_that_is_no_measurement(column, message):
    with pytest.raises(ValueError, match=message):
        ISA().fit(FRAME.assign(d=column))


def test_isa_keeps_the_zero_of_large_numbers():
    large = 2**60 + 2**20 * np.arange(300)
    samples = read_samples(ISA(), FRAME.assign(d=large, e="007"), reset=True)
    np.testing.assert_array_equal(samples[:, 3:], np.c_[large, np.full(300, 7)])


@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.float32])
@pytest.mark.parametrize("wrap", [np.asanyarray, np.ma.asarray, pd.DataFrame])
def test_a_memory_mapped_array_is_not_copied(tmp_path, dtype, wrap):
    stored = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", dtype, (200_000, 4))
    table = pd.DataFrame(stored, copy=False) if wrap is pd.DataFrame else wrap(stored)
    tracemalloc.start()
    samples = read_samples(ISA(), table, reset=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.shares_memory(samples, stored)
    assert peak < stored.nbytes / 3
