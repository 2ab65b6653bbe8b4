"""`isa drift`, and the commands for information beyond pairs."""

import json

import numpy as np
import pandas as pd
import pytest

from isa._cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    a, b, noise = np.random.default_rng(0).normal(size=(3, 600))
    a[300:] += 0.6
    kind = np.where(np.arange(600) > 550, "=<i>$x$", np.where(b > 0, "up", "down"))
    table = pd.DataFrame({"row": range(600), "a": a, "<b>": b, "kind": kind, "y": a + b + noise})
    table[:300].to_csv("old.csv", index=False)
    table[300:].rename(columns={"a": "A"}).assign(extra=1).to_csv("new.csv", index=False, sep=";")


def run(capsys, line):
    status = main([*line.split(), "--json"])
    out, err = capsys.readouterr()
    return status, json.loads(out) if out else err


@pytest.mark.parametrize(("part", "expected"), [("any", 3), ("target", 0)])
def test_drift_is_reported_and_sets_the_status_on_request(capsys, tmp_path, part, expected):
    status, found = run(capsys, f"drift old.csv new.csv --target y --fail-on {part} --out out")
    assert status == expected
    assert sorted(found["different"]) == ["a", "kind"]
    assert found["new_categories"] == {"kind": ["=<i>$x$"]}
    assert "extra" in found["left_out"]
    assert found["covariates"]["pvalue"] < 0.05 < found["conditional"]["pvalue"]
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert page.count("<img") == 3
    assert "<i>" not in page
    assert "<b>" not in page
    assert pd.read_csv("out/columns.csv")["column"].tolist() == list(found["columns"])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("drift old.csv new.csv --fail-on target", "needs --target"),
        ("drift new.csv old.csv --target extra", "old.csv lacks the target 'extra'"),
        ("drift new.csv old.csv --columns extra", "no column in common"),
        ("estimate partial-information old.csv -x a -y y", "Name all three"),
        ("estimate entropy old.csv -x a --target y", "belongs to partial-information"),
    ],
)
def test_bad_input_is_named(capsys, line, message):
    status, error = run(capsys, line)
    assert status == 1
    assert message in error


def test_information_beyond_pairs(capsys):
    # For y = a + b + noise. With 300 rows, estimates scatter by about 0.04.
    found = run(capsys, "estimate o-information old.csv -x a,<b>,y")[1]
    assert found["value"] == pytest.approx(np.log(3 / 4) / 2, abs=0.1)
    found = run(capsys, "estimate partial-information old.csv -x a -y <b> --target y")[1]
    assert [found["redundant"], found["synergistic"]] == pytest.approx(
        np.log([1.5, 2]) / 2, abs=0.1
    )
    found = run(capsys, "test old.csv -x a,<b>,y --each-column --n-permutations 99")[1]
    assert found["dependent"] == [["a", "y"], ["<b>", "y"]]
