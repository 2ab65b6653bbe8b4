"""A model notices rows that are mixed otherwise than its own, and lets ordinary new ones pass."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import butter, lfilter, sosfiltfilt

import isa
from isa._cli import main

FIXTURES = Path(__file__).parent / "fixtures"
MIXING = np.random.default_rng(0).normal(size=(4, 4)) + 2 * np.eye(4)


def recording(seed, n=4000, loudness=1):
    """Four rhythms with heavy tails, always under the same mixing."""
    noise = np.random.default_rng(seed).laplace(size=(4, n))
    poles = zip((1.2, 0.6, -0.4, -1), noise, strict=True)
    sources = np.column_stack([lfilter([1], [1, -a, 0.5], each) for a, each in poles])
    return sources * loudness @ MIXING.T + 20


def with_code(x, code, rows):
    x = x.copy()
    x[rows, 2] = code
    return x


@pytest.fixture(scope="module", params=[True, False], ids=["in time", "as draws"])
def model(request):
    return isa.ISA(1, temporal=request.param).fit(recording(0))


FAULTS = {
    "unit": (lambda x: 1000 * x, "unit"),
    "tenth": (lambda x: x / 10, "unit"),
    "one column's unit": (lambda x: x * [1, 2.54, 1, 1], "column 1"),
    "average reference": (lambda x: x - x.mean(axis=1, keepdims=True), "average reference"),
    "another reference": (lambda x: x - x[:, :2].mean(axis=1, keepdims=True), "reference"),
    "order": (lambda x: x[:, [0, 1, 3, 2]], "order"),
    "sign": (lambda x: x * [1, 1, 1, -1], "mixed otherwise"),
    "slip": (lambda x: np.c_[0.7 * x[:, 0] + 0.3 * x[:, 1], x[:, 1:]], "column 0"),
    "one code": (lambda x: with_code(x, -9999, 7), "2 holds -9999"),
    "zeros for gaps": (lambda x: with_code(x + 100, 0, slice(50, 60)), "2 holds 0"),
}


@pytest.mark.parametrize(("spoil", "words"), FAULTS.values(), ids=FAULTS)
def test_a_mismatch_is_named_and_refused_unless_asked(model, spoil, words):
    X = spoil(recording(1))
    assert not model.check(X).separated
    for method in (model.remove, model.project):
        with pytest.raises(ValueError, match=f"{words}.*check=False"):
            method([recording(2), X], 0)
    part = model.project(X, 0, check=False)
    np.testing.assert_allclose(model.remove(X, 0, check=False) + part, X)
    np.testing.assert_array_equal(model.remove(X, []), X)


def test_rows_that_cannot_show_their_mixing_are_cleaned_but_not_vouched_for(model):
    X = recording(1)
    assert model.check(X)
    for rows in (0 * X, X[:1], X[:5]):
        assert not (check := model.check(rows))
        assert "cannot be judged" in str(check)
        assert model.remove(rows, 0).shape == rows.shape


@pytest.mark.parametrize("seed", range(1, 6))
def test_ordinary_new_rows_pass(model, seed):
    rng, X = np.random.default_rng(seed), recording(seed)
    assert not any(model.check(X[:n]).mismatch for n in (1, 5, 40))
    knocked = X.copy()
    knocked[500:540, 1] += 100 * rng.normal(size=40)
    for each in (
        *(X[:n] for n in (300, 4000)),
        X + rng.normal(0, 50, 4),
        recording(seed, loudness=rng.uniform(0.5, 2, 4)),
        recording(seed, loudness=[1, 0, 1, 1]),
        sosfiltfilt(butter(4, (0.02, 0.8), "band", output="sos"), X, axis=0),
        list(X.reshape(40, 100, 4)),
        model.remove(X, 2),
        knocked,
    ):
        assert model.check(each).separated, model.check(each)


def test_a_cut_or_saved_model_checks_alike(model, tmp_path):
    isa.save(model.cut(2), tmp_path / "model.npz")
    loaded = isa.load(tmp_path / "model.npz")
    assert not loaded.check(recording(1)).mismatch
    swapped = recording(1)[:, ::-1]
    assert loaded.check(swapped).mismatch == model.check(swapped).mismatch != ""


def test_an_old_file_cleans_as_it_did_and_cannot_check():
    old, X = isa.load(FIXTURES / "model-v2-room.npz"), recording(1)[:, :2]
    np.testing.assert_allclose(old.remove(X, 0), old.project(X, 1), atol=1e-9)
    with pytest.raises(ValueError, match="Fit it again"):
        old.check(X)


def test_a_room_notices_swapped_microphones_but_not_a_pause_or_a_lower_level():
    room = isa.datasets.room(seconds=12, rate=4000)
    own, new = np.split(room.X, 2)
    model = isa.ConvolutiveISA(2, rate=room.rate, frame_length=512).fit(own)
    for ordinary in (new, new / 10, room.images[0, len(own) :]):
        assert model.check(ordinary).separated
    for other in (new[:, ::-1], new * [1, 3], new * 2**15):
        with pytest.raises(ValueError, match="check=False"):
            model.remove(other, 0)


@pytest.fixture
def apply(tmp_path, monkeypatch, capsys):
    """Run `isa apply` on arrays, each as a file with no names, and give any error."""
    monkeypatch.chdir(tmp_path)

    def run(model, arrays, flags=""):
        isa.save(model, "model.npz")
        for number, array in enumerate(arrays):
            pd.DataFrame(array).to_csv(f"{number}.csv", header=False, index=False)
        files = [f"{number}.csv" for number in range(len(arrays))]
        capsys.readouterr()
        failed = main(["apply", "model.npz", *files, "--project", "0", *shlex.split(flags)])
        return capsys.readouterr().err if failed else ""

    return run


def test_the_command_refuses_and_its_flags_help(model, apply):
    X = recording(1, 1000)
    assert "--no-check" in apply(model, [X[:, ::-1]])
    assert not Path("isa-apply").exists()
    assert not apply(model, [X[:, ::-1]], "--no-check --n-jobs 1")
    assert "--missing" in apply(model, [with_code(X, -77, [3, 9])])
    assert not apply(model, [with_code(X, -77, [3, 9])], "--missing=-77 --drop-missing")


def test_swapped_data_sets_are_refused(apply):
    rng = np.random.default_rng(0)
    shared = rng.laplace(size=(2000, 2))
    sets = [rng.normal(shared, [0.2, 0.5]) @ mixing for mixing in (MIXING[:2, :2], MIXING[2:, 1:3])]
    model, new = isa.JointISA().fit([x[:1000] for x in sets]), [x[1000:] for x in sets]
    assert model.check(new).separated
    assert "another of the model's data sets" in str(model.check(new[::-1]))
    assert not apply(model, new)
    assert "in order" in apply(model, new[::-1])
