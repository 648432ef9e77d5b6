import json
import re
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from vkbench.faults.clock import CLOCK_SLIGHTLY_SLOW
from vkbench.kit.suite import Trial
from vkbench.runner.measure import measurement
from vkbench.runner.selftest import TOO_BUSY, TRIES_ON_A_BUSY_HOST, selftest
from vkbench.suites.registry import SUITE_NAMES, find_suite
from vkbench.timing.clock_rate import ClockRate


def test_a_quick_run_of_every_suite(cli, tmp_path, driver):
    result = cli("run", "--quick", "--device", driver)
    assert result.returncode == 0, result.stdout + result.stderr
    (path,) = (tmp_path / "results").glob("*.json")
    run = json.loads(path.read_text(), parse_constant=pytest.fail)
    assert run["complete"] and list(run["suites"]) == list(SUITE_NAMES)
    assert "software driver" in result.stderr and "BC7 scores" in result.stdout
    lines = result.stdout.splitlines()
    assert len(lines) <= 40 and max(map(len, lines)) <= 100 and "95% interval" not in result.stdout
    said, summary = (" ".join(text.split()) for text in (result.stderr, result.stdout))
    (first_finding,) = re.findall(r"Formats By PSNR.*?\. ", summary)
    assert said.index(first_finding) < said.index("Saved")
    for case in run["cases"]:
        declared = {metric["name"] for metric in run["suites"][case["suite"]]["metrics"]}
        assert case["metrics"].keys() <= declared
        assert bool(case["reason"]) == (case["status"] != "ok")
        if case["status"] == "ok":
            low, high = case["time"]["ci95_ns"]
            assert 0 < low <= case["time"]["median_ns"] <= high
            assert case["validation"]["every repeat"]["repeats"] >= len(case["time"]["samples_ns"]) >= 6
    assert {case["suite"] for case in run["cases"] if case["status"] == "ok"} == set(SUITE_NAMES)


@pytest.mark.parametrize("suite", SUITE_NAMES)
def test_no_planted_fault_is_missed(physical_device, driver, suite):
    verdicts = list(selftest(physical_device, [suite]))
    assert any(verdict.result == "caught" for verdict in verdicts)
    for fault, result, case in verdicts:
        lacking = driver == "llvmpipe" and ("anisotropy" in str(case.reason).lower() or "ASTC" in str(case.reason))
        lacking |= driver == "swiftshader" and any(name in str(case.reason) for name in ("minmax", "GatherExtended"))
        lacking |= case.params.get("path") in ("transfer-queue", "host-copy") and case.status == "unsupported"
        failed = [seen for seen in case.validation.values() if not seen["passed"]]
        assert all(seen.get("specification") for seen in failed), case.validation
        excused = case.reason == TOO_BUSY or (lacking and case.status != "invalid")
        assert result == "caught" or (result == "untested" and excused), fault


def test_a_clock_that_a_busy_host_hides_is_untested_not_missed(physical_device, monkeypatch):
    readings = []
    monkeypatch.setattr(measurement, "measure_clock_rate", lambda _run: readings.append(1) or ClockRate(None))
    monkeypatch.setattr(find_suite("formats"), "trials", [Trial(CLOCK_SLIGHTLY_SLOW, {})])
    ((_, result, case),) = selftest(physical_device, ["formats"])
    assert (result, case.reason, len(readings)) == ("untested", TOO_BUSY, 1 + TRIES_ON_A_BUSY_HOST)


