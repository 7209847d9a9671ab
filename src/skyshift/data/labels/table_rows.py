"""For formats that are one CSV table for many images: each image's rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from skyshift.data.labels.collector import Collector
from skyshift.data.labels.pairing import Pair, label_files
from skyshift.data.labels.request import Request
from skyshift.data.listing import folder_of, stem_of
from skyshift.data.names import NameIndex
from skyshift.data.splits import split_of
from skyshift.data.tables import Column, Row, find_header, read_table
from skyshift.data.text import counted, read_start, some
from skyshift.errors import SkyshiftError


def find_tables(request: Request, columns: Sequence[Column]) -> list[str]:
    """The tables with these columns, other than tables of predictions."""
    tables = []
    for name in request.files(".csv", ".tsv"):
        start = read_start(request.root / name)
        predicted = "submission" in stem_of(name) or find_header(start, [*columns, "score"])
        if find_header(start, columns) and not (predicted and request.path.is_dir()):
            tables.append(name)
    return tables


def rows_by_image(
    found: Collector, columns: Sequence[Column], optional: Sequence[Column] = ()
) -> Iterator[tuple[int, Row]]:
    """Add the images to `found`, and yield each row with its image. One column must be `image`."""
    request = found.request
    tables = find_tables(request, columns) if request.path.is_dir() else [request.path.name]
    if not tables:
        wanted = ", ".join(column if isinstance(column, str) else column[0] for column in columns)
        raise SkyshiftError(f"{request.path}: holds no CSV file with the columns {wanted}.")
    names = request.image_names
    index = NameIndex(names)
    splits = [split_of(folder_of(name)) for name in names]
    rows: dict[str, list[Row]] = defaultdict(list)
    absent: dict[str, None] = {}
    for table in tables:
        split = split_of(f"{folder_of(table)}/{stem_of(table)}")
        for row in read_table(request.root / table, *columns, optional=optional):
            if not (written := row.text("image")):
                raise row.error("names no image. Fill it in, or delete the row.")
            places = index.find(written)
            if len(places) > 1:
                near = [i for i in places if names[i].startswith(folder_of(table))]
                places = [i for i in near if splits[i] == split] or near or places
            if len(places) > 1:
                raise row.error(
                    f"{written} could be {some([names[i] for i in places])}. Use --images."
                )
            if not places:
                absent[written] = None
                continue
            earlier = rows[names[places[0]]]
            if earlier and earlier[0].table is not row.table:
                raise row.error(
                    f"{earlier[0].table.path} labels {written} too. Give one of them as the data."
                )
            earlier.append(row)
            splits[places[0]] = splits[places[0]] or split
    if not rows and not absent:
        raise SkyshiftError(
            f"{request.root / tables[0]}: has no rows below its header. Export it again."
        )
    if not rows:
        raise SkyshiftError(
            f"{request.root / tables[0]}: none of its images ({some(list(absent))}) is in "
            f"{request.image_root}. Give their folder with --images."
        )
    if absent:
        request.notes.append(
            f"Skipped the rows of {counted(len(absent), 'absent image')}: {some(list(absent))}."
        )
    # A table speaks only for the folders that it mentions.
    folders = set(map(folder_of, rows))
    pairs = [
        Pair(name, request.image_root / name, name if name in rows else None, split)
        for name, split in zip(names, splits, strict=True)
        if folder_of(name) in folders
    ]
    if others := len(names) - len(pairs):
        request.notes.append(f"Left out {counted(others, 'image')} in folders with no labels.")
    for image, name in label_files(pairs, found):
        for row in rows[name]:
            yield image, row
