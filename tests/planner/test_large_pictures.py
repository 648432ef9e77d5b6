"""What keeps the memory of very large pictures low, tried on small ones with lower limits."""

import gc
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from PIL import ExifTags, Image

import vkbench
from vkbench import cache
from vkbench.cli import main
from vkbench.planner import survey
from vkbench.planner.candidates import candidates_for
from vkbench.planner.download import download_share
from vkbench.texture import strips
from vkbench.texture.codecs import astc
from vkbench.texture.containers import pictures
from vkbench.texture.containers.read import read_file
from vkbench.texture.containers.write import dds_bytes, ktx2_bytes
from vkbench.texture.encode import encode_picture
from vkbench.texture.formats import FORMATS
from vkbench.texture.psnr import psnr
from vkbench.texture.scoring import estimate
from vkbench.texture.scoring.cells import Cells
from vkbench.texture.scoring.visibility import Masking
from vkbench.texture.sources import mip_chain, mips
from vkbench.texture.sources.assets import Asset
from vkbench.texture.sources.levels import ComputedLevel, tiles_of, whole
from vkbench.texture.sources.source import builtin_source, load_picture, load_source
from vkbench.texture.storage import Storage
from vkbench.texture.texels import rgba
from vkbench.texture.texture import Texture

BUILTIN = Path(vkbench.__file__).parent / "texture" / "builtin"
SCALED_LIMITS = [
    (pictures, "MOST_TEXELS_COPIED"),
    (mip_chain, "MOST_TEXELS_HELD"),
    (strips, "BAND_TEXELS"),
    (estimate, "MOST_TEXELS_DETAILED"),
    (estimate, "MOST_CELLS_SORTED"),
    (estimate, "STAND_IN_CELLS"),
    (cache, "MOST_BYTES"),
]
TURNED = Image.Exif()
TURNED[ExifTags.Base.Orientation] = 6


@pytest.mark.parametrize(
    ("mode", "suffix", "options"),
    [
        *((mode, "png", {}) for mode in ("L", "LA", "P", "RGB", "RGBA")),
        *((mode, "jpg", {}) for mode in ("L", "RGB", "CMYK")),
        *((mode, suffix, {}) for mode in ("L", "RGB", "RGBA") for suffix in ("tga", "bmp", "tif")),
        ("RGBA", "tga", {"rle": True}),
        ("LA", "tga", {}),
        ("RGB", "tif", {"compression": "tiff_lzw"}),
        ("RGBA", "tif", {"compression": "tiff_lzw"}),
        ("RGB", "tif", {"exif": TURNED}),
        ("RGB", "png", {"transparency": (0, 0, 0)}),
        ("RGB", "png", {"exif": TURNED}),
        ("RGB", "jpg", {"exif": TURNED}),
    ],
)
def test_a_large_picture_is_read_as_a_small_one_is(mode, suffix, options, tmp_path, monkeypatch):
    path = tmp_path / f"leaves.{suffix}"
    Image.fromarray(builtin_source("leaves").signal()[:50, :70].copy()).convert(mode).save(path, **options)
    wanted = read_file(path).pixels
    monkeypatch.setattr(pictures, "MOST_TEXELS_COPIED", 0)
    assert np.array_equal(rgba(read_file(path).pixels), wanted)


def test_a_large_tiff_with_separate_planes_is_read(tmp_path, monkeypatch):
    pixels, path = builtin_source("coffee").signal()[:50, :70, :3], tmp_path / "planes.tif"
    planes = np.moveaxis(pixels, 2, 0).copy()
    path.write_bytes(imagecodecs.tiff_encode(planes, photometric="rgb", planarconfig="separate", compression="lzw"))
    monkeypatch.setattr(pictures, "MOST_TEXELS_COPIED", 0)
    assert np.array_equal(read_file(path).pixels[..., :3], pixels)


def test_a_choice_of_the_cells_stands_for_all(monkeypatch):
    source = builtin_source("coffee")
    fine = estimate.detail_table(source)
    monkeypatch.setattr(estimate, "MOST_TEXELS_DETAILED", 0)
    monkeypatch.setattr(estimate, "MOST_CELLS_SORTED", 0)
    monkeypatch.setattr(estimate, "STAND_IN_CELLS", 3000)
    coarse = estimate.detail_table(source)
    assert np.array_equal(coarse.table, fine.table[::4, ::4])
    for candidate in candidates_for(source, ["BC1_RGB_SRGB", "ASTC_5x5_SRGB"], half_size=False):
        cells = Cells(source, candidate, "fast")
        score = estimate.estimated_score(cells, source, coarse)
        assert score.is_estimate and 0.7 < download_share(cells, coarse) <= 1
        assert psnr(score.mean_square) == pytest.approx(psnr(estimate.exact_score(cells, source).mean_square), abs=0.4)


@pytest.mark.parametrize("name", ["coffee", "leaves", "gravel", "wear", "sunset"])
def test_computed_levels_are_those_that_are_held(name, monkeypatch):
    source = builtin_source(name)
    held = [source.level(level) for level in range(4)]
    monkeypatch.setattr(mip_chain, "MOST_TEXELS_HELD", 0)
    chain = mip_chain.MipChain(source.signal(), source.role, source.alpha, False)
    rows, columns = np.random.default_rng(0).integers(0, 16, (2, 30, 5))
    assert isinstance(chain.view(1), ComputedLevel)
    for level, wanted in enumerate(held):
        assert np.array_equal(whole(chain.view(level)), wanted)
        assert np.array_equal(tiles_of(chain.view(level), rows, columns[:, :4]), tiles_of(wanted, rows, columns[:, :4]))


