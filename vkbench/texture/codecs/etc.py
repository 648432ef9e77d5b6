"""ETC2 and EAC: joins etcpak's colour encoder with the kernels written here."""

import numpy as np

from vkbench.texture.codecs import etc_decode, etc_encode, etc_modes
from vkbench.texture.codecs.blocks import OPAQUE_FROM, tiles, words
from vkbench.texture.codecs.libraries import has_etcpak
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.texels import quantise, to_float

# How far from their first guess the kernels search.
REACH = {"fast": 0, "medium": 1, "thorough": 4}
COLOUR_FORMAT = FORMATS["ETC2_R8G8B8_UNORM"]


def decode(format: Format, blocks: np.ndarray) -> np.ndarray:
    height, width = 4 * blocks.shape[0], 4 * blocks.shape[1]
    block_words = words(blocks)
    if format.channels <= 2:
        signed = format.numeric == "snorm"
        channels = np.empty((height, width, format.channels), np.uint16)
        etc_decode.decode_eleven_bits(block_words, signed, channels)
        return channels.view(np.int16) if signed else channels
    texels = np.empty((height, width, 4), np.uint8)
    etc_decode.decode_colours(block_words, format.cut_out, texels.view(np.uint16))
    return texels


def encode(format: Format, texels: np.ndarray, effort: str) -> np.ndarray:
    if format.channels <= 2:
        return _encode_eleven_bits(format, texels, effort)
    texels = quantise(texels, np.uint8)
    opaque = texels | np.array([0, 0, 0, 255], np.uint8)
    tiled = tiles(texels if format.cut_out else opaque)
    if has_etcpak():
        blocks = _encode_with_etcpak(format, texels)
    else:
        blocks = np.empty((len(tiled), format.block_bytes), np.uint8)
    colours, redone = blocks[:, -8:], np.full(len(tiled), not has_etcpak())
    if format.cut_out:
        # The bit that marks a block as opaque is the one that is clear in the individual mode.
        redone |= (tiled[..., 3] < OPAQUE_FROM).any(axis=1) | (colours[:, 3] & 2 == 0)
    if redone.any():
        colours[redone] = _encode_differential(tiled[redone], effort)
    if effort != "fast":
        colours[:] = _improved(format if format.cut_out else COLOUR_FORMAT, colours, tiled, effort)
    if format.block_bytes == 16 and (effort != "fast" or not has_etcpak()):
        blocks[:, :8] = _encode_eac(tiles(texels[..., 3:]), False, 1, effort)
    return blocks


def _encode_with_etcpak(format: Format, texels: np.ndarray) -> np.ndarray:
    import etcpak

    height, width = texels.shape[:2]
    compress = etcpak.compress_etc2_rgba if format.block_bytes == 16 else etcpak.compress_etc2_rgb
    return np.frombuffer(compress(texels.tobytes(), width, height), np.uint8).reshape(-1, format.block_bytes).copy()


def _encode_differential(tiled: np.ndarray, effort: str) -> np.ndarray:
    block_words = np.empty(len(tiled), np.int64)
    etc_encode.encode_differential(tiled, REACH[effort], block_words)
    return _big_endian(block_words)


def _improved(format: Format, blocks: np.ndarray, tiled: np.ndarray, effort: str) -> np.ndarray:
    """The best of each block and a search of four more modes, which often beats etcpak's one speed."""
    # ISPC's ETC1 encoder is not used: it reads uninitialised memory, so its output varies and it can abort.
    planes, is_visible = np.empty(len(tiled), np.int64), tiled[..., 3:] >= OPAQUE_FROM
    etc_modes.encode_planar(tiled, planes)
    choices = np.array([blocks, _encode_differential(tiled, effort), _big_endian(planes)])
    decoded = decode(format, choices.reshape(-1, 1, 8)).reshape(len(choices), *tiled.shape)
    errors = np.square((decoded.astype(np.int32) - tiled)[..., :3] * is_visible).sum(axis=(2, 3))
    errors[-1, ~is_visible.all(axis=(1, 2))] = etc_encode.NO_FIT  # A plane has no holes.
    best = choices[errors.argmin(axis=0), np.arange(len(tiled))].view(">i8")[:, 0].astype(np.int64)
    etc_modes.improve_by_painting(tiled, errors.min(axis=0), best)
    return _big_endian(best)


def _encode_eleven_bits(format: Format, texels: np.ndarray, effort: str) -> np.ndarray:
    signed = format.numeric == "snorm"
    values = np.clip(to_float(texels[..., : format.channels]), -1 if signed else 0, 1) * (1023 if signed else 2047)
    return _encode_eac(tiles(np.rint(values)), signed, 8, effort)


def _encode_eac(tiled: np.ndarray, signed: bool, unit: int, effort: str) -> np.ndarray:
    """A block for each channel of each tile."""
    channels = np.ascontiguousarray(tiled.swapaxes(1, 2), np.int32).reshape(-1, 16)
    block_words = np.empty(len(channels), np.int64)
    etc_encode.encode_eac(channels, signed, unit, REACH[effort], block_words)
    return _big_endian(block_words)


def _big_endian(block_words: np.ndarray) -> np.ndarray:
    return block_words.astype(">i8").view(np.uint8).reshape(-1, 8)
