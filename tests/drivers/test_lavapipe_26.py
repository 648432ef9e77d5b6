"""The software driver that executes the most: 8x MSAA, and anisotropy with explicit gradients."""

import platform

import pytest

import vkbench
from tests.drivers.devices import FOREIGN
from tests.drivers.profiles import Imitation
from vkbench.suites.registry import SUITE_NAMES
from vkbench.timing.rules import SHORTEST_LIMITS

LAVAPIPE = "lavapipe-26"
ONE_LOOP = {"filter": "bilinear", "stage": "compute"}
ONE_FRAME = {"samples": 4, "resolve": "subpass"}


def failures(cases):
    return [(case.id, case.reason) for case in cases if case.status not in ("ok", "unsupported")]


def test_a_quick_run_passes_with_8x_msaa_and_anisotropy(use):
    use(LAVAPIPE)
    run = vkbench.run(quick=True, limits=SHORTEST_LIMITS, effort="fast")
    assert "llvmpipe" in run.device.driver and "Mesa 22" not in run.device.driver and failures(run.cases) == []
    passed = [case for case in run.cases if case.status == "ok"]
    assert {case.suite for case in passed} == set(SUITE_NAMES)
    assert {case.params["samples"] for case in passed if case.suite == "msaa"} == {1, 4, 8}
    assert 16 in {case.params["anisotropy"] for case in passed if case.suite == "anisotropy"}
    assert {case.params["path"] for case in passed if case.suite == "uploads"} == {"staging", "host-copy", "linear"}


def test_selftest(use, cli):
    use(LAVAPIPE)
    result = cli("selftest")
    assert result.returncode == 0 and " 0 missed" in result.stdout, result.stdout


@pytest.mark.parametrize(
    ("suite", "axes"),
    [
        ("formats", {"format": "bc1_rgb_srgb", "working_set": "memory", "stage": "compute"}),
        ("anisotropy", {"format": "rgba8_srgb", "anisotropy": 16, "ratio": 16, "angle": 0, "stage": "fragment"}),
        ("lookups", {"kind": ["cube-array", "fetch", "texel-buffer"], "format": "rgba8_unorm", **ONE_LOOP}),
        ("access", {"pattern": "random", "format": "rgba8_unorm", "working_set": "cache", "stage": "compute"}),
        ("msaa", ONE_FRAME | {"edges": "sparse", "target": "rgba8_srgb", "shading": "pixel", "depth_resolve": "none"}),
        ("scene", ONE_FRAME | {"format": "rgba8_srgb", "filter": "trilinear", "anisotropy": 16, "bias": 0}),
        ("lod", {"projection": "perspective", "technique": "cross-fade"}),
    ],
)
def test_the_checks_pass_at_a_gpus_sizes(use, suite, axes):
    use(LAVAPIPE)
    with Imitation(type="integrated").applied():
        run = vkbench.run(suite, axes=axes, limits=SHORTEST_LIMITS, effort="fast")
    assert not run.device.is_software and {case.status for case in run.cases} == {"ok"}, failures(run.cases)


def test_a_worker_of_the_other_architecture_gives_right_results(use):
    use(LAVAPIPE, FOREIGN)
    cases = [
        "formats/*BC1*stage=compute*working_set=cache",
        "msaa/*depth_resolve=none*subpass,samples=4,shading=pixel*",
    ]
    run = vkbench.run("formats", "msaa", cases=cases, quick=True, limits=SHORTEST_LIMITS, effort="fast")
    assert run.host["machine"] != platform.machine()
    assert [(case.suite, case.status) for case in run.cases] == [("formats", "ok"), ("msaa", "ok")]
