"""What each degree of anisotropic filtering costs, and the degree that the device really applies."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from vkbench.gpu import faults
from vkbench.gpu.device import Scope
from vkbench.gpu.transfer import require_sampling, upload_texture
from vkbench.results.schema import Case, Metric, Value
from vkbench.suites import axes, sampling
from vkbench.suites.axes import DEGREES
from vkbench.suites.base import Bench, Outcome, Params, Suite, Trial, departures, with_baselines
from vkbench.suites.lookups import gradient_mode
from vkbench.suites.sampler_probes import footprint
from vkbench.texture.image import Texture
from vkbench.texture.sampler_state import SamplerState

# In texels. It puts every degree's LOD between two levels, so that all taps are trilinear.
FOOTPRINT_BREADTH = 2.5
# A ratio that rounding left just over a whole number would cost a further tap.
JUST_UNDER = 1 - 2**-6


class AnisotropyWorkload(sampling.Sampling):
    def __init__(self, scope: Scope, texture: Texture, params: Params) -> None:
        require_sampling(scope.gpu, texture.format)
        self._ratio, self._angle = params["ratio"], params["angle"]
        length = FOOTPRINT_BREADTH * max(self._ratio * JUST_UNDER, 1)
        gradients = footprint(length, FOOTPRINT_BREADTH, self._angle, (texture.width, texture.height))
        super().__init__(
            scope,
            [upload_texture(scope, texture)],
            lambda: [sampling.shared_envelope(texture)],
            SamplerState(anisotropy=params["anisotropy"]),
            params,
            gradient_mode(params["stage"]),
            sampling.patch_walk(scope.gpu.info, gradients),
        )

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        here = self.judge.degree_at(self._ratio, self._angle)
        on_axis, *probes = self.judge.checks(measure_degree=True)
        outcome = self.outcome(outputs, [on_axis, here, *probes])
        # The LOD alone would credit a device that only sharpens.
        degree = here.seen["degree"] if on_axis.seen.get("averages", True) else on_axis.seen["degree"]
        outcome.metrics["effective_anisotropy"] = round(min(degree, here.seen["degree"]), 2)
        return outcome


class AnisotropySuite(Suite):
    name = "anisotropy"
    description = "Trilinear lookups with long footprints, at each degree of anisotropy"
    unit_of_work = sampling.UNIT_OF_WORK
    textured = True
    axes = (
        axes.format_axis(
            ("R8G8B8A8_SRGB", "BC1_RGB_SRGB", "BC7_SRGB", "ASTC_6x6_SRGB"),
            ("R8G8B8A8_SRGB", "BC1_RGB_SRGB"),
        ),
        axes.Axis("ratio", "The footprint's length over its breadth", axes.number(1, 32), (16, 4), (16,)),
        axes.Axis("angle", "Degrees from the u axis to the footprint's length", axes.number(0, 360), (0, 45), (0,)),
        axes.STAGE,
        axes.Axis(
            "anisotropy", "The sampler's maxAnisotropy; 1 turns it off", axes.one_of(*DEGREES), DEGREES, (1, 4, 16)
        ),
        axes.PRECISION,
    )
    metrics = (
        sampling.LOOKUP_RATE,
        Metric("effective_anisotropy", "x", "higher", "The degree applied to this footprint, from its LOD", "quality"),
        Metric("cost_over_1x", "x", "lower", "Time over that of the same case with anisotropy=1", "time"),
        Metric("step_cost", "x", "lower", "Time over that of the same case with half the anisotropy", "time"),
    )
    trials = (
        Trial(faults.ANISOTROPY_OFF, {"anisotropy": 16, "stage": "fragment"}),
        Trial(faults.anisotropy_capped(8), {"anisotropy": 16, "stage": "fragment"}),
        Trial(faults.anisotropy_capped(12), {"anisotropy": 16, "stage": "fragment"}),
        Trial(faults.ANISOTROPY_FAKED, {"anisotropy": 4, "stage": "fragment"}),
        Trial(faults.ANISOTROPY_OFF, {"anisotropy": 2}),
        Trial(faults.MIP_MODE_IGNORED, {"anisotropy": 4}),
        Trial(faults.lod_bias(-0.5), {}),
        Trial(faults.WRONG_MIP, {}),
        Trial(faults.CHANNELS_SWAPPED, {}),
        Trial(faults.HALF_THE_WORK, {}),
    )

    def cases(self, values: Mapping[str, Sequence[Value]], given: frozenset[str]) -> Iterable[Params]:
        """Format, ratio and angle vary one at a time, unless they were set."""
        for params in super().cases(values, given):
            if departures(params, values, given, "format", "ratio", "angle") <= 1:
                yield params

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> AnisotropyWorkload:
        return AnisotropyWorkload(scope, sampling.within_reach(bench.textures.encoded(params)), params)

    def relate(self, cases: Sequence[Case]) -> None:
        for case, time, isotropic in with_baselines(cases, {"anisotropy": 1}):
            case.metrics["cost_over_1x"] = time.median_ns / isotropic.median_ns
        for degree in DEGREES[1:]:
            for case, time, half in with_baselines(cases, {"anisotropy": degree // 2}):
                if case.params["anisotropy"] == degree:
                    case.metrics["step_cost"] = time.median_ns / half.median_ns


SUITE = AnisotropySuite()
