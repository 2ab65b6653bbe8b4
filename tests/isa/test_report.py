"""The reports, opened in a real browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

from isa._cli import main

HOSTILE = [
    "<script>document.title='run'</script>",
    '"><img src=x onerror="document.title=1">',
    "</svg>]]>&amp; {{ 7 * 7 }}",
    "$\\frac{$ 温度 \x1b[31m",
]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if not path:
        pytest.skip("no chromium or google-chrome is on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-quic"])


def opened(browser, report):
    """Open a report, checking that it fetches nothing, runs nothing and shows every picture."""
    page, requests, complaints = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(report.as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert not complaints
    assert page.locator("script, [onerror]").count() == 0
    assert min(page.evaluate("[...document.images].map(image => image.naturalWidth)")) > 100
    return page


def test_hostile_names_stay_text_in_the_groups_report(browser, tmp_path):
    a, b, c, d = np.random.default_rng(0).normal(size=(4, 200))
    table = pd.DataFrame(dict(zip(HOSTILE, [a, a + b / 3, c, c + d / 3], strict=True)))
    table.to_csv(tmp_path / "a&b.csv", index=False)
    assert main(["groups", str(tmp_path / "a&b.csv"), "--out", str(tmp_path)]) == 0
    page = opened(browser, tmp_path / "report.html")
    assert page.title() == "Groups of columns in a&b.csv"
    assert "2 groups" in page.inner_text("#verdict")
    assert all(name in page.inner_text("table") for name in HOSTILE)


def test_a_failed_separation_says_so_before_any_picture(browser, tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)), columns=HOSTILE)
    noise.to_csv(tmp_path / "noise.csv", index=False)
    assert (
        main(["separate", str(tmp_path / "noise.csv"), "--dims", "2", "--out", str(tmp_path)]) == 0
    )
    page = opened(browser, tmp_path / "report.html")
    warning = page.locator(".doubtful", has_text="Gaussian").first
    assert warning.bounding_box()["y"] < page.locator("section").first.bounding_box()["y"]
    assert sum(name in page.inner_text("table") for name in HOSTILE) >= 3


def test_sound_gets_a_player_for_the_input_and_for_each_subspace(browser, tmp_path):
    mixed = np.random.default_rng(0).uniform(-0.3, 0.3, size=(4000, 2)) @ [[1, 0.5], [0.3, 1]]
    soundfile.write(tmp_path / "mix.wav", mixed, 8000)
    assert main(["separate", str(tmp_path / "mix.wav"), "--dims", "1", "--out", str(tmp_path)]) == 0
    page = opened(browser, tmp_path / "report.html")
    lengths = "Promise.all([...document.querySelectorAll('audio')].map(%s))"
    played = "async player => { player.muted = true; await player.play(); return player.duration }"
    assert page.evaluate(lengths % played) == [0.5] * 3
