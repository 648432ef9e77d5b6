"""A plan chooses as an artist would."""

import json

import numpy as np
import pytest
from PIL import Image

import vkbench
from tests.planner.inputs import png
from vkbench.cli.plan import TimeLeft
from vkbench.planner import text
from vkbench.planner.allocation import allocate
from vkbench.texture.formats import FORMATS
from vkbench.texture.sources.source import builtin_source

RANDOM = np.random.default_rng(0)
PHOTO = builtin_source("coffee").signal()[100:356, 150:406, :3]
NORMALS = builtin_source("gravel").signal()[..., :3]
BRUSHED = np.dstack([RANDOM.normal(150, 4, (256, 8)).repeat(32, axis=1) + RANDOM.normal(0, 1, (256, 256))] * 3)


def plan(*paths, target="mobile", **options):
    return vkbench.plan(*paths, target=target, effort="fast", **options)


def rules(folder, content):
    (folder / "rules.toml").write_text(content)
    return folder / "rules.toml"


def test_lost_detail_ranks_below_a_larger_error_that_is_hidden(tmp_path):
    png(tmp_path / "metal.png", BRUSHED), png(tmp_path / "busy.png", RANDOM.normal(128, 40, (256, 256, 3)).clip(0, 255))
    overrides = rules(
        tmp_path, '["metal*"]\nformats = "astc_12x12"\n["busy*"]\nformats = "astc_4x4"\nhalf_size = false'
    )
    busy, metal = plan(tmp_path, budget=0, overrides=overrides).textures
    assert metal.psnr_db > busy.psnr_db + 10 and metal.quality < busy.quality


def test_a_least_psnr_does_not_smear_a_quiet_surface(tmp_path):
    path = png(tmp_path / "metal.png", BRUSHED)
    kept, smeared = (plan(path, min_psnr=30, **more).textures[0] for more in ({}, {"min_quality": 0}))
    assert (kept.width, smeared.width) == (256, 128) and smeared.quality < 70 <= kept.quality and smeared.psnr_db > 30
    assert plan(path, min_quality=95).worst_quality >= 95


@pytest.mark.parametrize(
    ("target", "limited", "lifted"),
    [("desktop", {"BC5", "BC7"}, "BC1_RGB"), ("mobile", {"ASTC_6x6", "ASTC_6x5", "ASTC_5x5"}, "ASTC_12x12")],
)
def test_a_normal_map_has_limits_that_an_override_lifts(tmp_path, target, limited, lifted):
    path = png(tmp_path / "a_normal.png", NORMALS)
    assert FORMATS[plan(path, target=target, budget=0).textures[0].format].layout in limited
    result = plan(path, target=target, budget=0, overrides=rules(tmp_path, f'["*"]\nformats = "{lifted}"'))
    assert FORMATS[result.textures[0].format].layout == lifted
    advice = ["Arm advises ASTC 5x5 for normal maps. The blocks are larger for a_normal.png."]
    assert list(text.departures(result)) == (advice if target == "mobile" else [])


def test_an_interface_has_no_mips_and_keeps_its_size(tmp_path, export, unpadded):
    (
        png(tmp_path / "art/HUD/map.png", PHOTO),
        png(tmp_path / "art/card.png", PHOTO),
        png(tmp_path / "art/rock.png", PHOTO),
    )
    overrides = rules(tmp_path, '["card*"]\nrole = "ui"')
    card, rock, guessed = export(tmp_path / "art", target="mobile", budget=0, overrides=overrides)[0].textures
    for each in (card, guessed):
        assert (each.role, each.levels, each.width, each.format) == ("ui", 1, 256, "ETC2_R8G8B8_SRGB")
    assert (rock.role, rock.levels, rock.width, card.guesses) == ("colour", 8, 128, []) and guessed.guesses
    overrides = rules(tmp_path, '["*"]\nmips = true\nhalf_size = true')
    assert plan(tmp_path / "art/HUD", budget=0, overrides=overrides).textures[0].levels == 8


@pytest.mark.parametrize("target", ["desktop", "mobile"])
def test_palettes_tables_and_pixel_art_stay_exact_where_that_is_cheap(tmp_path, export, target):
    colours = RANDOM.integers(0, 256, (64, 3))
    pictures = {
        "swatches": colours.reshape(8, 8, 3),
        "grade_lut": RANDOM.integers(0, 256, (40, 40, 3)),
        "sprite": colours[RANDOM.integers(0, 16, (16, 16))].repeat(3, axis=0).repeat(3, axis=1),
    }
    paths = [png(tmp_path / f"{name}.png", pixels) for name, pixels in pictures.items()]
    for limits in ({}, {"min_psnr": 20, "min_quality": 0}, {"budget": "1MiB"}):
        result, files = export(paths, target=target, **limits)
        assert all(each.kept_exact for each in result.textures)
        assert all(
            np.array_equal(file.codes()[..., :3], each) for file, each in zip(files, pictures.values(), strict=True)
        )


