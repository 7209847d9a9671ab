"""The one reader and the one writer of CSV tables."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from skyshift.data.text import read_text
from skyshift.errors import SkyshiftError
from skyshift.files import atomic

Column = str | tuple[str, ...]
"""A column's name, or its name followed by others that it may go by."""

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 20
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[-+]?\d{1,3}([., '\xa0\u202f])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+")


@dataclass(frozen=True, slots=True)
class Row:
    table: "Table"
    line: int
    cells: list[str]

    def text(self, column: str) -> str:
        """The cell; empty where it, or an optional column, is absent."""
        index = self.table.columns.get(column)
        cell = "" if index is None or index >= len(self.cells) else self.cells[index].strip()
        return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell

    def number(self, column: str) -> float:
        value = self.optional_number(column)
        if value is None:
            raise self.error(f"{column} is empty. Fill it in, or delete the row.")
        return value

    def optional_number(self, column: str) -> float | None:
        """The cell as a number, with a decimal point or comma; None where it is empty."""
        cell = self.text(column).replace("\N{MINUS SIGN}", "-")
        if cell.casefold() in ("", "na", "n/a", "#n/a", "nan", "null", "none", "-"):
            return None
        plain = cell
        if _THOUSANDS_OR_DECIMALS.fullmatch(cell):
            if cell[-4] != self.table.decimal_mark:
                raise self.error(
                    f"{column} {cell!r} could hold thousands or decimals. "
                    "Write numbers with a decimal point and no thousands separator."
                )
        elif grouped := _GROUPED.fullmatch(cell):
            plain = cell if _DECIMAL.fullmatch(cell) else cell.replace(grouped[1], "")
        try:
            value = float(plain.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value) or "_" in cell:
            raise self.error(f"{column} {cell!r} is not a number. Write the number alone.")
        return value

    def error(self, problem: str) -> SkyshiftError:
        return SkyshiftError(f"{self.table.path}, line {self.line}: {problem}")


class Table:
    """The rows below a header. `columns` holds those of the asked columns that are there."""

    def __init__(self, path: Path, columns: dict[str, int], delimiter: str) -> None:
        self.path = path
        self.columns = columns
        self.delimiter = delimiter
        self.rows: list[Row] = []

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that the table's unambiguous numbers use; None if they use both."""
        cells = (cell.strip() for row in self.rows for cell in row.cells)
        marks = {
            found[1]
            for cell in cells
            if (found := _DECIMAL.fullmatch(cell)) and not _THOUSANDS_OR_DECIMALS.fullmatch(cell)
        }
        if not marks:
            return "," if self.delimiter == ";" else "."
        return marks.pop() if len(marks) == 1 else None


def read_table(path: Path, *required: Column, optional: Sequence[Column] = ()) -> Table:
    """Read a CSV file as people save it.

    The header is the first line with every required column, whatever their case, spacing and
    punctuation; that also settles the delimiter. Lines above it and blank rows are skipped.
    """
    text = read_text(path)
    header = find_header(text, required)
    if header is None:
        wanted = ", ".join(_names(column)[0] for column in required)
        first = text.lstrip()[:100].partition("\n")[0].strip()
        raise SkyshiftError(
            f"{path}: found no header with the columns {wanted}; the file starts {first!r}. "
            "Put those names in its first row."
        )
    skipped, delimiter, titles = header
    columns = {}
    for column in (*required, *optional):
        if found := _positions(column, titles):
            if len(found) > 1:
                raise SkyshiftError(f"{path}: two columns are called {titles[found[0]]}. Keep one.")
            columns[_names(column)[0]] = found[0]
    table = Table(path, columns, delimiter)
    lines = islice(io.StringIO(text, newline=""), skipped, None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    try:
        for cells in reader:
            row = Row(table, skipped + reader.line_num, cells)
            if "".join(cells[len(titles) :]).strip():
                raise row.error(
                    f"{len(cells)} cells under {len(titles)} titles. "
                    f"Put quotes around any cell that holds {delimiter!r}."
                )
            if "".join(cells).strip() and cells != titles:
                table.rows.append(row)
    except csv.Error as error:
        raise SkyshiftError(
            f"{path}, line {skipped + reader.line_num}: {error}. Look for an unclosed quote."
        ) from None
    return table


def find_header(text: str, required: Sequence[Column]) -> tuple[int, str, list[str]] | None:
    """The line number, delimiter and titles of the header that has all the `required` columns."""
    lines = islice(io.StringIO(text[:100_000], newline=""), HEADER_WITHIN_LINES)
    for number, line in enumerate(lines, 1):
        for delimiter in DELIMITERS:
            titles = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if all(_positions(column, titles) for column in required):
                return number, delimiter, titles
    return None


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a CSV file, whole or not at all. None is an empty cell.

    Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table`
    takes off again; so pass numbers as numbers.
    """
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(inert, header))
        writer.writerows(map(inert, row) for row in rows)


def inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def _names(column: Column) -> tuple[str, ...]:
    return (column,) if isinstance(column, str) else column


def _positions(column: Column, titles: list[str]) -> list[int]:
    """Where the first of the column's names that occurs at all stands among `titles`."""
    keys = [_key(title) for title in titles]
    present = next((key for key in map(_key, _names(column)) if key in keys), None)
    return [index for index, key in enumerate(keys) if key == present]


def _key(title: str) -> str:
    return re.sub(r"[\W_]", "", title.casefold())
