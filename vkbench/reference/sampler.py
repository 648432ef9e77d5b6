"""The ideal sampler: Vulkan's formulas for filtering, mips, anisotropy and addressing, with nothing approximated."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vkbench.jit import kernel
from vkbench.reference.vector import lerp, load, splat, store
from vkbench.texture.sampler_state import ADDRESSES, BORDER_COLOR, SamplerState
from vkbench.texture.strips import map_strips

REPEAT, MIRROR, BORDER = (ADDRESSES.index(name) for name in ("repeat", "mirror", "border"))
# Each level has a rim of what the address mode gives past its edge, so that a tap needs no address arithmetic.
RIM_BEFORE, RIM_AFTER = 1, 2
LONGEST_RUN = 256
FRACTION_BITS = 32
HALF_TEXEL = 2 ** (FRACTION_BITS - 1)

f32 = np.float32
SQRT_HALF_BITS = f32(0.5**0.5).view(np.int32)
FOOTPRINT_OPTIONS = {"fastmath": {"contract", "nnan", "nsz"}, "error_model": "numpy", "_nrt": False}
inlined = kernel(fastmath=True, error_model="numpy", _nrt=False, forceinline=True)


class Pyramid(NamedTuple):
    texels: np.ndarray
    """The texels of every level, with its rim, as float32 (count, 4)."""
    levels: np.ndarray
    """Each level's first texel, width and height, as int32 (levels, 3)."""
    address: int


