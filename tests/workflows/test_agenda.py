from pathlib import Path

import numpy as np
import pytest
import tiny
import tomli_w
from tiny_diffusion import AGENDA, write_stable_diffusion

import skyshift
from skyshift.cli import main
from skyshift.data.presence import presence_from_labels, write_presence
from skyshift.data.reading import read_dataset
from skyshift.errors import SkyshiftError
from skyshift.synthesis.diffusion import sampling
from skyshift.synthesis.diffusion.settings import AgendaSettings
from skyshift.synthesis.diffusion.stages import Stage
from skyshift.workflows import generate_parts
from skyshift.workflows.agenda_settings import agenda_settings

ORDER = ["source-detector", "chips", "latents", "unet", "tokens", "refit", "images"]
ORDER += ["source-labels", "map-detector", "target-labels", "refine", "detector"]
COMMAND = ["generate", "agenda", "source", "target", "--presence", "flags.csv", "--out", "out"]


@pytest.fixture(autouse=True)
def flags(job):
    Path("small.toml").write_text(tomli_w.dumps(AGENDA))
    write_presence(presence_from_labels(read_dataset("test"), 24), Path("flags.csv"))
    with Path("flags.csv").open() as file:
        rows = [row for row in file if "0003" not in row]
    Path("flags.csv").write_text("".join(rows) + "0003.png,,,,,no\n")


def agenda(*changes, **options):
    given = {"presence": "flags.csv", "out": "out", "config": "small.toml", "base": "compact"}
    return skyshift.generate("agenda", "source", "target", changes=changes, **given | options)


def test_the_command_leaves_a_data_set_a_detector_and_a_report(job, capsys):
    write_stable_diffusion(job / "model")
    options = ["--config", "small.toml", "--base", "model", "--lora", "2", "--point-size", "20"]
    with pytest.raises(SystemExit, match="0"):
        main([*COMMAND, *options, "--category", "<b>cars", "--target-gsd", "0.125"])
    printed = capsys.readouterr()
    assert f"Stages run: {', '.join(ORDER)}." in printed.out
    assert printed.err.index("Estimate on cpu: unet") < printed.err.index("Stage 1 of 12")
    data = read_dataset("out/dataset")
    assert data.model_labelled and data.point_size == 20 and data.classes == tiny.SOURCE.classes
    assert [len(s.boxes) > 0 for s in data.samples] == [True] * 3 + [False] * 3
    spans = np.concatenate([s.boxes for s in data.samples]).reshape(-1, 2, 2)
    low, high = spans[:, 0], spans[:, 1]
    assert (np.isclose(high - low, 20, atol=0.01) | (low == 0) | (high == 48)).all()
    assert skyshift.load("out").card.gsd_m == 0.125
    report = Path("out/report.html").read_text()
    assert "&lt;b&gt;cars" in report and "<b>" not in report
    assert report.count('alt="object token"') == report.count('alt="model-labelled"') == 6
    assert (
        agenda(config="out/agenda-resolved.toml", base=None, point_size=20, target_gsd_m=0.125).ran
        == []
    )


def test_a_kill_loses_nothing_and_a_change_redoes_only_what_depends_on_it(monkeypatch):
    order = [name for name in ORDER if name != "latents"]
    assert agenda(until="unet").ran == order[:3]
    drawn, draw = [], sampling.draw

    def killed_once(*arguments):
        drawn.append(arguments[1:3])
        if len(drawn) == 2:
            raise KeyboardInterrupt
        return draw(*arguments)

    monkeypatch.setattr(sampling, "draw", killed_once)
    with pytest.raises(KeyboardInterrupt):
        agenda()
    trained, adapt = [], generate_parts.adapt
    monkeypatch.setattr(
        generate_parts, "adapt", lambda *a, **k: (trained.append((a, k)), adapt(*a, **k))
    )
    stages = (result := agenda()).stages
    assert result.ran == order[5:] and len(drawn) == 7 and drawn[1] == drawn[2]
    assert [data[0].photographs for data, _ in trained] == [False, True]

    for change, first in {
        "memory.at_once=3": None,
        "names.target=Utah": "unet",
        "losses.attention_sum=true": "tokens",
        "unet.steps=0": "unet",
        "refit.steps=0": "refit",
        "labels.maps=category,category,object": "map-detector",
        "labels.fixed=0.4": "refine",
    }.items():
        planned = agenda(change, until="chips", dry_run=True).stages
        redone = [name for name in order if planned[name] != stages[name]]
        assert redone == (order[order.index(first) :] if first else []), change

    Path("out/dataset/annotations.json").write_text("corrected")
    assert agenda(final="both").ran == ["detector"]
    assert trained[-1][1]["method"] == "auto" and len(trained[-1][1]["target_labels"]) == 6
    assert Path("out/dataset/annotations.json").read_text() == "corrected"
    assert agenda().ran == [] and tiny.same_model(Path("out"), stages["detector"].folder / "run")
    assert agenda(until="chips", overwrite=True).ran == order[:2]
    assert not stages["unet"].folder.exists() and not Path("out/model.safetensors").exists()
    assert Path("out/dataset-edited-1/annotations.json").read_text() == "corrected"


