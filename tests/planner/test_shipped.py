"""What a sampler reads from the exported files. The `export` fixture also holds every file to its score."""

import imagecodecs
import numpy as np
import pytest
from PIL import Image

import vkbench
from tests.planner.inputs import flat, glb, gltf, material, png
from vkbench.texture.sources.source import builtin_source

PHOTO = builtin_source("coffee").signal()[150:214, 200:264, :3]
Y, X = np.mgrid[:64, :64]
DISC = np.hypot(X - 32, Y - 32) < 20
pytestmark = pytest.mark.usefixtures("unpadded")


@pytest.mark.parametrize(("target", "container"), [("desktop", "ktx2"), ("desktop", "dds"), ("mobile", "ktx2")])
@pytest.mark.parametrize("limits", [{"min_psnr": 28}, {}, {"budget": 0}], ids=["floor", "best", "smallest"])
def test_the_files_are_what_the_plan_says(art, export, target, container, limits):
    plan, files = export(art, target=target, container=container, **limits)
    assert len(files) == 7 and all(each.file.endswith(container) for each in plan.textures)


def test_an_exact_score_below_the_floor_changes_the_plan(tmp_path, export):
    path = png(tmp_path / "a.png", builtin_source("coffee").signal()[..., :3])
    options = [
        vkbench.plan(path, target="mobile", effort="fast", budget=size).textures[0]
        for size in range(0, 200_000, 25_000)
    ]
    assert all(each.estimated for each in options)
    scores = ((each.psnr_db, export(path, target="mobile", budget=each.bytes)[0].worst_psnr_db) for each in options)
    floor = next((estimate + exact) / 2 for estimate, exact in scores if estimate > exact)
    plan, _ = export(path, target="mobile", min_psnr=floor)
    assert plan.fits and plan.worst_psnr_db >= floor


def test_a_splat_map_keeps_its_weights(tmp_path, export):
    weights = np.where(X[..., None] < 32, (255, 0, 0, 0), (0, 255, 0, 0))
    weights[48:, 48:] = 0, 0, 127, 128
    _, (file,) = export(png(tmp_path / "splat.png", weights))
    assert file.codes()[8, [8, 56]].tolist() == [[255, 0, 0, 0], [0, 255, 0, 0]]
    assert file.format.numeric == "unorm"


