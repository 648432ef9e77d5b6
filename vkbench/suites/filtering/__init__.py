"""What each filter, LOD bias and address mode costs."""

from collections.abc import Iterable, Sequence
from math import log2

from vkbench.gpu.device import Scope
from vkbench.gpu.transfer import require_sampling, upload_texture
from vkbench.kit import axes
from vkbench.kit.axes import Sweep
from vkbench.kit.suite import Bench, Params, Suite, Values, set_costs
from vkbench.results.presentation import Answer, CardFigure, Dots
from vkbench.results.schema import Case, Metric
from vkbench.suites.filtering.trials import TRIALS
from vkbench.texture.sampler_state import ADDRESSES, FILTERS, MIP_FILTERS, TEXEL_FILTERS, SamplerState
from vkbench.workloads.sampling.axes import PRECISION, STAGE
from vkbench.workloads.sampling.kernel import footprint, plain_mode
from vkbench.workloads.sampling.sections import SAMPLING_SECTIONS
from vkbench.workloads.sampling.texture_parts import LARGEST_SIDE, drop_large_mips, shared_texel_ranges
from vkbench.workloads.sampling.walks import CALIBRATED_SIZES, LOOKUP_RATE, UNIT_OF_WORK, patch_walk
from vkbench.workloads.sampling.workload import SamplingWorkload

MINIFIED, MAGNIFIED = 2.5, 0.25
PRESET = "preset"


def _separate_axis(name: str, what: str, values: Sequence[str]) -> axes.Axis:
    description = f"The {what} filter, in place of the one that `filter` sets"
    return axes.Axis(name, description, axes.one_of(PRESET, *values), (PRESET,), implied=True)


SEPARATE_FILTERS = (
    _separate_axis("mag_filter", "magnification", TEXEL_FILTERS),
    _separate_axis("min_filter", "minification", TEXEL_FILTERS),
    _separate_axis("mip_filter", "mip", MIP_FILTERS),
)


def _separate_filters(params: Params) -> dict[str, str]:
    return {axis.name: params[axis.name] for axis in SEPARATE_FILTERS if params.get(axis.name, PRESET) != PRESET}


class FilteringSuite(Suite):
    name = "filtering"
    description = "Nearest, bilinear, nearest-mip and trilinear lookups, with LOD bias and address modes"
    unit_of_work = UNIT_OF_WORK
    workload_version = 2
    textured = True
    axes = (
        axes.format_axis(("R8G8B8A8_SRGB", "BC1_RGB_SRGB"), ("R8G8B8A8_SRGB",)),
        axes.Axis("filter", "Texel and mip filtering", axes.one_of(*FILTERS), FILTERS, baseline="bilinear", label="{}"),
        axes.Axis(
            "scale",
            "Texels per pixel: under 1 magnifies",
            axes.number(1 / 64, 64),
            (MINIFIED, MAGNIFIED),
            condition=True,
        ),
        axes.Axis("bias", "The sampler's LOD bias", axes.number(-16, 16), (0, -1, 1), (0, -1)),
        axes.Axis("address", "What lies past the image's edge", axes.one_of(*ADDRESSES), ADDRESSES),
        STAGE,
        PRECISION,
        *SEPARATE_FILTERS,
    )
    metrics = (
        LOOKUP_RATE,
        Metric("cost_over_bilinear", "x", "lower", "Time relative to the same case with filter=bilinear", "time"),
    )
    subject = "filter"
    incidental_sizes = CALIBRATED_SIZES
    figures = (Dots("filtering-rate", "Sampling rate by filter", ("lookups_per_s",), ("filter",), ("stage",)),)
    sweeps = (
        Sweep(("format", "filter", "scale", "stage")),
        *(Sweep((axis, "format", "stage"), pinned={"filter": -1, "scale": 0}) for axis in ("bias", "address")),
    )
    findings = (
        Answer(
            "filter",
            ("On a minified texture, a trilinear lookup {trilinear vs bilinear} a bilinear one.",),
            at={"scale": MINIFIED},
            topic="Filtering",
        ),
    )
    card = (CardFigure("Trilinear lookup, time over bilinear", "filter", "trilinear", over="bilinear"),)
    specification = SAMPLING_SECTIONS
    trials = TRIALS

    def cases(self, values: Values, given: frozenset[str]) -> Iterable[Params]:
        for params in super().cases(values, given):
            # Separate filters change a trilinear sampler, unless the user names the filter to start from.
            if not _separate_filters(params) or "filter" in given or params["filter"] == "trilinear":
                yield params

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> SamplingWorkload:
        state = SamplerState(params["filter"], params["address"], params["bias"], 1, **_separate_filters(params))
        texture = drop_large_mips(bench.textures.encoded(params, LARGEST_SIDE))
        require_sampling(bench.gpu, texture.format, state.linear)
        scale, stage = params["scale"], params["stage"]
        gradients = footprint(scale, scale, 0, (texture.width, texture.height))
        walk = patch_walk(bench.gpu.info, gradients, log2(scale))
        image = upload_texture(scope, texture)
        return SamplingWorkload(
            scope, [image], lambda: [shared_texel_ranges(texture)], state, params, plain_mode(stage), walk
        )

    def relate(self, cases: Sequence[Case]) -> None:
        def bilinear(params: Params) -> Params:
            return params | {"filter": "bilinear"} | dict.fromkeys(_separate_filters(params), PRESET)

        set_costs(cases, "cost_over_bilinear", bilinear)


SUITE = FilteringSuite()
