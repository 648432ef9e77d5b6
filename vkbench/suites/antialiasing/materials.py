"""The pictures on the floor, the foliage and the fence."""

from dataclasses import dataclass
from functools import cache, lru_cache
from math import log2
from typing import NamedTuple, Self

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.suites.antialiasing.stage import Card
from vkbench.texture.encode import encode, encode_levels, encode_picture
from vkbench.texture.formats import FORMATS
from vkbench.texture.sources.alpha_use import USUAL_CUTOFF
from vkbench.texture.sources.source import Source, builtin_source
from vkbench.texture.storage import PLAIN
from vkbench.texture.texture import Texture, full_level_count
from vkbench.workloads.scene.renderer import within_limit

PLAIN_FORMAT = FORMATS["R8G8B8A8_SRGB"]
FENCE_TEXELS, FENCE_WIRE_SHARE, FENCE_COLOUR = 64, 0.17, (0.03, 0.035, 0.03)
# Alpha to coverage steepens alpha by at least this, so that a filter's rounding leaves clear texels without coverage.
LEAST_GAIN = 1.25


class CutOut(NamedTuple):
    texture: Texture
    cutoff: float
    """The alpha test keeps an alpha of at least this."""
    address: str

    def lod(self, card: Card) -> float:
        return log2(max(card.uv_per_pixel * (self.texture.width, self.texture.height)))

    def gain(self, card: Card) -> float:
        """The factor on alpha that keeps a magnified outline one pixel wide under alpha to coverage."""
        return max(2 ** -self.lod(card), LEAST_GAIN * 0.5 / min(self.cutoff, 1 - self.cutoff))


@cache
def fence() -> CutOut:
    """One mesh of a chain-link fence."""
    across = (np.arange(FENCE_TEXELS) + 0.5) / FENCE_TEXELS
    from_wire = np.minimum(*(np.abs((across[:, None] + slope * across) % 1 - 0.5) for slope in (1, -1)))
    picture = np.empty((FENCE_TEXELS, FENCE_TEXELS, 4), np.float32)
    picture[..., :3], picture[..., 3] = FENCE_COLOUR, from_wire < FENCE_WIRE_SHARE / 2
    sides = (FENCE_TEXELS >> level for level in range(full_level_count(FENCE_TEXELS, FENCE_TEXELS)))
    levels = [picture.reshape(side, -1, side, FENCE_TEXELS // side, 4).mean(axis=(1, 3)) for side in sides]
    return CutOut(encode_levels(PLAIN_FORMAT, levels), USUAL_CUTOFF, "repeat")


class Picture(NamedTuple):
    source: Source
    texture: Texture

    @property
    def top_level(self) -> int:
        """The source's level that the texture starts from."""
        source, texture = self.source, self.texture
        return full_level_count(source.width, source.height) - full_level_count(texture.width, texture.height)


@lru_cache(maxsize=2)
def _builtin(name: str) -> Picture:
    return Picture(builtin_source(name), encode(builtin_source(name), PLAIN_FORMAT))


@dataclass(frozen=True)
class Materials:
    floor: Picture
    foliage: Picture

    @classmethod
    @lru_cache(maxsize=1)
    def with_picture(cls, source: Source, texture: Texture) -> Self:
        """A picture with opacity is the foliage, and any other is the floor. A built-in picture is the other one."""
        if texture.storage != PLAIN:
            # The shaders draw texels as they are stored, so a flipped or swizzled file is encoded anew.
            texture = encode_picture(source, texture.format, "fast")
        picture = Picture(source, within_limit(texture))
        if not source.opacity:
            return cls(picture, _builtin("leaves"))
        if texture.format.numeric != "srgb" or texture.format.channels < 4:
            raise UnsupportedError(f"foliage needs an sRGB format with alpha, and {texture.format.name} is not one")
        return cls(_builtin("coffee"), picture)

    @property
    def foliage_size(self) -> tuple[int, int]:
        return self.foliage.texture.width, self.foliage.texture.height

    @property
    def cut_outs(self) -> tuple[CutOut, CutOut]:
        """The cut-outs, by their `Kind`."""
        cutoff = self.foliage.source.alpha.cutoff or USUAL_CUTOFF
        return CutOut(self.foliage.texture, min(max(cutoff, 1 / 255), 254 / 255), "clamp"), fence()
