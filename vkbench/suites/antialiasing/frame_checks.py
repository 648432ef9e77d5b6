"""The checks of the frame that is drawn, before any filter.

Outside the cards, every pixel is held to the geometry. Seeded sets of the pixels of the floor, the cards and the
highlight are held to what their shaders may return at each sample.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.kit.checks import Check, within
from vkbench.kit.criteria import Statistic
from vkbench.reference import measures
from vkbench.reference.raster import CENTRE, DEPTH_ERROR, POSITION_ROUNDING, rasterise
from vkbench.reference.resolve import Samples
from vkbench.reference.sampler_range import legal_range, texel_ranges
from vkbench.suites.antialiasing.materials import Materials
from vkbench.suites.antialiasing.stage import PANEL_COLOUR, Card, Kind, Stage, glint
from vkbench.texture.formats import Format
from vkbench.texture.srgb import linear_to_srgb, srgb_to_linear
from vkbench.workloads.multisample.checks import SampleLocations, check_resolve
from vkbench.workloads.sampling.expectation import Expectation
from vkbench.workloads.scene.checks import (
    CHECKED_FLOOR_PIXELS,
    FLOOR_BIT,
    check_interiors,
    checked_pixels,
    colour_ranges,
    floor_bounds,
    pixels_at,
    seeded_choice,
    with_edges,
)
from vkbench.workloads.scene.scenery import FLOOR, PALETTE, SKY, is_edge
from vkbench.workloads.scene.shading import Shading

CHECKED_CARD_PIXELS, CHECKED_HIGHLIGHT_PIXELS = 4096, 256
# Snapping moves a card's outline by at most a sixteenth of a pixel.
OUTLINE_MARGIN = 0.125
# A sky pixel that is partly covered is at least this far from both the sky and the cut-out, as a share of the way.
LEAST_SHARE = 1 / 32
# Coverage is read only where the cut-out's blue is this much darker than the sky's, and from this many pixels or more.
LEAST_CONTRAST, FEWEST_FOR_COVERAGE = 0.5, 16
BLUE = 2

# Every case has the same three textures.
_texel_ranges = lru_cache(maxsize=3)(texel_ranges)


class Layer(NamedTuple):
    """A card at some of the checked pixels. Bounds have the least and the most first."""

    sites: np.ndarray
    colour: np.ndarray
    """The bounds of the colour, (2, pixels, samples or 1, 4)."""
    coverage: np.ndarray
    """The bounds of the share of samples that the shader keeps, (2, pixels, samples or 1)."""
    may_reach: np.ndarray
    """Whether the card may pass the rasteriser and the depth test, (pixels, samples)."""
    must_reach: np.ndarray


@dataclass(frozen=True)
class DrawnFrame:
    """The reference for a drawn frame."""

    stage: Stage
    technique: str
    target: Format
    locations: SampleLocations
    materials: Materials
    floor_shading: Shading
    floor_sampler: Expectation
    card_sampler: Expectation

    def checks(self, frame: np.ndarray) -> list[Check]:
        """Check a frame of uint8 (rows, columns, 4)."""
        stage, on_cards = self.stage, self.stage.covered_by(*Kind, margin=OUTLINE_MARGIN)
        # A pixel of a card is given to check_interiors as an edge, which leaves it out.
        interiors = check_interiors(np.where(on_cards, np.uint8(0xFF), stage.shades), self.target, frame)
        if interiors.failure:
            return [interiors]
        # Sample shading has a colour for each sample, so fewer pixels give as many to check.
        fewer = len(self.locations.positions) if self.technique == "sample-shading" else 1
        textured = np.unique(
            np.concatenate(
                [
                    seeded_choice((stage.shades & FLOOR_BIT > 0) & ~on_cards, CHECKED_FLOOR_PIXELS // fewer),
                    seeded_choice(on_cards, CHECKED_CARD_PIXELS // fewer),
                    seeded_choice(self._highlight(), CHECKED_HIGHLIGHT_PIXELS),
                ]
            )
        )
        chosen, sites = with_edges(is_edge(stage.shades) & ~on_cards, textured)
        pixels = pixels_at(chosen, frame.shape[1])
        checked = checked_pixels(self.target, frame, chosen)

        def samples_at(locations: SampleLocations) -> Samples:
            return self._samples(pixels, sites, locations)

        def shortcuts() -> dict[str, Samples]:
            by_pixel = replace(self, technique="msaa")
            if self.technique == "sample-shading":
                return {"the device shaded once per pixel": by_pixel._samples(pixels, sites, self.locations)}
            return {}

        resolve = "subpass" if len(self.locations.positions) > 1 else "none"
        details = check_resolve("edges and cards", checked, samples_at, self.locations, resolve, shortcuts, FLOOR_BIT)
        if self.technique != "alpha-to-coverage" or details.failure:
            return [interiors, details]
        return [interiors, details, self._check_coverage(frame, on_cards)]

    def check_depth(self, depth: np.ndarray) -> Check:
        """Check a depth of float32 (rows, columns), at pixels that lie within one object or card."""
        stage = self.stage
        plain = ~is_edge(stage.shades) & ~stage.outlines(*Kind, margin=OUTLINE_MARGIN)
        pixels = pixels_at(seeded_choice(plain, CHECKED_CARD_PIXELS), depth.shape[1])
        behind = rasterise(stage.polygons, pixels, *self.locations, with_depth=True).depth
        bounds = np.moveaxis(behind, -1, 0)[..., None].copy()
        for card in reversed(stage.cards):
            layer = self._layer(card, pixels, behind, self.locations)
            _cover(bounds, layer, np.reshape([card.depth - DEPTH_ERROR, card.depth + DEPTH_ERROR], (2, 1, 1, 1)))
        columns, rows = pixels.T
        whole, judged = np.zeros((2, *depth.shape, 1), np.float32), np.zeros(depth.shape, bool)
        whole[:, rows, columns], judged[rows, columns] = bounds[:, :, 0], True
        return within("depth", depth[..., None], whole[0], whole[1], judged)

    def _highlight(self) -> np.ndarray:
        """The pixels near the ring of the nearest panel."""
        panel = next(card for card in self.stage.cards if card.kind == Kind.PANEL)
        (x, y), radius, half_width = self.stage.ring(panel)
        (width, height), (rows, columns) = self.stage.view.size, panel.pixels(0)
        from_centre = np.hypot(np.arange(height)[rows, None] + 0.5 - y, np.arange(width)[columns] + 0.5 - x)
        mask = np.zeros((height, width), bool)
        mask[rows, columns] = np.abs(from_centre - radius) < half_width + 0.5
        return mask

    def _shaded_at(self, locations: SampleLocations) -> SampleLocations:
        """Where in a pixel the fragment shader runs."""
        if self.technique != "sample-shading":
            return SampleLocations(CENTRE, 0.0)
        return SampleLocations(locations.positions, 0.0) if locations.known else SampleLocations(CENTRE, 0.5)

    def _samples(self, pixels: np.ndarray, sites: np.ndarray, locations: SampleLocations) -> Samples:
        """Every pixel's samples. Those at `sites` get entries of their own, with the colours of the floor and cards."""
        visible = rasterise(self.stage.polygons, pixels, *locations, with_depth=True)
        entries, ranges = visible.shades.astype(np.intp), np.array(colour_ranges())
        shades, textured = entries[sites], pixels[sites]
        others = shades & ~FLOOR_BIT
        bounds = np.where(others[..., None] > 0, ranges[:, others], np.reshape([np.inf, -np.inf], (2, 1, 1, 1)))
        may_be_floor = shades & FLOOR_BIT > 0
        on_floor = np.flatnonzero(may_be_floor.any(axis=1))
        _widen(bounds, on_floor, may_be_floor[on_floor], self._floor_colours(textured[on_floor], locations))
        for card in reversed(self.stage.cards):
            layer = self._layer(card, textured, visible.depth[sites], locations)
            _cover(bounds, layer, layer.colour)
        entries[sites] = ranges.shape[1] + np.arange(shades.size).reshape(shades.shape)
        low, high = np.concatenate([ranges, bounds.reshape(2, -1, 4)], axis=1, dtype=np.float32)
        return Samples(entries, low, high)

    def _floor_colours(self, pixels: np.ndarray, locations: SampleLocations) -> np.ndarray:
        positions, reach = self._shaded_at(locations)
        views = [self.stage.shifted((0.5 - x, 0.5 - y)).view for x, y in positions]
        lookups = [
            floor_bounds(view, _texel_ranges(self.materials.floor.texture), self.floor_sampler, pixels, reach)
            for view in views
        ]
        colours = np.stack([np.array(self.floor_shading.bounds(*each)) for each in lookups], axis=2)
        colours[..., 3] = PALETTE[FLOOR, 3]
        return colours

    def _layer(self, card: Card, pixels: np.ndarray, depths: np.ndarray, locations: SampleLocations) -> Layer:
        """`depths` are the bounds of the polygons' depth, (pixels, samples, 2)."""
        sites = np.flatnonzero((np.abs(pixels + 0.5 - card.centre) < card.extent / 2 + 1).all(axis=1))
        corners, depths = pixels[sites, None], depths[sites]
        inside = (card.extent / 2 - np.abs(corners + locations.positions - card.centre)).min(axis=-1)
        may_reach = (inside >= -locations.reach) & (card.depth - DEPTH_ERROR <= depths[..., 1])
        must_reach = (inside > locations.reach) & (card.depth + DEPTH_ERROR < depths[..., 0])
        positions, reach = self._shaded_at(locations)
        shade = self._panel if card.kind == Kind.PANEL else self._cut_out
        colour, coverage = shade(card, corners + positions, reach + POSITION_ROUNDING * max(self.stage.view.size))
        return Layer(sites, colour, coverage, may_reach, must_reach)

    def _panel(self, card: Card, points: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        centre, radius, half_width = self.stage.ring(card)
        apart = np.abs(np.linalg.norm(points - centre, axis=-1) - radius)
        shares = glint(np.stack([apart + 2 * reach, apart - 2 * reach]), half_width)[..., None]
        return PANEL_COLOUR + shares * (np.array([1, 1, 1, PANEL_COLOUR[3]]) - PANEL_COLOUR), np.ones(shares.shape[:-1])

    def _cut_out(self, card: Card, points: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
        cut_out, sampler = self.materials.cut_outs[card.kind], self.card_sampler
        image = _texel_ranges(cut_out.texture)
        uv, lods = (points - card.corner) * card.uv_per_pixel, sampler.lod_range(cut_out.lod(card), None, image.size)
        colour = np.array(
            legal_range(
                image,
                replace(sampler.state, address=cut_out.address),
                sampler.precision,
                uv,
                lods,
                uv_error=reach * card.uv_per_pixel.max(),
            )
        )
        if self.technique == "alpha-to-coverage":
            colour[..., 3] = (colour[..., 3] - cut_out.cutoff) * cut_out.gain(card) + 0.5
            return colour.clip(0, 1), colour[..., 3].clip(0, 1)
        coverage, colour[..., 3] = colour[..., 3] >= cut_out.cutoff, PANEL_COLOUR[3]
        return colour.clip(0, 1), coverage.astype(float)

    def _check_coverage(self, frame: np.ndarray, on_cards: np.ndarray) -> Check:
        """Checks, against the sky, that mean coverage is within one sample of alpha. Any pattern is allowed."""
        stage, count = self.stage, len(self.locations.positions)
        chosen = seeded_choice(on_cards & (stage.shades == 1 << SKY), CHECKED_CARD_PIXELS)
        pixels = pixels_at(chosen, frame.shape[1])
        blue, alpha = np.zeros((2, 2, len(pixels)))
        cards_seen = np.zeros(len(pixels))
        for card in stage.cards:
            layer = self._layer(card, pixels, np.ones((len(pixels), count, 2)), self.locations)
            is_seen = layer.may_reach.any(axis=1) & (layer.coverage[1, :, 0] > 0)
            sites = layer.sites[is_seen]
            cards_seen[sites] += np.where(layer.must_reach[is_seen].all(axis=1), 1, np.inf)
            blue[:, sites], alpha[:, sites] = layer.colour[:, is_seen, 0, BLUE], layer.coverage[:, is_seen, 0]
        sky = PALETTE[SKY, BLUE]
        usable = (cards_seen == 1) & (alpha[0] > 0.25) & (alpha[1] < 0.75) & (blue[1] < sky - LEAST_CONTRAST)
        if np.count_nonzero(usable) < FEWEST_FOR_COVERAGE:
            raise UnsupportedError("alpha to coverage cannot be checked: too few pixels are about half covered")
        blue, values = blue[:, usable], np.arange(256) / 255
        # A resolve may average linear light or sRGB codes. Each gives bounds of the share that the cut-out has.
        in_light = srgb_to_linear(values).tolist(), float(sky), blue.tolist()
        in_codes = values.tolist(), float(linear_to_srgb(sky)), linear_to_srgb(blue).tolist()
        read = frame.reshape(-1, 4)[:, BLUE], chosen[usable].tolist(), [in_light, in_codes]
        partial = Statistic("the partly covered pixels", measures.partly_covered, [*read, LEAST_SHARE], low=1)
        distance = Statistic(
            "the mean coverage's distance from alpha",
            measures.coverage_error,
            [*read, alpha[:, usable].mean(axis=1).tolist()],
            high=1 / count + LEAST_SHARE,
        )
        error, failure = distance.function(*distance.arguments), None
        if not partial.function(*partial.arguments):
            failure = "alpha to coverage acted as an alpha test: no pixel is partly covered"
        elif error > distance.high:
            failure = f"alpha to coverage: the mean coverage is {error:.2f} from alpha; one sample is {1 / count:.2f}"
        seen, pictures = {"checked": blue.shape[1], "error": float(error)}, {"device": frame} if failure else {}
        return Check("coverage", failure, "ineffective", seen, pictures, criteria=lambda: [partial, distance])


def _widen(bounds: np.ndarray, sites: np.ndarray, may_show: np.ndarray, values: np.ndarray) -> None:
    """Let the samples at `sites` have these values too, where they may show."""
    for side, combine in enumerate((np.minimum, np.maximum)):
        bounds[side, sites] = np.where(
            may_show[..., None], combine(bounds[side, sites], values[side]), bounds[side, sites]
        )


def _cover(bounds: np.ndarray, layer: Layer, values: np.ndarray) -> None:
    """Put a card in front. Vulkan requires only that a coverage of 0 keeps no sample, and that one of 1 keeps all."""
    must_show = layer.must_reach & (layer.coverage[0] >= 1)
    bounds[:, layer.sites] = np.where(must_show[..., None], values, bounds[:, layer.sites])
    _widen(bounds, layer.sites, layer.may_reach & (layer.coverage[1] > 0), values)
