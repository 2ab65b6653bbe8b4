"""Repeated measures in selection, in grouping and on the command line."""

import json

import numpy as np
import pandas as pd
import pytest

import isa
from estimators import EstimationWarning
from isa._cli import main
from isa._report import groups_page


def study(seed, n_subjects=50, width=7):
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(n_subjects), rng.integers(3, 15, n_subjects)))
    return who, rng.normal(size=(n_subjects, width))[who], 0.2 * rng.normal(size=(len(who), width))


def test_nothing_is_selected_for_what_only_names_the_subject():
    who, levels, noise = study(0)
    table = levels + noise
    assert isa.FeatureSelector().fit(table[:, 1:], table[:, 0]).selected_
    with pytest.warns(EstimationWarning, match="none is selected"):
        isa.FeatureSelector().fit(table[:, 1:], table[:, 0], groups=who)
    forced = isa.FeatureSelector(6).fit(table[:, 1:], table[:, 0], groups=who)
    assert forced.information_[-1] < 0.1


@pytest.mark.parametrize("classes", [False, True])
def test_causes_between_and_within_subjects_are_selected(classes):
    who, levels, noise = study(1, 80)
    table = np.c_[levels[:, 0], noise[:, 1], (levels + noise)[:, 2:6]]
    y = table[:, 0] + 5 * table[:, 1] + (levels + noise)[:, 6] / 2
    selector = isa.FeatureSelector().fit(table, y > 0 if classes else y, groups=who)
    assert sorted(selector.selected_) == [0, 1]
    if not classes:
        assert selector.information_[-1] == pytest.approx(np.log(2.26 / 0.26) / 2, abs=0.2)


@pytest.mark.parametrize("gaps", [0, 0.4])
def test_columns_are_joined_for_links_between_and_within_subjects(gaps):
    who, levels, noise = study(2)
    table = levels + noise
    table[:, 1] += 2 * levels[:, 0]
    table[:, 3] += noise[:, 2]
    table[np.random.default_rng(0).random(len(who)) < gaps, 4:] = np.nan
    grouper = isa.FeatureGrouper().fit(table, groups=who)
    assert grouper.groups_ == [[0, 1], [2, 3], [4], [5], [6]]
    assert grouper.dependence_[0, 1] == pytest.approx(-np.log(1 - 4 / 5.04 / 1.04) / 2, abs=0.25)
    assert len(isa.FeatureGrouper().fit(table).groups_) < 5


@pytest.mark.parametrize("fit", [isa.FeatureGrouper().fit, isa.FeatureSelector().fit])
@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([1] * 20, "single group"),
        ([1, 2], "20 rows of X"),
        ([None] + [1] * 19, "no label in row 0"),
    ],
)
def test_bad_groups_are_named(fit, groups, message):
    table = np.random.default_rng(0).normal(size=(20, 3))
    with pytest.raises(ValueError, match=message):
        fit(table, table[:, 0], groups=groups)


def test_a_trait_of_two_sites_cannot_be_selected_for():
    site, table = np.arange(40) % 2, np.random.default_rng(0).normal(size=(40, 3))
    with pytest.raises(ValueError, match="each of only 2 groups"):
        isa.FeatureSelector().fit(table, site, groups=site)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, **labels):
        who, levels, noise = study(3, 30, 3)
        table = pd.DataFrame(levels + noise, columns=list("xyz")).assign(z=lambda t: t.z + 3 * t.x)
        table.assign(**{name: f(who) for name, f in labels.items()}).to_csv("t.csv", index=False)
        assert main([*line.split(), "--json", "--quiet"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_the_commands_take_groups(run):
    labels = {"SubjectID": lambda who: who}
    plain = run("test t.csv -x x -y y --n-permutations 99", **labels)
    assert plain["pvalue"] == 0.01
    assert "--groups SubjectID" in plain["notes"][0]
    grouped = run("test t.csv -x x -y y --n-permutations 99 --groups SubjectID", **labels)
    assert grouped["pvalue"] > 0.05
    assert grouped["notes"] == []
    assert run("select t.csv -y z --groups SubjectID", **labels)["selected"] == ["x"]
    assert run("groups t.csv --groups 4", **labels)["groups"] == [["x", "z"], ["y"]]
    assert run("estimate mutual-information t.csv -x x -y y --groups 4", **labels)["value"] < 0.08
    assert run("drift t.csv t.csv --groups 4", **labels)["different"] == []


@pytest.mark.parametrize(
    ("name", "labels", "noted"),
    [
        ("who", lambda who: np.char.add("p", who.astype(str)), True),
        ("patient no", lambda who: who, True),
        ("patient age", lambda who: who + 20, False),
        ("id", lambda who: np.arange(len(who)), False),
        ("colour", lambda who: np.char.add("c", (np.arange(len(who)) % 25).astype(str)), False),
    ],
)
def test_a_column_of_subjects_is_pointed_out(run, name, labels, noted):
    notes = run("estimate total-correlation t.csv -x x,y --no-learn", **{name: labels})["notes"]
    assert any("--groups" in note for note in notes) == noted


def test_a_constant_does_not_hide_a_link_from_the_verdict():
    a, b, c = np.random.default_rng(0).normal(size=(3, 200))
    grouper = isa.FeatureGrouper().fit(np.c_[a, a + b, c, 0 * c])
    assert groups_page("", grouper).verdict.startswith("The 4 columns form 3 groups")
    assert "not independent" in groups_page("", grouper.cut(3)).verdict
