"""Run the code in the manual, and the examples."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from isa._cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
WORDS = ROOT / "examples/word_subspaces.py"  # Without a file, it downloads a model.
EXAMPLES = sorted(set(ROOT.glob("examples/[!_]*.py")) - {WORDS})
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def code_blocks(page):
    """A page's Python and, in a tutorial, its commands, each with its language."""
    languages = "python|sh" if page in TUTORIALS else "python"
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=name_of(page), marks=[pytest.mark.slow] * (page in TUTORIALS))
        for page in filter(code_blocks, PAGES)
    ],
)
def test_the_code_on_a_page_runs(page):
    namespace = {"__name__": "__main__"}
    for language, block in code_blocks(page):
        if language == "python":
            exec(compile(block, str(page), "exec"), namespace)
        else:
            for line in block.splitlines():
                assert main(shlex.split(line, comments=True)[1:]) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs_and_shows_something(path, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(path.parent)
    monkeypatch.setattr(sys, "argv", [str(path), "--quick", "--out", str(tmp_path)])
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out or any(tmp_path.iterdir())


def test_the_example_on_words_puts_each_topic_in_one_subspace(tmp_path, monkeypatch, capsys):
    rng, topics = np.random.default_rng(0), np.arange(1800) % 20
    vectors = rng.exponential(size=(1800, 6)) * np.where(
        topics[:, None] == np.arange(6) // 2, 1, 0.1
    )
    words = pd.Index(np.array(["bird", "fish", "tree", "the"])[topics.clip(max=3)], name="word")
    vectors = np.c_[vectors, np.full(1800, 10)] @ np.linalg.qr(rng.normal(size=(7, 7)))[0]
    pd.DataFrame(vectors, words, list("abcdefg")).to_csv("words.csv")
    monkeypatch.setattr(sys, "argv", ["", "words.csv", "--n-components", "6", "--size", "2"])
    runpy.run_path(str(WORDS), run_name="__main__")
    listed = [re.findall("[a-z]+", part) for part in capsys.readouterr().out.split("Subspace")[1:]]
    assert {max(part, key=part.count) for part in listed} == {"bird", "fish", "tree"}
