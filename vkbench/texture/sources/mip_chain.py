"""The levels that a picture is encoded from, with what its alpha means for them."""

from math import ceil

import numpy as np

from vkbench.texture.roles import Role
from vkbench.texture.sources.alpha_use import AlphaUse
from vkbench.texture.sources.levels import ComputedLevel, Level, tiles_of, whole
from vkbench.texture.sources.mips import halved, next_level, resized
from vkbench.texture.sources.opacity import is_blank, is_covered
from vkbench.texture.strips import by_strips, map_strips
from vkbench.texture.texels import one
from vkbench.texture.texture import full_level_count

# The steps of the plastic number's sequence, which spreads evenly over rows and columns, as fractions of 16 bits.
DITHER_STEPS, DITHER_BITS = (37345, 49471), 16
# Where an alpha test is certain, alpha keeps away from its cutoff by this share of the way to 0 or 1. Otherwise an
# encoder would flatten the texels near the cutoff to one side of it.
CUTOFF_MARGIN = 0.75
# A level of more texels is computed where it is read, if it can be.
MOST_TEXELS_HELD = 1 << 22


class MipChain:
    """Threads may share a chain. Each level is kept under its number, so two that make it at once only repeat work."""

    def __init__(self, signal: Level, role: Role, alpha: AlphaUse, keeps_hidden_colour: bool) -> None:
        self._role, self._alpha, self._keeps_hidden_colour = role, alpha, keeps_hidden_colour
        self._levels, self._resized = {0: signal}, dict[tuple[int, int], MipChain]()
        if alpha.opacity or alpha.cutoff:
            self._levels = dict(enumerate(self._levels_with_alpha(signal)))

    def view(self, level: int) -> Level:
        """A level that can be read in parts, and takes no memory if it is large."""
        if level not in self._levels:
            self._levels[level] = self._average(self.view(level - 1), level)
        return self._levels[level]

    def level(self, level: int) -> np.ndarray:
        self._levels[level] = texels = whole(self.view(level))
        return texels

    def at_size(self, size: tuple[int, int]) -> "MipChain":
        """The chain of the picture resampled to a width and a height."""
        if size not in self._resized:
            (top,) = _keeping_coverage([resized(self.view(0), self._role, size)], self.view(0), self._alpha)
            self._resized[size] = MipChain(top, self._role, self._alpha, self._keeps_hidden_colour)
        return self._resized[size]

    def _average(self, finer: Level, level: int) -> Level:
        """Only level 1 is left to be computed, since a texel of the next one would take 16 of the picture's."""
        (height, width), weigh_by_alpha = finer.shape[:2], bool(self._alpha.opacity)
        if level == 1 and height * width // 4 > MOST_TEXELS_HELD and height % 2 == width % 2 == 0:
            return halved(finer, self._role, weigh_by_alpha)
        return next_level(finer, self._role, weigh_by_alpha)

    def _levels_with_alpha(self, signal: Level) -> list[Level]:
        levels = [signal]
        for level in range(1, full_level_count(signal.shape[1], signal.shape[0])):
            levels.append(self._average(levels[-1], level))
        if self._alpha.opacity:
            for level in reversed(range(len(levels) - 1)):
                only_blank = level == 0 and self._keeps_hidden_colour and self._alpha.is_guess
                levels[level] = _held_if_small(_with_hidden_filled(levels[level], levels[level + 1], only_blank))
        return [levels[0], *_keeping_coverage(levels[1:], signal, self._alpha)]


def _held_if_small(level: Level) -> Level:
    return whole(level) if level.shape[0] * level.shape[1] <= MOST_TEXELS_HELD else level


def _with_hidden_filled(level: Level, coarser: Level, only_blank: bool) -> ComputedLevel:
    """Gives texels of alpha 0 the colour around them. Filters and encoders mix it into the texels that are seen."""
    shrink = one(coarser.dtype) // one(level.dtype)

    def tiles(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        texels = tiles_of(level, rows, columns)
        hidden = texels[..., 3] == 0
        tile, y, x = np.nonzero(hidden & is_blank(texels) if only_blank else hidden)
        if len(tile):
            coarse_rows, row_places = _coarser_run(rows, coarser.shape[0])
            coarse_columns, column_places = _coarser_run(columns, coarser.shape[1])
            around = tiles_of(coarser, coarse_rows, coarse_columns)[tile, row_places[tile, y], column_places[tile, x]]
            texels[tile, y, x, :3] = (around[:, :3].astype(np.uint32) + shrink // 2) // shrink
        return texels

    return ComputedLevel(level.shape, level.dtype, tiles)


def _coarser_run(lines: np.ndarray, coarser_size: int) -> tuple[np.ndarray, np.ndarray]:
    """The run of the next level's rows, or columns, that covers each tile's, and the place of each one in that run."""
    lines = np.minimum(lines // 2, coarser_size - 1)
    first = lines.min(axis=1, keepdims=True)
    places = lines - first
    return np.minimum(first + np.arange(places.max() + 1), coarser_size - 1), places


def _keeping_coverage(levels: list[Level], signal: Level, alpha: AlphaUse) -> list[Level]:
    cutoff, (height, width) = alpha.cutoff, signal.shape[:2]
    if not cutoff:
        return levels
    covered = sum(map_strips(lambda rows: np.count_nonzero(is_covered(signal[rows][..., 3], cutoff)), height, width))
    margin = 0 if alpha.is_guess else CUTOFF_MARGIN
    return [_held_if_small(_with_coverage(level, covered / (height * width), cutoff, margin)) for level in levels]


def _with_coverage(level: Level, coverage: float, cutoff: float, margin: float) -> Level:
    """A uint16 level, with its alpha stretched so that an alpha test at the cutoff keeps this share of the texels."""
    (height, width), full = level.shape[:2], one(level.dtype)
    kept_count = round(coverage * height * width)
    if not 0 < kept_count < height * width:
        return level
    all_rows, all_columns = np.arange(height), np.arange(width)
    ranks = by_strips(
        (height, width), np.uint32, lambda rows: _ranks(level[rows][..., 3], all_rows[rows], all_columns)
    ).ravel()
    ranks.partition(-kept_count)
    least_kept = int(ranks[-kept_count])
    pivot = min(max(least_kept >> DITHER_BITS, 1), full - 1)
    stretch = np.interp(np.arange(full + 1), (0, pivot, full), (0, cutoff * full, full)).round().astype(level.dtype)
    # The two sides stay at least a whole 8-bit step apart, so that quantising cannot move a texel across.
    step, passing = full // 255, ceil(cutoff * 255)
    lowest_kept = round(passing + margin * (255 - passing)) * step
    highest_dropped = round((1 - margin) * (passing - 1)) * step

    def tiles(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        texels = tiles_of(level, rows, columns)
        is_kept, stretched = _ranks(texels[..., 3], rows, columns) >= least_kept, stretch[texels[..., 3]]
        texels[..., 3] = np.where(is_kept, np.maximum(stretched, lowest_kept), np.minimum(stretched, highest_dropped))
        return texels

    return ComputedLevel(level.shape, level.dtype, tiles)


def _ranks(alpha: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Alpha with a dither in the bits below it, since a regular pattern averages to one value everywhere."""
    down, across = ((lines * step).astype(np.uint16) for lines, step in zip((rows, columns), DITHER_STEPS, strict=True))
    return alpha.astype(np.uint32) << DITHER_BITS | down[..., :, None] + across[..., None, :]