def test_a_nearly_flat_jpeg_is_no_pixel_art(tmp_path):
    Image.fromarray(PHOTO[:64, :64, :3] // 64 + 100).save(tmp_path / "plaster.jpg")
    Image.open(tmp_path / "plaster.jpg").save(tmp_path / "plaster.png")
    assert [each.kept_exact for each in plan(tmp_path).textures] == [None, "pixel art"]


def test_exactness_gives_way_to_a_budget(tmp_path):
    path = png(tmp_path / "grade_lut.png", PHOTO)
    assert plan(path).textures[0].kept_exact
    result = plan(path, budget="200KiB")
    assert result.fits and not result.textures[0].kept_exact


def test_uncompressed_is_chosen_where_the_budget_has_room(tmp_path):
    path = png(tmp_path / "a.png", PHOTO)
    assert [plan(path, budget=size).textures[0].format for size in (None, "1MiB")] == ["ASTC_4x4_SRGB", "R8G8B8A8_SRGB"]


def test_a_bearable_worst_texture_is_not_lifted_at_the_cost_of_all_others():
    packed, photo = [(4, 400), (16, 0)], [(1, 300), (2, 100), (4, 30)]
    assert allocate([packed, photo, photo], 18) == [1, 0, 0]
    assert allocate([packed, photo, photo], 18, bearable_error=900) == [0, 2, 2]


def test_the_single_format_is_compared_at_equal_memory(tmp_path, unpadded):
    png(tmp_path / "a.png", PHOTO), png(tmp_path / "b.png", PHOTO // 16 + 100)
    result = plan(tmp_path, target="desktop", budget="80KiB")
    single = result.single_format
    equal = plan(tmp_path, target="desktop", budget=single.total_memory_bytes)
    assert single.total_memory_bytes < result.total_memory_bytes
    assert single.worst_quality <= single.plan_worst_quality == equal.worst_quality < result.worst_quality
    assert f"the same memory, a plan reaches {int(equal.worst_quality)} " in list(text.conclusions(result))[-1]


def test_the_budget_holds_allocated_memory(art):
    result = plan(art, budget="1MiB")
    assert result.total_bytes < result.total_memory_bytes == sum(each.memory_bytes for each in result.textures)
    assert result.total_memory_bytes in result.memory_by_gpu.values()
    smallest = plan(art, budget=0)
    assert [plan(art, budget=smallest.total_memory_bytes - less).fits for less in (0, 1)] == [True, False]


def test_each_target_gets_a_plan_a_folder_and_a_page(cli, art, tmp_path):
    command = ("plan", art / "wall", "--target", "desktop", "--target", "mobile", "--effort", "fast")
    assert "Add --each to get a plan" in " ".join(cli(*command).stdout.split())
    more = ("--each", "--budget", "1MiB,mobile=2MiB", "--export", "out", "-o", "plan.html", "--json")
    plans = json.loads(cli(*command, *more).stdout)
    assert {name: each["budget_bytes"] >> 20 for name, each in plans.items()} == {"desktop": 1, "mobile": 2}
    for name, each in plans.items():
        assert each["targets"] == [name] and (tmp_path / f"plan-{name}.html").exists()
        assert len(list((tmp_path / "out" / name).glob("*.ktx2"))) == 4
    with pytest.raises(vkbench.InputError, match="did you mean mobile"):
        plan(art, each=True, budget="mobil=1MiB")


def test_globs_and_gdignore_leave_files_out(tmp_path):
    for name in ("a.png", "b.png", "raw/deep/c.png", "shots/d.png", "shots/deep/e.png"):
        png(tmp_path / name, PHOTO[:8, :8])
    (tmp_path / "shots/.gdignore").touch()
    result = plan(tmp_path, exclude=["B.*", "raw/", "*.tga"])
    assert [each.path for each in result.textures] == [str(tmp_path / "a.png")] and result.fits
    assert result.notes == ["Nothing matches *.tga, which was to be left out."]
    assert len(plan(tmp_path / "shots").textures) == 2
    with pytest.raises(vkbench.InputError, match="no picture that is not left out"):
        plan(tmp_path, exclude="*.png")


def test_the_time_left_follows_the_pace_after_the_cached_textures_and_the_slow_first_one():
    clock = TimeLeft()
    moments = (0, 0), (50, 0.01), (51, 20), (52, 29), (60, 47), (90, 137)
    said = [clock.words("Scoring", done, 100, now) for done, now in moments]
    assert said == ["", "", "", "", "(about 2 min left) ", "(about 30 s left) "]
    assert not clock.words("Exporting", 0, 100, 138)
