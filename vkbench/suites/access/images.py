"""The working sets that the patterns read: a small picture, repeated over every layer and level."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.resources import Image
from vkbench.gpu.transfer import upload_layers
from vkbench.reference.sampler_range import TexelRanges
from vkbench.suites.base import Params
from vkbench.texture.encode import encode_levels
from vkbench.texture.formats import Format
from vkbench.texture.image import Texture, full_level_count, level_size
from vkbench.workloads.sampling.texture_parts import shared_texel_ranges, tiled
from vkbench.workloads.sampling.working_set import (
    Layout,
    layout,
    one_layer,
    require_room,
    texel_bytes,
    texel_count,
)

# The tile has a prime number of cells per side, so that an address which is wrong by a power of two reads other texels.
CELLS_PER_SIDE = 31
SMALLEST_CELL = 4
# Minified lookups read level 2, and a device's LOD may be a little higher.
MIP_LEVELS = 4
# A larger picture is sent as a band, which the device repeats downwards. It is whole tiles in every level.
TILES_PER_BAND = 2 ** (MIP_LEVELS - 1)


def _cell_size(format: Format) -> tuple[int, int]:
    return max(format.block_height, SMALLEST_CELL), max(format.block_width, SMALLEST_CELL)


@cache
def grained_cells(format: Format) -> Texture:
    """Cells of random colours with a faint grain: the bounds are narrow within a cell, and a wrong cell stands out."""
    random = np.random.default_rng(0)
    cells = np.kron(random.uniform(0.1, 0.9, (CELLS_PER_SIDE, CELLS_PER_SIDE, 4)), np.ones((*_cell_size(format), 1)))
    return encode_levels(format, [(cells + random.uniform(-0.04, 0.04, (*cells.shape[:2], 1))).astype(np.float32)])


@cache
def black_and_white(format: Format) -> Texture:
    """Random black and white cells, which every decoder puts on the same side of one half."""
    bits = np.random.default_rng(0).integers(0, 2, (CELLS_PER_SIDE, CELLS_PER_SIDE, 1))
    cells = np.kron(bits, np.ones((*_cell_size(format), 4), np.float32)).astype(np.float32)
    return encode_levels(format, [cells])


@dataclass(frozen=True)
class WorkingSet:
    tile: Texture
    shape: Layout
    linear: bool
    levels: int = 1

    @classmethod
    def of(cls, gpu: Gpu, tile: Texture, params: Params, quick: bool, stride: int = 1) -> "WorkingSet":
        per_texel, _ = texel_bytes(gpu, tile.format)
        texels = texel_count(params["working_set"], per_texel, gpu.info, quick)
        require_room(gpu.info, texels * per_texel)
        linear = params["tiling"] == "linear"
        # A device need not offer layers in a linear image, and hardly any does.
        shape = one_layer(texels) if linear else layout(params["working_set"], per_texel, gpu.info, quick, stride)
        levels = min(full_level_count(shape.width, shape.height), MIP_LEVELS) if params.get("mips") == "on" else 1
        return cls(tile, shape, linear, levels)

    @property
    def texels(self) -> int:
        return self.shape.width * self.shape.height * self.shape.layers * self.shape.images

    def _first_block_rows(self) -> list[range]:
        """Where odd and even layers start in the tile, level by level, so that a wrong layer or level shows."""
        rows_per_cell = _cell_size(self.tile.format)[0] // self.tile.format.block_height
        return [
            range(parity * rows_per_cell, 2 * self.levels * rows_per_cell, 2 * rows_per_cell)
            for parity in range(min(self.shape.layers, 2))
        ]

    def upload(self, scope: Scope) -> list[Image]:
        width, height, layers, images = self.shape
        band = min(height, TILES_PER_BAND * self.tile.height)
        pictures = []
        for rows in self._first_block_rows():
            levels = (
                tiled(self.tile, *level_size(width, band, level), row).levels[0] for level, row in enumerate(rows)
            )
            pictures.append(Texture(self.tile.format, width, band, tuple(levels), self.tile.encoder))
        return [upload_layers(scope, pictures, layers, height=height, linear=self.linear) for _ in range(images)]

    def layer_ranges(self) -> list[TexelRanges]:
        whole, block = shared_texel_ranges(self.tile), self.tile.format.block_height
        return [whole.tiled(*self.shape[:2], *(row * block for row in rows)) for rows in self._first_block_rows()]
