"""What CVAT adds to COCO: the archive around it, and rotated rectangles."""

import json
import math
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from skyshift.data.imagery.opening import IMAGE_SUFFIXES
from skyshift.data.listing import filename_of, stem_of
from skyshift.data.text import MAX_LABEL_BYTES
from skyshift.errors import SkyshiftError

REVIEWED_NAME = re.compile(r"(?P<stem>[^_]*)(?P<window>(_\d+){4})?-sky(?P<tag>[0-9a-f]{8})(_\d+)?")
"""The stem of an image that `data/review.py` wrote."""


def write_archive(path: Path, document: dict[str, Any], images: Path) -> None:
    """What a project's "Import dataset" takes as COCO 1.0. The files lie below `images`."""
    records = [r | {"file_name": filename_of(r["file_name"])} for r in document["images"]]
    # An empty outline makes a rectangle.
    annotations = [{"segmentation": []} | record for record in document["annotations"]]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(
            "annotations/instances_default.json",
            json.dumps(document | {"images": records, "annotations": annotations}),
        )
        for record in document["images"]:
            name = record["file_name"]
            archive.write(images / name, f"images/default/{filename_of(name)}")


def exported_labels(path: Path) -> str:
    """The text of the one label file in an export. Nothing is unpacked to disk."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if filename_of(member.filename).startswith("instances_")
            ]
            # Its images stay inside, and only these names cannot mean other images outside.
            images = (n for n in archive.namelist() if Path(n).suffix.lower() in IMAGE_SUFFIXES)
            ours = all(REVIEWED_NAME.fullmatch(stem_of(name)) for name in images)
            if ours and len(members) == 1 and members[0].file_size <= MAX_LABEL_BYTES:
                return archive.read(members[0]).decode("utf-8-sig")
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise SkyshiftError(f"{path}: cannot be read ({error}). Download it again.") from None
    raise SkyshiftError(
        f"{path}: an archive is read only if it is CVAT's COCO 1.0 export of what `suggest` "
        "wrote. Unzip it and give the folder."
    )


def turned_corners(annotation: dict[str, Any]) -> list[float] | None:
    """A rotated rectangle's corners `x, y, x, y...`; its `bbox` is stated before the rotation."""
    attributes = annotation.get("attributes")
    if not isinstance(attributes, dict) or not attributes.get("rotation"):
        return None
    x, y, width, height = map(float, annotation["bbox"])
    angle = math.radians(float(attributes["rotation"]))
    centre, turn = complex(x + width / 2, y + height / 2), complex(math.cos(angle), math.sin(angle))
    corners = (
        centre + turn * complex(across * width, down * height) / 2
        for across, down in ((-1, -1), (1, -1), (1, 1), (-1, 1))
    )
    return [value for corner in corners for value in (corner.real, corner.imag)]
