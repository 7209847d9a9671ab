"""Notes and progress, on standard error. Users' text is printed as it is, never as markup."""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from operator import length_hint
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")
LOG_SECONDS = 30

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def note(message: str) -> None:
    stderr.print(message)


def track(items: Iterable[T], title: str, total: int | None = None, done: int = 0) -> Iterator[T]:
    """Yield `items` under a progress bar with the time left; `done` were finished earlier."""
    if not stderr.is_terminal:
        yield from _logged(items, title, total, done)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=stderr, transient=True) as progress:
        yield from progress.track(items, total=total, completed=done, description=title)


def _logged(items: Iterable[T], title: str, total: int | None, done: int) -> Iterator[T]:
    """A log file cannot show a bar, so it gets a line now and then."""
    total = total or length_hint(items)
    started = said = time.monotonic()
    for count, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - said > LOG_SECONDS:
            left = timedelta(seconds=round((now - started) / count * (total - done - count)))
            note(f"{title}: {done + count}" + (f"/{total}, {left} left" if total else ""))
            said = now
