"""The formats and sizes in which a picture could be shipped."""

from collections.abc import Collection

import numpy as np

from vkbench.planner.targets import DEEP, PLANNED_FORMATS
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.scoring.cells import Candidate
from vkbench.texture.sources.alpha_use import USUAL_CUTOFF
from vkbench.texture.sources.picture import inward_share
from vkbench.texture.sources.source import Source
from vkbench.texture.storage import PLAIN, X_IN_RGB_Y_IN_ALPHA, Storage
from vkbench.texture.texture import full_level_count, level_size

GREY = Storage("rrr1")
# A rebuilt z cannot point into the surface. Above this share of such normals, that limits the score of ASTC with more
# than these bits per texel, so storing z is a candidate too.
NOTABLE_INWARD_SHARE, STORED_Z_BITS = 1e-4, 4


def candidates_for(source: Source, formats: Collection[str], half_size: bool = True) -> list[Candidate]:
    """Each of the formats that holds the picture, at full size and perhaps at half size."""
    signal = source.signal()
    is_float = signal.dtype.kind == "f"
    lowest, highest = (float(signal.min()), float(signal.max())) if is_float else (0.0, 1.0)
    needs_floats = source.role == "hdr" or (source.role == "data" and (lowest < 0 or highest > 1))
    is_deep = signal.dtype != np.uint8 and source.role in ("data", "normal")
    # One-bit alpha is cut at one half, and makes what it hides black.
    may_have_one_bit_alpha = source.channels < 4 or source.alpha[:2] == ("cut-out", USUAL_CUTOFF)

    def holds(format: Format) -> bool:
        if format.channels < source.channels or (format.cut_out and not may_have_one_bit_alpha):
            return False
        if format.name in DEEP and not is_deep:
            return False
        if needs_floats:
            # Resampling leaves slightly negative light in HDR pictures, which is clamped at no loss.
            needs_sign = lowest < 0 and source.role == "data"
            return (
                format.is_float and (format.signed or not needs_sign) and (needs_sign or format.name != "BC6H_SFLOAT")
            )
        if format.numeric == "sfloat" and not format.compressed:
            return is_deep and source.role == "data"
        return format.numeric == ("srgb" if source.role == "colour" else "unorm")

    def storage(format: Format) -> Storage:
        # glTF has no swizzles, so a loader would take the packed x and y for a grey vector.
        may_pack = not source.treatment.as_stored
        if source.role == "normal" and source.channels == 2 and format.family == "ASTC" and may_pack:
            return Storage(X_IN_RGB_Y_IN_ALPHA)
        is_grey = source.channels == 1 and signal.shape[2] >= 3 and bool(signal[..., 1].any())
        return GREY if format.channels < 3 and is_grey else PLAIN

    holding = [
        (FORMATS[name], storage(FORMATS[name])) for name in PLANNED_FORMATS if name in formats and holds(FORMATS[name])
    ]
    if source.role == "normal" and inward_share(signal) > NOTABLE_INWARD_SHARE:
        holding += [
            (format, PLAIN) for format, each in holding if each != PLAIN and format.bits_per_texel > STORED_Z_BITS
        ]
    first_levels = range(min(full_level_count(source.width, source.height), 2 if half_size else 1))
    return [
        Candidate(format, storage, level, _size_in_whole_blocks(source, format, level))
        for format, storage in holding
        for level in first_levels
    ]


def _size_in_whole_blocks(source: Source, format: Format, level: int) -> tuple[int, int] | None:
    """The size that a level must be resampled to, if any. Direct3D and WebGPU take BC textures only in whole blocks."""
    size = level_size(source.width, source.height, level)
    columns, rows = format.blocks(*size)
    whole = columns * format.block_width, rows * format.block_height
    return whole if format.family == "BC" and whole != size else None
