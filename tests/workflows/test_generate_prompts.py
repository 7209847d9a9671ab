import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from diffusers import StableDiffusionPipeline
from PIL import Image
from tiny_diffusion import write_stable_diffusion

import skyshift
from skyshift.boxes import Detections
from skyshift.cli import main
from skyshift.data.reading import read_dataset, read_unlabelled, write_dataset
from skyshift.errors import SkyshiftError
from skyshift.models.predictor import TorchPredictor
from skyshift.synthesis.diffusion.vocabulary import SHIPS, Vocabulary
from skyshift.training.run_folder import read_toml


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_stable_diffusion(tmp_path_factory.mktemp("model"))


def generate(model, **options):
    return skyshift.generate("prompts", **{"model": model, "out": "out", "steps": 2} | options)


def recorded():
    return list(csv.DictReader(Path("out/prompts.csv").read_text().splitlines()))


def test_prompts_have_each_mandatory_group_and_one_to_three_optional_ones():
    words = Vocabulary(**read_toml(SHIPS))
    assert (len(words.mandatory.kind), len(words.optional)) == (11, 8)
    group_of = {phrase: name for name, phrases in words.optional.items() for phrase in phrases}
    lengths, kinds = set(), set()
    for index in range(200):
        zero, random = (words.prompt(0, index, optional) for optional in (False, True))
        first, *extras = random.text.split(", ")
        assert first == zero.text and "{" not in first and "ferrys" not in first
        assert first.startswith(tuple(words.mandatory.view)) and zero.kind[:-1] in first
        assert first.endswith(tuple(words.mandatory.surroundings))
        assert len({group_of[phrase] for phrase in extras}) == len(extras)
        lengths.add(len(extras))
        kinds.add(zero.kind)
    assert lengths == {1, 2, 3} and len(kinds) == 11


def test_the_record_gives_each_image_again_and_a_repeat_resumes(job, model, capsys):
    main_arguments = ["generate", "prompts", "--model", str(model), "--out", "out", "--steps", "2"]
    with pytest.raises(SystemExit, match="0"):
        main([*main_arguments, "--count", "2"])
    assert "Generated 2 images" in capsys.readouterr().out
    first = (job / "out/images/000000.png").stat().st_mtime_ns
    (job / "out/images/000001.png").unlink()
    (model / "README.md").write_text("Notes are no part of the model.")
    generate(model, count=3)
    assert (job / "out/images/000000.png").stat().st_mtime_ns == first
    rows = recorded()
    pipeline = StableDiffusionPipeline.from_pretrained(model)
    assert len(rows) == 3
    for row in rows:
        random = torch.Generator().manual_seed(int(row["seed"]))
        again = pipeline(row["prompt"], num_inference_steps=2, guidance_scale=9, generator=random)
        saved = np.array(Image.open(job / "out" / row["image"]), int)
        assert np.abs(saved - again.images[0]).max() <= 1
    with pytest.raises(SkyshiftError, match="another --seed"):
        generate(model, count=3, seed=1)
    (job / "out/images/mine.txt").write_text("keep")
    generate(model, count=1, seed=1, overwrite=True)
    assert sorted(p.name for p in (job / "out/images").iterdir()) == ["000000.png", "mine.txt"]


def test_a_few_labels_label_the_rest_and_reviewed_images_come_back(job, model, monkeypatch):
    generate(model, count=4)
    images, box = read_unlabelled("out/images"), np.array([[4.0, 4, 20, 16]])
    mine = replace(images.samples[0], labelled=True, boxes=box, classes=np.array([0]))
    write_dataset(replace(images, samples=[mine], classes=("ship",)), "coco", "mine")
    Path("tiny.toml").write_text("steps = 2\n" + Path("tiny.toml").read_text())
    sure = images.samples[1].image.read()

    def predict(self, pixels, min_score, *_):
        score = 0.9 if np.array_equal(pixels[0], sure) else 0.55
        return [Detections(box + 1, np.array([score]), np.array([0]))]

    monkeypatch.setattr(TorchPredictor, "predict", predict)
    result = generate(model, count=4, labels="mine", config="tiny.toml", threshold=0.5)
    data, review = read_dataset(result.dataset), read_dataset(result.review)
    assert [s.boxes.tolist() for s in data.samples] == [box.tolist(), (box + 1).tolist()]
    assert data.model_labelled and review.model_labelled and len(review) == result.doubtful == 2

    edited = (file := Path("out/dataset/annotations.json")).read_text() + "\n"
    file.write_text(edited)
    with pytest.raises(SkyshiftError, match="Give a copy"):
        generate(model, count=4, labels="out/dataset")
    labeller = next(Path("out/stages").glob("labeller-*/run"))
    again = generate(
        model,
        count=4,
        labeller=labeller,
        labels=["mine", result.review],
        threshold=0.5,
        by_kind=True,
    )
    assert (again.labelled, again.doubtful) == (4, 0) and result.review.exists()
    kinds = {row["image"]: row["kind"] for row in recorded()}
    data = read_dataset(again.dataset)
    assert all(data.classes[s.classes[0]] == kinds[s.name] for s in data.samples)
    assert data.model_labelled  # the review came back uncorrected
    assert Path("out/dataset-edited-1/annotations.json").read_text() == edited

    assert generate(model, count=4, labeller=labeller, threshold=0.99).dataset is None
    assert [path.name for path in Path("out").glob("dataset*")] == ["dataset-edited-1"]
    with pytest.raises(SkyshiftError, match="not among the images"):
        generate(model, count=4, labels="source")
    with pytest.raises(SkyshiftError, match="not among the images"):
        generate(model, count=4, labels="mine", seed=1, overwrite=True)


def test_a_users_own_prompts_file_is_not_replaced(job, model):
    (job / "out").mkdir()
    (job / "out/prompts.json").write_text('{"mine": "a ship"}')
    with pytest.raises(SkyshiftError, match="did not make"):
        generate(model, count=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "count"),
        ({"size": 100}, "multiple of 8"),
        ({"variant": "other"}, "'zero' or 'random'"),
        ({"vocabulary": "tiny.toml"}, "tiny.toml: mandatory: is missing"),
        ({"model": "source"}, "no model_index.json"),
        ({"labeller": "target"}, "has no labels"),
        ({"labeller": "source", "out": "source/more"}, "lies in the input"),
        ({"out": "source", "overwrite": True}, "Choose another --out"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(job, model, options, message):
    with pytest.raises(SkyshiftError, match=message):
        generate(**{"model": model, "count": 1} | options)
    assert not list(job.glob("*/prompts.json"))
    assert json.loads((job / "source/annotations.json").read_text())["images"]
