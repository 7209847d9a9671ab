import json
import sys

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image
from pycocotools.coco import COCO

import skyshift
from skyshift.boxes import Detections, area, intersection
from skyshift.cli import main
from skyshift.data.reading import check_images, read_dataset
from skyshift.errors import SkyshiftError
from skyshift.inference.model import Model
from skyshift.inference.predictor import ModelCard
from skyshift.workflows import detect_jobs, render_output

SMALL = {"count": 5, "size": 128}
OVERHEAD = {"pitch": -90, "fov": 1, "weather": "overcast", "times": "noon", "size": 192}
REAL_BOAT = np.array([[150, 60, 180, 70]])


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("subject", ["ships", "vehicles"])
def test_the_command_writes_splits_whose_boxes_agree_with_the_masks(subject, tmp_path, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(f"render {subject} --count 10 --size 320x256 --masks --pitch -90,-55 --out x".split())
    assert "train: 6 images" in capsys.readouterr().out
    data = read_dataset("x", split="all")
    check_images(data)
    assert data.classes == (subject[:-1],) and not data.notes
    assert sorted(s.split for s in data.samples) == ["test"] * 2 + ["train"] * 6 + ["val"] * 2
    assert all(s.altitude_m and s.gsd_m and s.image.size == (320, 256) for s in data.samples)
    assert all(s.corners.shape == (len(s.boxes), 4, 2) for s in data.samples if len(s.boxes))

    coco = COCO("x/train/annotations.json")
    assert len(coco.anns) > 10
    for key, image in coco.imgs.items():
        name = image["file_name"].replace("images", "SegmentationObject").replace("jpg", "png")
        ids, objects = np.array(Image.open(f"x/train/{name}")), coco.imgToAnns[key]
        assert {each["instance"] for each in objects} == set(np.unique(ids)) - {0}
        for each in objects:
            points = cv2.findNonZero(np.uint8(ids == each["instance"])).reshape(-1, 2)
            assert each["bbox"] == pytest.approx(cv2.boundingRect(points), abs=1)
            if not each["iscrowd"]:
                corners = np.reshape(each["segmentation"], (4, 2))
                for start, end in zip(corners, np.roll(corners, -1, 0), strict=True):
                    inwards = (end - start)[::-1] * [-1, 1] / np.hypot(*(end - start))
                    assert 0 <= ((points + 0.5 - start) @ inwards).min() <= 1


def test_the_seed_alone_decides_the_images(tmp_path, scheduler):
    ways = {"a": {}, "b": {"workers": 2}, "c": {"scheduler": scheduler}}
    for out, way in (ways | {"other": {"seed": 1}}).items():
        skyshift.render("ships", out=out, **SMALL, **way)
    a, b, c, other = (contents(tmp_path / name) for name in (*ways, "other"))
    assert a == b == c
    assert all(a[name] != other[name] for name in a if name.suffix == ".jpg")


def test_an_interrupted_run_resumes_and_refuses_other_settings(tmp_path, monkeypatch):
    skyshift.render("vehicles", out="whole", **SMALL)
    add, added = render_output.Draft.add, []

    def interrupted(draft, scene, shots):
        added.append(scene)
        if len(added) == 3:
            raise KeyboardInterrupt
        add(draft, scene, shots)

    monkeypatch.setattr(render_output.Draft, "add", interrupted)
    with pytest.raises(KeyboardInterrupt):
        skyshift.render("vehicles", out="x", **SMALL)
    assert not (tmp_path / "x").exists()
    with pytest.raises(SkyshiftError, match="unfinished run"):
        skyshift.render("vehicles", out="x", seed=1, **SMALL)
    skyshift.render("vehicles", out="x", **SMALL)
    assert added == [0, 1, 2, 2, 3, 4]
    assert contents(tmp_path / "x") == contents(tmp_path / "whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["whole", "x"]


def test_overwriting_deletes_only_what_was_rendered(tmp_path):
    skyshift.render("ships", out="x", masks=True, **SMALL)
    with pytest.raises(SkyshiftError, match="already exists"):
        skyshift.render("ships", out="x", **SMALL)
    skyshift.render("ships", out="x", count=1, size=64, overwrite=True)
    assert len(list(tmp_path.rglob("*.jpg"))) == 1
    (tmp_path / "x/notes.txt").write_text("mine")
    with pytest.raises(SkyshiftError, match=r"notes\.txt"):
        skyshift.render("ships", out="x", overwrite=True, **SMALL)


def test_a_file_put_in_the_output_during_the_render_is_kept(tmp_path, monkeypatch):
    add, mine = render_output.Draft.add, tmp_path / "x/notes.txt"
    mine.parent.mkdir()
    monkeypatch.setattr(render_output.Draft, "add", lambda *a: (add(*a), mine.write_text("mine")))
    with pytest.raises(SkyshiftError, match="already exists"):
        skyshift.render("ships", out="x", count=1, size=64)
    mine.unlink()
    assert skyshift.render("ships", out="x", count=1, size=64).images == {"train": 1}
    assert not mine.exists()  # no scene was drawn again


def test_a_scanning_camera_sees_objects_again_and_keeps_a_scene_in_one_split():
    view = {"size": "250x200", "altitude_m": 30, "fov": 60, "pitch": -90}
    skyshift.render("vehicles", count=10, out="x", camera="scanning", scenes="car-park", **view)
    samples = read_dataset("x", split="all").samples
    assert sorted((s.sequence, s.split) for s in samples) == (
        [("scene-0", "train")] * 4 + [("scene-1", "train")] * 4 + [("scene-2", "val")] * 2
    )
    assert {(s.altitude_m, round(s.gsd_m, 3)) for s in samples} == {(30, 0.139)}
    first, second = (cv2.imread(f"x/train/images/00000{n}.jpg", 0) / 255 for n in (1, 2))
    assert np.corrcoef(first[:, 150:].ravel(), second[:, :100].ravel())[0, 1] > 0.5


@pytest.mark.parametrize(
    ("name", "extents", "up"),
    [("raft.glb", (6, 2, 20), "y"), ("raft.obj", (20, 2, 6), "y"), ("raft.obj", (6, 20, 2), "z")],
)
def test_a_users_model_keeps_its_size_and_texture(name, extents, up):
    raft = trimesh.creation.box(extents)
    red = Image.new("RGB", (4, 4), (230, 20, 20))
    raft.visual = trimesh.visual.TextureVisuals(uv=np.full((8, 2), 0.5), image=red)
    raft.export(name)
    skyshift.render(
        "ships", count=2, out="x", models=name, up=up, kinds="raft", by_kind=True, gsd_m=0.5,
        scenes="open-sea", **OVERHEAD,
    )  # fmt: skip
    data = read_dataset("x")
    assert data.classes == ("raft",)
    sides = [np.hypot(*np.diff(c[:3], axis=0).T) for s in data.samples for c in s.corners]
    assert np.max(sides, 0) == pytest.approx((40, 12), abs=1)
    x, y = data.samples[0].corners[0].mean(0).astype(int)
    red, green, _ = data.samples[0].image.read()[y, x]
    assert red > 1.5 * green


@pytest.fixture
def bay(tmp_path):
    """Water with one real boat, a beach on the left, and a label file that must not be read."""
    pixels = np.random.default_rng(0).normal((30, 60, 70), 2, (200, 256, 3)).astype(np.uint8)
    pixels[:, :64], pixels[60:70, 150:180] = (220, 200, 160), 200
    (tmp_path / "bay").mkdir()
    Image.fromarray(pixels).save(tmp_path / "bay/a.png")
    (tmp_path / "bay/annotations.json").write_text("{")
    return pixels


class BoatFinder:
    card = ModelCard(classes=("ship",))

    def predict(self, images, min_score):
        found = Detections(REAL_BOAT.astype(float), np.array([0.1]), np.array([0]))
        return [found[found.scores >= min_score]]


@pytest.mark.parametrize("model", [None, "finder"])
def test_backgrounds_keep_their_pixels_and_real_objects_are_ignored(bay, model, monkeypatch):
    monkeypatch.setattr(detect_jobs.ModelRecipe, "open", lambda _: Model(BoatFinder()))
    skyshift.render("ships", count=5, out="x", backgrounds="bay", model=model, masks=True)
    samples = read_dataset("x", split="all").samples
    assert sum(len(sample.boxes) for sample in samples) >= 5
    for sample in samples:
        assert intersection(REAL_BOAT, sample.ignore).sum() >= area(REAL_BOAT)
        assert area(sample.ignore).sum() < 0.5 * 256 * 200
        assert (sample.boxes[:, 0] > 60).all()
        assert np.median(np.abs(sample.image.read() - bay.astype(int))) <= 2
        mask = sample.image.path.parents[1] / "SegmentationObject" / f"{sample.image.path.stem}.png"
        assert not np.array(Image.open(mask))[60:70, 150:180].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subject": "planes"}, "ships, vehicles"),
        ({"count": 0}, "--count"),
        ({"size": "512x9000"}, "--size"),
        ({"gsd_m": "nan"}, "--gsd"),
        ({"gsd_m": 1, "altitude_m": 100}, "one of them"),
        ({"altitude_m": 90_000}, "m a pixel"),
        ({"pitch": 45}, "--pitch"),
        ({"pitch": -30, "fov": 60}, "horizon"),
        ({"scenes": "marina,moon"}, "open-sea"),
        ({"models": "missing.glb"}, "no such file"),
        ({"models": "broken.glb"}, "cannot be read"),
        ({"models": "empty.obj"}, "0 triangles"),
        ({"models": "millimetres.obj"}, "in metres"),
        ({"model": "broken.glb"}, "use --models"),
        ({"backgrounds": "."}, "lies in the input"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(options, message, tmp_path):
    (tmp_path / "broken.glb").write_text(json.dumps({}))
    (tmp_path / "empty.obj").write_text("# nothing\n")
    trimesh.creation.box((20_000, 2000, 6000)).export("millimetres.obj")
    with pytest.raises(SkyshiftError, match=message):
        skyshift.render(**{"subject": "ships", "count": 1, "out": "x"} | options)
    assert len(list(tmp_path.iterdir())) == 3


def test_a_missing_extra_gives_its_install_command(tmp_path, monkeypatch):
    (tmp_path / "raft.obj").touch()
    monkeypatch.setitem(sys.modules, "trimesh", None)
    with pytest.raises(SkyshiftError, match=r"\.\[render\]"):
        skyshift.render("ships", count=1, out="x", models="raft.obj")
