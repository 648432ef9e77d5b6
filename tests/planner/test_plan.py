"""Plans from folders and models, and what they write."""

import base64
import io
import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vkbench
from tests.conftest import SHARED
from tests.planner.inputs import glb, model
from tests.texture.builders import ktx2
from vkbench.planner import survey
from vkbench.planner.overrides import Overrides
from vkbench.planner.targets import PLANNED_FORMATS
from vkbench.runner.request import job
from vkbench.texture.containers.read import read_file
from vkbench.texture.containers.write import ktx2_bytes
from vkbench.texture.encode import encode_levels
from vkbench.texture.formats import FORMATS
from vkbench.texture.sources.assets import Asset
from vkbench.timing.rules import SHORTEST_LIMITS

SAMPLES = sorted((SHARED / "samples").glob("*.ktx2"))
pytestmark = pytest.mark.usefixtures("unpadded")


def plan(*paths, target="desktop", **options):
    return vkbench.plan(*paths, target=target, effort="fast", **options)


def by_name(result):
    return {Path(texture.path).stem.removeprefix("wall_"): texture for texture in result.textures}


@pytest.mark.parametrize(("target", "families"), [("desktop", {"BC"}), ("mobile", {"ASTC", "ETC2"})])
def test_each_texture_gets_a_format_that_holds_it(art, target, families):
    for budget in (1, 12_000, None):
        textures = by_name(plan(art, target=target, budget=budget))
        formats = {name: FORMATS[each.format] for name, each in textures.items()}
        assert {name: (each.role, each.channels) for name, each in textures.items()} == {
            "albedo": ("colour", "rgb"), "normal": ("normal", "rg"), "orm": ("data", "rgb"), "roughness": ("data", "r"),
            "leaves": ("colour", "rgba"), "glass": ("colour", "rgba"), "sky": ("hdr", "rgb"),
        }  # fmt: skip
        assert all(formats[name].channels >= len(each.channels) for name, each in textures.items())
        assert all((formats[name].numeric == "srgb") == (each.role == "colour") for name, each in textures.items())
        assert formats.pop("sky").is_float and not formats["glass"].cut_out
        # One's sides are not multiples of 4. The other is exact in R8, which is no larger than BC7.
        del formats["albedo"], formats["roughness"]
        assert {each.family for each in formats.values()} <= (families | {"plain"} if budget == 12_000 else families)


def test_more_budget_is_never_worse_and_never_loses_to_one_format(art):
    plans = [plan(art, budget=budget) for budget in range(4000, 40_000, 3000)]
    assert not plans[0].fits and plans[0].total_bytes == plan(art, budget=0).total_bytes
    fitting = [each for each in plans if each.fits]
    aims = [(min(each.worst_quality, 30), each.mean_quality) for each in fitting]
    assert aims == sorted(aims)
    for each in fitting:
        assert sum(texture.bytes for texture in each.textures) == each.total_bytes <= each.budget_bytes
        assert not each.single_format.fits or each.single_format.mean_quality <= each.mean_quality
    assert any(each.single_format.fits and each.single_format.worst_quality < each.worst_quality for each in fitting)


def test_a_floor_alone_gives_the_smallest_set_and_leaves_compression_only_if_it_must(art):
    result = plan(art / "wall", min_psnr=30)
    assert result.fits and result.worst_psnr_db >= 30
    assert not plan(art / "wall", min_psnr=30, budget=result.total_bytes - 1).fits
    assert by_name(plan(art / "wall", min_psnr=70))["albedo"].format == "R8G8B8A8_SRGB"
    assert not plan(art / "sky.hdr", min_psnr=121).fits


def test_several_targets_leave_only_what_all_can_sample(art, tmp_path):
    assert not any(FORMATS[each.format].compressed for each in plan(art, target=["desktop", "mobile"]).textures)
    capabilities = {"etc": {"features": {"VkPhysicalDeviceFeatures": {"textureCompressionETC2": True}}}}
    (tmp_path / "old.json").write_text(
        json.dumps({"capabilities": capabilities, "profiles": {"old": {"capabilities": ["etc"]}}})
    )
    result = plan(art / "wall", budget=0, target=["mobile", tmp_path / "old.json"])
    assert {FORMATS[each.format].family for each in result.textures} == {"ETC2"} and result.targets == ["mobile", "old"]


