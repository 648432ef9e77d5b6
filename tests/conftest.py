"""Device tests run on both software drivers, under the validation layer. A missing driver is a failure."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.layer import sink
from vkbench.gpu.device import Gpu
from vkbench.gpu.instance import Instance

ROOT = Path(__file__).parents[1]
# Other people's textures and device descriptions. The tests of them are skipped if the folder is not there.
SHARED = ROOT.parent / "shared"
DRIVERS = ("swiftshader", "llvmpipe")

# A test that has a cache of its own must not fetch the catalogue's drivers again.
os.environ.setdefault("VKBENCH_DRIVERS", str(ROOT / ".drivers"))

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# These tests depend on how idle the host is, so nothing runs beside them. Each is matched by the start of its id.
ALONE = (
    "tests/cli/test_main_job.py::test_no_planted_fault_is_missed[swiftshader-formats]",
    "tests/cli/test_main_job.py::test_no_planted_fault_is_missed[llvmpipe-formats]",
    "tests/drivers/test_lavapipe_26.py::test_selftest",
    "tests/hosts/test_remote.py::test_selftest_on_a_host",
    "tests/runner/test_against.py",
    "tests/runner/test_calibration.py",
    "tests/runner/test_host_clock.py",
    "tests/shader/test_against.py",
    "tests/timing/test_host_load.py",
    "tests/viewer/test_window.py",
)
# The tier of `scripts/test --fast`, which touches every layer.
FAST = (
    "tests/cli/test_main_job.py::test_a_quick_run_of_every_suite[swiftshader]",
    "tests/cli/test_main_job.py::test_no_planted_fault_is_missed[llvmpipe-filtering]",
    "tests/cli/test_formats_across.py",
    "tests/drivers/test_counters.py",
    "tests/gpu/test_device_layer.py",
    "tests/hosts/test_adb.py",
    "tests/planner/test_allocation.py",
    "tests/planner/test_export_folder.py",
    "tests/reference/test_min_max.py",
    "tests/reference/test_raster.py",
    "tests/reference/test_sampler.py",
    "tests/report/",
    "tests/results/",
    "tests/runner/test_file_names.py",
    "tests/runner/test_groups.py",
    "tests/runner/test_suite_files.py",
    "tests/shader/test_variants.py",
    "tests/test_architecture.py",
    "tests/test_bug_report.py",
    "tests/test_docs.py",
    "tests/texture/test_channels.py",
    "tests/texture/test_formats.py",
    "tests/texture/test_habits.py",
    "tests/timing/",
    "tests/viewer/test_parts.py",
)

messages, instances = [], []


def pytest_itemcollected(item):
    if item.nodeid.startswith(ALONE):
        item.add_marker(pytest.mark.alone)
    elif item.nodeid.startswith(FAST):
        item.add_marker(pytest.mark.fast)


@pytest.fixture(scope="session", autouse=True)
def no_trace_of_xdist():
    """Its variables would narrow the tables, and turn pytest-benchmark off in the runs of pytest that tests start."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("COLUMNS", "PYTEST_XDIST_WORKER"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def validation_layer():
    Instance.message_sink = sink(messages.append)
    yield
    assert not messages, "\n".join(messages)


@pytest.fixture(autouse=True)
def silent_validation_layer(validation_layer):
    yield
    for instance in instances:
        instance.link.settle()
    seen = list(dict.fromkeys(messages))
    messages.clear()
    assert not seen, "\n".join(seen[:5])


@pytest.fixture(scope="session")
def instance(validation_layer):
    with Instance() as instance:
        instances.append(instance)
        yield instance


@pytest.fixture(scope="session", params=DRIVERS)
def driver(request):
    """A name that `--device` takes."""
    return request.param


@pytest.fixture(scope="session")
def physical_device(instance, driver):
    return instance.select(driver)


@pytest.fixture(scope="session")
def gpu(physical_device):
    from vkbench.suites.registry import SUITE_NAMES, find_suite

    with Gpu(physical_device, [need for name in SUITE_NAMES for need in find_suite(name).needs]) as gpu:
        yield gpu


@pytest.fixture(scope="session")
def run_cases():
    """run_cases(physical_device, suite, samples=[4], ...) gives the cases of a quick run with the least timing."""
    from vkbench.runner.request.job import Selection, Settings, make_job
    from vkbench.runner.run import execute, new_run
    from vkbench.runner.saving.destination import Destination
    from vkbench.timing.rules import SHORTEST_LIMITS

    def run(physical_device, suite, *, textures=(), limits=SHORTEST_LIMITS, path=None, save_images=False, **axes):
        job = make_job([Selection([suite], axes, textures)], Settings(True, "fast", limits, save_images))
        return execute(job, physical_device, new_run(job, physical_device), path and Destination(path)).cases

    return run


@pytest.fixture
def slow_device(monkeypatch):
    """slow_device(pixels) makes every frame be split as for a device that draws so many pixels in one submission."""
    from vkbench.timing.rules import PART_SECONDS
    from vkbench.workloads import splitting

    split_frame = splitting.split_frame

    def slow_down(pixels):
        def modelled(size, _seconds_for, costliest_row):
            return split_frame(size, lambda area: area[2] * area[3] / pixels * PART_SECONDS, costliest_row)

        monkeypatch.setattr(splitting, "split_frame", modelled)

    return slow_down


@pytest.fixture
def cli(tmp_path):
    """cli("show", path, env={...}) runs the command in a process of its own, in tmp_path."""

    def run(*arguments, env=None):
        environment = os.environ | {"PYTHONPATH": str(ROOT), "COLUMNS": "200"} | (env or {})
        command = [sys.executable, "-m", "vkbench", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=tmp_path, env=environment)

    return run


def start_interruptible(arguments, folder):
    """Start the command so that SIGINT stops it, even if pytest runs in the background and ignores that signal."""
    return subprocess.Popen(
        [sys.executable, "-m", "vkbench", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
