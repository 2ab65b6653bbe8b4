"""`isa estimate`, `isa test`, `isa groups` and `isa select`."""

import json
import shlex
import subprocess
import sys
from decimal import Decimal
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import estimators as est
from isa._cli import main

rng = np.random.default_rng(0)
z, a, b, alone = rng.normal(size=(4, 400))
TABLE = pd.DataFrame({"z": z, "left, arm": z + a, "b": z + b, "alone": alone}).round(6)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in a folder that holds table.csv, and give its result or its one error."""
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)

    def command(*arguments):
        status = main([*arguments, "--json"])
        out, err = capsys.readouterr()
        assert (status == 0) == bool(out)
        return json.loads(out) if out else err.splitlines()[-1]

    return command


@pytest.mark.parametrize(
    ("arguments", "truth"),
    [
        ("entropy -x z", np.log(2 * np.pi * np.e) / 2),
        ("mutual-information -x z -y B", np.log(2) / 2),
        ("mutual-information -x 2 -y 3 --given z", 0),
        ("total-correlation", np.log(2)),
        ("total-correlation --drop alone,b", np.log(2) / 2),
        ("divergence -x z -y b", (np.log(2) - 0.5) / 2),
    ],
)
def test_estimates_are_near_their_closed_forms(run, arguments, truth):
    quantity, *flags = arguments.split()
    # With 400 rows, estimates scatter by about 0.05.
    assert run("estimate", quantity, "table.csv", *flags)["value"] == pytest.approx(truth, abs=0.15)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--measure tsallis --alpha 0.7", {"measure": "tsallis", "alpha": 0.7}),
        ("-k 9 --random-state 3", {"estimator": est.KSG(k=9), "random_state": 3}),
        ("--estimator knn -k 7", {"estimator": est.KNN(k=7)}),
        ("--measure euclidean", {"measure": "euclidean"}),
    ],
)
def test_flags_reach_the_estimator(run, flags, options):
    result = run(
        "estimate", "mutual-information", "table.csv", "-x", "z", "-y", "b", *flags.split()
    )
    assert result["value"] == pytest.approx(est.mutual_information(TABLE.z, TABLE.b, **options))


@pytest.mark.parametrize(
    ("spec", "names"),
    [
        ("left, arm", ["left, arm"]),
        ("4,Z", ["alone", "z"]),
        ("2-3", ["left, arm", "b"]),
        ("b:alone", ["b", "alone"]),
    ],
)
def test_columns_are_chosen_by_name_number_or_range(run, spec, names):
    assert run("estimate", "entropy", "table.csv", "-x", spec)["x"] == names


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("estimate entropy table.csv -x alome", "no column 'alome'. Did you mean 'alone'?"),
        ("estimate entropy table.csv -x 0", "Numbers run from 1 to 4"),
        ("estimate entropy table.csv -x 3-1", "runs backwards"),
        ("estimate entropy table.csv -x z -y b", "takes one variable"),
        ("estimate mutual-information table.csv -x z", "Name both variables"),
        ("estimate entropy absent.csv", "absent.csv: no such file"),
        ("test table.csv -x z -y b --two-sample --surrogates block", "tests of independence"),
    ],
)
def test_a_mistake_gets_one_line(run, arguments, message):
    assert message in run(*arguments.split())


@pytest.mark.parametrize(
    ("command", "defaults"),
    [
        ("estimate entropy table.csv -x z", "--estimator ksg -k 5"),
        ("estimate total-correlation table.csv --drop 1,2", "--estimator ksg"),
        ("estimate divergence table.csv -x z -y b", "-k 5"),
        ("estimate divergence table.csv -x z -y b --measure euclidean", "--estimator knn"),
        ("test table.csv -x z -y alone --n-permutations 19", "-k 5"),
        ("test table.csv -x z -y alone --n-permutations 19 --two-sample", "-k 5"),
    ],
)
def test_naming_a_default_changes_nothing(run, command, defaults):
    assert run(*command.split(), *defaults.split()) == run(*command.split()) != ""


@pytest.mark.parametrize(
    "convert",
    [
        lambda ticks: [Decimal(int(tick)) / 1000 for tick in ticks],
        lambda ticks: pd.to_timedelta(ticks, unit="ms"),
        lambda ticks: pd.to_datetime(ticks, unit="s", utc=True).tz_convert("Asia/Tokyo"),
        lambda ticks: pd.to_datetime(ticks, unit="s").astype(str),
    ],
    ids=["decimals", "durations", "zoned times", "times as text"],
)
def test_typed_columns_are_measurements_and_not_categories(run, convert):
    TABLE.assign(z=convert((z * 1e6).astype(int))).to_parquet("typed.parquet")
    value = run("estimate", "mutual-information", "typed.parquet", "-x", "z", "-y", "b")["value"]
    assert value == pytest.approx(est.mutual_information(z, TABLE.b), abs=0.01)


def test_one_message_names_every_flag_that_a_file_needs(run):
    lines = [f"{i / 8},{'-' if i == 3 else z[i]},{'?' if i == 5 else b[i]}" for i in range(400)]
    Path("needy.csv").write_text("\n".join(["'time','I','II'", "'at','lead','chest'", *lines]))
    message = run("estimate", "entropy", "needy.csv")
    flags = ["--header", "--missing '-' --missing '?'", "--drop-missing", "--drop 1"]
    assert [flag for flag in flags if flag not in message] == []
    result = run("estimate", "entropy", "needy.csv", *shlex.split(" ".join(flags)))
    assert (result["x"], result["n_samples"]) == (["I", "II"], 398)


def test_a_question_about_a_file_is_asked_even_if_a_guess_would_work(run):
    Path("title.csv").write_text("Run 1,left,x,y\n" + TABLE.to_csv(index=False))
    for command in ("groups title.csv", "estimate entropy title.csv -x z"):
        assert "could both be the header" in run(*command.split())


def test_a_gap_is_an_error_until_its_rows_are_dropped(run):
    TABLE.assign(b=TABLE.b.mask(TABLE.index == 5, -999)).to_csv("gap.csv", index=False)
    arguments = ["estimate", "entropy", "gap.csv", "-x", "b", "--missing", "-999"]
    assert "gap.csv, row 7, column 'b': the value is missing" in run(*arguments)
    assert run(*arguments, "--drop-missing")["n_samples"] == 399


def test_a_bad_cell_matters_only_in_a_column_that_is_used(run):
    TABLE.assign(b=["oops", *TABLE.b[1:]]).to_csv("bad.csv", index=False)
    assert "bad.csv, row 2, column 'b': 'oops'" in run("estimate", "entropy", "bad.csv", "-x", "b")
    assert run("estimate", "entropy", "bad.csv", "-x", "z")["n_samples"] == 400


def test_text_and_time_are_used_only_when_named_and_never_silently(run):
    TABLE.assign(side=np.where(z > 0, "up", "down"), t=TABLE.index / 8).to_csv("t.csv", index=False)
    refusal = run("estimate", "total-correlation", "t.csv")
    assert "'side' is text, 't' is a time or an index. Pass --drop 5,6" in refusal
    result = run("estimate", "entropy", "t.csv", "-x", "side")
    assert result["value"] == pytest.approx(np.log(2), abs=0.1)
    assert "categories" in result["notes"][0]


def test_an_interval_surrounds_the_estimate(run):
    result = run("estimate", "mutual-information", "table.csv", "-x", "z", "-y", "b", "--interval")
    low, high = result["interval"]
    assert low < min(result["value"], np.log(2) / 2) <= max(result["value"], np.log(2) / 2) < high


def test_conditioning_on_a_common_cause_removes_the_dependence(run):
    arguments = ["test", "table.csv", "-x", "2", "-y", "b", "--n-permutations", "99"]
    assert run(*arguments)["pvalue"] == 0.01
    assert run(*arguments, "--given", "z")["pvalue"] > 0.05


def test_two_files_are_compared_as_samples(run):
    (TABLE[:300] + 1).to_csv("other.csv", index=False)
    versus = ["table.csv", "-x", "z", "--versus", "other.csv"]
    assert run("test", *versus, "--n-permutations", "99")["pvalue"] == 0.01
    assert run("estimate", "divergence", *versus)["value"] == pytest.approx(0.5, abs=0.2)
    TABLE[::-1].iloc[:300, ::-1].add(1).to_csv("reordered.csv", index=False)
    whole = run("test", "table.csv", "--versus", "reordered.csv", "--n-permutations", "19")
    assert (whole["x"], whole["y"], whole["pvalue"]) == (list(TABLE), list(TABLE), 0.05)


def test_groups_are_printed_by_name_and_an_index_is_reported(run, tmp_path):
    TABLE.rename(columns={"b": "=b"}).to_csv("indexed.csv", sep=";", decimal=",")
    result = run("groups", "indexed.csv")
    assert sorted(map(sorted, result["groups"])) == [["=b", "left, arm", "z"], ["alone"]]
    assert result["left_out"] == ["column 1"]
    assert "column 1" in result["notes"][0]
    assert "'=b" in pd.read_csv(tmp_path / "isa-groups" / "groups.csv")["column"].tolist()
    assert run("groups", "indexed.csv", "--n-groups", "3")["out"] == "isa-groups-2"


def test_columns_that_are_all_linked_are_also_cut_into_clusters(run):
    common, left, right, *noise = np.random.default_rng(1).normal(size=(9, 500))
    columns = np.repeat([left, right], 3, axis=0) + 0.7 * common + 0.4 * np.array(noise)
    pd.DataFrame(columns.T, columns=list("abcxyz")).to_csv("linked.csv", index=False)
    result = run("groups", "linked.csv")
    assert (result["groups"], result["clusters"]) == ([list("abcxyz")], [list("abc"), list("xyz")])
    assert result["stability"] == [1, 1]
    written = pd.read_csv(f"{result['out']}/groups.csv")
    assert (written["cluster"].tolist(), set(written["group"])) == ([0, 0, 0, 1, 1, 1], {0})
    assert written["representative"].unique().tolist() == result["representatives"]
    assert run("groups", "linked.csv", "--n-groups", "auto")["groups"] == result["clusters"]


def test_columns_are_selected_for_a_target_with_gaps(run):
    a, b, c, d, e = np.random.default_rng(1).normal(size=(5, 400))
    label = pd.Series(np.where(a + np.sign(b * c) > 0, "ill", "well")).mask(d > 2)
    columns = {"=a": a, "b": b, "side": np.where(c > 0, "l", "r"), "copy": a + e, "label": label}
    pd.DataFrame(columns).to_csv("cases.csv", index=False)
    result = run("select", "cases.csv", "--target", "Label")
    assert sorted(result["selected"]) == ["=a", "b", "side"]
    assert (result["interactions"], result["redundant"]) == ([["b", "side"]], {"copy": "=a"})
    assert f"Left out {(d > 2).sum()} of 400 rows" in result["notes"][0]
    written = pd.read_csv("isa-select/selected.csv")
    assert "'=a" in written["column"].tolist()
    np.testing.assert_allclose(written["gain"].cumsum(), result["information"])


@pytest.mark.parametrize(
    ("name", "values", "is_clock"),
    [
        ("a", np.round(np.arange(400) / 256, 3), True),
        ("a", np.arange(400) % 100, True),
        ("time", np.arange(400) % 100 / 250, True),
        ("trial_id", np.arange(400) // 30, True),
        ("", np.exp(alone).cumsum(), True),
        ("a", 1.7e9 + np.abs(alone).cumsum(), True),
        ("a", [f"9:{i // 60:02}:{i % 60:02}" for i in range(400)], True),
        ("a", pd.date_range("2024-03-31", periods=400, freq="h", tz="Europe/Paris"), True),
        ("", np.arange(400) // 150, False),
        ("a", np.sort(z), False),
        ("a", np.arange(400) % 100 / 250, False),
        ("reaction time", np.exp(alone), False),
    ],
)
def test_a_clock_is_told_from_a_sorted_or_sawtooth_signal(run, name, values, is_clock):
    pd.DataFrame({name: values, "b": b}).to_csv("clock.csv", index=False)
    assert ("a time or an index" in str(run("estimate", "entropy", "clock.csv"))) == is_clock


def test_a_dask_cluster_does_the_work_and_gives_the_serial_result(run):
    distributed = pytest.importorskip("distributed")
    arguments = ["test", "table.csv", "-x", "z", "-y", "alone", "--n-permutations", "199"]
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **loopback) as cluster:
        remote = run(*arguments, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert remote == run(*arguments)


def imported_by(folder, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "isa", *arguments]
    log = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_and_estimates_import_nothing_that_they_do_not_need(run, tmp_path):
    assert not imported_by(tmp_path, "--help") & {"numpy", "pandas", "jax", "matplotlib"}
    modules = imported_by(tmp_path, "estimate", "entropy", "table.csv")
    assert "numpy" in modules
    assert not modules & {"jax", "matplotlib", "sklearn", "mne"}


@pytest.mark.skipif(sys.platform != "linux", reason="the cache folder is moved in Linux's way")
def test_the_command_line_alone_turns_on_the_compilation_cache(run, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    run("estimate", "entropy", "absent.csv")
    assert not (tmp_path / "renyi-isa").exists()
    show = "import jax; print(jax.config.jax_compilation_cache_dir)"
    code = f"from isa._cli import main; main(); {show}"
    command = [sys.executable, "-c", code, "estimate", "entropy", "absent.csv"]
    folder = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    assert folder == str(tmp_path / "renyi-isa" / "jax")


@pytest.mark.slow
def test_an_emptied_file_in_the_compilation_cache_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path / "cache"))
    np.save(tmp_path / "x.npy", np.random.default_rng(0).laplace(size=(300, 2)))
    command = [sys.executable, "-m", "isa", "separate", "x.npy", "--dims", "1", "--max-iter", "1"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    entries = list((tmp_path / "cache").glob("*-cache"))
    for entry in entries:
        entry.write_bytes(b"")
    again = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "cache" not in again.stderr
    assert entries
    assert all(entry.stat().st_size for entry in entries)


def test_a_users_own_estimators_module_is_named(tmp_path):
    (tmp_path / "estimators.py").write_text("")
    command = [sys.executable, "-m", "isa", "demo"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"{tmp_path / 'estimators.py'} hides" in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_the_version_of_a_checkout_that_is_not_installed(monkeypatch, capsys):
    installed = metadata.version("renyi-isa")

    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", absent)
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"renyi-isa {installed}\n"


def test_conditional_entropy_in_bits_and_an_explanation(run):
    result = run(*shlex.split("estimate entropy table.csv -x b --given z --unit bits --explain"))
    assert result["value"] == pytest.approx(est.entropy(TABLE.b, given=TABLE.z, unit="bits"))
    assert result["explanation"]["method"] in result["explanation"]["candidates"]


def test_information_for_each_column_is_labelled(run):
    command = ["estimate", "mutual-information", "table.csv", "--each-column"]
    scores, matrix = run(*command, "-y", "z")["values"], run(*command)["values"]
    assert list(scores)[-1] == "alone"
    assert scores["b"] == pytest.approx(est.mutual_information(TABLE.b, TABLE.z))
    assert matrix["z"]["b"] == pytest.approx(scores["b"], abs=0.03)


def test_transfer_keeps_its_lags_across_a_gap(run, capsys):
    series = pd.DataFrame({"rain": a, "flow": np.roll(a, 2) + b / 2, "day": np.arange(400) // 100})
    series.loc[50, "rain"] = np.nan
    series.to_csv("series.csv", index=False)
    flags = shlex.split("series.csv -x rain -y flow --trials day --drop-missing")
    profile = run("estimate", "transfer-entropy", *flags, "--lags", "1-3")["values"]
    expected = est.transfer_entropy("rain", "flow", 2, trials="day", data=series, missing="drop")
    assert profile["2"] == pytest.approx(expected) == max(profile.values())
    assert (
        run("test", *flags, "--transfer", "--lag", "2", "--n-permutations", "19")["pvalue"] == 0.05
    )
    assert main(["estimate", "transfer-entropy", *flags, "--lags", "2"]) == 0
    assert f"{expected:.4g}" in capsys.readouterr().out


def test_the_columns_that_differ_between_two_files(run):
    TABLE[:200].to_csv("before.csv", index=False)
    TABLE[200:].assign(b=TABLE.b + 1).to_csv("after.csv", index=False)
    flags = shlex.split("--versus after.csv --each-column --n-permutations 199")
    result = run("test", "before.csv", *flags)
    assert result["different"] == ["b"]
    assert result["columns"]["z"]["adjusted_pvalue"] > 0.05


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("estimate entropy table.csv --lag 2", "--lag belongs to"),
        ("estimate entropy table.csv --each-column", "--each-column belongs to"),
        ("estimate entropy table.csv --explain --interval", "do not go together"),
        ("estimate entropy table.csv -x z --unit share", "--unit share is not available"),
        ("test table.csv -x z -y b --each-column", "with --versus"),
        ("test table.csv -x z --transfer", "Name the source and the target"),
    ],
)
def test_a_flag_in_the_wrong_place_gets_one_line(run, arguments, message):
    assert message in run(*arguments.split())


def test_each_column_loses_only_its_own_gaps(run):
    TABLE.assign(z=TABLE.z[:200], b=TABLE.b[200:]).to_csv("gappy.csv", index=False)
    line = "estimate mutual-information gappy.csv -y 2 --each-column --drop-missing"
    assert run(*line.split())["values"]["z"] == pytest.approx(np.log(2) / 2, abs=0.15)
