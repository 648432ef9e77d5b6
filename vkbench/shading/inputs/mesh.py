"""The triangles that carry the surface's quantities to a fragment shader."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vkbench.shading.inputs import view
from vkbench.shading.inputs.surface import RAMP, Points, Quantity

# One triangle covers the frame, as it does for an engine's post effects. Its corners are shares of the frame's sides.
# All triangles face the front.
COVERING = np.array([(0.0, 0.0), (0.0, 2.0), (2.0, 0.0)])
# A curved surface has this many cells along each side, which are large enough that few quads straddle an edge.
CELLS = 12
CELL = np.array([(0, 0), (0, 1), (1, 0), (1, 1), (1, 0), (0, 1)])


@dataclass(frozen=True)
class Mesh:
    view: str
    size: tuple[int, int]
    is_curved: bool

    @property
    def corners(self) -> Points:
        """The three corners of each triangle."""
        places = COVERING
        if self.is_curved:
            places = (np.indices((CELLS, CELLS))[::-1].reshape(2, -1).T[:, None] + CELL).reshape(-1, 2) / CELLS
        return Points(places, view.coordinates(self.view, self.size, places))

    def vertices(self, quantities: Sequence[Quantity], with_position: bool) -> np.ndarray:
        """Each vertex as four numbers for each quantity, after its position in clip space if that is wanted."""
        corners = self.corners
        attributes = [quantity.four_at(corners) for quantity in quantities]
        if with_position:
            depth = corners.depth if self.is_curved else RAMP.at(corners)
            on_screen = np.hstack([2 * corners.places - 1, depth, np.ones_like(depth)])
            attributes.insert(0, on_screen / view.nearness(self.view, corners.places)[:, None])
        return np.stack(attributes, axis=1)

    def interpolated(self, quantity: Quantity, places: np.ndarray) -> np.ndarray:
        """The (count, 4) values that a rasteriser gives at these places, with perspective."""
        corners, triangles = self.corners, np.zeros(len(places), int)
        within = places / COVERING.max()
        if self.is_curved:
            cells, within = np.divmod(places * CELLS, 1)
            is_second = within.sum(axis=1) > 1
            triangles = (2 * (cells @ (1, CELLS)) + is_second).astype(int)
            within = np.where(is_second[:, None], 1 - within, within)
        weights = np.column_stack([1 - within.sum(axis=1), within[:, ::-1]])
        weights *= view.nearness(self.view, corners.places).reshape(-1, 3)[triangles]
        values = quantity.four_at(corners).reshape(-1, 3, 4)[triangles]
        return np.einsum("pc,pcn->pn", weights / weights.sum(axis=1, keepdims=True), values)
