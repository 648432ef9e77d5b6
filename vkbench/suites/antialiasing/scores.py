"""The sequences of frames that are scored, and their scores."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from vkbench.reference.raster import Polygons
from vkbench.suites.antialiasing.chain import SETTLING_FRAMES, Chain
from vkbench.suites.antialiasing.stage import CUT_OUTS, Kind, Shot, Stage, moving_posts
from vkbench.texture.psnr import psnr
from vkbench.texture.strips import map_strips
from vkbench.workloads.scene import frame_metrics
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


def frame_scores(frame: np.ndarray, truth: np.ndarray, parts: Regions) -> dict[str, float]:
    """A frame's PSNR, whole and by region, and its sharpness.

    Sharpness is the slope of the frame's differences between neighbouring pixels against the truth's. Aliasing that
    does not follow the truth adds nothing to it.
    """
    masks = {f"psnr_{name}_db": mask for name, mask in parts._asdict().items() if name != "trail"}

    def sums(rows: slice) -> list[float]:
        with_next = slice(rows.start, rows.stop + 1)
        wanted = truth[with_next].astype(np.float32)
        error, own = frame_metrics.error(frame[with_next], wanted), slice(rows.stop - rows.start)
        squares = np.einsum("...i,...i", error[own], error[own]) / 3
        steps = [
            (np.diff(error, axis=0), np.diff(wanted, axis=0)),
            (np.diff(error[own], axis=1), np.diff(wanted[own], axis=1)),
        ]
        gained, contrast = (sum(float((pair[first] * pair[1]).sum()) for pair in steps) for first in (0, 1))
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
