"""BC4, BC5 and BC3's alpha against a search of every pair of endpoints."""

from functools import cache

import numpy as np
import pytest

from vkbench.texture.codecs.blocks import column_of_tiles, tiles
from vkbench.texture.decode import decode
from vkbench.texture.encode import encode_levels
from vkbench.texture.formats import FORMATS
from vkbench.texture.sources.source import builtin_source

COUNT = 96


def of_few_values(random, count):
    return np.take_along_axis(random.integers(0, 255, (COUNT, count)), random.integers(0, count, (COUNT, 16)), 1)


CONTENTS = {
    "flat": lambda random: random.integers(0, 240, (COUNT, 1)) + random.integers(0, 12, (COUNT, 16)),
    "noisy": lambda random: random.normal(128, 40, (COUNT, 16)),
    "clipped": lambda random: np.where(random.random((COUNT, 16)) < 0.3, 0, random.normal(150, 8, (COUNT, 16))),
    "three values": lambda random: of_few_values(random, 3),
    "noisy edges": lambda random: of_few_values(random, 2) + random.normal(0, 2, (COUNT, 16)),
    "roughness": lambda random: random.choice(tiles(builtin_source("wear").signal())[..., 0], COUNT),
}


@cache
def squared_errors(top):
    """Of each value from 0 to `top`, in the palette of each pair of endpoints."""
    first, second = np.indices((top + 1, top + 1), np.float32).reshape(2, -1, 1)
    eight = first + (second - first) * np.linspace(0, 1, 8, dtype=np.float32)
    six = first + (second - first) * np.linspace(0, 1, 6, dtype=np.float32)
    palettes = np.where(first > second, eight, np.hstack([six, 0 * first, 0 * first + top])).T.copy()
    return np.array([np.square(palettes - value).min(axis=0) for value in range(top + 1)])


@pytest.mark.parametrize("content", CONTENTS)
@pytest.mark.parametrize(("name", "channel"), [("BC4_UNORM", 0), ("BC5_SNORM", 1), ("BC3_UNORM", 3)])
def test_within_a_tenth_of_a_decibel_of_an_exhaustive_search(name, channel, content):
    top, offset = (254, 127) if name.endswith("SNORM") else (255, 0)
    codes = CONTENTS[content](np.random.default_rng(1)).clip(0, top).astype(int)
    picture = np.zeros((4 * COUNT, 4, 4), np.float32)
    picture[..., channel] = (column_of_tiles(codes[..., None])[..., 0] - offset) / (top - offset)
    error = (decode(encode_levels(FORMATS[name], [picture])) - picture)[..., channel] * (top - offset)
    least = sum(squared_errors(top)[block].sum(axis=0).min() for block in codes)
    assert -0.01 < 10 * np.log10(np.square(error).sum() / least) < 0.1
