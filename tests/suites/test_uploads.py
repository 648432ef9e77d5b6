import pytest

import vkbench
from tests.drivers.profiles import Imitation
from vkbench.gpu import device
from vkbench.gpu.binding.api import vk
from vkbench.gpu.streaming import WorkerBytes
from vkbench.gpu.transport.link import Link
from vkbench.suites.uploads.trials import LAST_LEVEL_DROPPED
from vkbench.timing.rules import SHORTEST_LIMITS

ONE = {"format": ["rgba8_srgb"], "size": ["200x120"], "fallback": ["none"]}


@pytest.fixture
def run_uploads():
    def run(physical_device, **axes):
        request = {"device": physical_device.index, "quick": True, "limits": SHORTEST_LIMITS, "effort": "fast"}
        return vkbench.run("uploads", axes=axes, **request).cases

    return run


def test_each_path_runs_or_is_refused_by_name(physical_device, driver, run_uploads):
    cases = run_uploads(physical_device, size=["255x150"], mips=["*"], fallback=["none"])
    assert {case.status for case in cases} == {"ok", "unsupported"}
    for case in cases:
        path, format = case.params["path"], case.params["format"]
        if driver == "llvmpipe" and format.startswith("ASTC"):
            assert format in case.reason
        elif path == "transfer-queue":
            assert "lacks a transfer queue" in case.reason
        elif path == "host-copy":
            assert "VK_EXT_host_image_copy" in case.reason
        elif case.status == "unsupported":
            assert path == "linear" and "linear tiling" in case.reason
        else:
            assert case.metrics["bytes_per_s"] == pytest.approx(
                case.metrics["upload_bytes"] / case.time.median_ns * 1e9
            )
            assert 0 < case.metrics["host_ns"] < 1.001 * case.time.median_ns
            assert case.metrics["frame_slowdown_low"] <= case.metrics["frame_slowdown"]
            assert case.validation["bytes"]["checked"] == case.metrics["upload_bytes"] * case.sizes["textures"]


def test_a_missing_format_is_unpacked_at_a_cost(instance, run_uploads):
    axes = {"format": ["bc7_srgb", "astc_6x6_srgb"], "size": [240], "path": ["staging"]}
    bc7, unpacked, astc, fallback = run_uploads(instance.select("llvmpipe"), **axes)
    assert [case.status for case in (bc7, unpacked, astc, fallback)] == ["ok", "ok", "unsupported", "ok"]
    assert unpacked.metrics["upload_bytes"] == fallback.metrics["upload_bytes"] == 4 * bc7.metrics["upload_bytes"]
    assert unpacked.metrics["cost_over_blocks"] == unpacked.time.median_ns / bc7.time.median_ns
    assert fallback.metrics["unpack_ns"] > 0 and "unpack_ns" not in bc7.metrics


@pytest.fixture
def second_queue(monkeypatch):
    """A software driver has one queue, which here stands in for the second too."""
    monkeypatch.setattr(device, "_second_queue", lambda each: device.QueuePlace(each.queue_family, 0, "graphics"))


def test_the_transfer_queues_commands_upload_the_texture(physical_device, run_uploads, second_queue):
    (case,) = run_uploads(physical_device, path=["transfer-queue"], mips=["on"], **ONE)
    assert case.status == "ok" and set(case.time.passes_ns) >= {"host", "copy"} and "frame_slowdown" in case.metrics
    with LAST_LEVEL_DROPPED.planted():
        (case,) = run_uploads(physical_device, path=["transfer-queue"], mips=["on"], **ONE)
    assert case.status == "invalid"


def test_a_device_without_timestamps_is_timed_without_the_frame(instance, run_uploads):
    with Imitation(limits={"timestampValidBits": 0}).applied():
        cases = run_uploads(instance.select("llvmpipe"), **ONE | {"size": [1024]}, path=["staging", "linear"])
    assert [case.validation["sampled texels"]["passed"] for case in cases] == [True, True]
    assert not any("frame" in case.validation or "frame_slowdown" in case.metrics for case in cases)


def test_one_wrong_texel_is_found(instance, run_uploads, monkeypatch):
    def spoiled(self, gpu, data, made=WorkerBytes.__init__):
        data[len(data) // 3] ^= 1
        made(self, gpu, data)

    monkeypatch.setattr(WorkerBytes, "__init__", spoiled)
    (case,) = run_uploads(instance.select("llvmpipe"), path=["staging"], **ONE)
    assert case.status == "invalid" and case.validation["bytes"]["wrong"] == 1


def test_the_hosts_time_leaves_out_the_link(instance, run_uploads, monkeypatch):
    """No request may be sent between two readings of the worker's clock, or its round trip would be timed."""
    sent, stopwatch, wait = [], device.Gpu.stopwatch, Link.wait
    monkeypatch.setattr(Link, "wait", lambda link: sent.append(link) or wait(link))
    spans = []

    class Watched:
        def __init__(self, gpu):
            self._inner = stopwatch(gpu)

        def __enter__(self):
            self._before = len(sent)
            return self._inner.__enter__()

        def __exit__(self, *error):
            self._inner.__exit__(*error)
            spans.append(len(sent) - self._before)

    monkeypatch.setattr(device.Gpu, "stopwatch", lambda gpu: Watched(gpu))
    cases = run_uploads(instance.select("llvmpipe"), path=["staging", "linear"], **ONE)
    assert [case.status for case in cases] == ["ok", "ok"] and set(spans) == {0}


@pytest.mark.parametrize(
    ("families", "chosen"),
    [
        ([(15, 16), (44, 1), (14, 8), (12, 2)], (3, 0, "transfer")),  # The second family also decodes video.
        ([(15, 1), (14, 4), (8, 1)], (1, 0, "compute")),
        ([(7, 2), (8, 1)], (0, 1, "graphics")),
        ([(7, 1), (8, 1)], None),
    ],
)
def test_the_second_queue_is_the_one_that_does_least_else(instance, monkeypatch, families, chosen):
    listed = [{"queueFlags": flags, "queueCount": count} for flags, count in families]
    monkeypatch.setattr(vk.GetPhysicalDeviceQueueFamilyProperties, "enumerate", lambda _handle: listed)
    assert device._second_queue(instance.select("llvmpipe")) == chosen