@pytest.mark.parametrize(
    "pixels",
    [np.dstack([PHOTO, np.clip(6 * X - 100, 0, 255)]), np.dstack([PHOTO, 255 * DISC]),
     np.dstack([255 * (X < 20), 255 * (Y < 20), 0 * X, 255 * DISC]),
     np.dstack([PHOTO * np.clip(X - 20, 0, 32)[..., None] // 32, np.clip(8 * X - 160, 0, 255)])],
    ids=["height", "mask", "packed masks", "premultiplied"],
)  # fmt: skip
def test_colour_under_alpha_is_never_replaced_on_a_guess(tmp_path, export, pixels):
    path = png(tmp_path / "rock_albedo.png", pixels)
    (tmp_path / "rules.toml").write_text('["*"]\nformats = "rgba8"')
    plan, (file,) = export(path, overrides=tmp_path / "rules.toml")
    assert np.array_equal(file.codes(), pixels) and "colour under it is kept" in plan.textures[0].guesses[0]
    assert file.sampled(6)[0, 0, :3] == pytest.approx(file.sampled().mean(axis=(0, 1))[:3], abs=0.005)
    assert not export(path, budget=0)[1][0].format.cut_out


@pytest.mark.parametrize("background", [0, 250, 255 * (Y < 9)[..., None]], ids=["black", "nearly white", "both"])
def test_a_blank_background_or_an_override_lets_hidden_colour_go(tmp_path, export, background):
    pixels = np.dstack([np.where(DISC[..., None], (60, 200, 40), background), 255 * DISC])
    pixels[0, 0, 0] = 99
    path = png(tmp_path / "leaf.png", pixels)
    plan, (file,) = export(path, min_psnr=100)
    assert plan.textures[0].opacity == "cut-out" and file.codes()[32, 11].tolist() == [60, 200, 40, 0]
    assert file.codes()[0, 0, 0] == 99
    (tmp_path / "rules.toml").write_text('["*"]\nalpha = "cut-out"\nformats = "rgba8"')
    plan, (file,) = export(path, min_psnr=100, overrides=tmp_path / "rules.toml")
    assert file.codes()[0, 0, 0] == 60 and not any("alpha" in guess for guess in plan.textures[0].guesses)


def test_a_models_image_is_read_without_its_profile_or_its_orientation(tmp_path, export):
    pixels, exif = np.full((8, 16, 3), (64, 128, 32), np.uint8), Image.Exif()
    exif[0x112] = 6
    Image.fromarray(pixels).save(tmp_path / "a.png", icc_profile=imagecodecs.cms_profile("adobergb"), exif=exif)
    gltf(tmp_path / "model.gltf", "a.png", material("baseColor"))
    _, (file,) = export(tmp_path, min_psnr=100)
    assert file.texture.width == 2 * file.texture.height and (file.codes()[..., :3] == (64, 128, 32)).all()


def test_an_image_in_two_roles_gives_two_files(tmp_path, export):
    flat(tmp_path / "both.png", 200, 128, 64)
    path = gltf(tmp_path / "model.gltf", "both.png", material("baseColor", "metallicRoughness"))
    plan, (colour, data) = export(path)
    assert [each.file[len(str(tmp_path)) + 5 :] for each in plan.textures] == ["both.ktx2", "both.data.ktx2"]
    assert [each.sampled()[0, 0, 1] for each in (colour, data)] == pytest.approx([0.216, 0.502], abs=0.001)
    (tmp_path / "rules.toml").write_text('["*"]\nrole = "data"')
    assert [each.channels for each in export(path, overrides=tmp_path / "rules.toml")[0].textures] == ["gb"]


@pytest.mark.parametrize("other", [material("baseColor"), {"emissiveTexture": {"index": 0}}])
def test_colour_that_any_material_shows_is_kept(tmp_path, export, other):
    png(tmp_path / "sheet.png", np.where(X[..., None] < 32, (255, 0, 0, 255), (0, 0, 255, 0)))
    gltf(tmp_path / "masked.gltf", "sheet.png", material("baseColor", alphaMode="MASK"))
    gltf(tmp_path / "other.gltf", "sheet.png", other)
    _, (file,) = export(tmp_path)
    assert (file.codes()[:, 32:] == (0, 0, 255, 0)).all()


def test_a_uri_may_lead_anywhere_in_what_was_given(tmp_path, export):
    flat(tmp_path / "game/textures/crate_2.png", 255, 128, 0)
    path = gltf(tmp_path / "game/models/crate.gltf", "../textures/crate_2.png", material("metallicRoughness"))
    for given in ([tmp_path / "game"], [path, tmp_path / "game/textures"]):
        plan, (file,) = export(given)
        assert (plan.textures[0].channels, file.format.numeric, plan.skipped) == ("gb", "unorm", [])
        assert plan.textures[0].file == str(tmp_path / "out/textures/crate_2.ktx2")


@pytest.mark.parametrize("target", ["desktop", "mobile"])
@pytest.mark.parametrize(("cutoff", "factor"), [(0.9, 1), (0.2, 1), (0.45, 0.5)])
def test_the_mips_keep_the_coverage_at_the_materials_cutoff(tmp_path, export, target, cutoff, factor):
    blades = (X * 5 + Y // 5) % 12 < 3
    png(tmp_path / "blades.png", np.dstack([np.full((64, 64, 3), (40, 160, 40)), 255 * blades]))
    masked = material("baseColor", alphaMode="MASK", alphaCutoff=cutoff)
    masked["pbrMetallicRoughness"]["baseColorFactor"] = [1, 1, 1, factor]
    _, (file,) = export(gltf(tmp_path / "model.gltf", "blades.png", masked), target=target)
    covered = [(factor * file.sampled(level)[..., 3] >= cutoff).mean() for level in range(5)]
    assert covered == pytest.approx([blades.mean()] * 5, abs=0.04)


def test_a_blended_material_is_no_cut_out(tmp_path, export):
    png(tmp_path / "net.png", np.dstack([PHOTO, 255 * (X % 4 == 0)]))
    _, (file,) = export(gltf(tmp_path / "a.gltf", "net.png", material("baseColor", alphaMode="BLEND")), min_psnr=100)
    assert file.sampled(3)[..., 3] == pytest.approx(0.25, abs=0.01)


def test_embedded_images_whose_names_collide_are_all_exported(tmp_path, export):
    names = ["a", "a", "0-a", "b c", "b_c", "B_C", "", "6-image", "..", "manifest.json"]
    pictures = [flat(tmp_path / "a.png", 20 * index, 9, 9).read_bytes() for index in range(len(names))]
    (tmp_path / "...glb").write_bytes(glb(pictures, names, materials=[]))
    plan, files = export(tmp_path / "...glb", min_psnr=100)
    assert [each.codes()[0, 0, 0] for each in files] == list(range(0, 200, 20))
    assert sorted(map(str, tmp_path.glob("out/**/*.ktx2"))) == sorted(each.file for each in plan.textures)


def test_bc_sides_are_multiples_of_4_and_only_a_limit_resamples(tmp_path, export):
    plan, (file,) = export(png(tmp_path / "wall.png", PHOTO[:20, :20]), budget=300, container="dds")
    assert plan.fits and (file.format.name, file.texture.width, file.texture.height) == ("BC7_SRGB", 12, 12)
    path = png(tmp_path / "wall.png", PHOTO[:30, :45])
    assert export(path)[0].textures[0].format == "R8G8B8A8_SRGB"
    assert export(path, budget=2500)[1][0].texture.level_size(0) == (48, 32)
    (tmp_path / "rules.toml").write_text('["*"]\nhalf_size = false')
    assert export(path, budget=2500, overrides=tmp_path / "rules.toml")[1][0].texture.level_size(0) == (45, 30)


def test_a_16_bit_height_map_keeps_its_steps(tmp_path, export):
    heights = 30000 + 11 * (X + Y) + X * Y % 7
    path = png(tmp_path / "hill_height.png", heights, np.uint16)
    for limits in ({"min_psnr": 70}, {}):
        plan, (file,) = export(path, **limits)
        assert plan.fits and (file.format.name, plan.worst_psnr_db) == ("R16_UNORM", 120)
        assert np.array_equal(np.rint(65535 * file.sampled()[..., 0]), heights)
    coarse = export(path, budget=3000)[0].textures[0]
    assert coarse.psnr_peak == pytest.approx(np.ptp(heights) / 65535)
    rough = export(png(tmp_path / "hill_roughness.png", heights, np.uint16), force=True)[0].textures[0]
    assert (rough.format, rough.psnr_peak) == ("BC4_UNORM", 1)


def test_the_score_of_float_heights_does_not_depend_on_their_unit(tmp_path, export):
    metres, scores = (900 + 400 * np.sin(X / 5) * np.cos(Y / 3)).astype(np.float32), []
    for heights in (metres / 256, metres):
        (tmp_path / "height.tif").write_bytes(imagecodecs.tiff_encode(heights))
        scores.append(export(tmp_path / "height.tif", budget=11_000)[0].worst_psnr_db)
    assert 60 < scores[0] == pytest.approx(scores[1], abs=0.01)
    _, (file,) = export(tmp_path / "height.tif", min_psnr=100, container="dds")
    assert file.format.name == "R32_SFLOAT" and np.array_equal(file.sampled()[..., 0], metres)


def test_run_takes_an_image_in_each_of_its_roles(tmp_path):
    image = flat(tmp_path / "both.png", 200, 128, 64)
    path = gltf(tmp_path / "model.gltf", "both.png", material("baseColor", "metallicRoughness"))
    sources = vkbench.list_cases("formats", textures=[image, path]).sources.values()
    assert [each.role for each in sources] == ["colour", "data"]
