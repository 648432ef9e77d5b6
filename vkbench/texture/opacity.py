"""Alpha that says how much of a colour picture is seen, and what that means for its mips."""

from typing import Literal

import numpy as np

from vkbench.texture.codecs.blocks import OPAQUE_FROM
from vkbench.texture.image import full_level_count
from vkbench.texture.mips import next_level
from vkbench.texture.picture import uses_alpha
from vkbench.texture.roles import Role
from vkbench.texture.strips import map_strips
from vkbench.texture.texels import one

Opacity = Literal["blended", "cut-out"]

# Alpha within this of 0 or 1 counts as clear or solid, since compression leaves it a little off.
NEARLY_BINARY = 1 / 16
# A cut-out's partly clear texels only smooth its outline: they are this many deep on average, and this share at most.
WIDEST_OUTLINE, MOST_PARTIAL_SHARE = 2.0, 0.5
# The steps of the plastic number's sequence, which spreads evenly over rows and columns.
DITHER_STEPS = (0.5698403, 0.7548777)


def opacity_of(signal: np.ndarray, role: Role) -> Opacity | None:
    """How a picture's alpha hides its colour. None if alpha is absent, is data, or is 0 or 1 everywhere."""
    if role != "colour" or signal.shape[2] < 4:
        return None
    alpha, full = np.ascontiguousarray(signal[..., 3]), one(signal.dtype)
    if not uses_alpha(signal) or alpha.max() == 0:
        return None
    covered = _is_covered(alpha)
    outline = np.count_nonzero(covered[1:] != covered[:-1]) + np.count_nonzero(covered[:, 1:] != covered[:, :-1])
    partial = np.count_nonzero((alpha > int(NEARLY_BINARY * full)) & (alpha < int((1 - NEARLY_BINARY) * full)))
    is_sharp = partial <= min(WIDEST_OUTLINE * outline, MOST_PARTIAL_SHARE * alpha.size)
    return "cut-out" if outline and is_sharp else "blended"


def _is_covered(alpha: np.ndarray) -> np.ndarray:
    return alpha > one(alpha.dtype) // 2


def visible_levels(signal: np.ndarray, opacity: Opacity) -> list[np.ndarray]:
    """A whole mip chain, which depends only on what is seen of the picture."""
    levels = [signal.copy()]
    for _ in range(1, full_level_count(signal.shape[1], signal.shape[0])):
        levels.append(next_level(levels[-1], "colour", weigh_by_alpha=True))
    for finer, coarser in zip(levels[-2::-1], levels[:0:-1], strict=True):
        _fill_hidden(finer, coarser)
    if opacity == "cut-out":
        coverage = np.count_nonzero(_is_covered(signal[..., 3])) / signal[..., 3].size
        for level in levels[1:]:
            level[..., 3] = _with_coverage(level[..., 3], coverage)
    return levels


def _fill_hidden(level: np.ndarray, coarser: np.ndarray) -> None:
    """Give texels of alpha 0 the colour around them. Filters and encoders mix it into the texels that are seen."""
    shrink = one(coarser.dtype) // one(level.dtype)

    def fill(rows: slice) -> None:
        y, x = np.nonzero(level[rows, :, 3] == 0)
        y += rows.start
        around = coarser[np.minimum(y // 2, len(coarser) - 1), np.minimum(x // 2, coarser.shape[1] - 1), :3]
        level[y, x, :3] = (around.astype(np.uint32) + shrink // 2) // shrink

    map_strips(fill, *level.shape[:2])


def _with_coverage(alpha: np.ndarray, coverage: float) -> np.ndarray:
    """The uint16 alpha, stretched so that an alpha test at one half keeps this share of the texels."""
    kept_count, full = round(coverage * alpha.size), one(alpha.dtype)
    if not 0 < kept_count < alpha.size:
        return alpha
    # A regular pattern averages to one value everywhere, so a dither below one step decides which texels are kept.
    rows, columns = (np.arange(size) * step % 1 for size, step in zip(alpha.shape, DITHER_STEPS, strict=True))
    ranks = alpha + (rows[:, None] + columns) % 1
    least_kept = np.partition(ranks, -kept_count, axis=None)[-kept_count]
    pivot = min(max(int(least_kept), 1), full - 1)
    stretched = np.interp(np.arange(full + 1), (0, pivot, full), (0, full / 2, full)).round().astype(alpha.dtype)[alpha]
    # Each side stays a whole 8-bit step from the other, so that quantising cannot move a texel across.
    step = full // 255
    kept, dropped = np.maximum(stretched, OPAQUE_FROM * step), np.minimum(stretched, (OPAQUE_FROM - 1) * step)
    return np.where(ranks >= least_kept, kept, dropped)
