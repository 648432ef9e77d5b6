"""How a file lays out its texels, and how those that devices lack are widened to a format of the table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from vkbench.texture.codecs import plain
from vkbench.texture.containers.file import TextureFile
from vkbench.texture.containers.mapping import release
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.stack import Stack
from vkbench.texture.storage import PLAIN, Storage
from vkbench.texture.strips import bands, map_strips
from vkbench.texture.texels import one
from vkbench.texture.texture import level_size

AS_GIVEN = "as given"


@dataclass(frozen=True)
class TexelLayout:
    name: str
    format: Format
    """The format that the texels are held in, once read."""
    block_bytes: int
    """The size of a block in the file."""
    widen: Callable[[np.ndarray], np.ndarray] | None = None
    """Makes RGBA texels from the file's uint8 (height, width, bytes). None if the file is already in `format`."""

    def image_bytes(self, width: int, height: int, row_alignment: int = 1) -> int:
        columns, rows = self.format.blocks(width, height)
        row_bytes = columns * self.block_bytes
        return rows * (row_bytes + -row_bytes % row_alignment)


def table_layout(format: Format | str) -> TexelLayout:
    format = FORMATS[format] if isinstance(format, str) else format
    return TexelLayout(format.name, format, format.block_bytes)


def channel_layout(order: str, dtype: str, srgb: bool = False) -> TexelLayout:
    """The layout of channels of one type, in an order such as "BGR". L is grey, and X is padding."""
    channel_type = np.dtype(dtype)
    numeric = "SRGB" if srgb else {"u": "UNORM", "i": "SNORM", "f": "SFLOAT"}[channel_type.kind]

    def name_of(letters: str) -> str:
        return "".join(f"{letter}{8 * channel_type.itemsize}" for letter in letters) + f"_{numeric}"

    if name_of(order) in FORMATS:
        return table_layout(name_of(order))
    wide = FORMATS.get(name_of("RGBA")) or FORMATS[f"R16G16B16A16_{numeric}"]
    return TexelLayout(
        name_of(order), wide, len(order) * channel_type.itemsize, lambda raw: _as_rgba(raw.view(channel_type), order)
    )


def packed_layout(texel_bytes: int, masks: Mapping[str, int]) -> TexelLayout:
    """The layout of UNORM bit fields in a little-endian word, by their letters as in `channel_layout`."""
    for format in FORMATS.values():
        packed_masks = dict(zip("RGBA", plain.PACKED_MASKS.get(format.layout, ()), strict=False))
        if (format.block_bytes, packed_masks) == (texel_bytes, masks):
            return table_layout(format)
    for size in (1, 2):
        letter_of = {mask: letter for letter, mask in masks.items()}
        whole = [(256**size - 1) << 8 * offset for offset in range(0, texel_bytes - size + 1, size)]
        if texel_bytes % size == 0 and all(mask in whole for mask in masks.values()) and len(letter_of) == len(masks):
            return channel_layout("".join(letter_of.get(mask, "X") for mask in whole), f"<u{size}")

    def widen(raw: np.ndarray) -> np.ndarray:
        packed = np.pad(raw, ((0, 0), (0, 0), (0, 4 - texel_bytes))).view("<u4")[..., 0]
        return _as_rgba(plain.unpack_fields(packed, list(masks.values())), "".join(masks))

    from_top = sorted(masks, key=masks.__getitem__, reverse=True)
    name = "".join(f"{letter}{masks[letter].bit_count()}" for letter in from_top) + f"_UNORM_PACK{8 * texel_bytes}"
    deep = any(mask.bit_count() > 8 for mask in masks.values())
    return TexelLayout(name, FORMATS["R16G16B16A16_UNORM" if deep else "R8G8B8A8_UNORM"], texel_bytes, widen)


def fields_layout(order: str, bits: Sequence[int]) -> TexelLayout:
    """The layout of packed fields, given from the top bit down as Vulkan names them."""
    masks = {letter: ((1 << bits[index]) - 1) << sum(bits[index + 1 :]) for index, letter in enumerate(order)}
    return packed_layout(sum(bits) // 8, {letter: mask for letter, mask in masks.items() if letter != "X"})


def _as_rgba(channels: np.ndarray, order: str) -> np.ndarray:
    texels = np.zeros((*channels.shape[:2], 4), channels.dtype)
    texels[..., 3] = one(channels.dtype)
    for index, letter in enumerate(order):
        for target in {"L": "RGB", "X": ""}.get(letter, letter):
            texels[..., "RGBA".index(target)] = channels[..., index]
    return texels


def texture_file(
    container: str,
    layout: TexelLayout,
    width: int,
    height: int,
    images: Sequence[np.ndarray],
    layers: int = 1,
    faces: int = 1,
    depth: int = 1,
    notes: tuple[str, ...] = (),
    storage: Storage = PLAIN,
) -> TextureFile:
    """A file from each level's images, as uint8 (images, bytes) in the order of a `Stack`. Rows may be padded."""
    levels = tuple(_level(layout, each, *level_size(width, height, level)) for level, each in enumerate(images))
    if layout.widen:
        notes += (f"{layout.name} is widened to {layout.format.name}",)
    stack = Stack(layout.format, width, height, levels, AS_GIVEN, layers, faces, depth, storage)
    texture = stack.first_texture()
    return TextureFile(container, layout.name, width, height, texture, None, layers, faces, depth, notes, stack=stack)


def _level(layout: TexelLayout, images: np.ndarray, width: int, height: int) -> np.ndarray:
    columns, rows = layout.format.blocks(width, height)
    raw = images.reshape(len(images) * rows, -1)[:, : columns * layout.block_bytes]
    widen = layout.widen
    if widen is None and raw.flags.writeable:
        return raw.reshape(len(images), -1)
    # What cannot be written is the file itself, and a copy lets that change or go.
    level = np.empty((len(raw), columns, layout.format.block_bytes), np.uint8)

    def fill(raw: np.ndarray, level: np.ndarray, strip: slice) -> None:
        blocks = raw[strip].reshape(-1, columns, layout.block_bytes)
        level[strip] = plain.encode(layout.format, widen(blocks.copy()), "") if widen else blocks

    for band in bands(len(raw), columns):
        map_strips(partial(fill, raw[band], level[band]), band.stop - band.start, columns)
        release(images)
    return level.reshape(len(images), -1)
