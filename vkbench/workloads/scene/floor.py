"""A camera above an endless textured floor: where world points fall on screen, and which texel each pixel sees.

The world is in metres: x to the right, y up from the floor, z along the camera's path. Pixels count from the top left.
"""

from dataclasses import dataclass
from math import cos, radians, sin, tan

import numpy as np

EYE_HEIGHT = 1.6
FIELD_OF_VIEW = radians(60)
"""The angle from the top of the frame to the bottom."""
NEAR, FAR = 0.25, 100.0
"""Depth 0 lies at NEAR. The floor ends at FAR, under a degree below the horizon."""
TEXELS_PER_METRE = 128
# A tiny texture is stretched to this, which keeps its coordinates small enough for float32.
SMALLEST_TILE_METRES = 1.0
# A pixel on the floor's far edge, or its quad's helper, can have its centre above the horizon. It sees this far.
LEAST_DIP = EYE_HEIGHT / (2 * FAR)
# Pixels by which the floor passes the frame's border, so that the border is no edge.
OVERHANG = 2


@dataclass(frozen=True)
class Camera:
    position: float = 0.0
    """Metres along the path, which has no end."""
    tilt: float = 12.0
    """Degrees below the horizon."""
    pan: tuple[float, float] = (0.0, 0.0)
    """Pixels by which the whole picture moves right and down, as under a very small turn."""


@dataclass(frozen=True)
class Projection:
    camera: Camera
    size: tuple[int, int]

    @property
    def focal_pixels(self) -> float:
        return self.size[1] / 2 / tan(FIELD_OF_VIEW / 2)

    @property
    def _rays(self) -> np.ndarray:
        """The matrix from (x, y, 1) on screen to the (right, forward, down) of the ray that goes one metre deep."""
        (width, height), (pan_x, pan_y), focal = self.size, self.camera.pan, self.focal_pixels
        across, below = np.array([[1, 0, -width / 2 - pan_x], [0, 1, -height / 2 - pan_y]]) / focal
        ahead, tilt = np.array([0, 0, 1]), radians(self.camera.tilt)
        return np.array([across, ahead * cos(tilt) - below * sin(tilt), ahead * sin(tilt) + below * cos(tilt)])

    def project(self, points: np.ndarray) -> np.ndarray:
        """The (..., 3) world points as x and y in pixels, and metres deep. A point behind NEAR is of no use."""
        x, y, z = np.moveaxis(points, -1, 0)
        screen = np.stack([x, z - self.camera.position, EYE_HEIGHT - y], axis=-1) @ np.linalg.inv(self._rays).T
        screen[..., :2] /= np.maximum(screen[..., 2:], NEAR)
        return screen

    def reprojection(self, earlier: Camera) -> np.ndarray:
        """The 3x4 matrix from (x, y, 1, 1 - depth) of a point that stands still to its (x w, y w, w) for `earlier`."""
        travel = np.array([0, self.camera.position - earlier.position, 0])
        return np.linalg.inv(Projection(earlier, self.size)._rays) @ np.column_stack([self._rays, travel / NEAR])

    def floor_corners(self) -> np.ndarray:
        """The (4, 3) corners of the part of the frame that the floor fills, as x and y in pixels, and metres deep."""
        (width, height), (_, by_row, at_top) = self.size, self._rays[2]
        left, right, bottom = -OVERHANG, width + OVERHANG, height + OVERHANG
        top = np.clip((EYE_HEIGHT / FAR - at_top) / by_row, -OVERHANG, bottom)
        corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        return np.column_stack([corners, EYE_HEIGHT / np.maximum(by_row * corners[:, 1] + at_top, LEAST_DIP)])

    def texture_map(self, texture_size: tuple[int, int]) -> np.ndarray:
        """The float32 3x3 matrix from (x, y, 1) on screen to (u w, v w, w) on the floor. The shader gets it too."""
        metres = np.array(texture_size) / min(TEXELS_PER_METRE, max(texture_size) / SMALLEST_TILE_METRES)
        right, forward, down = self._rays
        u = EYE_HEIGHT * right / metres[0] + 0.5 * down
        v = -EYE_HEIGHT * forward / metres[1] - (self.camera.position / metres[1] % 1) * down
        return np.array([u, v, down], np.float32)


def depth_of(metres: np.ndarray) -> np.ndarray:
    """The depth buffer's value, which is linear across the screen."""
    return 1 - NEAR / metres


def coordinates(texture_map: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The (..., 2) texture coordinates at (..., 2) points on screen."""
    matrix = texture_map.astype(np.float64)
    mapped = points[..., :1] * matrix[:, 0] + points[..., 1:] * matrix[:, 1] + matrix[:, 2]
    return mapped[..., :2] / np.maximum(mapped[..., 2:], LEAST_DIP)


def quad_gradients(texture_map: np.ndarray, pixels: np.ndarray, lane: np.ndarray | None = None) -> np.ndarray:
    """The (..., 2, 2) differences of (u, v) by (x, y) within the 2x2 quad of each of (..., 2) pixels.

    They are taken along the row and column of `lane`, an (x, y) within the quad; by default the pixel's own.
    """
    corner = (pixels & ~1) + 0.5
    lane = pixels & 1 if lane is None else lane
    starts = corner[..., None, :] + lane[..., None, :] * (1 - np.eye(2))
    return coordinates(texture_map, starts + np.eye(2)) - coordinates(texture_map, starts)
