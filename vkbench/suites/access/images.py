"""The working sets that the patterns read: a small picture, repeated over every layer and level."""

from dataclasses import dataclass
from functools import cache
from math import prod

import numpy as np

from vkbench.gpu.describe import PORTABILITY_SUBSET
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.resources import Image
from vkbench.gpu.transfer import upload_layers
from vkbench.kit.suite import Metrics, Params
from vkbench.reference.sampler_range import TexelRanges
from vkbench.texture.encode import encode_levels
from vkbench.texture.formats import Format
from vkbench.texture.texture import Texture, full_level_count, level_size
from vkbench.workloads.sampling.texture_parts import shared_texel_ranges, tiled
from vkbench.workloads.sampling.working_set import (
    ImageSet,
    layout,
    one_layer,
    require_room,
    texel_bytes,
    texel_count,
)

# The tile has a prime number of cells per side, so that an address which is wrong by a power of two reads other texels.
CELLS_PER_SIDE = 31
SMALLEST_CELL = 4
# A grain of this range leaves six of red's eight bits random.
GRAIN = 0.25
# A chain's red avoids this range round one half, which is wider than the step of a 4-bit channel.
RED_GAP = 0.1
# Minified lookups read level 2, and a device's LOD may be a little higher.
MIP_LEVELS = 4
# A larger picture is sent as a band, which the device repeats downwards. It is whole tiles in every level.
TILES_PER_BAND = 2 ** (MIP_LEVELS - 1)


def _cell_size(format: Format) -> tuple[int, int]:
    return max(format.block_height, SMALLEST_CELL), max(format.block_width, SMALLEST_CELL)


def _cells(format: Format, values: np.ndarray) -> np.ndarray:
    return np.kron(values, np.ones(_cell_size(format)))


@cache
def noisy_cells(format: Format) -> Texture:
    """Noise, since many GPUs compress a smooth picture without loss, and would then read fewer bytes.

    Red is cells with a coarse grain. Its bounds stay narrow in a large image, where those of pure noise do not.
    """
    random = np.random.default_rng(0)
    cells = _cells(format, random.uniform(0, 1 - GRAIN, (CELLS_PER_SIDE, CELLS_PER_SIDE)))
    noise = random.random((*cells.shape, 4), np.float32)
    noise[..., 0] = cells + GRAIN * noise[..., 0]
    return encode_levels(format, [noise])


@cache
def dark_and_bright(format: Format) -> Texture:
    """Noise whose red every decoder puts on the same side of one half. Blocks need flat cells for that."""
    random = np.random.default_rng(0)
    cells = _cells(format, random.integers(0, 2, (CELLS_PER_SIDE, CELLS_PER_SIDE)))
    if format.compressed:
        return encode_levels(format, [np.repeat(cells[..., None], 4, axis=2).astype(np.float32)])
    noise = random.random((*cells.shape, 4), np.float32)
    noise[..., 0] = noise[..., 0] * (1 - RED_GAP) + np.where(noise[..., 0] > 0.5, RED_GAP, 0)
    return encode_levels(format, [noise])


@dataclass(frozen=True)
class WorkingSet:
    tile: Texture
    shape: ImageSet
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
        return prod(self.shape)

    def metrics(self, gpu: Gpu) -> Metrics:
        per_texel, is_emulated = texel_bytes(gpu, self.tile.format)
        metrics: Metrics = {"working_set_bytes": round(self.texels * per_texel), "emulated": is_emulated}
        # Over Metal, a linear image in private memory may be an ordinary texture, and nothing tells whether it is.
        if self.linear and PORTABILITY_SUBSET in gpu.info.extensions:
            metrics["may_be_tiled"] = True
        return metrics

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
