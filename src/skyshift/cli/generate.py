"""`skyshift generate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import skyshift
from skyshift.cli import data_options as reading
from skyshift.cli import training_options as training

command = Typer(help="Make labelled imagery with a diffusion model.", no_args_is_help=True)

Out = Annotated[Path, Option("--out", help="The folder for everything that is made.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Discard earlier work, and start again.")]


@command.command()
def prompts(
    count: Annotated[int, Option(help="How many images.")],
    out: Out,
    model: Annotated[
        str | None,
        Option(help="A diffusers model's hub name or folder. Default: Stable Diffusion 2.1."),
    ] = None,
    variant: Annotated[str, Option(help="random adds optional phrases; zero does not.")] = "random",
    vocabulary: Annotated[Path | None, Option(help="Phrases in TOML. Default: ships.")] = None,
    size: Annotated[int | None, Option(help="The side in pixels. Default: the model's.")] = None,
    guidance: Annotated[float, Option(help="How closely to follow the prompt.")] = 9.0,
    steps: Annotated[int | None, Option(help="Denoising steps. Default: the model's.")] = None,
    batch: Annotated[int, Option(help="Images at once.")] = 4,
    seed: Annotated[int, Option(help="Decides the prompts and the images.")] = 0,
    labeller: Annotated[
        Path | None, Option(help="A model to label with, or labelled data to train one on.")
    ] = None,
    labels: Annotated[
        list[Path] | None, Option(help="Your labels of some of the images. May be repeated.")
    ] = None,
    threshold: Annotated[
        float | None, Option(help="The lowest score of a label. Default: the labeller's own.")
    ] = None,
    by_kind: Annotated[
        bool, Option("--by-kind", help="Take each label's class from its image's prompt.")
    ] = False,
    config: Annotated[Path | None, Option(help="Settings for training the labeller.")] = None,
    device: training.Device = None,
    overwrite: Overwrite = False,
) -> None:
    """Generate images from random prompts, and label them."""
    print(skyshift.generate("prompts", **locals()))


@command.command()
def agenda(
    source: Annotated[Path, Argument(help="Labelled data.")],
    target: Annotated[Path, Argument(help="Images or rasters of the new place.")],
    presence: Annotated[Path, Option(help="CSV flags: which target chips hold objects.")],
    out: Out,
    base: Annotated[
        str | None,
        Option(help="Stable Diffusion's hub name or folder (default: 1.4), or compact."),
    ] = None,
    lora: Annotated[int | None, Option(help="Tune by LoRA of this rank, such as 16.")] = None,
    category: Annotated[
        str | None, Option(help="The objects, in the prompts. Default: the source's classes.")
    ] = None,
    source_name: Annotated[str | None, Option(help="The source's place, in the prompts.")] = None,
    target_name: Annotated[str | None, Option(help="The target's place, in the prompts.")] = None,
    resolution: Annotated[
        float | None, Option(help="The chips' metres a pixel. Default: 0.125.")
    ] = None,
    count: Annotated[int | None, Option(help="Chips to generate of each kind.")] = None,
    final: Annotated[
        str | None,
        Option(help="The final detector's data: synthetic (the default), or both with the source."),
    ] = None,
    labeller: Annotated[Path | None, Option(help="A source detector that is trained.")] = None,
    detector: training.Detector = None,
    backbone: training.Backbone = None,
    steps: Annotated[int | None, Option(help="Training steps of each detector.")] = None,
    seed: training.Seed = None,
    device: training.Device = None,
    config: Annotated[
        Path | None, Option(help="Settings in TOML, or agenda-linz-ugrc for the paper's.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="One setting, such as labels.fixed=0.5."),
    ] = None,
    until: Annotated[str | None, Option(metavar="STAGE", help="Stop after this stage.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate time and memory.")] = False,
    overwrite: Overwrite = False,
    source_format: training.NamedFormat = None,
    classes: reading.Classes = None,
    split: reading.Split = None,
    images: reading.Images = None,
    gsd_m: reading.Gsd = None,
    target_split: training.TargetSplit = None,
    target_gsd_m: training.TargetGsd = None,
    area: reading.Area = None,
    point_size: reading.PointSize = None,
    voc_origin: reading.VocOrigin = None,
) -> None:
    """Generate labelled target imagery from a diffusion model's attention, and train on it.

    Finished stages are kept: a changed setting redoes only those that depend on it.
    """
    print(skyshift.generate("agenda", **locals()))
