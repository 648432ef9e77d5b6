"""The `gradients` suite: the cost and the artefact of each way to sample across a seam or a branch."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from vkbench.gpu.device import Scope
from vkbench.results.presentation import Costs, Dots, Scores
from vkbench.results.schema import Metric, Value
from vkbench.suites.axes import Axis, one_of, resolution_axis
from vkbench.suites.base import Bench, Params, Suite, Workload
from vkbench.suites.gradients.reference import TECHNIQUES, VIEWS
from vkbench.suites.gradients.trials import TRIALS
from vkbench.suites.gradients.workload import GradientsWorkload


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
    findings = (Costs("technique"), Scores("technique", "wrong_mip_percent"))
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
