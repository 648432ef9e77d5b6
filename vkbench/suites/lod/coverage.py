"""Which instance each pixel may show. Levels are convex, so a ray through their planes stands in for the triangles."""

from typing import Any, NamedTuple

import numpy as np

from vkbench.jit import kernel
from vkbench.reference.raster import snapping_reach
from vkbench.suites.lod.scene import INSTANCE_BITS, NEAR, FieldView, Mesh
from vkbench.suites.lod.selection import FULL_FADE, INSTANCE_MASK, SHADER_ROUNDING, Groups

DITHER_SIDE = 16
BACKGROUND = 0
"""The word of an empty pixel. Any other pixel holds its instance, with its level plus one in the bits above."""


def _bayer(side: int) -> np.ndarray:
    if side == 1:
        return np.zeros((1, 1), np.int64)
    smaller = 4 * _bayer(side // 2)
    return np.block([[smaller, smaller + 2], [smaller + 3, smaller + 1]])


DITHER = _bayer(DITHER_SIDE) * FULL_FADE // DITHER_SIDE**2
"""The dither thresholds. A fade byte n above 0 keeps the pixels whose threshold is below n, and -n keeps the others."""


class Coverage(NamedTuple):
    legal: np.ndarray
    """Whether each pixel of the frame holds an allowed value."""
    nearest: np.ndarray
    """The frame as drawn by a device that leaves out every doubtful pixel."""


def _face_planes(mesh: Mesh) -> np.ndarray:
    """The plane of each face, as (triangles, 4): the outward normal, and how far along it the face lies."""
    a, b, c = np.moveaxis(mesh.vertices[mesh.triangles].astype(np.float64), 1, 0)
    normals = np.cross(b - a, c - a)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    planes = np.column_stack([normals, (normals * a).sum(axis=1)])
    return planes * np.sign(planes[:, 3:])


@kernel(error_model="numpy")
def _hits(planes: Any, first: int, last: int, point: Any, direction: Any, margin: float) -> bool:
    """Whether a line meets the solid whose faces are each moved outwards by `margin`."""
    enters, leaves = -np.inf, np.inf
    for face in range(first, last):
        a, b, c = planes[face, 0], planes[face, 1], planes[face, 2]
        room = planes[face, 3] + margin - (a * point[0] + b * point[1] + c * point[2])
        rate = a * direction[0] + b * direction[1] + c * direction[2]
        if rate >= 0:
            leaves = min(leaves, room / rate)
        else:
            enters = max(enters, room / rate)
    return enters <= leaves


@kernel(error_model="numpy")
def _cover(
    entries: Any,
    levels: Any,
    instances: Any,
    solids: Any,
    camera: Any,
    frame: Any,
    rivals: bool,
    depths: Any,
    nearest: Any,
) -> None:
    """Fills `nearest` and `depths` for each pixel.

    depths[0] is the least depth of the entry that the frame shows, or with `rivals` of any other, that can cover the
    pixel. depths[1] is the greatest depth of the nearest entry that must cover it.
    """
    planes, starts, inner_radii = solids
    to_view, orthographic, focal, reach = camera
    height, width = frame.shape
    for index in range(len(entries)):
        instance, level = entries[index] & INSTANCE_MASK, levels[index]
        fade, word = np.int8(entries[index] >> INSTANCE_BITS), instance | (level + 1) << INSTANCE_BITS
        x, y, z, size = instances[instance, 0], instances[instance, 1], instances[instance, 2], instances[instance, 3]
        across = to_view[0, 0] * x + to_view[0, 1] * y + to_view[0, 2] * z + to_view[0, 3]
        down = to_view[1, 0] * x + to_view[1, 1] * y + to_view[1, 2] * z + to_view[1, 3]
        depth = to_view[2, 0] * x + to_view[2, 1] * y + to_view[2, 2] * z + to_view[2, 3]
        radius = size / 2
        if depth - radius < NEAR:
            continue
        # The scale in pixels per unit, at the instance's front and back.
        most, least = (focal, focal) if orthographic else (focal / (depth - radius), focal / (depth + radius))
        margin = np.sqrt(2) * reach / least / size
        left = min((across - radius) * most, (across - radius) * least) + width / 2 - 0.5 - reach
        right = max((across + radius) * most, (across + radius) * least) + width / 2 - 0.5 + reach
        top = min((down - radius) * most, (down - radius) * least) + height / 2 - 0.5 - reach
        bottom = max((down + radius) * most, (down + radius) * least) + height / 2 - 0.5 + reach

        for row in range(max(int(np.ceil(top)), 0), min(int(np.floor(bottom)) + 1, height)):
            for column in range(max(int(np.ceil(left)), 0), min(int(np.floor(right)) + 1, width)):
                threshold = DITHER[row % DITHER_SIDE, column % DITHER_SIDE]
                if (fade > 0 and threshold >= fade) or threshold < -fade:
                    continue
                # The pixel's ray, in the mesh's own units, by where it crosses the depth of the mesh's centre.
                u, v = (column + 0.5 - width / 2) / focal, (row + 0.5 - height / 2) / focal
                spread, direction = (1.0, (0.0, 0.0, 1.0)) if orthographic else (depth, (u, v, 1.0))
                point = (u * spread - across) / size, (v * spread - down) / size, 0.0
                along = point[0] * direction[0] + point[1] * direction[1]
                squared = point[0] ** 2 + point[1] ** 2 - along**2 / (direction[0] ** 2 + direction[1] ** 2 + 1)
                miss = np.sqrt(max(squared, 0.0))
                if miss > 0.5 + margin:
                    continue
                first, last = starts[level], starts[level + 1]
                sure = miss < inner_radii[level] - margin or _hits(planes, first, last, point, direction, -margin)
                if sure and depth + radius < depths[1, row, column]:
                    depths[1, row, column], nearest[row, column] = depth + radius, word
                is_sought = (frame[row, column] == word) != rivals
                if is_sought and (sure or _hits(planes, first, last, point, direction, margin)):
                    depths[0, row, column] = min(depths[0, row, column], depth - radius)


def _depths(
    frame: np.ndarray,
    rivals: bool,
    groups: Groups,
    instances: np.ndarray,
    mesh: Mesh,
    view: FieldView,
    sub_pixel_bits: int,
) -> tuple[np.ndarray, np.ndarray]:
    planes = _face_planes(mesh)
    planes[:, :3] = planes[:, :3] @ view.axes.T
    solids = planes, mesh.starts, np.minimum.reduceat(planes[:, 3], mesh.starts[:-1])
    reach = snapping_reach(sub_pixel_bits, view.size) + SHADER_ROUNDING * max(view.size)
    to_view = np.column_stack([view.axes, -view.axes @ view.eye])
    camera = to_view, view.orthographic, view.size[1] / view.height, reach
    depths, nearest = np.full((2, *frame.shape), np.inf, np.float32), np.full(frame.shape, BACKGROUND, np.uint32)
    _cover(groups.entries, groups.levels, instances, solids, camera, frame, rivals, depths, nearest)
    return depths, nearest


def settled_pixels(
    nearest: np.ndarray, groups: Groups, instances: np.ndarray, mesh: Mesh, view: FieldView, sub_pixel_bits: int
) -> np.ndarray:
    """The pixels at which every conforming device shows what `nearest` does."""
    (rival, limit), _ = _depths(nearest, True, groups, instances, mesh, view, sub_pixel_bits)
    return np.asarray(np.isinf(rival) | (rival > limit))


def coverage(
    frame: np.ndarray, groups: Groups, instances: np.ndarray, mesh: Mesh, view: FieldView, sub_pixel_bits: int
) -> Coverage:
    """Checks a uint32 (height, width) frame of these entries. A vertex may snap, and an edge may go either way."""
    (shown, limit), nearest = _depths(frame, False, groups, instances, mesh, view, sub_pixel_bits)
    return Coverage(
        np.where(frame == BACKGROUND, nearest == BACKGROUND, np.isfinite(shown) & (shown <= limit)), nearest
    )
