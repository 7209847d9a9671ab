"""Running one function over many items: here, in local processes or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from itertools import islice
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import TypeVar

from skyshift.errors import SkyshiftError, require
from skyshift.files import DiskFull

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
# Enough to keep a large cluster busy, while an archive of millions is never queued whole.
MOST_IN_FLIGHT = 1024


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def check_workers(workers: int, scheduler: str | None) -> None:
    if workers < 1:
        raise SkyshiftError(f"--workers is {workers}. Give 1 or more.")
    if workers > 1 and scheduler:
        raise SkyshiftError(
            "A cluster has its own workers. Give --workers or --scheduler, not both."
        )


def run_each(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    workers: int = 1,
    scheduler: str | None = None,
) -> Generator[tuple[Item, Result | SkyshiftError], None, None]:
    """Yield each item as it finishes, with its result or with what was wrong with it.

    With more than one worker or a `scheduler` address, `function` and the items are pickled.
    """
    check_workers(workers, scheduler)
    if workers == 1 and not scheduler:
        yield from ((item, _attempt(function, item)) for item in items)
        return
    waiting = iter(items)
    running: dict[futures.Future, Item] = {}
    with _cluster(scheduler) if scheduler else _processes(workers) as executor:
        while True:
            for item in islice(waiting, MOST_IN_FLIGHT - len(running)):
                running[executor.submit(_attempt, function, item)] = item
            if not running:
                return
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                yield running.pop(future), future.result()


def _attempt(function: Callable[[Item], Result], item: Item) -> Result | SkyshiftError:
    try:
        return function(item)
    except SkyshiftError as error:
        return error.with_traceback(None)
    except DiskFull:
        raise
    except (OSError, MemoryError) as error:
        return SkyshiftError(f"{item}: {error}")


class _Worker(SpawnProcess):
    def start(self) -> None:
        # A spawned process runs the caller's script again, unless it sees none.
        script, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = script


class _Context(SpawnContext):
    Process = _Worker


@contextmanager
def _processes(workers: int) -> Iterator[futures.Executor]:
    threads = max(1, cores() // workers)
    others = set(multiprocessing.active_children())
    with futures.ProcessPoolExecutor(workers, _Context(), _start_worker, (threads,)) as executor:
        try:
            yield executor
        except BaseException as error:
            # Otherwise Ctrl-C would wait for every queued file.
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            if isinstance(error, futures.BrokenExecutor):
                raise SkyshiftError(
                    "A worker process died, most likely for lack of memory. Run the command "
                    "again with fewer --workers: what is finished is kept."
                ) from error
            raise


def _start_worker(threads: int) -> None:
    # Interruptions and progress bars are the parent's business.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["TTY_COMPATIBLE"] = "0"
    os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[futures.Executor]:
    distributed = require("distributed", "cluster", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SkyshiftError(
            f"--scheduler {address}: no Dask scheduler answers there ({error}). "
            "Start one with `dask scheduler`, and give the address that it prints."
        ) from error
    with client:
        try:
            yield client.get_executor(pure=False)
        except distributed.KilledWorker as error:
            raise SkyshiftError(
                f"--scheduler {address}: one file ended several workers, most likely for lack of "
                "memory. Give them more and run the command again: what is finished is kept."
            ) from error
