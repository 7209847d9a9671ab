"""`skyshift demo`."""

from pathlib import Path

import skyshift
from skyshift.cli import training_options as training


def command(
    out: training.Out = Path("runs/demo"),
    device: training.Device = None,
    overwrite: training.Overwrite = False,
) -> None:
    """Adapt a detector between built-in scenes, and score it."""
    from skyshift.workflows.demo import PICTURE

    training.print_summary(skyshift.demo(out, device=device, overwrite=overwrite), out)
    print(f"Before and after: {out / PICTURE}")
