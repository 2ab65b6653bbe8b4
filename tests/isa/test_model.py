"""The model's interface, and inputs that break other tools."""

import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import estimator_checks

import estimators as est
from isa import ISA, GaussianWarning, RankWarning, SeparationWarning, datasets
from isa.metrics import amari_index

rng = np.random.default_rng(0)
SOURCES, A = rng.laplace(size=(1000, 4)), rng.normal(size=(4, 4))
X = SOURCES @ A.T


@pytest.fixture(scope="module")
def model():
    return ISA().fit(X)


@pytest.fixture(scope="module")
def letters():
    data = datasets.letters()
    return data.X, ISA().fit(data.X)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks():
    results = estimator_checks.check_estimator(ISA())
    assert sum(result["status"] == "passed" for result in results) > 40
    for check in (
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_set_output_transform_pandas,
    ):
        check("ISA", ISA())


def test_few_rows_warn():
    with pytest.warns(SeparationWarning) as caught:
        assert ISA(1).fit(X[:100]).verdict_.few_rows
    assert "too few rows" in str(caught[-1].message)


def test_gaussian_data_warn():
    with pytest.warns(GaussianWarning, match="look Gaussian and cannot be separated"):
        ISA().fit(np.random.default_rng(0).normal(size=(1000, 6)))


@pytest.mark.filterwarnings("ignore::isa.SeparationWarning")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_average_reference_has_its_rank_reported_and_a_round_trip(dtype):
    data = (X - X.mean(axis=1, keepdims=True)).astype(dtype)
    with pytest.warns(RankWarning, match="rank 3"):
        model = ISA(1).fit(data)
    assert model.rank_ == 3
    restored = model.inverse_transform(model.transform(data))
    assert np.allclose(restored, data, rtol=0, atol=1e3 * np.finfo(dtype).eps)


def test_a_constant_column_is_named_and_passes_through():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(flat=0.1)
    with pytest.warns(RankWarning, match="'flat'"):
        model = ISA().fit(frame)
    assert np.allclose(model.inverse_transform(model.transform(frame)), frame)
    assert not model.components_[:, -1].any()


def test_sources_have_unit_variance_and_one_form_for_every_seed(letters):
    data, model = letters
    sources = model.transform(data)
    assert np.allclose(sources.var(axis=0), 1)
    for seed in (1, 2):
        other = ISA(random_state=seed).fit_transform(data)
        assert np.mean(sources * other, axis=0).min() > 0.99


@pytest.mark.slow
def test_the_same_seed_gives_the_same_components_in_another_process(model, tmp_path):
    np.save(tmp_path / "x.npy", X)
    code = (
        "import isa, numpy; numpy.save('w', isa.ISA(n_jobs=1).fit(numpy.load('x.npy')).components_)"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert np.array_equal(np.load(tmp_path / "w.npy"), model.components_)
    assert np.array_equal(ISA(n_jobs=2).fit(X).components_, model.components_)


def test_white_data_separate_as_well(model):
    whitening = model.whitening_
    found = ISA(1).fit(X @ whitening.T).components_ @ whitening
    assert amari_index(found @ A, 1) < amari_index(model.components_ @ A, 1) + 0.005 < 0.05


def test_units_and_offsets_do_not_matter(model):
    changed = X * [1e-9, 1, 1e4, 1e12] + [1e-5, 1e7, 0, -1e13]
    assert np.allclose(ISA().fit_transform(changed), model.transform(X), atol=0.02)


def test_reduction_keeps_the_strong_sources():
    rng = np.random.default_rng(1)
    mixing = rng.normal(size=(10, 4))
    model = ISA(1, n_components=4).fit(rng.normal(SOURCES @ mixing.T, 0.05))
    assert model.rank_ == 10
    assert amari_index(model.components_ @ mixing, 1) < 0.05


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({}, np.where(np.arange(4000).reshape(-1, 4) == 30, np.nan, X), "NaN in column 2.*row 7"),
        ({}, X.T, "n_samples=4 and n_features=1000.*transpose"),
        ({}, np.ones((9, 2)), "Every column is constant"),
        ({"subspace_dims": (2, 1)}, X, "sums to 3, but the rank of the data is 4.*n_components=3"),
        ({"subspace_dims": 3}, X, "does not divide"),
        ({"subspace_dims": "two"}, X, "must be 'auto'"),
        ({"subspace_dims": (4, 0)}, X, "must be 'auto'"),
        ({"subspace_dims": 2, "n_subspaces": 3}, X, "contradicts"),
        ({"n_subspaces": 5}, X, "too many"),
        ({"n_components": 5}, X, "exceeds the data's rank, 4"),
        ({"estimator": "kde"}, X, "Choose from 'auto', 'knn', 'rego'"),
        ({"estimator": est.REGO(alpha=1.5)}, X, "not defined at alpha=1.5"),
        ({"lags": -1}, X, "lags must be"),
        ({"lags": 1}, np.c_[X, np.arange(1000)], "predicted exactly"),
        ({"tol": 0}, X, "tol must be"),
    ],
)
def test_bad_input_names_the_cause(options, data, message):
    with pytest.raises(ValueError, match=message):
        ISA(**options).fit(data)


