"""A depth-tested rasteriser that says what a conforming device may show at each sample."""

from typing import Any, NamedTuple

import numpy as np

from vkbench.jit import kernel

# Vulkan, "Standard Sample Locations", in sixteenths of a pixel from its top left.
_SIXTEENTHS = {
    1: ((8, 8),),
    2: ((12, 12), (4, 4)),
    4: ((6, 2), (14, 6), (2, 10), (10, 14)),
    8: ((9, 5), (7, 11), (13, 9), (5, 3), (3, 13), (1, 7), (11, 15), (15, 1)),
    16: ((9, 9), (7, 5), (5, 10), (12, 7), (3, 6), (10, 13), (13, 11), (11, 3),
         (6, 14), (8, 1), (4, 2), (2, 12), (0, 8), (15, 4), (14, 15), (1, 0)),
}  # fmt: skip
STANDARD_POSITIONS = {count: np.array(positions) / 16 for count, positions in _SIXTEENTHS.items()}
CENTRE = STANDARD_POSITIONS[1]

SHADES = 8
BACKGROUND = 0
"""The shade of a sample that nothing covers. Its depth is 1."""
# Two steps of D16, the coarsest depth format: one for rounding, one for the specification's 1 part in 10^5.
DEPTH_ERROR = 2.0**-15
# A float32 position is rounded on its way to clip space and back: a few units in the last place of the frame's size.
POSITION_ROUNDING = 2.0**-21


class Polygons(NamedTuple):
    corners: np.ndarray
    """Each polygon's x and y in pixels, and depth, as (count, corners, 3).

    A polygon is flat and convex, and may be wound either way. A corner may repeat.
    """
    shades: np.ndarray
    """Each polygon's shade, which is below SHADES, as (count,)."""

    def triangles(self) -> np.ndarray:
        """Each polygon as a fan in a triangle list, (count, vertices, 3). In Vulkan, shared edges leave no gap."""
        fan = [corner for last in range(2, self.corners.shape[1]) for corner in (0, last - 1, last)]
        return self.corners[:, fan]


class Visible(NamedTuple):
    shades: np.ndarray
    """The shades that may show, as uint8 (pixels, samples) with bit n set for shade n."""
    depth: np.ndarray
    """The least and the most depth, as float32 (pixels, samples, 2). It is empty unless asked for."""


def snapping_reach(subpixel_bits: int, size: tuple[int, int]) -> float:
    """How far a device with this `subPixelPrecisionBits` may move a vertex along each axis, in pixels."""
    return 2.0**-subpixel_bits + POSITION_ROUNDING * max(size)


def pixel_grid(width: int, height: int) -> np.ndarray:
    """int32 (height x width, 2): the x and y of every pixel, row by row."""
    grid = np.empty((height, width, 2), np.int32)
    grid[..., 0], grid[..., 1] = np.arange(width), np.arange(height)[:, None]
    return grid.reshape(-1, 2)


def rasterise(
    polygons: Polygons, pixels: np.ndarray, positions: np.ndarray, reach: float, with_depth: bool = False
) -> Visible:
    """What may show at these (samples, 2) positions within (count, 2) pixels, which are best given row by row.

    A sample within `reach` of an edge, along each axis, may fall on either side of it, whatever the fill rule. With a
    reach of 0 this is the ideal rasteriser; with half a pixel round the centre it covers any sample position.
    """
    corners = np.asarray(polygons.corners, np.float64)
    following = np.roll(corners, -1, axis=1)
    normals = np.cross(corners - corners[:, :1], following - corners[:, :1]).sum(axis=1)
    twice_area = normals[:, 2:]
    slopes = -normals[:, :2] / np.where(twice_area == 0, np.inf, twice_area)
    planes = np.column_stack([slopes, corners[:, 0, 2] - (slopes * corners[:, 0, :2]).sum(axis=1)])

    # Edge functions are scaled to give how far a point may move along both axes at once and stay inside.
    along = (following - corners)[..., :2] * np.where(twice_area < 0, -1, 1)[..., None]
    length = np.abs(along).sum(axis=-1, keepdims=True)
    inward = along[..., ::-1] * (-1, 1) / np.maximum(length, 1e-30)
    offsets = np.where(length == 0, np.inf, -(inward * corners[..., :2]).sum(axis=-1, keepdims=True))

    shape = (len(pixels), len(positions))
    visible = Visible(np.empty(shape, np.uint8), np.empty((*shape, 2) if with_depth else (0, 0, 2), np.float32))
    _rasterise(
        np.concatenate([inward, offsets], axis=-1),
        planes,
        np.concatenate([corners[..., :2].min(axis=1), corners[..., :2].max(axis=1)], axis=1),
        1 << polygons.shades.astype(np.int64),
        np.require(pixels, np.int32, ["C", "W"]),
        np.require(positions, np.float64, ["C", "W"]),
        float(reach),
        DEPTH_ERROR if reach else 0.0,
        *visible,
    )
    return visible


