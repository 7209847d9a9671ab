"""Train a detector on labelled data."""

from typing import Any

from skyshift.files import StrPath
from skyshift.reports.summary import RunSummary
from skyshift.workflows.adapt import adapt
from skyshift.workflows.run_inputs import Data


def train(data: Data, *, out: StrPath, format: str | None = None, **options: Any) -> RunSummary:
    """The loop of `adapt` with no target; it takes the same options."""
    return adapt(data, None, out=out, method="source", source_format=format, **options)
