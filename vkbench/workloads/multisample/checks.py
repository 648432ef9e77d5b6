"""Holds a resolved frame against the reference, and says what the device did if it is not what was asked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from vkbench.device_info import DeviceInfo
from vkbench.reference.raster import CENTRE, SHADES, STANDARD_POSITIONS, snapping_reach
from vkbench.reference.resolve import Mean, Samples, resolved_bounds, step, stored_values
from vkbench.suites.checks import Check, within
from vkbench.texture.formats import Format

# Two pixels with one coverage differ only by rounding, which is a step either way.
SAME_LEVEL_STEPS = 2
# It only chooses between two failing statuses.
WRONG_SHARE_OF_EDGES = 0.1
MEANS = {"linear": "the mean in linear light", "encoded": "the mean of sRGB codes", "tonemap": "the tone-mapped mean"}


class SampleLocations(NamedTuple):
    """Where a device's samples are, to within `reach` pixels along each axis."""

    positions: np.ndarray
    reach: float

    @classmethod
    def of(cls, device: DeviceInfo, samples: int, size: tuple[int, int]) -> Self:
        reach = snapping_reach(device.limit("subPixelPrecisionBits"), size)
        if device.limit("standardSampleLocations"):
            return cls(STANDARD_POSITIONS[samples], reach)
        return cls(CENTRE.repeat(samples, axis=0), reach + 0.5)

    @property
    def known(self) -> bool:
        return self.reach < 0.5


@dataclass(frozen=True)
class CheckedPixels:
    """Pixels of a frame, each with its site: the row of the reference that it is held against."""

    format: Format
    frame: np.ndarray
    """uint8 (rows, columns, bytes a pixel)."""
    values: np.ndarray
    """(count, channels), in the stored scale. A channel that is left out is not judged."""
    sites: np.ndarray
    site_map: Callable[[], np.ndarray]
    """The site of every pixel that these stand for, and -1 elsewhere. Needed only to show a failure."""

    def inside(self, samples: Samples, mean: Mean) -> np.ndarray:
        low, high = (bound.take(self.sites, axis=0) for bound in self._bounds(samples, mean))
        return np.asarray(((self.values >= low) & (self.values <= high)).all(axis=1))

    def fits(self, samples: Samples, mean: Mean) -> bool:
        return bool(self.inside(samples, mean).all())

    def failure(self, name: str, samples: Samples, mean: Mean) -> Check:
        sites = self.site_map()
        low, high = (bound[sites] for bound in self._bounds(samples, mean))
        device = stored_values(self.format, self.frame)[..., : self.values.shape[1]]
        check = within(name, device, low, high, sites >= 0)
        check.pictures["reference"][sites < 0] = 0
        if self.format.numeric == "srgb":
            for picture in ("device", "reference"):
                check.pictures[picture] = np.rint(check.pictures[picture].clip(0, 1) * 255).astype(np.uint8)
        return check

    def _bounds(self, samples: Samples, mean: Mean) -> list[np.ndarray]:
        return [bound[:, : self.values.shape[1]] for bound in resolved_bounds(samples, self.format, mean)]


def allowed_means(format: Format, resolve: str) -> tuple[Mean, ...]:
    """Vulkan lets a fixed-function resolve average sRGB in either space. A shader reads linear light."""
    if resolve == "tonemap":
        return ("tonemap",)
    return ("linear", "encoded") if format.numeric == "srgb" and resolve not in ("shader", "none") else ("linear",)


def check_resolve(
    name: str,
    checked: CheckedPixels,
    samples_at: Callable[[SampleLocations], Samples],
    locations: SampleLocations,
    resolve: str,
    shortcuts: Callable[[], dict[str, Samples]] = dict,
    textured_shades: int = 0,
) -> Check:
    """Passes only the mean that was asked for. `shortcuts` are further ways to be ineffective, by what they say.

    The first entries of `Samples` are for sets of shades. Those in the bit set `textured_shades` are not one colour.
    """
    samples = samples_at(locations)
    means = allowed_means(checked.format, resolve)
    for mean in means:
        if checked.fits(samples, mean):
            if not locations.known:
                return _enough_levels(name, checked, samples, textured_shades)
            return Check(name, seen={"checked": len(checked.sites), "wrong": 0, "mean": mean})

    check = checked.failure(name, samples, means[0])
    for what, other, tried in _explanations(samples, samples_at, locations, means, shortcuts()):
        if any(checked.fits(other, mean) for mean in tried):
            return replace(check, failure=f"{what}; {check.failure}", verdict="ineffective")
    if _mixed_unevenly(checked, samples, means[0]):
        return replace(check, failure=f"the resolve mixed the samples unevenly; {check.failure}", verdict="ineffective")
    return check


def _mixed_unevenly(checked: CheckedPixels, samples: Samples, mean: Mean) -> bool:
    """Each pixel lies between its samples, and edges are wrong all over, not just where something thin is missing."""
    on_edge = (samples.entries != samples.entries[:, :1]).any(axis=1)[checked.sites]
    wrong = np.count_nonzero(~checked.inside(samples, mean))
    return bool(wrong > WRONG_SHARE_OF_EDGES * np.count_nonzero(on_edge)) and checked.fits(samples, "any")


def _explanations(
    samples: Samples,
    samples_at: Callable[[SampleLocations], Samples],
    locations: SampleLocations,
    means: tuple[Mean, ...],
    shortcuts: dict[str, Samples],
) -> Iterator[tuple[str, Samples, tuple[Mean, ...]]]:
    """The most specific first. They only choose the words and the status of a case that has failed."""
    count = len(locations.positions)
    if count == 1 or not locations.known:
        return
    for what, other in shortcuts.items():
        yield what, other, means
    for index in range(count):
        yield f"the resolve took sample {index} alone, of {count}", samples.only(slice(index, index + 1)), means
    for fewer in (fewer for fewer in STANDARD_POSITIONS if fewer < count):
        pattern = samples_at(locations._replace(positions=STANDARD_POSITIONS[fewer]))
        yield f"the device drew with {fewer}x, not {count}x", pattern, means
        yield f"the resolve took the first {fewer} samples, of {count}", samples.only(slice(fewer)), means
    others: tuple[Mean, ...] = ("linear", "encoded")
    for mean in others:
        yield f"the resolve took {MEANS[mean]}, not {MEANS[means[0]]}", samples, (mean,)


def _enough_levels(name: str, checked: CheckedPixels, samples: Samples, textured_shades: int) -> Check:
    """Wherever its samples are, an edge between two colours shows more levels than half as many samples could give."""
    count = samples.entries.shape[1]
    shades = samples.entries[checked.sites, 0]
    levels = 0
    flat = (shades < 1 << SHADES) & (shades & textured_shades == 0)
    for pair in np.unique(shades[flat & (np.bitwise_count(shades) == 2)]):
        values = np.sort(checked.values[shades == pair], axis=0)
        gaps = np.diff(values, axis=0) > SAME_LEVEL_STEPS * step(checked.format, values)[1:]
        levels = max(levels, 1 + int(gaps.sum(axis=0).max()))
    seen = {"checked": len(checked.sites), "edge_levels": levels, "sample_positions": "not standard, so not checked"}
    failure = f"edges show {levels} levels of coverage, where {count} samples give {count + 1}"
    return Check(name, failure if count > 1 and levels <= count // 2 + 1 else None, "ineffective", seen)
