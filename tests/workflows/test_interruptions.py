"""Kills and full disks: earlier results stay whole, and a repeat finishes."""

import errno
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import tiny
from flights import write_video
from maps import bright_model, car_park, scene, write_raster

import skyshift
from skyshift import files
from skyshift.cli import main
from skyshift.data.writing import write_dataset
from skyshift.deployment.cache import CachedExports
from skyshift.files import DiskFull
from skyshift.synthesis.diffusion.arrays import array_file
from skyshift.synthesis.diffusion.stages import Stage
from skyshift.workflows import adapt, chip, detect_video, generate_parts

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.usefixtures("job")

STORED = Path(__file__).parents[1] / "stored/format-1"
TRAINING = {"steps": 2, "config": "tiny.toml", "device": "cpu"}


class Killed(BaseException):
    pass


def contents(folder="made"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@contextmanager
def room_for(size):
    """Writes past `size` fail as on a full disk, in C libraries too: short at first, then not."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def killed_at(owner, name, when=lambda *_: True):
    """Leaves `made` as it was at that call, since a kill lets nothing tidy up."""
    real = getattr(owner, name)

    def call(*arguments, **options):
        if when(*arguments):
            shutil.copytree("made", "as-killed")
            raise Killed
        return real(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(owner, name, call)
        yield
    shutil.rmtree("made")
    Path("as-killed").rename("made")


def write_clip(path):
    Path(path).parent.mkdir(exist_ok=True)
    write_video(Path(path), [scene(128, 96, [(20 + x, 20, 40 + x, 30)]) for x in range(8)])


def test_a_full_disk_is_one_line_that_names_the_output(monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shutil, "copyfile", full)
    with pytest.raises(SystemExit, match="2"):
        main(["convert", "source", "--to", "yolo", "--out", "made/yolo"])
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith(f"error: {Path('made/yolo').resolve()}: the disk is full")
    assert not contents()


@pytest.mark.parametrize("suffix", [".jpg", ".gpkg", ".csv", ".xml"])
def test_a_file_that_lacks_its_last_byte_is_never_kept(suffix):
    out = Path("made/out" + suffix)
    write_raster(Path("ortho.tif"), scene(200, 200, car_park(200, 200, 30)))

    def make():
        if suffix == ".xml":
            skyshift.export(STORED / "run", out=out, data=STORED / "scenes", overwrite=True)
        else:
            skyshift.detect(bright_model(), "ortho.tif", out=out, tile=256, overwrite=True)

    make()
    earlier = contents()
    with pytest.raises(DiskFull) as caught, room_for(max(map(len, earlier.values())) - 1):
        make()
    assert Path(caught.value.filename).name == out.name
    assert earlier.items() <= contents().items() and not list(out.parent.rglob("*.partial*"))


def test_an_array_is_written_in_any_order_or_not_at_all():
    rows, path = np.random.default_rng(0).uniform(0, 255, (5, 40, 40)), Path("made/a.npy")

    def write():
        with array_file(path, np.uint8, rows.shape) as put:
            for index, part in ((3, rows[3:]), (0, rows[0]), (1, rows[1:3])):
                put(index, part)

    with pytest.raises(DiskFull), room_for(5000):
        write()
    assert not contents()
    write()
    assert np.array_equal(np.load(path, "r"), rows.astype(np.uint8))


def test_a_folder_is_deleted_only_once_its_successor_is_in_place():
    skyshift.convert("source", to="voc", out="made/out")
    with killed_at(shutil, "rmtree"):
        skyshift.convert("source", to="yolo", out="made/out", overwrite=True)
    assert skyshift.inspect("made/out")["format"] == "yolo"
    skyshift.convert("source", to="yolo", out="made/out", overwrite=True)
    assert [path.name for path in Path("made").iterdir()] == ["out"]
    with killed_at(shutil, "rmtree"):
        files.remove(Path("made/out"))
    assert not Path("made/out").exists()


def test_chips_appear_with_their_presence_flags():
    Path("made").mkdir()
    with killed_at(chip, "write_table"):
        skyshift.chip("source", out="made/out", size=64)
    skyshift.chip("source", out="made/out", size=64)
    assert Path("made/out/train/presence.csv").exists() and not list(Path("made").glob(".*"))


@pytest.mark.parametrize(("given", "out"), [("clips/a.mp4", "made/out.mp4"), ("clips", "made/out")])
def test_a_videos_outputs_appear_together(given, out):
    write_clip("clips/a.mp4")
    write_clip("clips/b.mp4")
    with killed_at(detect_video, "write_objects"):
        skyshift.detect(bright_model(), given, out=out)
    assert all(path.name.startswith(".") or path.name == "run.json" for path in contents())
    skyshift.detect(bright_model(), given, out=out)
    assert {path.suffix for path in contents()} == {".mp4", ".csv"}
    assert not list(Path("made").rglob(".*"))


def test_a_run_is_replaced_only_by_a_finished_one():
    skyshift.train("source", out="whole", seed=1, **TRAINING)
    skyshift.train("source", out="made", **TRAINING)
    Path("made/mine.txt").write_text("notes")
    earlier = contents()
    with killed_at(adapt, "write_run_report"):
        skyshift.train("source", out="made", seed=1, overwrite=True, **TRAINING)
    assert earlier.items() < contents().items()
    with pytest.raises(skyshift.SkyshiftError, match="seed was 1, is now 2"):
        skyshift.train("source", out="made", seed=2, **TRAINING)
    skyshift.train("source", out="made", seed=1, **TRAINING)
    assert contents().keys() == earlier.keys() and tiny.same_model(Path("made"), Path("whole"))


def test_a_comparison_is_replaced_only_by_a_finished_one():
    def compare(**options):
        skyshift.compare("source", "target", "test", out="made", methods=[], **TRAINING, **options)

    compare()
    earlier = contents()
    with killed_at(adapt, "write_run_report"):
        compare(seeds=[1], overwrite=True)
    assert earlier.items() < contents().items()
    compare(seeds=[1])
    assert set(contents()) == {Path(str(path).replace("seed-0", "seed-1")) for path in earlier}


def test_saved_labels_do_not_block_the_run_that_was_killed_saving_them():
    options = {"out": "made/run", "save_labels": "made/labels", "method": "hm"} | TRAINING
    with killed_at(adapt, "save_model", lambda _, path: "unadapted" not in path.name):
        skyshift.adapt("source", "target", **options)
    skyshift.adapt("source", "target", **options)
    assert Path("made/labels/annotations.json").exists() and skyshift.load("made/run")


def test_a_generated_data_set_stays_until_the_next_is_whole():
    out, first, second = Path("made"), Stage(Path("refine-1"), {}), Stage(Path("refine-2"), {})
    generate_parts.publish(tiny.SOURCE, first, out)
    earlier = contents()
    with pytest.raises(DiskFull, match="made/dataset"), room_for(1000):
        generate_parts.publish(tiny.TARGET, second, out)
    assert contents() == earlier
    with killed_at(generate_parts, "write_text", lambda _, text: "refine-2" in text):
        generate_parts.publish(tiny.TARGET, second, out)
    generate_parts.publish(tiny.TARGET, second, out)
    assert [path.name for path in out.glob("*dataset*")] == ["dataset"]
    write_dataset(tiny.TARGET, "coco", "whole")
    assert Path("whole/annotations.json").read_bytes() in contents().values()


def test_generated_images_stay_until_the_next_are_all_there(job):
    from tiny_diffusion import write_stable_diffusion

    from skyshift.synthesis.diffusion import prompted

    options = {"model": write_stable_diffusion(job / "model"), "count": 2, "steps": 2}
    skyshift.generate("prompts", out="whole", seed=1, **options)
    skyshift.generate("prompts", out="made", **options)
    earlier = contents()
    with killed_at(prompted, "save_png", lambda _, path: path.stem == "000001"):
        skyshift.generate("prompts", out="made", seed=1, overwrite=True, **options)
    assert earlier.items() < contents().items()
    skyshift.generate("prompts", out="made", seed=1, **options)
    assert sorted(contents().values()) == sorted(contents("whole").values())


def test_the_export_cache_clears_away_what_kills_left_long_ago(job, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(job / "made"))
    cache = CachedExports(STORED / "run/model.safetensors", None)
    with killed_at(Path, "write_text"):
        cache.record({})
    [left] = cache.folder.iterdir()
    cache.record({})
    assert left.exists()
    os.utime(left, (0, 0))
    cache.record({})
    assert [path.name for path in cache.folder.iterdir()] == ["seconds.json"]