def test_a_profile_inherits_from_another_file(art, tmp_path):
    def profile(name, required, **features):
        own = {"own": {"features": {"VkPhysicalDeviceFeatures": features}}}
        document = {"capabilities": own, "profiles": {name: {"capabilities": ["own"], "profiles": required}}}
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
        return tmp_path / f"{name}.json"

    chain = [profile("VP_3", ["VP_2"]), profile("VP_2", ["VP_1"]), profile("VP_1", [], textureCompressionETC2=True)]
    assert {FORMATS[each.format].family for each in plan(art / "wall", target=chain, budget=0).textures} == {"ETC2"}
    with pytest.raises(vkbench.InputError, match="VP_3 inherits formats from VP_1, whose file was not given"):
        plan(art / "wall", target=chain[:2])
    assert "from VP_2" in vkbench.formats_across(chain[0]).notes[0]
    assert vkbench.formats_across(chain).row("ETC2_R8G8B8_SRGB") == [True, True, True]


def test_a_linked_folder_counts_once_and_what_is_left_out_does_not_fit(art, tmp_path):
    (tmp_path / "art").mkdir()
    for name, target in (("wall", art / "wall"), ("x-again", art / "wall"), ("loop", tmp_path / "art")):
        (tmp_path / "art" / name).symlink_to(target)
    (tmp_path / "art" / "bare.gltf").write_text(json.dumps({"asset": {}}))
    result = plan(tmp_path / "art")
    assert result.fits and result.total_bytes == plan(art / "wall").total_bytes
    (tmp_path / "art" / "unmounted").symlink_to(tmp_path / "absent")
    (tmp_path / "art" / "up").symlink_to(tmp_path)
    result = plan(tmp_path / "art")
    assert not result.fits and [Path(each.path).name for each in result.skipped] == ["unmounted", "up"]


def test_the_guesses_are_listed_last(cli, art):
    lines = cli("plan", art, "--target", "desktop", "--effort", "fast").stdout.partition("These are guesses")[2]
    assert "Alpha may be data, so the colour under it is kept: glass" in lines
    assert "The role colour, because" in lines and "wall_" not in lines


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (2, 2)])
def test_the_page_of_a_tiny_texture(tmp_path, size):
    Image.new("RGB", size, (9, 90, 200)).save(tmp_path / "a.png")
    plan(tmp_path / "a.png", output=tmp_path / "plan.html")
    assert (tmp_path / "plan.html").read_text().count("data:image/png") == 4


def test_a_measured_device_rules_out_what_it_emulates_or_gets_wrong(art):
    axes = {"format": ["bc1_rgb_srgb", "bc7_srgb"], "working_set": "cache", "stage": "compute"}
    emulating, native = (
        vkbench.run("formats", device=device, axes=axes, limits=SHORTEST_LIMITS, effort="fast")
        for device in ("swiftshader", "llvmpipe")
    )
    result = plan(art / "wall", target=emulating)
    assert "BC" not in {FORMATS[each.format].family for each in result.textures} and "emulates BC," in result.notes[0]
    (albedo,) = plan(art / "wall/wall_albedo.png", target=native, budget=8000).textures
    assert (albedo.format, albedo.ns_per_million_lookups) == (
        "BC7_SRGB",
        {native.device.name: native.cases[1].time.median_ns},
    )
    native.cases[1].status = "invalid"
    assert not any("BC7" in each.format for each in plan(art, target=native).textures)
    native.cases[1].params["format"] = "BC4_SNORM"
    assert not any("wrong" in note for note in plan(art / "wall", target=native).notes)


