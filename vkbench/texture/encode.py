"""Turns pictures into textures of any format, on all cores and through the cache."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from vkbench.cache import cached
from vkbench.code_digest import code_digest
from vkbench.errors import choose
from vkbench.texture.codecs.registry import codec_for, encoder_name
from vkbench.texture.formats import EFFORTS, Format
from vkbench.texture.roles import Role, stored_from_signal, unit_normals
from vkbench.texture.sources.levels import Level
from vkbench.texture.sources.source import Source
from vkbench.texture.storage import PLAIN, X_IN_RGB_Y_IN_ALPHA, Storage
from vkbench.texture.strips import map_strips
from vkbench.texture.texels import encode_srgb, rgba
from vkbench.texture.texture import Texture, full_level_count, level_size

FractionListener = Callable[[float], None]


def encode(source: Source, format: Format, effort: str = "fast", progress: FractionListener | None = None) -> Texture:
    """The source encoded with a full mip chain, or the file's own blocks and mips if it is in `format` already.

    `progress` hears the fraction done, on the calling thread. A lossless result samples as `source.sampled(format)`.
    """
    effort = choose("effort", effort, EFFORTS)
    return source.native_in(format) or encode_picture(source, format, effort, progress=progress)


def encode_picture(
    source: Source,
    format: Format,
    effort: str,
    storage: Storage = PLAIN,
    first_level: int = 0,
    size: tuple[int, int] | None = None,
    progress: FractionListener | None = None,
    has_mips: bool = True,
) -> Texture:
    """The source's picture encoded from `first_level` on, or else from the `size`."""
    width, height = size or level_size(source.width, source.height, first_level)
    levels = range(full_level_count(width, height) if has_mips else 1)

    def make() -> list[np.ndarray]:
        mips = source.mips(size)
        pictures = [mips.view(level if size else first_level + level) for level in levels]
        return encode_chain(format, pictures, partial(encode_signal, source.role, format, storage, effort), progress)

    encoder = encoder_name(format, effort)
    key = [
        "source",
        code_digest(__file__),
        source.picture_key,
        format.name,
        storage,
        first_level,
        size,
        levels,
        encoder,
    ]
    sizes = [format.level_bytes(*level_size(width, height, level)) for level in levels]
    return Texture(format, width, height, cached(key, make, sizes), encoder, storage)


def encode_signal(role: Role, format: Format, storage: Storage, effort: str, signal: np.ndarray) -> np.ndarray:
    """The blocks for an RGBA signal that covers them exactly. Of a storage, only astcenc's packing changes them."""
    if storage.swizzle != X_IN_RGB_Y_IN_ALPHA:
        return codec_for(format).encode(format, stored_from_signal(signal, role, format), effort)
    from vkbench.texture.codecs import astc

    packed = (0.5 * unit_normals(signal, 3) + 0.5).take([0, 0, 0, 1], axis=-1)
    return astc.encode(format, packed, effort, is_normal_map=True)


def encode_levels(format: Format, levels: Sequence[np.ndarray], effort: str = "fast") -> Texture:
    """A texture whose levels decode as near to the given float (height, width, 4) arrays as the format allows."""
    effort = choose("effort", effort, EFFORTS)
    height, width = levels[0].shape[:2]
    if len(levels) > full_level_count(width, height):
        raise ValueError(f"a {width}x{height} texture cannot have {len(levels)} levels")
    for level, picture in enumerate(levels):
        if picture.shape[1::-1] != level_size(width, height, level):
            raise ValueError(f"level {level} of a {width}x{height} texture cannot have the shape {picture.shape}")

    def make() -> list[np.ndarray]:
        stored = encode_srgb if format.numeric == "srgb" else np.asarray
        return encode_chain(format, levels, lambda texels: codec_for(format).encode(format, stored(texels), effort))

    encoder = encoder_name(format, effort)
    key = ["levels", code_digest(__file__), format.name, encoder, *levels]
    return Texture(format, width, height, cached(key, make), encoder)


def encode_chain(
    format: Format,
    pictures: Sequence[Level],
    to_blocks: Callable[[np.ndarray], np.ndarray],
    progress: FractionListener | None = None,
) -> list[np.ndarray]:
    total_bytes = sum(format.level_bytes(picture.shape[1], picture.shape[0]) for picture in pictures)
    done_bytes = 0

    def encode_level(picture: Level) -> np.ndarray:
        columns, rows = format.blocks(picture.shape[1], picture.shape[0])
        blocks = np.empty((rows, columns * format.block_bytes), np.uint8)

        def encode_strip(strip: slice) -> None:
            texels = rgba(picture[strip.start * format.block_height : strip.stop * format.block_height])
            blocks[strip] = to_blocks(_pad(texels, format)).reshape(-1, blocks.shape[1])

        def count(strip: slice) -> None:
            nonlocal done_bytes
            done_bytes += blocks[strip].size
            if progress:
                progress(done_bytes / total_bytes)

        map_strips(encode_strip, rows, picture.shape[1] * format.block_height, count)
        return blocks.reshape(-1)

    return [encode_level(picture) for picture in pictures]


def _pad(texels: np.ndarray, format: Format) -> np.ndarray:
    """Fills the last blocks by repeating the edge, which adds no new colour for the encoder to serve."""
    below, right = -texels.shape[0] % format.block_height, -texels.shape[1] % format.block_width
    return np.pad(texels, ((0, below), (0, right), (0, 0)), mode="edge") if below or right else texels