@pytest.mark.parametrize("name", ["coffee", "leaves", "gravel"])
def test_bands_and_strips_leave_no_seams(name, monkeypatch):
    def facts():
        source = load_source(BUILTIN / f"{name}.png", keeps_hidden_colour=True)
        tables = [estimate.detail_table(source).table, *Masking(source)._variances]
        return (
            source.alpha,
            tables,
            [mips.resized(source.signal(), source.role, size) for size in ((300, 52), (8, 600))],
        )

    monkeypatch.setattr(strips, "STRIP_TEXELS", 1 << 30)
    wanted_alpha, wanted_tables, wanted_pictures = facts()
    monkeypatch.setattr(strips, "STRIP_TEXELS", 20_000)
    monkeypatch.setattr(strips, "BAND_TEXELS", 1)
    alpha, tables, resized = facts()
    assert alpha == wanted_alpha and all(map(np.array_equal, tables, wanted_tables))
    assert all(np.allclose(*pair, rtol=0, atol=2) for pair in zip(resized, wanted_pictures, strict=True))


@pytest.mark.parametrize("format", ["R8G8B8A8_SRGB", "B8G8R8A8_SRGB", "R16G16B16A16_SFLOAT", "R8_UNORM", "BC3_SRGB"])
@pytest.mark.parametrize("write", [dds_bytes, lambda texture: ktx2_bytes(texture, "colour")])
def test_a_picture_that_overwrites_its_files_texels_is_the_same(format, write, tmp_path):
    texture = encode_picture(builtin_source("leaves"), FORMATS[format], "fast", first_level=3)
    path = tmp_path / "leaves"
    path.write_bytes(write(replace(texture, storage=Storage("bgra"))))
    assert np.array_equal(load_picture(Asset(path)).signal(), load_source(path).signal())


@pytest.mark.parametrize(("name", "exports"), [("leaves.dds", False), ("leaves.tga", True)])
def test_a_cut_out_takes_few_bytes_for_each_texel(name, exports, tmp_path, monkeypatch):
    """With 2 GB in all, a picture of 16384x16384 may take 6.5 bytes a texel. The limits are scaled down with it."""
    side, path = 2048, tmp_path / name
    pixels = np.tile(builtin_source("leaves").signal(), (8, 8, 1))[:side, :side]
    if path.suffix == ".dds":
        levels = tuple(pixels[:: 1 << level, :: 1 << level].ravel() for level in range(side.bit_length()))
        path.write_bytes(dds_bytes(Texture(FORMATS["B8G8R8A8_SRGB"], side, side, levels, "")))
    else:
        Image.fromarray(pixels).save(path)
    overrides = tmp_path / "overrides.toml"
    overrides.write_text('["*"]\nrole = "colour"\nalpha = "cut-out"\nformats = ["bc1"]')
    options = {"target": "desktop", "overrides": overrides, "container": "dds"}
    vkbench.plan(BUILTIN / "leaves.png", **options, export=tmp_path / "first")  # This loads the code.
    for module, limit in SCALED_LIMITS:
        monkeypatch.setattr(module, limit, getattr(module, limit) // (16384 // side) ** 2)
    monkeypatch.setattr(strips, "STRIP_TEXELS", 1 << 13)
    monkeypatch.setattr(estimate, "BATCH_TEXELS", 1 << 13)
    monkeypatch.setattr(survey, "MOST_TEXELS_SHARING_MEMORY", 0)
    pool = ThreadPoolExecutor(1, strips.THREAD_NAME)
    monkeypatch.setattr(strips, "_pool", lambda _: pool)
    tracemalloc.start()
    try:
        vkbench.plan(path, **options, export=tmp_path / "out" if exports else None)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        pool.shutdown()
    assert 4 < peak / side**2 < 6.5


def test_large_pictures_are_surveyed_one_at_a_time(art, tmp_path, monkeypatch):
    measure, running, counts = survey._measure, [], []

    def counted(*arguments):
        running.append(None)
        counts.append(len(running))
        try:
            return measure(*arguments)
        finally:
            running.pop()

    monkeypatch.setattr(survey, "MOST_TEXELS_SHARING_MEMORY", 0)
    monkeypatch.setattr(survey, "_measure", counted)
    vkbench.plan(shutil.copytree(art / "wall", tmp_path / "wall"), target="desktop", effort="fast")
    assert counts == [1] * 4


def fail_as_astcenc_does(*_):
    raise astc.ASTCError("ASTCENC_ERR_OUT_OF_MEM")


@pytest.mark.parametrize(
    "failing",
    [(pictures, "_pillow_pixels", lambda _: np.empty(1 << 60, np.uint8)), (astc, "_new_context", fail_as_astcenc_does)],
)
def test_running_out_of_memory_is_one_line(failing, art, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(gc, "set_threshold", lambda _: None)
    monkeypatch.setattr(*failing)
    astc.free_idle_contexts()
    with pytest.raises(SystemExit, match="2"):
        main(["plan", str(shutil.copy(art / "glass.png", tmp_path)), "--target", "mobile"])
    assert capsys.readouterr().err.splitlines()[-1] == "vkbench: the host ran out of memory"
