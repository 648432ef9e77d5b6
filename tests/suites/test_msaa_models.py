"""Devices modelled on the CPU: the legal ones pass the checks of `msaa` and `scene`, and the faulty ones fail.

No software driver has 2x, 8x or 16x, or sample positions of its own, so those checks are proved here.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pytest

from vkbench.hardware.info import DeviceInfo
from vkbench.reference.precision import Precision
from vkbench.reference.raster import STANDARD_POSITIONS, pixel_grid
from vkbench.reference.sampler import footprints, pyramid, sample
from vkbench.reference.sampler_range import texel_ranges
from vkbench.suites.msaa import TARGETS
from vkbench.suites.msaa import pattern as msaa_pattern
from vkbench.suites.msaa.checks import check_depth, check_frame, distinct_pixels
from vkbench.suites.msaa.pattern import FENCE, TILE, Pattern
from vkbench.texture.codecs import plain
from vkbench.texture.decode import decode
from vkbench.texture.encode import encode
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.sources.source import builtin_source
from vkbench.texture.texels import decode_srgb, encode_srgb, rgba, to_float
from vkbench.workloads.multisample.checks import SampleLocations
from vkbench.workloads.sampling.expectation import Expectation
from vkbench.workloads.scene import scenery
from vkbench.workloads.scene.checks import check_edges_and_floor, check_interiors
from vkbench.workloads.scene.floor import Camera, Projection, coordinates, quad_gradients
from vkbench.workloads.scene.renderer import RenderSettings
from vkbench.workloads.scene.shading import Shading

TARGET = RenderSettings.target
COUNTS = (2, 4, 8, 16)
UNORM, SRGB = FORMATS["R8G8B8A8_UNORM"], FORMATS["R8G8B8A8_SRGB"]
# The smallest frame that a user can ask for, and so the hardest in which to tell patterns apart.
SMALL = (32, 32)
VIEW = Projection(Camera(0.6), (128, 72))


@dataclass(frozen=True)
class Model:
    samples: int = 4
    stated_bits: int = 8
    real_bits: int = 8
    snap: str = "rint"
    fill: int = 1
    """1 for the top-left rule, -1 for bottom-right."""
    standard: bool = True
    drawn: int | None = None
    """The sample count that it really uses."""
    mirrored: bool = False

    @property
    def positions(self):
        positions = STANDARD_POSITIONS[self.drawn or self.samples]
        return (
            positions
            if self.standard and not self.mirrored
            else (15 / 16 - positions[:, ::-1]) * (1, -1) + (0, 15 / 16)
        )

    def locations(self, size):
        limits = {"subPixelPrecisionBits": self.stated_bits, "standardSampleLocations": self.standard}
        return SampleLocations.of(DeviceInfo("model", "", "discrete", limits=limits), self.samples, size)

    def draw(self, polygons, size):
        """The shade and depth of each sample, by fixed-point edge functions, as hardware has it."""
        scale = 2**self.real_bits
        points = np.rint((pixel_grid(*size).reshape(*size[::-1], 1, 2) + self.positions) * scale).astype(np.int64)
        shades, depths = np.zeros(points.shape[:3], int), np.ones(points.shape[:3])
        for fan, shade in zip(polygons.triangles(), polygons.shades, strict=True):
            for triangle in fan.reshape(-1, 3, 3):
                xy = getattr(np, self.snap)(triangle[:, :2] * scale).astype(np.int64)
                (left, top), (right, bottom) = (xy.min(0) // scale).clip(0), (xy.max(0) // scale + 1).clip(0)
                box = np.s_[top:bottom, left:right]
                edges = np.roll(xy, 1, axis=0) - np.roll(xy, -1, axis=0)
                area = edges[0, 0] * edges[1, 1] - edges[0, 1] * edges[1, 0]
                if not area:
                    continue
                edges *= np.sign(area)
                offsets = points[box][..., None, :] - np.roll(xy, -1, axis=0)
                weights = edges[:, 0] * offsets[..., 1] - edges[:, 1] * offsets[..., 0]
                owned = self.fill * np.where(edges[:, 1], -edges[:, 1], edges[:, 0]) > 0
                depth = weights @ triangle[:, 2] / abs(area)
                won = (weights + owned > 0).all(axis=-1) & (depth < depths[box])
                shades[box][won], depths[box][won] = shade, depth[won]
        return shades, depths


@cache
def drawn(model, edges="dense", size=SMALL):
    return model.draw(msaa_pattern.triangles(edges, size), size)


def store(format, values):
    return plain.encode(format, values.astype(np.float32), "fast").reshape(*values.shape[:2], -1)


def resolve(colors, format, mean="linear"):
    """(rows, columns, samples, 4) linear light, through the format and a resolve, as bytes."""
    srgb, rows = format.numeric == "srgb", colors.reshape(len(colors), -1, 4)
    values = to_float(rgba(plain.decode(format, store(format, encode_srgb(rows) if srgb else rows))))
    decodes = srgb and mean != "encoded"
    values = (decode_srgb(values) if decodes else values).reshape(colors.shape)
    if mean == "pairs":
        while values.shape[2] > 1:
            values = np.ceil((values[:, :, 0::2] + values[:, :, 1::2]) / 2 * 255 - 0.01) / 255
    if mean == "tonemap":
        values[..., :3] /= 1 + values[..., :3]
    result = values.mean(axis=2)
    if mean == "tonemap":
        result[..., :3] /= 1 - result[..., :3]
    return store(format, encode_srgb(result) if decodes else result)


def failures(model, frame, format=UNORM, pattern=None, path="subpass"):
    pattern = pattern or Pattern("dense", hdr=format.is_float)
    checks = check_frame(pattern, distinct_pixels(format, frame), model.locations(frame.shape[1::-1]), path)
    return [f"{check.verdict}: {check.failure}" for check in checks if check.failure]


def colors_of(model, format=UNORM, edges="dense", size=SMALL):
    return Pattern(edges, hdr=format.is_float).palette[drawn(model, edges, size)[0]]


LEGAL = [
    {},
    {"fill": -1},
    {"stated_bits": 4, "real_bits": 4},
    {"stated_bits": 4, "real_bits": 4, "fill": -1, "snap": "floor"},
    {"stated_bits": 4, "real_bits": 12},
    {"snap": "ceil"},
    {"standard": False},
]


@pytest.mark.parametrize("samples", [1, *COUNTS])
@pytest.mark.parametrize("variation", LEGAL, ids=str)
def test_legal_rasterisers_pass(samples, variation):
    model, size = Model(samples, **variation), (TILE + 12, 32)
    assert not failures(model, resolve(colors_of(model, size=size), UNORM))


@pytest.mark.parametrize("samples", COUNTS)
@pytest.mark.parametrize("name", TARGETS)
def test_each_target_passes_with_its_own_mean_and_no_other(samples, name):
    model, format = Model(samples), FORMATS[name]
    plain_mean, tone_mapped = (resolve(colors_of(model, format), format, mean) for mean in ("linear", "tonemap"))
    assert not failures(model, plain_mean, format)
    assert not failures(model, tone_mapped, format, path="tonemap")
    assert "not the tone-mapped mean" in failures(model, plain_mean, format, path="tonemap")[0]


@pytest.mark.parametrize("samples", COUNTS)
def test_srgb_may_be_resolved_in_either_space_and_in_pairs(samples):
    model = Model(samples)
    encoded = resolve(colors_of(model), SRGB, "encoded")
    assert not failures(model, encoded, SRGB, path="command")
    assert "took the mean of sRGB codes" in failures(model, encoded, SRGB, path="shader")[0]
    assert not failures(model, resolve(colors_of(model), UNORM, "pairs"))


@pytest.mark.parametrize("samples", COUNTS)
@pytest.mark.parametrize("edges", ["dense", "sparse"])
@pytest.mark.parametrize("name", ["R8G8B8A8_SRGB", "B10G11R11_UFLOAT_PACK32"])
def test_half_the_samples_is_ineffective_even_at_the_coarsest_precision(samples, edges, name):
    model, format = Model(samples, 4, 4, drawn=samples // 2), FORMATS[name]
    frame = resolve(colors_of(model, format, edges), format)
    (failure,) = failures(model, frame, format, Pattern(edges, hdr=format.is_float))
    assert failure.startswith(f"ineffective: the device drew with {samples // 2}x, not {samples}x")


@pytest.mark.parametrize("samples", COUNTS)
def test_a_resolve_of_one_sample_says_which(samples):
    model = Model(samples)
    (failure,) = failures(model, resolve(colors_of(model)[:, :, -1:], UNORM))
    assert failure.startswith(f"ineffective: the resolve took sample {samples - 1} alone")


@pytest.mark.parametrize("samples", [4, 8, 16])
def test_a_resolve_that_drops_one_sample_is_ineffective(samples):
    model = Model(samples)
    assert failures(model, resolve(colors_of(model)[:, :, 1:], UNORM))[0].startswith("ineffective")


@pytest.mark.parametrize("samples", COUNTS)
def test_other_positions_fail_if_the_device_claims_the_standard_ones(samples):
    model = Model(samples, mirrored=True)
    assert failures(model, resolve(colors_of(model), UNORM))


@pytest.mark.parametrize("samples", COUNTS)
@pytest.mark.parametrize("name", TARGETS)
def test_unknown_positions_must_still_give_their_levels(samples, name):
    format, honest = FORMATS[name], Model(samples, standard=False)
    pattern = Pattern("sparse", hdr=format.is_float)
    frames = [
        resolve(colors_of(each, format, "sparse", (64, 64)), format)
        for each in (honest, replace(honest, drawn=samples // 2))
    ]
    assert not failures(honest, frames[0], format, pattern)
    assert failures(honest, frames[1], format, pattern)[0].startswith(
        f"ineffective: edges show {samples // 2 + 1} levels"
    )


def test_one_wrong_pixel_in_any_tile_is_found():
    model = Model()
    frame = np.tile(resolve(colors_of(model, size=(TILE, TILE)), UNORM), (2, 3, 1))
    assert not failures(model, frame)
    frame[200, 333, :3] ^= 0x80
    assert "1 of 86400 pixels are out of bounds; the worst, (333, 200)" in failures(model, frame)[0]


@pytest.mark.parametrize("samples", COUNTS)
def test_per_sample_shading_is_told_from_per_pixel(samples):
    model, pattern = Model(samples), Pattern("dense", "sample")
    colors = colors_of(model)
    assert "shaded once per pixel" in failures(model, resolve(colors, UNORM), pattern=pattern)[0]
    colors[(drawn(model)[0] > 0) & (model.positions[:, 0] < 0.46), :3] /= 2
    assert not failures(model, resolve(colors, UNORM), pattern=pattern)


@pytest.mark.parametrize("samples", COUNTS)
@pytest.mark.parametrize(("name", "mean"), [("R8G8B8A8_SRGB", "encoded"), ("B10G11R11_UFLOAT_PACK32", "tonemap")])
@pytest.mark.parametrize("rule", ["floor", "ceil", "dither", "test"])
def test_alpha_to_coverage_may_round_or_dither_but_is_no_alpha_test(samples, name, mean, rule):
    model, format = Model(samples), FORMATS[name]
    pattern = Pattern("dense", "alpha-to-coverage", format.is_float)
    alpha = msaa_pattern.fence_alpha().reshape(TILE, TILE, 1)[:32, :32]
    dither = np.random.default_rng(0).uniform(0, 1, alpha.shape)
    covered = {
        "floor": np.floor(alpha * samples),
        "ceil": np.ceil(alpha * samples),
        "dither": np.floor(alpha * samples + dither),
        "test": (alpha > 0.5) * samples,
    }[rule]
    colors = colors_of(model, format)
    colors[np.arange(samples) < covered] = pattern.palette[FENCE]
    found = failures(
        model, resolve(colors, format, mean), format, pattern, "tonemap" if mean == "tonemap" else "subpass"
    )
    assert ["alpha test" in failure for failure in found] == [True] * (rule == "test")


@pytest.mark.parametrize("samples", COUNTS)
def test_each_depth_resolve_passes_as_itself_alone(samples):
    model = Model(samples)
    depth = drawn(model)[1].astype(np.float32)
    modes = {"sample-zero": depth[..., 0], "min": depth.min(-1), "max": depth.max(-1), "average": depth.mean(-1)}
    for asked in modes:
        for done, resolved in modes.items():
            in_d16 = np.floor(resolved * 65535) / 65535
            check = check_depth(Pattern("dense"), in_d16, model.locations(SMALL), asked)
            assert (check.failure is None) == (asked == done)


@cache
def coffee():
    texture = encode(builtin_source("coffee"), TARGET)
    return texel_ranges(texture), pyramid([decode(texture, level) for level in range(len(texture.levels))])


@cache
def drawn_scene(model):
    return model.draw(scenery.scenery(VIEW), VIEW.size)[0]


def scene_failures(model, state, lane=None, lod_error=0.0, mean="linear"):
    image, levels = coffee()
    texture_map, pixels = VIEW.texture_map(image.size), pixel_grid(*VIEW.size).reshape(*VIEW.size[::-1], 2)
    where = footprints(quad_gradients(texture_map, pixels, lane), image.size, state)
    floor = sample(levels, state, coordinates(texture_map, pixels + 0.5), where._replace(lod=where.lod + lod_error))
    shades = drawn_scene(model)
    colors = scenery.PALETTE[shades]
    colors[..., :3] += (shades == scenery.FLOOR)[..., None] * floor[:, :, None, :3]
    frame = resolve(colors, TARGET, mean)
    reference = (image, Expectation(state, Precision(8, 8)), Shading.of(TARGET, "colour"), model.locations(VIEW.size))
    checks = [
        check_interiors(scenery.pixel_shades(VIEW.camera, VIEW.size), TARGET, frame),
        check_edges_and_floor(VIEW, TARGET, frame, *reference, "subpass"),
    ]
    return [f"{check.verdict}: {check.failure}" for check in checks if check.failure]


@pytest.mark.parametrize(
    ("model", "mean"),
    [
        (Model(1, fill=-1), "linear"),
        (Model(2, 4, 4, "floor"), "encoded"),
        (Model(8, 4, 12), "linear"),
        (Model(16), "encoded"),
        (Model(8, standard=False), "linear"),
    ],
)
@pytest.mark.parametrize("anisotropy", [1, 16])
def test_legal_devices_pass_the_scene(model, mean, anisotropy):
    state = SamplerState(anisotropy=anisotropy)
    assert not scene_failures(model, state, lod_error=-0.1, mean=mean)
    assert not scene_failures(model, state, lane=np.array([0, 0]), lod_error=0.5, mean=mean)


@pytest.mark.parametrize("standard", [True, False])
@pytest.mark.parametrize("samples", COUNTS)
def test_half_the_samples_is_ineffective_in_the_scene(samples, standard):
    (failure,) = scene_failures(Model(samples, standard=standard, drawn=samples // 2), SamplerState())
    assert failure.startswith("ineffective")


def test_a_wrong_level_in_the_timed_frame_is_invalid():
    assert scene_failures(Model(), SamplerState(), lod_error=-1)[0].startswith("invalid")
