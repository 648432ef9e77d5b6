"""What a sampler with given settings may return for the kernel's lookups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from vkbench.kit.checks import Check, within
from vkbench.kit.criteria import Bits, Ranges
from vkbench.reference.precision import (
    RELAXED_MOST,
    RELAXED_ROUNDING,
    LodRange,
    Precision,
    explicit_lod_range,
    gradient_lod_range,
)
from vkbench.reference.sampler_range import TexelRanges, legal_range
from vkbench.texture.sampler_state import SamplerState
from vkbench.workloads.sampling.kernel import SUM_BITS, THREAD_TAG_ROUNDING, Mode, Walk

MOST_ANISOTROPY = 16
FLOAT32_ROUNDING = 2.0**-23

Bounds = tuple[np.ndarray, np.ndarray]
Result = TypeVar("Result")


def kept_by_threads(most: int) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """`lru_cache` for a function whose last two arguments are arrays: the columns and the rows of some threads."""

    def decorate(function: Callable[..., Result]) -> Callable[..., Result]:
        @lru_cache(most)
        def kept(others: tuple[Any, ...], columns: tuple[int, ...], rows: tuple[int, ...]) -> Result:
            return function(*others, np.array(columns), np.array(rows))

        return lambda *arguments: kept(arguments[:-2], tuple(arguments[-2].tolist()), tuple(arguments[-1].tolist()))

    return decorate


@dataclass(frozen=True)
class Expectation:
    """The bounds on what a sampler with these settings may return."""

    state: SamplerState
    precision: Precision
    any_degree: bool = False
    """Whether every degree of anisotropy is allowed, to tell a wrong output from one that is only ineffective."""

    def lod_range(self, lod: np.ndarray | float, gradients: np.ndarray | None, size: tuple[int, int]) -> LodRange:
        """The allowed LODs, from the gradients if there are any, or else from the explicit LOD."""
        if gradients is None:
            return explicit_lod_range(lod, self.state, self.precision)
        if not self.any_degree:
            return gradient_lod_range(gradients, size, self.state, self.precision)
        sharpest, blurriest = (
            gradient_lod_range(gradients, size, replace(self.state, anisotropy=degree), self.precision)
            for degree in (MOST_ANISOTROPY, 1)
        )
        # A filter of unknown degree may also read only the finer of its two levels.
        return LodRange(np.floor(sharpest.low), np.maximum(sharpest.high, blurriest.high))

    def lookups(self, image: TexelRanges, mode: Mode, walk: Walk, uv: np.ndarray) -> Bounds:
        uses_gradients = mode != Mode.EXPLICIT_LOD and self.state.depends_on_footprint
        gradients = walk.gradients if uses_gradients else None
        return legal_range(
            image, self.state, self.precision, uv, self.lod_range(walk.lod, gradients, image.size), gradients
        )

    def check(self, name: str, device: np.ndarray, walks: Sequence[tuple[Mode, TexelRanges, Walk]]) -> Check:
        """Checks walks, given as (walks, rows, columns, 4), against their bounds."""
        pixels = np.arange(device.shape[2]), np.arange(device.shape[1])
        bounds = [self.lookups(image, mode, walk, walk.coordinates(*pixels)) for mode, image, walk in walks]
        return check_lookups(name, device, bounds, self.precision.relaxed)


def mean_of_walk(lows: np.ndarray, highs: np.ndarray, relaxed: bool = False) -> Bounds:
    """The bounds of the mean of a thread's lookups, from each lookup's bounds, (rows, columns, count, 4)."""
    count = lows.shape[2]
    magnitudes = np.maximum(np.abs(lows), np.abs(highs), dtype=np.float64)
    rounding = (THREAD_TAG_ROUNDING + count * FLOAT32_ROUNDING) * magnitudes.mean(axis=2)
    if relaxed and count > 1:
        # Four lookups are added in mediump, in two steps.
        rounding += 2 * RELAXED_ROUNDING * magnitudes.mean(axis=2)
        rounding[4 * magnitudes.max(axis=2) >= RELAXED_MOST] = np.inf
    return lows.mean(axis=2, dtype=np.float64) - rounding, highs.mean(axis=2, dtype=np.float64) + rounding


def check_lookups(name: str, sums: np.ndarray, bounds: Sequence[Bounds], relaxed: bool = False) -> Check:
    """Checks the sums of several walks, (walks, rows, columns, 4), against the bounds of each walk's lookups."""
    low, high = map(np.concatenate, zip(*(mean_of_walk(*each, relaxed) for each in bounds), strict=True))
    counts = np.array([lows.shape[2] for lows, _ in bounds], np.float32)
    check = within(name, np.concatenate(sums / counts[:, None, None, None]), low, high)

    def criteria() -> list[Ranges]:
        stored, scale = Bits(sums.reshape(low.shape), SUM_BITS), counts.repeat(sums.shape[1])[:, None, None]
        return [Ranges("the sum of each thread's lookups", stored, low * scale, high * scale)]

    return replace(check, criteria=criteria)
