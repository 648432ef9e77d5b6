"""The atlas suite on both drivers, and its checks against devices modelled on the CPU."""

import numpy as np
import pytest

from vkbench.suites.atlas import SUITE
from vkbench.suites.atlas.checks import Checker
from vkbench.suites.atlas.reference import (
    FIXED_FUNCTION_ERROR,
    NO_FACE,
    ORIENTATIONS,
    Sprites,
    Wall,
    addresses,
    atlas_words,
)

SIZE = (96, 54)


def test_known_sizes_fetch_exactly_where_derivatives_do_not(physical_device, run_cases):
    noisy, exact = run_cases(
        physical_device, "atlas", atlas=[8192], distance=[0.0625], angle=[60], orientation=["upright"]
    )
    assert (noisy.status, exact.status) == ("ok", "ok"), (noisy.reason, exact.reason)
    assert noisy.metrics["wrong_texel_percent"] > noisy.metrics["bleeding_percent"] > 0
    assert exact.metrics["wrong_texel_percent"] == 0
    assert noisy.metrics["worst_error_texels"] > 0.5 > 0.05 > exact.metrics["worst_error_texels"]


def test_each_orientation_is_found(physical_device, run_cases, tmp_path):
    axes = {
        "atlas": [300],
        "sprite": [7],
        "distance": [5],
        "angle": [40],
        "orientation": ["*"],
        "resolution": ["161x91"],
    }
    cases = run_cases(physical_device, "atlas", save_images=True, path=tmp_path / "r.json", **axes)
    assert len(cases) == 2 * len(ORIENTATIONS)
    for case in cases:
        assert case.status == "ok", (case.id, case.reason)
        assert case.metrics["orientation_found"] == case.params["orientation"]
        wrong = case.metrics["wrong_texel_percent"]
        assert wrong == 0 if case.params["orientation"] == "upright" else wrong > 80
        assert set(case.images) == {"frame", "errors"}


def test_faces_that_cover_no_pixel_are_unsupported(physical_device, run_cases):
    axes = {"atlas": [256], "sprite": [16], "distance": [26], "angle": [60], "orientation": ["upright"]}
    for case in run_cases(physical_device, "atlas", resolution=["32x32"], **axes):
        assert case.status == "unsupported" and "no pixel" in case.reason


def test_the_ends_of_the_axes_run_or_say_why_not(physical_device, run_cases):
    axes = {"atlas": [256], "sprite": [256], "distance": [0.05, 128], "angle": [0, 85], "orientation": ["upright"]}
    for case in run_cases(physical_device, "atlas", resolution=["200x120"], **axes):
        if case.params["distance"] == 128 and case.params["angle"] == 0:
            assert case.status == "unsupported" and "no face" in case.reason
        else:
            assert case.status == "ok", (case.id, case.reason)


def test_axes_that_the_user_sets_are_crossed_in_full():
    values = {axis.name: axis.defaults(quick=False) for axis in SUITE.axes}
    assert len(set(map(SUITE.case_id, SUITE.cases(values, frozenset())))) == 2 * 2 * 5
    assert len(set(map(SUITE.case_id, SUITE.cases(values, frozenset(values))))) == 2**6


def test_a_texel_names_its_own_address():
    assert addresses(atlas_words(300))[299, 17].tolist() == [17, 299]
    empty, poisoned = addresses(np.array([0, 0x3F800000], np.uint32))
    assert (empty == NO_FACE).all() and np.isnan(poisoned).all()


def test_a_texel_with_red_and_blue_swapped_seldom_names_any_address():
    swapped = atlas_words(2048)[::7, ::7].copy().view(np.uint8).reshape(-1, 4)[:, [2, 1, 0, 3]].copy()
    assert np.isnan(addresses(swapped.view(np.uint32))).mean() > 0.95


