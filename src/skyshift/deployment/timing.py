"""Latency, and power where NVIDIA's tools report it."""

import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from tempfile import TemporaryFile

SAMPLE_MS = "100"
_RAIL = re.compile(r"\b((?:VDD|VIN|POM)_\w+) (\d+)(?:mW)?/\d+")
_WHOLE_BOARD = ("VDD_IN", "POM_5V_IN", "VIN")


def seconds_each(calls: Sequence[Callable[[], object]]) -> list[float]:
    seconds = []
    for call in calls:
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return seconds


@contextmanager
def power_readings(gpu: int | None) -> Iterator[list[float]]:
    """Watts during the block, filled in at its end: a Jetson's module, or else that GPU."""
    readings: list[float] = []
    if shutil.which("tegrastats"):
        command = ["tegrastats", "--interval", SAMPLE_MS]
    elif gpu is not None and shutil.which("nvidia-smi"):
        query = ["--query-gpu=power.draw", "--format=csv,noheader", f"--id={gpu}"]
        command = ["nvidia-smi", *query, f"--loop-ms={SAMPLE_MS}"]
    else:
        yield readings
        return
    with TemporaryFile("w+") as log:
        with subprocess.Popen(command, stdout=log, stderr=subprocess.DEVNULL) as tool:
            try:
                yield readings
            finally:
                tool.terminate()
        log.seek(0)
        readings += filter(None, map(watts, log))


def watts(line: str) -> float | None:
    """From a line of either tool. An AGX module reports only its separate rails."""
    if match := re.fullmatch(r"([\d.]+) W", line.strip()):
        return float(match[1])
    rails = {name: int(milliwatts) / 1000 for name, milliwatts in _RAIL.findall(line)}
    return (
        next((rails[name] for name in _WHOLE_BOARD if name in rails), sum(rails.values())) or None
    )
