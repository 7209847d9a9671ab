import subprocess
import sys

SCRIPT = """
from skyshift.workflows.executors import run_each

print("started")
print(sorted(run_each(abs, [-1, -2], workers=2)))
"""


def test_workers_do_not_run_the_callers_script_again(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True)
    assert printed == "started\n[(-2, 2), (-1, 1)]\n"
