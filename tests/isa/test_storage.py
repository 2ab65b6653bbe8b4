import json
from pathlib import Path

import numpy as np
import optax
import pandas as pd
import pytest

import estimators as est
import isa

FIXTURES = Path(__file__).parent / "fixtures"
RECORDS = ("_diagnosis", "_profile", "_window", "verdict_")


@pytest.fixture
def model():
    return isa.load(FIXTURES / "model-v1.npz")


def test_a_version_1_file_opens_whole(model):
    known = pd.read_csv(FIXTURES / "model-v1-sources.csv")
    assert np.allclose(model.transform(known.iloc[:, :5]), known.iloc[:, 5:])
    assert model.feature_names_in_.tolist() == ["Fp1", "Fp2", "Cz", "é", "=1+1"]
    assert model.subspace_dims_ == (2, 1, 2)
    assert model.estimator == est.KNN(k=4, alpha=0.9)
    assert model.verdict_.separated
    assert model.hierarchy_.cut(3).tolist() == [0, 0, 1, 2, 2]
    assert sorted(model.cut(4).subspace_dims_) == [1, 1, 1, 2]


def test_a_version_2_file_opens_whole():
    model = isa.load(FIXTURES / "model-v2.npz")
    known = pd.read_csv(FIXTURES / "model-v2-sources.csv")
    assert np.allclose(model.transform(known.iloc[:, :3]), known.iloc[:, 3:])
    assert (model.highpass, model.rate, model.missing) == (1, 250, "drop")
    assert model.temporal_
    assert model.objective_ == est.Blend(est.KNN(k=4), est.GMM(), share=0.25)
    assert np.allclose(model.shares_["GMM"], 0.75)
    assert model.verdict_.bursts.tolist() == [[700, 710]]


@pytest.mark.parametrize("mixing", ["room", "joint"])
def test_version_2_files_of_the_other_mixing_models_open_and_are_saved_again(mixing, tmp_path):
    model = isa.load(FIXTURES / f"model-v2-{mixing}.npz")
    isa.save(model, tmp_path / "model.npz")
    again = isa.load(tmp_path / "model.npz")
    with np.load(FIXTURES / f"model-v2-{mixing}-sources.npz") as known:
        X = known["X"] if mixing == "room" else list(known["X"])
        for each in (model, again):
            assert np.allclose(each.transform(X), known["sources"])
            assert each.verdict_.separated
    assert again.get_params() == model.get_params()


@pytest.mark.parametrize("mixing", ["instant", "room", "joint"])
def test_version_3_files_open_whole(mixing):
    model = isa.load(FIXTURES / f"model-v3-{mixing}.npz")
    with np.load(FIXTURES / f"model-v3-{mixing}-sources.npz") as known:
        X, sources = known["X"].astype(float), known["sources"]
    X, other = (list(x) if mixing == "joint" else x for x in (X, X * [1, 5]))
    np.testing.assert_allclose(np.array(model.transform(X))[..., :50, :], sources, atol=1e-6)
    assert not model.check(X).mismatch
    assert model.check(other).mismatch


def test_a_round_trip_changes_nothing(tmp_path):
    X = isa.datasets.letters().X
    model = isa.ISA(np.array([2, 2, 2]), random_state=np.int64(1)).fit(X).cut(2)
    isa.save(model, tmp_path / "model.npz")
    loaded = isa.load(tmp_path / "model.npz")
    assert vars(loaded).keys() == vars(model).keys()
    for name, value in vars(model).items():
        unpack = vars if name in RECORDS else lambda value: value
        np.testing.assert_equal(unpack(getattr(loaded, name)), unpack(value))
    assert np.array_equal(loaded.transform(X), model.transform(X))


def test_an_estimator_of_ones_own_is_saved_by_name_with_a_warning(model, tmp_path):
    with pytest.warns(UserWarning, match="Only the name"):
        isa.save(model.set_params(estimator=range(3)), tmp_path / "model.npz")
    assert isa.load(tmp_path / "model.npz").estimator == "range(0, 3)"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 4}, "version 4.*Upgrade"),
        ({"mean_": np.array([None], object)}, "damaged"),
        ({"facts": "{}"}, "damaged"),
    ],
)
def test_newer_pickled_or_incomplete_files_are_refused(changes, message, tmp_path):
    with np.load(FIXTURES / "model-v1.npz") as archive:
        np.savez(tmp_path / "model.npz", **dict(archive) | changes)
    with pytest.raises(ValueError, match=message):
        isa.load(tmp_path / "model.npz")


def test_a_truncated_file_is_refused(tmp_path):
    (tmp_path / "model.npz").write_bytes((FIXTURES / "model-v1.npz").read_bytes()[:999])
    with pytest.raises(ValueError, match="not a saved ISA model"):
        isa.load(tmp_path / "model.npz")


def test_a_flipped_bit_is_refused_or_changes_nothing(model, tmp_path):
    isa.save(model, path := tmp_path / "model.npz")
    whole, rng, n_refused = path.read_bytes(), np.random.default_rng(0), 0
    for place in rng.integers(len(whole), size=150):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            loaded = isa.load(path)
        except ValueError as error:
            n_refused += "damaged" in str(error)
        else:  # The bit was in a date, or the like.
            np.testing.assert_array_equal(loaded.components_, model.components_)
            np.testing.assert_array_equal(loaded.mixing_, model.mixing_)
    assert n_refused > 100


def test_a_file_that_unpacks_to_far_more_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr("isa._models._storage._MOST_UNPACKED", 10**6)
    with np.load(FIXTURES / "model-v1.npz") as archive:
        np.savez_compressed(tmp_path / "model.npz", **dict(archive) | {"mean_": np.zeros(10**6)})
    with pytest.raises(ValueError, match="would unpack to 8,0"):
        isa.load(tmp_path / "model.npz")


def test_a_start_is_saved_and_an_optimiser_is_not_needed(model, tmp_path):
    model.set_params(init=model.components_, optimizer=optax.adam(0.1))
    isa.save(model, tmp_path / "model.npz")
    loaded = isa.load(tmp_path / "model.npz")
    np.testing.assert_array_equal(loaded.init, model.components_)
    assert loaded.optimizer == "lbfgs"


@pytest.mark.parametrize(
    ("estimator", "objective"), [("knn", est.KNN().blended()), ("gmm", est.GMM())]
)
def test_old_settings_refit_as_they_did(estimator, objective, tmp_path):
    with np.load(FIXTURES / "model-v1.npz") as archive:
        facts = json.loads(archive["facts"].item())
        facts["params"] |= {"estimator": estimator, "subspace_dims": 1}
        np.savez(tmp_path / "model.npz", **dict(archive) | {"facts": json.dumps(facts)})
    X = np.random.default_rng(0).laplace(size=(1000, 2))
    assert isa.load(tmp_path / "model.npz").fit(X).objective_ == objective
