"""The checks of a frame of the `gradients` suite."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from vkbench.gpu.measure.meter import POISON_COLOR
from vkbench.kit.checks import Check, within
from vkbench.kit.criteria import Ranges
from vkbench.reference.precision import Precision
from vkbench.suites.gradients import reference
from vkbench.suites.gradients.reference import QUAD_ORIGINS, TECHNIQUES, Lookups, Surface
from vkbench.texture.strips import STRIP_TEXELS

# A value up to 1 may become either of the two nearest half floats.
HALF_FLOAT_STEP = 2.0**-11
# This many pixels of the seams are checked exactly, and as many of the whole frame.
PIXELS_CHECKED = 8192
Bounds = Callable[[Lookups], tuple[np.ndarray, np.ndarray]]


@lru_cache(maxsize=1)
def _spots_of(surface: Surface) -> np.ndarray:
    random = np.random.default_rng(0)
    on_seams = random.permutation(np.flatnonzero(surface.seams))[:PIXELS_CHECKED]
    return np.unique(np.concatenate([on_seams, random.integers(surface.seams.size, size=PIXELS_CHECKED)]))


class Checker:
    """Checks a frame of one technique against the reference."""

    def __init__(self, surface: Surface, technique: str, fine: bool, precision: Precision) -> None:
        self._surface, self._technique, self._fine, self._precision = surface, TECHNIQUES[technique], fine, precision
        self._spots = _spots_of(surface)

    def colors(self, frame: np.ndarray) -> Check:
        def bounds(lookups: Lookups) -> tuple[np.ndarray, np.ndarray]:
            low, high = reference.color_bounds(lookups, self._technique, self._precision)
            return low - HALF_FLOAT_STEP, high + HALF_FLOAT_STEP

        return self._check("frame", frame, bounds)

    def derivatives(self, gradients: np.ndarray) -> Check:
        def bounds(lookups: Lookups) -> tuple[np.ndarray, np.ndarray]:
            return lookups.least_gradients.reshape(-1, 4), lookups.most_gradients.reshape(-1, 4)

        return self._check("derivatives", gradients, bounds)

    def _allowed(self, pixels: np.ndarray, origin: tuple[int, int], bounds: Bounds) -> tuple[np.ndarray, ...]:
        y, x = np.divmod(pixels, self._surface.size[0])
        lookups = self._surface.lookups(self._technique, self._fine, x, y, origin)
        return *bounds(lookups), lookups.defined

    def _check(self, name: str, frame: np.ndarray, bounds: Bounds) -> Check:
        spots = frame.reshape(-1, 4)[self._spots]
        for origin in QUAD_ORIGINS:
            allowed = self._allowed(self._spots, origin, bounds)
            check = within(name, spots[None], *(part[None] for part in allowed))
            if not check.failure:
                return replace(check, criteria=partial(self._criteria, name, frame, bounds))

        # After a failure the whole frame is checked, to find the worst pixel and to make the pictures.
        low, high, defined = np.empty_like(frame), np.empty_like(frame), np.empty(frame.shape[:2], bool)
        for start in range(0, defined.size, STRIP_TEXELS):
            pixels = np.arange(start, min(start + STRIP_TEXELS, defined.size))
            place = np.unravel_index(pixels, defined.shape)
            low[place], high[place], defined[place] = self._allowed(pixels, QUAD_ORIGINS[0], bounds)
        return replace(within(name, frame, low, high, defined), criteria=partial(self._criteria, name, frame, bounds))

    def _criteria(self, name: str, frame: np.ndarray, bounds: Bounds) -> Iterator[Ranges]:
        place = np.unravel_index(self._spots, frame.shape[:2])
        for origin in QUAD_ORIGINS:
            low, high, defined = np.zeros(frame.shape), np.zeros(frame.shape), np.zeros(frame.shape[:2], bool)
            low[place], high[place], defined[place] = self._allowed(self._spots, origin, bounds)
            yield Ranges(f"{name}, if quads start at {origin}", frame, low, high, defined, choice=str(origin))


def every_pixel_drawn(frame: np.ndarray) -> Check:
    """Checks that no pixel still holds the poison, magenta with no alpha, which is nowhere in the photograph."""
    missed = frame[..., 0] == POISON_COLOR[0]
    missed[missed] = (frame[missed] == POISON_COLOR).all(axis=-1)
    if not missed.any():
        return Check("every pixel")
    row, column = np.argwhere(missed)[0]
    failure = f"{np.count_nonzero(missed)} of {missed.size} pixels were not drawn, the first at ({column}, {row})"
    return Check("every pixel", failure, pictures={"device": frame, "mask": missed})