def test_a_kill_at_the_end_of_each_stage_changes_nothing(monkeypatch):
    agenda(out="unbroken")
    finish, ends = Stage.finish, []

    def killed_the_first_time(stage, *facts):
        ends.append(stage.folder)
        if ends.count(stage.folder) == 1:
            raise KeyboardInterrupt
        finish(stage, *facts)

    monkeypatch.setattr(Stage, "finish", killed_the_first_time)
    for _ in ORDER[1:]:  # all but the latents
        with pytest.raises(KeyboardInterrupt):
            agenda()
    assert agenda().ran == ["detector"] and ends[::2] == ends[1::2]
    assert tiny.same_model(Path("out"), Path("unbroken"))


def test_one_stage_tuning_runs_in_a_folder_named_like_its_generator():
    agenda("unet.steps=0", out="compact", until="chips")
    stages = agenda("unet.steps=0", out="compact", until="tokens").stages
    assert [len(stages[name].facts["losses"]) for name in ("unet", "tokens")] == [0, 1]


def test_a_detector_that_cannot_resume_does_not_advise_discarding_all_stages(job):
    run = agenda(until="source-detector").stages["source-detector"].folder / "run"
    for file in (run / "model.safetensors", run.with_name("done.json")):
        file.unlink()
    config = run / "config.toml"
    config.write_text(config.read_text().replace("steps = 2", "steps = 8000"))
    with pytest.raises(SkyshiftError, match="or delete that folder"):
        agenda()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("0000.png,yes\n0001.png,yes", {}, "every flag is yes"),
        ("0000.png,no", {}, "every flag is no"),
        ("0000.png,no\nother.png,yes", {}, "line 3: 'other.png' is none of the images"),
        (None, {"until": "paint"}, "no stage"),
        (None, {"lora": 4}, "Leave out --lora"),
        (None, {"target_name": "Region a"}, "Both places"),
        (None, {"gsd_m": 0.5}, "px long, in chips of 48"),
        (None, {"changes": ["unet.stepz=1"]}, "^unet.stepz = 1: no such setting"),
        (None, {"changes": ["training.rate=-1"]}, "training.rate"),
        (None, {"changes": ["labels.low=0.2"]}, "Give both"),
        (None, {"out": "test"}, "did not make"),
        (None, {"out": "target/run"}, "lies in the input"),
        (None, {"base": "source"}, "no model_index.json"),
    ],
)
def test_mistakes_are_refused_before_any_training(job, rows, options, message):
    if rows:
        Path("flags.csv").write_text(f"image,present\n{rows}\n")
    options = dict(options)
    with pytest.raises(SkyshiftError, match=message):
        agenda(*options.pop("changes", ()), **options)
    assert not list(job.rglob("stages"))


def test_the_shipped_config_holds_the_defaults_which_are_the_papers(capsys):
    paper, usual = agenda_settings("agenda-linz-ugrc", ()), AgendaSettings()
    differing = {name for name, value in paper if value != getattr(usual, name)}
    assert differing == {"names", "labels", "training"}
    assert (paper.names.target, paper.labels.low, paper.labels.high) == ("Utah", 0.3, 0.7)
    assert not capsys.readouterr().err
    assert agenda_settings("agenda-linz-ugrc", (), lora=16).unet.rate == 1e-6
    assert "another generator" in capsys.readouterr().err
