"""The main job, from start to end, on scenes that skyshift draws itself."""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from skyshift.data.dataset import Dataset, ImageSource, Pixels
from skyshift.data.imagery.saving import save_picture
from skyshift.files import StrPath
from skyshift.inference.drawing import draw
from skyshift.inference.model import Model
from skyshift.models.devices import pick_device
from skyshift.reports.summary import RunSummary
from skyshift.synthesis.scenes import DESERT, MEADOW, draw_scenes
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.adapt import check_run_folder, complete_run
from skyshift.workflows.run_inputs import read_inputs
from skyshift.workflows.run_settings import resolve_settings

STEPS = 500
PICTURE = "before-after.jpg"


def demo(
    out: StrPath = "runs/demo",
    *,
    steps: int = STEPS,
    method: str | None = None,
    device: str | None = None,
    config: StrPath | None = None,
    overwrite: bool = False,
) -> RunSummary:
    """Label green country seen from low down, adapt to a hazy desert seen from high up, and score.

    The run's folder also gets a picture of test scenes: unadapted above, adapted below.
    """
    folder, chosen = RunFolder(Path(out)), pick_device(device)
    settings = resolve_settings(config, chosen.type != "cpu", method=method, steps=steps)
    check_run_folder(folder, overwrite, (), config)
    test = draw_scenes(DESERT, 50, 3)
    inputs = read_inputs(draw_scenes(MEADOW, 150, 1), draw_scenes(DESERT, 80, 2), None, test)
    return complete_run(inputs, settings, folder, str(chosen), overwrite, partial(_draw, test))


def _draw(test: Dataset, folder: Path, models: dict[str, Model]) -> None:
    def scene(model: Model, image: ImageSource) -> Pixels:
        found = model.detect(image)
        drawn = draw(image.read(), found, test.classes, [""] * len(found))
        return np.pad(drawn, ((2, 2), (2, 2), (0, 0)), constant_values=255)

    rows = [np.hstack([scene(m, s.image) for s in test.samples[:4]]) for m in models.values()]
    save_picture(Image.fromarray(np.vstack(rows)), folder / PICTURE, quality=90, subsampling=0)
