"""Tells whether a file's own mips were averaged as sRGB bytes, which darkens them, and not as light.

Whatever its kernel, a filter keeps the local mean of what it averages. So the file's mean codes are compared, patch by
patch, with the two that an upper level predicts. The predictions differ only where that level has contrast.
"""

import numpy as np
from PIL import Image

from vkbench.texture.roles import Role
from vkbench.texture.sources.mips import next_level
from vkbench.texture.sources.picture import level_signal
from vkbench.texture.sources.source import Source
from vkbench.texture.srgb import srgb_to_linear
from vkbench.texture.texels import rgba, to_float

# Larger levels are passed over, since they are slow to decode and tell no more.
MOST_TEXELS = 1024**2
LEVELS_DOWN, LEAST_SIDE = 3, 16
PATCH_SIDE, FEWEST_PATCHES = 4, 8
OPAQUE, LEAST_LOSS = 0.99, 0.02
# A file may lie at most this share of the way from the mean of bytes to that of light. That must hold with so many
# standard errors, and even if each level has lost half a code to rounding down.
MOST_SHARE, STANDARD_ERRORS, TRUNCATION = 0.7, 3, 0.5 / 255
# Picking one texel keeps the mean code too. It misses each mean by the spread of the texels, and a filter by far less.
MOST_MISS_OF_SPREAD = 0.7


def _reduced(signal: np.ndarray, role: Role, times: int) -> np.ndarray:
    for _ in range(times):
        signal = next_level(signal, role)
    return to_float(signal)


def _patch_means(values: np.ndarray) -> np.ndarray:
    """Means over the channels and over patches. The patches fade into each other, so a wide kernel changes little."""
    patches = values.shape[1] // PATCH_SIDE, values.shape[0] // PATCH_SIDE
    grey = Image.fromarray(values.mean(axis=2, dtype=np.float32))
    return np.asarray(grey.resize(patches, Image.Resampling.BILINEAR), np.float64).ravel()


def _darkening(above: np.ndarray, stored: np.ndarray, steps: int, only_opaque: bool) -> float | None:
    """If `stored` averages the bytes of `above`, the share of light that it has lost where contrast is greatest."""
    means, of_light = _reduced(above, "data", steps), _reduced(above, "colour", steps)[..., :3]
    of_bytes, stored = means[..., :3], stored[..., :3]
    # Tools weigh colour by opacity in different ways, so only what is opaque counts.
    counted = _patch_means(means[..., 3:]) > OPAQUE if only_opaque else slice(None)

    def by_patch(values: np.ndarray) -> np.ndarray:
        return _patch_means(values)[counted]

    gap, shift = by_patch(of_light - of_bytes), by_patch(stored - of_bytes) + steps * TRUNCATION
    if len(gap) < FEWEST_PATCHES or gap.max() < steps * TRUNCATION:
        return None
    share = gap @ shift / (gap @ gap)
    error = np.linalg.norm(gap * (shift - share * gap)) / (gap @ gap)
    spread = by_patch(_reduced(np.square(above[..., :3]), "data", steps) - np.square(of_bytes)).mean()
    is_filtered = by_patch(np.square(stored - of_bytes)).mean() < MOST_MISS_OF_SPREAD**2 * spread
    if not is_filtered or abs(share) + STANDARD_ERRORS * error > MOST_SHARE:
        return None
    strongest = gap >= np.quantile(gap, 0.9)
    kept, right = (by_patch(srgb_to_linear(each))[strongest].sum() for each in (stored, of_light))
    return float(1 - kept / right) if kept < (1 - LEAST_LOSS) * right else None


def mip_notes(source: Source) -> list[str]:
    """A note if the mips were averaged as bytes. There is none if they were not, or if it cannot be told."""
    stack = source.stack
    if not stack or source.role != "colour" or stack.format.is_float or stack.shape == "3d":
        return []
    usable = [level for level in range(len(stack.levels)) if min(stack.level_size(level)) >= LEAST_SIDE]
    if len(usable) < 2:
        return []

    def codes(level: int) -> np.ndarray:
        return to_float(rgba(level_signal(stack.image(level, 0), "colour")))

    upper = next((level for level in usable[:-1] if np.prod(stack.level_size(level)) <= MOST_TEXELS), usable[-2])
    above = codes(upper)
    # A smooth picture has its contrast only between texels that are far apart, so the last level is tried too.
    for lower in sorted({min(upper + LEVELS_DOWN, usable[-1]), usable[-1]}):
        if lost := _darkening(above, codes(lower), lower - upper, bool(source.opacity)):
            return [
                f"its mips were averaged as sRGB bytes and not as light: where the picture has most contrast, "
                f"level {lower} is {lost:.0%} too dark"
            ]
    return []
