"""The scene's geometry: a floor to the horizon, and two rows of thin posts with wires slung between them."""

from functools import lru_cache

import numpy as np

from vkbench.reference.raster import BACKGROUND, CENTRE, SHADES, Polygons, pixel_grid, rasterise, snapping_reach
from vkbench.workloads.scene.floor import Camera, Projection, depth_of

SKY, FLOOR, POST, WIRE = BACKGROUND, 1, 2, 3
# The palette is in linear light. The floor takes its colour from the texture; its alpha shows its coverage whatever
# the texture holds.
PALETTE = np.zeros((SHADES, 4), np.float32)
PALETTE[[SKY, FLOOR, POST, WIRE]] = (0.36, 0.55, 0.85, 1), (0, 0, 0, 0.5), (0.9, 0.88, 0.8, 0), (0.04, 0.04, 0.05, 0)

# These positions and lengths are in metres.
ROWS_X = (-2.3, 1.7)
POST_SPACING, POST_HEIGHT, POST_WIDTH = 3.0, 3.2, 0.07
WIRE_HEIGHTS, WIRE_SAG, WIRE_WIDTH = (1.0, 3.1), 0.2, 0.02
NEAREST_DRAWN = 0.5
POSTS_PER_ROW, SEGMENTS_PER_WIRE = 16, 6
# Posts and wires are drawn this much nearer than they are, so that they stand clear of the floor's depth.
DEPTH_PULL = 0.9
# Vulkan allows no fewer sub-pixel bits than this.
COARSEST_SUBPIXEL_BITS = 4


def ribbons(view: Projection, starts: np.ndarray, ends: np.ndarray, width: float, true_depth: bool) -> np.ndarray:
    """The (count, 4, 3) corners of a camera-facing strip along each segment.

    A strip lies at the depth of its nearer end, unless it has its `true_depth`, which reprojection needs.
    """
    first, last = view.project(starts.reshape(-1, 3)), view.project(ends.reshape(-1, 3))
    metres = np.minimum(first[:, 2], last[:, 2])
    along = last[:, :2] - first[:, :2]
    across = along[:, ::-1] * (-1, 1) / np.maximum(np.hypot(*along.T), 1e-9)[:, None] * view.focal_pixels * width / 2
    drawn = metres > NEAREST_DRAWN
    first, last, across, metres = first[drawn], last[drawn], across[drawn], metres[drawn]
    corners = np.empty((len(metres), 4, 3))
    for corner, (end, side) in enumerate([(first, -1), (first, 1), (last, 1), (last, -1)]):
        corners[:, corner, :2] = end[:, :2] + side * across / end[:, 2:]
        corners[:, corner, 2] = depth_of(end[:, 2] if true_depth else DEPTH_PULL * metres)
    return corners[((corners[..., :2].max(axis=1) > 0) & (corners[..., :2].min(axis=1) < view.size)).all(axis=1)]


def scenery(view: Projection, true_depth: bool = False) -> Polygons:
    """The scene's polygons: posts, then wires, then the floor."""
    distances = (view.camera.position // POST_SPACING + np.arange(POSTS_PER_ROW)) * POST_SPACING
    feet = np.array([[(x, 0.0, z) for z in distances] for x in ROWS_X])
    posts = ribbons(view, feet, feet + np.array([0, POST_HEIGHT, 0]), POST_WIDTH, true_depth)

    # Wires run from post to post along each row, and at every second post one crosses from row to row.
    lifts = np.array([(0, height, 0) for height in WIRE_HEIGHTS])[:, None, None]
    starts = np.concatenate([(feet[:, :-1] + lifts).reshape(-1, 3), feet[0, ::2] + lifts[-1, 0]])
    ends = np.concatenate([(feet[:, 1:] + lifts).reshape(-1, 3), feet[1, ::2] + lifts[-1, 0]])
    share = np.linspace(0, 1, SEGMENTS_PER_WIRE + 1)[:, None, None]
    points = starts + share * (ends - starts) - 4 * share * (1 - share) * np.array([0, WIRE_SAG, 0])
    wires = ribbons(view, points[:-1], points[1:], WIRE_WIDTH, true_depth)
    if true_depth:
        # Some conformant drivers take a sample's depth at the wrong x within its pixel, which would show on a wire.
        # A segment moves mostly along itself, so its mean depth is enough for reprojection.
        wires[..., 2] = wires[..., 2].mean(axis=1, keepdims=True)

    floor = view.floor_corners()
    floor[:, 2] = depth_of(floor[:, 2])
    shades = np.repeat([POST, WIRE, FLOOR], [len(posts), len(wires), 1])
    return Polygons(np.concatenate([posts, wires, floor[None]]), shades)


def shades_touching(polygons: Polygons, size: tuple[int, int]) -> np.ndarray:
    """The shades that any device may show anywhere in each pixel, as uint8 (rows, columns). Two or more are an edge."""
    reach = 0.5 + snapping_reach(COARSEST_SUBPIXEL_BITS, size)
    return rasterise(polygons, pixel_grid(*size), CENTRE, reach).shades.reshape(size[::-1])


@lru_cache(maxsize=2)
def pixel_shades(camera: Camera, size: tuple[int, int]) -> np.ndarray:
    return shades_touching(scenery(Projection(camera, size)), size)


def is_edge(shades: np.ndarray) -> np.ndarray:
    return np.bitwise_count(shades) > 1
