import pytest

from vkbench.errors import InputError
from vkbench.gpu.binding.api import vk
from vkbench.runner.request.job import Selection, Settings, make_job
from vkbench.runner.selftest import selftest
from vkbench.suites import msaa
from vkbench.workloads.multisample.frame import RESOLVES
from vkbench.workloads.multisample.traffic import modelled_bytes

PLAIN = {"shading": ["pixel"], "depth_resolve": ["none"], "resolution": ["150x130"]}


def listed(quick=False, **axes):
    return [case.params for case in make_job([Selection(["msaa"], axes)], Settings(quick)).cases]


def unsound(cases):
    return [(case.id, case.reason) for case in cases if case.status != "ok"]


@pytest.mark.parametrize("quick", [False, True])
def test_one_sample_has_no_resolve_and_more_have_every_path(quick):
    pairs = {(params["samples"], params["resolve"]) for params in listed(quick)}
    assert pairs == {(1, "none"), *((samples, path) for samples in (2, 4, 8, 16) for path in RESOLVES)}


def test_bad_values_are_refused():
    with pytest.raises(InputError, match="goes with samples=1"):
        listed(samples=[4], resolve=["none"])
    with pytest.raises(InputError, match="target must be among"):
        listed(target=["BC7_SRGB"])


def test_every_target_and_path_is_ok(physical_device, run_cases):
    cases = run_cases(physical_device, "msaa", samples=[1, 4], target=msaa.TARGETS, **PLAIN)
    assert len(cases) == 5 * 6
    assert not unsound(cases)
    for case in cases:
        assert case.metrics["committed_bytes"] <= case.metrics["attachment_bytes"]
        assert case.metrics["attachment_bytes"] >= 150 * 130 * 8 * case.params["samples"]
        assert case.metrics["cost_over_1x"] > 0
        if case.params["samples"] > 1:
            low, resolve, high = (case.metrics[f"resolve{end}_ms"] for end in ("_low", "", "_high"))
            assert low <= resolve <= high and resolve < case.metrics["frame_ms"]
            if "subpass" not in case.params["resolve"]:
                assert resolve == pytest.approx(case.time.passes_ns["resolve"] / 1e6, rel=1e-3)


def test_shadings_and_depth_resolve_are_ok_in_bands(physical_device, run_cases, slow_device):
    slow_device(150 * 64)
    axes = {"depth_resolve": ["sample-zero"], "edges": ["sparse"], "resolution": ["150x130"]}
    cases = run_cases(physical_device, "msaa", samples=[4], **axes)
    assert len(cases) == len(RESOLVES) + 2
    assert not unsound(cases)
    assert all(case.validation["depth"]["checked"] == 150 * 130 for case in cases)


def test_a_baseline_that_was_not_drawn_is_invalid(physical_device, run_cases):
    plain_passes, drawing = set(), []

    def create(call, device, info, allocator, handle):
        result = call(device, info, allocator, handle)
        if not info["pSubpasses"][0].get("pResolveAttachments"):
            plain_passes.add(handle[0])
        return result

    faults = {
        "CreateRenderPass": create,
        "CmdBeginRenderPass": lambda call, *arguments: drawing.append(arguments[1]["renderPass"]) or call(*arguments),
        "CmdDraw": lambda call, *arguments: None if drawing[-1] in plain_passes else call(*arguments),
    }
    with vk.intercepted(faults):
        (case,) = run_cases(physical_device, "msaa", samples=[4], resolve=["subpass"], **PLAIN)
    assert case.status == "invalid" and case.reason.startswith("baseline:")


def test_a_missing_sample_count_is_unsupported_and_still_modelled(physical_device, run_cases):
    (case,) = run_cases(physical_device, "msaa", samples=[8], resolve=["subpass"], **PLAIN | {"resolution": ["1080p"]})
    assert (case.status, case.reason) == ("unsupported", "R8G8B8A8_UNORM has no 8x MSAA here, only 1, 4")
    assert case.metrics["model_tiled_gb_per_s"] == pytest.approx(0.5, abs=0.01)


def test_a_device_with_its_own_positions_is_checked_as_far_as_it_can_be(physical_device, run_cases, monkeypatch):
    monkeypatch.setitem(physical_device.info.limits, "standardSampleLocations", 0)
    pixel, sample = run_cases(
        physical_device, "msaa", samples=[4], resolve=["subpass"], **PLAIN | {"shading": ["pixel", "sample"]}
    )
    assert (pixel.status, pixel.validation["frame"]["edge_levels"]) == ("ok", 5)
    (small,) = run_cases(physical_device, "msaa", samples=[4], resolve=["subpass"], **PLAIN | {"resolution": ["64x64"]})
    assert sample.status == small.status == "unsupported"


def test_the_tiled_model_gives_the_published_figures():
    def gb_per_s(path):
        return modelled_bytes(1920 * 1080, 4, 4, 4, path)[0] * 60 / 1e9

    assert gb_per_s("subpass") == pytest.approx(0.5, abs=0.01)
    assert gb_per_s("command") - gb_per_s("subpass") == pytest.approx(4, abs=0.03)
    assert gb_per_s("subpass-store") - gb_per_s("subpass") == pytest.approx(2, abs=0.02)


def test_a_planted_fault_is_named(physical_device, monkeypatch):
    expected = {
        ("resolve takes one sample", "shader"): ("ineffective", "took sample 0 alone"),
        ("multisampling off", "subpass"): ("ineffective", "drew with 1x, not 4x"),
        ("resolve command skipped", "command"): ("invalid", "out of bounds"),
    }
    names = {name for name, _ in expected}
    monkeypatch.setattr(msaa.SUITE, "trials", [trial for trial in msaa.SUITE.trials if trial.fault.name in names])
    cases = {(fault, case.params["resolve"]): case for fault, _, case in selftest(physical_device, ["msaa"])}
    for key, (status, words) in expected.items():
        assert cases[key].status == status and words in cases[key].reason


@pytest.mark.parametrize(("resolve", "depth_resolve"), [("subpass", "none"), ("command", "sample-zero")])
def test_a_frame_in_bands_is_resolved_once(run_cases, physical_device, slow_device, resolve, depth_resolve):
    slow_device(128 * 32)
    resolving, begun = set(), []

    def framebuffer(call, device, info, allocator, handle):
        result = call(device, info, allocator, handle)
        (resolving.add if len(info["pAttachments"]) > 2 else resolving.discard)(handle[0])
        return result

    def begin(call, commands, info, contents):
        if info["framebuffer"] in resolving:
            begun.append(info["renderArea"]["extent"])
        return call(commands, info, contents)

    axes = {"samples": [4], "resolve": [resolve], "depth_resolve": [depth_resolve], "resolution": ["128x128"]}
    with vk.intercepted({"CreateFramebuffer": framebuffer, "CmdBeginRenderPass": begin}):
        cases = run_cases(physical_device, "msaa", shading=["pixel"], **axes)
    assert {case.status for case in cases} == {"ok"}
    assert begun and all(area == {"width": 128, "height": 128} for area in begun)


def test_depth_slopes_along_x_wherever_the_device_draws_that_rightly(run_cases, physical_device, driver):
    single, multiple = run_cases(physical_device, "msaa", samples=[1, 4], resolve=["subpass"], **PLAIN)
    assert not unsound([single, multiple])
    assert (single.sizes["depth_slopes"], multiple.sizes["depth_slopes"]) == (2, 1 if driver == "swiftshader" else 2)
