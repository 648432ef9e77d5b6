"""The ways in which GPUs lay out a sampled image in memory.

Padding grows in steps, so sizes between recorded allocations cannot be interpolated. `scripts/record-allocations`
instead finds, for each GPU and format, the layout here that reproduces what the driver answers.
"""

from collections.abc import Iterator
from itertools import product

import msgspec

from vkbench.hardware.images import ImageShape
from vkbench.texture.formats import FORMATS

PAGE, SMALL_TILE, MEDIUM_TILE, LARGE_TILE = 4096, 4096, 16384, 65536


def _covering(size: int, unit: int) -> int:
    return -(-size // unit)


def _padded(size: int, unit: int) -> int:
    return _covering(size, unit) * unit


def _power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()


def _halved(size: int, times: int) -> int:
    return max(size >> times, 1)


def _flat_tile(tile_bytes: int, block_bytes: int) -> tuple[int, int]:
    """The columns and rows of blocks in a tile that is square, or twice as wide as it is high."""
    bits = (tile_bytes // block_bytes).bit_length() - 1
    return 1 << (bits + 1) // 2, 1 << bits // 2


class _Layout(msgspec.Struct, frozen=True, tag=True, tag_field="layout", omit_defaults=True):
    pass


class PowersOfTwo(_Layout, frozen=True):
    """Each side is padded to a power of two, and each layer to a page."""

    def bytes(self, shape: ImageShape) -> int:
        width, height, depth = map(_power_of_two, (shape.width, shape.height, shape.depth))
        least = 4 if shape.depth > 1 else 1
        levels = shape._replace(width=width, height=height, depth=depth).level_blocks()
        blocks = sum(max(columns, least) * max(rows, least) * max(slices, least) for columns, rows, slices in levels)
        return _padded(blocks * FORMATS[shape.format].block_bytes, PAGE) * shape.layers


class ShrinkingTiles(_Layout, frozen=True):
    """Tiles are 64 bytes wide. Their 8 to 256 rows and 1 to 32 slices shrink to fit each level."""

    def bytes(self, shape: ImageShape) -> int:
        block_bytes, layer, largest_tile = FORMATS[shape.format].block_bytes, 0, 0
        for columns, rows, slices in shape.level_blocks():
            tile_rows, tile_slices = min(max(_power_of_two(rows), 8), 256), min(_power_of_two(slices), 32)
            largest_tile = max(largest_tile, 64 * tile_rows * tile_slices)
            layer += _padded(columns * block_bytes, 64) * _padded(rows, tile_rows) * _padded(slices, tile_slices)
        return _padded(_padded(layer, largest_tile) * shape.layers, PAGE)


class MipTail(_Layout, frozen=True):
    """The smallest levels share one tile. A larger tile is preferred while it takes at most half as much again."""

    def bytes(self, shape: ImageShape) -> int:
        block_bytes, (columns, rows, slices) = FORMATS[shape.format].block_bytes, shape.level_blocks()[0]
        # These levels are halved in blocks, and not in texels.
        levels = [(_covering(columns, 1 << level), _covering(rows, 1 << level)) for level in range(shape.levels)]
        sizes = [self._tiled(levels, slices, block_bytes, tile_bytes) for tile_bytes in (SMALL_TILE, LARGE_TILE)]
        if rows == 1:
            sizes.insert(0, sum(_padded(columns * block_bytes, 256) for columns, _ in levels) * slices)
        chosen = sizes[0]
        for size in sizes[1:]:
            if size <= 1.5 * chosen:
                chosen = size
        return chosen * shape.layers

    @staticmethod
    def _tiled(levels: list[tuple[int, int]], slices: int, block_bytes: int, tile_bytes: int) -> int:
        if slices == 1:
            (width, height), depth = _flat_tile(tile_bytes, block_bytes), 1
            tail_width, tail_height, tail_levels = width // 2, height, 8 if tile_bytes == SMALL_TILE else 12
        else:
            width, height, depth = {1: (16, 8, 8), 2: (8, 8, 8), 4: (8, 8, 4), 8: (8, 4, 4), 16: (4, 4, 4)}[block_bytes]
            if tile_bytes == SMALL_TILE:
                height, depth = 2 * height, 2 * depth
                tail_width, tail_height, tail_levels = width, height // 2, 5
            else:
                width, height, depth = 4 * width, 4 * height, 4 * depth
                tail_width, tail_height, tail_levels = width // 2, height, 10
        tiles = 0
        for level, (columns, rows) in enumerate(levels):
            tiles += _covering(columns, width) * _covering(rows, height)
            if columns <= tail_width and rows <= tail_height and len(levels) - level <= tail_levels:
                break
        return tiles * _covering(slices, depth) * tile_bytes


class PageTiles(_Layout, frozen=True):
    """Tiles of 16 KiB hold the large levels, and the rest are padded to powers of two."""

    compresses: bool = False
    """Whether an image of at least 16x16 has metadata for lossless compression."""

    def bytes(self, shape: ImageShape) -> int:
        layer, layers = self._layer(shape), shape.layers * shape.depth
        if not self.compresses or min(shape.width, shape.height) < 16:
            return _padded(layer, MEDIUM_TILE) * layers
        width, height = _padded(shape.width, 16), _padded(shape.height, 16)
        levels = range(min(shape.levels, (max(width, height) // 16).bit_length()))
        cells = (
            _halved(_power_of_two(width) // 16, level) * _halved(_power_of_two(height) // 16, level) for level in levels
        )
        metadata = sum(_padded(8 * count, 128) for count in cells)
        return (metadata + (_padded(layer, MEDIUM_TILE) if layers > 1 else layer)) * layers

    @staticmethod
    def _layer(shape: ImageShape) -> int:
        format = FORMATS[shape.format]
        width, height = _padded(shape.width, format.block_width), _padded(shape.height, format.block_height)
        levels = shape._replace(width=width, height=height).level_blocks()
        tile_columns, tile_rows = _flat_tile(MEDIUM_TILE, format.block_bytes)
        across, down = _covering(levels[0][0], tile_columns), _covering(levels[0][1], tile_rows)
        total = 0
        for level, (columns, rows, _) in enumerate(levels):
            if columns < tile_columns or rows < tile_rows:
                if format.compressed:
                    columns, rows = (_halved(_power_of_two(side), level) for side in levels[0][:2])
                columns, rows = _power_of_two(columns), _power_of_two(rows)
                blocks = (_halved(columns, below) * _halved(rows, below) for below in range(shape.levels - level))
                return total + sum(_padded(count * format.block_bytes, 128) for count in blocks)
            # A side that did not halve evenly gets one more line of tiles.
            more_across, more_down = min(across % (1 << level), 1), min(down % (1 << level), 1)
            edges = more_across * (down >> level) + more_down * (across >> level) + more_across * more_down
            total += ((across * down >> 2 * level) + edges) * MEDIUM_TILE
        return total


class PaddedRows(_Layout, frozen=True):
    """Every level's rows are padded to whole tiles. A level that is too narrow for tiles has no padding below it."""

    tile_row_bytes: int
    tile_rows: int
    narrow_in_blocks: bool
    """Whether a level is too narrow under 16 blocks, and not under 16 texels."""
    metadata_cell: tuple[int, int] | None = None
    """The texels that a byte of metadata for lossless compression stands for."""
    compresses_narrow_levels: bool = False

    def bytes(self, shape: ImageShape) -> int:
        format, levels = FORMATS[shape.format], shape.level_blocks()
        least_width = 16 * format.block_width if self.narrow_in_blocks else 16
        is_tiled = shape.width >= least_width
        cell = self.metadata_cell if is_tiled and (shape.depth == 1 or shape.levels == 1) else None
        unit = self.tile_row_bytes if is_tiled else 64 * format.block_bytes
        top_pitch = _padded(levels[0][0] * format.block_bytes, unit)
        tiled_levels = (shape.width // least_width).bit_length()
        if cell and self.compresses_narrow_levels:
            tiled_levels = shape.levels
        pitches = [_padded(_halved(top_pitch, level), unit) for level in range(shape.levels)]
        heights = [
            _padded(rows, self.tile_rows) if level < tiled_levels else rows for level, (_, rows, _) in enumerate(levels)
        ]
        heights[-1] = _padded(heights[-1], 4)
        sizes = [pitch * rows for pitch, rows in zip(pitches, heights, strict=True)]
        if shape.depth > 1:
            sizes = [size * slices for size, (_, _, slices) in zip(self._slices(pitches, sizes), levels, strict=True)]
        if cell:
            for level in range(min(tiled_levels, shape.levels)):
                sizes[level] = _padded(sizes[level], PAGE) + self._metadata(shape, cell, level)
        return _padded(sum(sizes), PAGE) * shape.layers

    @staticmethod
    def _slices(pitches: list[int], needed: list[int]) -> Iterator[int]:
        """A volume's slices shrink by four with each level until that fails once, and then keep their size."""
        size, is_shrinking = _padded(needed[0], PAGE), True
        yield size
        for above, pitch, least in zip(pitches, pitches[1:], needed[1:], strict=False):
            if is_shrinking:
                size //= 4
                if 2 * pitch != above or size < least:
                    size, is_shrinking = least, False
                if size % PAGE:
                    size, is_shrinking = _padded(size, PAGE), False
            yield size

    @staticmethod
    def _metadata(shape: ImageShape, cell: tuple[int, int], level: int) -> int:
        width, height, row_unit = shape.width, shape.height, 16
        if shape.levels > 1:
            width, height, row_unit = _power_of_two(width), _power_of_two(height), 64
        columns, rows = _halved(_covering(width, cell[0]), level), _halved(_covering(height, cell[1]), level)
        return _padded(_padded(columns, 64) * _padded(rows, row_unit), PAGE) * shape.depth


class OneTileSize(_Layout, frozen=True):
    """The first level decides on a size of tile, to which even the smallest level is padded."""

    compresses: bool = False
    """Whether a flat image of at least 16x16 has headers for lossless compression."""

    def bytes(self, shape: ImageShape) -> int:
        block_bytes, (width, height, header_unit) = FORMATS[shape.format].block_bytes, self._tile(shape)
        layer = 0
        for columns, rows, slices in shape.level_blocks():
            blocks = _padded(columns, width) * _padded(rows, height)
            layer += blocks * block_bytes * slices + (_padded(blocks // 16, header_unit) if header_unit else 0)
        return _padded(layer * shape.layers, PAGE)

    def _tile(self, shape: ImageShape) -> tuple[int, int, int]:
        """A tile's columns and rows of blocks, and the bytes to which a level's headers are padded, if it has any."""
        format, shorter = FORMATS[shape.format], min(shape.width, shape.height)
        if self.compresses and shape.depth == 1 and shorter >= 16:
            side = 128 if format.block_bytes <= 4 else 64
            return (side, side, PAGE) if 2 * shorter >= side else (16, 16, 128)
        columns, rows = _flat_tile(LARGE_TILE, format.block_bytes)
        if 2 * shape.width >= columns * format.block_width and 2 * shape.height >= rows * format.block_height:
            return columns, rows, 0
        return (64 // format.block_bytes, 1, 0) if format.compressed or shorter == 1 else (16, 16, 0)


Layout = PowersOfTwo | ShrinkingTiles | MipTail | PageTiles | PaddedRows | OneTileSize


def possible_layouts(block_bytes: int) -> Iterator[Layout]:
    yield from (PowersOfTwo(), ShrinkingTiles(), MipTail())
    for compresses in (False, True):
        yield from (PageTiles(compresses), OneTileSize(compresses))
    tiles = (64 * block_bytes, 16), (128, 32), (256, 16)
    cells = None, (16, 4), (16, 8), (8, 4), (4, 4)
    for compresses_narrow, cell, tile, in_blocks in product((False, True), cells, tiles, (True, False)):
        yield PaddedRows(*tile, in_blocks, cell, compresses_narrow)
