"""The checks of a frame of the scene.

Every pixel is held to the geometry, which the frame's alpha shows even on the floor. A seeded set of the floor's
pixels is also held to what the sampler may return there.
"""

from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from vkbench.jit import kernel
from vkbench.kit.checks import Check, found_within, within
from vkbench.reference.precision import LodRange, gradient_lod_range
from vkbench.reference.raster import POSITION_ROUNDING, pixel_grid, rasterise, shade_ranges
from vkbench.reference.resolve import Samples, resolved_bounds, stored_values
from vkbench.reference.sampler_range import TexelRanges, legal_range
from vkbench.texture.formats import Format
from vkbench.workloads.multisample.checks import CheckedPixels, SampleLocations, check_resolve
from vkbench.workloads.sampling.expectation import Expectation
from vkbench.workloads.scene.floor import Projection, coordinates, quad_gradients
from vkbench.workloads.scene.scenery import FLOOR, PALETTE, is_edge, pixel_shades, scenery
from vkbench.workloads.scene.shading import BRIGHTEST, Shading

CHECKED_FLOOR_PIXELS = 2048
# Vulkan allows a division 2.5 units in the last place, and the products before it are rounded too.
DIVISION_ROUNDING = 2.0**-21
FLOOR_BIT = 1 << FLOOR
UNLIMITED_DEGREE = 1 << 10


def colour_ranges() -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest colour of each set of shades, with a floor of any colour."""
    brightest = PALETTE.copy()
    brightest[FLOOR, :3] = BRIGHTEST
    return shade_ranges(PALETTE)[0], shade_ranges(brightest)[1]


def floor_bounds(
    view: Projection, image: TexelRanges, expectation: Expectation, pixels: np.ndarray, reach: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """What the sampler may return at (count, 2) pixels. Derivatives may come from either row and column of a quad.

    The shader runs within `reach` pixels of each pixel's centre.
    """
    texture_map = view.texture_map(image.size)
    uv = coordinates(texture_map, pixels + 0.5)
    gradients = np.stack([quad_gradients(texture_map, pixels, lane) for lane in pixel_grid(2, 2)])
    low, high = expectation.lod_range(0.0, gradients, image.size)
    if expectation.any_degree:
        # A filter that ignores its degree need not stop at 16x, and the far floor's footprints are much longer.
        unlimited = replace(expectation.state, anisotropy=UNLIMITED_DEGREE)
        low = np.floor(gradient_lod_range(gradients, image.size, unlimited, expectation.precision).low)
    lod_range = LodRange(low.min(axis=0), high.max(axis=0))

    widest = gradients[np.square(gradients * image.size).sum(axis=(2, 3)).argmax(axis=0), np.arange(len(pixels))]
    # Rounding in the shader's dot products acts as a small shift of the pixel.
    uv_error = (
        np.abs(widest).sum(axis=1) * (reach + POSITION_ROUNDING * max(view.size)) + np.abs(uv) * DIVISION_ROUNDING
    )
    return legal_range(image, expectation.state, expectation.precision, uv, lod_range, widest, uv_error)


@cache
def _interior_bounds(target: Format) -> tuple[np.ndarray, np.ndarray]:
    """For each set of shades, the bounds of a pixel that shows only those. An sRGB target's are codes."""
    low, high = colour_ranges()
    low, high = resolved_bounds(Samples(np.arange(len(low))[:, None].repeat(2, axis=1), low, high), target, "any")
    if target.is_float:
        return low, high
    return np.ceil(255 * low).clip(0, 255).astype(np.uint8), np.floor(255 * high).clip(0, 255).astype(np.uint8)


@kernel(_nrt=False)
def _count_interiors(shades: Any, codes: Any, least: Any, most: Any) -> tuple[int, int]:
    """How many of the flat pixels have one shade, and how many of their channels are out of that shade's bounds."""
    checked = wrong = 0
    for pixel in range(len(shades)):
        shade = np.int64(shades[pixel])
        if shade & (shade - 1) == 0:
            checked += 1
            for channel in range(4):
                code, entry = codes[4 * pixel + channel], 4 * shade + channel
                wrong += (code < least[entry]) | (code > most[entry])
    return checked, wrong


