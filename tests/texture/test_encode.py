import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from tests.texture.builders import random_texture, saved
from vkbench.errors import InputError
from vkbench.texture import strips
from vkbench.texture.codecs import bptc, plain, registry
from vkbench.texture.codecs.blocks import column_of_tiles, tiles
from vkbench.texture.codecs.registry import codec_for
from vkbench.texture.decode import decode
from vkbench.texture.encode import encode, encode_levels
from vkbench.texture.formats import EFFORTS, FORMATS
from vkbench.texture.psnr import PSNR_CEILING_DB
from vkbench.texture.scoring.quality import score
from vkbench.texture.sources.source import builtin_for, builtin_source, load_source
from vkbench.texture.srgb import linear_to_srgb
from vkbench.texture.texels import to_float


def from_pixels(folder, pixels, role=None):
    data = imagecodecs.rgbe_encode(pixels) if pixels.dtype.kind == "f" else imagecodecs.png_encode(pixels)
    return load_source(saved(folder, data), role)


def crop_of(folder, name, role=None):
    """61x37 texels of a built-in: off every block grid, and quick to encode."""
    source = builtin_source(name)
    return from_pixels(folder, np.ascontiguousarray(source.signal()[90:127, 130:191]), role or source.role)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_encodes_its_builtin_with_a_full_chain(name, tmp_path):
    format = FORMATS[name]
    source = crop_of(tmp_path, builtin_for(format))
    texture = encode(source, format)
    sizes = [(61, 37), (30, 18), (15, 9), (7, 4), (3, 2), (1, 1)]
    assert [len(level) for level in texture.levels] == [format.level_bytes(*size) for size in sizes]
    scores = score(source, texture)
    least = {4: 34}.get(format.bits, 40) if not format.compressed else 32 if format.bits_per_texel >= 4 else 22
    assert scores.get("psnr_held_db", scores["psnr_db"]) > least
    last, wanted = decode(texture, 5)[0, 0, :3], source.sampled(format, 5)[0, 0, :3]
    if not format.cut_out:
        assert np.allclose(last[: format.channels], wanted[: format.channels], atol=0.04, rtol=0.04)


@pytest.mark.parametrize(
    ("name", "least"),
    {"BC1_RGB_SRGB": 35, "BC3_SRGB": 35, "BC7_SRGB": 42.5, "ETC2_R8G8B8_SRGB": 34, "ASTC_6x6_SRGB": 34.5}.items(),
)
def test_quality_on_the_photograph(name, least):
    source = builtin_source("coffee")
    assert least < score(source, encode(source, FORMATS[name]))["psnr_db"] < least + 1.5


@pytest.mark.parametrize("name", ["BC7_SRGB", "BC6H_SFLOAT", "ETC2_R8G8B8A8_SRGB", "EAC_R11_UNORM", "ASTC_6x6_SRGB"])
def test_more_effort_scores_higher_and_is_named(name, tmp_path):
    source = crop_of(tmp_path, "coffee")
    textures = [encode(source, FORMATS[name], effort) for effort in EFFORTS]
    fast, medium, thorough = (score(source, texture)["psnr_db"] for texture in textures)
    assert fast < medium <= thorough + 0.02
    assert [texture.encoder.split()[-1] for texture in textures] == list(EFFORTS)


@pytest.mark.parametrize("name", ["BC1_RGBA_SRGB", "BC5_SNORM", "BC6H_SFLOAT", "BC7_SRGB", "ETC2_R8G8B8A1_SRGB"])
@pytest.mark.parametrize("effort", EFFORTS)
def test_encoding_is_repeatable_whatever_ran_before(name, effort):
    """An encoder that reads uninitialised memory gives blocks that depend on the one that ran before it."""
    format = FORMATS[name]
    texels = np.vstack([builtin_source(each).linear()[96:112, 128:192] for each in ("coffee", "leaves", "sunset")])
    outputs = set()
    for before in ("BC6H_UFLOAT", "BC7_UNORM", "ASTC_4x4_UNORM"):
        codec_for(FORMATS[before]).encode(FORMATS[before], texels[:8], "fast")
        outputs.add(codec_for(format).encode(format, texels, effort).tobytes())
    assert len(outputs) == 1


