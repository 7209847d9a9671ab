"""Notes and progress, on standard error. Users' text is printed as it is, never as markup."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(message: str) -> None:
    stderr.print(message)


def track(items: Iterable[T], title: str, total: int | None = None, done: int = 0) -> Iterator[T]:
    """Yield `items` under a progress bar with the time left; `done` were finished earlier."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    with Progress(
        *columns, console=stderr, transient=True, disable=not stderr.is_terminal
    ) as progress:
        yield from progress.track(items, total=total, completed=done, description=title)
