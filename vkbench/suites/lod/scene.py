"""What the `lod` suite draws: a mesh at several levels of detail, a field of its instances, and a camera."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from math import ceil, cos, radians, sin, sqrt, tan
from typing import NamedTuple

import numpy as np

# An entry has 24 bits for the instance.
INSTANCE_BITS = 24
MOST_INSTANCES, MOST_LEVELS = 1 << INSTANCE_BITS, 8
# Each level is an ellipsoid of this many segments and rings, which keeps it convex. It fits in a sphere 1 unit wide.
LEVEL_GRIDS = ((10, 7), (9, 5), (7, 5), (6, 4), (6, 3), (4, 3), (4, 2), (3, 2))
RADII = (0.5, 0.42, 0.46)
# The share of the frame's height down to which the last level, and the first, is used.
SCREEN_FRACTIONS = (0.004, 0.08)
# The last share of a level's range, over which it fades into the next.
FADE_WIDTH = 0.25
# One instance lies in each unit cell. They never touch, so no depth test is a tie that the order of drawing decides.
SIZES = (0.06, 0.9)
CELL_MARGIN = 0.05

FIELD_OF_VIEW = radians(60)
EYE_HEIGHT = 3.0
ORTHOGRAPHIC_HEIGHT, ORTHOGRAPHIC_EYE_DISTANCE = 11.0, 40.0
PITCH_DEGREES = {"perspective": 24.0, "orthographic": 35.0}
NEAR = 0.5
# One frame's motion: a run of 6 units per second at 60 Hz, or a zoom that changes sizes as that does 15 units ahead.
STEP_UNITS, STEP_ZOOM = 0.1, 1 - 0.1 / 15


class Mesh(NamedTuple):
    """A mesh at all its levels of detail. Level n has triangles[starts[n] : starts[n + 1]]."""

    vertices: np.ndarray
    triangles: np.ndarray
    starts: np.ndarray
    boxes: np.ndarray
    """Each level's bounding box, as float32 (levels, 2, 3): the centre and the extents."""
    reaches: np.ndarray
    """The greatest distance at which each level is used for an instance one unit wide, as float32 (levels,)."""

    @property
    def levels(self) -> int:
        return len(self.reaches)

    @property
    def triangle_counts(self) -> np.ndarray:
        return np.diff(self.starts)


def _ellipsoid(segments: int, rings: int) -> tuple[np.ndarray, np.ndarray]:
    around, down = np.arange(segments) * 2 * np.pi / segments + 0.4, np.arange(1, rings)[:, None] * np.pi / rings
    circles = np.broadcast_arrays(np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around))
    vertices = np.concatenate([[(0, 1, 0)], np.stack(circles, axis=-1).reshape(-1, 3), [(0, -1, 0)]]) * RADII
    grid = (np.arange(-segments, rings * segments) + 1).clip(0, len(vertices) - 1).reshape(rings + 1, segments)
    beside = np.roll(grid, -1, axis=1)
    upper = np.stack([grid[1:-1], beside[1:-1], grid[2:]], axis=-1)
    lower = np.stack([beside[:-2], beside[1:-1], grid[1:-1]], axis=-1)
    return vertices, np.stack([lower, upper], axis=2).reshape(-1, 3)


@cache
def mesh(levels: int) -> Mesh:
    grids = [LEVEL_GRIDS[index] for index in np.linspace(0, MOST_LEVELS - 1, levels).round().astype(int)]
    vertices, triangles = zip(*(_ellipsoid(*grid) for grid in grids), strict=True)
    first_vertices = np.cumsum([0, *map(len, vertices)])
    low, high = np.array([level.min(axis=0) for level in vertices]), np.array([level.max(axis=0) for level in vertices])
    indices = np.concatenate([level + first for level, first in zip(triangles, first_vertices, strict=False)])
    return Mesh(
        np.concatenate(vertices, dtype=np.float32),
        indices.astype(np.uint32),
        np.cumsum([0, *map(len, triangles)]),
        np.stack([high + low, high - low], axis=1, dtype=np.float32) / 2,
        (1 / np.geomspace(*SCREEN_FRACTIONS, levels)[::-1]).astype(np.float32),
    )


