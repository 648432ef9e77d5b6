"""A wall of faces, each mapped to a sprite of an atlas and reading one chosen texel of it."""

from dataclasses import dataclass
from math import ceil, cos, radians, sqrt
from typing import NamedTuple

import numpy as np

from vkbench.reference.plane import homogeneous, jacobian, mapped, tilted_plane
from vkbench.reference.raster import snapping_reach

# Which axes of the sprite run against the face's own coordinates.
ORIENTATIONS = {
    "upright": (False, False),
    "flipped-u": (True, False),
    "flipped-v": (False, True),
    "flipped-uv": (True, True),
}
# Vulkan, "Floating-Point Computation": outside shaders, results are accurate to about 1 part in 10^5.
FIXED_FUNCTION_ERROR = 1e-5
# The shader's own few operations, each within 2.5 ULP.
SHADER_ROUNDING = 8 * 2.0**-23
# Smaller faces are left out. At this size, neither snapping nor perspective can halve a gradient within a quad.
SMALLEST_FACE_PIXELS = 2.0
LEAST_SHARE_OF_GRADIENT = 0.5
# This offset keeps the faces' edges off the pixel centres, where either face may be drawn.
OFF_CENTRE_PIXELS = 0.27
NEAR_IN_DISTANCES, DEEPEST_IN_DISTANCES = 0.05, 4
CORNERS = np.array([(0, 0), (1, 0), (0, 1), (0, 1), (1, 0), (1, 1)])

# A texel holds its own column and row. Above them are five check bits, which show a garbled texel even where the
# bounds are wide, and a top bit that no empty or poisoned pixel has.
ADDRESS_BITS = 13
LARGEST_ATLAS = 1 << ADDRESS_BITS
_CHECKS = np.random.default_rng(0).integers(32, size=(2, LARGEST_ATLAS), dtype=np.uint32) << 2 * ADDRESS_BITS
COLUMN_WORDS = _CHECKS[0] | np.arange(LARGEST_ATLAS, dtype=np.uint32) | np.uint32(1 << 31)
ROW_WORDS = _CHECKS[1] | np.arange(LARGEST_ATLAS, dtype=np.uint32) << ADDRESS_BITS
NO_FACE = -1


def atlas_words(side: int, rows: slice = slice(None)) -> np.ndarray:
    """The texels in some rows of the atlas as uint32 (rows, side), to be read as RGBA8."""
    return ROW_WORDS[:side][rows, None] ^ COLUMN_WORDS[:side]


def addresses(words: np.ndarray) -> np.ndarray:
    """The column and row in each word, as float32 (..., 2): NO_FACE for an empty pixel, and NaN for a garbled one."""
    columns, rows = words & LARGEST_ATLAS - 1, words >> ADDRESS_BITS & LARGEST_ATLAS - 1
    texels = np.stack([columns, rows], axis=-1).astype(np.float32)
    texels[words != ROW_WORDS.take(rows) ^ COLUMN_WORDS.take(columns)] = np.nan
    texels[words == 0] = NO_FACE
    return texels


class Pixels(NamedTuple):
    """The face, and the position on it, at some pixels. All fields but `face` and `certain` are (..., 2)."""

    face: np.ndarray
    certain: np.ndarray
    """Whether the pixel's face is certain, which it is not within a snapping step of an edge."""
    face_uv: np.ndarray
    face_uv_error: np.ndarray
    face_uv_slope: np.ndarray
    """The length of each coordinate's gradient."""


