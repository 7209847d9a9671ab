import subprocess
import sys
from importlib.metadata import version

HELP = """
import sys
from skyshift.cli import main
try:
    main(["--help"])
finally:
    print("heavy:", sorted({"torch", "numpy", "PIL"} & set(sys.modules)))
"""


def test_help_imports_nothing_heavy():
    out = subprocess.run([sys.executable, "-c", HELP], capture_output=True, text=True).stdout
    assert "adapt" in out and "heavy: []" in out


def test_version_is_the_installed_one():
    printed = subprocess.check_output([sys.executable, "-m", "skyshift", "--version"], text=True)
    assert printed == f"skyshift {version('skyshift')}\n"
