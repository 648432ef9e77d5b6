"""The least and the most that a conforming sampler may return for a lookup."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vkbench.jit import kernel
from vkbench.reference.precision import (
    FILTER_BITS_LOST,
    RELAXED_LEAST,
    RELAXED_MOST,
    RELAXED_ROUNDING,
    LodRange,
    Precision,
    ellipse,
    filter_error,
    weight_error,
)
from vkbench.reference.sampler import BORDER, MIRROR, REPEAT
from vkbench.reference.vector import lerp, load, maximum, minimum, splat, store
from vkbench.texture.decode import decode, decode_tolerance
from vkbench.texture.sampler_state import ADDRESSES, BORDER_COLOR, SamplerState
from vkbench.texture.strips import map_strips
from vkbench.texture.texture import Texture, level_size

# A float32 coordinate is rounded when it is made, and again when it is scaled to texels.
COORDINATE_ROUNDING = 2.0**-22
# Vulkan asks 1 part in 10^5 of each fixed-function operation, and a sampler does three on a coordinate of up to 1:
# it wraps it, shifts it by half a texel and scales it.
SAMPLER_ARITHMETIC = 3e-5
# A bilinear tap reads texels whose centres are up to one texel away on each axis.
TAP_REACH = np.sqrt(2)
# Filtering an infinity or a NaN is undefined, and sums of values near float32's limit overflow. Such a texel gets
# bounds so wide that any weight of it lifts a result past LARGEST_DEFINED, yet finite, so that they interpolate.
LARGEST_DEFINED, UNDEFINED_REACH = 1e16, 1e36
START, WIDTH, HEIGHT, TILE_WIDTH, TILE_HEIGHT, TILE_FIRST_ROW = range(6)
OUTSIDE = -(2**40)

# These kernels allocate nothing, so they need no reference counts, which would cost more than their arithmetic.
compiled = kernel(error_model="numpy", _nrt=False)
inlined = kernel(error_model="numpy", _nrt=False, forceinline=True)
# A lookup's bounds cost about as much as this many texels of any other work.
ISOTROPIC_COST, HULL_COST = 8, 64


class TexelRanges(NamedTuple):
    """For each texel, the least and the most that it may count as, once decoded and filtered."""

    texels: np.ndarray
    """Each texel's low and high bound, as float32 (count, 2, 4). The first texel is the border."""
    levels: np.ndarray
    """The table of levels, as int64 (levels, 6), with the columns START to TILE_FIRST_ROW."""
    weight_error: float
    """How far each of a bilinear lookup's four weights may be off."""

    @property
    def size(self) -> tuple[int, int]:
        return int(self.levels[0, WIDTH]), int(self.levels[0, HEIGHT])

    def tiled(self, width: int, height: int, *first_rows: int) -> "TexelRanges":
        """An image of this size with a level for each of `first_rows`, which repeats the top level from that row on."""
        levels = self.levels[:1].repeat(len(first_rows), axis=0)
        for level, first_row in enumerate(first_rows):
            levels[level, [WIDTH, HEIGHT, TILE_FIRST_ROW]] = *level_size(width, height, level), first_row
        return self._replace(levels=levels)


