"""What keeps the memory of very large pictures low, tried on small ones with lower limits."""

import gc
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

import vkbench
from vkbench.cli import main
from vkbench.planner import survey
from vkbench.planner.candidates import candidates_for
from vkbench.planner.download import download_share
from vkbench.texture.containers import pictures
from vkbench.texture.containers.read import read_file
from vkbench.texture.psnr import psnr
from vkbench.texture.scoring import cells as cells_module
from vkbench.texture.scoring import estimate
from vkbench.texture.scoring.cells import Cells
from vkbench.texture.sources.source import builtin_source
from vkbench.texture.texels import rgba

TURNED = Image.Exif()
TURNED[ExifTags.Base.Orientation] = 6


@pytest.mark.parametrize(
    ("mode", "suffix", "options"),
    [
        *((mode, "png", {}) for mode in ("L", "LA", "P", "RGB", "RGBA")),
        *((mode, "jpg", {}) for mode in ("L", "RGB", "CMYK")),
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
def test_tiles_are_halved_as_the_whole_picture_is(name, monkeypatch):
    source, half = builtin_source(name), cells_module.Candidate(None, None, 1)
    rows, columns = np.random.default_rng(0).integers(0, 64, (2, 30, 5))
    wanted = half.tiles_for(source)(rows, columns[:, :4])
    monkeypatch.setattr(cells_module, "MOST_TEXELS_HALVED_WHOLE", 0)
    assert np.array_equal(half.tiles_for(source)(rows, columns[:, :4]), wanted)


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


def test_running_out_of_memory_is_one_line(art, monkeypatch, capsys):
    monkeypatch.setattr(gc, "set_threshold", lambda _: None)
    monkeypatch.setattr(pictures, "_pillow_pixels", lambda _: np.empty(1 << 60, np.uint8))
    with pytest.raises(SystemExit, match="2"):
        main(["plan", str(art / "glass.png"), "--target", "desktop"])
    assert capsys.readouterr().err.splitlines()[-1] == "vkbench: the host ran out of memory"
