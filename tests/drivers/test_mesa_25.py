"""A third software driver, and a device that cannot be described."""

import json
import os

from tests.conftest import ROOT

UNDER_THE_LAYER = """
import sys
from tests.layer import sink
from vkbench.cli import main
from vkbench.gpu.instance import Instance
Instance.message_sink = sink(lambda text: print(text, file=sys.stderr))
main(sys.argv[1:])
"""


def test_a_quick_run_on_lavapipe_25(python_on, tmp_path):
    result = python_on("lavapipe-25", "-c", UNDER_THE_LAYER, "run", "--quick", "-o", tmp_path / "run.json")
    assert result.returncode == 0 and "Validation" not in result.stderr, result.stdout + result.stderr
    run = json.loads((tmp_path / "run.json").read_text())
    assert "Mesa 25" in run["device"]["driver"]
    assert {case["suite"] for case in run["cases"] if case["status"] == "ok"} == set(run["suites"])
    assert all("anisotropy" in case["reason"].lower() for case in run["cases"] if case["status"] == "ineffective")


def test_selftest_on_lavapipe_25(python_on):
    result = python_on("lavapipe-25", "-m", "vkbench", "selftest")
    assert result.returncode == 0 and " 0 missed" in result.stdout, result.stdout


def test_a_device_with_no_memory_is_one_line_and_hides_no_other(cli):
    mesa = ROOT / ".drivers" / "mesa-backports" / "usr"
    (radv,), (libraries,) = mesa.glob("share/vulkan/icd.d/radeon_icd*"), mesa.glob("lib/*-linux-*")
    line = "Null hardware (RADV NAVI21) cannot be used: it reports no device-local memory"

    def devices(*drivers):
        variables = {"VK_DRIVER_FILES": ":".join(map(str, drivers)), "LD_LIBRARY_PATH": str(libraries)}
        return cli("devices", env=variables | {"RADV_FORCE_FAMILY": "navi21", "NODEVICE_SELECT": "1"})

    alone, beside = devices(radv), devices(radv, os.environ["VK_DRIVER_FILES"].partition(":")[0])
    assert alone.returncode == 3 and alone.stderr.endswith(f"vkbench: {line}\n")
    assert beside.returncode == 0 and line in beside.stderr.splitlines() and "SwiftShader" in beside.stdout


def test_the_benchmark_finds_a_gpu_and_gives_no_figure_for_work_that_did_not_run(python_on):
    rows = python_on("radv", "scripts/benchmark", "--hardware-only").stdout.splitlines()[2:]
    assert len(rows) == 3 and all("RX 6800" in row and "not measured: a case is invalid" in row for row in rows)
