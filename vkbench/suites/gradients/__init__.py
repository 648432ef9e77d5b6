"""The `gradients` suite: the cost and the artefact of each way to sample across a seam or a branch."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from types import MappingProxyType

from vkbench.gpu.device import Scope
from vkbench.kit.axes import Axis, one_of, resolution_axis
from vkbench.kit.suite import Bench, Params, Suite, Workload
from vkbench.results.presentation import Answer, Dots, PictureKey
from vkbench.results.schema import Metric, Value
from vkbench.suites.gradients.quality import LONGEST_GRADIENT_SHOWN
from vkbench.suites.gradients.reference import TECHNIQUES, VIEWS
from vkbench.suites.gradients.trials import TRIALS
from vkbench.suites.gradients.workload import GradientsWorkload
from vkbench.workloads.sampling.sections import SAMPLING_SECTIONS


class GradientsSuite(Suite):
    name = "gradients"
    description = "Texture gradients at the seams of a repeating mapping and in a two-material branch"
    workload_version = 2
    unit_of_work = "one frame"
    axes = (
        Axis(
            "technique",
            "How the shader gets its gradients",
            one_of(*TECHNIQUES),
            tuple(TECHNIQUES),
            label="{}",
            not_recommended={"branch-implicit": "Vulkan leaves implicit derivatives undefined in a divergent branch"},
        ),
        Axis(
            "derivatives",
            "The kind of derivative that explicit gradients use",
            one_of("fine", "coarse"),
            ("fine", "coarse"),
            follows="technique",
            labels={"none": "", "implicit": ""},
        ),
        Axis(
            "view", "How the plane faces the camera", one_of(*VIEWS), tuple(VIEWS), quick=("oblique",), condition=True
        ),
        resolution_axis("960x540", quick="320x180"),
    )
    metrics = (
        Metric("wrong_mip_percent", "%", "lower", "Pixels more than one level from the ideal LOD", "quality"),
        Metric("worst_lod_error", "levels", "lower", "The largest distance from the ideal LOD", "quality"),
        Metric("seam_psnr_db", "dB", "higher", "PSNR next to a seam, against true gradients", "quality"),
        Metric("off_seam_psnr_db", "dB", "higher", "PSNR away from the seams, against true gradients", "quality"),
        Metric("psnr_db", "dB", "higher", "PSNR over the whole frame", "quality", headline=False),
    )
    subject = "technique"
    incidental_sizes = ("seam_pixels",)
    quality = "psnr_db"
    figures = (
        Dots(
            "gradients-techniques",
            "Gradients: what each technique costs, and the damage at seams",
            ("time", "wrong_mip_percent", "worst_lod_error", "seam_psnr_db", "off_seam_psnr_db"),
            ("technique", "derivatives"),
        ),
    )
    findings = (
        Answer(
            "technique",
            (
                "Wrapping in the shader gives {wrap-implicit:wrong_mip_percent} of pixels the wrong mip, by design.",
                (
                    "{if repeat-sampler:wrong_mip_percent better wrap-implicit}"
                    "Let the sampler repeat, which leaves {repeat-sampler:wrong_mip_percent}.",
                    "{if continuous-gradients:wrong_mip_percent better wrap-implicit}"
                    "Take the gradients before the wrap, which leaves {continuous-gradients:wrong_mip_percent}.",
                ),
            ),
            at={"view": ("oblique", "head-on")},
            topic="Gradients",
        ),
        Answer(
            "technique",
            (
                "Selecting between two materials gives {select-implicit:wrong_mip_percent} of pixels the wrong mip.",
                "{if branch-hoisted:wrong_mip_percent better select-implicit}"
                "Take the gradients before the branch, which leaves {branch-hoisted:wrong_mip_percent}.",
            ),
            at={"view": ("oblique", "head-on")},
            topic="Gradients",
            rank=3,
        ),
    )
    specification = MappingProxyType(
        SAMPLING_SECTIONS
        | {"derivatives": "Shaders: Derivative Operations", "every pixel": "Rasterization: Basic Polygon Rasterization"}
        | {"frame": SAMPLING_SECTIONS["timed output"]}
    )
    picture_keys = MappingProxyType(
        {
            "lod error": PictureKey.of(
                "Levels from the ideal LOD",
                (0, 1, 2, 3, "4 or more"),
                [(min(64 * level, 255),) * 3 for level in range(5)],
            ),
            "gradients": PictureKey.of(
                f"The x gradient, then the y gradient, brightest at {LONGEST_GRADIENT_SHOWN} texels per pixel",
                ("change in u", "change in v"),
                ((255, 0, 0), (0, 255, 0)),
            ),
        }
    )
    trials = TRIALS

    def cases(self, values: Mapping[str, Sequence[Value]], given: frozenset[str]) -> Iterator[Params]:
        """The cases. Only techniques with explicit gradients vary the derivatives, since no other has the choice."""
        for size, view, technique in product(values["resolution"], values["view"], values["technique"]):
            kind = TECHNIQUES[str(technique)].gradients
            for derivatives in values["derivatives"] if kind == "explicit" else [kind]:
                yield {"technique": technique, "derivatives": derivatives, "view": view, "resolution": size}

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        return GradientsWorkload(bench, scope, params)


SUITE = GradientsSuite()