def modelled(wall, sprites, from_derivatives, snap=np.rint, error=FIXED_FUNCTION_ERROR, fine=True):
    """The frame and the probe, with vertices snapped to sixteenths and each attribute wrong by up to `error`."""
    random = np.random.default_rng(0)
    y, x = np.indices(SIZE[::-1]) + 0.5
    words, probe = np.zeros(SIZE[::-1], np.uint32), np.zeros((*SIZE[::-1], 4), np.float32)
    texels = atlas_words(sprites.atlas)
    for triangle in sprites.vertices(wall).astype(np.float64).reshape(-1, 3, 10):
        screen = snap((triangle[:, :2] / triangle[:, 3:4] + 1) / 2 * SIZE * 16) / 16
        weights = np.stack([x, y, np.ones_like(x)], axis=-1) @ np.linalg.inv(np.column_stack([screen, np.ones(3)]))
        covered = (weights >= 0).all(axis=-1)
        weights /= triangle[:, 3]
        values = weights @ triangle[:, 4:8] / weights.sum(axis=-1, keepdims=True)
        values += random.choice((-error, error), values.shape)
        tex_coord, face_uv = values[..., :2], values[..., 2:]
        scale = known = sprites.side / sprites.atlas
        if from_derivatives:
            by_x, by_y = values[:, 1::2] - values[:, ::2], values[1::2] - values[::2]
            if not fine:
                by_x, by_y = by_x[::2].repeat(2, axis=0), by_y[:, ::2].repeat(2, axis=1)
            slopes = np.hypot(by_x.repeat(2, axis=1), by_y.repeat(2, axis=0))
            scale = slopes[..., :2] / slopes[..., 2:]
        point = tex_coord + (triangle[0, 8:] - face_uv) * scale
        column, row = (point[covered] * sprites.atlas).clip(0, sprites.atlas - 1).astype(int).T
        words[covered] = texels[row, column]
        probe[covered] = np.concatenate([point, tex_coord - face_uv * known], axis=-1)[covered]
    return words, probe


def scene(orientation="upright", atlas=2048):
    wall = Wall(SIZE, 3, 35)
    return wall, Sprites.seeded(wall.faces, atlas, 64, orientation)


def failures(outcome):
    return [check.name for check in outcome.checks if check.failure]


@pytest.mark.parametrize("from_derivatives", [False, True])
@pytest.mark.parametrize(("orientation", "snap", "fine"), [("upright", np.floor, True), ("flipped-uv", np.ceil, False)])
def test_the_worst_legal_interpolation_passes(from_derivatives, orientation, snap, fine):
    wall, sprites = scene(orientation)
    outcome = Checker(wall, sprites, from_derivatives, 4).check(
        *modelled(wall, sprites, from_derivatives, snap, fine=fine)
    )
    assert not failures(outcome)
    assert (outcome.metrics["wrong_texel_percent"] == 0) == (orientation == "upright" and not from_derivatives)


@pytest.mark.parametrize("from_derivatives", [False, True])
def test_half_float_interpolation_fails(from_derivatives):
    wall, sprites = scene()
    frames = modelled(wall, sprites, from_derivatives, error=2.0**-11)
    assert failures(Checker(wall, sprites, from_derivatives, 4).check(*frames)) == ["frame"]


def test_with_known_sizes_one_pixel_one_texel_off_fails():
    wall, sprites = scene()
    words, probe = modelled(wall, sprites, False)
    column, row = addresses(words[35:36, 56]).astype(int)[0]
    words[35, 56] = atlas_words(sprites.atlas)[row, column ^ 1]
    check = Checker(wall, sprites, False, 4).check(words, probe).checks[0]
    assert check.seen["wrong"] == 1 and "(56, 35)" in check.failure


def test_a_flip_that_the_case_did_not_ask_for_fails():
    wall, sprites = scene()
    outcome = Checker(wall, sprites, False, 4).check(*modelled(*scene("flipped-v"), False))
    assert failures(outcome) == ["frame", "orientation"] and outcome.metrics["orientation_found"] == "flipped-v"


def test_a_frame_drawn_in_parts_is_the_same_frame(physical_device, run_cases, slow_device):
    axes = {"technique": ["derivatives"], "distance": [16], "angle": [60], "orientation": ["upright"]}
    (whole,) = run_cases(physical_device, "atlas", **axes)
    slow_device(320 * 50)
    (in_parts,) = run_cases(physical_device, "atlas", **axes)
    assert (in_parts.status, in_parts.metrics) == ("ok", whole.metrics)
