"""Converts a colour picture from the space of its ICC profile to sRGB."""

from functools import lru_cache

import imagecodecs
import numpy as np

from vkbench.texture.strips import map_strips
from vkbench.texture.texels import quantise

COLOUR_SPACE_AT = slice(16, 20)
RELATIVE_COLORIMETRIC = 1
# The many sRGB profiles in use differ from one another by up to this many 8-bit steps.
SAME_WITHIN_STEPS = 1.5


def _transformed(colours: np.ndarray, profile: bytes) -> np.ndarray:
    """uint16 sRGB from RGB colours. A grey profile reads the first channel."""
    is_grey = profile[COLOUR_SPACE_AT] == b"GRAY"
    given = np.ascontiguousarray(quantise(colours[..., 0] if is_grey else colours, np.uint16))
    spaces = {"colorspace": "gray" if is_grey else "rgb", "outcolorspace": "rgb"}
    srgb = imagecodecs.cms_profile("srgb")
    return imagecodecs.cms_transform(given, profile, srgb, intent=RELATIVE_COLORIMETRIC, **spaces)  # type: ignore[arg-type]


@lru_cache(maxsize=8)
def differs_from_srgb(profile: bytes) -> bool | None:
    """Whether the profile changes any colour that matters. None if it cannot be used."""
    steps = np.linspace(0, 65535, 18).astype(np.uint16)
    grid = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(len(steps), -1, 3)
    colours = grid[..., [0, 0, 0]] if profile[COLOUR_SPACE_AT] == b"GRAY" else grid
    try:
        moved = np.abs(_transformed(colours, profile).astype(np.int32) - colours)
    except (RuntimeError, ValueError):
        return None
    # Rounded primaries move the darkest channel of a saturated colour a long way, so the largest moves are ignored.
    return bool(np.percentile(moved, 90) > SAME_WITHIN_STEPS * 257)


def in_srgb(pixels: np.ndarray, profile: bytes, may_overwrite: bool) -> np.ndarray:
    """Integer pixels converted to sRGB, in their own type. Colours outside it are clipped."""
    converted = pixels if may_overwrite and pixels.flags.writeable else np.array(pixels)

    def convert(rows: slice) -> None:
        converted[rows, :, :3] = quantise(_transformed(pixels[rows, :, :3], profile), pixels.dtype)

    map_strips(convert, *pixels.shape[:2])
    return converted
