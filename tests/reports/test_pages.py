import shutil
from dataclasses import replace

import pytest
import tiny
from playwright.sync_api import sync_playwright

import skyshift
from skyshift.reports.comparison import Comparison, Result

CLASSES = ("<img src=x onerror=document.title='hacked'>", r"$\frac{$ & co")
NAME = "<b>frame</b>"


@pytest.fixture(scope="module")
def page():
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()


@pytest.mark.parametrize("tested", [True, False])
def test_the_report_is_whole_keeps_names_as_text_and_shows_only_what_was_measured(
    job, page, tested
):
    samples = [replace(sample, name=NAME + sample.name) for sample in tiny.TARGET.samples]
    source, target = (
        replace(tiny.SOURCE, classes=CLASSES),
        replace(tiny.TARGET, classes=CLASSES, samples=samples),
    )
    summary = skyshift.adapt(
        source, target, out="run", test=target if tested else None, steps=10, config="tiny.toml"
    )
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((job / "run/report.html").as_uri())
    text = page.inner_text("body")
    assert all(words in text for words in (*CLASSES, NAME, summary.verdict))
    assert page.title() == "skyshift run: auto" and len(requests) == 1
    assert page.evaluate(
        "document.images.length > 8 && [...document.images].every(i => i.naturalWidth)"
    )
    assert ("was not measured" in text, "Worst misses" in text) == (not tested, tested)


def test_gains_are_paired_by_seed():
    scores = {"source": [0.5, 0.6], "oracle": [0.9], "auto": [0.7, 0.8], "hm": [0.48]}
    results = [
        Result(m, "yolo", seed, x, x / 2) for m, xs in scores.items() for seed, x in enumerate(xs)
    ]
    assert Comparison(results).rows() == [
        ("source", "yolo", "2", "55.0", "50.0–60.0", "27.5", "", ""),
        ("auto", "yolo", "2", "75.0", "70.0–80.0", "37.5", "+20.0", "57%"),
        ("hm", "yolo", "1", "48.0", "", "24.0", "-2.0", "-5%"),
        ("oracle", "yolo", "1", "90.0", "", "45.0", "+40.0", ""),
    ]
