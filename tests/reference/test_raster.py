import numpy as np
import pytest

from vkbench.reference.raster import CENTRE, STANDARD_POSITIONS, Polygons, pixel_grid, rasterise
from vkbench.reference.resolve import Samples, resolved_bounds
from vkbench.texture.formats import FORMATS

REGULAR_GRID = np.array([(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)])
PIXEL = np.array([(0, 0)])


def polygon(*corners, depth=0.5, shade=1):
    return Polygons(np.array([[(*corner, depth) for corner in corners]], float), np.array([shade]))


def levels(positions, slope):
    """The coverages of one pixel as an edge sweeps over it."""
    edges = (polygon((-9, y - 9 * slope), (9, y + 9 * slope), (0, 99)) for y in np.arange(-2, 3, 0.0101) + 1e-4)
    return {int((rasterise(edge, PIXEL, positions, 0).shades == 2).sum()) for edge in edges}


def test_a_horizontal_edge_has_five_levels_at_4x_and_three_on_a_regular_grid():
    assert levels(STANDARD_POSITIONS[4], 0) == {0, 1, 2, 3, 4}
    assert levels(REGULAR_GRID, 0) == {0, 2, 4}


def test_2x_has_two_levels_along_its_own_diagonal():
    assert levels(STANDARD_POSITIONS[2], 1) == {0, 2}
    assert levels(STANDARD_POSITIONS[2], -1) == {0, 1, 2}


@pytest.mark.parametrize("count", STANDARD_POSITIONS)
def test_standard_samples_each_have_a_row_and_a_column_of_their_own(count):
    for axis in STANDARD_POSITIONS[count].T:
        assert sorted(np.floor(axis * count)) == list(range(count))


@pytest.mark.parametrize("winding", [1, -1])
@pytest.mark.parametrize(("edge", "shades"), [(0.43, 0b10), (0.44, 0b11), (0.56, 0b11), (0.57, 0b01)])
def test_a_sample_within_reach_of_an_edge_may_go_either_way(winding, edge, shades):
    right_of_edge = polygon(*[(edge, -5), (9, -5), (9, 5), (edge, 5)][::winding])
    assert rasterise(right_of_edge, PIXEL, CENTRE, 1 / 16).shades.item() == shades


def test_depth_is_tested_for_each_sample():
    flat = [(-9, -9, 0.5), (30, -9, 0.5), (-9, 30, 0.5)]
    sloped = [(x, y, 0.5 + (x - 0.5) / 100) for x, y, _ in flat]
    visible = rasterise(Polygons(np.array([flat, sloped]), np.array([1, 2])), PIXEL, STANDARD_POSITIONS[4], 0, True)
    assert visible.shades.tolist() == [[4, 2, 4, 2]]
    assert visible.depth[0, :, 1] == pytest.approx([0.49875, 0.5, 0.49625, 0.5])


def test_coverage_adds_up_to_area_in_any_order_of_pixels():
    triangle, pixels = polygon((1.3, 2.1), (28.4, 7.7), (9.2, 30.6)), pixel_grid(32, 32)
    shades = rasterise(triangle, pixels, STANDARD_POSITIONS[16], 0).shades
    assert (shades == 2).sum() / 16 == pytest.approx((27.1 * 28.5 - 5.6 * 7.9) / 2, rel=0.003)
    order = np.random.default_rng(0).permutation(len(pixels))
    assert (rasterise(triangle, pixels[order], STANDARD_POSITIONS[16], 0).shades == shades[order]).all()


@pytest.mark.parametrize(("mean", "code"), [("linear", 188), ("encoded", 128), ("tonemap", 156)])
def test_half_black_and_half_white_in_srgb(mean, code):
    colors = np.array([[0, 0, 0, 1], [1, 1, 1, 1]], np.float32)
    low, high = resolved_bounds(Samples(np.array([[0, 1]]), colors, colors), FORMATS["R8G8B8A8_SRGB"], mean)
    assert code - 3 < 255 * low[0, 0] < code < 255 * high[0, 0] < code + 3
