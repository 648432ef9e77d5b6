"""The mips of a black and white checker, which show at once whether light or sRGB bytes were averaged."""

from typing import NamedTuple

import numpy as np

from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.measure.meter import draw_untimed
from vkbench.gpu.transfer import download_later, upload_buffer
from vkbench.reference.raster import pixel_grid
from vkbench.reference.resolve import as_read, stored_values
from vkbench.reference.sampler import pyramid, sample
from vkbench.suites.mipmaps.chain import Chain
from vkbench.suites.mipmaps.reference import top_values
from vkbench.texture.encode import encode_levels
from vkbench.texture.formats import Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.texture import Texture
from vkbench.workloads.scene.floor import Camera, Projection, coordinates, quad_gradients

SIDE = 8
FLOOR_VIEW = Projection(Camera(tilt=30.0), (320, 180))
# In these rows of the floor's picture, every pixel covers more than two texels.
FAR_ROWS = slice(0, 16)
MEAN_LIGHT = 0.5


class Level(NamedTuple):
    """A level that the device made."""

    texels: np.ndarray
    """Its download, as (rows, columns, bytes)."""
    values: np.ndarray
    """Its stored values."""


class Checker(NamedTuple):
    top: Texture
    made: list[Level]

    @classmethod
    def made_by(cls, gpu: Gpu, method: str, format: Format) -> "Checker":
        picture = np.ones((SIDE, SIDE, 4), np.float32)
        picture[..., :3] = np.indices((SIDE, SIDE)).sum(axis=0)[..., None] % 2
        top = encode_levels(format, [picture])
        with Scope(gpu) as scope:
            chain = Chain(scope, method, format, (SIDE, SIDE), upload_buffer(scope, top.levels[0]))
            draw_untimed(chain.replica().passes, chain.levels[0])
            downloads = [download_later(gpu, level) for level in chain.levels[1:]]
        return cls(top, levels_below(top, [download() for download in downloads]))

    @property
    def grey(self) -> int:
        """The mean code, of 255, in the first level that was made."""
        return round(255 * float(np.nan_to_num(self.made[0].values[..., 0]).clip(0, 1).mean()))

    @property
    def is_unfiltered(self) -> bool:
        """Whether the first level that was made is black or white. Only alpha tells that from an unwritten one."""
        values = self.made[0].values
        return self.top.format.channels == 4 and bool(np.isin(values, (0, 1)).all() and values[..., 3].all())

    def floor(self) -> np.ndarray:
        """A floor with this texture in linear light, through a trilinear sampler that magnifies sharply."""
        stored = [top_values(self.top), *(level.values for level in self.made)]
        levels = [as_read(self.top.format, values) for values in stored]
        width, height = FLOOR_VIEW.size
        pixels, texture_map = pixel_grid(width, height), FLOOR_VIEW.texture_map((SIDE, SIDE))
        uv, gradients = coordinates(texture_map, pixels + 0.5), quad_gradients(texture_map, pixels)
        return sample(pyramid(levels), SamplerState(mag_filter="nearest"), uv, gradients).reshape(height, width, 4)


def levels_below(top: Texture, downloads: list[np.ndarray]) -> list[Level]:
    shaped = [data.reshape(*top.level_size(level)[::-1], -1) for level, data in enumerate(downloads, 1)]
    return [Level(texels, stored_values(top.format, texels)) for texels in shaped]


def far_brightness(floor: np.ndarray) -> float:
    """The light of the far floor, as a percentage of the checker's own."""
    return 100 * float(floor[FAR_ROWS, :, 0].mean()) / MEAN_LIGHT
