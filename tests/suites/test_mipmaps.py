import numpy as np
import pytest
from PIL import Image

import vkbench
from vkbench.faults.sampling import FILTER_IGNORED
from vkbench.runner.request.job import TextureFile
from vkbench.suites.mipmaps import RIGHT_METHODS
from vkbench.suites.mipmaps.conversions import as_stored
from vkbench.suites.mipmaps.trials import BLIT_AVERAGES_BYTES, LAST_LEVEL_NEAREST
from vkbench.texture.formats import FORMATS
from vkbench.texture.texels import encode_srgb
from vkbench.timing.rules import SHORTEST_LIMITS


def by_method(cases):
    return {case.params["method"]: case for case in cases}


def test_every_level_is_right_in_every_kind_of_format_and_at_odd_sizes(physical_device, run_cases):
    """The last two sizes reach the single pass's second stage, and one side ends long before the other."""
    cases = run_cases(physical_device, "mipmaps", format=["rgba8_unorm", "rgba16f"], size=["13x6"])
    cases += run_cases(physical_device, "mipmaps", method=RIGHT_METHODS, size=["3x2", "259x131", "5x300"])
    assert [(case.id, case.reason) for case in cases if case.status != "ok"] == [] and len(cases) == 8 + 12
    for case in cases:
        assert sum(name.endswith(" level") for name in case.validation) == case.sizes["levels"] - 1
    odd = by_method(case for case in cases if case.params["size"] == "259x131")
    assert odd["compute"].metrics["last_level_light"] == pytest.approx(100, abs=2)
    assert odd["compute"].metrics["psnr_db"] > odd["blit"].metrics["psnr_db"] > odd["single-pass"].metrics["psnr_db"]


def test_averaging_bytes_darkens_a_checker_and_the_far_floor(physical_device, run_cases, tmp_path):
    Image.fromarray(np.uint8(np.indices((16, 16)).sum(axis=0) % 2 * 255)).convert("RGB").save(tmp_path / "checker.png")
    textures = [TextureFile(tmp_path / "checker.png", "colour")]
    arguments = {"textures": textures, "path": tmp_path / "run.json", "save_images": True}
    cases = by_method(run_cases(physical_device, "mipmaps", format=["rgba8_srgb"], size=[16], **arguments))
    for method, case in cases.items():
        # Half of the light is the code 187.5, and the code 127.5 is 43% of that light.
        grey, light = (127.5, 43) if method == "naive" else (187.5, 100)
        assert case.status == "ok" and case.metrics["checker_grey"] == pytest.approx(grey, abs=0.5)
        assert [case.metrics["far_floor"], case.metrics["last_level_light"]] == pytest.approx([light] * 2, abs=1.5)
        floor = np.asarray(Image.open(tmp_path / case.images["floor"]))
        assert floor[:8].mean() == pytest.approx(grey, abs=1) and np.ptp(floor[-8:]) > 200
    assert len(cases) == 5


def test_a_device_whose_blit_averages_bytes_is_named_for_it(cli, tmp_path):
    with BLIT_AVERAGES_BYTES.planted():
        axes, path = {"method": ["blit", "compute"], "size": 32}, tmp_path / "run.json"
        run = vkbench.run("mipmaps", device="llvmpipe", axes=axes, quick=True, limits=SHORTEST_LIMITS, output=path)
    blit, compute = run.cases
    assert (blit.status, compute.status) == ("ineffective", "ok") and "averages sRGB bytes" in blit.reason
    assert "This device averages sRGB bytes in a blit" in cli("show", path, "--summary").stdout


def test_a_sampler_that_does_not_filter_is_named_for_it(physical_device, run_cases):
    with FILTER_IGNORED.planted():
        (case,) = run_cases(physical_device, "mipmaps", method=["draw"], format=["rgba8_srgb"], size=[32])
    assert case.status == "invalid" and case.reason.startswith("texels are not filtered; ")


def test_a_small_error_at_the_end_of_the_chain_is_found(instance, run_cases, tmp_path):
    """The last level gets 110 or 150 in place of 130, which the bounds from the first level allow."""
    Image.fromarray(np.uint8([[110] * 128 + [150] * 128] * 256)).convert("RGB").save(tmp_path / "halves.png")
    axes = {"textures": [TextureFile(tmp_path / "halves.png", "data")], "format": ["rgba8_unorm"], "size": [256]}
    with LAST_LEVEL_NEAREST.planted():
        (case,) = run_cases(instance.select("llvmpipe"), "mipmaps", method=["blit"], **axes)
    assert case.status == "invalid" and case.validation["1x1 level"]["passed"]
    assert "given the level above, the 1x1 level" in case.reason


def test_a_compressed_format_is_unsupported(physical_device, run_cases):
    (case,) = run_cases(physical_device, "mipmaps", format=["bc7_srgb"], method=["blit"])
    assert case.status == "unsupported" and "BC7_SRGB" in case.reason


@pytest.mark.parametrize("size", ["1x8", "4097", "big", "8x"])
def test_a_bad_size_is_refused(size):
    with pytest.raises(vkbench.InputError, match="size must"):
        vkbench.list_cases("mipmaps", axes={"size": size})


def test_srgb_bounds_are_the_whole_codes_within_a_step_of_the_light():
    light = (np.random.default_rng(0).random((64, 256, 4)) ** 3 * 1.1 - 0.01).astype(np.float32)
    light[0, :3] = np.array([[0], [1], [np.inf]])
    format = FORMATS["R8G8B8A8_SRGB"]
    codes = 255 * encode_srgb(light).astype(float)
    is_clear = (np.abs(codes - codes.round()) > 1e-3) | (light <= 0) | (light >= 1)
    least, most = (np.rint(255 * bound)[is_clear] for bound in as_stored(format, (light, light)))
    assert np.array_equal(least, np.ceil(codes.round(4) - 1).clip(0, 255)[is_clear])
    assert np.array_equal(most, np.floor(codes.round(4) + 1).clip(0, 255)[is_clear])
