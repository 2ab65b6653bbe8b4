"""A transfer follows the table's clock, whatever the order of its rows."""

import json

import numpy as np
import pandas as pd
import pytest

import estimators as est
from isa._cli import main

N = 200
X, NOISE = np.random.default_rng(0).normal(size=(2, N))
TABLE = pd.DataFrame({"x": X, "y": np.roll(X, 1) + NOISE / 2})
DAYS = pd.date_range("2023-12-20", periods=N)
CLOCKS = {
    "date": DAYS,
    "Datum": DAYS.strftime("%d.%m.%Y"),
    "american": DAYS.strftime("%m/%d/%Y"),
    "named": DAYS.strftime("%d %b %Y"),
    "month": pd.date_range("2000", periods=N, freq="MS").strftime("%Y-%m"),
    "slashes": DAYS.strftime("%Y/%m/%d"),
    "period": pd.date_range("2000", periods=N, freq="MS").strftime("%b %Y"),
    "time_s": np.arange(N) / 50,
    "year": 1800 + np.arange(N),
}
SHUFFLED = np.random.default_rng(1).permutation(N)


@pytest.fixture
def transfer(tmp_path, capsys):
    def run(table, *flags):
        table.to_csv(tmp_path / "x.csv")  # with an index, which rises whatever the clock does
        arguments = ["transfer-entropy", str(tmp_path / "x.csv"), "-x", "x", "-y", "y", *flags]
        status = main(["estimate", *arguments, "--no-learn", "--json"])
        out, err = capsys.readouterr()
        return err if status else json.loads(out)["value"]

    return run


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("order", [slice(None, None, -1), SHUFFLED], ids=["newest", "shuffled"])
def test_rows_out_of_order_give_the_same_transfer(transfer, clock, order):
    table = TABLE.assign(**{clock: CLOCKS[clock]}).iloc[order].reset_index(drop=True)
    assert transfer(table) == transfer(TABLE) > 0.5


@pytest.mark.parametrize("name", ["depth", "reaction time"])
def test_a_measurement_does_not_order_the_rows(transfer, name):
    values = -np.arange(N) if name == "depth" else np.random.default_rng(2).gamma(3, size=N)
    assert transfer(TABLE.assign(**{name: values})) == transfer(TABLE)


@pytest.mark.parametrize("step", [1, -1])
def test_a_time_of_day_runs_on_past_midnight(transfer, step):
    clock = pd.date_range("2024-01-01 23:00", periods=N, freq="min").strftime("%H:%M")
    assert transfer(TABLE.assign(time=clock)[::step]) == transfer(TABLE)


def test_dates_that_repeat_are_ordered_within_their_trials(transfer):
    table = TABLE.assign(date=np.tile(DAYS[: N // 2], 2), site=np.repeat(["a", "b"], N // 2))
    assert "--trials" in transfer(table.iloc[SHUFFLED])
    assert transfer(table.iloc[SHUFFLED], "--trials", "site") == transfer(table, "--trials", "site")


def test_the_library_warns_of_a_code_for_a_gap():
    with pytest.warns(est.EstimationWarning, match="-9999, far from"):
        est.entropy(np.r_[X, -9999])
