import numpy as np
import pytest
from PIL import Image

from tests.conftest import SHARED
from vkbench.faults.fault import in_timed_work
from vkbench.faults.sampling import (
    ADDRESS_IGNORED,
    CHANNELS_SWAPPED,
    FILTER_IGNORED,
    LAYERS_DROPPED,
    MIP_MODE_IGNORED,
    SRGB_AS_LINEAR,
    WRONG_MIP,
    lod_bias,
)
from vkbench.faults.work import HALF_THE_WORK
from vkbench.gpu import transfer
from vkbench.gpu.binding.api import vk
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Meter, Replica
from vkbench.gpu.resources import sampler
from vkbench.gpu.transfer import upload_texture
from vkbench.reference.sampler_range import texel_ranges
from vkbench.runner.request.job import TextureFile
from vkbench.suites.formats import workload as formats_workload
from vkbench.suites.formats.workload import FormatsWorkload
from vkbench.texture.encode import encode, encode_levels
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.sources.source import builtin_source
from vkbench.texture.texture import Texture, middle_blocks
from vkbench.workloads.sampling import kernel, working_set
from vkbench.workloads.sampling import walks as sampling
from vkbench.workloads.sampling.kernel import Mode, Walk, footprint, look_up
from vkbench.workloads.sampling.working_set import STEP, ImageSet
from vkbench.workloads.sampling.workload import SamplingWorkload

SAMPLES = sorted(path for path in (SHARED / "samples").glob("*") if path.suffix != ".tsv")
RGBA8 = FORMATS["R8G8B8A8_SRGB"]


def not_ok(cases, *also_fine):
    return {case.id: case.reason for case in cases if case.status not in ("ok", *also_fine)}


def picture(folder, pixels):
    Image.fromarray(pixels).save(folder / "picture.png")
    return [TextureFile(folder / "picture.png")]


def test_every_format_that_the_device_has_runs_and_validates(run_cases, physical_device):
    cases = run_cases(physical_device, "formats", format=["*"], working_set=["cache"], stage=["compute"])
    assert len(cases) == len(FORMATS)
    for case in cases:
        has_it = "sampled_image_filter_linear" in physical_device.info.formats[case.params["format"]].optimal
        assert (case.status, case.reason and "cannot" in case.reason) == (
            ("ok", None) if has_it else ("unsupported", True)
        )
        assert case.metrics["psnr_db"] > 20 and case.metrics["texture_bytes"] > 0 and case.encoder


def test_working_sets_hold_the_texels_asked_for(run_cases, physical_device):
    cases = run_cases(physical_device, "formats", format=["bc1_rgb_srgb"], working_set=[1000, "2^16", 300_000, "2^21"])
    assert not not_ok(cases)
    assert [case.sizes["texels"] for case in cases[::2]] == pytest.approx([1000, 2**16, 300_000, 2**21], rel=0.01)
    assert cases[-1].metrics["texture_bytes"] >= 2**20
    # SwiftShader unpacks at upload, and lavapipe at each lookup.
    assert cases[0].metrics["emulated"] == (cases[-1].metrics["texture_bytes"] > 4 * 2**21)


def test_streaming_is_set_beside_a_copy_of_as_many_bytes(run_cases, physical_device):
    cached, *streamed = run_cases(physical_device, "formats", format=["rgba8_srgb"], stage=["compute"])
    streamed += run_cases(physical_device, "formats", format=["rgba16f"], stage=["compute"], working_set=["memory"])
    assert "share_of_copy" not in cached.metrics
    for case, texel_bytes in zip(streamed, (4, 8), strict=True):
        assert case.sizes["texels"] * texel_bytes == 2**23 and case.validation["buffer copy"]["passed"]
        assert case.metrics["bytes_per_s"] == pytest.approx(case.metrics["lookups_per_s"] * texel_bytes)
        share = 100 * case.metrics["bytes_per_s"] / case.metrics["copy_bytes_per_s"]
        assert case.metrics["share_of_copy"] == pytest.approx(share)
    assert streamed[0].metrics["memory_bytes"] == cached.metrics["memory_bytes"] < 2**21


