"""The traffic model of `passes`, against what GPU drivers tell of their tiles, allocations and compression."""

import re

import pytest

from tests.drivers.devices import ADRENO, MALI, RADEON
from vkbench.suites.passes.designs import Design
from vkbench.suites.passes.traffic import tile_traffic

USAGES = {
    "experiment": "usage",
    "content": "flat",
    "design": ["plain", "storage", "mutable*", "uncompressed", "fixed-2bpc"],
}


@pytest.mark.parametrize(
    "axes",
    [
        {"design": "load", "target": "rgba16f"},
        {"design": "load", "target": "d16"},
        {"design": "clear", "target": "d32"},
        {"design": "dont-care", "target": "rgb565"},
        {"design": "clear-image", "target": "rgba8_unorm"},
        {"design": "clear-draw", "target": "rgba8_unorm"},
        {"design": "store", "target": "d32"},
        {"design": "discard", "target": "d32"},
        {"design": "discard", "target": "rgba32f"},
        {"design": "separate", "bits": 192},
        {"design": "subpasses", "bits": 192},
        {"design": "storage", "target": "rgba8_unorm"},
    ],
    ids=lambda axes: "-".join(map(str, axes.values())),
)
def test_turnip_loads_and_stores_the_modelled_bytes(observe, tmp_path, axes):
    path = tmp_path / "trace.txt"
    axes = axes | {"resolution": "512x256"}
    (case,) = observe(ADRENO, "passes", axes, True, MESA_GPU_TRACES="print", MESA_GPU_TRACEFILE=str(path)).cases
    timed = dict(re.findall(r"(?s)str=timed: ([\w ]+),(.*?)end_cmd_buffer_annotation", path.read_text()))
    passes = re.findall(r"loadCPP=(\d+), storeCPP=(\d+)", "".join(timed.values()))
    loaded, stored = (sum(map(int, column)) for column in zip(*passes, strict=True))
    assert (loaded, stored) == tile_traffic(Design.of(case.params))[:2]


@pytest.mark.parametrize(
    ("device", "uncompressed"),
    [(ADRENO, {"mutable"}), (MALI, {"storage"}), ("apple-m1", {"storage", "mutable"}), (RADEON, {"uncompressed"})],
)
def test_an_attachment_without_compression_has_no_room_for_its_metadata(observe, device, uncompressed):
    cases = observe(device, "passes", USAGES | {"resolution": "720p"}, True).cases
    sizes = {case.params["design"]: case.metrics["attachment_bytes"] for case in cases if case.status == "invalid"}
    assert {design for design, size in sizes.items() if size < sizes["plain"]} == uncompressed


def test_radv_tells_which_compression_it_applied(observe):
    cases = {
        case.params["design"]: case for case in observe(RADEON, "passes", USAGES | {"resolution": "720p"}, True).cases
    }
    assert [cases[design].metrics["compression"] for design in ("plain", "uncompressed")] == ["lossless", "none"]
    assert cases["uncompressed"].validation["compression"]["passed"]
    assert (
        "asked for 2 bpc, and the driver applied lossless" in cases["fixed-2bpc"].validation["compression"]["failure"]
    )