def test_astc_blocks_do_not_depend_on_the_effort_that_a_process_used_first():
    code = """
import sys
from vkbench.texture.codecs import astc
from vkbench.texture.formats import FORMATS
from vkbench.texture.sources.source import builtin_source
for effort in sys.argv[1:]:
    blocks = astc.encode(FORMATS["ASTC_4x4_SRGB"], builtin_source("coffee").linear()[:128, :128], effort)
print(blocks.tobytes())
"""
    first, second = (subprocess.check_output([sys.executable, "-c", code, each, "fast"]) for each in EFFORTS[::2])
    assert first == second


def test_unknown_effort():
    with pytest.raises(InputError, match="did you mean thorough"):
        encode(builtin_source("coffee"), FORMATS["BC7_SRGB"], "thorogh")


@pytest.mark.parametrize("name", FORMATS)
def test_flat_probe_levels_come_back(name):
    format = FORMATS[name]
    colours = [(1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 0, 1), (1, 1, 1, 1)]
    levels = [np.full((8 >> level, 12 >> level, 4), colour, np.float32) for level, colour in enumerate(colours)]
    texture = encode_levels(format, levels)
    for level, wanted in enumerate(levels):
        assert np.abs(decode(texture, level) - wanted)[..., : format.channels].max() < 0.03


def test_levels_of_the_wrong_size_are_refused():
    with pytest.raises(ValueError, match="level 1"):
        encode_levels(FORMATS["R8_UNORM"], [np.zeros((8, 8, 4), np.float32)] * 2)


@pytest.mark.parametrize("name", [name for name, format in FORMATS.items() if not format.compressed])
def test_plain_formats_keep_every_value_that_they_can_hold(name):
    with np.errstate(invalid="ignore"):
        values = np.nan_to_num(decode(random_texture(name)), posinf=0, neginf=0)
    assert np.array_equal(decode(encode_levels(FORMATS[name], [values])), values)


def test_small_floats_round_to_nearest_and_saturate():
    values = np.array([[[1 + 0.6 / 64, 1e9, -3, 1]]], np.float32)
    packed = plain.encode(FORMATS["B10G11R11_UFLOAT_PACK32"], values, "fast")
    assert packed.view("<u4").item() == (15 << 6 | 1) | (30 << 6 | 63) << 11


@pytest.mark.parametrize("name", ["BC1_RGBA_SRGB", "ETC2_R8G8B8A1_SRGB"])
def test_cut_outs_keep_their_shape_exactly(name):
    source = builtin_source("leaves")
    texture = encode(source, FORMATS[name])
    assert np.array_equal(decode(texture)[..., 3], source.linear()[..., 3])
    assert score(source, texture)["psnr_db"] > 35


@pytest.mark.parametrize("name", ["BC2_SRGB", "BC3_SRGB", "BC7_SRGB", "ETC2_R8G8B8A8_SRGB", "ASTC_4x4_SRGB"])
def test_soft_alpha_survives(name):
    picture = np.full((16, 64, 4), 0.3, np.float32)
    picture[..., 3] = np.linspace(0, 1, 64)
    assert np.abs(decode(encode_levels(FORMATS[name], [picture])) - picture).max() < 0.04


def test_signed_bc6h_is_as_good_below_zero_as_above():
    format, picture = FORMATS["BC6H_SFLOAT"], builtin_source("sunset").linear()[64:192, 96:224]
    errors = []
    for sign in (1, -1):
        got = decode(encode_levels(format, [sign * picture]))[..., :3]
        errors.append(np.sqrt(np.mean(np.log2(sign * got / picture[..., :3]) ** 2)))
    assert errors[0] < 0.08
    assert errors[1] < 1.1 * errors[0]