def test_overrides(art, tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text(
        '["wall/*"]\nhalf_size = false\n["*_ALBEDO.png"]\nweight = 1000\nformats = ["bc1", "bc7"]\n'
        '["glass.png"]\nrole = "data"\nformats = "bc3"\n'
        '["leaves.png"]\nformats = ["bc4"]\n["absent*"]\nweight = 2\n',
        "utf-8-sig",
    )
    result = plan(art, budget=23_000, overrides=path)
    textures = by_name(result)
    assert (textures["glass"].format, textures["albedo"].format, textures["orm"].width) == ("BC3_UNORM", "BC7_SRGB", 64)
    path.write_text(path.read_text().replace("1000", "0.001"))
    assert by_name(plan(art, budget=23_000, overrides=path))["albedo"].format == "BC1_RGB_SRGB"
    assert "absent*" in result.notes[0] and [Path(each.path).name for each in result.skipped] == ["leaves.png"]
    assert result.total_bytes <= 23_000 and not result.fits


@pytest.mark.parametrize(
    ("text", "cause"),
    [("[a.png]\nweight = 2", "in quotes"), ('["a"]\nwieght = 2', "did you mean weight"),
     ('["a"]\nweight = 0', "weight must be"),
     ('["a"]\nformats = "bc8"', "unknown format"), ('["a"]\nrole = "bump"', "unknown role"), ("[", "not valid TOML")],
)  # fmt: skip
def test_a_bad_overrides_file_names_its_cause(art, tmp_path, text, cause):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(vkbench.InputError, match=f"rules.toml: .*{cause}"):
        plan(art, overrides=tmp_path / "rules.toml")


@pytest.mark.parametrize(
    ("glob", "matches"),
    [("wall*", False), ("hero_*", True), ("**/mask.png", False), ("**/hero_mask.png", True), ("wall/**/*.png", True),
     ("wall/*", True), ("all/*", False), ("hero_[m]ask.png", True), ("wall/**/art/hero_*", True)],
)  # fmt: skip
def test_a_glob_matches_whole_names(tmp_path, glob, matches):
    (tmp_path / "rules.toml").write_text(f'["{glob}"]\nweight = 2')
    assert Overrides(tmp_path / "rules.toml").of(Asset(Path("wall/art/hero_mask.png"))).weight == (
        2 if matches else None
    )


def test_a_name_with_brackets_matches_itself(tmp_path):
    (tmp_path / "rules.toml").write_text('["wall[1].png"]\nweight = 2')
    assert Overrides(tmp_path / "rules.toml").of(Asset(Path("art/wall[1].png"))).weight == 2


def test_a_model_gives_the_roles_and_the_channels(art, tmp_path):
    pictures = [(art / name).read_bytes() for name in ("glass.png", "wall/wall_orm.png", "wall/wall_normal.png")]
    (tmp_path / "packed.glb").write_bytes(glb(pictures))
    (tmp_path / "a normal.png").write_bytes(pictures[0])
    data_uri = f"data:image/png;base64,{base64.b64encode(pictures[1]).decode()}"
    (tmp_path / "albedo.png").write_bytes(pictures[2])
    images = [{"uri": "a%20normal.png"}, {"uri": data_uri}, {"uri": "./albedo.png"}]
    (tmp_path / "loose.gltf").write_text(json.dumps(model(images)), "utf-8-sig")
    expected = [("colour", "rgb"), ("data", "gb"), ("normal", "rg")]
    for name in ("packed.glb", "loose.gltf"):
        result = plan(tmp_path / name)
        assert [(each.role, each.channels) for each in result.textures] == expected
        sources = vkbench.list_cases("formats", textures=tmp_path / name).sources.values()
        assert [(each.role, each.channels_in_use) for each in sources] == expected
    assert sorted((each.role, each.channels) for each in plan(tmp_path).textures) == sorted(expected * 2)


def test_alpha_that_a_material_reads_as_data_hides_no_colour(art, tmp_path):
    shutil.copy(art / "leaves.png", tmp_path / "gloss.png")
    material = {"extensions": {"KHR_materials_pbrSpecularGlossiness": {"specularGlossinessTexture": {"index": 0}}}}
    (tmp_path / "a.gltf").write_text(json.dumps(model([{"uri": "gloss.png"}], materials=[material])))
    (source,) = vkbench.list_cases("formats", textures=tmp_path / "a.gltf").sources.values()
    assert source.opacity is None and source.channels == 4
    assert np.array_equal(source.level(0), Image.open(tmp_path / "gloss.png"))


def test_the_alternative_to_a_models_picture_is_neither_planned_nor_overwritten(art, tmp_path):
    shutil.copy(art / "glass.png", tmp_path / "wall.png")
    (tmp_path / "wall.ktx2").write_bytes(ktx2(37, 1, 1, [[bytes(4)]]))
    textures = [{"source": 0, "extensions": {"KHR_texture_basisu": {"source": 1}}}]
    images = [{"uri": "wall.png"}, {"uri": "wall.ktx2"}]
    (tmp_path / "a.gltf").write_text(json.dumps(model(images, textures=textures, materials=[])))
    assert [Path(each.path).name for each in plan(tmp_path.glob("*.gltf"), tmp_path).textures] == ["wall.png"]
    with pytest.raises(vkbench.InputError, match=r"wall\.ktx2: it is one of the inputs"):
        plan(tmp_path.glob("*.gltf"), export=tmp_path, force=True)


@pytest.mark.parametrize(
    "uri", ["../secret.png", "%2e%2e/secret.png", "a/../../secret.png", "..\\secret.png", "link.png", "ABSOLUTE",
            "file://ABSOLUTE", "http://127.0.0.1:9/a.png", "//server/share/a.png", "C:/a.png"],
)  # fmt: skip
def test_a_uri_never_leads_outside(art, tmp_path, uri):
    secret, folder = Path(shutil.copy(art / "glass.png", tmp_path / "secret.png")), tmp_path / "model"
    folder.mkdir()
    shutil.copy(secret, folder / "good.png")
    (folder / "link.png").symlink_to(secret)
    uri = uri.replace("ABSOLUTE", str(secret))
    views, images = (
        [{"buffer": 0, "byteLength": secret.stat().st_size}],
        [{"uri": "good.png"}, {"uri": uri}, {"bufferView": 0}],
    )
    (folder / "a.gltf").write_text(json.dumps(model(images, bufferViews=views, buffers=[{"uri": uri}])))
    result = plan(folder / "a.gltf")
    assert len(result.textures) == 1 and ["leads outside" in each.reason for each in result.skipped] == [True, True]


def test_the_command_lists_what_it_cannot_read_and_needs_no_device(cli, art, tmp_path):
    (tmp_path / "cut.png").write_bytes((art / "glass.png").read_bytes()[:99])
    (tmp_path / "odd.gltf").write_text("[1]")
    command = ("plan", art, "cut.png", "odd.gltf", "gone.png", "--target", "desktop", "--effort", "fast")
    result = cli(*command, "--budget", "1KiB", env={"VK_DRIVER_FILES": "/absent"})
    assert result.returncode == 0 and result.stdout.count("Skipped ") == 3 and "Nothing fits 1.00 KiB" in result.stdout
    assert "its name has the word normal" in result.stdout
    data = json.loads(cli(*command, "--json").stdout)
    assert not data["fits"] and data["textures"][0].keys() >= {
        "path",
        "role",
        "format",
        "width",
        "height",
        "bytes",
        "psnr_db",
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "give --target"), (["--target", "dekstop"], "did you mean desktop"),
     (["--target=mobile", "--budget=lots"], "--budget takes"),
     (["--target=mobile", "--min-psnr=nan"], "--min-psnr must"), (["--target=absent.json"], "absent.json")],
)  # fmt: skip
def test_a_bad_argument_gets_one_line(cli, art, arguments, cause):
    result = cli("plan", art, *arguments)
    assert result.returncode == 2 and cause in result.stderr and len(result.stderr.splitlines()) == 1