def texel_ranges(texture: Texture, filtered: bool = True) -> TexelRanges:
    """The ranges of a texture's texels. A lookup that is not `filtered` loses none of the format's bits."""
    border = np.array([[BORDER_COLOR]], np.float32)
    # The border takes the place of the channels that the format has; the others read as they always do.
    border[..., texture.format.channels : 3] = 0
    levels = range(len(texture.levels))
    sizes: Sequence[tuple[int, int]] = [texture.level_size(level) for level in levels]
    starts = np.cumsum([1, *(width * height for width, height in sizes)])
    texels = np.empty((starts[-1], 2, 4), np.float32)

    def fill(start: int, values: np.ndarray, decode_error: np.ndarray | float) -> None:
        share = 1 if filtered else 2**-FILTER_BITS_LOST
        error = (decode_error + share * filter_error(texture.format, values)) * np.ones(4, np.float32)
        pairs = texels[start : start + values.size // 4].reshape(*values.shape[:2], 2, 4)
        np.subtract(values, error, out=pairs[:, :, 0])
        np.add(values, error, out=pairs[:, :, 1])
        if texture.format.is_float:
            undefined = ~(np.abs(values) < LARGEST_DEFINED / 2)
            pairs[:, :, 0][undefined], pairs[:, :, 1][undefined] = -UNDEFINED_REACH, UNDEFINED_REACH

    fill(0, border, 0.0)
    with np.errstate(invalid="ignore", over="ignore"):
        for level in levels:
            fill(starts[level], decode(texture, level), decode_tolerance(texture, level))
    table = [(start, *size, *size, 0) for start, size in zip(starts, sizes, strict=False)]
    return TexelRanges(texels, np.array(table, np.int64), weight_error(texture.format))


@inlined
def _wrap(index: int, size: int, address: int) -> int:
    """Wraps a texel index as the specification does. It returns -1 for the border."""
    if 0 <= index < size:
        return index
    if address == REPEAT:
        return index % size
    if address == MIRROR:
        index %= 2 * size
        return index if index < size else 2 * size - 1 - index
    return -1 if address == BORDER else min(max(index, 0), size - 1)


@inlined
def _column(levels: Any, level: int, address: int, column: int) -> int:
    """A column's place in its row of the tile, or a negative number that outweighs any row's start for the border."""
    column = _wrap(column, levels[level, WIDTH], address)
    return OUTSIDE if column < 0 else _wrap(column, levels[level, TILE_WIDTH], REPEAT)


@inlined
def _row_start(levels: Any, level: int, address: int, row: int) -> int:
    row = _wrap(row, levels[level, HEIGHT], address)
    if row < 0:
        return OUTSIDE
    row = _wrap(row + levels[level, TILE_FIRST_ROW], levels[level, TILE_HEIGHT], REPEAT)
    return levels[level, START] + row * levels[level, TILE_WIDTH]


@inlined
def _pair(texels: Any, row_start: int, column: int) -> Any:
    """A texel's low and high bound."""
    index = 2 * max(row_start + column, 0)
    return load(texels, index), load(texels, index + 1)


@inlined
def _rounded_weights(corners: Any) -> Any:
    """What an error of 1 in each of four weights may add, if each is rounded alone or the last absorbs the others'."""
    least, most, total = splat(np.inf), splat(-np.inf), splat(0)
    for low, high in corners:
        least, most, total = minimum(least, low), maximum(most, high), total + maximum(high, splat(0) - low)
    return maximum(total, (most - least) * 3)


@inlined
def _level_bounds(
    texels: Any,
    levels: Any,
    weight_error: float,
    level: int,
    address: int,
    linear: bool,
    u: float,
    v: float,
    error: Any,
    step: float,
) -> Any:
    """The bounds of a lookup in one level, anywhere within `error` (normalised) and `step` (texels) of (u, v)."""
    width, height = levels[level, WIDTH], levels[level, HEIGHT]
    shift = 0.5 if linear else 0.0
    x, y = u * width - shift, v * height - shift
    reach_x, reach_y = error[0] * width + step, error[1] * height + step
    low, high = splat(np.inf), splat(-np.inf)
    first_column, last_column = int(np.floor(x - reach_x)), int(np.floor(x + reach_x))
    row, last_row = int(np.floor(y - reach_y)), int(np.floor(y + reach_y))
    while row <= last_row:
        upper, lower = _row_start(levels, level, address, row), _row_start(levels, level, address, row + 1)
        top, bottom = splat(y - reach_y - row), splat(y + reach_y - row)
        top, bottom, column = maximum(top, 0), minimum(bottom, 1), first_column
        while column <= last_column:
            left = _column(levels, level, address, column)
            a = _pair(texels, upper, left)
            if linear:
                right = _column(levels, level, address, column + 1)
                b, c, d = _pair(texels, upper, right), _pair(texels, lower, left), _pair(texels, lower, right)
                rounding = _rounded_weights((a, b, c, d)) * weight_error if weight_error else splat(0)
                # Between four texel centres the result is bilinear, so its extremes over a box are at its corners.
                west, east = maximum(splat(x - reach_x - column), 0), minimum(splat(x + reach_x - column), 1)
                lows = _corners(a[0], b[0], c[0], d[0], west, east, top, bottom)
                highs = _corners(a[1], b[1], c[1], d[1], west, east, top, bottom)
                least = minimum(minimum(lows[0], lows[1]), minimum(lows[2], lows[3]))
                a = least - rounding, maximum(maximum(highs[0], highs[1]), maximum(highs[2], highs[3])) + rounding
            low, high = minimum(low, a[0]), maximum(high, a[1])
            column += 1
        row += 1
    return low, high


@inlined
def _corners(a: Any, b: Any, c: Any, d: Any, west: Any, east: Any, top: Any, bottom: Any) -> Any:
    upper_west, lower_west, upper_east, lower_east = (
        lerp(a, b, west),
        lerp(c, d, west),
        lerp(a, b, east),
        lerp(c, d, east),
    )
    return (
        lerp(upper_west, lower_west, top),
        lerp(upper_west, lower_west, bottom),
        lerp(upper_east, lower_east, top),
        lerp(upper_east, lower_east, bottom),
    )


@compiled
def _isotropic(
    texels: Any,
    levels: Any,
    weight_error: float,
    address: int,
    linear: bool,
    step: float,
    uv: Any,
    error: Any,
    rounding: float,
    depths: Any,
    out: Any,
) -> None:
    """`error` and `depths` have a row for each lookup, or one for all. `rounding` adds a share of each coordinate."""
    for index in range(len(uv)):
        u, v, row = uv[index, 0], uv[index, 1], min(index, len(error) - 1)
        slack = min(error[row, 0] + rounding * abs(u), 1.0), min(error[row, 1] + rounding * abs(v), 1.0)
        first, last = depths[min(index, len(depths) - 1), 0], depths[min(index, len(depths) - 1), 1]
        level = int(first)
        low, high = finer_low, finer_high = _level_bounds(
            texels, levels, weight_error, level, address, linear, u, v, slack, step
        )
        if level < first:
            low, high = splat(np.inf), splat(-np.inf)
        # Between two levels the result is linear in the LOD, so its extremes are at the range's ends and whole levels.
        while level < last:
            coarser_low, coarser_high = _level_bounds(
                texels, levels, weight_error, level + 1, address, linear, u, v, slack, step
            )
            for blend in (max(first - level, 0.0), min(last - level, 1.0)):
                low = minimum(low, coarser_low if blend == 1 else lerp(finer_low, coarser_low, blend))
                high = maximum(high, coarser_high if blend == 1 else lerp(finer_high, coarser_high, blend))
            level, finer_low, finer_high = level + 1, coarser_low, coarser_high
        store(out, 2 * index, low)
        store(out, 2 * index + 1, high)


@inlined
def _span(offset: float, inverse_slope: float, reach: float) -> tuple[float, float]:
    """The x for which |offset + slope x| <= reach."""
    if abs(inverse_slope) > 1e9:
        return (-1e9, 1e9) if abs(offset) <= reach else (1e9, -1e9)
    one, other = (-reach - offset) * inverse_slope, (reach - offset) * inverse_slope
    return min(one, other), max(one, other)


@inlined
def _run_bounds(texels: Any, first: int, count: int, low: Any, high: Any) -> Any:
    """The bounds, widened by `count` texels that follow one another. Two are taken at once, to hide the latency."""
    index, end = 2 * first, 2 * (first + count - 1)
    other_low, other_high = load(texels, end), load(texels, end + 1)
    while index < end:
        low, high = minimum(low, load(texels, index)), maximum(high, load(texels, index + 1))
        other_low, other_high = (
            minimum(other_low, load(texels, index + 2)),
            maximum(other_high, load(texels, index + 3)),
        )
        index += 4
    return minimum(low, other_low), maximum(high, other_high)


@compiled
def _hull(
    texels: Any, levels: Any, weight_error: float, address: int, uv: Any, shapes: Any, depths: Any, out: Any
) -> None:
    """Writes the bounds over every texel that a tap in the footprint could read. `shapes` are cos, sin and radii."""
    for index in range(len(uv)):
        cos, sin = shapes[index, 0], shapes[index, 1]
        low, high = splat(np.inf), splat(-np.inf)
        for level in range(int(depths[index, 0]), int(np.ceil(depths[index, 1])) + 1):
            width, height = levels[level, WIDTH], levels[level, HEIGHT]
            x, y = uv[index, 0] * width - 0.5, uv[index, 1] * height - 0.5
            # The size of this level's texel, in top-level texels. The sides differ where a size was rounded or is 1.
            wide, tall = levels[0, WIDTH] / width, levels[0, HEIGHT] / height
            length, breadth = (
                shapes[index, 2] + TAP_REACH * max(wide, tall),
                shapes[index, 3] + TAP_REACH * max(wide, tall),
            )
            rows = min((length * abs(sin) + breadth * abs(cos)) / tall, 2.0 * height + 1)
            per_along, per_across = 1 / (wide * cos), -1 / (wide * sin)
            for row in range(int(np.ceil(y - rows)), int(np.floor(y + rows)) + 1):
                along = _span((row - y) * tall * sin, per_along, length)
                across = _span((row - y) * tall * cos, per_across, breadth)
                left, right = int(np.ceil(x + max(along[0], across[0]))), int(np.floor(x + min(along[1], across[1])))
                if right - left > 4 * width:
                    left, right = -width, 2 * width
                start = _row_start(levels, level, address, row)
                while left <= right:
                    # Texels follow one another up to the edge of the image or of its tile.
                    inside, column = _wrap(left, width, REPEAT), _column(levels, level, address, left)
                    count = 1
                    if start + column > 0 and (inside == left or address == REPEAT):
                        count = min(right + 1 - left, width - inside, levels[level, TILE_WIDTH] - column)
                    low, high = _run_bounds(texels, max(start + column, 0), count, low, high)
                    left += count
        # No weight turns negative, so only their sum can take a mean out of the texels' range.
        rounding = maximum(high, splat(0) - low) * (4 * weight_error)
        store(out, 2 * index, low - rounding)
        store(out, 2 * index + 1, high + rounding)


def coordinate_error(coordinates: np.ndarray) -> np.ndarray:
    """How far from these normalised coordinates a sampler may read."""
    return SAMPLER_ARITHMETIC + COORDINATE_ROUNDING * np.abs(coordinates)


def levels_read(lod_range: LodRange, state: SamplerState, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last depth in the mip chain that a lookup may read. A fraction blends in the next level."""
    first, last = (np.minimum(np.maximum(lod, 0), min(state.max_lod, levels - 1)) for lod in lod_range)
    return (first, last) if state.blends_levels else (np.ceil(first - 0.5), np.floor(last + 0.5))


def bilinear_in_windows(
    windows: np.ndarray, weight_error: float, places: np.ndarray, reach: np.ndarray, chosen: np.ndarray | None = None
) -> np.ndarray:
    """The (count, 2, 4) bounds of bilinear lookups in windows of texels, (windows, rows, columns, 2, 4).

    Each lookup reads its `chosen` window, or else has its own. `places` are in texels of the window, whose centres are
    whole numbers, and may be off by `reach`.
    """
    count, height, width = windows.shape[:3]
    table = np.tile(np.array([0, width, height, width, height, 0], np.int64), (count, 1))
    table[:, START] = np.arange(count) * width * height
    # Each window is a level of its own.
    depths = (np.arange(count) if chosen is None else chosen).astype(np.float64).repeat(2).reshape(-1, 2)
    texels, out = np.ascontiguousarray(windows, np.float32).reshape(-1, 2, 4), np.empty((len(places), 2, 4), np.float32)
    uv, error = (np.ascontiguousarray(each / (width, height)) for each in (places + 0.5, reach))
    _isotropic(
        texels, table, weight_error, ADDRESSES.index("clamp"), True, 0.0, uv, error, 0.0, depths, out.reshape(-1, 4)
    )
    return out


def legal_range(
    image: TexelRanges,
    state: SamplerState,
    precision: Precision,
    uv: np.ndarray,
    lod_range: LodRange,
    gradients: np.ndarray | None = None,
    uv_error: np.ndarray | float = 0.0,
) -> tuple[np.ndarray, np.ndarray]:
    """The bounds, float32 (..., 4), of lookups at finite (..., 2) coordinates that may be off by `uv_error`.

    `gradients`, (..., 2, 2), matter to an anisotropic sampler. Its kernel is the implementation's choice, so the bound
    is that of any mean over the texels within one pixel of the lookup.
    """
    if state.switches_filter:
        sides = LodRange(*np.minimum(np.broadcast_arrays(*lod_range), 0)), lod_range
        magnified, minified = (
            legal_range(image, side, precision, uv, lods, gradients, uv_error)
            for side, lods in zip(state.sides(), sides, strict=True)
        )
        # An LOD of zero or less takes the magnification filter. A range that spans zero allows either.
        only_magnifies, only_minifies = np.asarray(lod_range.high <= 0), np.asarray(lod_range.low > 0)
        low, high = (
            np.where(only_magnifies[..., None], one, np.where(only_minifies[..., None], other, either(one, other)))
            for one, other, either in zip(magnified, minified, (np.minimum, np.maximum), strict=True)
        )
        return low, high
    shape = uv.shape[:-1]

    def flat(*columns: np.ndarray | float, shared: bool = False) -> np.ndarray:
        """The columns with a row for each lookup, or with only one if they may be `shared` and are scalars."""
        rows = np.empty((*(() if shared and not any(map(np.ndim, columns)) else shape), len(columns)))
        for index, column in enumerate(columns):
            rows[..., index] = column
        return rows.reshape(-1, len(columns))

    first, last = levels_read(lod_range, state, len(image.levels))
    points, address = np.require(uv, np.float64, ["C", "W"]).reshape(-1, 2), ADDRESSES.index(state.address)
    step = 2.0**-precision.texel_bits
    out = np.empty((*shape, 2, 4), np.float32)
    if state.anisotropy > 1 and gradients is not None:
        angle, length, breadth = ellipse(np.asarray(gradients, np.float64) * image.size)
        reach = (uv_error + coordinate_error(uv)) * image.size
        slack = np.sqrt(np.einsum("...i,...i", reach, reach)) + step * np.exp2(np.ceil(last) + 1)
        arrays = (
            points,
            flat(np.cos(angle), np.sin(angle), length + slack, breadth + slack),
            flat(first, last),
            out.reshape(-1, 8),
        )
        map_strips(lambda part: _hull(*image, address, *(each[part] for each in arrays)), len(points), HULL_COST)
    else:
        error = np.asarray(uv_error + SAMPLER_ARITHMETIC)
        errors = flat(*((error[..., 0], error[..., -1]) if error.ndim else (error, error)), shared=True)
        depths, pairs = flat(first, last, shared=True), out.reshape(-1, 8)

        def fill(part: slice) -> None:
            own_errors, own_depths = (each if len(each) == 1 else each[part] for each in (errors, depths))
            settings = address, state.linear, step
            _isotropic(*image, *settings, points[part], own_errors, COORDINATE_ROUNDING, own_depths, pairs[part])

        map_strips(fill, len(points), ISOTROPIC_COST)
    return defined_range(out, precision)


def defined_range(pairs: np.ndarray, precision: Precision) -> tuple[np.ndarray, np.ndarray]:
    """The low and high ends of (..., 2, 4) bounds, which are infinite where the result is undefined."""
    low, high = pairs[..., 0, :], pairs[..., 1, :]
    if not precision.relaxed and pairs.max(initial=0) <= LARGEST_DEFINED:
        return low, high
    undefined = high > LARGEST_DEFINED
    if precision.relaxed:
        magnitude = np.maximum(high, -low)
        undefined |= magnitude >= RELAXED_MOST
        rounding = RELAXED_ROUNDING * magnitude + RELAXED_LEAST
        low -= rounding
        high += rounding
    low[undefined], high[undefined] = -np.inf, np.inf
    return low, high
