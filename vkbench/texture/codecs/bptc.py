"""BC6H and BC7: decoded by imagecodecs, encoded by the ISPC texture compressor."""

import imagecodecs
import ispc_texcomp
import numpy as np

from vkbench.texture.codecs import ispc
from vkbench.texture.codecs.blocks import better_of, column_of_tiles, tiles
from vkbench.texture.formats import Format
from vkbench.texture.texels import quantise

BC6H_PROFILES: dict[str, "ispc_texcomp.BC6HEncProfile"] = {"fast": "fast", "medium": "basic", "thorough": "slow"}
# Each effort has a profile for opaque texels, and one for texels with alpha.
BC7_PROFILES: dict[str, tuple["ispc_texcomp.BC7EncProfile", ...]] = {
    "fast": ("veryfast", "alpha_fast"),
    "medium": ("basic", "alpha_basic"),
    "thorough": ("slow", "alpha_slow"),
}

# For each value of BC6H's mode field: the bits of an endpoint, and where the top bit lies in the block for each
# endpoint that is stored whole. The others are differences, which wrap.
BC6H_MODES = {
    0b00: (10, (14, 24, 34)),
    0b01: (7, (11, 21, 31)),
    0b00010: (11, (40, 49, 59)),
    0b00110: (11, (39, 50, 59)),
    0b01010: (11, (39, 49, 60)),
    0b01110: (9, (13, 23, 33)),
    0b10010: (8, (12, 22, 32)),
    0b10110: (8, (12, 22, 32)),
    0b11010: (8, (12, 22, 32)),
    0b11110: (6, (10, 20, 30, 40, 50, 60, 70, 21, 22, 76, 31, 33)),
    0b00011: (10, (14, 24, 34, 44, 54, 64)),
    0b00111: (11, (44, 54, 64)),
    0b01011: (12, (43, 53, 63)),
    0b01111: (16, (39, 49, 59)),
}
# The bit patterns of the finite, positive half floats are 0 up to this.
HALF_PATTERNS = 0x7C00


def decode(format: Format, blocks: np.ndarray) -> np.ndarray:
    kinds = imagecodecs.BCN.FORMAT
    kind = {"ufloat": kinds.BC6HU, "sfloat": kinds.BC6HS}.get(format.numeric, kinds.BC7)
    shape = (4 * blocks.shape[0], 4 * blocks.shape[1], format.channels)
    return np.asarray(imagecodecs.bcn_decode(blocks.tobytes(), kind, shape=shape))


def encode(format: Format, texels: np.ndarray, effort: str) -> np.ndarray:
    if format.layout == "BC7":
        texels = quantise(texels, np.uint8)
        has_alpha = bool(texels[..., 3].min() < 255)
        settings = ispc_texcomp.BC7EncSettings.from_profile(BC7_PROFILES[effort][has_alpha])
        return ispc.compress(ispc_texcomp.compress_blocks_bc7, texels, 16, settings)
    patterns = _ordered_patterns(quantise(texels, np.float16))
    if format.numeric == "ufloat":
        return _encode_unsigned(np.maximum(patterns, 0), effort)
    return _encode_signed(format, column_of_tiles(tiles(patterns)), effort)


def _ordered_patterns(halves: np.ndarray) -> np.ndarray:
    """Half floats as integers in the same order: the scale on which BC6H interpolates."""
    bits = halves.view(np.int16).astype(np.int32)
    return np.where(bits < 0, -(bits & 0x7FFF), bits)


def _encode_unsigned(patterns: np.ndarray, effort: str) -> np.ndarray:
    settings = ispc_texcomp.BC6HEncSettings.from_profile(BC6H_PROFILES[effort])
    return ispc.compress(ispc_texcomp.compress_blocks_bc6h, patterns.astype(np.uint16), 16, settings)


def _encode_signed(format: Format, patterns: np.ndarray, effort: str) -> np.ndarray:
    """Signed BC6H from the unsigned encoder, for an image one block wide."""
    blocks, steps = _encode_offset(patterns, effort)
    if patterns.min() >= 0:
        return blocks
    # Signed endpoints are centred away from zero and unsigned ones upwards, so negative values come out one step
    # too low. The step depends on the mode, which the first pass has shown.
    raised = np.minimum(patterns + np.repeat(steps, 4)[:, None, None], 0)
    retried, _ = _encode_offset(np.where(patterns < 0, raised, patterns), effort)
    errors = [_ordered_patterns(decode(format, each[:, None])) - patterns[..., :3] for each in (blocks, retried)]
    return better_of(blocks, retried, errors)


def _encode_offset(patterns: np.ndarray, effort: str) -> tuple[np.ndarray, np.ndarray]:
    """Signed blocks, and the step between each one's endpoints in half-float patterns.

    The signed range is squeezed into the unsigned one. Flipping an endpoint's top bit then turns its offset binary
    into two's complement.
    """
    blocks = _encode_unsigned(np.clip((patterns + HALF_PATTERNS) // 2, 1, HALF_PATTERNS - 1), effort)
    modes = np.where(blocks[:, 0] & 2, blocks[:, 0] & 31, blocks[:, 0] & 1)
    steps = np.zeros(len(blocks), np.int32)
    for mode, (bits, top_bits) in BC6H_MODES.items():
        chosen = modes == mode
        blocks[chosen] ^= np.frombuffer(sum(1 << bit for bit in top_bits).to_bytes(16, "little"), np.uint8)
        steps[chosen] = 2 * HALF_PATTERNS >> bits
    return blocks, steps
