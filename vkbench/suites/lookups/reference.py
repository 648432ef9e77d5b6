"""The bounds of each kind of lookup."""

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
)
from vkbench.suites.lookups import cube, texels
from vkbench.suites.lookups.kinds import Kind
from vkbench.suites.lookups.texels import HIGH, LOW, RIM, hull
from vkbench.texture.decode import decode
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.stack import Stack
from vkbench.workloads.sampling.expectation import Bounds, kept_by_threads
from vkbench.workloads.sampling.kernel import SOFTWARE_ROUND, Walk

IS_LOW = np.array([[True] * 4, [False] * 4])
# A reference depth may be rounded to a fixed-point format, in either direction, before it is compared.
D16_STEP = 1 / 65535
# The results of comparisons are filtered like the narrowest colour channel.
COMPARISON_ERROR = filter_error(FORMATS["R8_UNORM"], np.ones(1))


def either(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The (count, 2, 4) bounds that hold both."""
    return np.where(IS_LOW, np.minimum(one, other), np.maximum(one, other))


def blended(
    bounds_at: Callable[[np.ndarray, np.ndarray], np.ndarray], first: np.ndarray, last: np.ndarray
) -> np.ndarray:
    """The bounds of a linear blend of levels or slices, at any depth from `first` to `last`.

    `bounds_at(knots, which)` gives the bounds of the lookups `which` at those whole depths.
    """
    start, end = np.floor(first).astype(int), np.ceil(last).astype(int)
    nearer = bounds_at(start, np.arange(len(start)))
    bounds = nearer.copy()
    which = np.arange(len(start))
    for offset in range((end - start).max()):
        goes_on = np.flatnonzero(start[which] + offset < end[which])
        which, nearer = which[goes_on], nearer.take(goes_on, axis=0)
        knots = start[which] + offset
        further = bounds_at(knots + 1, which)
        # The blend is linear between two knots, so its extremes are at the ends of the range's part between them.
        shares = (np.clip(each[which] - knots, 0, 1).astype(np.float32)[:, None, None] for each in (first, last))
        one, other = (nearer + (further - nearer) * share for share in shares)
        # After the first part, the bounds so far take the place of the knot that this part starts from.
        bounds[which] = either(one if offset == 0 else bounds.take(which, axis=0), other)
        nearer = further
    return bounds


@kept_by_threads(32)
def _cube_lods(
    walk: Walk, side: int, state: SamplerState, precision: Precision, columns: np.ndarray, rows: np.ndarray
) -> LodRange:
    """The implicit LODs of these threads' lookups. They are kept, since they are the same in every format.

    A quad may share one LOD, so this allows that of each neighbour, on its own face and on the lookup's.
    """
    points = walk.coordinates(columns, rows, axes=3)
    directions = cube.turned(points, walk.summed).reshape(-1, 3)
    by_lookup = cube.turned(walk.vectors[1:3, None].repeat(len(walk.summed), axis=1), walk.summed).swapaxes(0, 1)
    gradients = np.tile(by_lookup, (len(rows) * len(columns), 1, 1))
    lod_range = partial(gradient_lod_range, size=(side, side), state=state, precision=precision)
    own_faces = cube.face_of(directions)
    low, high = lod_range(cube.face_gradients(directions, gradients, own_faces))
    for across, down in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
        neighbours = directions + across * gradients[:, 0] + down * gradients[:, 1]
        faces = cube.face_of(neighbours)
        crosses = np.flatnonzero(faces != own_faces)
        for which, on in ((slice(None), own_faces), (crosses, faces)):
            lods = lod_range(cube.face_gradients(neighbours[which], gradients[which], on[which]))
            low[which], high[which] = np.minimum(low[which], lods.low), np.maximum(high[which], lods.high)
    return LodRange(low, high)


@dataclass(frozen=True)
class Reference:
    kind: Kind
    stack: Stack
    state: SamplerState
    precision: Precision
    implicit: bool = False
    """Whether the LOD comes from the gradients."""
    reduction: str = "min"
    lookups_per_round: int = SOFTWARE_ROUND
    """A walk over a cube array goes on to the next layer after each round of the kernel's loop."""
    any_weights: bool = False
    """Whether comparisons may be averaged in any way, as Vulkan's "Depth Compare Operation" allows."""

    def bounds(self, walk: Walk, columns: np.ndarray, rows: np.ndarray) -> Bounds:
        points = walk.coordinates(columns, rows, axes=3)
        if self.kind.operation == "load":
            pairs = self._loaded(walk, points)
        elif self.kind.operation == "filter":
            pairs = self._filtered(walk, columns, rows, points)
        else:
            operation = {"compare": self._compared, "gather": self._gathered, "reduce": self._reduced}
            pairs = operation[self.kind.operation](points.reshape(-1, 3))
        return defined_range(pairs.reshape(*points.shape[:3], 2, 4), self.precision)

    def _span(self, coordinates: np.ndarray, size: tuple[int, ...] | int) -> tuple[np.ndarray, np.ndarray]:
        """Where lookups fall, in texels whose centres are whole numbers, and how far from there they may read."""
        return coordinates * size - 0.5, coordinate_error(coordinates) * size + 2.0**-self.precision.texel_bits

    def _window(self, level: int, uv: np.ndarray) -> tuple[np.ndarray, ...]:
        """The columns and rows of the texels round each lookup, its place among them, and its reach."""
        places, reach = self._span(uv, self.stack.level_size(level))
        corners = np.floor(places - reach).astype(int)
        offsets = np.arange(np.ceil(2 * reach.max()) + 2, dtype=int)
        x, y = corners[:, 0, None, None] + offsets, corners[:, 1, None, None] + offsets[:, None]
        return x, y, places - corners, reach

    def _bilinear(self, level: int, images: np.ndarray, uv: np.ndarray) -> np.ndarray:
        stack, is_cube = self.stack, self.kind.shape.startswith("cube")
        if texels.is_small(stack, level):
            size = stack.level_size(level)
            places, reach = self._span(uv, size)
            if not is_cube:
                places -= np.floor(uv) * size
            whole = texels.rimmed_level(stack, level, is_cube)
            return bilinear_in_windows(whole, weight_error(stack.format), places + RIM, reach, images)
        x, y, places, reach = self._window(level, uv)
        windows = (texels.cube_ranges if is_cube else texels.ranges)(stack, level, images[:, None, None], x, y)
        return bilinear_in_windows(windows, weight_error(stack.format), places, reach)

    def _trilinear_in_volume(self, level: int, points: np.ndarray) -> np.ndarray:
        slices = self.stack.slices(level)
        depths, reach = self._span(points[:, 2], slices)
        return blended(
            lambda knots, which: self._bilinear(level, knots % slices, points.take(which, axis=0)[:, :2]),
            depths - reach,
            depths + reach,
        )

    def _filtered(self, walk: Walk, columns: np.ndarray, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        stack, shape, threads = self.stack, self.kind.shape, points.shape[:3]
        if shape.startswith("cube"):
            images = (walk.first_layer + walk.summed // self.lookups_per_round) % stack.layers
        else:
            images = (walk.first_layer + walk.summed) % len(stack.levels[0])
        images = np.broadcast_to(images, threads).ravel()
        lods = explicit_lod_range(walk.lod, self.state, self.precision)
        if shape.startswith("cube"):
            directions = cube.turned(points, walk.summed).reshape(-1, 3)
            faces = cube.face_of(directions)
            points, images = cube.face_coordinates(directions, faces), 6 * images + faces
            if self.implicit:
                lods = _cube_lods(walk, stack.width, self.state, self.precision, columns, rows)
        else:
            size = (stack.width, stack.height, stack.depth)[: 3 if shape == "3d" else 2]
            points = points.reshape(-1, 3)[:, : len(size)]
            if self.implicit:
                lods = gradient_lod_range(walk.vectors[1:3, : len(size)], size, self.state, self.precision)

        def in_level(level: int, which: np.ndarray) -> np.ndarray:
            if shape == "3d":
                return self._trilinear_in_volume(level, points.take(which, axis=0))
            return self._bilinear(level, images[which], points.take(which, axis=0))

        def in_levels(levels: np.ndarray, which: np.ndarray) -> np.ndarray:
            if levels.min() == levels.max():
                return in_level(int(levels[0]), which)
            pairs = np.empty((len(which), 2, 4), np.float32)
            for level in np.unique(levels).tolist():
                pairs[levels == level] = in_level(level, which[levels == level])
            return pairs

        first, last = (np.broadcast_to(each, len(points)) for each in levels_read(lods, self.state, len(stack.levels)))
        return blended(in_levels, first, last)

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
        depths = texels.decoded(lambda strip: decode(strip)[0, :, 0], self.stack, 0, 0, x, y)
        margins = depths - points[:, 2, None, None]
        doubt = 0 if self.stack.format.is_float else D16_STEP
        passes = np.stack([(margins >= doubt) - COMPARISON_ERROR, (margins >= -doubt) + COMPARISON_ERROR], axis=-1)
        windows = passes[..., None].repeat(4, axis=-1)
        if self.any_weights:
            return hull(windows.reshape(len(points), -1, 2, 4), self._weighted(x.shape[2], places, reach)[0])
        return bilinear_in_windows(windows, 0.0, places, reach)

    def _reduced(self, points: np.ndarray) -> np.ndarray:
        """The least or the most of the texels whose weight is not zero."""
        x, y, places, reach = self._window(0, points[:, :2])
        window = texels.ranges(self.stack, 0, 0, x, y).reshape(len(points), -1, 2, 4)
        possible, certain = self._weighted(x.shape[2], places, reach)
        pairs = hull(window, possible)
        least_high, greatest_low = hull(window[:, :, ::-1], certain).swapaxes(0, 1)
        if self.reduction == "min":
            pairs[:, HIGH] = least_high
        else:
            pairs[:, LOW] = greatest_low
        return pairs

    def _gathered(self, points: np.ndarray) -> np.ndarray:
        places, reach = self._span(points[:, :2], self.stack.level_size(0))
        signs = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
        corners = np.floor(places[:, None] + signs * reach[:, None]).astype(int)
        x, y = np.moveaxis(corners[:, :, None] + self.kind.offsets, -1, 0)
        return hull(texels.ranges(self.stack, 0, 0, x, y, filtered=False)[..., 0].swapaxes(-1, -2))

    def _loaded(self, walk: Walk, points: np.ndarray) -> np.ndarray:
        side = self.stack.width
        x, y = np.moveaxis(np.floor(points[..., :2] * side).astype(int), -1, 0)
        if self.kind.binding in ("buffer", "texel buffer"):
            # A thread starts inside the square, and a step past the end of a row leads into the next.
            first_x = x - np.rint(walk.summed * walk.vectors[3, 0] * side).astype(int)
            y = y + x // side - first_x // side
        return texels.ranges(self.stack, 0, 0, x, y, filtered=False)