def test_a_second_plan_reads_no_picture_unless_it_has_changed(art, tmp_path, monkeypatch):
    shutil.copy(art / "glass.png", tmp_path / "a.png")
    assert plan(tmp_path).textures[0].channels == "rgba"
    with monkeypatch.context() as patch:
        patch.setattr(survey, "load", None)
        assert plan(tmp_path, budget=500).textures[0].width == 24
    shutil.copy(art / "wall" / "wall_albedo.png", tmp_path / "a.png")
    assert plan(tmp_path).textures[0].channels == "rgb"


def descriptor_of(data):
    start, size = struct.unpack_from("<2I", data, 48)
    return bytearray(data[start : start + size])


@pytest.mark.parametrize("name", PLANNED_FORMATS)
def test_every_planned_format_makes_a_well_formed_file(name, tmp_path):
    format = FORMATS[name]
    texture = encode_levels(format, [np.full((3 >> level or 1, 5 >> level, 4), 0.5, np.float32) for level in range(3)])
    data = ktx2_bytes(texture, "colour")
    (tmp_path / "a.ktx2").write_bytes(data)
    assert [level.tobytes() for level in read_file(tmp_path / "a.ktx2").texture.levels] == [
        each.tobytes() for each in texture.levels
    ]
    offsets = [struct.unpack_from("<Q", data, 80 + 24 * level)[0] for level in range(3)]
    assert offsets == sorted(offsets, reverse=True) and struct.unpack_from("<I", data, 44) == (2,)  # This is zstd.
    descriptor = descriptor_of(data)
    ends = [start + length + 1 for start, length in struct.iter_unpack("<HB13x", descriptor[28:])]
    assert (
        struct.unpack_from("<I", descriptor)[0] == len(descriptor)
        and max(ends) == 8 * descriptor[20] == 8 * format.block_bytes
    )


