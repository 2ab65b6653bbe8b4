"""Data with more components than the costly searches take."""

import io
import sys

import numpy as np
import pandas as pd
import pytest

import isa
from isa import ISA, datasets
from isa.metrics import amari_index

SIZES = [1] * 30 + [2, 2, 3, 3]


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    data = datasets.mix(
        [rng.normal(size=(8000, d)) * rng.lognormal(0, 0.6, (8000, 1)) for d in SIZES]
    )
    return data, ISA().fit(data.X)


def test_unknown_sizes_are_found(fitted):
    data, model = fitted
    assert sorted(model.subspace_dims_) == SIZES
    assert amari_index(model.components_ @ data.mixing, model.subspace_dims_, SIZES) < 0.02


def test_many_subspaces_come_strongest_first(fitted, tmp_path):
    data, model = fitted
    strengths = (model.loadings_**2).sum().groupby(model.labels_).sum()
    assert strengths.is_monotonic_decreasing
    isa.write_report(model.cut(33), tmp_path / "report.html", data.X[:500])
    cells = pd.Series((tmp_path / "report.html").read_text("utf-8")).str.findall(r">([\d.]+)%<")[0]
    assert len(cells) == 33
    assert pd.Series(cells, dtype=float).is_monotonic_decreasing


@pytest.mark.parametrize(("is_terminal", "patience"), [(True, 1e-9), (True, 1e9), (False, 1e-9)])
def test_only_a_long_fit_in_a_terminal_shows_progress(is_terminal, patience, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr("isa._core._progress._PATIENCE", patience)
    ISA(2).fit(datasets.letters().X)
    assert ("Separating" in screen.getvalue()) == (is_terminal and patience < 1)