@pytest.mark.filterwarnings("ignore::isa.SeparationWarning")
def test_too_few_steps_warn():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not ISA(2, max_iter=1).fit(datasets.letters().X).converged_


@pytest.mark.slow
def test_a_memory_mapped_recording_is_fitted_and_transformed_within_a_cap(tmp_path):
    n, cap = 2_000_000, 32e6
    data = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", float, (n, 4))
    out = np.lib.format.open_memmap(tmp_path / "s.npy", "w+", float, (n, 4))
    data[:] = np.random.default_rng(0).laplace(size=(n, 4)) @ A.T
    ISA(1).fit(data[:32_256])  # compiles
    tracemalloc.start()
    model = ISA(1).fit(data)
    model.transform_into(data, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < cap < data.nbytes
    assert amari_index(model.components_ @ A, 1) < 0.0012  # one batch alone gives 0.004
    assert np.allclose(out[-5:], model.transform(data[-5:]))


def test_projections_sum_to_the_data_and_ignore_the_basis_inside_a_block(letters):
    data, model = letters
    parts = [model.project(data, number) for number in range(3)]
    assert np.allclose(sum(parts) + model.mean_, data)
    truth = datasets.letters()
    for block in np.split(np.arange(6), 3):
        true = truth.sources[:, block] @ truth.mixing[:, block].T
        assert min(np.abs(part - true).mean() for part in parts) < 0.03 * np.abs(true).mean()
    assert np.array_equal(model.remove(data, []), data)
    assert np.allclose(model.remove(data, [0, 2]), parts[1] + model.mean_)
    with pytest.raises(ValueError, match="numbered 0 to 2"):
        model.remove(data, 3)


def test_a_cut_regroups_the_same_components(letters):
    data, model = letters
    assert np.array_equal(model.hierarchy_.cut(3), model.labels_)
    assert model.hierarchy_.strengths[:3].min() > 10 * model.hierarchy_.strengths[3:].max()
    finer, coarser = model.cut(4), model.cut(2)
    assert sorted(finer.subspace_dims_) == [1, 1, 2, 2]
    assert sorted(coarser.subspace_dims_) == [2, 4]
    assert not finer.verdict_.separated
    assert coarser.verdict_.separated
    assert np.allclose(coarser.inverse_transform(coarser.transform(data)), data)
    again = coarser.cut(3)
    assert amari_index(again.components_ @ model.mixing_, 2) < 1e-9
    assert again.verdict_.separated


def test_a_search_can_set_the_estimators_own_settings(model):
    original = ISA(estimator=est.KNN())
    assert clone(original).set_params(estimator__k=9).estimator.k == 9
    assert original.estimator.k == 5
    assert np.array_equal(pickle.loads(pickle.dumps(model)).transform(X), model.transform(X))


def test_progress_shows_only_on_request(capsys):
    ISA(1).fit(X)
    assert capsys.readouterr() == ("", "")
    ISA(1, verbose=True).fit(X)
    assert "Separating" in capsys.readouterr().err


def test_too_wide_data_are_refused_before_any_work():
    wide = np.broadcast_to(np.arange(2000.0), (3000, 2000))
    with pytest.raises(ValueError, match=r"limit is 1,024.*n_components"):
        ISA().fit(wide)
