"""The formats and sizes in which a picture could be shipped."""

from collections.abc import Collection

from vkbench.planner.targets import PLANNED_FORMATS
from vkbench.texture.cells import Candidate
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.image import full_level_count
from vkbench.texture.picture import inward_share
from vkbench.texture.source import Source
from vkbench.texture.storage import PLAIN, X_IN_RGB_Y_IN_ALPHA, Storage

GREY = Storage("rrr1")
# A rebuilt z cannot point into the surface. Above this share of such normals, that limits the score of ASTC with more
# than these bits per texel, so storing z is a candidate too.
NOTABLE_INWARD_SHARE, STORED_Z_BITS = 1e-4, 4


def candidates_for(source: Source, formats: Collection[str]) -> list[Candidate]:
    """Each of the formats that holds the picture, at full size and at half size."""
    signal = source.signal()
    is_float = signal.dtype.kind == "f"
    lowest, highest = (float(signal.min()), float(signal.max())) if is_float else (0.0, 1.0)
    needs_floats = source.role == "hdr" or (source.role == "data" and (lowest < 0 or highest > 1))

    def holds(format: Format) -> bool:
        if format.channels < source.channels or (
            format.cut_out and source.channels == 4 and source.opacity != "cut-out"
        ):
            return False
        if needs_floats:
            # Resampling leaves slightly negative light in HDR pictures, which is clamped at no loss.
            needs_sign = lowest < 0 and source.role == "data"
            return (
                format.is_float and (format.signed or not needs_sign) and (needs_sign or format.name != "BC6H_SFLOAT")
            )
        return format.numeric == ("srgb" if source.role == "colour" else "unorm")

    def storage(format: Format) -> Storage:
        if source.role == "normal" and source.channels == 2 and format.family == "ASTC":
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
    first_levels = range(min(full_level_count(source.width, source.height), 2))
    return [Candidate(*each, level) for each in holding for level in first_levels]
