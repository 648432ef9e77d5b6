"""The ideal sampler: Vulkan's formulas for filtering, mips, anisotropy and addressing, with nothing approximated."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from vkbench.jit import kernel
from vkbench.reference.vector import lerp, load, splat, store
from vkbench.texture.sampler_state import ADDRESSES, BORDER_COLOR, SamplerState
from vkbench.texture.strips import map_strips

REPEAT, MIRROR, BORDER = (ADDRESSES.index(name) for name in ("repeat", "mirror", "border"))
# Each level has a rim of what the address mode gives past its edge, so that a tap needs no address arithmetic.
RIM_BEFORE, RIM_AFTER = 1, 2

f32 = np.float32
inlined = njit(inline="always", fastmath=True, error_model="numpy")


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
def _bilinear(texels: np.ndarray, start: Any, width: Any, x: Any, y: Any) -> Any:
    """A bilinear lookup at (x, y), in texels of the rimmed level."""
    stride = width + RIM_BEFORE + RIM_AFTER
    first = start + np.int64(y) * stride + np.int64(x)
    across = x - np.floor(x)
    upper = lerp(load(texels, first), load(texels, first + 1), across)
    lower = lerp(load(texels, first + stride), load(texels, first + stride + 1), across)
    return lerp(upper, lower, y - np.floor(y))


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


def footprints(gradients: np.ndarray, size: tuple[int, int], state: SamplerState) -> Footprints:
    """The footprints of (..., 2, 2) gradients of (u, v) by (x, y), in an image of this width and height."""
    gradients = np.asarray(gradients, np.float32)
    squares = np.square(gradients * np.array(size, np.float32))
    along_x, along_y = squares[..., 0, 0] + squares[..., 0, 1], squares[..., 1, 0] + squares[..., 1, 1]
    tiny = f32(1e-20)
    longest, shortest = np.maximum(np.maximum(along_x, along_y), tiny), np.maximum(np.minimum(along_x, along_y), tiny)
    eta = np.minimum(np.sqrt(longest) / np.sqrt(shortest), f32(state.anisotropy))
    lod = np.log2(np.sqrt(longest) / eta) + f32(state.bias)
    axis = np.where((along_x > along_y)[..., None], gradients[..., 0, :], gradients[..., 1, :])
    return Footprints(lod, np.ceil(eta).astype(np.int32), axis)


@inlined
def _taps(
    texels: Any, levels: Any, level: Any, address: int, linear: bool, u: Any, v: Any, du: Any, dv: Any, count: Any
) -> Any:
    """The mean of `count` taps, (du, dv) apart, from (u, v) on."""
    start, width, height = levels[level, 0], levels[level, 1], levels[level, 2]
    total = splat(0)
    x, y = _rimmed(u, f32(width), address), _rimmed(v, f32(height), address)
    dx, dy = du * f32(width), dv * f32(height)
    last_x, last_y = x + dx * f32(count - 1), y + dy * f32(count - 1)
    if linear and address == REPEAT and 0.5 <= last_x <= width + 0.5 and 0.5 <= last_y <= height + 0.5:
        # No edge is crossed, so the first tap's wrapping serves them all.
        for _ in range(count):
            total += _bilinear(texels, start, width, x, y)
            x, y = x + dx, y + dy
    else:
        for _ in range(count):
            total += tap(texels, start, width, height, address, u, v, linear)
            u, v = u + du, v + dv
    return total * (f32(1) / f32(count))


@kernel(fastmath=True, error_model="numpy")
def _sample(
    texels: Any, levels: Any, address: int, linear: bool, uv: Any, depths: Any, taps: Any, axes: Any, out: Any
) -> None:
    for index in range(len(uv)):
        level, count = np.uint32(depths[index]), taps[index]
        blend = depths[index] - f32(level)
        # Tap i of N lies at i / (N + 1) - 1/2 along the axis.
        du, dv = axes[index, 0] / f32(count + 1), axes[index, 1] / f32(count + 1)
        back = f32(0.5) * f32(count - 1)
        u, v = uv[index, 0] - back * du, uv[index, 1] - back * dv
        color = _taps(texels, levels, level, address, linear, u, v, du, dv, count)
        if blend > 0:
            color = lerp(color, _taps(texels, levels, level + 1, address, linear, u, v, du, dv, count), blend)
        store(out, index, color)


def depth_read(lod: np.ndarray, state: SamplerState, levels: int) -> np.ndarray:
    """The level that is read at this LOD, in an image with `levels` levels. Its fraction blends in the next."""
    depth = np.clip(lod, 0, min(state.max_lod, levels - 1))
    return depth if state.blends_levels else np.ceil(depth + 0.5) - 1


def sample(image: Pyramid, state: SamplerState, uv: np.ndarray, where: Footprints) -> np.ndarray:
    """The filtered colours, float32 (..., 4), at finite (..., 2) coordinates. The footprints' arrays broadcast."""
    depth = depth_read(where.lod, state, len(image.levels))

    def flat(values: np.ndarray, dtype: type, *inner: int) -> np.ndarray:
        return np.array(np.broadcast_to(values, (*uv.shape[:-1], *inner)), dtype).reshape(-1, *inner)

    depths, taps, axes = flat(depth, np.float32), flat(where.taps, np.int32), flat(where.axis, np.float32, 2)
    points = np.require(uv, np.float32, ["C", "W"]).reshape(-1, 2)
    out = np.empty((len(points), 4), np.float32)

    def fill(part: slice) -> None:
        _sample(*image, state.linear, points[part], depths[part], taps[part], axes[part], out[part])

    map_strips(fill, len(points), 1)
    return out.reshape(*uv.shape[:-1], 4)