def check_interiors(shades: np.ndarray, target: Format, frame: np.ndarray) -> Check:
    """Check every pixel that lies within one object. `frame` is uint8 (rows, columns, bytes per pixel)."""
    low, high = _interior_bounds(target)

    def in_full() -> Check:
        values = stored_values(target, frame) if target.is_float else frame
        return within("interiors", values, low.take(shades, axis=0), high.take(shades, axis=0), ~is_edge(shades))

    if target.is_float:
        return in_full()
    checked, wrong = _count_interiors(shades.ravel(), frame.ravel(), low.ravel(), high.ravel())
    return in_full() if wrong else found_within("interiors", checked, in_full)


def seeded_choice(mask: np.ndarray, most: int) -> np.ndarray:
    """The flat indices of up to `most` of the mask's pixels, in order. They are the same in every run."""
    places = np.flatnonzero(mask)
    return np.sort(np.random.default_rng(0).choice(places, min(len(places), most), False))


def with_edges(edges: np.ndarray, textured: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the mask's pixels and of the `textured` ones, in order, and the latter's places in that."""
    mask = edges.flatten()
    mask[textured] = True
    chosen = np.flatnonzero(mask)
    return chosen, np.searchsorted(chosen, textured)


def pixels_at(places: np.ndarray, width: int) -> np.ndarray:
    """The (count, 2) x and y of flat indices."""
    return np.stack(np.divmod(places, width)[::-1], axis=-1)


def checked_pixels(target: Format, frame: np.ndarray, chosen: np.ndarray) -> CheckedPixels:
    """The frame's pixels at these flat indices, each with a site of its own."""

    def site_map() -> np.ndarray:
        sites = np.full(frame.shape[:2], -1, np.int32)
        sites.put(chosen, np.arange(len(chosen)))
        return sites

    values = stored_values(target, frame.reshape(1, -1, frame.shape[2])[:, chosen])[0]
    return CheckedPixels(target, frame, values, np.arange(len(chosen)), site_map)


@lru_cache(maxsize=1)
def _edges_and_floor(view: Projection) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the pixels to check, and the places among them of those whose texture is checked."""
    shades = pixel_shades(view.camera, view.size)
    return with_edges(is_edge(shades), seeded_choice(shades & FLOOR_BIT, CHECKED_FLOOR_PIXELS))


def check_edges_and_floor(
    view: Projection,
    target: Format,
    frame: np.ndarray,
    image: TexelRanges,
    expectation: Expectation,
    shading: Shading,
    locations: SampleLocations,
    resolve: str,
) -> Check:
    chosen, textured_sites = _edges_and_floor(view)
    pixels = pixels_at(chosen, view.size[0])
    floor_low, floor_high = shading.bounds(*floor_bounds(view, image, expectation, pixels[textured_sites]))
    floor_low[:, 3] = floor_high[:, 3] = PALETTE[FLOOR, 3]
    polygons, (low, high) = scenery(view), colour_ranges()

    def samples_at(locations: SampleLocations) -> Samples:
        entries = rasterise(polygons, pixels, locations.positions, locations.reach).shades.astype(np.intp)
        # A sample that may show the floor, where the floor's colour is known, gets an entry of its own.
        place, sample = np.nonzero(entries[textured_sites] & FLOOR_BIT)
        others = entries[textured_sites[place], sample] & ~FLOOR_BIT
        entries[textured_sites[place], sample] = len(low) + np.arange(len(place))
        alone = (others == 0)[:, None]
        own_low = np.minimum(floor_low[place], np.where(alone, np.inf, low[others]))
        own_high = np.maximum(floor_high[place], np.where(alone, -np.inf, high[others]))
        return Samples(entries, np.concatenate([low, own_low]), np.concatenate([high, own_high]))

    checked = checked_pixels(target, frame, chosen)
    return check_resolve("edges and floor", checked, samples_at, locations, resolve, textured_shades=FLOOR_BIT)
