"""What the frames hold: layers of bands that repeat a small picture, on the device and in the reference."""

import struct
from functools import cache
from typing import NamedTuple

import numpy as np

from vkbench.gpu.commands import Commands
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Pass
from vkbench.gpu.pipelines import Bound, Raster, Target, graphics_pipeline
from vkbench.gpu.resources import sampler
from vkbench.gpu.transfer import upload_texture
from vkbench.suites.passes.designs import RGBA8
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.sources.source import builtin_source
from vkbench.texture.texels import rgba, to_float
from vkbench.texture.texture import Texture

CONTENTS = ("noise", "flat", "photo")
# These two are also in passes/layer.glsl.
BAND_ROWS, CONTENT_SIDE = 32, 256
BAND_VERTICES = 6
# Some drivers for tile-based GPUs draw straight to memory when a pass has only a few draws, unlike a game's.
LEAST_DRAWS = 8
SHADER_VARIANTS = {1: "one", 2: "two", 4: "four"}


@cache
def content_texels(content: str) -> np.ndarray:
    """The picture that a layer repeats, as uint8 RGBA. `flat` has one colour in each square of a band's height."""
    if content == "photo":
        return np.ascontiguousarray(rgba(builtin_source("coffee").signal()[:CONTENT_SIDE, -CONTENT_SIDE:]))
    cell = BAND_ROWS if content == "flat" else 1
    cells = np.random.default_rng(0).integers(0, 256, (CONTENT_SIDE // cell, CONTENT_SIDE // cell, 4), np.uint8)
    return cells.repeat(cell, axis=0).repeat(cell, axis=1)


class Layer(NamedTuple):
    shift: tuple[int, int]
    depths: tuple[float, float]
    """The depths of the even and of the odd bands."""
    rows: range = range(BAND_ROWS)
    """The rows of each band that are covered."""
    gain: float = 1.0

    def colors(self, content: str, location: int = 0) -> np.ndarray:
        """What the shader writes to an attachment, over one repeat of the picture."""
        x, y = self.shift[0] + 2 * BAND_ROWS * location, self.shift[1]
        return np.float32(self.gain) * to_float(np.roll(content_texels(content), (-y, -x), axis=(0, 1)))

    @property
    def covers(self) -> np.ndarray:
        """Whether each row of the picture is covered, as (rows, 1, 1)."""
        return np.isin(np.arange(CONTENT_SIDE) % BAND_ROWS, self.rows)[:, None, None]

    @property
    def row_depths(self) -> np.ndarray:
        return np.array(self.depths, np.float32)[np.arange(CONTENT_SIDE) // BAND_ROWS % 2, None, None]


# What an attachment holds from the frame before. It is behind all other layers.
PREVIOUS = Layer((0, 0), (0.9, 0.8))
CLEARING = Layer((0, 0), (1.0, 1.0), gain=0.0)
# Each of these is in front in every second band, so only a depth test gives the right picture.
FIRST, SECOND = Layer((32, 96), (0.3, 0.6)), Layer((128, 160), (0.45, 0.15))


class Painter:
    def __init__(self, scope: Scope, target: Target, content: str, raster: Raster) -> None:
        gpu, texels = scope.gpu, content_texels(content).ravel()
        texture = Texture(RGBA8, CONTENT_SIDE, CONTENT_SIDE, (texels,), "")
        image = scope.borrow(("content", content), lambda owner: upload_texture(owner, texture))
        fragment = f"passes/content.{SHADER_VARIANTS[target.locations]}.frag"
        pipeline = graphics_pipeline(gpu, target, "passes/bands.vert", fragment, ("texture",), raster=raster)
        self.bound = Bound(scope, pipeline, [(image.view(), sampler(scope, SamplerState("nearest")))])
        self._target, self._height = target, target.color.height

    def draw(self, commands: Commands, *layers: Layer) -> None:
        """Record the draws, inside a render pass."""
        bands = -(-self._height // BAND_ROWS)
        per_draw = max(bands // LEAST_DRAWS, 1)
        for shift, depths, rows, gain in layers:
            commands.bind(self.bound, struct.pack("=4i4f", *shift, rows.start, rows.stop, *depths, gain, self._height))
            for first in range(0, bands, per_draw):
                commands.draw(BAND_VERTICES * min(per_draw, bands - first), BAND_VERTICES * first)

    def untimed_pass(self, name: str, layer: Layer) -> Pass:
        def record(commands: Commands, _repeat: int) -> None:
            with commands.render(self._target, [self.bound]):
                self.draw(commands, layer)

        return Pass(name, record, counted=False)
