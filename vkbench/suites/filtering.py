"""What each filter, LOD bias and address mode costs."""

from collections.abc import Iterable, Mapping, Sequence
from math import log2

from vkbench.gpu import faults
from vkbench.gpu.device import Scope
from vkbench.gpu.transfer import require_sampling, upload_texture
from vkbench.results.schema import Case, Metric, Value
from vkbench.suites import axes, sampling
from vkbench.suites.base import Bench, Params, Suite, Trial, departures, with_baselines
from vkbench.suites.lookups import plain_mode
from vkbench.suites.sampler_probes import footprint
from vkbench.texture.sampler_state import ADDRESSES, FILTERS, SamplerState

MINIFIED, MAGNIFIED = 2.5, 0.25


class FilteringSuite(Suite):
    name = "filtering"
    description = "Nearest, bilinear, nearest-mip and trilinear lookups, with LOD bias and address modes"
    unit_of_work = sampling.UNIT_OF_WORK
    textured = True
    axes = (
        axes.format_axis(("R8G8B8A8_SRGB", "BC1_RGB_SRGB"), ("R8G8B8A8_SRGB",)),
        axes.Axis("filter", "Texel and mip filtering", axes.one_of(*FILTERS), FILTERS),
        axes.Axis("scale", "Texels a pixel: under 1 magnifies", axes.number(1 / 64, 64), (MINIFIED, MAGNIFIED)),
        axes.Axis("bias", "The sampler's LOD bias", axes.number(-16, 16), (0, -1, 1), (0, -1)),
        axes.Axis("address", "What lies past the image's edge", axes.one_of(*ADDRESSES), ADDRESSES),
        axes.STAGE,
        axes.PRECISION,
    )
    metrics = (
        sampling.LOOKUP_RATE,
        Metric("cost_over_bilinear", "x", "lower", "Time over that of the same case with filter=bilinear", "time"),
    )
    trials = (
        Trial(faults.WRONG_MIP, {"filter": "trilinear"}),
        Trial(faults.MIPS_IGNORED, {"filter": "nearest-mip", "stage": "fragment"}),
        Trial(faults.lod_bias(0.25), {"filter": "trilinear", "stage": "fragment"}),
        Trial(faults.BIAS_IGNORED, {"filter": "trilinear", "bias": -1}),
        Trial(faults.NEAREST_IGNORED, {"filter": "nearest"}),
        Trial(faults.MIN_FILTER_IGNORED, {"filter": "bilinear"}),
        Trial(faults.MIP_MODE_IGNORED, {"filter": "trilinear"}),
        Trial(faults.MIP_MODE_IGNORED, {"filter": "nearest-mip"}),
        Trial(faults.ADDRESS_IGNORED, {"address": "mirror"}),
        Trial(faults.ADDRESS_IGNORED, {"address": "border", "stage": "fragment"}),
        Trial(faults.CHANNELS_SWAPPED, {}),
        Trial(faults.SRGB_AS_LINEAR, {}),
        Trial(faults.HALF_THE_WORK, {}),
    )

    def cases(self, values: Mapping[str, Sequence[Value]], given: frozenset[str]) -> Iterable[Params]:
        """Bias and address mode vary one at a time, with the last filter and the first scale, unless they were set."""
        for params in super().cases(values, given):
            varied = departures(params, values, given, "bias", "address")
            at_baseline = params["filter"] == values["filter"][-1] and params["scale"] == values["scale"][0]
            if varied == 0 or (varied == 1 and at_baseline):
                yield params

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> sampling.Sampling:
        state = SamplerState(params["filter"], params["address"], params["bias"])
        texture = sampling.within_reach(bench.textures.encoded(params))
        require_sampling(bench.gpu, texture.format, state.linear)
        scale, stage = params["scale"], params["stage"]
        gradients = footprint(scale, scale, 0, (texture.width, texture.height))
        walk = sampling.patch_walk(bench.gpu.info, gradients, log2(scale))
        image = upload_texture(scope, texture)
        return sampling.Sampling(
            scope, [image], lambda: [sampling.shared_envelope(texture)], state, params, plain_mode(stage), walk
        )

    def relate(self, cases: Sequence[Case]) -> None:
        for case, time, bilinear in with_baselines(cases, {"filter": "bilinear"}):
            case.metrics["cost_over_bilinear"] = time.median_ns / bilinear.median_ns


SUITE = FilteringSuite()
