"""Time and peak memory of a command in a new process, start-up included."""

import compileall
import json
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import skyshift

# From a small parent, since a child's peak memory starts at that of the process that made it.
PARENT = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
child = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True)
seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
last_line = child.stdout.rstrip().rpartition("\\n")[2]
print(json.dumps([seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, last_line]))
sys.exit(child.returncode)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """Of the largest process, if the command starts others."""
    last_line: str


def cost_of(*command: object, env: Mapping[str, str] | None = None) -> Cost:
    _compile_skyshift()
    arguments = [sys.executable, "-c", PARENT, *map(str, command)]
    parent = subprocess.run(arguments, stdout=subprocess.PIPE, env=env)
    if parent.returncode:
        sys.exit(f"Failed: {' '.join(arguments[3:])}")
    return Cost(*json.loads(parent.stdout))


def cost_of_skyshift(*arguments: object) -> Cost:
    return cost_of(sys.executable, "-m", "skyshift", *arguments)


@cache
def _compile_skyshift() -> None:
    """pip does this for the peers, but not for an editable install."""
    compileall.compile_dir(Path(skyshift.__file__).parent, quiet=2)
