"""Reading users' text files, within a stated size."""

import os

from skyshift.errors import SkyshiftError
from skyshift.files import StrPath

MAX_LABEL_BYTES = 2 * 1024**3
"""For a file that labels a whole data set: about ten million COCO boxes."""

MAX_SMALL_BYTES = 64 * 1024**2
"""For one image's labels, or a list of images or classes."""


def read_bytes(path: StrPath, limit: int) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path for each chip is slow)
        size = os.fstat(file.fileno()).st_size
        if size > limit:
            raise SkyshiftError(
                f"{path}: {size / 1024**2:,.0f} MB is over the limit of {limit / 1024**2:,.0f} MB "
                "for a file of this kind. Split it into several."
            )
        return file.read()


def read_text(path: StrPath, limit: int = MAX_LABEL_BYTES) -> str:
    content = read_bytes(path, limit)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SkyshiftError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from None


def read_lines(path: StrPath, limit: int = MAX_SMALL_BYTES) -> list[tuple[int, str]]:
    """The lines that are neither blank nor `#` comments, stripped, each with its number."""
    lines = enumerate(read_text(path, limit).splitlines(), 1)
    return [(number, text) for number, line in lines if (text := line.strip()) and text[0] != "#"]


def read_start(path: StrPath, length: int = 4096) -> str:
    """The beginning of a file, good enough to recognise its format by."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:  # noqa: PTH123
        return file.read(length)


def some(names: list[str], shown: int = 3) -> str:
    """The first few of `names`, for a message."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest


def counted(count: int, noun: str) -> str:
    plural = "" if count == 1 else "es" if noun.endswith(("x", "s")) else "s"
    return f"{count:,} {noun}{plural}"