def test_signed_bc6h_conversion_is_right_in_every_mode():
    """Flipping the listed bits of any unsigned block gives the same values on the signed scale, to a step."""
    blocks = random_texture("BC6H_UFLOAT").levels[0].reshape(-1, 1, 16)
    modes = np.where(blocks[:, 0, 0] & 2, blocks[:, 0, 0] & 31, blocks[:, 0, 0] & 1)
    for mode, (bits, top_bits) in bptc.BC6H_MODES.items():
        flips = np.frombuffer(sum(1 << bit for bit in top_bits).to_bytes(16, "little"), np.uint8)
        unsigned = bptc._ordered_patterns(bptc.decode(FORMATS["BC6H_UFLOAT"], blocks[modes == mode]))
        signed = bptc._ordered_patterns(bptc.decode(FORMATS["BC6H_SFLOAT"], blocks[modes == mode] ^ flips))
        assert np.abs(2 * unsigned - bptc.HALF_PATTERNS - signed).max() <= 1.5 * (2 * bptc.HALF_PATTERNS >> bits) + 4


@pytest.mark.parametrize("name", ["EAC_R11_UNORM", "EAC_R11_SNORM"])
def test_eac_keeps_more_than_8_bits(name, tmp_path):
    ramp = np.tile(np.linspace(20000, 24000, 64).astype(np.uint16), (8, 1))
    source = from_pixels(tmp_path, ramp, "data")
    eight_bits = score(source, encode(source, FORMATS["R8_UNORM"]))["psnr_db"]
    assert score(source, encode(source, FORMATS[name]))["psnr_db"] > eight_bits + 9


def test_mips_average_in_linear_light(tmp_path):
    checker = np.indices((8, 8)).sum(axis=0).astype(np.uint8) % 2 * 255
    for name in ("R8G8B8A8_SRGB", "R8G8B8A8_UNORM"):
        assert encode(from_pixels(tmp_path, checker), FORMATS[name]).levels[1][0] == 188
    assert encode(from_pixels(tmp_path, checker, "data"), FORMATS["R8_UNORM"]).levels[1][0] in (127, 128)


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (7, 1), (37, 61), (64, 27)])
def test_mips_keep_the_mean_of_what_is_seen_at_any_size(size, tmp_path, monkeypatch):
    monkeypatch.setattr(strips, "STRIP_TEXELS", 300)
    source = from_pixels(tmp_path, np.random.default_rng(0).integers(0, 256, (*size, 4), np.uint8))
    levels = [source.linear(level) for level in range(max(size).bit_length())]
    means = [np.dstack([level[..., :3] * level[..., 3:], level[..., 3]]).mean(axis=(0, 1)) for level in levels]
    assert np.allclose(means, means[0], atol=1e-4)


def test_odd_mips_weigh_by_area(tmp_path):
    source = from_pixels(tmp_path, np.array([[0, 0, 255, 0, 255]], np.uint8), "data")
    assert np.allclose(source.linear(1)[0, :, 0], [0.2, 0.6], atol=1e-4)


def test_normal_mips_have_unit_length():
    vectors = 2 * builtin_source("gravel").linear(3)[..., :3] - 1
    assert np.allclose(np.linalg.norm(vectors, axis=-1), 1, atol=1e-3)


