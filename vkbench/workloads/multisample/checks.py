"""Checks a resolved frame against the reference, and says what the device did if it is not what was asked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from vkbench.hardware.info import DeviceInfo
from vkbench.kit.checks import Check, within
from vkbench.kit.criteria import Ranges
from vkbench.reference.raster import CENTRE, SHADES, STANDARD_POSITIONS, snapping_reach
from vkbench.reference.resolve import Mean, Samples, resolved_bounds, step, stored_values
from vkbench.texture.formats import Format

# Two pixels with the same coverage differ only by rounding, which is one step either way.
SAME_LEVEL_STEPS = 2
# This share only chooses between two failing statuses, `ineffective` and `invalid`.
WRONG_SHARE_OF_EDGES = 0.1
FIRST_LOOK_STRIDE = 61
MEANS = {"linear": "the mean in linear light", "encoded": "the mean of sRGB codes", "tonemap": "the tone-mapped mean"}


class SampleLocations(NamedTuple):
    """A device's sample locations, known to within `reach` pixels along each axis."""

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
    """Pixels of a frame, each with its site: the row of the reference that it is compared with."""

    format: Format
    frame: np.ndarray
    """The whole frame, as uint8 (rows, columns, bytes per pixel)."""
    values: np.ndarray
    """The pixels' values, (count, channels), in the stored scale. A channel that is left out is not checked."""
    sites: np.ndarray
    site_map: Callable[[], np.ndarray]
    """Returns the site of every pixel that `values` stands for, and -1 elsewhere. It is called only on a failure."""

    def inside(self, samples: Samples, mean: Mean) -> np.ndarray:
        low, high = (bound.take(self.sites, axis=0) for bound in self._bounds(samples, mean))
        return np.asarray(((self.values >= low) & (self.values <= high)).all(axis=1))

    def fits(self, samples: Samples, mean: Mean) -> bool:
        return bool(self.inside(samples, mean).all())

    def fits_guess(self, samples: Samples, mean: Mean) -> bool:
        """Like `fits`, but a few pixels are tried first, since a wrong guess at a fault's cause seldom fits those."""
        sites = self.sites[::FIRST_LOOK_STRIDE]
        few = replace(self, values=self.values[::FIRST_LOOK_STRIDE], sites=np.arange(len(sites)))
        return few.fits(samples._replace(entries=samples.entries[sites]), mean) and self.fits(samples, mean)

    def failure(self, name: str, samples: Samples, mean: Mean) -> Check:
        sites, bounds, channels = self.site_map(), self._bounds(samples, mean), self.values.shape[1]
        places = np.flatnonzero(sites >= 0)[:, None]
        low, high = (bound.take(sites.take(places), axis=0) for bound in bounds)
        device = stored_values(self.format, self.frame.reshape(sites.size, -1).take(places, axis=0))[..., :channels]
        rows, columns = np.divmod(places, sites.shape[1])
        check = within(name, device, low, high, places=(columns, rows))
        mask = np.zeros(sites.shape, bool)
        mask.put(places, check.pictures["mask"])
        middles = np.pad(bounds[0] / 2 + bounds[1] / 2, ((0, 1), (0, 0)))  # The last row is black, for no site.
        if self.format.numeric == "srgb":
            middles, shown = np.rint(middles.clip(0, 1) * 255).astype(np.uint8), self.frame
        else:
            shown = self.picture()[..., :channels]
        return replace(check, pictures={"device": shown, "reference": middles.take(sites, axis=0), "mask": mask})

    def ranges(self, samples: Samples, mean: Mean) -> Ranges:
        sites, channels = self.site_map(), self.values.shape[1]
        low, high = (bound.take(sites, axis=0) for bound in self._bounds(samples, mean))
        values = stored_values(self.format, self.frame)[..., :channels]
        return Ranges(f"each pixel, as {MEANS[mean]}", values, low, high, sites >= 0, choice=mean)

    def picture(self) -> np.ndarray:
        return self.frame if self.format.numeric == "srgb" else stored_values(self.format, self.frame)

    def _bounds(self, samples: Samples, mean: Mean) -> list[np.ndarray]:
        return [bound[:, : self.values.shape[1]] for bound in resolved_bounds(samples, self.format, mean)]


def allowed_means(format: Format, resolve: str) -> tuple[Mean, ...]:
    """The means that a resolve may take. Only a fixed-function resolve may average sRGB codes, not linear light."""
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
    """Checks that the frame was resolved with the mean that was asked for.

    `shortcuts` gives the samples that other known driver shortcuts would leave, keyed by the message for each.
    The first entries of `Samples` are for sets of shades. A shade in the bit set `textured_shades` is not one colour.
    """
    samples = samples_at(locations)
    means = allowed_means(checked.format, resolve)

    def criteria() -> list[Ranges]:
        return [checked.ranges(samples, mean) for mean in means]

    for mean in means:
        if checked.fits(samples, mean):
            if not locations.known:
                return _enough_levels(name, checked, samples, textured_shades)
            return Check(name, seen={"checked": len(checked.sites), "wrong": 0, "mean": mean}, criteria=criteria)

    check = replace(checked.failure(name, samples, means[0]), criteria=criteria)
    for what, other, tried in _explanations(samples, samples_at, locations, means, shortcuts()):
        if any(checked.fits_guess(other, mean) for mean in tried):
            return replace(check, failure=f"{what}; {check.failure}", verdict="ineffective")
    if _mixed_unevenly(checked, samples, means[0]):
        return replace(check, failure=f"the resolve mixed the samples unevenly; {check.failure}", verdict="ineffective")
    return check


def _mixed_unevenly(checked: CheckedPixels, samples: Samples, mean: Mean) -> bool:
    """Whether each pixel lies between its samples, but too many edge pixels are wrong for a thin gap to explain."""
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
    """Yields causes of a failure, the most specific first. They only choose a failed case's message and status."""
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
    """Checks that an edge between two colours shows more levels than half the samples could give, wherever they lie."""
    count = samples.entries.shape[1]
    shades = samples.entries[checked.sites, 0]
    levels = 0
    flat = (shades < 1 << SHADES) & (shades & textured_shades == 0)
    for pair in np.unique(shades[flat & (np.bitwise_count(shades) == 2)]):
        values = np.sort(checked.values[shades == pair], axis=0)
        gaps = np.diff(values, axis=0) > SAME_LEVEL_STEPS * step(checked.format, values)[1:]
        levels = max(levels, 1 + int(gaps.sum(axis=0).max()))
    seen = {"checked": len(checked.sites), "edge_levels": levels, "sample_positions": "not standard, so not checked"}
    failure = f"edges show {levels} levels of coverage, where {count} samples should give {count + 1}"
    if count > 1 and levels <= count // 2 + 1:
        return Check(name, failure, "ineffective", seen, {"device": checked.picture()})
    return Check(name, seen=seen)