class Wall:
    """Faces one unit wide on a tilted plane, with a corner near the frame's centre."""

    def __init__(self, size: tuple[int, int], distance: float, degrees: float) -> None:
        self.size = width, height = size
        off_centre = np.array([[1, 0, OFF_CENTRE_PIXELS], [0, 1, OFF_CENTRE_PIXELS], [0, 0, 1]])
        self._matrix = tilted_plane(size, distance, degrees) @ off_centre
        upright = cos(radians(degrees))
        # At a depth z, a face is height / z pixels wide, and distance * upright / z times as tall as that.
        largest_depth = min(height / SMALLEST_FACE_PIXELS, sqrt(height * distance * upright / SMALLEST_FACE_PIXELS))
        deepest = min(largest_depth, DEEPEST_IN_DISTANCES * distance)
        self._reach = np.array([ceil(deepest * width / height / 2), ceil(2 * max(deepest, distance))]) + 1

        columns, rows = (np.arange(-reach, reach + 2) for reach in self._reach)
        x, y, w = homogeneous(np.linalg.inv(self._matrix) * upright * distance, columns, rows[:, None])
        grid = np.stack([2 * x / width - w, 2 * y / height - w, w - NEAR_IN_DISTANCES * distance, w], axis=-1)
        corners = np.stack(
            [grid[row : row + len(rows) - 1, column : column + len(columns) - 1] for column, row in CORNERS], 2
        )
        sides, depths = corners[..., :2], corners[..., 3:]
        outside = ((sides > depths).all(axis=2) | (sides < -depths).all(axis=2)).any(axis=-1)
        kept = ~outside & (depths.min(axis=(2, 3)) <= deepest) & (depths.max(axis=(2, 3)) <= largest_depth)
        self.faces = int(kept.sum())
        self._face_at = np.full(np.add(kept.shape, 2), NO_FACE)
        self._face_at[1:-1, 1:-1][kept] = np.arange(self.faces)
        self.clip_positions = corners[kept]
        """The clip positions of each face's two triangles, as (faces, 6, 4)."""

    def pixels(self, rows: slice, sub_pixel_bits: int) -> Pixels:
        x, y = np.arange(self.size[0]) + 0.5, np.arange(self.size[1])[rows, None] + 0.5
        with np.errstate(divide="ignore", invalid="ignore"):
            place = np.nan_to_num(mapped(self._matrix, x, y)).clip(-self._reach - 1, self._reach + 1)
            slopes = np.abs(jacobian(self._matrix, x.astype(np.float32), y.astype(np.float32)))
        cell = np.floor(place)
        index = cell.astype(np.intp) + self._reach + 1
        face_uv = (place - cell).astype(np.float32)
        by_x, by_y = slopes[..., 0, :], slopes[..., 1, :]
        error = (by_x + by_y) * snapping_reach(sub_pixel_bits, self.size) + FIXED_FUNCTION_ERROR
        clear = np.minimum(face_uv, 1 - face_uv) > error
        face = self._face_at[index[..., 1], index[..., 0]]
        past_horizon = homogeneous(self._matrix[2:], x[:1], y)[0][:, 0] <= 0
        face[past_horizon] = NO_FACE
        return Pixels(face, clear[..., 0] & clear[..., 1], face_uv, error, np.sqrt(by_x * by_x + by_y * by_y))


@dataclass(frozen=True, eq=False)
class Sprites:
    """Each face's sprite and the texel that it wants, as float32 (faces, 2), in texels."""

    atlas: int
    side: int
    flipped: tuple[bool, bool]
    start: np.ndarray
    chosen: np.ndarray

    @classmethod
    def seeded(cls, faces: int, atlas: int, side: int, orientation: str) -> "Sprites":
        """Random sprites and texels. Every other face chooses a corner of its sprite, where an error bleeds."""
        random = np.random.default_rng(0)
        start = random.integers(atlas // side, size=(faces, 2)) * side
        chosen = random.integers(side, size=(faces, 2))
        chosen[::2] = chosen[::2] % 2 * (side - 1)
        return cls(atlas, side, ORIENTATIONS[orientation], start.astype(np.float32), chosen.astype(np.float32))

    def vertices(self, wall: Wall) -> np.ndarray:
        """The vertices as float32 (faces, 6, 10): clip position, atlas and face coordinates, and chosen point."""
        in_sprite = np.where(self.flipped, 1 - CORNERS, CORNERS)
        tex_coord = (self.start[:, None] + in_sprite * self.side) / self.atlas
        pairs = np.broadcast_arrays(tex_coord, CORNERS, (self.chosen[:, None] + 0.5) / self.side)
        return np.concatenate([wall.clip_positions, *pairs], axis=-1, dtype=np.float32)

    def allowed_texels(self, pixels: Pixels, from_derivatives: bool) -> tuple[np.ndarray, np.ndarray]:
        """The first and last column and row that each pixel may fetch. With known sizes, that is a single texel."""
        flipped = np.array(self.flipped, np.float32)
        chosen = self.chosen.take(pixels.face, axis=0) + 0.5
        # The two attributes share their weights, so snapping cancels between them unless they run against each other.
        centre = self.start.take(pixels.face, axis=0) + chosen + flipped * self.side * (1 - 2 * pixels.face_uv)
        attribute_error = (FIXED_FUNCTION_ERROR + SHADER_ROUNDING) * (self.atlas + self.side)
        radius = attribute_error + flipped * self.side * 2 * pixels.face_uv_error
        if from_derivatives:
            # Each of a gradient's two components is a difference of two attributes.
            gradient_errors = 2 * 2**0.5
            slope = LEAST_SHARE_OF_GRADIENT * pixels.face_uv_slope - gradient_errors * FIXED_FUNCTION_ERROR
            lever = np.abs(chosen / self.side - pixels.face_uv) + pixels.face_uv_error
            radius += np.where(slope > 0, lever * gradient_errors * attribute_error / slope, self.atlas)
        low, high = (np.floor(end).clip(0, self.atlas - 1) for end in (centre - radius, centre + radius))
        empty = pixels.face == NO_FACE
        low[empty] = high[empty] = NO_FACE
        return low, high


def orientation_from(slopes: np.ndarray) -> str:
    """The orientation, from the recovered start's slope on a face, in sprites: 0 on an upright axis, -2 if flipped."""
    flipped = tuple((slopes < -1).tolist())
    return next(name for name, axes in ORIENTATIONS.items() if axes == flipped)