@pytest.mark.parametrize(
    ("role", "name", "sampled"),
    [
        ("colour", "R8G8B8A8_SRGB", 0.2159),
        ("colour", "R16G16B16A16_SFLOAT", 0.2159),
        ("colour", "R8G8B8A8_UNORM", 128 / 255),
        ("colour", "R16G16B16A16_SNORM", 1 / 255),
        ("data", "R8G8B8A8_SRGB", 128 / 255),
        ("data", "R16G16B16A16_SFLOAT", 128 / 255),
        ("normal", "R16G16_UNORM", 128 / 255),
        ("normal", "R16G16_SNORM", 1 / 255),
        ("normal", "R16G16_SFLOAT", 1 / 255),
        ("hdr", "R16G16B16A16_UNORM", 0.2159),
    ],
)
def test_what_each_role_stores(role, name, sampled, tmp_path):
    source, format = from_pixels(tmp_path, np.full((4, 4, 3), (128, 128, 255), np.uint8), role), FORMATS[name]
    texture = encode(source, format)
    assert decode(texture)[0, 0, 0] == pytest.approx(sampled, abs=1e-3)
    assert source.sampled(format)[0, 0, 0] == pytest.approx(sampled, abs=1e-3)
    assert score(source, texture)["psnr_db"] > 55


def test_psnr_is_the_textbook_figure_over_the_channels_held(tmp_path):
    source = crop_of(tmp_path, "coffee")
    for name, channels in (("BC7_SRGB", 3), ("BC5_UNORM", 2), ("BC6H_UFLOAT", 3)):
        texture = encode(source, FORMATS[name])
        codes = decode(texture) if name == "BC5_UNORM" else linear_to_srgb(np.minimum(decode(texture), 1))
        error = (255 * codes - np.asarray(Image.open(tmp_path / "file.bin")))[..., :channels]
        held = score(source, texture)["psnr_db" if channels == 3 else "psnr_held_db"]
        assert held == pytest.approx(10 * np.log10(255**2 / np.mean(error**2)), abs=0.01)


def test_lossless_scores_the_ceiling():
    source = builtin_source("coffee")
    assert score(source, encode(source, FORMATS["B8G8R8A8_SRGB"])) == {"psnr_db": PSNR_CEILING_DB}


def test_angular_error(tmp_path):
    source = from_pixels(tmp_path, np.full((4, 4, 3), (32768, 32768, 65535), np.uint16), "normal")
    tilted = np.full((4, 4, 4), (np.sin(np.radians(10)), 0, 0, 1), np.float32)
    scores = score(source, encode_levels(FORMATS["R16G16_SNORM"], [tilted]))
    assert scores["angular_error_deg"] == pytest.approx(10, abs=0.01)


def test_hdr_pays_for_clipping(tmp_path):
    source = from_pixels(tmp_path, np.full((4, 4, 3), 16, np.float32))
    clipped = score(source, encode(source, FORMATS["R8G8B8A8_SRGB"]))
    assert clipped["log_psnr_db"] == pytest.approx(20 * np.log10(24 / 4), abs=0.05)
    assert clipped["psnr_db"] < 15
    assert score(source, encode(source, FORMATS["R16G16B16A16_SFLOAT"]))["log_psnr_db"] == PSNR_CEILING_DB


def test_strips_change_nothing(tmp_path, monkeypatch):
    source, format = crop_of(tmp_path, "coffee"), FORMATS["ASTC_6x5_SRGB"]
    whole = encode(source, format)
    texels, scores = decode(whole), score(source, whole)
    monkeypatch.setattr(strips, "STRIP_TEXELS", 100)
    monkeypatch.setenv("VKBENCH_CACHE", str(tmp_path / "other"))
    heard = []
    pieces = encode(crop_of(tmp_path, "coffee"), format, progress=heard.append)
    assert all(map(np.array_equal, whole.levels, pieces.levels))
    assert np.array_equal(decode(pieces), texels)
    assert score(source, pieces) == pytest.approx(scores)
    assert len(heard) > 10 and heard == sorted(heard) and heard[-1] == 1


def test_cache_is_keyed_by_content_and_role(tmp_path):
    format, heard = FORMATS["R8G8B8A8_SRGB"], []
    first = encode(crop_of(tmp_path, "coffee"), format)
    again = encode(crop_of(tmp_path, "coffee"), format, progress=heard.append)
    assert not heard and np.array_equal(again.levels[0], first.levels[0])
    for other in (crop_of(tmp_path, "leaves"), crop_of(tmp_path, "coffee", "data")):
        assert not np.array_equal(encode(other, format).levels[0], first.levels[0])


