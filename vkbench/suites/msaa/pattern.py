"""What the `msaa` suite draws: one tile of crossing triangles, repeated over the frame.

Every resolution then has the same share of edge pixels, and the reference for a whole frame is that of one tile.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from vkbench.reference.raster import DEPTH_ERROR, SHADES, Polygons, Visible, pixel_grid, rasterise, shade_ranges
from vkbench.reference.resolve import Samples
from vkbench.workloads.multisample.checks import SampleLocations

# The side is not a power of two, so that the pattern does not line up with a GPU's own tiles.
# msaa/fence.frag has the same period.
TILE = 120
# Cells along a side of the tile, each with one triangle, and a triangle's radius in cells.
EDGES = {"sparse": (3, 0.75), "dense": (16, 1.1)}
FENCE, FENCE_DEPTH = SHADES - 1, 0.0625
# These constants must match multisample/shapes.frag.
STRIPE_WIDTH, STRIPE_GAIN = 7.5 / 16, (0.5, 0.5, 0.5, 1.0)
# The colours of the background, six triangles and the fence. Any two differ widely in a channel; none is the poison.
PALETTE = np.array(
    [
        (0.02, 0.03, 0.08, 1),
        (0.95, 0.10, 0.05, 2 / 3),
        (0.05, 0.85, 0.15, 1 / 3),
        (0.10, 0.25, 0.95, 1),
        (0.95, 0.85, 0.05, 1 / 3),
        (0.05, 0.80, 0.90, 2 / 3),
        (0.55, 0.05, 0.60, 1),
        (1.00, 1.00, 1.00, 1),
    ],
    np.float32,
)
HDR_GAIN = (8.0, 8.0, 8.0, 1.0)


@cache
def _tile(edges: str, slopes_along_x: bool) -> Polygons:
    """One tile's triangles. They slope in depth, so that they intersect and depth has to be tested per sample.

    Some drivers that pass the conformance suite take a sample's depth at the wrong x within its pixel, which has no
    bearing on a resolve. For those the triangles slope along y alone.
    """
    cells, radius = EDGES[edges]
    random = np.random.RandomState(1)  # Unlike Generator's, its stream is promised never to change.
    count, side = cells * cells, TILE / cells
    centres = (pixel_grid(cells, cells) + random.uniform(0.25, 0.75, (count, 2))) * side
    angles = 2 * np.pi * (random.uniform(0, 1, (count, 1)) + np.arange(3) / 3 + random.uniform(-0.1, 0.1, (count, 3)))
    xy = centres[:, None] + radius * side * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    across, down = np.moveaxis(xy - centres[:, None], -1, 0) / (radius * side)
    depth = random.uniform(0.4, 0.6, (count, 1)) + random.uniform(-0.25, 0.25, (count, 1)) * down
    if slopes_along_x:
        depth += random.uniform(-0.2, 0.2, (count, 1)) * across
    return Polygons(np.dstack([xy, depth]), 1 + np.arange(count) % (FENCE - 1))


@lru_cache(maxsize=2)
def triangles(edges: str, size: tuple[int, int], slopes_along_x: bool = True) -> Polygons:
    """The triangles that touch a frame of this size, in order of shade."""
    tile = _tile(edges, slopes_along_x)
    offsets = (pixel_grid(size[0] // TILE + 3, size[1] // TILE + 3) - 1) * TILE
    order = np.argsort(tile.shades, kind="stable")
    corners = (tile.corners[order, None] + np.pad(offsets, ((0, 0), (0, 1)))[:, None]).reshape(-1, 3, 3)
    shades = tile.shades[order].repeat(len(offsets))
    touching = ((corners[..., :2].max(axis=1) > -1) & (corners[..., :2].min(axis=1) < np.add(size, 1))).all(axis=1)
    # Within a shade, the triangles are ordered from the top down, as a mesh's neighbouring triangles are.
    kept = np.flatnonzero(touching)
    kept = kept[np.lexsort((corners[kept, 0, 1] // TILE, shades[kept]))]
    return Polygons(corners[kept], shades[kept])


def fence(size: tuple[int, int]) -> Polygons:
    """One triangle over the whole frame."""
    corners = [(0, 0, FENCE_DEPTH), (2 * size[0], 0, FENCE_DEPTH), (0, 2 * size[1], FENCE_DEPTH)]
    return Polygons(np.array([corners]), np.array([FENCE]))


def fence_alpha() -> np.ndarray:
    """The alpha that msaa/fence.frag gives each pixel of the tile."""
    x, y = pixel_grid(TILE, TILE).T
    from_wire = np.abs(np.stack([5 * x + 3 * y, 3 * x - 5 * y]) % TILE - TILE // 2).min(axis=0)
    return np.clip(12 - from_wire, 0, 8) / 8


@lru_cache(maxsize=4)
def _visible(edges: str, slopes_along_x: bool, positions: bytes, reach: float) -> Visible:
    points = np.frombuffer(positions).reshape(-1, 2)
    return rasterise(
        triangles(edges, (TILE, TILE), slopes_along_x), pixel_grid(TILE, TILE), points, reach, with_depth=True
    )


@dataclass(frozen=True)
class Pattern:
    edges: str
    shading: str = "pixel"
    hdr: bool = False
    slopes_along_x: bool = True

    @property
    def palette(self) -> np.ndarray:
        return PALETTE * np.array(HDR_GAIN, np.float32) if self.hdr else PALETTE

    def visible(self, locations: SampleLocations) -> Visible:
        """What each sample of the tile may show. The implementation chooses which samples a partial alpha covers."""
        shades, depth = _visible(self.edges, self.slopes_along_x, locations.positions.tobytes(), locations.reach)
        if self.shading != "alpha-to-coverage":
            return Visible(shades, depth)
        alpha = fence_alpha()
        shades, depth = shades.copy(), depth.copy()
        shades[alpha == 1] = 0
        shades[alpha > 0] |= 1 << FENCE
        depth[alpha > 0, :, 0] = FENCE_DEPTH - DEPTH_ERROR
        depth[alpha == 1, :, 1] = FENCE_DEPTH + DEPTH_ERROR
        return Visible(shades, depth)

    def samples(self, locations: SampleLocations) -> Samples:
        shades = self.visible(locations).shades.astype(np.intp)
        low, high = shade_ranges(self.palette)
        if self.shading != "sample":
            return Samples(shades, low, high)
        striped = self.palette * STRIPE_GAIN
        striped[0] = self.palette[0]  # No shader runs for the background.
        striped_low, striped_high = shade_ranges(striped)
        shades += np.where(locations.positions[:, 0] < STRIPE_WIDTH, len(low), 0)
        return Samples(shades, np.concatenate([low, striped_low]), np.concatenate([high, striped_high]))
