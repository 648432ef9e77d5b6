"""Turns pictures into textures of any format, on all cores and through the cache."""

from collections.abc import Callable, Sequence

import numpy as np

from vkbench.cache import cached
from vkbench.errors import choose
from vkbench.texture.codecs.registry import codec_for, encoder_name
from vkbench.texture.formats import EFFORTS, Format
from vkbench.texture.image import Texture, full_level_count, level_size
from vkbench.texture.revision import revision
from vkbench.texture.roles import stored_from_signal
from vkbench.texture.source import Source
from vkbench.texture.strips import map_strips
from vkbench.texture.texels import encode_srgb, rgba

Progress = Callable[[float], None]


def encode(source: Source, format: Format, effort: str = "fast", progress: Progress | None = None) -> Texture:
    """The source encoded with a full mip chain, or the file's own blocks and mips if it is in `format` already.

    `progress` hears the fraction done, on the calling thread. A lossless result samples as `source.sampled(format)`.
    """
    effort = choose("effort", effort, EFFORTS)
    if source.native and source.native.format == format:
        return source.native

    def make() -> list[np.ndarray]:
        pictures = [source.level(level) for level in range(full_level_count(source.width, source.height))]
        return _encode_chain(
            format, pictures, lambda signal: stored_from_signal(signal, source.role, format), effort, progress
        )

    encoder = encoder_name(format, effort)
    levels = cached(["source", revision(), source.picture_key, format.name, encoder], make)
    return Texture(format, source.width, source.height, levels, encoder)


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
        return _encode_chain(format, levels, encode_srgb if format.numeric == "srgb" else np.asarray, effort, None)

    encoder = encoder_name(format, effort)
    return Texture(format, width, height, cached(["levels", revision(), format.name, encoder, *levels], make), encoder)


def _encode_chain(
    format: Format,
    pictures: Sequence[np.ndarray],
    to_stored: Callable[[np.ndarray], np.ndarray],
    effort: str,
    progress: Progress | None,
) -> list[np.ndarray]:
    codec = codec_for(format)
    total_bytes = sum(format.level_bytes(picture.shape[1], picture.shape[0]) for picture in pictures)
    done_bytes = 0

    def encode_level(picture: np.ndarray) -> np.ndarray:
        columns, rows = format.blocks(picture.shape[1], picture.shape[0])
        blocks = np.empty((rows, columns * format.block_bytes), np.uint8)

        def encode_strip(strip: slice) -> None:
            stored = to_stored(rgba(picture[strip.start * format.block_height : strip.stop * format.block_height]))
            blocks[strip] = codec.encode(format, _pad(stored, format), effort).reshape(-1, blocks.shape[1])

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
