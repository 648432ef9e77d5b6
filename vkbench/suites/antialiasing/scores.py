"""The sequences of frames that are scored, and their scores."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from vkbench.jit import kernel
from vkbench.reference.raster import Polygons
from vkbench.suites.antialiasing.chain import SETTLING_FRAMES, Chain
from vkbench.suites.antialiasing.stage import CUT_OUTS, Kind, Shot, Stage, moving_posts
from vkbench.texture.psnr import psnr
from vkbench.texture.strips import map_strips
from vkbench.workloads.scene import frame_metrics
from vkbench.workloads.scene.frame_metrics import from_half
from vkbench.workloads.scene.quality import CAMERAS
from vkbench.workloads.scene.scenery import POST, is_edge, shades_touching

# These are metres a frame. At 60 frames a second the camera walks, and the post goes at a cyclist's pace.
WALKING_PACE, POST_PACE = 0.02, 0.06
TRAIL_FRAMES = 4
# As in the scene, a pixel is on an edge that passes this near.
OUTLINE_MARGIN = 1 / 16

CAMERA = CAMERAS[0]
_FRAMES_TO_GO = range(SETTLING_FRAMES, -1, -1)
WALK = [Shot(replace(CAMERA, position=CAMERA.position - WALKING_PACE * frames)) for frames in _FRAMES_TO_GO]
"""The camera walks up to its place. The last frame is the timed one."""
STILL = [Shot(CAMERA) for _ in _FRAMES_TO_GO]
PASSING_POST = [Shot(CAMERA, -POST_PACE * frames) for frames in _FRAMES_TO_GO]


class Regions(NamedTuple):
    """Parts of the output, each as bool (rows, columns). The first three do not overlap."""

    edge: np.ndarray
    foliage: np.ndarray
    interior: np.ndarray
    highlight: np.ndarray
    trail: np.ndarray


@lru_cache(maxsize=1)
def regions(size: tuple[int, int], foliage_size: tuple[int, int]) -> Regions:
    stage = Stage.of(Shot(CAMERA), size, 1.0, foliage_size)
    outline = stage.outlines(Kind.PANEL, margin=OUTLINE_MARGIN)
    edge = is_edge(stage.shades) | outline
    on_cut_outs = stage.covered_by(*CUT_OUTS, margin=OUTLINE_MARGIN)
    foliage = on_cut_outs & ~edge & ~stage.outlines(*CUT_OUTS, margin=OUTLINE_MARGIN)
    posts = np.concatenate(
        [moving_posts(stage.view, shot.post_shift)[:1] for shot in PASSING_POST[-1 - TRAIL_FRAMES : -1]]
    )
    swept = shades_touching(Polygons(posts, np.full(len(posts), POST)), size) & 1 << POST > 0
    interior = ~edge & ~on_cut_outs
    highlight = interior & stage.covered_by(Kind.PANEL, margin=0)
    return Regions(edge, foliage, interior, highlight, swept & (stage.shades & 1 << POST == 0))


@kernel(fastmath=True, _nrt=False)
def _steps(wanted: Any, errors: Any, count: int, distance: int) -> tuple[float, float]:
    next_wanted, next_errors = wanted[distance:], errors[distance:]
    products = squares = np.float32(0)
    for index in range(count):
        step = next_wanted[index] - wanted[index]
        products += (next_errors[index] - errors[index]) * step
        squares += step * step
    return float(products), float(squares)


@kernel(fastmath=True, error_model="numpy")
def _compare(frame: Any, truth: Any, squares: Any) -> tuple[float, float]:
    """Stores each pixel's mean squared error, given a flat frame and truth that may have one more row than `squares`.

    Returns two sums over the steps to the right and down: the error's times the truth's, and the truth's squared.
    """
    height, width = squares.shape
    wanted, errors = np.empty(len(truth), np.float32), np.empty(len(truth), np.float32)
    for pixel in range(len(truth) // 3):
        for channel in range(3):
            wanted[3 * pixel + channel] = from_half(truth[3 * pixel + channel])
            errors[3 * pixel + channel] = np.float32(frame[4 * pixel + channel]) - wanted[3 * pixel + channel]
    gained = contrast = 0.0
    for row in range(height):
        start, end = 3 * width * row, 3 * width * (row + 1)
        for column in range(width):
            red = start + 3 * column
            squares[row, column] = (errors[red] ** 2 + errors[red + 1] ** 2 + errors[red + 2] ** 2) / np.float32(3)
        for distance, last in ((3, end - 3), (3 * width, min(end, len(truth) - 3 * width))):
            products, steps = _steps(wanted[start:], errors[start:], last - start, distance)
            gained, contrast = gained + products, contrast + steps
    return gained, contrast


def frame_scores(frame: np.ndarray, truth: np.ndarray, parts: Regions) -> dict[str, float]:
    """A frame's PSNR, whole and by region, and its sharpness.

    Sharpness is the slope of the frame's differences between neighbouring pixels against the truth's. Aliasing that
    does not follow the truth adds nothing to it.
    """
    assert frame.shape == (*parts.edge.shape, 4) and truth.shape == (*parts.edge.shape, 3)
    masks = {f"psnr_{name}_db": mask for name, mask in parts._asdict().items() if name != "trail"}

    def sums(rows: slice) -> list[float]:
        with_next = slice(rows.start, rows.stop + 1)
        squares = np.empty((rows.stop - rows.start, frame.shape[1]), np.float32)
        gained, contrast = _compare(frame[with_next].ravel(), frame_metrics.half_bits(truth[with_next]), squares)
        return [gained, contrast, squares.sum(), *(squares[mask[rows]].sum() for mask in masks.values())]

    gained, contrast, whole, *by_region = np.sum(map_strips(sums, *parts.edge.shape), axis=0, dtype=float)
    scores = {"psnr_db": psnr(whole / parts.edge.size, frame_metrics.PEAK), "sharpness": 1 + gained / contrast}
    for (name, mask), total in zip(masks.items(), by_region, strict=True):
        if mask.any():
            scores[name] = psnr(total / np.count_nonzero(mask), frame_metrics.PEAK)
    return scores


def sequence_scores(chain: Chain, truths: list[np.ndarray], parts: Regions) -> dict[str, float]:
    """Draw and score a camera that stands and then turns very slowly, and a post that passes it."""

    def last_frame(shots: list[Shot]) -> np.ndarray:
        chain.play(shots)
        return chain.read(chain.output)

    chain.forget()
    frames = [last_frame(STILL), *(last_frame([Shot(camera)]) for camera in CAMERAS[1:])]
    steadiness = frame_metrics.scores(frames, truths, parts.edge)
    chain.forget()
    # The two sequences end alike, so all that differs is left over from where the post has been.
    left_over = last_frame(PASSING_POST)[parts.trail, :3] - frames[0][parts.trail, :3].astype(float)
    scores = {"psnr_still_db": steadiness["psnr_db"], "shimmer": steadiness["shimmer"]}
    return scores | ({"ghosting": float(np.sqrt(np.mean(left_over**2)))} if left_over.size else {})
