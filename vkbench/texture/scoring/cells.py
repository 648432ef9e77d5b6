"""Scores a candidate on any of the cells that a picture is cut into, encoding only the blocks that those need.

At full size a cell is a block. At half size it is the texels that bilinear magnification fills from one block, with the
help of the blocks to its right and below. Blocks are encoded independently, so a cell scores as in the whole texture.
The exception is BC7, whose encoder searches other modes for opaque blocks if it is given alpha beside them.
"""

from typing import NamedTuple

import numpy as np

from vkbench.texture.codecs.registry import codec_for
from vkbench.texture.encode import encode_signal
from vkbench.texture.formats import Format
from vkbench.texture.roles import linear_from_signal
from vkbench.texture.scoring.quality import angles, as_seen, scored_channels
from vkbench.texture.scoring.visibility import Places, masking_of
from vkbench.texture.sources.levels import Level, tiles_of
from vkbench.texture.sources.picture import strip_signal
from vkbench.texture.sources.source import Source
from vkbench.texture.storage import Storage
from vkbench.texture.texels import encode_srgb, rgba
from vkbench.texture.texture import Texture, level_size

# An uncompressed format has no blocks, so its cells are given this side.
PLAIN_SIDE = 8


class Candidate(NamedTuple):
    format: Format
    storage: Storage
    first_level: int
    """The mip level of the picture that becomes the texture's first: 1 for half size."""
    size: tuple[int, int] | None = None
    """The width and height that the picture is resampled to, if the format cannot have those of that level."""

    def size_for(self, source: Source) -> tuple[int, int]:
        return self.size or level_size(source.width, source.height, self.first_level)

    def signal_for(self, source: Source) -> Level:
        """What the texture's first level is encoded from."""
        return source.mips(self.size).view(0 if self.size else self.first_level)


class Errors(NamedTuple):
    """Sums over each cell's texels."""

    squares: np.ndarray
    """The squared error, as a mean over the channels that are scored."""
    radians: np.ndarray
    visible: np.ndarray
    """The sums that `quality` follows from."""


