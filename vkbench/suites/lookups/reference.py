"""The bounds of each kind of lookup. Only the texels that the lookups touch are decoded, so any size will do."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from vkbench.reference.precision import (
    WEIGHT_ROUNDING,
    LodRange,
    Precision,
    explicit_lod_range,
    filter_error,
    gradient_lod_range,
    weight_error,
)
from vkbench.reference.sampler_range import (
    bilinear_in_windows,
    coordinate_error,
    defined_range,
    levels_read,
    texel_ranges,
)
from vkbench.suites.lookups import cube
from vkbench.suites.lookups.kinds import Kind
from vkbench.texture.decode import decode
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.stack import Stack
from vkbench.texture.texture import Texture
from vkbench.workloads.sampling.expectation import Bounds
from vkbench.workloads.sampling.kernel import Walk

LOW, HIGH = 0, 1
# A reference depth may be rounded to a fixed-point format, in either direction, before it is compared.
D16_STEP = 1 / 65535
# The results of comparisons are filtered like the narrowest colour channel.
COMPARISON_ERROR = filter_error(FORMATS["R8_UNORM"], np.ones(1))


def hull(pairs: np.ndarray, possible: np.ndarray | bool = True) -> np.ndarray:
    """The (count, 2, 4) bounds that hold all the `possible` ones of (count, alternatives, 2, 4)."""
    where = np.asarray(possible)[..., None]
    low = pairs[:, :, LOW].min(axis=1, where=where, initial=np.inf)
    return np.stack([low, pairs[:, :, HIGH].max(axis=1, where=where, initial=-np.inf)], axis=1)


def distinct(numbers: np.ndarray, end: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ones of numbers below `end`, and each number's place among them. Few candidates need no sorting."""
    if end > numbers.size:
        return np.unique(numbers, return_inverse=True)
    is_present = np.zeros(end, bool)
    is_present[numbers] = True
    return np.flatnonzero(is_present), (is_present.cumsum() - 1)[numbers]


def blended(
    bounds_at: Callable[[np.ndarray, np.ndarray], np.ndarray], first: np.ndarray, last: np.ndarray
) -> np.ndarray:
    """The bounds of a linear blend of levels or slices, at any depth from `first` to `last`.

    `bounds_at(knots, which)` gives the bounds of the lookups `which` at those whole depths.
    """
    start, end = np.floor(first).astype(int), np.ceil(last).astype(int)
    knots = np.zeros((len(first), (end - start).max() + 1, 2, 4), np.float32)
    for offset in range(knots.shape[1]):
        which = np.flatnonzero(start + offset <= end)
        knots[which, offset] = bounds_at(start[which] + offset, which)
    # The blend is linear between knots, so its extremes are at the two ends and at the knots between them.
    depths = np.clip(np.arange(knots.shape[1]), (first - start)[:, None], (last - start)[:, None])
    below, above = (knots[np.arange(len(knots))[:, None], each(depths).astype(int)] for each in (np.floor, np.ceil))
    return hull(below + (above - below) * (depths % 1).astype(np.float32)[..., None, None])