def test_a_copy_that_was_skipped_gives_no_ceiling(run_cases, physical_device):
    with in_timed_work("no copy", lambda: {"CmdCopyBuffer": lambda *_: None}).planted():
        (case,) = run_cases(
            physical_device, "formats", format=["rgba8_srgb"], stage=["compute"], working_set=["memory"]
        )
    assert case.status == "invalid" and "copy_bytes_per_s" not in case.metrics


def test_a_working_set_past_the_allocation_limit_is_read_from_several_images(run_cases, physical_device, monkeypatch):
    monkeypatch.setitem(physical_device.info.limits, "maxMemoryAllocationSize", 2**22)
    sets = set()

    def bind(call, *arguments):
        sets.update(arguments[5] if vk.in_timed_pass else ())
        return call(*arguments)

    with vk.intercepted({"CmdBindDescriptorSets": bind}):
        (case,) = run_cases(physical_device, "formats", format=["rgba8_srgb"], stage=["compute"], working_set=["2^21"])
    assert (case.status, case.sizes["images"]) == ("ok", 4) and len(sets) >= 4
    assert case.sizes["texels"] == 2**21 and case.metrics["texture_bytes"] >= 2**23


def test_mediump_is_checked_and_only_it_shows_in_an_id(run_cases, physical_device):
    axes = {"format": ["rgba8_srgb", "rgba16f", "bc6h_ufloat"], "working_set": ["cache"], "precision": ["*"]}
    cases = run_cases(physical_device, "formats", **axes)
    assert len(cases) == 12 and not not_ok(cases)
    assert [case.id for case in cases[:2]] == [
        f"formats/format=R8G8B8A8_SRGB,{precision}stage=compute,texture=coffee,working_set=cache"
        for precision in ("", "precision=mediump,")
    ]


def test_the_work_that_a_gpu_is_given_validates(run_cases, physical_device, monkeypatch):
    for module in (sampling, formats_workload):
        monkeypatch.setattr(module, "lookups_per_thread", lambda _device: 256)
    monkeypatch.setattr(kernel, "SOFTWARE_ROUND", kernel.GPU_ROUND)
    for module in (sampling, working_set):
        monkeypatch.setattr(module, "largest_grid_side", lambda _device: 1024)
    cases = run_cases(physical_device, "formats", format=["rgba8_srgb"], working_set=["cache", "2^22"])
    cases += run_cases(physical_device, "filtering", filter=["trilinear"], scale=[2.5], address=["mirror"], bias=[0])
    assert not not_ok(cases)
    assert {case.sizes["lookups_per_thread"] for case in cases} == {256}


@pytest.mark.parametrize("per_round", [kernel.SOFTWARE_ROUND, kernel.GPU_ROUND])
def test_the_probes_see_every_lookup_of_a_round_in_a_short_sum(per_round):
    sums = [walk.summed for walk in Walk((0, 0), (0, 0), (0, 0), count=per_round + 3).by_fours(per_round)]
    assert {len(lookups) for lookups in sums} == {7}
    assert set(np.concatenate(sums)) == set(range(per_round + 3))


def test_filtering_validates(run_cases, physical_device):
    cases = run_cases(physical_device, "filtering", address=["*"], bias=[0.5], scale=[2.5])
    cases += run_cases(physical_device, "filtering", address=["repeat"], bias=[-2], scale=[0.25, 40])
    assert not not_ok(cases)
    assert all(case.metrics["cost_over_bilinear"] == 1 for case in cases if case.params["filter"] == "bilinear")


