"""How far a conforming sampler may stray from the ideal one. Each figure names its source."""

from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from vkbench.hardware.info import DeviceInfo
from vkbench.texture.formats import Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.texels import SMALLEST_NORMAL_HALF

# log2 is approximated. The conformance suite accepts 4 bits of LOD; this is two steps of that and half a 4-bit weight.
LOG2_ERROR = 0.15
# The conformance suite lets filtering lose this many of a format's colour bits.
FILTER_BITS_LOST = 2
# No filter works in fewer than 8 bits, and none is required to have more than fp16's 10.
FILTER_BITS = (8, 10)
# A fixed-point filter may round each of its four weights to the nearest of 8 bits, after multiplying.
WEIGHT_ROUNDING = 2.0 ** -(FILTER_BITS[0] + 1)
# SPIR-V, "Relaxed Precision": a mediump float has a relative precision of 2^-10, for magnitudes from 2^-14 to 2^14.
RELAXED_ROUNDING, RELAXED_LEAST, RELAXED_MOST = 2.0**-10, 2.0**-14, 2.0**14
# A trilinear optimisation reads one level alone while the LOD is near it. This is the widest such margin allowed: two
# levels are still blended over a third of the way.
MOST_FLATTENING = 1 / 3


class Precision(NamedTuple):
    """The device's `subTexelPrecisionBits` and `mipmapPrecisionBits`. A weight may snap to them either way."""

    texel_bits: int
    mip_bits: int
    relaxed: bool = False
    """Whether the shader's sampler is mediump."""
    flattening: float = 0.0
    """How near a whole level the LOD may be for that level to be read alone. Vulkan allows none."""

    @classmethod
    def of(cls, device: DeviceInfo, qualifier: str = "highp") -> Self:
        return cls(device.limit("subTexelPrecisionBits"), device.limit("mipmapPrecisionBits"), qualifier == "mediump")


class LodRange(NamedTuple):
    """The lowest and highest LOD that a lookup may use, with the bias and before any clamp."""

    low: np.ndarray
    high: np.ndarray


def filter_error(format: Format, texels: np.ndarray) -> np.ndarray | float:
    """The error that filter arithmetic may add: a share of the format's range, or for floats of each texel's size."""
    if format.is_float:
        return np.abs(texels) * 2.0 ** (FILTER_BITS_LOST - FILTER_BITS[1]) + SMALLEST_NORMAL_HALF
    bits = min(max(format.bits, FILTER_BITS[0]), FILTER_BITS[1]) - FILTER_BITS_LOST
    return (2.0 if format.numeric == "snorm" else 1.0) / (2**bits - 1)


def weight_error(format: Format) -> float:
    """How far each bilinear weight may be off, where `filter_error` does not cover four such errors already."""
    covered = not format.is_float and filter_error(format, np.ones(1)) >= 4 * WEIGHT_ROUNDING
    return 0.0 if covered else WEIGHT_ROUNDING


def flattened(lod: np.ndarray, flattening: float) -> np.ndarray:
    """The LOD that a flattened trilinear curve reads: a whole level within `flattening` of one, and linear between."""
    whole = np.floor(lod)
    return whole + np.clip((lod - whole - flattening) / (1 - 2 * flattening), 0, 1)


def explicit_lod_range(lod: np.ndarray | float, state: SamplerState, precision: Precision) -> LodRange:
    """The allowed LODs for `textureLod`, where only the mip weight is rounded."""
    exact = np.asarray(lod, np.float64) + state.bias
    return _widened(exact, exact, 2.0**-precision.mip_bits, state, precision)


def gradient_lod_range(
    gradients: np.ndarray, size: tuple[int, ...], state: SamplerState, precision: Precision
) -> LodRange:
    """The allowed LODs for (..., 2, 2) gradients of (u, v) by (x, y), in an image of this width and height.

    Without anisotropy, a volume's third coordinate and depth may follow.

    The specification lets a gradient's length be anything from its larger component to sqrt(2) times their sum.
    """
    in_texels = np.asarray(gradients, np.float64) * size
    components = np.maximum(np.abs(in_texels), 1e-12)
    least, most = _over_last_axis(np.maximum, components), np.sqrt(2) * _over_last_axis(np.add, components)
    low, high = _over_last_axis(np.maximum, least), _over_last_axis(np.maximum, most)
    if state.anisotropy > 1:
        # Direct3D hardware measures the footprint as an ellipse, whose short axis can be shorter than either gradient.
        shortest = np.minimum(_over_last_axis(np.minimum, least), ellipse(in_texels)[2])
        # The ratio may be rounded up to a rate that the device has, and so to a power of two.
        rate = np.exp2(np.ceil(np.log2(high / np.maximum(shortest, 1e-12))))
        low = low / np.minimum(rate, state.anisotropy)
        high = np.maximum(_over_last_axis(np.minimum, most), high / state.anisotropy)
    slack = LOG2_ERROR + 2.0**-precision.mip_bits
    return _widened(np.log2(low) + state.bias, np.log2(high) + state.bias, slack, state, precision)


def _over_last_axis(combine: np.ufunc, values: np.ndarray) -> np.ndarray:
    """numpy's own reductions are many times slower over so short an axis."""
    return reduce(combine, np.moveaxis(values, -1, 0))


def _widened(low: np.ndarray, high: np.ndarray, slack: float, state: SamplerState, precision: Precision) -> LodRange:
    if precision.flattening:
        low, high = low - slack, high + slack
        flat_low, flat_high = flattened(low, precision.flattening), flattened(high, precision.flattening)
        return LodRange(np.minimum(low, flat_low), np.maximum(high, flat_high))
    if state.anisotropy == 1:
        return LodRange(low - slack, high + slack)
    # The anisotropic filter is the implementation's own, and hardware moves its LOD towards the nearest whole level.
    return LodRange(np.minimum(low - slack, np.ceil(low - 0.5)), np.maximum(high + slack, np.floor(high + 0.5)))


def ellipse(gradients: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ellipse that a circle of one pixel's radius maps to: the angle of its long axis, and its two radii."""
    du, dv = gradients[..., 0], gradients[..., 1]
    uu, vv, uv = (du * du).sum(axis=-1), (dv * dv).sum(axis=-1), (du * dv).sum(axis=-1)
    mean, spread = (uu + vv) / 2, np.hypot((uu - vv) / 2, uv)
    return np.arctan2(2 * uv, uu - vv) / 2, np.sqrt(mean + spread), np.sqrt(np.maximum(mean - spread, 0))