def test_selftest_fails_when_a_fault_gets_through(tmp_path):
    script = """
from vkbench.cli import main
from vkbench.faults.fault import Fault
from vkbench.kit.suite import Trial
from vkbench.suites.filtering import SUITE
SUITE.trials = (Trial(Fault("harmless", dict), {}), SUITE.trials[0])
main(["selftest", "filtering"])
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 1 and "1 caught, 1 missed" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "anisotrophy"], "did you mean anisotropy"),
        (["run", "formats", "-a", "stag=compute"], "did you mean stage"),
        (["run", "formats", "-a", "format=BC8_SRGB"], "BC7_SRGB"),
        (["run", "formats", "-a", "working_set=2^40"], "whole number from 64"),
        (["run", "anisotropy", "-a", "anisotropy=3"], "unknown anisotropy '3'"),
        (["run", "filtering", "-a", "bias=nan"], "bias must be from"),
        (["run", "formats", "-a", "format"], "AXIS=V1,V2"),
        (["run", "formats", "--device", "swiftshadr"], "SwiftShader"),
        (["run", "formats", "--case", "nothing*"], "no case matches"),
        (["run", "formats", "--texture", "absent.png"], "absent.png"),
        (["run", "formats", "--resume"], "nothing to resume"),
        (["run", "--quik"], "--quick"),
        (["formats", "--feature", "storge_image"], "did you mean storage_image"),
        (["formats", "--against", "absent.json"], "absent.json"),
    ],
    ids=str,
)
def test_a_mistake_gets_one_line(cli, tmp_path, arguments, words):
    result = cli(*arguments)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1), result.stderr
    assert words in result.stderr and not list(tmp_path.iterdir())


def test_names_match_in_any_case_and_by_glob(cli):
    axes = ["-a", "Format=VK_FORMAT_bc7_srgb_BLOCK,astc_1[02]x10_srgb", "-a", "stage=COMPUTE", "-a", "working_set=4k"]
    assert cli("run", "FORMATS", *axes, "--list").stdout.split() == [
        f"formats/format={name},stage=compute,texture=coffee,working_set=4000"
        for name in ("BC7_SRGB", "ASTC_10x10_SRGB", "ASTC_12x10_SRGB")
    ]


def test_no_device_and_no_loader_end_in_status_3(cli, tmp_path):
    no_driver = cli("devices", env={"VK_ICD_FILENAMES": "absent.json", "VK_DRIVER_FILES": "absent.json"})
    assert no_driver.returncode == 3 and "no Vulkan 1.1 device" in no_driver.stderr

    (tmp_path / "libvulkan.so.1").write_text("not a library")
    no_loader = {"LD_LIBRARY_PATH": str(tmp_path)}
    result = cli("run", "formats", env=no_loader)
    assert result.returncode == 3 and "no Vulkan loader" in result.stderr and "Traceback" not in result.stderr
    assert cli("--help", env=no_loader).returncode == cli("run", "--list", env=no_loader).returncode == 0


def test_devices(cli):
    devices = json.loads(cli("devices", "--json").stdout)
    assert [device["index"] for device in devices] == [0, 1]
    assert all(device["type"] == "cpu" and device["limits"]["subTexelPrecisionBits"] == 8 for device in devices)
    assert "llvmpipe Mesa" in cli("devices").stdout


def test_formats(cli):
    def rows(*arguments):
        return {row["name"]: row for row in json.loads(cli("formats", "--json", *arguments).stdout)}

    every = rows("--device", "swiftshader")
    expected = {"ASTC_6x6_SRGB": 128 / 36, "BC1_RGB_UNORM": 4, "D24_UNORM_S8_UINT": 32, "G8_B8R8_2PLANE_420_UNORM": 12}
    assert {name: every[name]["bits_per_texel"] for name in expected} == pytest.approx(expected)
    assert len(every) > 184 and every["R8G8B8A8_UNORM"]["sample_counts"] == [1, 4]
    assert len(rows("bc*", "--feature", "VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT")) == 16
    assert rows("astc_*", "--device", "llvmpipe", "--feature", "sampled_image") == {}


def test_formats_against_a_device_or_a_saved_run(cli):
    cli("run", "behaviour", "-a", "probe=mip-weights", "--quick", "-d", "llvmpipe", "-o", "run.json")
    live, saved = (
        cli("formats", "-d", "swiftshader", "--against", other, "--json") for other in ("llvmpipe", "run.json")
    )
    assert live.stdout == saved.stdout
    nearest = {each["name"]: (each["missing_from"], each["nearest"]) for each in json.loads(live.stdout)["differences"]}
    assert nearest["ETC2_R8G8B8_SRGB"] == ("there", "BC1_RGB_SRGB")
    assert nearest["EAC_R11G11_SNORM"] == ("there", "BC5_SNORM")
    assert "there: BC7_SRGB" in cli("formats", "astc_4x4_srgb", "-d", "swiftshader", "--against", "run.json").stdout
