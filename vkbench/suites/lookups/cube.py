"""The geometry of a cube map: Vulkan's "Cube Map Face Selection", its derivatives and its edges."""

import numpy as np

# For each face, the directions of s, of t and of the major axis.
AXES = np.array(
    [
        [(0, 0, -1), (0, -1, 0), (1, 0, 0)],
        [(0, 0, 1), (0, -1, 0), (-1, 0, 0)],
        [(1, 0, 0), (0, 0, 1), (0, 1, 0)],
        [(1, 0, 0), (0, 0, -1), (0, -1, 0)],
        [(1, 0, 0), (0, -1, 0), (0, 0, 1)],
        [(-1, 0, 0), (0, -1, 0), (0, 0, -1)],
    ]
)


def face_of(directions: np.ndarray) -> np.ndarray:
    return (directions @ AXES[:, 2].T).argmax(axis=-1)


def on_face(vectors: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The vectors as (sc, tc, rc) of these faces."""
    return np.einsum("...ij,...j->...i", AXES[faces], vectors)


def face_coordinates(directions: np.ndarray, faces: np.ndarray) -> np.ndarray:
    local = on_face(directions, faces)
    return 0.5 * local[..., :2] / local[..., 2:] + 0.5


def face_gradients(directions: np.ndarray, gradients: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The (count, 2, 2) gradients of a face's coordinates, from the (count, 2, 3) gradients of the directions."""
    local, change = on_face(directions, faces)[:, None], on_face(gradients, faces[:, None])
    return 0.5 * (local[..., 2:] * change[..., :2] - local[..., :2] * change[..., 2:]) / local[..., 2:] ** 2


def across_edge(faces: np.ndarray, x: np.ndarray, y: np.ndarray, side: int) -> tuple[np.ndarray, ...]:
    """The face, column and row of texels that lie at most one texel past one edge of their face."""
    # Positions are in half texels from the cube's centre. A texel past the edge folds down onto the next face.
    flat = 2 * np.stack([x, y], axis=-1) + 1 - side
    major = side - (np.abs(flat) > side).any(axis=-1, keepdims=True)
    points = np.einsum("...ij,...i->...j", AXES[faces], np.concatenate([flat.clip(-side, side), major], axis=-1))
    faces = face_of(points)
    local = (on_face(points, faces) + side - 1) // 2
    return faces, local[..., 0], local[..., 1]


def turned(vectors: np.ndarray, lookups: np.ndarray) -> np.ndarray:
    """(..., lookups, 3) vectors of a walk, each turned as the kernel has turned it by the lookup of that number."""
    # Each turn moves the axes up one place, and negates the one that goes from the first place to the last.
    places = lookups[:, None] + np.arange(3)
    return vectors[..., np.arange(len(lookups))[:, None], places % 3] * (-1) ** (places // 3)
