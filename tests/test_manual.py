"""Run the code in the manual, and the examples."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from isa._cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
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


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/[!_]*.py")), ids=lambda path: path.stem)
def test_an_example_runs_and_shows_something(path, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(path.parent)
    monkeypatch.setattr(sys, "argv", [str(path), "--quick", "--out", str(tmp_path)])
    runpy.run_path(str(path), run_name="__main__")
    assert capsys.readouterr().out or any(tmp_path.iterdir())
