"""Tells from a colour picture whether its alpha is opacity."""

from collections.abc import Callable

import numpy as np

from vkbench.texture.sources.alpha_use import ALPHA_USES, USUAL_CUTOFF, AlphaUse, Opacity
from vkbench.texture.strips import bands
from vkbench.texture.texels import one

# Alpha within this of 0 or 1 counts as clear or solid, since compression leaves it a little off, most at an outline.
NEARLY_BINARY_AT_OUTLINE, NEARLY_BINARY = 1 / 16, 1 / 64
# A cut-out's partly clear texels only smooth its outline: they are this many deep on average, and this share at most.
WIDEST_OUTLINE, MOST_PARTIAL_SHARE = 2, 0.5
# If more than this share of the visible texels are partly clear away from the outline, they are a shadow or a glow.
MOST_SOFT_SHARE = 0.02
# A blank background takes at least this share of the picture, and has at most this many marks for each visible texel.
LEAST_BLANK_SHARE, MOST_MARKS = 0.01, 0.1
# Editors leave unpainted texels black or white, or within this of either, such as 250.
BLANK_MARGIN = 6 / 255
FAINT_BELOW = 0.25


def guess_alpha_use(signal: np.ndarray, keeps_hidden_colour: bool) -> AlphaUse:
    """The likely use of an RGBA picture's alpha.

    A mask or a height can look just like opacity. So alpha that is like heights, and any alpha with
    `keeps_hidden_colour`, is opacity only if all that it hides is a blank background.
    """
    use = as_opacity(signal)
    if not keeps_hidden_colour and not _is_like_heights(signal):
        return use
    return use if _has_blank_background(signal) else use._replace(opacity=None)


def as_opacity(signal: np.ndarray) -> AlphaUse:
    """The likely use of an alpha that is opacity."""
    return ALPHA_USES[_kind_of_opacity(signal)]._replace(is_guess=True)


def _totals(signal: np.ndarray, sums_of: Callable[[slice], list[object]]) -> list[int]:
    """Adds up the sums of each band of rows. Masks of a whole picture would take more memory than the picture."""
    return np.array([sums_of(rows) for rows in bands(*signal.shape[:2])], np.int64).sum(axis=0).tolist()


def _kind_of_opacity(signal: np.ndarray) -> Opacity:
    def counts(rows: slice) -> list[object]:
        first = max(rows.start - WIDEST_OUTLINE, 0)
        alpha = np.ascontiguousarray(signal[first : rows.stop + WIDEST_OUTLINE, :, 3])
        covered, clear = is_covered(alpha, USUAL_CUTOFF), alpha <= int(NEARLY_BINARY * one(alpha.dtype))
        soft = _is_partial(alpha, NEARLY_BINARY) & ~(_widened(covered) & _widened(clear))
        edges = covered[1:] != covered[:-1], covered[:, 1:] != covered[:, :-1]
        masks = *edges, _is_partial(alpha, NEARLY_BINARY_AT_OUTLINE), soft, ~clear
        return [np.count_nonzero(mask[rows.start - first : rows.stop - first]) for mask in masks]

    down, across, partial, soft, visible = _totals(signal, counts)
    outline = down + across
    if not outline or partial > min(WIDEST_OUTLINE * outline, MOST_PARTIAL_SHARE * signal[..., 3].size):
        return "blended"
    return "blended" if soft > MOST_SOFT_SHARE * visible else "cut-out"


def is_covered(alpha: np.ndarray, cutoff: float) -> np.ndarray:
    return alpha >= int(np.ceil(cutoff * one(alpha.dtype)))


def is_blank(texels: np.ndarray) -> np.ndarray:
    red, margin = texels[..., 0], round(BLANK_MARGIN * one(texels.dtype))
    is_grey = (red == texels[..., 1]) & (red == texels[..., 2])
    return is_grey & ((red <= margin) | (red >= one(texels.dtype) - margin))


def _is_partial(alpha: np.ndarray, margin: float) -> np.ndarray:
    full = one(alpha.dtype)
    return (alpha > int(margin * full)) & (alpha < int((1 - margin) * full))


def _is_like_heights(signal: np.ndarray) -> bool:
    """Whether alpha is mostly shades, and as opacity would still hide a part of the picture."""
    alpha = signal[..., 3]

    def counts(rows: slice) -> list[object]:
        return [np.count_nonzero(_is_partial(alpha[rows], NEARLY_BINARY_AT_OUTLINE)), np.count_nonzero(alpha[rows])]

    shades, visible = _totals(signal, counts)
    return shades > MOST_PARTIAL_SHARE * alpha.size and alpha.size - visible >= LEAST_BLANK_SHARE * alpha.size


def _widened(mask: np.ndarray) -> np.ndarray:
    """The mask, grown in every direction by the width of an outline."""
    mask = mask.copy()
    for view in (mask, mask.T) * WIDEST_OUTLINE:
        view[1:] |= view[:-1]
        view[:-1] |= view[1:]
    return mask


def _has_blank_background(signal: np.ndarray) -> bool:
    """Whether the colour under an alpha of 0 is plain black or white, and is no part of the picture."""
    size, full = signal[..., 3].size, one(signal.dtype)

    def sums(rows: slice) -> list[object]:
        """The number of texels of each kind, and then the sums of their colours."""
        texels = signal[rows]
        clear, strong = texels[..., 3] == 0, is_covered(texels[..., 3], FAINT_BELOW)
        blank, is_light = clear & is_blank(texels), texels[..., 0] > full // 2
        kinds = clear, blank & ~is_light, blank & is_light, ~strong & ~clear, strong
        colour = texels[..., 0].astype(np.uint32) + texels[..., 1] + texels[..., 2]
        return [*map(np.count_nonzero, kinds), *(colour[kind].sum(dtype=np.int64) for kind in kinds[1:])]

    clear, black, white, faint, strong, black_sum, white_sum, faint_sum, strong_sum = _totals(signal, sums)
    if black + white < LEAST_BLANK_SHARE * size or clear - black - white > MOST_MARKS * (size - clear):
        return False
    if not (faint and strong):
        return True
    # Colour that fades into the background is premultiplied, or is dark where a height is low.
    background = black_sum / black if black > white else white_sum / white
    return abs(faint_sum / faint - background) > abs(strong_sum / strong - background) / 2