@lru_cache(maxsize=1)
def field(count: int) -> np.ndarray:
    """Positions and sizes, float32 (count, 4), in a square round the origin. Any prefix is a random sample of them."""
    random, side = np.random.default_rng(0), ceil(sqrt(count))
    cells = np.arange(side * side, dtype=np.int32)
    random.shuffle(cells)
    instances = random.random((count, 4), np.float32)
    instances[:, 3] = SIZES[0] * np.exp(instances[:, 3] * np.float32(np.log(SIZES[1] / SIZES[0])))
    room = 1 - 2 * CELL_MARGIN - instances[:, 3]
    for axis, cell in zip((0, 2), np.divmod(cells[:count], side), strict=True):
        instances[:, axis] = (instances[:, axis] - 0.5) * room + (cell - side // 2)
    instances[:, 1] = instances[:, 3] * RADII[1]
    return instances


@dataclass(frozen=True)
class FieldView:
    """A camera that looks down the z axis at the field. Its numbers are float32, as the shaders get them."""

    projection: str
    size: tuple[int, int]
    far: float
    steps: int = 0
    """How many frames ahead the levels are chosen. The picture does not move, so all that changes is the popping."""

    @classmethod
    def over(cls, count: int, projection: str, size: tuple[int, int]) -> "FieldView":
        return cls(projection, size, sqrt(count) + 2 * ORTHOGRAPHIC_EYE_DISTANCE)

    @property
    def orthographic(self) -> bool:
        return self.projection == "orthographic"

    def advanced(self, steps: int) -> "FieldView":
        return replace(self, steps=steps)

    @property
    def axes(self) -> np.ndarray:
        """The camera's right, down and forward vectors."""
        pitch = radians(PITCH_DEGREES[self.projection])
        return np.array([(1, 0, 0), (0, -cos(pitch), -sin(pitch)), (0, -sin(pitch), cos(pitch))])

    @property
    def eye(self) -> np.ndarray:
        return -ORTHOGRAPHIC_EYE_DISTANCE * self.axes[2] if self.orthographic else np.array([0, EYE_HEIGHT, 0])

    @property
    def height(self) -> float:
        """The height that the frame spans, one unit ahead of the camera."""
        return ORTHOGRAPHIC_HEIGHT if self.orthographic else 2 * tan(FIELD_OF_VIEW / 2)

    @property
    def eye_and_scale(self) -> np.ndarray:
        """The eye and scale that choose levels: distance = scale x |eye - position|, or scale if orthographic."""
        scale = self.height * STEP_ZOOM**self.steps if self.orthographic else self.height
        return np.array([*(self.eye + np.array([0, 0, STEP_UNITS * self.steps])), scale], np.float32)

    @property
    def to_clip(self) -> np.ndarray:
        """The (4, 4) matrix to clip space, which gives x, y, the share of the way to the far plane, and w."""
        right, down, forward = np.column_stack([self.axes, -self.axes @ self.eye])
        w = np.array([0, 0, 0, 1]) if self.orthographic else forward
        width, height = self.size
        rows = [right * 2 / self.height * height / width, down * 2 / self.height, forward / self.far, w]
        return np.array(rows, np.float32)

    @property
    def planes(self) -> np.ndarray:
        """The frustum's planes, as (6, 4), with normals that point inwards."""
        x, y, depth, w = self.to_clip.astype(np.float64)
        one = np.array([0, 0, 0, 1])
        planes = np.array([w + x, w - x, w + y, w - y, depth - NEAR / self.far * one, one - depth])
        return (planes / np.linalg.norm(planes[:, :3], axis=1, keepdims=True)).astype(np.float32)