def pyramid(levels: Sequence[np.ndarray], address: str = "repeat") -> Pyramid:
    """A pyramid made from decoded (height, width, 4) levels."""
    rim = ((RIM_BEFORE, RIM_AFTER), (RIM_BEFORE, RIM_AFTER), (0, 0))
    rimmed = [np.pad(level, rim, "wrap" if address == "repeat" else "edge") for level in levels]
    if address == "border":
        for level in rimmed:
            level[:RIM_BEFORE] = level[-RIM_AFTER:] = level[:, :RIM_BEFORE] = level[:, -RIM_AFTER:] = BORDER_COLOR
    starts = np.cumsum([0, *(level.size // 4 for level in rimmed)])
    table = [(start, level.shape[1], level.shape[0]) for start, level in zip(starts, levels, strict=False)]
    texels = np.concatenate([level.reshape(-1, 4) for level in rimmed], dtype=np.float32)
    return Pyramid(texels, np.array(table, np.int32), ADDRESSES.index(address))


@inlined
def _rimmed(coordinate: Any, size: Any, address: int) -> Any:
    """A normalised coordinate in texels of the rimmed level, where texel centres are whole numbers."""
    if address == REPEAT:
        return (coordinate - np.floor(coordinate)) * size + f32(0.5)
    if address == MIRROR:
        coordinate = abs(coordinate - f32(2) * np.floor(coordinate * f32(0.5) + f32(0.5)))
    return min(max(coordinate * size + f32(0.5), f32(0)), size + f32(1))


@inlined
def _weighted(texels: np.ndarray, first: Any, stride: Any, across: Any, down: Any) -> Any:
    """The bilinear mean of the four texels from `first` on, in a level whose rows are `stride` apart."""
    upper = lerp(load(texels, first), load(texels, first + 1), across)
    lower = lerp(load(texels, first + stride), load(texels, first + stride + 1), across)
    return lerp(upper, lower, down)


@inlined
def _bilinear(texels: np.ndarray, start: Any, width: Any, x: Any, y: Any) -> Any:
    """A bilinear lookup at (x, y), in texels of the rimmed level."""
    stride = width + RIM_BEFORE + RIM_AFTER
    return _weighted(texels, start + np.int64(y) * stride + np.int64(x), stride, x - np.floor(x), y - np.floor(y))


@inlined
def tap(texels: np.ndarray, start: Any, width: Any, height: Any, address: int, u: Any, v: Any, linear: bool) -> Any:
    """One bilinear or nearest lookup in one level, for use in other numba code. u and v are finite float32."""
    x, y = _rimmed(u, f32(width), address), _rimmed(v, f32(height), address)
    if linear:
        return _bilinear(texels, start, width, x, y)
    stride = width + RIM_BEFORE + RIM_AFTER
    return load(texels, start + np.int64(y + f32(0.5)) * stride + np.int64(x + f32(0.5)))


class Footprints(NamedTuple):
    lod: np.ndarray
    """The LOD with the bias, before any clamp."""
    taps: np.ndarray
    axis: np.ndarray
    """The longer gradient, in normalised coordinates."""


@inlined
def _log2(value: Any) -> Any:
    """The logarithm to within 1e-6, in operations that LLVM runs on several values at once."""
    exponent = np.int32(np.int32(f32(value).view(np.int32) - SQRT_HALF_BITS) >> np.int32(23))
    mantissa = np.int32(f32(value).view(np.int32) - np.int32(exponent << np.int32(23))).view(np.float32)
    # The series of 2 atanh(s) / ln 2, for a mantissa from 0.71 to 1.41.
    s = (mantissa - f32(1)) / (mantissa + f32(1))
    return f32(exponent) + s * (
        f32(2.8853901) + s * s * (f32(0.9617967) + s * s * (f32(0.5770780) + s * s * f32(0.4121986)))
    )


@kernel(**FOOTPRINT_OPTIONS, forceinline=True)
def _squared_length(gradients: Any, at: Any, width: Any, height: Any) -> Any:
    """The squared length in texels of the gradient at this place in a flat array. It is never zero."""
    across, down = gradients[at] * width, gradients[at + 1] * height
    return max(across * across + down * down, f32(1e-20))


@kernel(**FOOTPRINT_OPTIONS)
def _isotropic_lods(gradients: Any, width: Any, height: Any, bias: Any, lods: Any) -> None:
    for index in range(len(lods)):
        along_x = _squared_length(gradients, 4 * index, width, height)
        along_y = _squared_length(gradients, 4 * index + 2, width, height)
        lods[index] = f32(0.5) * _log2(max(along_x, along_y)) + bias


@kernel(**FOOTPRINT_OPTIONS)
def _footprints(
    gradients: Any, width: Any, height: Any, degree: Any, bias: Any, lods: Any, taps: Any, axes: Any
) -> None:
    """`gradients` and `axes` are flat, with four and two numbers for each lookup."""
    for index in range(len(lods)):
        by_x, by_y = (
            (gradients[4 * index], gradients[4 * index + 1]),
            (gradients[4 * index + 2], gradients[4 * index + 3]),
        )
        along_x = _squared_length(gradients, 4 * index, width, height)
        along_y = _squared_length(gradients, 4 * index + 2, width, height)
        longest, shortest = max(along_x, along_y), min(along_x, along_y)
        if degree > 1:
            squared_eta = min(longest / shortest, degree * degree)
            longest, taps[index] = longest / squared_eta, np.int32(np.ceil(np.sqrt(squared_eta)))
        else:
            taps[index] = 1
        lods[index] = f32(0.5) * _log2(longest) + bias
        axes[2 * index], axes[2 * index + 1] = by_x if along_x > along_y else by_y


def footprints(gradients: np.ndarray, size: tuple[int, int], state: SamplerState) -> Footprints:
    """The footprints of (..., 2, 2) gradients of (u, v) by (x, y), in an image of this width and height."""
    shape, rows = np.shape(gradients)[:-2], np.require(gradients, np.float32, ["C", "W"]).reshape(-1, 4)
    lods, taps, axes = (
        np.empty(len(rows), np.float32),
        np.empty(len(rows), np.int32),
        np.empty((len(rows), 2), np.float32),
    )
    settings = tuple(map(f32, (*size, state.anisotropy, state.bias)))
    map_strips(
        lambda part: _footprints(rows[part].ravel(), *settings, lods[part], taps[part], axes[part].ravel()),
        len(rows),
        1,
    )
    return Footprints(lods.reshape(shape), taps.reshape(shape), axes.reshape(*shape, 2))


@inlined
def _wrapped(coordinate: Any) -> Any:
    """A coordinate's fractional part in fixed point."""
    return np.uint32(np.int64((coordinate - np.trunc(coordinate)) * f32(2**FRACTION_BITS)))


@inlined
def _fraction(fixed: Any) -> Any:
    return f32(np.uint32(fixed)) * f32(2.0**-FRACTION_BITS)


@inlined
def _taps(
    texels: Any, levels: Any, level: Any, address: int, linear: bool, u: Any, v: Any, du: Any, dv: Any, count: Any
) -> Any:
    """The mean of `count` taps, (du, dv) apart, from (u, v) on."""
    start, width, height = levels[level, 0], levels[level, 1], levels[level, 2]
    total = splat(0)
    if linear and address == REPEAT:
        # Coordinates in fixed point wrap by themselves, and leave the floating-point units to the filtering.
        stride = width + RIM_BEFORE + RIM_AFTER
        s, t, across, down = _wrapped(u), _wrapped(v), _wrapped(du), _wrapped(dv)
        for _ in range(count):
            column, row = np.int64(s) * width + HALF_TEXEL, np.int64(t) * height + HALF_TEXEL
            first = start + (row >> FRACTION_BITS) * stride + (column >> FRACTION_BITS)
            total += _weighted(texels, first, stride, _fraction(column), _fraction(row))
            s, t = np.uint32(s + across), np.uint32(t + down)
    else:
        for _ in range(count):
            total += tap(texels, start, width, height, address, u, v, linear)
            u, v = u + du, v + dv
    return total * (f32(1) / f32(count))


@kernel(fastmath=True, error_model="numpy", _nrt=False)
def _sample(
    texels: Any, levels: Any, address: int, linear: bool, uv: Any, depths: Any, taps: Any, axes: Any, out: Any
) -> None:
    for index in range(len(uv)):
        level, count, u, v = np.uint32(depths[index]), taps[index], uv[index, 0], uv[index, 1]
        blend = depths[index] - f32(level)
        if count == 1:
            color = tap(texels, levels[level, 0], levels[level, 1], levels[level, 2], address, u, v, linear)
            if blend > 0:
                level = np.uint32(level + 1)
                coarser = tap(texels, levels[level, 0], levels[level, 1], levels[level, 2], address, u, v, linear)
                color = lerp(color, coarser, blend)
        else:
            # Tap i of N lies at i / (N + 1) - 1/2 along the axis.
            du, dv = axes[index, 0] / f32(count + 1), axes[index, 1] / f32(count + 1)
            back = f32(0.5) * f32(count - 1)
            u, v = u - back * du, v - back * dv
            color = _taps(texels, levels, level, address, linear, u, v, du, dv, count)
            if blend > 0:
                color = lerp(color, _taps(texels, levels, level + 1, address, linear, u, v, du, dv, count), blend)
        store(out, index, color)


@inlined
def _locate_with(address: int, level: Any, uv: Any, firsts: Any, weights: Any) -> None:
    start, width, height = level[0], f32(level[1]), f32(level[2])
    stride = level[1] + RIM_BEFORE + RIM_AFTER
    for index in range(len(uv) // 2):
        x, y = _rimmed(uv[2 * index], width, address), _rimmed(uv[2 * index + 1], height, address)
        firsts[index] = start + np.int32(np.int32(y) * stride) + np.int32(x)
        weights[2 * index], weights[2 * index + 1] = x - np.floor(x), y - np.floor(y)


@kernel(fastmath=True, error_model="numpy", _nrt=False)
def _locate(level: Any, address: int, uv: Any, firsts: Any, weights: Any) -> None:
    """The first texel and the two weights of each bilinear lookup in one level. `uv` and `weights` are flat."""
    # LLVM runs the loop on several lookups at once only if it knows the address mode.
    if address == REPEAT:
        _locate_with(REPEAT, level, uv, firsts, weights)
    elif address == MIRROR:
        _locate_with(MIRROR, level, uv, firsts, weights)
    else:
        _locate_with(BORDER, level, uv, firsts, weights)


@inlined
def _located(texels: Any, width: Any, firsts: Any, weights: Any, index: Any) -> Any:
    return _weighted(texels, firsts[index], width + RIM_BEFORE + RIM_AFTER, weights[2 * index], weights[2 * index + 1])


@kernel(fastmath=True, error_model="numpy")
def _sample_runs(texels: Any, levels: Any, address: int, uv: Any, depths: Any, out: Any) -> None:
    """Linear lookups of one tap. With no `depths`, all read the top level.

    Neighbours mostly read the same levels, so the addresses of a run of them are worked out first, several at once.
    """
    firsts, coarse_firsts = np.empty(LONGEST_RUN, np.uint32), np.empty(LONGEST_RUN, np.uint32)
    weights, coarse_weights = np.empty(2 * LONGEST_RUN, np.float32), np.empty(2 * LONGEST_RUN, np.float32)
    begin = 0
    while begin < len(out):
        level, count, blends = 0, min(LONGEST_RUN, len(out) - begin), False
        run = depths[begin : begin + count]
        if len(depths):
            level = int(np.uint32(run[0]))
            count, blends = _run_in_level(run, f32(level))
        points, width = uv[2 * begin : 2 * (begin + count)], levels[level, 1]
        _locate(levels[level], address, points, firsts, weights)
        if blends:
            _locate(levels[level + 1], address, points, coarse_firsts, coarse_weights)
            coarse_width = levels[level + 1, 1]
            for index in range(count):
                color, blend = _located(texels, width, firsts, weights, index), run[index] - f32(level)
                if blend > 0:
                    color = lerp(color, _located(texels, coarse_width, coarse_firsts, coarse_weights, index), blend)
                store(out, begin + index, color)
        else:
            for index in range(count):
                store(out, begin + index, _located(texels, width, firsts, weights, index))
        begin += count


@inlined
def _run_in_level(depths: Any, level: Any) -> tuple[int, bool]:
    """How many of the first lookups read this level, and whether any of them blends in the next."""
    blends = depths[0] > level
    for index in range(1, len(depths)):
        if not level <= depths[index] < level + f32(1):
            return index, blends
        blends |= depths[index] > level
    return len(depths), blends


@kernel(fastmath=True, error_model="numpy", _nrt=False)
def _sample_nearest_in_top_level(texels: Any, levels: Any, address: int, uv: Any, out: Any) -> None:
    width, height = levels[0, 1], levels[0, 2]
    for index in range(len(uv)):
        store(out, index, tap(texels, 0, width, height, address, uv[index, 0], uv[index, 1], False))


def depth_read(lod: np.ndarray, state: SamplerState, levels: int) -> np.ndarray:
    """The level that is read at this LOD, in an image with `levels` levels. Its fraction blends in the next."""
    depth = np.clip(lod, 0, min(state.max_lod, levels - 1))
    return depth if state.blends_levels else np.ceil(depth + 0.5) - 1


def sample(image: Pyramid, state: SamplerState, uv: np.ndarray, where: Footprints | np.ndarray) -> np.ndarray:
    """The filtered colours, float32 (..., 4), at finite (..., 2) coordinates.

    `where` gives their footprints, or their (..., 2, 2) gradients. Either broadcasts.
    """

    def flat(values: np.ndarray, dtype: type, *inner: int) -> np.ndarray:
        shape = (*uv.shape[:-1], *inner)
        whole = values if np.shape(values) == shape else np.broadcast_to(values, shape)
        return np.require(whole, dtype, ["C", "W"]).reshape(-1, *inner)

    points, size = flat(uv, np.float32, 2), (image.levels[0, 1], image.levels[0, 2])
    if state.switches_filter:
        lod = (where if isinstance(where, Footprints) else footprints(where, size, state)).lod
        return np.where(lod[..., None] <= 0, *(sample(image, side, uv, where) for side in state.sides()))
    out = np.empty((*uv.shape[:-1], 4), np.float32)
    colors = out.reshape(-1, 4)
    if state.anisotropy == 1 and (len(image.levels) == 1 or not state.mipmapped):
        # The footprints can change nothing.
        def fill_from_top_level(part: slice) -> None:
            if state.linear:
                _sample_runs(*image, points[part].ravel(), np.empty(0, np.float32), colors[part])
            else:
                _sample_nearest_in_top_level(*image, points[part], colors[part])

        map_strips(fill_from_top_level, len(points), 1)
        return out
    if isinstance(where, Footprints):
        where = Footprints(flat(where.lod, np.float32), flat(where.taps, np.int32), flat(where.axis, np.float32, 2))
    else:
        where = flat(where, np.float32, 2, 2)

    def fill(part: slice) -> None:
        # Footprints that are worked out strip by strip never leave the CPU's cache.
        own = [each[part] for each in where] if isinstance(where, Footprints) else footprints(where[part], size, state)
        depths = depth_read(own[0], state, len(image.levels))
        _sample(*image, state.linear, points[part], depths, own[1], own[2], colors[part])

    def fill_with_one_linear_tap(part: slice) -> None:
        if isinstance(where, Footprints):
            lods = where.lod[part]
        else:
            lods = np.empty(len(points[part]), np.float32)
            _isotropic_lods(where[part].ravel(), *map(f32, (*size, state.bias)), lods)
        _sample_runs(*image, points[part].ravel(), depth_read(lods, state, len(image.levels)), colors[part])

    most_taps = where.taps.max(initial=1) if isinstance(where, Footprints) else state.anisotropy
    map_strips(fill_with_one_linear_tap if state.linear and most_taps == 1 else fill, len(points), 1)
    return out
