import json
import os
import re
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tiny
from PIL import Image
from untrained import save_untrained

import skyshift
from skyshift import SkyshiftError
from skyshift.adaptation.guard import Evidence
from skyshift.adaptation.recipes import METHODS
from skyshift.cli import main
from skyshift.data.reading import read_dataset
from skyshift.training import loop, run_folder
from skyshift.workflows import run

pytestmark = pytest.mark.usefixtures("job")
FLOWN = {"altitude_m": 60, "target_altitude_m": 80}


def adapt(out, source="source", target="target", **options):
    options = {"steps": 10, "config": "tiny.toml", "device": "cpu"} | options
    return skyshift.adapt(source, target, out=out, **options)


def command(line, capsys):
    with pytest.raises(SystemExit) as end:
        main(line.split())
    return end.value.code, *capsys.readouterr()


def interrupt(monkeypatch, at_step, out="run", **options):
    step = loop.Loop.step

    def stepping(self):
        if self.phase.first_step + self.done == at_step:
            raise KeyboardInterrupt
        step(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(loop.Loop, "step", stepping)
        adapt(out, **options)


def test_the_main_job_as_typed(capsys):
    code, out, _ = command(
        "adapt source target --out run --steps 10 --config tiny.toml --test test", capsys
    )
    assert code == 0 and "AP50" in out
    assert {"config.toml", "model.safetensors", "metrics.jsonl", "report.html"} < {
        p.name for p in Path("run").iterdir()
    }
    scores = json.loads(command("evaluate run test --json", capsys)[1])
    assert scores == json.loads(Path("run/summary.json").read_text())["test"]
    assert command("detect run test/images --out found.json --threshold 0.001", capsys)[0] == 0
    assert json.loads(Path("found.json").read_text())


def test_every_method_trains_another_model_from_one_burn_in():
    comparison = skyshift.compare(
        *("source", "target", "test"),
        **{"out": "all", "steps": 10, "config": "tiny.toml", "target_labels": "test"} | FLOWN,
    )
    assert [result.method for result in comparison.results] == [
        "source",
        *(m for m in METHODS if m != "source"),
        "oracle",
    ]
    runs = Path("all/yolo/seed-0")
    assert (
        len({(runs / m / "metrics.jsonl").read_text() for m in (*METHODS, "oracle")})
        == len(METHODS) + 1
    )
    assert all(tiny.same_model(runs / "source", runs / m, "unadapted.safetensors") for m in METHODS)
    assert "target_labels" not in tomllib.loads((runs / "auto/config.toml").read_text())["data"]
    adapt("alone", method="aldi", **FLOWN)
    assert tiny.same_model(Path("alone"), runs / "aldi")


def test_compare_adds_to_its_table_and_refuses_other_settings(capsys):
    line = "compare source target test --out all --config tiny.toml --methods hm"
    command(f"{line} --steps 4", capsys)
    written = Path("all/yolo/seed-0/hm/model.safetensors").stat().st_mtime_ns
    code, out, _ = command(f"{line} --steps 4 --seeds 0,1", capsys)
    assert code == 0 and "| hm | yolo | 2 |" in out and out == Path("all/table.md").read_text()
    assert Path("all/yolo/seed-0/hm/model.safetensors").stat().st_mtime_ns == written
    assert len(Path("all/table.csv").read_text().splitlines()) == 5
    for changed in ("--steps 6", "--steps 6 --seeds 2"):
        code, _, error = command(f"{line} {changed}", capsys)
        assert code == 2 and "steps was 4, is now 6" in error
    assert "| hm | yolo | 1 |" in command(f"{line} --steps 6 --overwrite", capsys)[1]


@pytest.mark.parametrize(
    ("method", "at_step"), [("auto", 3), ("auto:guard=false", 9), ("adaptive-teacher", 8)]
)
def test_an_interrupted_run_resumes_exactly(monkeypatch, method, at_step):
    adapt("whole", method=method)
    interrupt(monkeypatch, at_step, method=method)
    assert not Path("run/model.safetensors").exists()
    adapt("run", method=method)
    for name in ("model.safetensors", "metrics.jsonl", "summary.json"):
        assert Path("run", name).read_bytes() == Path("whole", name).read_bytes()


def test_changed_settings_or_data_and_finished_runs_are_refused(monkeypatch):
    interrupt(monkeypatch, 2)
    with pytest.raises(SkyshiftError, match="seed was 0, is now 1"):
        adapt("run", seed=1)
    Path("target/images/0000.png").unlink()
    with pytest.raises(SkyshiftError, match=r"data\.target\.fingerprint"):
        adapt("run")
    Path("run/mine.txt").write_text("notes")
    adapt("run", overwrite=True)
    with pytest.raises(SkyshiftError, match="--overwrite"):
        adapt("run")
    assert Path("run/mine.txt").read_text() == "notes"


def test_a_run_resumes_on_copied_files_but_not_on_edited_ones(monkeypatch):
    save_untrained(Path("start.safetensors"))
    interrupt(monkeypatch, 2, source="start.safetensors")
    image, pixels = Path("target/images/0000.png"), tiny.TARGET.samples[0].image.read()
    original, time = image.read_bytes(), image.stat().st_mtime_ns
    Image.fromarray(pixels // 2).save(image)
    os.truncate(image, len(original))
    os.utime(image, ns=(time, time))
    with pytest.raises(SkyshiftError, match=r"data\.target\.contents"):
        adapt("run", "start.safetensors")
    image.write_bytes(original)
    for file in (Path("start.safetensors"), *image.parent.iterdir()):
        os.utime(file, (1, 1))
    assert adapt("run", "start.safetensors").candidates[1:]


@pytest.mark.parametrize("reason", ["released", "large"])
def test_where_contents_are_unknown_a_file_s_time_decides(monkeypatch, reason):
    if reason == "large":
        monkeypatch.setattr(run_folder, "MOST_HASHED_BYTES", 1000)
    interrupt(monkeypatch, 1, steps=4)
    if reason == "released":
        config = Path("run/config.toml")
        config.write_text(re.sub("contents = .*", "", config.read_text()))
    time = (image := Path("source/images/0000.png")).stat().st_mtime_ns
    os.utime(image, (1, 1))
    with pytest.raises(SkyshiftError, match=r"\(data\.source\.fingerprint[^;]*\)"):
        adapt("run", steps=4)
    os.utime(image, ns=(time, time))
    assert adapt("run", steps=4).candidates[1:]


def test_a_run_s_config_repeats_it():
    adapt("run", method="fda", seed=3, steps=None, minutes=0.003)
    skyshift.adapt("source", "target", out="again", config="run/config.toml")
    assert tiny.same_model(Path("run"), Path("again"))


def test_label_files_in_the_target_change_nothing():
    method = "auto:guard=false:threshold=0.006"
    clean = adapt("clean", method=method)
    shutil.copy("test/annotations.json", "target")
    assert adapt("labelled", method=method) == clean
    Path("target/annotations.json").write_text("{broken")
    Path("target/images/0000.txt").write_text("0 0.5 0.5 9 9 junk")
    assert adapt("broken", method=method, test="test").candidates == clean.candidates
    adapt("in-memory", target=tiny.TARGET, method=method)
    assert all(
        tiny.same_model(Path("clean"), Path(name)) for name in ("labelled", "broken", "in-memory")
    )


def test_a_fault_stops_the_run_and_the_user_gets_the_unadapted_model(monkeypatch):
    evidence = iter([Evidence(0.4, 0.9), Evidence(0.4, 0.9, 0.7, 50), Evidence(0.4, 0.9, 1.0, 900)])
    monkeypatch.setattr(run, "gather", lambda *_: next(evidence))
    summary = adapt("run")
    assert [c.name for c in summary.candidates] == ["unadapted", "round-1"] and not summary.adapted
    assert "did not help" in summary.verdict and "runaway" in summary.verdict
    assert (
        Path("run/model.safetensors").read_bytes() == Path("run/unadapted.safetensors").read_bytes()
    )


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_a_model_adapts_without_source_data_and_saves_its_labels(format):
    skyshift.train("source", out="trained", steps=60, config="tiny.toml")
    summary = adapt(
        "run",
        source="trained",
        method="auto:guard=false",
        save_labels="labels",
        labels_format=format,
    )
    assert summary.images == {"unlabelled target": 4} and not tiny.same_model(
        Path("run"), Path("trained")
    )
    saved, model = read_dataset("labels"), skyshift.load("run")
    assert (saved.format, saved.classes, len(saved)) == (format, ("car", "truck"), 4)
    for sample in saved.samples:
        assert np.allclose(sample.boxes, model.detect(sample.image).boxes, atol=0.02)


def test_labelled_target_images_are_not_pseudo_labelled_too():
    labels = read_dataset("test")
    summary = adapt(
        "run", target="test/images", target_labels=replace(labels, samples=labels.samples[:1])
    )
    assert (summary.images["labelled target"], summary.images["unlabelled target"]) == (1, 3)


def test_the_target_is_brought_to_the_source_s_ground_resolution():
    summary = adapt("run", gsd_m=0.1, target_gsd_m=0.3)
    assert skyshift.load("run").card.gsd_m == 0.1 and summary.scale_evidence == "ground resolution"


@pytest.mark.parametrize(
    ("spoil", "line", "message"),
    [
        (None, "nowhere target", "nowhere: no such file"),
        (None, "source empty", "empty: holds no images"),
        ("target/images/0001.png", "source target", "0001.png"),
        ("source/images/0002.png", "source target", "0002.png"),
        ("source/annotations.json", "source target", "annotations.json"),
        ("test/annotations.json", "source target --test test", "annotations.json"),
        ("tiny.toml", "source target", "tiny.toml: not valid TOML"),
        (None, "target target", "target: has no labels"),
        (None, "source target --method magic", "--method magic is unknown"),
        (None, "source target --method auto:colour=1", "no such setting"),
        (None, "source target --steps 0", "steps = 0"),
        (None, "source target --steps 5 --minutes 1", "Give one of them"),
        (None, "source target --backbone nothing", "no such model"),
        (None, "source target --device abacus", "--device abacus"),
        (None, "source target --save-labels source", "would replace the input"),
        (None, "source target --save-labels run/labels/..", "would replace"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(capsys, spoil, line, message):
    Path("empty").mkdir()
    if spoil:
        Path(spoil).write_bytes(Path(spoil).read_bytes()[:60])
    code, out, error = command(f"adapt {line} --out run --config tiny.toml", capsys)
    assert (code, out) == (2, "") and message in error and not Path("run").exists()


def test_the_demo_scores_before_and_after_and_draws_them():
    summary = skyshift.demo("demo", steps=4, method="hm", config="tiny.toml")
    assert summary.test["images"] == summary.unadapted_test["images"] == 50
    assert Path("demo/before-after.jpg").stat().st_size > 10_000


def test_saved_labels_never_replace_data_unasked(monkeypatch):
    interrupt(monkeypatch, 2)
    with pytest.raises(SkyshiftError, match="test: already exists"):
        adapt("run", save_labels="test")
    with pytest.raises(SkyshiftError, match="would replace the input"):
        adapt("run", images="test/images", save_labels="test", overwrite=True)
    with pytest.raises(SkyshiftError, match="lies in the input"):
        adapt("run", save_labels="target/labels")
    assert Path("test/annotations.json").exists()


def test_scores_on_training_images_are_not_passed_off_as_held_out():
    summary = skyshift.train("source", out="run", test="source", steps=2, config="tiny.toml")
    assert summary.images == {"source": 6} and "6 of the 6 test images" in summary.warnings[0]
    assert "AP50 on training images" in Path("run/report.html").read_text()


def test_target_labels_may_be_all_background():
    labels = json.loads(Path("test/annotations.json").read_text()) | {"annotations": []}
    Path("test/annotations.json").write_text(json.dumps(labels))
    assert adapt("run", target_labels="test", steps=3).images["labelled target"] == 4


def test_a_model_with_target_labels_is_judged_on_them():
    skyshift.train("source", out="trained", steps=2, config="tiny.toml")
    summary = adapt("run", source="trained", target_labels="test", steps=3)
    assert all(candidate.source_ap50 is not None for candidate in summary.candidates)


def test_auto_suits_mixed_sizes_unless_told_otherwise():
    def lengthened(sample):
        boxes = sample.boxes.copy()
        boxes[::2], boxes[1::2, 2:] = (4, 4, 100, 30), boxes[1::2, :2] + 8
        return replace(sample, boxes=boxes)

    def recipe(name, source, **options):
        skyshift.adapt(source, "target", out=name, steps=6, **{"config": "tiny.toml"} | options)
        return tomllib.loads(Path(name, "config.toml").read_text())["recipe"]

    mixed = replace(tiny.SOURCE, samples=[lengthened(s) for s in tiny.SOURCE.samples])
    usual = recipe("usual", tiny.SOURCE)
    assert (usual["zooms"], usual["rounds"]) == ([], 3)
    suited = recipe("suited", mixed, method="auto:paste=true")
    assert (suited["zooms"], suited["rounds"], suited["paste"]) == ([0.6, 1.4], 1, True)
    # As stored by a release that had no zooms.
    Path("old.toml").write_text(Path("usual/config.toml").read_text().replace("zooms = []", ""))
    assert recipe("repeated", mixed, config="old.toml") == usual


def test_the_user_is_told_when_no_model_finds_anything(monkeypatch):
    monkeypatch.setattr(run, "gather", lambda *_: Evidence(0.4, 0.1, 0.0, 0))
    summary = adapt("run")
    assert not summary.adapted and summary.verdict.startswith("No model finds anything")