def test_anisotropy_is_real_on_swiftshader(run_cases, instance):
    axes = {"format": ["rgba8_srgb"], "anisotropy": ["*"], "ratio": [16, 3], "angle": [0, 30], "stage": ["fragment"]}
    cases = run_cases(instance.select("swiftshader"), "anisotropy", **axes)
    assert not not_ok(cases)
    for case in cases:
        expected = min(case.params["anisotropy"], case.params["ratio"])
        assert case.metrics["effective_anisotropy"] == pytest.approx(expected, rel=0.05)
        assert ("step_cost" in case.metrics) == (case.params["anisotropy"] > 1)


def test_lavapipe_ignores_the_degree_and_is_told_so(run_cases, instance):
    cases = run_cases(instance.select("llvmpipe"), "anisotropy", format=["rgba8_srgb"], anisotropy=[1, 2])
    assert [case.status for case in cases] == ["ok", "ineffective"] * 2
    assert cases[1].reason.startswith("maxAnisotropy is ignored: 2x was requested")


@pytest.mark.parametrize("stage", ["compute", "fragment"])
def test_time_scales_with_the_lookup_count(gpu, stage):
    texture = encode(builtin_source("coffee"), RGBA8)
    with Scope(gpu) as scope:
        image, meters = upload_texture(scope, texture), []
        for count in (16, 256):
            walk = Walk((0, 0), *footprint(1, 1, 0, (600, 400)), step=STEP, count=count)
            work = SamplingWorkload(
                scope,
                [image],
                list,
                SamplerState("bilinear"),
                {"stage": stage, "precision": "highp"},
                Mode.EXPLICIT_LOD,
                walk,
                4096,
            )
            meters.append(Meter(scope, [Replica(work.passes, work.outputs)]))
        few, many = np.min([[meter.sample()().passes_ns["lookups"] for meter in meters] for _ in range(12)], axis=0)
    assert many > 5 * few


@pytest.mark.parametrize("stage", ["compute", "fragment"])
def test_each_thread_reads_its_own_texel(gpu, stage):
    texels = np.random.default_rng(0).random((16, 32, 4), np.float32)
    with Scope(gpu) as scope:
        image = upload_texture(scope, encode_levels(FORMATS["R32G32B32A32_SFLOAT"], [texels]))
        walk = Walk((1 / 64, 1 / 32), (1 / 32, 0), (0, 1 / 16))
        (read,) = look_up(
            gpu, stage, sampler(scope, SamplerState("nearest")), [(Mode.EXPLICIT_LOD, image, walk)], (32, 16)
        )
    assert read == pytest.approx(texels, rel=2**-15)


@pytest.mark.parametrize(
    "fault",
    [
        WRONG_MIP,
        lod_bias(0.5),
        FILTER_IGNORED,
        MIP_MODE_IGNORED,
        ADDRESS_IGNORED,
        CHANNELS_SWAPPED,
        SRGB_AS_LINEAR,
        HALF_THE_WORK,
    ],
    ids=lambda fault: fault.name,
)
def test_a_flat_texture_hides_no_fault(run_cases, instance, tmp_path, fault):
    physical_device, black = instance.select("swiftshader"), picture(tmp_path, np.zeros((64, 64, 4), np.uint8))
    with fault.planted():
        cases = run_cases(
            physical_device, "anisotropy", textures=black, format=["bc7_srgb"], anisotropy=[1, 4], stage=["compute"]
        )
    assert {case.status for case in cases} <= {"invalid", "ineffective"}


def test_a_flat_texture_hides_no_dropped_layers(run_cases, physical_device, tmp_path):
    grey = picture(tmp_path, np.full((64, 64, 4), 128, np.uint8))
    with LAYERS_DROPPED.planted():
        cases = run_cases(physical_device, "formats", textures=grey, format=["bc1_rgb_srgb"], working_set=["2^18"])
    assert [case.reason.partition(":")[0] for case in cases] == ["probe layers"] * 2


