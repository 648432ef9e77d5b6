"""Trilinear lookups with long footprints, and the degree of anisotropy that they get."""

import numpy as np

from vkbench.gpu.device import Scope
from vkbench.gpu.transfer import require_sampling, upload_texture
from vkbench.kit.suite import Outcome, Params
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.texture import Texture
from vkbench.workloads.sampling.expectation import Bounds, Expectation, kept_by_threads
from vkbench.workloads.sampling.kernel import Mode, Walk, footprint, gradient_mode
from vkbench.workloads.sampling.texture_parts import shared_texel_ranges
from vkbench.workloads.sampling.walks import patch_walk
from vkbench.workloads.sampling.workload import SamplingWorkload

# The breadth is in texels. It puts every degree's LOD between two levels, so that all taps are trilinear.
FOOTPRINT_BREADTH = 2.5
# The ratio is scaled down slightly, since one that rounding left just over a whole number would cost a further tap.
JUST_UNDER = 1 - 2**-6


@kept_by_threads(32)
def _bounds(expectation: Expectation, texture: Texture, walk: Walk, columns: np.ndarray, rows: np.ndarray) -> Bounds:
    """The bounds are kept, since they take long and both stages give their lookups the same gradients."""
    uv = walk.coordinates(columns, rows)
    return expectation.lookups(shared_texel_ranges(texture), Mode.EXPLICIT_GRADIENTS, walk, uv)


class AnisotropyWorkload(SamplingWorkload):
    def __init__(self, scope: Scope, texture: Texture, params: Params) -> None:
        require_sampling(scope.gpu, texture.format)
        self._texture, self._ratio, self._angle = texture, params["ratio"], params["angle"]
        length = FOOTPRINT_BREADTH * max(self._ratio * JUST_UNDER, 1)
        gradients = footprint(length, FOOTPRINT_BREADTH, self._angle, (texture.width, texture.height))
        super().__init__(
            scope,
            [upload_texture(scope, texture)],
            lambda: [shared_texel_ranges(texture)],
            SamplerState(anisotropy=params["anisotropy"]),
            params,
            gradient_mode(params["stage"]),
            patch_walk(scope.gpu.info, gradients),
        )

    def bounds(self, walk: Walk, columns: np.ndarray, rows: np.ndarray) -> Bounds:
        return _bounds(self.checker.expectation, self._texture, walk, columns, rows)

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        here = self.checker.degree_at(self._ratio, self._angle)
        on_axis, *probes = self.checker.checks(measure_degree=True)
        outcome = self.outcome(outputs, [on_axis, here, *probes])
        # The LOD alone would credit a device that only sharpens.
        shown = [here] if on_axis.seen.get("averages", True) else [here, on_axis]
        outcome.metrics["effective_anisotropy"] = round(min(check.seen["degree"] for check in shown), 2)
        return outcome
