"""The folder of results: one run at a time, whole files or none, and no litter."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from isa._cli import main

MODEL = str(Path(__file__).with_name("fixtures") / "model-v1.npz")
APPLY = ["apply", MODEL, "in.wav", "--project", "0"]
RECORD = ".isa-results.json"
HOLD = """
import pathlib, sys
from argparse import Namespace
from isa._cli._folder import results
with results(Namespace(out=pathlib.Path(sys.argv[1]), command="apply")) as scratch:
    (scratch / "sources.wav").write_text("half")
    print(flush=True)
    input()
"""
LIMITED = """
import resource, sys
from isa._cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (2**12, 2**12))
for name in sys.argv[2:]:
    print(main(["apply", sys.argv[1], "in.wav", "--format", name, "--out", "out"]))
"""


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("in.wav", np.random.default_rng(0).uniform(-0.01, 0.01, (1000, 5)), 500)


def names(folder):
    return sorted(file.name for file in Path(folder).iterdir() if file.name != RECORD)


def test_a_live_run_keeps_its_folder_and_a_dead_ones_files_are_cleared(capsys):
    Path("isa-apply").mkdir()
    command = [sys.executable, "-c", HOLD, "isa-apply"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        assert main([*APPLY, "--out", "isa-apply", "--overwrite"]) == 1
        assert "Another run is writing to isa-apply" in capsys.readouterr().err
        assert main(APPLY) == 0
        assert "isa-apply-2" in capsys.readouterr().out
        other.kill()
    assert list(Path("isa-apply").glob("*/sources.wav"))
    assert main(APPLY) == 0
    assert names("isa-apply") == ["sources.wav", "subspace-0.wav"]


def folder_of(*earlier):
    Path("out").mkdir()
    for name in earlier:
        Path("out", name).write_text("earlier")


def test_commands_whose_files_do_not_clash_share_a_folder():
    folder_of("groups.csv", "report.html")
    assert main([*APPLY, "--out", "out"]) == 0
    assert names("out") == ["groups.csv", "report.html", "sources.wav", "subspace-0.wav"]
    assert Path("out/report.html").read_text() == "earlier"


def test_only_what_an_earlier_run_recorded_is_replaced(capsys):
    folder_of("cleaned.xlsx", "subspace-9.wav", "model.npz")
    assert main([*APPLY, "--remove", "0", "--project", "0,1", "--out", "out"]) == 0
    assert "model.npz is another model" in capsys.readouterr().err
    Path("out/cleaned.wav").write_text("edited")
    assert main([*APPLY, "--out", "out"]) == 1
    assert main([*APPLY, "--out", "out", "--overwrite"]) == 0
    theirs = ["cleaned.wav", "cleaned.xlsx", "model.npz", "subspace-9.wav"]
    assert names("out") == sorted([*theirs, "sources.wav", "subspace-0.wav"])
    assert main([*APPLY, "--remove", "0", "--out", "out", "--overwrite"]) == 1
    assert "cleaned.wav is not as an earlier run left it" in capsys.readouterr().err
    assert [Path("out", name).read_text() for name in theirs] == ["edited", *["earlier"] * 3]


def test_a_users_file_in_the_way_costs_neither_it_nor_the_fit(capsys):
    folder_of("subspace-1.wav")
    flags = ["--dims", "1", "--max-iter", "1", "--out", "out", "--overwrite"]
    assert main(["separate", "in.wav", *flags]) == 1
    assert Path("out/subspace-1.wav").read_text() == "earlier"
    (kept,) = Path("out").glob("*/model.npz")
    assert f"{kept.parent.name}." in capsys.readouterr().err


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_standard_output_on_a_full_disk_is_one_line():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "isa", *APPLY]
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert run.returncode == 1
    assert run.stderr.endswith("Cannot write to standard output: No space left on device.\n")


def test_a_model_may_be_applied_into_its_own_folder(capsys):
    folder_of("report.html")
    Path("out/model.npz").write_bytes(Path(MODEL).read_bytes())
    assert main(["apply", "out", "in.wav", "--out", "out"]) == 0
    assert "another model" not in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
def test_a_failed_write_is_one_line_that_names_the_file_and_leaves_nothing():
    formats = ["csv", "xlsx", "parquet", "npy", "wav", "flac", "edf", "fif"]
    pytest.importorskip("mne")
    command = [sys.executable, "-B", "-c", LIMITED, MODEL, *formats]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.stdout.split() == ["1"] * len(formats)
    lines = [line for line in run.stderr.splitlines() if not line.startswith("isa: note")]
    starts = [f"isa: error: Cannot write {Path('out', 'sources')}.{name}" for name in formats]
    assert [line.partition(": File too")[0].partition(": Error")[0] for line in lines] == starts
    assert names(".") == ["in.wav"]
