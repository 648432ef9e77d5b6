"""The `atlas` suite: finding a texel of a face's own sprite, by derivatives or by known sizes."""

from types import MappingProxyType

from vkbench.gpu.device import Scope
from vkbench.kit.axes import Axis, count, number, one_at_a_time, one_of, resolution_axis
from vkbench.kit.suite import Bench, Params, Suite, Workload
from vkbench.results.presentation import Answer, Artefacts, Dots, PictureKey
from vkbench.results.schema import Metric
from vkbench.suites.atlas.checks import ERROR_COLORS
from vkbench.suites.atlas.reference import LARGEST_ATLAS, ORIENTATIONS
from vkbench.suites.atlas.trials import TRIALS
from vkbench.suites.atlas.workload import AtlasWorkload
from vkbench.workloads.sampling.sections import SAMPLING_SECTIONS

TECHNIQUES = ("derivatives", "known-sizes")


class AtlasSuite(Suite):
    name = "atlas"
    description = "Fetching a chosen texel of each face's own sprite from an atlas"
    workload_version = 2
    unit_of_work = "one frame"
    axes = (
        Axis("technique", "Where the sprite's scale comes from", one_of(*TECHNIQUES), TECHNIQUES, label="{}"),
        Axis(
            "atlas",
            "The atlas's side, in texels",
            count(256, LARGEST_ATLAS),
            (1024, 8192),
            quick=(4096,),
            condition=True,
        ),
        Axis("sprite", "A sprite's side, in texels", count(2, 256), (16, 128), quick=(16,), condition=True),
        Axis(
            "distance",
            "The distance from the camera to the wall, in face widths",
            number(0.05, 128),
            (0.125, 16),
            quick=(0.0625, 16),
            condition=True,
        ),
        Axis("angle", "The wall's tilt, in degrees", number(0, 85), (0, 60), condition=True),
        Axis(
            "orientation",
            "How a sprite lies on its face",
            one_of(*ORIENTATIONS),
            ("upright", "flipped-u"),
            condition=True,
        ),
        resolution_axis("960x540", quick="320x180"),
    )
    metrics = (
        Metric("wrong_texel_percent", "%", "lower", "Pixels that fetched a texel other than the chosen one", "quality"),
        Metric("bleeding_percent", "%", "lower", "Pixels that fetched from another sprite", "quality"),
        Metric("worst_error_texels", "texels", "lower", "The largest distance from the texel's centre", "quality"),
        Metric("mean_error_texels", "texels", "lower", "The mean distance from that centre", "quality", headline=False),
        Metric("orientation_found", description="The sprite's orientation, from how its recovered start varies"),
    )
    subject = "technique"
    incidental_sizes = ("face_pixels",)
    quality = "wrong_texel_percent"
    figures = (
        Dots(
            "atlas-techniques",
            "Atlas addressing: what each technique costs, and what it misses",
            ("time", "wrong_texel_percent", "bleeding_percent", "worst_error_texels"),
            ("technique",),
        ),
    )
    sweeps = one_at_a_time("orientation", "angle", "distance", "sprite", crossed_with=("technique", "atlas"))
    findings = (
        Answer(
            "technique",
            (
                "Close up, in an atlas {last:atlas} texels wide, derivatives miss the texel in "
                "{derivatives:wrong_texel_percent} of pixels, and known sizes in {known-sizes:wrong_texel_percent}.",
                "{if known-sizes:wrong_texel_percent better derivatives}Use known sizes.",
            ),
            at={"orientation": "upright", "atlas": (8192, 4096, 1024), "distance": (0.125, 0.0625)},
            topic="Atlas",
        ),
        Answer(
            "technique",
            ("{if last:wrong_texel_percent}A flipped sprite misses by design; the device is not at fault.",),
            at={"orientation": tuple(ORIENTATIONS)[1:]},
            topic="Atlas",
        ),
        Artefacts("technique", ("wrong_texel_percent", "worst_error_texels"), "orientation", topic="Atlas", rank=3),
    )
    specification = MappingProxyType(
        SAMPLING_SECTIONS
        | dict.fromkeys(
            ("frame", "orientation"), "Rasterization: Basic Polygon Rasterization; Shaders: Derivative Operations"
        )
    )
    picture_keys = MappingProxyType(
        {
            "frame": PictureKey("Each texel has a colour of its own, so a face that fetches the right one is flat"),
            "errors": PictureKey.of("", ("no face", "right texel", "wrong texel", "another sprite"), ERROR_COLORS),
        }
    )
    trials = TRIALS

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        return AtlasWorkload(bench, scope, params)


SUITE = AtlasSuite()