class _Axis:
    """How the cells divide the rows, or the columns, of the picture."""

    def __init__(self, size: int, stored_size: int, block: int) -> None:
        self.block, self.stored_size = block, stored_size
        centres = ((np.arange(size) + 0.5) * (stored_size / size) - 0.5).clip(0, stored_size - 1)
        self._taps = centres.astype(np.intp)
        self._fractions = (centres - self._taps).astype(np.float32)
        self.count = -(-stored_size // block)
        self.edges = np.searchsorted(self._taps, np.arange(self.count + 1) * block)
        self._span = np.arange(np.diff(self.edges).max())

    def texels(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's texels in the picture, padded to one length, and which of them are its own."""
        texels = self.edges[cells, None] + self._span
        return np.minimum(texels, self.edges[-1] - 1), texels < self.edges[cells + 1, None]

    def stored(self, blocks: np.ndarray) -> np.ndarray:
        """Each block's texels in the stored level, with the edge repeated as the encoder pads it."""
        return np.minimum(blocks[:, None] * self.block + np.arange(self.block), self.stored_size - 1)

    def weights(self, cells: np.ndarray) -> np.ndarray:
        """For each cell, the matrix that magnifies its block and the next block's first texel."""
        texels, _ = self.texels(cells)
        places = self._taps[texels] - cells[:, None] * self.block + self._fractions[texels]
        return np.maximum(1 - np.abs(places[..., None] - np.arange(self.block + 1)), 0).astype(np.float32)


class Cells:
    """Cells are numbered row by row."""

    def __init__(self, source: Source, candidate: Candidate, effort: str, texture: Texture | None = None) -> None:
        """With `texture`, which must be compressed or else is ignored, its blocks are scored and none is encoded."""
        format = candidate.format
        self._source, self._candidate, self._effort = source, candidate, effort
        self._stored = texture if texture and format.compressed else candidate.signal_for(source)
        width, height = candidate.size_for(source)
        self.rows = _Axis(source.height, height, format.block_height if format.compressed else PLAIN_SIDE)
        self.columns = _Axis(source.width, width, format.block_width if format.compressed else PLAIN_SIDE)
        self.count = self.rows.count * self.columns.count
        self.texels_each = source.width * source.height / self.count
        self._keeps_blocks = texture is None
        self.encoded: list[tuple[np.ndarray, np.ndarray]] = []
        """The numbers of the blocks that each call has encoded, with their bytes. It stays empty with a texture."""

    def _decoded(self, blocks: np.ndarray) -> np.ndarray:
        """The signal that each block decodes to, as (blocks, height, width, 4)."""
        format, storage, role = self._candidate.format, self._candidate.storage, self._source.role
        rows, columns = np.divmod(blocks, self.columns.count)
        if isinstance(self._stored, Texture):
            data = self._stored.blocks(0)[rows, columns]
        else:
            signal = rgba(tiles_of(self._stored, self.rows.stored(rows), self.columns.stored(columns)))
            data = encode_signal(role, format, storage, self._effort, signal.reshape(-1, self.columns.block, 4))
            if self._keeps_blocks:
                self.encoded.append((blocks, data.reshape(len(blocks), -1)))
        grid = (-1, self.columns.block // format.block_width, format.block_bytes)
        stored = rgba(codec_for(format).decode(format, np.ascontiguousarray(data).view(np.uint8).reshape(grid)))
        return strip_signal(stored, role, format, storage).reshape(len(blocks), self.rows.block, -1, 4)

    def shown(self, cells: np.ndarray) -> np.ndarray:
        """The signal that the candidate gives for each cell's texels. A sampler magnifies in linear light."""
        if not (self._candidate.first_level or self._candidate.size):
            return self._decoded(cells)
        rows, columns = np.divmod(cells, self.columns.count)
        below, right = np.minimum(rows + 1, self.rows.count - 1), np.minimum(columns + 1, self.columns.count - 1)
        corners = [row * self.columns.count + column for row in (rows, below) for column in (columns, right)]
        blocks, places = np.unique(corners, return_inverse=True)
        decoded, (own, east, south, south_east) = self._decoded(blocks), places.reshape(4, -1)
        upper = np.concatenate([decoded[own], decoded[east, :, :1]], axis=2)
        lower = np.concatenate([decoded[south, :1], decoded[south_east, :1, :1]], axis=2)
        linear = linear_from_signal(np.concatenate([upper, lower], axis=1), self._source.role)
        wide = self.columns.weights(columns)[:, None] @ linear
        magnified = (self.rows.weights(rows) @ wide.reshape(*wide.shape[:2], -1)).reshape(
            len(cells), -1, *wide.shape[2:]
        )
        return encode_srgb(magnified) if self._source.role == "colour" else magnified

    def errors(self, cells: np.ndarray) -> Errors:
        source, (rows, columns) = self._source, np.divmod(cells, self.columns.count)
        (y, is_own_row), (x, is_own_column) = self.rows.texels(rows), self.columns.texels(columns)
        shown = self.shown(cells)[:, : y.shape[1], : x.shape[1]]
        wanted = as_seen(rgba(tiles_of(source.signal(), y, x)), source)
        errors = as_seen(shown, source) - wanted
        errors *= (is_own_row[:, :, None] & is_own_column[:, None])[..., None]
        by_channel = np.einsum("nyxc,nyxc->nc", errors, errors)
        radians = angles(errors).sum(axis=(1, 2)) if source.role == "normal" else np.zeros(len(cells))
        places = Places(y[:, 0].copy(), x[:, 0].copy(), is_own_row.sum(axis=1), is_own_column.sum(axis=1))
        visible = masking_of(source).sums(wanted, errors, places)
        return Errors(by_channel[:, scored_channels(source)].mean(axis=1, dtype=float), radians, visible)

    def centre(self, cell: int) -> tuple[int, int]:
        """The x and y of a cell's middle in the picture."""
        row, column = divmod(cell, self.columns.count)
        return int(self.columns.edges[column : column + 2].mean()), int(self.rows.edges[row : row + 2].mean())

    def crop(self, x: slice, y: slice) -> np.ndarray:
        """The signal that the candidate gives for a part of the picture."""
        rows, columns = (
            np.searchsorted(axis.edges, np.arange(part.start, part.stop), side="right") - 1
            for axis, part in ((self.rows, y), (self.columns, x))
        )
        cells, places = np.unique(rows[:, None] * self.columns.count + columns, return_inverse=True)
        down, across = (
            np.arange(y.start, y.stop) - self.rows.edges[rows],
            np.arange(x.start, x.stop) - self.columns.edges[columns],
        )
        return self.shown(cells)[places.reshape(len(rows), -1), down[:, None], across]
