"""Settings checked against their model, with a mistake told in one sentence."""

from collections.abc import Collection
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from skyshift.errors import SkyshiftError
from skyshift.files import StrPath

Settings = TypeVar("Settings", bound=BaseModel)
CAUSES = {"extra_forbidden": "no such setting", "missing": "is missing"}


def validated(
    kind: type[Settings],
    values: dict[str, Any],
    page: str,
    file: StrPath | None = None,
    options: Collection[str] = (),
    **table_pages: str,
) -> Settings:
    """`values` are from `file`, but for the dotted keys in `options`.

    `page` of the docs describes them, and `table_pages` those of single tables.
    """
    try:
        return kind(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        where = f"{file}: " if file and key not in options else ""
        value = "" if isinstance(problem["input"], dict) else f" = {problem['input']!r}"
        cause = CAUSES.get(problem["type"], problem["msg"])
        page = table_pages.get(key.partition(".")[0], page)
        raise SkyshiftError(f"{where}{key}{value}: {cause}. See docs/{page}.md.") from error
