import json
import os
import time

import pytest

import skyshift
from skyshift.cli import main
from skyshift.deployment.timing import power_readings, watts


def test_each_form_is_timed_and_scored_against_the_original(run, scenes, capsys):
    options = ["--data", scenes, "--size", "200x100", "--frames", 5, "--precision", "int8"]
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, ["profile", run, *options, "--device", "cpu", "--json"])))
    original, *rows = json.loads(capsys.readouterr().out)["rows"]
    assert (
        original["runtime"] == "torch" and original["ap50"] == skyshift.evaluate(run, scenes).ap50
    )
    assert [row["runtime"] for row in rows] == ["onnxruntime", "openvino"]
    for row in rows:
        assert row["ap50_lost"] == original["ap50"] - row["ap50"] and row["passes_check"]
        assert 0 < row["median_ms"] <= row["p99_ms"]
    assert rows[0]["megabytes"] < original["megabytes"] == 0.278


def test_without_labels_the_original_stands_for_them(exported, scenes, capsys):
    options = ["--data", scenes / "images", "--size", "64x64", "--precision", "fp32"]
    with pytest.raises(SystemExit, match="0"):
        main(list(map(str, ["profile", exported, *options])))
    _, first, second, *rest = capsys.readouterr().out.splitlines()
    assert first.split()[-3:-1] == ["100.0", "-"] and second.split()[-3:-1] == ["100.0", "0.0"]
    assert "not labels" in rest[-1]


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("RAM 9/76MB VDD_IN 4200mW/4100mW VDD_CPU_GPU_CV 500mW/500mW VDD_SOC 1300mW/1300mW", 4.2),
        ("VDD_GPU_SOC 2000mW/1mW VIN_SYS_5V0 4000mW/1mW VDDQ_VDD2_1V8AO 5mW/5mW", 6),
        ("RAM 9/39MB POM_5V_IN 1500/1400 POM_5V_GPU 0/0", 1.5),
        ("71.25 W\n", 71.25),
        ("[N/A]", None),
    ],
)
def test_power_is_read_from_either_tool(line, wanted):
    assert watts(line) == wanted


def test_the_power_tool_runs_only_during_the_block(tmp_path, monkeypatch):
    tool, ready = tmp_path / "tegrastats", tmp_path / "ready"
    tool.write_text(f"#!/bin/sh\necho VDD_IN 2500mW/1mW\ntouch {ready}\nexec sleep 60\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with power_readings(None) as readings:
        for _ in range(1000):
            time.sleep(0 if ready.exists() else 0.01)
    assert readings == [2.5]
