"""The table that sets methods side by side."""

from collections import defaultdict
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from statistics import mean

from skyshift.data.tables import write_table
from skyshift.files import write_text
from skyshift.reports.pages import percent, write_page

BASELINE, ORACLE = "source", "oracle"
HEADER = ("method", "detector", "seeds", "AP50", "range", "AP", "gain", "gap closed")


@dataclass(frozen=True)
class Result:
    method: str
    detector: str
    seed: int
    ap50: float
    ap: float


@dataclass(frozen=True)
class Comparison:
    results: list[Result]

    def rows(self) -> list[tuple[str, ...]]:
        groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
        for result in self.results:
            groups[result.detector, result.method].append(result)
        baseline = {(r.detector, r.seed): r.ap50 for r in self.results if r.method == BASELINE}
        rows: list[tuple[str, ...]] = []
        for (detector, method), runs in sorted(
            groups.items(), key=lambda item: (item[0][0], item[0][1] == ORACLE)
        ):
            scores, start = [r.ap50 for r in runs], mean(baseline[detector, r.seed] for r in runs)
            oracle = mean([r.ap50 for r in groups.get((detector, ORACLE), ())] or [start])
            gain, gap = mean(scores) - start, oracle - start
            rows.append(
                (
                    method,
                    detector,
                    str(len(runs)),
                    percent(mean(scores)),
                    f"{percent(min(scores))}–{percent(max(scores))}" if runs[1:] else "",
                    percent(mean(r.ap for r in runs)),
                    "" if method == BASELINE else f"{100 * gain:+.1f}",
                    f"{gain / gap:.0%}" if gap > 0 and method not in (BASELINE, ORACLE) else "",
                )
            )
        return rows

    def markdown(self) -> str:
        return "".join(
            f"| {' | '.join(row)} |\n" for row in (HEADER, ("---",) * len(HEADER), *self.rows())
        )

    def write(self, folder: Path) -> None:
        write_text(folder / "table.md", self.markdown())
        write_table(
            folder / "table.csv",
            [field.name for field in fields(Result)],
            map(astuple, self.results),
        )
        write_page(folder / "table.html", "comparison.html", header=HEADER, rows=self.rows())