@kernel(error_model="numpy")
def _rasterise(
    edges: Any,
    planes: Any,
    boxes: Any,
    bits: Any,
    pixels: Any,
    positions: Any,
    reach: float,
    depth_error: float,
    shades: Any,
    depths: Any,
) -> None:
    count = len(edges)
    in_row, in_pixel = np.empty(count, np.int64), np.empty(count, np.int64)
    lefts, rights, nearest = np.empty(count), np.empty(count), np.empty(count)
    row, row_count = -(1 << 40), 0
    pixel_count, known_from, known_until = 0, np.inf, -np.inf
    margin = reach + 0.5
    for pixel in range(len(pixels)):
        column = pixels[pixel, 0]
        if pixels[pixel, 1] != row:
            # The span of pixel centres in this row that each polygon can touch.
            row, row_count, known_until = pixels[pixel, 1], 0, -np.inf
            for polygon in range(count):
                if not boxes[polygon, 1] - margin <= row + 0.5 <= boxes[polygon, 3] + margin:
                    continue
                left, right = boxes[polygon, 0] - margin, boxes[polygon, 2] + margin
                for edge in range(edges.shape[1]):
                    slope = edges[polygon, edge, 0]
                    needed = -margin - edges[polygon, edge, 1] * (row + 0.5) - edges[polygon, edge, 2]
                    if slope > 0:
                        left = max(left, needed / slope)
                    elif slope < 0:
                        right = min(right, needed / slope)
                in_row[row_count], lefts[row_count], rights[row_count] = polygon, left, right
                row_count += 1

        # A pixel has the last one's polygons, unless a span starts or ends between the two.
        if not known_from <= column + 0.5 < known_until:
            pixel_count, known_from, known_until = 0, column + 0.5, np.inf
            for entry in range(row_count):
                if known_from < lefts[entry]:
                    known_until = min(known_until, lefts[entry])
                elif known_from <= rights[entry]:
                    known_until = min(known_until, rights[entry])
                    in_pixel[pixel_count] = in_row[entry]
                    pixel_count += 1

        for sample in range(len(positions)):
            x, y = column + positions[sample, 0], row + positions[sample, 1]
            # A polygon that certainly covers the sample hides all that is certainly behind it.
            farthest = 1.0
            for entry in range(pixel_count):
                polygon = in_pixel[entry]
                inside = min(x - boxes[polygon, 0], y - boxes[polygon, 1], boxes[polygon, 2] - x, boxes[polygon, 3] - y)
                for edge in range(edges.shape[1]):
                    value = edges[polygon, edge, 0] * x + edges[polygon, edge, 1] * y + edges[polygon, edge, 2]
                    inside = min(inside, value)
                depth = planes[polygon, 0] * x + planes[polygon, 1] * y + planes[polygon, 2]
                error = (abs(planes[polygon, 0]) + abs(planes[polygon, 1])) * reach + depth_error
                nearest[entry] = depth - error if inside >= -reach else np.inf
                if inside > reach:
                    farthest = min(farthest, depth + error)
            possible, least = (1 << BACKGROUND if farthest == 1.0 else 0), farthest
            for entry in range(pixel_count):
                if nearest[entry] <= farthest:
                    possible |= bits[in_pixel[entry]]
                    least = min(least, nearest[entry])
            shades[pixel, sample] = possible
            if len(depths):
                depths[pixel, sample, 0], depths[pixel, sample, 1] = least, farthest


def shade_ranges(palette: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each set of shades, as a bit set like `Visible`'s, the least and the most of their (SHADES, 4) colours."""
    members = (np.arange(1 << SHADES)[:, None] >> np.arange(SHADES) & 1).astype(bool)[..., None]
    members[0] = True
    return np.where(members, palette, np.inf).min(axis=1), np.where(members, palette, -np.inf).max(axis=1)
