"""The main job, from start to end, on scenes that skyshift draws itself."""

from pathlib import Path

import numpy as np
from PIL import Image

from skyshift.files import StrPath, atomic
from skyshift.inference.drawing import draw
from skyshift.reports.summary import RunSummary
from skyshift.synthesis.scenes import DESERT, MEADOW, draw_scenes
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.adapt import adapt
from skyshift.workflows.load import load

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
    source, target, test = (
        draw_scenes(MEADOW, 150, 1),
        draw_scenes(DESERT, 80, 2),
        draw_scenes(DESERT, 50, 3),
    )
    summary = adapt(
        source,
        target,
        out=out,
        test=test,
        steps=steps,
        method=method,
        device=device,
        config=config,
        overwrite=overwrite,
    )
    folder, rows = RunFolder(Path(out)), []
    for path in (folder.unadapted, folder.model):
        model, row = load(path, device=device), []
        for sample in test.samples[:4]:
            found = model.detect(sample.image)
            row.append(draw(sample.image.read(), found, test.classes, [""] * len(found)))
        rows.append(
            np.hstack(
                [np.pad(scene, ((2, 2), (2, 2), (0, 0)), constant_values=255) for scene in row]
            )
        )
    with atomic(folder.path / PICTURE) as temporary:
        Image.fromarray(np.vstack(rows)).save(temporary, quality=90, subsampling=0)
    return summary
