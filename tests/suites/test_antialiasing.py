"""The known truths of antialiasing, and what the suite's references allow."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

import vkbench
from vkbench.faults.fault import shader_replaced
from vkbench.faults.multisample import COVERAGE_OFF
from vkbench.faults.work import push_constants_changed
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.measure.meter import draw_untimed
from vkbench.kit import Bench
from vkbench.runner.request.job import TextureFile
from vkbench.suites.antialiasing import SUITE
from vkbench.suites.antialiasing.chain import BLEND_LAYOUT, Chain
from vkbench.suites.antialiasing.edge_reference import edge_filter_bounds
from vkbench.suites.antialiasing.materials import PLAIN_FORMAT, Materials
from vkbench.suites.antialiasing.scores import CAMERA, STILL, frame_scores, regions
from vkbench.suites.antialiasing.stage import Kind, Shot, Stage
from vkbench.suites.antialiasing.technique import TECHNIQUES
from vkbench.suites.antialiasing.truth import stage_truth, truths
from vkbench.texture.encode import encode
from vkbench.texture.sources.source import builtin_source
from vkbench.texture.storage import Storage
from vkbench.texture.textures import Textures
from vkbench.timing.rules import SHORTEST_LIMITS
from vkbench.workloads.scene import quality
from vkbench.workloads.scene.floor import Camera, Projection, depth_of
from vkbench.workloads.scene.scenery import SKY, WIRE

SIZE = WIDTH, HEIGHT = 128, 72
SMALL = {"resolution": [f"{WIDTH}x{HEIGHT}"], "anisotropy": [1], "scale": [1]}
COFFEE = builtin_source("coffee")


@cache
def materials():
    return Materials.with_picture(COFFEE, encode(COFFEE, PLAIN_FORMAT))


def stage():
    return Stage.of(Shot(CAMERA), SIZE, 1.0, materials().foliage_size)


def parts():
    return regions(SIZE, materials().foliage_size)


def drawn(gpu, technique, samples=1, shots=STILL, anisotropy=1):
    params = {"technique": technique, "samples": samples, "scale": 1, "anisotropy": anisotropy, "bias": 0}
    with Scope(gpu) as scope:
        chain = Chain.of(scope, params, SIZE, materials())
        chain.play(shots)
        return chain.read(chain.output)


def failures(cases):
    return [(case.id, case.reason) for case in cases if case.status != "ok"]


@pytest.fixture(scope="module")
def one_device(instance):
    return instance.select("llvmpipe")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("antialiasing") / "run.json"
    options = {"quick": True, "limits": SHORTEST_LIMITS, "save_images": True, "output": path}
    vkbench.run("antialiasing", device="llvmpipe", axes=SMALL, **options)
    return path


@pytest.fixture(scope="module")
def scores(saved):
    cases = vkbench.load(saved).cases
    assert failures(cases) == [] and [case.params["technique"] for case in cases] == list(TECHNIQUES)
    return {case.params["technique"]: case.metrics for case in cases}


def test_msaa_changes_no_interior_pixel_and_does_nothing_for_foliage(gpu):
    changed = (drawn(gpu, "msaa", 4) != drawn(gpu, "none")).any(axis=-1)
    assert parts().interior.mean() > 0.4 and parts().foliage.mean() > 0.08
    assert not changed[parts().interior | parts().foliage].any()
    assert changed[parts().edge].mean() > 0.5


def test_each_technique_helps_where_it_reaches(scores):
    def helped(metric):
        return {name for name in TECHNIQUES if scores[name][metric] > scores["none"][metric] + 1}

    assert helped("psnr_edge_db") == set(TECHNIQUES) - {"none"}
    assert helped("psnr_foliage_db") >= {"alpha-to-coverage", "sample-shading", "supersample"}
    assert helped("psnr_highlight_db") >= {"sample-shading", "supersample"}
    assert scores["msaa"]["psnr_foliage_db"] == scores["none"]["psnr_foliage_db"]
    assert scores["alpha-to-coverage"]["psnr_interior_db"] == scores["none"]["psnr_interior_db"]


def test_a_post_filter_cannot_bring_back_a_wire_that_was_missed(gpu):
    plain, wires = drawn(gpu, "none"), stage().shades == (1 << SKY | 1 << WIRE)
    sky = plain[0, 0, :3]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad((plain[..., :3] == sky).all(axis=-1), 1), (3, 3))
    missed = wires & windows.all(axis=(2, 3)) & (truths(materials(), SIZE)[0][..., 2] < sky[2] - 5)
    assert missed.sum() > 20
    assert (drawn(gpu, "edge-filter")[missed, :3] == sky).all()
    assert (drawn(gpu, "msaa", 4)[missed, :3] != sky).any(axis=-1).mean() > 0.3


def test_the_temporal_filter_shimmers_least_and_alone_ghosts(scores):
    assert min(scores, key=lambda name: scores[name]["shimmer"]) == "temporal"
    assert {name for name in scores if scores[name]["ghosting"]} == {"temporal"}
    temporal = scores["temporal"]
    assert temporal["ghosting"] > 5
    assert temporal["psnr_still_db"] > temporal["psnr_db"] > scores["none"]["psnr_db"]
    assert max(temporal["sharpness"], scores["edge-filter"]["sharpness"]) < scores["none"]["sharpness"] - 0.1


def test_the_temporal_filter_has_settled_when_it_is_scored(gpu):
    truth = truths(materials(), SIZE)[0]
    scored, later = (
        frame_scores(drawn(gpu, "temporal", shots=shots), truth, parts()) for shots in (STILL, STILL + STILL[1:])
    )
    assert scored["psnr_db"] == pytest.approx(later["psnr_db"], abs=0.3)


def test_memory_and_traffic_count_every_image(scores):
    frame = WIDTH * HEIGHT * 4
    frames_moved = {name: each["model_tiled_gb_per_s"] * 1e9 / 60 / frame for name, each in scores.items()}
    # The temporal filter stores and loads a frame, its depth and a history of twice the size, and stores its output.
    assert frames_moved == pytest.approx(
        dict.fromkeys(TECHNIQUES, 1) | {"edge-filter": 3, "supersample": 9, "temporal": 9}
    )
    added = {name: (each["memory_bytes"] - scores["none"]["memory_bytes"]) / frame for name, each in scores.items()}
    assert (added["edge-filter"], added["temporal"]) == pytest.approx((1, 5), rel=0.2)


def test_the_time_includes_every_pass(run_cases, one_device):
    cases = run_cases(one_device, "antialiasing", **SMALL | {"scale": [0.7], "resolution": ["97x55"]})
    assert failures(cases) == []
    passes = {case.params["technique"]: list(case.time.passes_ns) for case in cases}
    assert passes["temporal"] == ["draw", "temporal filter", "magnify"]
    assert passes["edge-filter"] == ["draw", "edge filter", "magnify"]
    assert passes["supersample"] == ["draw", "filter down"]
    assert all(case.time.median_ns > max(case.time.passes_ns.values()) for case in cases)
    assert {(case.sizes["width"], case.sizes["height"]) for case in cases} == {(97, 55)}


def test_a_much_larger_frame_comes_close_to_the_truth(instance):
    with Gpu(instance.select("swiftshader")) as gpu:
        frame = drawn(gpu, "supersample", 64, anisotropy=16)
    scores = frame_scores(frame, truths(materials(), SIZE)[0], parts())
    assert min(score for name, score in scores.items() if name.startswith("psnr")) > 37
    assert scores["sharpness"] == pytest.approx(1, abs=0.03)


def test_more_points_hardly_change_the_truth():
    finer = stage_truth(stage(), materials(), quality.truths(COFFEE, 0, SIZE)[0], density=8)
    frame = np.pad(truths(materials(), SIZE)[0].astype(np.float32), ((0, 0), (0, 0), (0, 1)))
    assert frame_scores(frame, finer, parts())["psnr_db"] > 50


def test_a_frame_with_half_the_contrast_is_half_as_sharp():
    truth = (2 * np.random.default_rng(0).integers(128, size=(300, 400, 3))).astype(np.float16)
    frame = np.pad(truth // 2, ((0, 0), (0, 0), (0, 1))).astype(np.uint8)
    scores = frame_scores(frame, truth, regions((400, 300), (256, 256)))
    assert scores["sharpness"] == pytest.approx(0.5, abs=1e-5)
    assert scores["psnr_db"] == pytest.approx(10 * np.log10(255**2 / np.square(frame[..., :3], dtype=float).mean()))


def test_reprojection_finds_where_a_point_was():
    now, before = Projection(Camera(2.0, 12, (0.3, 0.1)), SIZE), Projection(Camera(1.7, 15), SIZE)
    points = np.random.default_rng(0).uniform((-3, 0, 4), (3, 3, 30), (20, 3))
    x, y, metres = now.project(points).T
    x_w, y_w, w = now.reprojection(before.camera) @ [x, y, np.ones(20), 1 - depth_of(metres)]
    assert np.column_stack([x_w / w, y_w / w]) == pytest.approx(before.project(points)[:, :2])


def test_the_edge_filters_reference_leaves_little_undecided(gpu):
    plain, filtered = drawn(gpu, "none"), drawn(gpu, "edge-filter")
    low, high = edge_filter_bounds(plain)
    changed = np.abs(filtered.astype(int) - plain)[..., :3].max(axis=-1) > 8
    assert ((plain[..., :3] < low) | (plain[..., :3] > high)).any(axis=-1)[changed].mean() > 0.6


def test_a_device_with_its_own_sample_locations_passes(run_cases, one_device, monkeypatch):
    monkeypatch.setitem(one_device.info.limits, "standardSampleLocations", 0)
    monkeypatch.setitem(one_device.info.limits, "subPixelPrecisionBits", 4)
    assert (
        failures(run_cases(one_device, "antialiasing", technique=["alpha-to-coverage", "sample-shading"], **SMALL))
        == []
    )


def test_a_frame_in_parts_is_the_same_frame(gpu, slow_device):
    shots = STILL[:2]
    whole = drawn(gpu, "temporal", shots=shots)
    slow_device(WIDTH * HEIGHT // 3)
    assert np.array_equal(drawn(gpu, "temporal", shots=shots), whole)


def test_a_history_that_is_not_reprojected_is_invalid(run_cases, one_device):
    def stand_still(data):
        return (
            BLEND_LAYOUT.pack(*np.eye(3, 4).flat, BLEND_LAYOUT.unpack(data)[-1])
            if len(data) == BLEND_LAYOUT.size
            else data
        )

    with push_constants_changed("no reprojection", stand_still).planted():
        (case,) = run_cases(one_device, "antialiasing", technique=["temporal"], **SMALL)
    assert case.status == "invalid" and case.reason.startswith("temporal filter") and "psnr_db" not in case.metrics


@pytest.mark.parametrize(("pattern", "status"), [("dithered", "ok"), ("undivided", "ineffective")])
def test_coverage_may_have_any_pattern_that_follows_alpha(run_cases, one_device, pattern, status):
    shaders = "antialiasing/cut_out.coverage.frag", f"../tests/suites/coverage.{pattern}.frag"
    with COVERAGE_OFF.planted(), shader_replaced(pattern, *shaders).planted():
        (case,) = run_cases(one_device, "antialiasing", technique=["alpha-to-coverage"], **SMALL)
    assert case.status == status and case.validation["coverage"]["checked"] > 50


def test_a_cut_out_is_the_foliage_and_any_other_picture_the_floor(run_cases, one_device, tmp_path):
    discs = np.zeros((40, 90, 4), np.uint8)
    discs[np.hypot(*np.mgrid[:40, :90] % 20 - 9.5) < 8] = (255, 0, 255, 255)
    Image.fromarray(discs).save(tmp_path / "discs.png")
    Image.new("RGB", (8, 8), (255, 0, 255)).save(tmp_path / "carpet.png")
    files = [TextureFile(tmp_path / name, "colour") for name in ("discs.png", "carpet.png")]
    options = {"textures": files, "path": tmp_path / "run.json", "save_images": True}
    cases = run_cases(one_device, "antialiasing", technique=["alpha-to-coverage"], **options, **SMALL)
    assert failures(cases) == []
    cards = Stage.of(Shot(CAMERA), SIZE, 1.0, (90, 40)).covered_by(Kind.FOLIAGE, margin=0)
    for name in ("frame", "truth"):
        pictures = (np.asarray(Image.open(tmp_path / case.images[name]), int) for case in cases)
        foliage, floor = ((np.abs(each - (255, 0, 255)) < 30).all(axis=-1) for each in pictures)
        assert foliage[cards].mean() > 0.1 and not foliage[~cards].any()
        assert floor[-4:].mean() > 0.9


def test_a_file_that_is_stored_upside_down_is_drawn_upright():
    leaves = builtin_source("leaves")
    upright = encode(leaves, PLAIN_FORMAT)
    flipped = replace(upright, levels=(upright.blocks(0)[::-1].ravel(),), storage=Storage(bottom_up=True))
    assert np.array_equal(Materials.with_picture(leaves, flipped).foliage.texture.levels[0], upright.levels[0])


def test_each_frame_has_one_case():
    ids = [case.id for case in vkbench.list_cases("antialiasing", axes={"samples": [1, 4], "scale": 1}).cases]
    assert len(ids) == len(TECHNIQUES)
    default = [case.params for case in vkbench.list_cases("antialiasing").cases]
    assert {each["samples"] for each in default if each["technique"] == "msaa"} == {2, 4, 8, 16}
    assert {each["samples"] for each in default if each["technique"] == "supersample"} == {2, 4}


def test_a_frame_past_the_limit_is_unsupported(run_cases, one_device):
    (case,) = run_cases(
        one_device, "antialiasing", technique=["supersample"], samples=[16], scale=[1], resolution=["4k"]
    )
    assert case.status == "unsupported" and "15360x8640" in case.reason


def test_advice_picks_among_the_techniques(saved, scores):
    advice = vkbench.advise(saved, max_ms=1e6)
    assert advice.settings[advice.best].params["technique"] == max(scores, key=lambda name: scores[name]["psnr_db"])


def test_each_crop_shows_what_it_is_named_for():
    wanted = {"fence": Kind.FENCE, "foliage": Kind.FOLIAGE, "highlight": Kind.PANEL}
    for name, (left, top, width, height) in SUITE.crops.regions.items():
        mask = stage().covered_by(wanted[name], margin=0) if name in wanted else parts().edge
        crop = mask[
            round(top * HEIGHT) : round((top + height) * HEIGHT), round(left * WIDTH) : round((left + width) * WIDTH)
        ]
        assert crop.mean() > 0.5, name


BLUR = """#version 450
layout(binding = 0) uniform sampler2D picture;
layout(push_constant) uniform Push { vec2 direction; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() {
    vec2 step = direction / vec2(textureSize(picture, 0));
    colour = (texture(picture, uv - step) + 6.0 * texture(picture, uv) + texture(picture, uv + step)) / 8.0;
}
"""
COPY = """#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D picture;
layout(binding = 1) uniform sampler2D depth;
layout(binding = 2, rgba16f) writeonly uniform image2D copied;
void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    imageStore(copied, pixel, texelFetch(picture, pixel, 0) * step(0.5, texelFetch(depth, pixel, 0).r));
}
"""
BLUR_EFFECT = """reference = "blur.py:{function}"
[[pass]]
name = "across"
shader = "blur.frag"
set = {{ direction = [1, 0] }}
format = "rgba16f"
[[pass]]
shader = "blur.frag"
bind = {{ picture = "across" }}
set = {{ direction = [0, 1] }}
"""
BLUR_REFERENCE = """import numpy as np
TOLERANCE = 0.02
def right(picture_texels, xy, own=6):
    padded = np.pad(picture_texels, ((1, 1), (1, 1), (0, 0)), "edge")
    across = (padded[:, :-2] + own * padded[:, 1:-1] + padded[:, 2:]) / (own + 2)
    x, y = xy.astype(int).T
    return (across[y, x] + own * across[y + 1, x] + across[y + 2, x]) / (own + 2)
