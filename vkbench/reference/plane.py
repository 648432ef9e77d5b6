"""A flat surface in perspective, as the 3x3 matrix that takes a point of the frame to a point of the plane."""

from math import cos, radians, sin

import numpy as np


def tilted_plane(size: tuple[int, int], distance: float, degrees: float) -> np.ndarray:
    """The plane's origin is `distance` ahead, and its top leans away. The focal length is the frame's height."""
    width, height = size
    upright, lean = cos(radians(degrees)), sin(radians(degrees))
    ray = np.array([[1, 0, -width / 2], [0, 1, -height / 2], [0, 0, height]]) / height
    return np.array([[distance * upright, 0, 0], [0, distance, 0], [0, lean, upright]]) @ ray


def homogeneous(matrix: np.ndarray, x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    return [row[0] * x + row[1] * y + row[2] for row in matrix.tolist()]


def mapped(matrix: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The points of the plane, as (..., 2), at frame positions x and y, which broadcast."""
    u, v, w = homogeneous(matrix, x, y)
    return np.stack([u / w, v / w], axis=-1)


def jacobian(matrix: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The gradients of (u, v) by (x, y), as (..., 2, 2)."""
    u, v, w = homogeneous(matrix, x, y)
    rows = matrix.tolist()
    slopes = [(rows[axis][by] - value / w * rows[2][by]) / w for by in (0, 1) for axis, value in enumerate((u, v))]
    return np.stack(slopes, axis=-1).reshape(*w.shape, 2, 2)
