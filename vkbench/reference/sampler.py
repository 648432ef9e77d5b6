"""The ideal sampler: Vulkan's formulas for filtering, mips, anisotropy and addressing, with nothing approximated."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit, prange

from vkbench.reference.vector import lerp, load, splat, store
from vkbench.texture.sampler_state import ADDRESSES, BORDER_COLOR, SamplerState

REPEAT, MIRROR, CLAMP, BORDER = (ADDRESSES.index(name) for name in ("repeat", "mirror", "clamp", "border"))
# Each level has a rim of what the address mode gives past its edge, so that a tap needs no address arithmetic.
RIM_BEFORE, RIM_AFTER = 1, 2

f32 = np.float32
inlined = njit(inline="always", fastmath=True, error_model="numpy")


class Pyramid(NamedTuple):
    texels: np.ndarray
    """float32 (count, 4): every level, with its rim."""
    levels: np.ndarray
    """int32 (levels, 3): the first texel, width and height."""
    address: int


def pyramid(levels: Sequence[np.ndarray], address: str = "repeat") -> Pyramid:
    """From decoded (height, width, 4) levels."""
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
def tap(texels: np.ndarray, start: Any, width: Any, height: Any, address: int, u: Any, v: Any, linear: bool) -> Any:
    """One bilinear or nearest lookup in one level, for use in other numba code. u and v are finite float32."""
    x, y = _rimmed(u, f32(width), address), _rimmed(v, f32(height), address)
    stride = width + RIM_BEFORE + RIM_AFTER
    if not linear:
        return load(texels, start + np.int32(y + f32(0.5)) * stride + np.int32(x + f32(0.5)))
    first = start + np.int32(y) * stride + np.int32(x)
    across = x - np.floor(x)
    upper = lerp(load(texels, first), load(texels, first + 1), across)
    lower = lerp(load(texels, first + stride), load(texels, first + stride + 1), across)
    return lerp(upper, lower, y - np.floor(y))


class Footprints(NamedTuple):
    lod: np.ndarray
    """With the bias, before any clamp."""
    taps: np.ndarray
    axis: np.ndarray
    """The longer gradient, in normalised coordinates."""


def footprints(gradients: np.ndarray, size: tuple[int, int], state: SamplerState) -> Footprints:
    """For (..., 2, 2) gradients of (u, v) by (x, y), in an image of this width and height."""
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
def _taps(texels: Any, levels: Any, level: Any, address: int, u: Any, v: Any, du: Any, dv: Any, count: Any) -> Any:
    """The mean of `count` bilinear taps, (du, dv) apart, from (u, v) on."""
    start, width, height = levels[level, 0], levels[level, 1], levels[level, 2]
    total = splat(0)
    for _ in range(count):
        total += tap(texels, start, width, height, address, u, v, True)
        u, v = u + du, v + dv
    return total * (f32(1) / f32(count))


@njit(cache=True, parallel=True, fastmath=True, error_model="numpy")
def _sample(
    texels: Any, levels: Any, address: int, linear: bool, uv: Any, depth: Any, taps: Any, axis: Any, out: Any
) -> None:
    for index in prange(len(uv)):
        u, v = uv[index, 0], uv[index, 1]
        level = np.uint32(depth[index])
        blend = depth[index] - f32(level)
        coarser = level + np.uint32(1)
        count = taps[index]
        if count == 1:
            color = tap(texels, levels[level, 0], levels[level, 1], levels[level, 2], address, u, v, linear)
            if blend > 0:
                other = tap(texels, levels[coarser, 0], levels[coarser, 1], levels[coarser, 2], address, u, v, linear)
                color = lerp(color, other, blend)
        else:
            # Tap i of N lies at i / (N + 1) - 1/2 along the axis.
            spacing = f32(1) / f32(count + 1)
            du, dv = axis[index, 0] * spacing, axis[index, 1] * spacing
            u, v = u + du - f32(0.5) * axis[index, 0], v + dv - f32(0.5) * axis[index, 1]
            color = _taps(texels, levels, level, address, u, v, du, dv, count)
            if blend > 0:
                color = lerp(color, _taps(texels, levels, coarser, address, u, v, du, dv, count), blend)
        store(out, index, color)


def sample(image: Pyramid, state: SamplerState, uv: np.ndarray, where: Footprints) -> np.ndarray:
    """float32 (..., 4) for finite (..., 2) coordinates. The footprints' arrays broadcast against them."""
    shape = uv.shape[:-1]
    depth = np.clip(where.lod, 0, min(state.max_lod, len(image.levels) - 1))
    if not state.blends_levels:
        depth = np.ceil(depth + 0.5) - 1
    out = np.empty((*shape, 4), np.float32)
    _sample(
        *image,
        state.linear,
        np.require(uv, np.float32, ["C", "W"]).reshape(-1, 2),
        np.require(np.broadcast_to(depth, shape), np.float32, ["C", "W"]).reshape(-1),
        np.require(np.broadcast_to(where.taps, shape), np.int32, ["C", "W"]).reshape(-1),
        np.require(np.broadcast_to(where.axis, uv.shape), np.float32, ["C", "W"]).reshape(-1, 2),
        out.reshape(-1, 4),
    )
    return out


def at_lod(lod: np.ndarray | float, state: SamplerState) -> Footprints:
    """The footprints of `textureLod`, which takes the sampler's bias and no anisotropy."""
    return Footprints(np.asarray(lod, np.float32) + f32(state.bias), np.array(1, np.int32), np.zeros(2, np.float32))
