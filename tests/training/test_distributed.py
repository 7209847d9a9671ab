import json
import os
import socket
import subprocess
import sys

import skyshift

WATCHED_RUN = """
import atexit, hashlib, json, os, pathlib
from skyshift.cli import main
from skyshift.training.loop import Loop

seen, run, replace = {"weights": [], "written": [], "losses": []}, Loop.run, pathlib.Path.replace

def watched(loop):
    teacher = run(loop)
    for module in (loop.student, teacher):
        values = [v.numpy().tobytes() for v in module.state_dict().values() if hasattr(v, "numpy")]
        seen["weights"].append(hashlib.sha256(b"".join(values)).hexdigest())
    seen["losses"].append(loop.history[-1]["loss"])
    return teacher

def threads():
    return [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]

@atexit.register
def record():
    seen["threads at exit"] = threads()
    pathlib.Path(f"rank{os.environ['RANK']}.json").write_text(json.dumps(seen))

Loop.run = watched
pathlib.Path.replace = lambda path, to: seen["written"].append(str(to)) or replace(path, to)
for method in ("auto", "adaptive-teacher"):
    try:
        options = f"--out {method} --method {method} --steps 10 --config tiny.toml --device cpu"
        main(f"adapt source target {options}".split())
    except SystemExit as end:
        assert not end.code
seen["threads"] = threads()
"""


def test_two_processes_stay_equal_and_only_one_writes(job):
    (job / "watched.py").write_text(WATCHED_RUN)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = os.environ | {"GLOO_SOCKET_IFNAME": loopback}
    subprocess.run(
        [sys.executable, *launch.split(), "watched.py"], check=True, timeout=300, env=environment
    )
    first, second = (json.loads((job / f"rank{rank}.json").read_text()) for rank in (0, 1))
    assert len(first["weights"]) >= 8 and first["weights"] == second["weights"]
    assert first["losses"] != second["losses"], "each process trains on its own crops"
    assert "auto/model.safetensors" in first["written"] and second["written"] == []
    assert skyshift.load("adaptive-teacher").card.classes == ("car", "truck")
    # A thread of Gloo's that outlives the interpreter aborts the process, but only now and then.
    for seen in (first, second) if sys.platform == "linux" else ():
        assert "gloo" in "".join(seen["threads"])
        assert "gloo" not in "".join(seen["threads at exit"])
