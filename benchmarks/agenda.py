"""AGenDA with the compact generator on `region`, beside source-only and `auto`.

Flags on 112 px chips are made from target_labels.json; no run sees more of those labels. The
contact sheet is WORK/agenda/sheet.png. Results are published only for the default settings.
"""

import time
from pathlib import Path

import numpy as np
from harness import markdown, parser, publish, remembered
from PIL import Image

import skyshift
from skyshift.data.presence import presence_from_labels, write_presence
from skyshift.data.reading import read_dataset
from skyshift.models.devices import pick_device
from skyshift.reports.agenda_report import strips
from skyshift.reports.pages import percent
from skyshift.synthesis.diffusion import chips, sampling
from skyshift.synthesis.diffusion.prompts import Kind
from skyshift.synthesis.diffusion.stages import Stage
from skyshift.workflows.agenda_inputs import read_domains
from skyshift.workflows.agenda_settings import agenda_settings, as_file
from skyshift.workflows.agenda_stages import WEIGHTS, Agenda

NAMES = {"base": "compact", "category": "cars", "source_name": "Madison", "target_name": "Europe"}
BASELINES = {
    "source": "region/yolo/seed-0/source",
    "auto": "region/yolo/seed-0/auto",
    "auto-with-flags": "few-labels/presence",
}
PEAK_CHIPS, TIMED_PAIRS = 400, 5


def peaks(agenda: Agenda, test: Path, folder: Path) -> dict:
    """In chips of the test set, which the generator never saw."""
    settings, rng = agenda.settings, np.random.default_rng(0)
    side, kind = settings.chips.side, Kind.TARGET_WITH
    _, cuts = chips.labelled_cuts(read_dataset(test).samples, side, PEAK_CHIPS, rng)
    folder.mkdir(exist_ok=True)
    chips.write_chips({kind: cuts}, side, folder)
    found = sampling.peak_rates(
        agenda.generator, chips.Chips.open(folder), kind, PEAK_CHIPS, settings.memory.at_once
    )
    return vars(found)


def overhead(agenda: Agenda) -> float:
    """Generation with maps over generation without, by turns: the median ratio of CPU times."""
    settings, ratios = agenda.settings, []
    job = agenda.generator, Kind.TARGET_WITH, range(settings.memory.at_once), settings.images
    sampling.draw(*job, settings.chips.side)
    for _ in range(TIMED_PAIRS):
        start = time.process_time()
        sampling.denoise(*job)
        middle = time.process_time()
        sampling.draw(*job, settings.chips.side)
        ratios.append((time.process_time() - middle) / (middle - start))
    return float(np.median(ratios))


def write_sheet(agenda: Agenda, path: Path) -> None:
    sections = strips(agenda.shown(), agenda.settings.images.count).values()
    rows = [row for section in sections for row in section.values()]
    columns = min(map(len, rows))
    Image.fromarray(np.vstack([np.hstack(row[:columns]) for row in rows])).save(path)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--set", action="append", default=[], help="as for generate agenda")
    arguments.add_argument("--maps-only", action="store_true", help="stop before the detectors")
    args = arguments.parse_args()
    data, work = args.data / "region", args.work / "agenda"
    source, target, test, flags = (
        data / "source",
        data / "target",
        data / "test",
        work / "flags.csv",
    )
    if not flags.exists():
        labelled = read_dataset(data / "target_labels.json", images=target)
        write_presence(presence_from_labels(labelled), flags)
    settings = agenda_settings(None, args.set, **NAMES)

    def baseline(name: str, **options) -> Path:
        """The run of another benchmark if it is there, or else one of our own."""
        own = Stage.plan(work, name, training=settings.training).folder
        for run in (args.work / BASELINES[name], own):
            if (run / "model.safetensors").exists():
                return run
        with as_file(settings.training) as config:
            skyshift.adapt(source, target, out=run, config=config, **options)
        return run

    def generate(**options):
        return skyshift.generate(
            "agenda", source, target, presence=flags, out=work / "run", labeller=labeller,
            changes=args.set, **NAMES, **options,
        )  # fmt: skip

    labeller = baseline("source", method="source")
    stages = generate(until="source-labels").stages
    domains, settings = read_domains(source, target, flags, labeller, settings)
    agenda = Agenda(domains, settings, work / "run/stages", pick_device(None))
    agenda.generator.restore(stages["refit"].folder / WEIGHTS)
    key = stages["images"].folder.name
    found = remembered(work / f"peaks-{key}.json", lambda: peaks(agenda, test, work / "test-chips"))
    ratio = remembered(work / f"overhead-{key}.json", lambda: overhead(agenda))
    rows = [
        [f"{name} map's peak on a vehicle, %", percent(r)] for name, r in found["rates"].items()
    ]
    rows.append([f"chance, in the same {found['chips']} test chips, %", percent(found["chance"])])
    rows.append(["generation time, with maps / without", f"{ratio:.2f}"])
    write_sheet(agenda, work / "sheet.png")

    def add_score(name: str, run: Path) -> None:
        rows.append([f"AP50, {name}", percent(skyshift.evaluate(run, test).ap50)])

    if not args.maps_only:
        for name, final in (("AGenDA", "synthetic"), ("AGenDA + source + `auto`", "both")):
            add_score(name, generate(final=final).stages["detector"].folder / "run")
            write_sheet(agenda, work / "sheet.png")
        add_score("source-only", labeller)
        add_score("`auto`", baseline("auto"))
        add_score("`auto` with flags", baseline("auto-with-flags", presence=flags))
    table = markdown(["on `region`, one seed", "measured"], rows)
    if args.set or args.maps_only:
        print(table)
    else:
        publish("agenda", table)


if __name__ == "__main__":
    main()
