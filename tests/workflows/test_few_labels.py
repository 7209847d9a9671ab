"""Altitude, label budgets and presence flags, through the training commands."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tiny
import tomli_w

import skyshift
from skyshift import SkyshiftError
from skyshift.adaptation.teacher import sifted
from skyshift.boxes import Detections
from skyshift.data.reading import read_dataset
from skyshift.workflows.compare import _listed_methods
from skyshift.workflows.run_settings import resolve_settings

pytestmark = pytest.mark.usefixtures("job")
SHORT = {"steps": 6, "config": "tiny.toml"}


def test_cada_gives_a_model_that_must_be_told_its_altitude():
    with pytest.raises(SkyshiftError, match=r"target: no altitude .* --target-altitude"):
        skyshift.adapt("source", "target", out="run", method="cada", altitude_m=20, **SHORT)
    assert not Path("run").exists()
    flown = {"altitude_m": 20, "target_altitude_m": 90}
    skyshift.adapt("source", "target", out="run", method="cada:spacing=sqrt", **flown, **SHORT)
    model, image = skyshift.load("run"), tiny.TARGET.samples[0].image
    low, high = (model.detect(image, threshold=0, altitude_m=m).scores for m in (20, 90))
    assert not np.array_equal(low, high)
    with pytest.raises(SkyshiftError, match="--altitude"):
        model.detect(image)
    again = skyshift.adapt("run", "target", out="again", target_altitude_m=120, **SHORT)
    assert again.candidates[1:] and skyshift.load("again").card.needs_altitude


def test_sifting_crosses_classes_and_drops_slivers():
    boxes = np.array([[0, 0, 10, 10], [1, 0, 11, 10], [30, 0, 33, 20], [50, 0, 54, 4]], float)
    kept = sifted(Detections(boxes, np.array([0.8, 0.9, 0.95, 0.85]), np.array([0, 1, 0, 0])))
    assert kept.boxes.tolist() == boxes[[1, 3]].tolist()


def test_budgets_share_the_burn_in_and_see_only_their_share():
    table = skyshift.compare(
        *("source", "target", "test"),
        **{"out": "all", "methods": ["hm"], "budgets": [25, 50], "target_labels": "test"} | SHORT,
    )
    assert [r.method for r in table.results] == ["source", "hm", "hm@25%", "hm@50%", "oracle"]
    runs = Path("all/yolo/seed-0")
    for name, count in {"hm": None, "hm_25_": 1, "hm_50_": 2}.items():
        images = json.loads((runs / name / "summary.json").read_text())["images"]
        assert images.get("labelled target") == count
        assert tiny.same_model(runs / name, runs / "source", "unadapted.safetensors")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["hm@5%"]}, "Give --target-labels"),
        ({"methods": ["hm"], "budgets": [150], "target_labels": "test"}, "up to 100%"),
        ({"methods": ["cada"]}, "no altitude"),
        ({"methods": ["auto:scales=[1,2]"]}, "their own scales"),
        ({"methods": ["cada:bands=[70,30]"]}, "the lower"),
    ],
)
def test_compare_refuses_early(options, message):
    with pytest.raises(SkyshiftError, match=message):
        skyshift.compare("source", "target", "test", out="all", **options, **SHORT)
    assert not Path("all").exists()


def test_flags_reach_the_pseudo_labels_and_the_saved_labels():
    rows = [f"images/{i:04}.png,{'no' if i else 'yes'}" for i in range(4)]
    Path("flags.csv").write_text("\n".join(["image,present", *rows]))
    options = {"method": "auto:guard=false", "steps": 80, "config": "tiny.toml"}
    skyshift.adapt("source", "target", out="a", presence="flags.csv", save_labels="l", **options)
    first, *others = sorted(read_dataset("l").samples, key=lambda sample: sample.name)
    assert len(first.boxes) + len(first.ignore) and not any(len(s.boxes) for s in others)
    with pytest.raises(SkyshiftError, match="cannot use --presence"):
        skyshift.adapt("source", "target", out="b", presence="flags.csv", method="hm", **SHORT)


@pytest.mark.parametrize("config", ["cada-uavdt", "syn2real", "syn2real-fcos"])
def test_every_row_of_a_paper_s_config_resolves(config):
    rows = [resolve_settings(config, True, method=name) for name in _listed_methods(config)]
    assert len({row.recipe for row in rows}) == len(rows)
    assert all(row.detector.backbone.startswith("resnet101") for row in rows)
    thresholds = {row.recipe.threshold for row in rows if row.recipe.teacher == "hard"}
    assert thresholds == {None if "fcos" in config else 0.8}


def test_a_table_names_the_config_s_own_detector():
    Path("tiny.toml").write_text(
        Path("tiny.toml").read_text().replace("[detector]", '[detector]\nkind = "fcos"')
    )
    table = skyshift.compare("source", "target", "test", out="all", methods=[], **SHORT)
    assert [result.detector for result in table.results] == ["fcos"]


def test_a_run_resumes_after_an_upgrade_has_added_settings():
    Path("tiny.toml").write_text('optimiser = "sgd"\n' + Path("tiny.toml").read_text())
    skyshift.adapt("source", "target", out="run", method="hm", **SHORT)
    finished = Path("run/model.safetensors").rename("finished.safetensors")
    config = tomllib.loads(Path("run/config.toml").read_text())
    del config["late_labels"], config["recipe"]["ramp"]
    Path("run/config.toml").write_text(tomli_w.dumps(config))
    skyshift.adapt("source", "target", out="run", method="hm", **SHORT)
    assert Path("run/model.safetensors").read_bytes() == finished.read_bytes()