def wrong(picture_texels, xy):
    return right(picture_texels, xy, 2)
"""


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"blur.frag": BLUR, "copy.comp": COPY, "blur.py": BLUR_REFERENCE}
    files |= {f"{name}.toml": BLUR_EFFECT.format(function=name) for name in ("right", "wrong")}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.mark.usefixtures("own_files")
def test_a_users_effect_is_a_technique_that_its_reference_checks(run_cases, one_device, scores):
    techniques = ["right.toml", "wrong.toml", "copy.comp"]
    right, wrong, copied = run_cases(one_device, "antialiasing", technique=techniques, **SMALL)
    assert (right.status, wrong.status, copied.status) == ("ok", "invalid", "unchecked")
    assert list(right.time.passes_ns) == ["draw", "across", "blur"]
    assert right.metrics["sharpness"] < scores["none"]["sharpness"] - 0.2
    assert right.metrics["model_tiled_gb_per_s"] == pytest.approx(7 * scores["none"]["model_tiled_gb_per_s"])
    assert copied.metrics["psnr_db"] == pytest.approx(scores["none"]["psnr_db"], abs=0.05)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            ("uniform sampler2D picture", "uniform samplerCube sky; layout(binding = 1) uniform sampler2D picture"),
            "sky cannot take",
        ),
        (("picture", "velocity"), "only the frame and its depth"),
        (("colour =", "color ="), "blur.frag"),
    ],
)
def test_a_filter_that_cannot_run_is_refused_before_the_run(own_files, change, words):
    (own_files / "blur.frag").write_text(
        BLUR.replace(*change).replace("/ 8.0", "/ 8.0 + texture(sky, vec3(1))" if "sky" in words else "/ 8.0")
    )
    with pytest.raises(vkbench.InputError, match=words):
        vkbench.list_cases("antialiasing", axes={"technique": "blur.frag"})
    with pytest.raises(vkbench.InputError, match=r"no file absent\.frag"):
        vkbench.list_cases("antialiasing", axes={"technique": "absent.frag"})


@pytest.mark.usefixtures("own_files")
@pytest.mark.parametrize("technique", ["temporal", "right.toml"])
def test_a_replica_draws_the_same_into_images_of_its_own(gpu, technique):
    job = vkbench.list_cases("antialiasing", axes=SMALL | {"technique": technique, "scale": 0.5})
    with Scope(gpu) as scope:
        workload = job.cases[0].suite.prepare(Bench(gpu, Textures(job.sources)), scope, job.cases[0].params)
        replica = workload.replica(scope)
        assert not set(replica.outputs) & set(workload.outputs)
        assert np.array_equal(*(draw_untimed(each.passes, each.outputs[-1]) for each in (replica, workload)))


def test_a_wire_that_passes_through_foliage_does_not_depend_on_where_depth_is_taken(run_cases, instance):
    axes = SMALL | {"technique": ["msaa"], "resolution": ["150x101"]}
    assert failures(run_cases(instance.select("swiftshader"), "antialiasing", **axes)) == []


def test_coverage_that_cannot_be_checked_is_no_pass(run_cases, one_device):
    axes = SMALL | {"technique": ["alpha-to-coverage"], "samples": [4], "resolution": ["64x64"], "scale": [0.5]}
    (case,) = run_cases(one_device, "antialiasing", **axes)
    assert case.status == "unsupported" and "cannot be checked" in case.reason
