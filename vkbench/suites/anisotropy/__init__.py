"""What each degree of anisotropic filtering costs, and the degree that the device really applies."""

from collections.abc import Sequence

from vkbench.gpu.device import Scope
from vkbench.kit import axes
from vkbench.kit.axes import one_at_a_time
from vkbench.kit.suite import Bench, Params, Suite, set_costs
from vkbench.results.presentation import Answer, Dots, Lines
from vkbench.results.schema import Case, Metric
from vkbench.suites.anisotropy.trials import TRIALS
from vkbench.suites.anisotropy.workload import AnisotropyWorkload
from vkbench.workloads.sampling.axes import DEGREES, PRECISION, STAGE
from vkbench.workloads.sampling.sections import SAMPLING_SECTIONS
from vkbench.workloads.sampling.texture_parts import LARGEST_SIDE, drop_large_mips
from vkbench.workloads.sampling.walks import CALIBRATED_SIZES, LOOKUP_RATE, UNIT_OF_WORK


class AnisotropySuite(Suite):
    name = "anisotropy"
    description = "Trilinear lookups with long footprints, at each degree of anisotropy"
    unit_of_work = UNIT_OF_WORK
    workload_version = 2
    textured = True
    axes = (
        axes.format_axis(
            ("R8G8B8A8_SRGB", "BC1_RGB_SRGB", "BC7_SRGB", "ASTC_6x6_SRGB"),
            ("R8G8B8A8_SRGB", "BC1_RGB_SRGB"),
        ),
        axes.Axis(
            "ratio", "The footprint's length over its breadth", axes.number(1, 32), (16, 4), (16,), condition=True
        ),
        axes.Axis(
            "angle",
            "Degrees from the u axis to the footprint's length",
            axes.number(0, 360),
            (0, 45),
            (0,),
            condition=True,
        ),
        STAGE,
        axes.Axis(
            "anisotropy",
            "The sampler's maxAnisotropy; 1 turns it off",
            axes.one_of(*DEGREES),
            DEGREES,
            (1, 4, 16),
            label="{}x aniso",
        ),
        PRECISION,
    )
    metrics = (
        LOOKUP_RATE,
        Metric("effective_anisotropy", "x", "higher", "The degree applied to this footprint, from its LOD", "quality"),
        Metric("cost_over_1x", "x", "lower", "Time relative to the same case with anisotropy=1", "time"),
        Metric("step_cost", "x", "lower", "Time relative to the same case with half the anisotropy", "time"),
    )
    subject = "anisotropy"
    incidental_sizes = CALIBRATED_SIZES
    quality = "effective_anisotropy"
    figures = (
        Lines(
            "anisotropy-cost",
            "Cost against anisotropy",
            "anisotropy",
            dashed="stage",
            otherwise=Dots("anisotropy-cases", "Cost of each case", first=("anisotropy",), across=("stage",)),
        ),
        Lines(
            "anisotropy-effective",
            "Effective anisotropy against the degree asked for",
            "anisotropy",
            ("effective_anisotropy",),
            dashed="stage",
        ),
        Lines(
            "anisotropy-by-angle",
            "Effective anisotropy by angle",
            "angle",
            ("effective_anisotropy",),
            dashed="anisotropy",
            polar=True,
        ),
    )
    sweeps = one_at_a_time("angle", "ratio", "format", crossed_with=("stage", "anisotropy"))
    findings = (
        Answer(
            "anisotropy",
            ("On a {last:ratio}:1 footprint, a lookup at {last:anisotropy}x {last vs 1} one at 1x.",),
            at={"ratio": (16, 4)},
            topic="Anisotropy",
            section="decision",
            rank=2,
        ),
    )
    specification = SAMPLING_SECTIONS
    trials = TRIALS

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> AnisotropyWorkload:
        return AnisotropyWorkload(scope, drop_large_mips(bench.textures.encoded(params, LARGEST_SIDE)), params)

    def relate(self, cases: Sequence[Case]) -> None:
        set_costs(cases, "cost_over_1x", lambda params: params | {"anisotropy": 1})
        set_costs(cases, "step_cost", lambda params: params | {"anisotropy": params["anisotropy"] // 2})


SUITE = AnisotropySuite()
