"""The stage's ground truth, at the output's size: the scene's own, with the edges and the cards worked out anew."""

from functools import lru_cache
from typing import Any

import numpy as np

from vkbench.cache import cached
from vkbench.code_digest import code_digest
from vkbench.jit import kernel
from vkbench.reference.raster import CENTRE, SHADES, pixel_grid, rasterise
from vkbench.reference.sampler import pyramid, tap
from vkbench.reference.vector import alpha_of, load, store
from vkbench.suites.antialiasing.materials import Materials, fence
from vkbench.suites.antialiasing.stage import PANEL_COLOUR, Kind, Shot, Stage, glint
from vkbench.texture.decode import decode
from vkbench.texture.srgb import linear_to_srgb
from vkbench.texture.strips import map_strips
from vkbench.workloads.scene.quality import CAMERAS
from vkbench.workloads.scene.quality import truths as scene_truths
from vkbench.workloads.scene.scenery import POST, is_edge
from vkbench.workloads.scene.shading import Look
from vkbench.workloads.scene.truth import LAST_SHADE, Integrator, lattice

# The more rows a frame has, the fewer of its pixels an outline crosses, and the fewer points a card's pixel needs.
POINTS_DOWN_THE_FRAME, FEWEST_POINTS, MOST_POINTS = 46_080, 64, 256
HIDDEN = SHADES - 1
"""The shade of a point that a card has taken. It is black in the palette."""


@kernel(fastmath=True, error_model="numpy", _nrt=False)
def _add_cut_out(picture: Any, card: Any, pixels: Any, positions: Any, depths: Any, shades: Any, sums: Any) -> None:
    """Add the cut-out's colour at each point where it is seen, and hide that point."""
    texels, width, height, address, cutoff = picture
    left, top, right, bottom, u_per_pixel, v_per_pixel, depth = card
    for pixel in range(len(pixels)):
        column, row = pixels[pixel, 0], pixels[pixel, 1]
        if not (left - 1 < column < right and top - 1 < row < bottom):
            continue
        total = load(sums, pixel)
        for point in range(len(positions)):
            x, y = column + positions[point, 0], row + positions[point, 1]
            is_nearer = depth < depths[pixel, min(point, depths.shape[1] - 1)]
            if shades[pixel, point] != HIDDEN and is_nearer and left <= x < right and top <= y < bottom:
                u, v = np.float32((x - left) * u_per_pixel), np.float32((y - top) * v_per_pixel)
                value = tap(texels, 0, width, height, address, u, v, True)
                if alpha_of(value) >= cutoff:
                    total += value
                    shades[pixel, point] = HIDDEN
        store(sums, pixel, total)


def _add_cards(
    stage: Stage, pictures: list[Any], pixels: np.ndarray, depths: np.ndarray, shades: np.ndarray
) -> np.ndarray:
    """Each pixel's mean of the cards' light. `depths` has the polygons' depth at each point, or at the centre alone."""
    positions, sums = lattice(shades.shape[1]), np.zeros((len(pixels), 4), np.float32)
    for card in stage.cards:
        if card.kind != Kind.PANEL:
            numbers = tuple(map(float, (*card.corner, *card.corner + card.extent, *card.uv_per_pixel, card.depth)))
            _add_cut_out(pictures[card.kind], numbers, pixels, positions, depths, shades, sums)
            continue
        centre, radius, half_width = stage.ring(card)
        near = np.flatnonzero((np.abs(pixels + 0.5 - centre) < card.extent / 2 + 0.5).all(axis=1))
        x, y = ((pixels[near, axis, None] - centre[axis] + positions[:, axis]).astype(np.float32) for axis in (0, 1))
        is_seen = (np.abs(x) < card.extent[0] / 2) & (np.abs(y) < card.extent[1] / 2)
        is_seen &= (card.depth < depths[near]) & (shades[near] != HIDDEN)
        white = (glint(np.abs(np.sqrt(x * x + y * y) - radius), half_width) * is_seen).sum(axis=1, keepdims=True)
        sums[near] += white + (is_seen.sum(axis=1, keepdims=True) - white) * PANEL_COLOUR
        shades[near] = np.where(is_seen, HIDDEN, shades[near])
    return sums / len(positions)


def stage_truth(stage: Stage, materials: Materials, scene: np.ndarray, density: int = 1) -> np.ndarray:
    """The true frame, given the scene's for the same camera. Both are float16 (rows, columns, 3) sRGB codes."""
    (width, height), (floor, foliage), truth = stage.view.size, (materials.floor, materials.foliage), scene.copy()
    integrator = Integrator(pyramid([floor.source.linear(floor.top_level)]), stage.view, Look.of(floor.source))
    levels = foliage.source.linear(foliage.top_level), decode(fence().texture, 0)
    pictures = [
        (image.texels, level.shape[1], level.shape[0], image.address, cut_out.cutoff)
        for level, cut_out in zip(levels, materials.cut_outs, strict=True)
        for image in [pyramid([level], cut_out.address)]
    ]
    edges = is_edge(stage.shades)
    # The scene's truth lacks the cards and the moving post.
    plain = (stage.covered_by(*Kind, margin=0) | (stage.shades == 1 << POST)) & ~edges
    card_points = density * int(np.clip(POINTS_DOWN_THE_FRAME // height, FEWEST_POINTS, MOST_POINTS))

    def fill(rows: slice) -> None:
        grid = pixel_grid(width, rows.stop - rows.start) + np.array([0, rows.start], np.int32)
        edge_points = lattice(density * MOST_POINTS)
        for mask, positions, count in ((edges, edge_points, len(edge_points)), (plain, CENTRE, card_points)):
            pixels = grid[mask[rows].ravel()]
            visible = rasterise(stage.polygons, pixels, positions, 0, with_depth=True)
            shades = np.broadcast_to(LAST_SHADE[visible.shades], (len(pixels), count)).copy()
            light = _add_cards(stage, pictures, pixels, visible.depth[..., 0].copy(), shades)
            light += integrator.means(pixels, shades)
            truth[rows][mask[rows]] = 255 * linear_to_srgb(light[:, :3].clip(0, 1))

    map_strips(fill, height, 4 * width)
    return truth


@lru_cache(maxsize=1)
def truths(materials: Materials, size: tuple[int, int]) -> list[np.ndarray]:
    """The ground truth for each of the scene's CAMERAS."""
    floor, foliage = materials.floor, materials.foliage
    key = [
        "stage",
        code_digest(__file__),
        floor.source.picture_key,
        foliage.source.picture_key,
        floor.top_level,
        foliage.top_level,
        size,
    ]

    def make() -> list[np.ndarray]:
        stages = (Stage.of(Shot(camera), size, 1.0, materials.foliage_size) for camera in CAMERAS)
        scenes = scene_truths(floor.source, floor.top_level, size)
        return [stage_truth(stage, materials, scene) for stage, scene in zip(stages, scenes, strict=True)]

    return list(cached(key, make))
