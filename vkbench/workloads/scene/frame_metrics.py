"""Scores frames against their ground truth. Both are sRGB codes from 0 to 255: frames RGBA, and truths RGB."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from vkbench.jit import kernel
from vkbench.texture.psnr import psnr
from vkbench.texture.strips import map_strips

PEAK = 255
# numba has no half floats. Shifted into a float32, a half's bits give its value divided by this.
HALF_EXPONENT_SCALE = np.float32(2.0**112)
# FLIP holds many float copies of what it is given, so it gets strips. Its filters reach 10 pixels.
FLIP_STRIP_PIXELS, FLIP_OVERLAP = 1 << 20, 16


def error(frame: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.subtract(frame[..., :3], truth[..., :3], dtype=np.float32)


@kernel(fastmath=True, _nrt=False, forceinline=True)
def from_half(bits: Any) -> Any:
    """The float32 value of the bits of a half float that is not negative, for use in other numba code."""
    return np.uint32((bits & 0x7FFF) << 13).view(np.float32) * HALF_EXPONENT_SCALE


def half_bits(truth: np.ndarray) -> np.ndarray:
    return np.asarray(truth, np.float16).view(np.uint16).ravel()


@kernel(fastmath=True, error_model="numpy")
def _squared_changes(frame: Any, truth: Any, on_edge: Any, errors: Any) -> tuple[float, float]:
    """Replaces `errors` with this frame's. Returns the sums of their squared changes, inside and on edges.

    All are flat: `frame` is RGBA, and `truth` is RGB, as `half_bits`.
    """
    inside = on_edges = 0.0
    for pixel in range(len(on_edge)):
        squares = np.float32(0)
        for channel in range(3):
            new = np.float32(frame[4 * pixel + channel]) - from_half(truth[3 * pixel + channel])
            squares += np.square(new - errors[3 * pixel + channel])
            errors[3 * pixel + channel] = new
        inside += 0.0 if on_edge[pixel] else float(squares)
        on_edges += float(squares) if on_edge[pixel] else 0.0
    return inside, on_edges


def scores(frames: Sequence[np.ndarray], truths: Sequence[np.ndarray], edges: np.ndarray) -> dict[str, float]:
    """PSNR of the first frame, and shimmer: the root mean square of the error's change from each frame to the next.

    An error that stays as it is does not shimmer. `edges` is bool (rows, columns).
    """
    assert all(frame.shape == (*edges.shape, 4) for frame in frames)
    assert all(truth.shape == (*edges.shape, 3) for truth in truths)

    def sums(rows: slice) -> np.ndarray:
        on_edge = edges[rows].ravel()
        errors, squares = np.zeros(3 * len(on_edge), np.float32), np.empty((len(frames), 2))
        for frame, truth, out in zip(frames, truths, squares, strict=True):
            out[:] = _squared_changes(frame[rows].ravel(), half_bits(truth[rows]), on_edge, errors)
        return np.array([squares[0], squares[1:].sum(axis=0)])

    (inside, on_edges), (change_inside, change_on_edges) = np.sum(map_strips(sums, *edges.shape), axis=0) / 3
    edge_count = int(np.count_nonzero(edges))
    interior_count, steps = max(edges.size - edge_count, 1), len(frames) - 1
    return {
        "psnr_db": psnr((inside + on_edges) / edges.size, PEAK),
        "psnr_interior_db": psnr(inside / interior_count, PEAK),
        "psnr_edge_db": psnr(on_edges / max(edge_count, 1), PEAK),
        "shimmer": float(np.sqrt((change_inside + change_on_edges) / steps / edges.size)),
        "shimmer_interior": float(np.sqrt(change_inside / steps / interior_count)),
    }


def has_flip() -> bool:
    return find_spec("flip_evaluator") is not None


def flip(frame: np.ndarray, truth: np.ndarray) -> float:
    """The mean of NVIDIA's LDR FLIP error, from 0 to 1. Needs the `flip` extra."""
    import flip_evaluator

    height, width = frame.shape[:2]
    rows = FLIP_STRIP_PIXELS // width
    total = 0.0
    for top in range(0, height, rows):
        first = max(top - FLIP_OVERLAP, 0)
        strip = slice(first, top + rows + FLIP_OVERLAP)
        wanted, got = (image[strip, :, :3].astype(np.float32) / PEAK for image in (truth, frame))
        errors = flip_evaluator.evaluate(wanted, got, "LDR", applyMagma=False, computeMeanError=False)[0]
        total += errors[top - first :][:rows].sum(dtype=float)
    return total / (height * width)
