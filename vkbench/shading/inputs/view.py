"""The texture coordinates that a fragment shader gets, head-on or on a floor that recedes to the top of the frame."""

import numpy as np

VIEWS = ("head-on", "floor")
# The floor is this many times as far at the top of the frame as at the bottom, and its footprints as elongated.
FLOOR_DEPTH = 16
# At the bottom of the frame, the frame's height is this many repeats of a texture.
FLOOR_SCALE = 0.25


def nearness(view: str, places: np.ndarray) -> np.ndarray:
    """One over the depth, which is linear across the screen."""
    return 1 / FLOOR_DEPTH + (1 - 1 / FLOOR_DEPTH) * places[..., 1] if view == "floor" else np.ones(places.shape[:-1])


def coordinates(view: str, size: tuple[int, int], places: np.ndarray) -> np.ndarray:
    """The uv at (..., 2) places, given as shares of the frame's width and height."""
    if view != "floor":
        return places
    depth = 1 / nearness(view, places)
    across = (places[..., 0] - 0.5) * size[0] / size[1] * depth
    return np.stack([0.5 + FLOOR_SCALE * across, 1 - FLOOR_SCALE * (depth - 1) / (1 - 1 / FLOOR_DEPTH)], axis=-1)