@pytest.mark.parametrize(
    "path",
    [path for path in SAMPLES if "basis" not in path.name and "uastc" not in path.name],
    ids=lambda path: path.name,
)
def test_descriptors_are_those_that_khronos_tools_write(path):
    ours, theirs = descriptor_of(ktx2_bytes(read_file(path).texture, "colour")), descriptor_of(path.read_bytes())
    theirs[20] = theirs[20] or ours[20]  # A supercompressed file gives no block size.
    assert ours == theirs


def test_the_page_shows_the_worst_first_and_keeps_names_as_text(art, tmp_path):
    shutil.copy(art / "wall" / "wall_albedo.png", tmp_path / "<img src=x onerror=alert(1)>.png")
    result = plan(art, tmp_path, budget=15_000, output=tmp_path / "plan.html")
    page = (tmp_path / "plan.html").read_text()
    assert "<img src=x" not in page and "&lt;img src=x" in page
    articles = page.split("<article ")[1:]
    worst = min(result.textures, key=lambda each: each.quality)
    assert len(articles) == 8 and f"{worst.psnr_db:.1f} dB" in articles[0]
    for article in articles:
        original, planned = (
            np.asarray(Image.open(io.BytesIO(base64.b64decode(each.partition('"')[0]))))
            for each in article.split("base64,")[2:4]
        )
        assert original.shape == planned.shape and not np.array_equal(original, planned)


def test_run_takes_folders_and_globs_and_holds_few_textures_in_memory(cli, art, tmp_path, monkeypatch):
    listed = cli("run", "formats", "--list", "--quick", "--texture", *sorted(art.glob("*.png")), art / "wall").stdout
    assert len({line.partition("texture=")[2].partition(",")[0] for line in listed.splitlines()}) == 6
    folder = Path(shutil.copytree(art / "wall", tmp_path / "wall"))
    (folder / "bad.png").write_text("no picture")
    monkeypatch.setattr(job, "MOST_HELD_TEXELS", 1)
    axes = {"format": "bc7_unorm", "working_set": "cache", "stage": "compute"}
    cases = vkbench.list_cases("formats", textures=folder, axes=axes, limits=SHORTEST_LIMITS, effort="fast")
    assert len(cases.skipped) == 1 and [case.status for case in next(vkbench.run_cases(cases)).cases] == ["ok"] * 4
    shutil.copy(art / "glass.png", folder / "wall_normal.png")
    with pytest.raises(vkbench.InputError, match="wall_normal has changed"):
        [cases.sources[f"wall_{name}"].signal() for name in ("orm", "roughness", "normal")]
