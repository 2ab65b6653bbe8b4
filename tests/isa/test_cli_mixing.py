"""`isa separate --mixing`, the choice that it makes unasked, and `isa apply` on its models."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import isa
from isa._cli import _channels, main

FIXTURES = Path(__file__).parent / "fixtures"
ROOM = isa.datasets.room(seconds=6, rate=4000)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("room.wav", ROOM.X, ROOM.rate)


@pytest.fixture
def command(capsys):
    """Run a command line, and give its result or its error."""

    def run(line, *paths):
        status = main([*line.split(), *map(str, paths), "--json"])
        printed = capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return run


def test_a_room_is_noticed_separated_and_applied_in_pieces(command, monkeypatch):
    result = command("separate room.wav --out fit")
    assert (result["mixing"], result["separated"]) == ("room", True)
    assert "delays" in result["notes"][0]
    sources = soundfile.read("fit/sources.wav")[0]
    assert np.corrcoef(sources.T, ROOM.images[:, :, 0])[:2, 2:].max(axis=0).min() > 0.9
    np.testing.assert_allclose(soundfile.read("fit/source-1.wav")[0], sources[:, 1], atol=1e-4)
    page = Path("fit/report.html").read_text("utf-8")
    assert page.count("<audio") == 3
    assert "Spectrograms" in page

    monkeypatch.setattr(_channels, "_CHUNK_VALUES", 10_000)
    command("apply fit room.wav --remove 0 --out clean")
    for again, first in (("sources", "sources"), ("cleaned", "subspace-1")):
        sounds = soundfile.read(f"clean/{again}.wav")[0], soundfile.read(f"fit/{first}.wav")[0]
        np.testing.assert_allclose(*sounds, atol=1e-3)


def test_three_sources_on_two_recorders_of_unequal_length_are_separated_and_removed(command):
    crowd = isa.datasets.room(3, 2, seconds=8, rate=4000)
    soundfile.write("a.wav", crowd.X[:30_000, 0], 4000)
    soundfile.write("b.wav", crowd.X[1000:, 1], 4000)
    result = command("separate a.wav b.wav --n-subspaces 3 --out fit")
    assert result["offsets"] == pytest.approx([0, -1000], abs=4)
    assert any("started 0.25" in note for note in result["notes"])
    sources, both = soundfile.read("fit/sources.wav")[0], slice(1000, 30_000)
    assert np.corrcoef(sources[both].T, crowd.images[:, both, 0])[:3, 3:].max(axis=0).min() > 0.8

    soundfile.write("c.wav", crowd.X[2500:, 1], 4000)  # The second recorder starts later now.
    command("apply fit a.wav c.wav --remove 1,2 --out clean")
    cleaned = soundfile.read("clean/cleaned.wav")[0][4000:28_000, 0]
    assert np.corrcoef(cleaned, sources[4000:28_000, 0])[0, 1] > 0.97
    assert "same length" in command("separate a.wav b.wav --mixing instant")


def test_a_slipped_channel_is_named_and_each_stretch_gets_a_command(command):
    rng = np.random.default_rng(0)
    s = rng.uniform(-1, 1, (3000, 3))
    x = s @ (np.eye(3) + 0.5)
    x[1200:, 1] = x[1200:] @ [0.6, 0.4, 0]
    pd.DataFrame(x, columns=["a", "b", "c"]).to_csv("x.csv", index=False)
    result = command("separate x.csv --dims 1 --rows=100: --out fit")
    assert result["changes"] == pytest.approx([1200], abs=30)
    assert result["changed_channels"] == ["b"]
    for text in (result["verdict"], *result["warnings"], isa.load("fit/model.npz").verdict_):
        assert f"row {result['changes'][0]} " in str(text)
    assert result["commands"][1] in Path("fit/report.html").read_text("utf-8")
    assert command("", *shlex.split(result["commands"][1])[1:])["separated"]
    sources = pd.read_csv("fit/stretch-2/sources.csv")
    assert abs(np.corrcoef(sources.T, s[result["changes"][0] :].T)[:3, 3:]).max(axis=0).min() > 0.97


def test_a_change_among_runs_is_placed_in_its_file(capsys):
    x = np.random.default_rng(0).uniform(-1, 1, (3000, 3)) @ (np.eye(3) + 0.5)
    x[1800:, 1] = x[1800:] @ [0.6, 0.4, 0]
    np.save("a.npy", x[:1000]), np.save("b.npy", x[1000:])
    assert main(shlex.split("separate a.npy b.npy --runs --dims 1 --rows 100:9000 --quiet")) == 0
    out, err = capsys.readouterr()
    assert int(re.search(r"is row (\d+) of b.npy", out)[1]) == pytest.approx(800, abs=30)
    assert "a.npy ends after 1,000 rows" in err


def test_filters_are_refused_at_another_rate_and_cannot_be_cut(command):
    soundfile.write("fast.wav", ROOM.X, 8000)
    model = FIXTURES / "model-v2-room.npz"
    assert "are for 4000" in command("apply", model, "fast.wav")
    assert "Fit again" in command("apply --n-subspaces 1", model, "room.wav")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("room.wav --mixing room --dims 1", "--dims does not apply"),
        ("room.wav --mixing room --n-subspaces 13", "at most 12"),
        ("room.wav --rows 30000:", "none in --rows"),
        ("room.wav --mixing joint --no-temporal", "--temporal does not apply"),
        ("room.wav --mixing joint", "a file for each"),
        ("room.wav short.npy --mixing joint", "same rows"),
        ("short.npy --mixing room", "Pass --rate"),
    ],
)
def test_contradictions_are_refused_before_anything_is_written(command, line, words):
    np.save("short.npy", ROOM.X[:500])
    assert words in command(f"separate {line} --out out")
    assert not Path("out").exists()


@pytest.mark.slow
def test_one_matrix_is_kept_where_there_are_no_delays_or_a_flag_asks_for_it(command):
    soundfile.write("desk.wav", ROOM.images[:, :, 0].T @ [[0.8, 0.3], [0.4, 0.9]], ROOM.rate)
    assert command("separate desk.wav")["mixing"] == "instant"
    result = command("separate room.wav --dims 1")
    assert result["mixing"] == "instant"
    assert "Try --mixing room" in result["notes"][0]


@pytest.mark.slow
def test_files_are_separated_jointly_and_applied(command):
    rng = np.random.default_rng(0)
    shared = rng.random((1000, 2))
    for name in "ab":
        x = rng.normal(shared, [0.05, 0.2]) @ rng.normal(size=(2, 2))
        pd.DataFrame(x, columns=[f"<{name}>", "y"]).to_csv(f"{name}.csv", index=False)
    assert command("separate a.csv b.csv --mixing joint --out fit")["separated"]
    assert "&lt;a&gt;" in Path("fit/report.html").read_text("utf-8")
    command("apply fit a.csv b.csv --remove 1 --out clean")
    for number in (1, 2):
        sources = pd.read_csv(f"fit/set-{number}-sources.csv")
        assert abs(np.corrcoef(sources.iloc[:, 0], shared[:, 0])[0, 1]) > 0.95
        assert sources.equals(pd.read_csv(f"clean/set-{number}-sources.csv"))
        assert (
            np.linalg.matrix_rank(pd.read_csv(f"clean/set-{number}-cleaned.csv").cov(), 1e-9) == 1
        )
    assert "one file for each" in command("apply fit a.csv")


def test_a_stated_rate_lets_an_array_be_written_as_sound(command):
    np.save("room.npy", ROOM.X)
    model = FIXTURES / "model-v2-room.npz"
    assert "are for 4000" in command("apply --rate 8000", model, "room.npy")
    command("apply --rate 4000 --format wav --remove 0.0 --out clean", model, "room.npy")
    assert soundfile.info("clean/cleaned.wav").samplerate == 4000


def test_empty_rows_keep_their_place_as_gaps(command):
    table = pd.read_csv(FIXTURES / "model-v2-sources.csv").iloc[:, :3]
    table.iloc[3:5] = np.nan
    table.to_csv("gappy.csv", index=False)
    command("apply --drop-missing --remove 0 --out clean", FIXTURES / "model-v2.npz", "gappy.csv")
    assert np.array_equal(pd.read_csv("clean/cleaned.csv").isna(), table.isna())
