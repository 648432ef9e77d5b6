"""ASTC, LDR and HDR, through Arm's astcenc."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock

import numpy as np
from astc_encoder import (
    ASTCConfig,
    ASTCConfigFlags,
    ASTCContext,
    ASTCError,
    ASTCImage,
    ASTCProfile,
    ASTCQualityPreset,
    ASTCSwizzle,
    ASTCType,
)

from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.texels import quantise

PROFILES = {"srgb": ASTCProfile.LDR_SRGB, "unorm": ASTCProfile.LDR, "sfloat": ASTCProfile.HDR}
PRESETS = {"fast": ASTCQualityPreset.FAST, "medium": ASTCQualityPreset.MEDIUM, "thorough": ASTCQualityPreset.THOROUGH}
ERROR_COLOUR = (1, 0, 1, 1)
# A context takes about 5 MB. This many serve every core, or the encoder and the decoder of every block size.
MOST_IDLE_CONTEXTS = max(32, 2 * (os.cpu_count() or 1))
_idle_contexts: list[tuple[object, ASTCContext]] = []
_lock = Lock()


def decode(format: Format, blocks: np.ndarray) -> np.ndarray:
    texels = decode_with_errors(format, blocks)
    if format.numeric != "srgb" and (illegal := np.isnan(texels)).any():
        texels = texels.copy()
        texels[illegal.any(axis=-1)] = ERROR_COLOUR
    return texels


def decode_with_errors(format: Format, blocks: np.ndarray) -> np.ndarray:
    """The texels as the specification decodes them: uint8 for sRGB, or else float16. An illegal block may be NaN."""
    height, width = blocks.shape[0] * format.block_height, blocks.shape[1] * format.block_width
    kind, dtype = (ASTCType.U8, np.uint8) if format.numeric == "srgb" else (ASTCType.F16, np.float16)
    with _context(format, None) as context:
        image = context.decompress(blocks.tobytes(), ASTCImage(kind, width, height), ASTCSwizzle())
    return np.frombuffer(image.data or b"", dtype).reshape(height, width, 4)


def encode(format: Format, texels: np.ndarray, effort: str, is_normal_map: bool = False) -> np.ndarray:
    """With `is_normal_map`, the texels hold x in RGB and y in alpha, and the two weigh the same."""
    height, width = texels.shape[:2]
    if format.is_float:
        kind, texels = ASTCType.F16, np.maximum(quantise(texels, np.float16), 0)
    elif texels.dtype == np.uint8 or format.numeric == "srgb":
        kind, texels = ASTCType.U8, quantise(texels, np.uint8)
    else:
        kind, texels = ASTCType.F32, np.clip(quantise(texels, np.float32), 0, 1)
    _settle_first_preset()
    with _context(format, effort, is_normal_map) as context:
        blocks = context.compress(ASTCImage(kind, width, height, 1, texels.tobytes()), ASTCSwizzle())
    return np.frombuffer(blocks, np.uint8)


@cache
def _settle_first_preset() -> None:
    """astcenc keeps one threshold of the first preset that a process uses. Blocks must not depend on which that was."""
    texels = np.arange(64, dtype=np.uint8).tobytes()
    with _context(FORMATS["ASTC_4x4_UNORM"], "medium") as context:
        context.compress(ASTCImage(ASTCType.U8, 4, 4, 1, texels), ASTCSwizzle())


@contextmanager
def _context(format: Format, effort: str | None, is_normal_map: bool = False) -> Iterator[ASTCContext]:
    """Lends a context, which serves one thread at a time and takes as long to build as a strip does to decode."""
    key = (format, effort, is_normal_map)
    with _lock:
        place = next((place for place, (its_key, _) in enumerate(_idle_contexts) if its_key == key), None)
        context = None if place is None else _idle_contexts.pop(place)[1]
    try:
        context = context or _new_context(format, effort, is_normal_map)
        yield context
    except ASTCError as error:
        if "OUT_OF_MEM" in str(error):
            raise MemoryError from None
        raise
    with _lock:
        _idle_contexts.append((key, context))
        del _idle_contexts[:-MOST_IDLE_CONTEXTS]


def _new_context(format: Format, effort: str | None, is_normal_map: bool) -> ASTCContext:
    profile = ASTCProfile.HDR_RGB_LDR_A if effort and format.is_float else PROFILES[format.numeric]
    quality = PRESETS[effort] if effort else ASTCQualityPreset.FASTEST
    flags = ASTCConfigFlags.MAP_NORMAL if is_normal_map else 0 if effort else ASTCConfigFlags.DECOMPRESS_ONLY
    return ASTCContext(ASTCConfig(profile, format.block_width, format.block_height, 1, quality, flags))


def free_idle_contexts() -> None:
    with _lock:
        _idle_contexts.clear()
