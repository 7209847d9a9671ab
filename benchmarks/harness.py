"""What the training benchmarks share: their arguments, saved results, and tables in the docs."""

import argparse
import json
import re
from collections.abc import Callable
from pathlib import Path

from skyshift.files import write_text
from skyshift.training.run_folder import RunFolder
from skyshift.workflows.adapt import complete_run
from skyshift.workflows.run_inputs import Inputs
from skyshift.workflows.run_settings import resolve_settings

DOCS = Path(__file__).parents[1] / "docs" / "benchmarks.md"
BENCHMARKS = ("region", "altitude")


def parser(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    arguments.add_argument("data", type=Path, help="the folder that holds the benchmarks")
    arguments.add_argument("--work", type=Path, default=Path("runs/benchmarks"))
    arguments.add_argument("--only", choices=BENCHMARKS, help="one benchmark")
    return arguments


def chosen(args: argparse.Namespace) -> tuple[str, ...]:
    return (args.only,) if args.only else BENCHMARKS


def remembered(path: Path, measure: Callable[[], object]):
    """Measure once, so that an interrupted benchmark resumes."""
    if not path.exists():
        write_text(path, json.dumps(measure()))
    return json.loads(path.read_text())


def short_run(inputs: Inputs, method: str, steps: int, comparison: Path, out: Path) -> RunFolder:
    """Adapt for `steps` from the first seed's burn-in in a finished comparison."""
    baseline, folder = RunFolder(comparison / "yolo/seed-0/source"), RunFolder(out)
    settings = resolve_settings(baseline.config, False, method=method)
    burn_in = 0 if inputs.model else settings.burn_in_steps
    if not folder.model.exists():
        length = {"steps": burn_in + steps, "burn_in": burn_in / (burn_in + steps) or 0.5}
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
    write_text(DOCS, marks.sub(lambda _: table, DOCS.read_text(encoding="utf-8"), count=1))
