"""What the training benchmarks share: their arguments, saved results, and tables in the docs."""

import argparse
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import skyshift
from skyshift.files import write_text
from skyshift.reports.comparison import Comparison
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.adapt import complete_run
from skyshift.workflows.run_inputs import Inputs
from skyshift.workflows.run_settings import resolve_settings

DOCS = Path(__file__).parents[1] / "docs" / "benchmarks.md"
BENCHMARKS = ("region", "altitude")
RENDERED = {"ships": "ships", "vehicles": "region"}
"""What is rendered as a source, and the benchmark whose target it is adapted to."""
RENDERED_IMAGES = 2000


def parser(description: str, names: Sequence[str] = BENCHMARKS) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    arguments.add_argument("data", type=Path, help="the folder that holds the benchmarks")
    arguments.add_argument("--work", type=Path, default=Path("runs/benchmarks"))
    arguments.add_argument("--only", choices=names, help="one benchmark")
    arguments.set_defaults(names=tuple(names))
    return arguments


def chosen(args: argparse.Namespace) -> tuple[str, ...]:
    return (args.only,) if args.only else args.names


def remembered(path: Path, measure: Callable[[], object]):
    """Measure once, so that an interrupted benchmark resumes."""
    if not path.exists():
        write_text(path, json.dumps(measure()))
    return json.loads(path.read_text())


def folders_of(data: Path, work: Path) -> tuple[Path, Path]:
    """A benchmark's source, rendered if need be, and the folder of its real imagery."""
    if data.name not in RENDERED:
        return data / "source", data
    source = work / "render" / f"{data.name}-{RENDERED_IMAGES}"
    if not source.exists():
        skyshift.render(data.name, count=RENDERED_IMAGES, out=source)
    return source, data.with_name(RENDERED[data.name])


def comparison_of(
    data: Path, work: Path, methods: list[str], seeds: Sequence[int] = (0,), labelled: bool = False
) -> Comparison:
    """Add runs to a benchmark's one comparison, and return all of it."""
    source, real = folders_of(data, work)
    return skyshift.compare(
        source,
        real / "target",
        real / "test",
        out=work / data.name,
        methods=methods,
        seeds=seeds,
        target_labels=real / "target_labels.json" if labelled else None,
    )


def short_run(
    inputs: Inputs, method: str, steps: int | None, comparison: Path, out: Path
) -> RunFolder:
    """Adapt from the first seed's burn-in in a finished comparison; None is the usual length."""
    baseline, folder = RunFolder(comparison / "yolo/seed-0/source"), RunFolder(out)
    settings = resolve_settings(baseline.config, False, method=method, late_labels=True)
    burn_in = 0 if inputs.model else settings.burn_in_steps
    if not folder.model.exists():
        total = burn_in + steps if steps else settings.steps
        length = {"steps": total, "burn_in": burn_in / total or 0.5}
        complete_run(
            inputs,
            settings.model_copy(update=length),
            folder,
            "cpu",
            burn_in=baseline.checkpoint("burn-in"),
        )
    return folder


def markdown(header: list[str], rows: list[list]) -> str:
    return "".join(
        f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows)
    )


def publish(name: str, table: str) -> None:
    """Print a table, and put it between its marks in the docs."""
    print(f"{name}\n{table}")
    marks = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)", re.DOTALL)
    page, found = marks.subn(lambda _: table, DOCS.read_text(encoding="utf-8"), count=1)
    if not found:
        raise SystemExit(f"{DOCS}: has no mark <!-- {name} -->")
    write_text(DOCS, page)
