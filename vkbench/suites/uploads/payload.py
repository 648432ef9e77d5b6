"""The textures that a case uploads, and what a sampler must find in them."""

import time
from dataclasses import replace
from functools import cached_property

import numpy as np

from vkbench.gpu.commands import Piece
from vkbench.gpu.transfer import COPY_ALIGNMENT
from vkbench.reference.precision import Precision
from vkbench.reference.sampler_range import defined_range, texel_ranges
from vkbench.texture.decode import map_stored
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.texels import quantise
from vkbench.texture.texture import Texture, chain_bytes, level_size

MOST_TEXTURES = 128
# The texels that are read back fill a picture of this size, in which each texture has the same number of rows.
READ_WIDTH, LEAST_READ_ROWS = 64, 128
# A texture is made of squares of this many blocks a side, each cut from the picture at a place of its own.
PATCH_BLOCKS = 64
UNPACKINGS, UNPACKING_SECONDS = 3, 0.2


def texture_count(format: Format, size: tuple[int, int], levels: int, batch_bytes: int) -> int:
    """How many textures are uploaded together, since one tile would be too quick to time."""
    return min(max(batch_bytes // chain_bytes(format, *size, range(levels)), 1), MOST_TEXTURES)


def patchwork(picture: Texture, size: tuple[int, int], levels: int, seed: int) -> Texture:
    """A texture of the picture's real blocks. It repeats nowhere, so a block that is copied to a wrong place shows."""
    random, format, source = np.random.default_rng(seed), picture.format, picture.blocks(0)
    wrapped = np.pad(source, ((0, PATCH_BLOCKS), (0, PATCH_BLOCKS), (0, 0)), "wrap")

    def level(index: int) -> np.ndarray:
        columns, rows = format.blocks(*level_size(*size, index))
        blocks = np.empty((rows, columns, format.block_bytes), np.uint8)
        for top in range(0, rows, PATCH_BLOCKS):
            for left in range(0, columns, PATCH_BLOCKS):
                patch = blocks[top : top + PATCH_BLOCKS, left : left + PATCH_BLOCKS]
                y, x = random.integers(source.shape[:2])
                patch[:] = wrapped[y : y + patch.shape[0], x : x + patch.shape[1]]
        return blocks.ravel()

    return Texture(format, *size, tuple(map(level, range(levels))), picture.encoder)


def can_unpack(format: Format) -> bool:
    """Whether the format is compressed, and RGBA8 can hold its range of values."""
    return format.compressed and format.numeric in ("unorm", "srgb")


def unpacked(texture: Texture) -> tuple[Texture, float]:
    """The texture as RGBA8, and the nanoseconds that decoding it takes on all cores."""

    def level(index: int) -> np.ndarray:
        return np.concatenate(map_stored(texture, index, lambda _rows, stored: quantise(stored, np.uint8).ravel()))

    level(len(texture.levels) - 1)  # The first call loads the decoder.
    times: list[int] = []
    while len(times) < UNPACKINGS and sum(times) < UNPACKING_SECONDS * 1e9:
        started = time.perf_counter_ns()
        levels = tuple(map(level, range(len(texture.levels))))
        times.append(time.perf_counter_ns() - started)
    return replace(texture, format=FORMATS[f"R8G8B8A8_{texture.format.numeric.upper()}"], levels=levels), min(times)


class Payload:
    """Textures that are alike in format, size and levels, packed end to end as a staging buffer holds them."""

    def __init__(self, textures: list[Texture], unpack_ns: float | None = None) -> None:
        self.textures, self.unpack_ns = textures, unpack_ns
        first = textures[0]
        self.format, self.size, self.levels = first.format, first.level_size(0), len(first.levels)
        self.texture_bytes = sum(level.size for level in first.levels)
        self.rows_each = max(LEAST_READ_ROWS // len(textures), 1)
        sizes = [-(-level.size // COPY_ALIGNMENT) * COPY_ALIGNMENT for level in first.levels] * len(textures)
        *starts, self.packed_bytes = np.cumsum([0, *sizes]).tolist()
        self.pieces = [
            [Piece(starts[index * self.levels + level], level) for level in range(self.levels)]
            for index in range(len(textures))
        ]

    def packed(self) -> np.ndarray:
        data = np.zeros(self.packed_bytes, np.uint8)
        for texture, pieces in zip(self.textures, self.pieces, strict=True):
            for level, piece in zip(texture.levels, pieces, strict=True):
                data[piece.offset : piece.offset + level.size] = level
        return data

    @cached_property
    def _texels_read(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The level, the size of that level and the texel that each pixel reads, a row of pixels for each texture."""
        shape = len(self.textures), self.rows_each * READ_WIDTH
        levels = np.broadcast_to(np.arange(shape[1]) % self.levels, shape)
        sizes = np.maximum(np.array(self.size) >> levels[..., None], 1)
        return levels, sizes, np.random.default_rng(0).integers(sizes)

    def places(self) -> np.ndarray:
        """The buffer of uploads/read_back.frag. Each place is a texel's centre."""
        levels, sizes, texels = self._texels_read
        return np.dstack([(texels + 0.5) / sizes, levels, np.zeros_like(levels)]).astype(np.float32)

    @cached_property
    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The bounds of the picture that is read back. Only the blocks that it reads are decoded, as one column."""
        format, (levels, _, texels) = self.format, self._texels_read
        block, within = np.divmod(texels, (format.block_width, format.block_height))
        blocks = np.empty((*levels.shape, format.block_bytes), np.uint8)
        for index, texture in enumerate(self.textures):
            for level in range(self.levels):
                columns, rows = block[index, level :: self.levels].T
                blocks[index, level :: self.levels] = texture.blocks(level)[rows, columns]
        column = Texture(format, format.block_width, levels.size * format.block_height, (blocks.ravel(),), "")
        ranges = texel_ranges(column, filtered=False).texels[1:]
        ranges = ranges.reshape(levels.size, format.block_height, format.block_width, 2, 4)
        x, y = within.reshape(-1, 2).T
        pairs = ranges[np.arange(levels.size), y, x].reshape(-1, READ_WIDTH, 2, 4)
        return defined_range(pairs, Precision(0, 0))