@dataclass(frozen=True)
class Reference:
    kind: Kind
    stack: Stack
    state: SamplerState
    precision: Precision
    implicit: bool = False
    """Whether the LOD comes from the gradients."""
    reduction: str = "min"
    any_weights: bool = False
    """Whether comparisons may be averaged in any way, as Vulkan's "Depth Compare Operation" allows."""

    def bounds(self, walk: Walk, columns: np.ndarray, rows: np.ndarray) -> Bounds:
        points = walk.coordinates(columns, rows, axes=3)
        if self.kind.operation == "load":
            pairs = self._loaded(walk, points[:, :, :1, :2])
        elif self.kind.operation == "filter":
            pairs = self._filtered(walk, points)
        else:
            operation = {"compare": self._compared, "gather": self._gathered, "reduce": self._reduced}
            pairs = operation[self.kind.operation](points.reshape(-1, 3))
        return defined_range(pairs.reshape(*points.shape[:3], 2, 4), self.precision)

    def _decoded(
        self, read: Callable[[Texture], np.ndarray], level: int, images: np.ndarray | int, x: np.ndarray, y: np.ndarray
    ) -> np.ndarray:
        """What `read` gives for each texel, with repeat addressing. It is given a row of the blocks that hold them."""
        format, blocks, (width, height) = self.stack.format, self.stack.blocks(level), self.stack.level_size(level)
        (column, x), (row, y) = np.divmod(x % width, format.block_width), np.divmod(y % height, format.block_height)
        numbers = (images * blocks.shape[1] + row) * blocks.shape[2] + column
        needed, places = distinct(numbers, blocks.size // format.block_bytes)
        data = blocks.reshape(-1, format.block_bytes)[needed].ravel()
        strip = Texture(format, len(needed) * format.block_width, format.block_height, (data,), "")
        return read(strip)[y * strip.width + places * format.block_width + x]

    def _texels(self, level: int, images: np.ndarray | int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        filtered = self.kind.operation not in ("load", "gather")
        return self._decoded(lambda strip: texel_ranges(strip, filtered).texels[1:], level, images, x, y)

    def _span(self, coordinates: np.ndarray, size: tuple[int, ...] | int) -> tuple[np.ndarray, np.ndarray]:
        """Where lookups fall, in texels whose centres are whole numbers, and how far from there they may read."""
        return coordinates * size - 0.5, coordinate_error(coordinates) * size + 2.0**-self.precision.texel_bits

    def _window(self, level: int, uv: np.ndarray) -> tuple[np.ndarray, ...]:
        """The columns and rows of the texels round each lookup, its place among them, and its reach."""
        places, reach = self._span(uv, self.stack.level_size(level))
        corners = np.floor(places - reach).astype(int)
        offsets = np.arange(np.ceil(2 * reach.max()) + 2, dtype=int)
        x, y = np.broadcast_arrays(corners[:, 0, None, None] + offsets, corners[:, 1, None, None] + offsets[:, None])
        return x, y, places - corners, reach

    def _bilinear(self, level: int, images: np.ndarray, uv: np.ndarray) -> np.ndarray:
        x, y, places, reach = self._window(level, uv)
        read = self._cube_texels if self.kind.shape.startswith("cube") else self._texels
        windows = read(level, np.broadcast_to(images[:, None, None], x.shape), x, y)
        return bilinear_in_windows(windows, weight_error(self.stack.format), places, reach)

    def _cube_texels(self, level: int, images: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        side = self.stack.level_size(level)[0]
        x, y = x.clip(-1, side), y.clip(-1, side)
        inside_x, inside_y = x.clip(0, side - 1), y.clip(0, side - 1)
        past_x, past_y = x != inside_x, y != inside_y

        def beyond(which: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
            faces, columns, rows = cube.across_edge(images[which] % 6, x[which], y[which], side)
            return self._texels(level, images[which] // 6 * 6 + faces, columns, rows)

        texels = self._texels(level, images, inside_x, inside_y)
        if (edge := past_x ^ past_y).any():
            texels[edge] = beyond(edge, x, y)
        if (corner := past_x & past_y).any():
            three = np.stack([texels[corner], beyond(corner, x, inside_y), beyond(corner, inside_x, y)], axis=1)
            # Vulkan leaves the missing fourth texel to the implementation, except that three equal texels must give
            # their value. These bounds hold any mean of the three, and their linear extrapolation.
            spread = np.ptp(three.mean(axis=2), axis=1)
            texels[corner] = hull(three) + np.stack([-spread, spread], axis=1)
        return texels

    def _trilinear_in_volume(self, level: int, points: np.ndarray) -> np.ndarray:
        slices = self.stack.slices(level)
        depths, reach = self._span(points[:, 2], slices)
        return blended(
            lambda knots, which: self._bilinear(level, knots % slices, points[which, :2]),
            depths - reach,
            depths + reach,
        )

    def _filtered(self, walk: Walk, points: np.ndarray) -> np.ndarray:
        stack, shape, threads = self.stack, self.kind.shape, points.shape[:3]
        layers = stack.layers if shape.startswith("cube") else len(stack.levels[0])
        images = np.broadcast_to((walk.first_layer + np.arange(walk.count)) % layers, threads).ravel()
        lods = explicit_lod_range(walk.lod, self.state, self.precision)
        if shape.startswith("cube"):
            directions = cube.turned(points).reshape(-1, 3)
            faces = cube.face_of(directions)
            points, images = cube.face_coordinates(directions, faces), 6 * images + faces
            if self.implicit:
                by_step = cube.turned(walk.vectors[1:3, None].repeat(walk.count, axis=1)).swapaxes(0, 1)
                lods = self._cube_lods(directions, np.broadcast_to(by_step, (*threads, 2, 3)).reshape(-1, 2, 3))
        else:
            size = (stack.width, stack.height, stack.depth)[: 3 if shape == "3d" else 2]
            points = points.reshape(-1, 3)[:, : len(size)]
            if self.implicit:
                lods = gradient_lod_range(walk.vectors[1:3, : len(size)], size, self.state, self.precision)

        def in_levels(levels: np.ndarray, which: np.ndarray) -> np.ndarray:
            pairs = np.empty((len(which), 2, 4), np.float32)
            for level in np.unique(levels).tolist():
                chosen = which[levels == level]
                if shape == "3d":
                    pairs[levels == level] = self._trilinear_in_volume(level, points[chosen])
                else:
                    pairs[levels == level] = self._bilinear(level, images[chosen], points[chosen])
            return pairs

        first, last = (np.broadcast_to(each, len(points)) for each in levels_read(lods, self.state, len(stack.levels)))
        return blended(in_levels, first, last)

    def _cube_lods(self, directions: np.ndarray, gradients: np.ndarray) -> LodRange:
        """A quad may share one LOD, so this allows that of each neighbour, on its own face and on the lookup's."""
        lod_range = partial(
            gradient_lod_range, size=(self.stack.width,) * 2, state=self.state, precision=self.precision
        )
        ranges, own_faces = [], cube.face_of(directions)
        for offset in ((0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)):
            neighbours = directions + np.array(offset) @ gradients
            for faces in (own_faces, cube.face_of(neighbours)):
                ranges.append(lod_range(cube.face_gradients(neighbours, gradients, faces)))
        return LodRange(np.min([each.low for each in ranges], axis=0), np.max([each.high for each in ranges], axis=0))

    def _weighted(self, side: int, places: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each texel of the windows, whether it may have a weight, and whether it must."""
        weights = 1 - np.abs(np.arange(side) - places[..., None])
        reached, least = weights + reach[..., None] >= 0, np.maximum(weights - reach[..., None], 0)
        possible = reached[:, 1, :, None] & reached[:, 0, None]
        # Vulkan gives the precision of each axis's weight but not of their product, so a tiny product may round to 0.
        certain = least[:, 1, :, None] * least[:, 0, None] > WEIGHT_ROUNDING
        return possible.reshape(len(places), -1), certain.reshape(len(places), -1)

    def _compared(self, points: np.ndarray) -> np.ndarray:
        x, y, places, reach = self._window(0, points[:, :2])
        margins = self._decoded(lambda strip: decode(strip)[0, :, 0], 0, 0, x, y) - points[:, 2, None, None]
        doubt = 0 if self.stack.format.is_float else D16_STEP
        passes = np.stack([(margins >= doubt) - COMPARISON_ERROR, (margins >= -doubt) + COMPARISON_ERROR], axis=-1)
        windows = passes[..., None].repeat(4, axis=-1)
        if self.any_weights:
            return hull(windows.reshape(len(points), -1, 2, 4), self._weighted(x.shape[1], places, reach)[0])
        return bilinear_in_windows(windows, 0.0, places, reach)

    def _reduced(self, points: np.ndarray) -> np.ndarray:
        """The least or the most of the texels whose weight is not zero."""
        x, y, places, reach = self._window(0, points[:, :2])
        texels = self._texels(0, 0, x, y).reshape(len(points), -1, 2, 4)
        possible, certain = self._weighted(x.shape[1], places, reach)
        pairs = hull(texels, possible)
        if self.reduction == "min":
            pairs[:, HIGH] = texels[:, :, HIGH].min(axis=1, where=certain[..., None], initial=np.inf)
        else:
            pairs[:, LOW] = texels[:, :, LOW].max(axis=1, where=certain[..., None], initial=-np.inf)
        return pairs

    def _gathered(self, points: np.ndarray) -> np.ndarray:
        places, reach = self._span(points[:, :2], self.stack.level_size(0))
        signs = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
        corners = np.floor(places[:, None] + signs * reach[:, None]).astype(int)
        x, y = np.moveaxis(corners[:, :, None] + self.kind.offsets, -1, 0)
        return hull(self._texels(0, 0, x, y)[..., 0].swapaxes(-1, -2))

    def _loaded(self, walk: Walk, starts: np.ndarray) -> np.ndarray:
        side = self.stack.width
        texels = np.floor(starts * side) + np.arange(walk.count)[:, None] * np.trunc(walk.vectors[3, :2] * side)
        return self._texels(0, 0, *np.moveaxis(texels.astype(int), -1, 0))
