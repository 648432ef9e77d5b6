"""Uncompressed formats: a block is one texel."""

from collections.abc import Sequence

import numpy as np

from vkbench.texture.formats import Format
from vkbench.texture.texels import quantise, to_float

# The bits of red, green, blue and alpha in a packed texel.
PACKED_MASKS = {
    "R5G6B5": (0xF800, 0x07E0, 0x001F),
    "R4G4B4A4": (0xF000, 0x0F00, 0x00F0, 0x000F),
    "B4G4R4A4": (0x00F0, 0x0F00, 0xF000, 0x000F),
    "R5G5B5A1": (0xF800, 0x07C0, 0x003E, 0x0001),
    "B5G5R5A1": (0x003E, 0x07C0, 0xF800, 0x0001),
    "A1R5G5B5": (0x7C00, 0x03E0, 0x001F, 0x8000),
    "A2B10G10R10": (0x3FF, 0x3FF << 10, 0x3FF << 20, 3 << 30),
}
# Each channel's first bit and mantissa bits. A channel is a half float without its sign and low mantissa bits.
SMALL_FLOATS = ((0, 6), (11, 6), (22, 5))
SHARED_MANTISSA_BITS = 9
SHARED_EXPONENT_BIAS = 15


def decode(format: Format, blocks: np.ndarray) -> np.ndarray:
    if "_PACK" not in format.name:
        return _swap_if_bgra(format, blocks.view(_channel_type(format)))
    packed = blocks.view(f"<u{format.block_bytes}")[..., 0]
    if format.layout == "B10G11R11":
        halves = [((packed >> first) & ((32 << bits) - 1)) << (10 - bits) for first, bits in SMALL_FLOATS]
        return np.stack(halves, axis=-1).astype(np.uint16).view(np.float16)
    if format.layout == "E5B9G9R9":
        mantissas = np.stack([(packed >> first) & 511 for first in (0, 9, 18)], axis=-1).astype(np.float32)
        exponent = (packed >> 27).astype(np.int32) - SHARED_EXPONENT_BIAS - SHARED_MANTISSA_BITS
        return np.ldexp(mantissas, exponent[..., None])
    return unpack_fields(packed, PACKED_MASKS[format.layout])


def encode(format: Format, texels: np.ndarray, effort: str) -> np.ndarray:
    if "_PACK" not in format.name:
        channels = _swap_if_bgra(format, quantise(texels[..., : format.channels], _channel_type(format)))
        return np.ascontiguousarray(channels).view(np.uint8)
    values = to_float(texels)
    if format.layout == "B10G11R11":
        packed = _pack_small_floats(values)
    elif format.layout == "E5B9G9R9":
        packed = _pack_shared_exponent(values[..., :3])
    else:
        packed = np.zeros(values.shape[:2], np.uint32)
        for channel, mask in enumerate(PACKED_MASKS[format.layout]):
            step = mask & -mask
            packed |= np.rint(np.clip(values[..., channel], 0, 1) * (mask // step)).astype(np.uint32) * step
    return np.ascontiguousarray(packed, f"<u{format.block_bytes}").view(np.uint8)


def channel_masks(format: Format) -> Sequence[int]:
    """The bits of each channel of a packed texel whose channels share no exponent."""
    if format.layout == "B10G11R11":
        return [((32 << bits) - 1) << first for first, bits in SMALL_FLOATS]
    return PACKED_MASKS[format.layout]


def unpack_fields(packed: np.ndarray, masks: Sequence[int]) -> np.ndarray:
    """float32 channels from the normalised bit fields that `masks` pick."""
    return np.stack([((packed & mask) / mask).astype(np.float32) for mask in masks], axis=-1)


def _channel_type(format: Format) -> np.dtype:
    kind = {"snorm": "i", "sfloat": "f"}.get(format.numeric, "u")
    return np.dtype(f"<{kind}{format.block_bytes // format.channels}")


def _swap_if_bgra(format: Format, texels: np.ndarray) -> np.ndarray:
    return texels.take([2, 1, 0, 3], axis=-1) if format.layout == "B8G8R8A8" else texels


def _pack_small_floats(values: np.ndarray) -> np.ndarray:
    packed = np.zeros(values.shape[:2], np.uint32)
    for channel, (first, bits) in enumerate(SMALL_FLOATS):
        clamped = np.clip(values[..., channel], 0, 2.0**16 - 2.0 ** (15 - bits))
        exponent = np.frexp(np.maximum(clamped, 2.0**-14))[1] - 1
        # The mantissa's leading 1 adds itself to the exponent field, as does a carry from rounding.
        mantissa = np.rint(np.ldexp(clamped, bits - exponent)).astype(np.int32)
        packed |= (((exponent + 14) << bits) + mantissa).astype(np.uint32) << first
    return packed


def _pack_shared_exponent(values: np.ndarray) -> np.ndarray:
    """The Vulkan specification's "RGB to shared exponent conversion"."""
    clamped = np.clip(values, 0, 511 / 512 * 2**16)
    brightest = np.maximum(clamped.max(axis=-1), 2.0 ** (-SHARED_EXPONENT_BIAS - 1))
    exponent = np.frexp(brightest)[1]
    exponent += np.ldexp(brightest, SHARED_MANTISSA_BITS - exponent) >= 511.5
    mantissas = np.floor(np.ldexp(clamped, SHARED_MANTISSA_BITS - exponent[..., None]) + 0.5).astype(np.uint32)
    biased = (exponent + SHARED_EXPONENT_BIAS).astype(np.uint32)
    return mantissas[..., 0] | mantissas[..., 1] << 9 | mantissas[..., 2] << 18 | biased << 27
