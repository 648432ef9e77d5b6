"""The scene's ground truth: each pixel's mean, in linear light, of the geometry and the source's top level."""

from typing import Any

import numpy as np
from numba import njit

from vkbench.jit import kernel
from vkbench.reference.raster import pixel_grid, rasterise
from vkbench.reference.sampler import REPEAT, Pyramid, tap
from vkbench.reference.vector import alpha_of, lerp, load, splat, store
from vkbench.texture.strips import map_strips
from vkbench.workloads.scene.floor import LEAST_DIP, Projection
from vkbench.workloads.scene.scenery import FLOOR, PALETTE, is_edge, pixel_shades, scenery
from vkbench.workloads.scene.shading import ALPHA_TEST, BACKDROP, Look

# These set the points per pixel, at a density of 1. The convergence test shows what more would change.
POINTS_PER_TEXEL, FEWEST_POINTS, MOST_POINTS = 2, 16, 4096
POINTS_ON_AN_EDGE = 512
GOLDEN = (5**0.5 - 1) / 2
BLENDED, CUT_OUT = int(Look.BLENDED), int(Look.CUT_OUT)
# A point that lies just on an edge has two shades, and takes the later.
LAST_SHADE = np.array([max(bits.bit_length() - 1, 0) for bits in range(256)], np.uint8)


@njit(inline="always")
def _lattice(index: Any, count: Any) -> Any:
    """Points spread evenly round a pixel's centre. Each has its own y, the way that footprints are long."""
    x = (index - (count - 1) / 2) * GOLDEN + 0.5
    return x - np.floor(x), (index + 0.5) / count


@njit(inline="always")
def _coordinates(rows: Any, x: Any, y: Any) -> Any:
    scale = 1 / max(rows[2, 0] * x + rows[2, 1] * y + rows[2, 2], LEAST_DIP)
    u, v = rows[0, 0] * x + rows[0, 1] * y + rows[0, 2], rows[1, 0] * x + rows[1, 1] * y + rows[1, 2]
    return u * scale, v * scale


@njit(inline="always")
def _seen(value: Any, look: Any) -> Any:
    """A filtered value over the backdrop. The other looks are linear, so they are applied to the texels beforehand."""
    if look == BLENDED:
        value = lerp(splat(BACKDROP), value, splat(alpha_of(value)))
    elif look == CUT_OUT and alpha_of(value) < ALPHA_TEST:
        value = splat(BACKDROP)
    return value


@kernel(fastmath=True, error_model="numpy")
def _integrate(
    texels: Any,
    width: int,
    height: int,
    rows: Any,
    pixels: Any,
    shades: Any,
    palette: Any,
    density: int,
    look: int,
    out: Any,
) -> None:
    """Store each pixel's mean in `out`. `shades` is (pixels, points) for edges, and has no points for plain floor."""
    on_edge = shades.shape[1] > 0
    first_us, u_steps = np.empty(density * MOST_POINTS), np.empty(density * MOST_POINTS)
    us, vs = np.empty(density * MOST_POINTS, np.float32), np.empty(density * MOST_POINTS, np.float32)
    known_top = known_count = -1
    for pixel in range(len(pixels)):
        left, top = pixels[pixel, 0], pixels[pixel, 1]
        count = shades.shape[1]
        if not on_edge:
            u, v = _coordinates(rows, left, top)
            right_u, right_v = _coordinates(rows, left + 1, top)
            below_u, below_v = _coordinates(rows, left, top + 1)
            wide = max(abs(right_u - u) * width + abs(right_v - v) * height, 1.0)
            long = max(abs(below_u - u) * width + abs(below_v - v) * height, 1.0)
            count = density * int(min(max(POINTS_PER_TEXEL * wide * long, FEWEST_POINTS), MOST_POINTS))
        # The camera never rolls, so along a row each point keeps its v, and its u goes up in equal steps.
        if top != known_top or count != known_count:
            known_top, known_count = top, count
            for point in range(count):
                x, y = _lattice(point, count)
                first_us[point], vs[point] = _coordinates(rows, x, top + y)
                u_steps[point] = _coordinates(rows, x + 1, top + y)[0] - first_us[point]
        for point in range(count):
            us[point] = first_us[point] + left * u_steps[point]
        total = splat(0)
        for point in range(count):
            shade = shades[pixel, point] if on_edge else FLOOR
            if shade == FLOOR:
                total += _seen(tap(texels, 0, width, height, REPEAT, us[point], vs[point], True), look)
            else:
                total += load(palette, shade)
        store(out, pixel, total * (1 / count))


def lattice(count: int) -> np.ndarray:
    """The (count, 2) positions within a pixel at which `Integrator.means` takes its points."""
    return np.stack(_lattice.py_func(np.arange(count), count), axis=-1)


class Integrator:
    """Averages the scene's light over pixels. The source repeats and is bilinear; its mips are not used."""

    def __init__(self, source: Pyramid, view: Projection, look: Look, density: int = 1) -> None:
        _, width, height = source.levels[0].tolist()
        texels = source.texels if look in (Look.RGB, Look.BLENDED, Look.CUT_OUT) else look.apply(source.texels)
        self._floor = texels, width, height, view.texture_map((width, height)).astype(np.float64)
        self._look, self._density = int(look), density

    def means(self, pixels: np.ndarray, shades: np.ndarray) -> np.ndarray:
        """The (count, 4) means, given the shade at each point of a `lattice`. Plain floor needs no points."""
        means = np.empty((len(pixels), 4), np.float32)
        _integrate(*self._floor, pixels, shades, PALETTE, self._density, self._look, means)
        return means


def ground_truth(source: Pyramid, view: Projection, density: int = 1, look: Look = Look.RGB) -> np.ndarray:
    """The true frame, as float32 (rows, columns, 3)."""
    (width, height), integrator = view.size, Integrator(source, view, look, density)
    polygons, touching = scenery(view), pixel_shades(view.camera, view.size)
    positions = lattice(density * POINTS_ON_AN_EDGE)
    truth = np.empty((height, width, 3), np.float32)

    def fill(rows: slice) -> None:
        bits = touching[rows].reshape(-1)
        pixels = pixel_grid(width, rows.stop - rows.start) + np.array([0, rows.start], np.int32)
        colors = PALETTE[LAST_SHADE[bits]]
        edges, floor = is_edge(bits), bits == 1 << FLOOR
        edge_shades = LAST_SHADE[rasterise(polygons, pixels[edges], positions, 0).shades]
        for chosen, shades in ((edges, edge_shades), (floor, np.empty((0, 0), np.uint8))):
            colors[chosen] = integrator.means(pixels[chosen], shades)
        truth[rows] = colors[:, :3].reshape(-1, width, 3)

    # The strips are narrow, since nearly all the work is in the few rows below the horizon.
    map_strips(fill, height, 4 * width)
    return truth
