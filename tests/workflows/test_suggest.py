import shutil
from pathlib import Path

import numpy as np
import pytest
from label_files import lay_out
from maps import ordered, scene, write_raster
from playwright.sync_api import sync_playwright
from untrained import save_untrained

import skyshift
from skyshift.cli import main
from skyshift.data.overlap import apart_from
from skyshift.data.presence import with_presence
from skyshift.data.reading import read_unlabelled
from skyshift.errors import SkyshiftError
from skyshift.workflows.run_inputs import read_inputs

MODEL = Path("model.safetensors")


def test_suggestions_are_the_models_boxes_and_go_back_into_a_run(job, capsys):
    save_untrained(MODEL)
    with pytest.raises(SystemExit, match="0"):
        main(["suggest", str(MODEL), "target", "--count", "2", "--out", "todo"])
    names = capsys.readouterr().out.split()
    inputs = read_inputs(MODEL, "target", "todo/cvat.zip")
    assert len(apart_from(inputs.target.samples, inputs.target_labels.samples)) == 2
    for name, sample in zip(names, inputs.target_labels.samples, strict=True):
        expected = skyshift.load(MODEL).detect(f"target/{name}")
        assert len(expected) and np.allclose(sample.boxes, expected.boxes, atol=1e-3)
        assert sample.image.path.samefile(f"target/{name}")


def test_a_raster_gives_a_geopackage_of_the_windows_to_label(job):
    save_untrained(MODEL)
    write_raster(job / "site/a.tif", scene(4000, 40))
    [name] = skyshift.suggest(MODEL, "site", count=1, out="todo")
    [sample] = read_inputs(MODEL, "site", "todo/labels.gpkg").target_labels.samples
    assert sample.name == name and not len(sample.ignore)
    assert ordered(sample.boxes) == ordered(skyshift.load(MODEL).detect(sample.image).boxes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "--count is 0"),
        ({"out": "target/todo"}, "lies in the input target"),
        ({"out": "source"}, "already exists"),
        ({"threshold": 2}, "--threshold"),
        ({}, "no altitude is recorded"),
    ],
)
def test_mistakes_are_refused_and_nothing_is_written(job, options, message):
    save_untrained(MODEL, conditioned=True)
    (job / "target/altitudes.csv").unlink(missing_ok=True)
    with pytest.raises(SkyshiftError, match=message):
        skyshift.suggest(MODEL, "target", **{"count": 1, "out": "todo"} | options)
    assert not list(job.rglob("*todo*"))


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_presence_page_saves_only_what_was_answered(job):
    odd = '=a,"b"<script>é.png'
    save_untrained(MODEL, classes=("<b>car</b>",), gsd_m=0.2)
    lay_out(job / "new", {odd: None}, (448, 224))
    write_raster(job / "new/strip.tif", scene(4032, 224))
    names = skyshift.suggest(MODEL, "new", count=3, out="todo", presence=True, gsd_m=0.1)
    with sync_playwright() as playwright:
        tabs = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context()
        page, requests = tabs.new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((job / "todo/presence.html").as_uri())
        assert "<b>car</b>" in page.inner_text("body") and page.is_disabled("#save")
        chips = page.locator("#sheet button")
        for name in names:
            if name == odd:
                chips.nth(1).click()
                page.dblclick("#done")
                continue
            if name == "strip.tif@2016,0":
                chips.nth(2).click()
                chips.nth(3).click(modifiers=["Shift"])
                chips.nth(4).click(click_count=2)
            if page.is_enabled("#skip"):
                page.click("#skip")
        page = tabs.new_page()  # a later sitting
        page.goto((job / "todo/presence.html").as_uri())
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(job / "flags.csv")
    assert len({url for url in requests if not url.startswith(("data:", "blob:"))}) == 1
    photo, raster = with_presence(read_unlabelled("new"), job / "flags.csv").samples
    assert photo.occupied.tolist() == [[224, 0, 448, 224]]
    assert photo.vacant.tolist() == [[0, 0, 224, 224]]
    assert raster.occupied.tolist() == [[2464, 0, 2688, 224]] and not len(raster.vacant)