@pytest.mark.parametrize("suite", ["formats", "filtering", "anisotropy"])
def test_a_flat_texture_hides_no_merged_lookups(run_cases, instance, tmp_path, suite):
    def without_step(call, *arguments):
        push = arguments[-1]
        return call(*arguments[:-1], push[:24] + bytes(8) + push[32:] if len(push) > 32 else push)

    grey = picture(tmp_path, np.full((64, 64, 4), 128, np.uint8))
    axes = {
        "formats": {"working_set": ["2^18"]},
        "filtering": {"filter": ["nearest"], "bias": [0], "address": ["clamp"]},
    }
    with vk.intercepted({"CmdPushConstants": without_step}):
        cases = run_cases(
            instance.select("swiftshader"),
            suite,
            textures=grey,
            format=["rgba8_srgb"],
            **axes.get(suite, {"anisotropy": [4]}),
        )
    assert {case.reason.partition(":")[0] for case in cases} == {"probe walk"}


def test_a_large_working_set_is_uploaded_in_parts(run_cases, physical_device, monkeypatch):
    monkeypatch.setattr(transfer, "SOFTWARE_BYTES_PER_SUBMISSION", 13 * 2**16)
    parts = []

    def copy(call, *arguments):
        parts.extend([len(arguments[-1])] if arguments[-1][0]["imageExtent"]["width"] == 256 else [])
        return call(*arguments)

    with vk.intercepted({"CmdCopyBufferToImage": copy}):
        cases = run_cases(physical_device, "formats", format=["rgba8_srgb"], working_set=["2^19"], stage=["compute"])
    assert not not_ok(cases) and parts == [3, 3, 2]


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (1, 300), (2500, 1031)], ids=str)
def test_noise_of_any_size_validates(run_cases, physical_device, tmp_path, shape):
    noise = picture(tmp_path, np.random.default_rng(0).integers(0, 2, (*shape, 4), np.uint8) * 255)
    common = {"textures": noise, "format": ["rgba8_unorm", "bc3_srgb"], "stage": ["fragment"]}
    cases = run_cases(physical_device, "formats", **common)
    cases += run_cases(
        physical_device, "filtering", filter=["nearest", "trilinear"], address=["mirror"], bias=[0], **common
    )
    assert not not_ok(cases)


def test_infinities_and_nans_in_a_texture_are_not_judged(gpu):
    texels = np.random.default_rng(0).random((64, 64, 4)).astype(np.float16)
    texels[5, 7], texels[40, 9, 1] = np.inf, np.nan
    texture = Texture(FORMATS["R16G16B16A16_SFLOAT"], 64, 64, (texels.view(np.uint8).ravel(),), "given")
    with Scope(gpu) as scope:
        work = FormatsWorkload(
            scope, middle_blocks(texture, 0, 64), ImageSet(64, 64, 1), {"stage": "compute", "precision": "highp"}
        )
        meter = Meter(scope, [Replica(work.passes, work.outputs)])
        meter.sample()
        with np.errstate(invalid="ignore"):
            assert not [check.failure for check in work.check(meter.read_back()().outputs).checks if check.failure]
    assert np.isfinite(texel_ranges(texture).texels).all()


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.name)
def test_a_file_from_another_project_runs_as_it_is(run_cases, instance, path):
    if "basis" in path.name or "uastc" in path.name:
        pytest.importorskip("opengl_basisu")
    axes = {"format": ["rgba16f"], "working_set": ["cache"], "stage": ["compute"]}
    cases = run_cases(instance.select("swiftshader"), "formats", textures=[TextureFile(path)], **axes)
    assert not not_ok(case for case in cases if not case.params["format"].endswith("4x4_SFLOAT"))
    assert len(cases) == 1 + ("rgba16" not in path.name and "zstd" not in path.name and "rgb-mip" not in path.name)


def test_a_working_set_that_would_fill_the_device_is_unsupported(physical_device, run_cases, monkeypatch):
    monkeypatch.setattr("vkbench.suites.formats.HEAP_SHARE", 2**27 / physical_device.info.memory_bytes)
    (case,) = run_cases(physical_device, "formats", format=["rgba8_unorm"], working_set=[2**26], stage=["compute"])
    assert case.status == "unsupported" and "of the device's memory" in case.reason