@pytest.mark.parametrize("name", ["ETC2_R8G8B8_SRGB", "ETC2_R8G8B8A1_SRGB", "ETC2_R8G8B8A8_SRGB"])
def test_etc2_is_encoded_without_etcpak(name, tmp_path, monkeypatch):
    source, format = crop_of(tmp_path, "leaves" if "A" in name else "coffee"), FORMATS[name]
    usual = score(source, encode(source, format))["psnr_db"]
    monkeypatch.setitem(sys.modules, "etcpak", None)
    monkeypatch.setattr("vkbench.texture.encode.encoder_name", registry.encoder_name.__wrapped__)
    for module in ("registry", "etc"):
        monkeypatch.setattr(f"vkbench.texture.codecs.{module}.has_etcpak", lambda: False)
    texture = encode(source, format)
    assert "etcpak" not in texture.encoder and score(source, texture)["psnr_db"] > usual - 2
    assert format.block_bytes == 8 or (texture.blocks(0)[..., 1] >> 4).all()


def round_trip(name, texels, effort="medium"):
    """The errors, in steps of 8 bits, of RGBA8 tiles as (blocks, 16, 4)."""
    format = FORMATS[name]
    blocks = codec_for(format).encode(format, column_of_tiles(texels.astype(np.uint8)), effort)
    decoded = to_float(codec_for(format).decode(format, blocks.reshape(len(texels), 1, -1)))
    return 255 * tiles(decoded) - texels


@pytest.mark.parametrize(("name", "most"), [("BC1_RGB_UNORM", 1.4), ("BC3_UNORM", 1.4), ("ETC2_R8G8B8_UNORM", 2.1)])
def test_flat_colours_come_back_nearer_than_an_endpoint_can_hold_them(name, most):
    colours = np.random.default_rng(0).integers(0, 256, (500, 1, 4)).repeat(16, axis=1)
    assert np.sqrt(np.mean(round_trip(name, colours)[..., :3] ** 2, axis=(1, 2))).max() < most


@pytest.mark.parametrize("name", ["ETC2_R8G8B8_UNORM", "ETC2_R8G8B8A1_UNORM", "ETC2_R8G8B8A8_UNORM"])
def test_etc2_keeps_an_edge_between_any_two_colours(name):
    random = np.random.default_rng(0)
    texels = np.take_along_axis(random.integers(0, 256, (500, 2, 4)), random.integers(0, 2, (500, 16, 1)), axis=1)
    if not name.startswith("ETC2_R8G8B8A8"):
        texels[..., 3] = 255
    if FORMATS[name].cut_out:
        texels[::2, :5] = 0
    errors = np.abs(round_trip(name, texels))
    # Four bits miss a colour by up to 8.5, and the smallest step adds 3.
    assert np.sqrt(np.mean(errors[..., :3] ** 2, axis=(1, 2))).max() < 11.5
    # No table and multiplier of an alpha block spans within 2 of 213.
    assert errors[..., 3].max() < (2.01 if FORMATS[name].block_bytes == 16 else 0.01)


@pytest.mark.parametrize("name", ["ETC2_R8G8B8_UNORM", "ETC2_R8G8B8A1_UNORM"])
def test_etc2s_further_modes_make_no_block_worse(name):
    random = np.random.default_rng(0)
    texels = np.take_along_axis(random.integers(0, 256, (2000, 4, 4)), random.integers(0, 4, (2000, 16, 1)), axis=1)
    texels[..., 3] = 255
    fast, medium = (np.square(round_trip(name, texels, effort)).sum(axis=(1, 2)) for effort in EFFORTS[:2])
    assert (medium <= fast + 1).all() and medium.sum() < 0.7 * fast.sum()
