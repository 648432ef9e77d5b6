"""Scores frames against their ground truth. Both are sRGB codes from 0 to 255, as (rows, columns, 3 or more)."""

from collections.abc import Sequence
from importlib.util import find_spec

import numpy as np

from vkbench.texture.psnr import psnr
from vkbench.texture.strips import map_strips

PEAK = 255
# FLIP holds many float copies of what it is given, so it gets strips. Its filters reach 10 pixels.
FLIP_STRIP_PIXELS, FLIP_OVERLAP = 1 << 20, 16


def error(frame: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.subtract(frame[..., :3], truth[..., :3], dtype=np.float32)


def scores(frames: Sequence[np.ndarray], truths: Sequence[np.ndarray], edges: np.ndarray) -> dict[str, float]:
    """PSNR of the first frame, and shimmer: the root mean square of the error's change from each frame to the next.

    An error that stays as it is does not shimmer. `edges` is bool (rows, columns).
    """

    def sums(rows: slice) -> list[list[float]]:
        errors = [error(frame[rows], truth[rows]) for frame, truth in zip(frames, truths, strict=True)]
        changes = np.diff(errors, axis=0)
        squares = np.einsum("yxc,yxc->yx", errors[0], errors[0]), np.einsum("tyxc,tyxc->yx", changes, changes)
        return [[each[where].sum(dtype=float) for where in (~edges[rows], edges[rows])] for each in squares]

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
