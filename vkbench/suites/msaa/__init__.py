"""The `msaa` suite: what each sample count and each way to resolve costs."""

from collections.abc import Iterable, Mapping, Sequence

from vkbench.gpu.device import Scope
from vkbench.gpu.needs import Need
from vkbench.kit.axes import Axis, Sweep, formats_among, one_of
from vkbench.kit.suite import Bench, Metrics, Params, Suite, Workload, set_costs
from vkbench.results.presentation import Answer, CardFigure, Dots, Lines
from vkbench.results.schema import Case, Metric, Value
from vkbench.suites.msaa.pattern import EDGES
from vkbench.suites.msaa.trials import TRIALS
from vkbench.suites.msaa.workload import BASELINE, MsaaWorkload
from vkbench.texture.formats import FORMATS
from vkbench.workloads.multisample.axes import RESOLUTION, RESOLVE, SAMPLES, size_of, with_resolves
from vkbench.workloads.multisample.frame import FRAME_NEEDS, depth_format
from vkbench.workloads.multisample.sections import MULTISAMPLE_SECTIONS
from vkbench.workloads.multisample.traffic import FRAMES_PER_SECOND, TILED_TRAFFIC, gb_per_s, modelled_bytes

TARGETS = (
    "R8G8B8A8_UNORM",
    "R8G8B8A8_SRGB",
    "A2B10G10R10_UNORM_PACK32",
    "B10G11R11_UFLOAT_PACK32",
    "R16G16B16A16_SFLOAT",
)
SHADINGS = ("pixel", "sample", "alpha-to-coverage")
DEPTH_RESOLVES = ("none", "sample-zero", "min", "max", "average")
NEGATIVE_RESOLVE = (
    "resolve is below zero: this frame was quicker than one that stores its samples unresolved, which is noise if the "
    "interval includes zero"
)

SWEEPS = (
    Sweep(("samples", "resolve")),
    Sweep(("target", "resolve"), {"samples": (1, 4)}),
    Sweep(("edges",), {"samples": (1, 4)}),
    Sweep(("shading",), {"samples": (1, 4)}),
    Sweep(("depth_resolve",), {"samples": (4,)}),
)


class MsaaSuite(Suite):
    name = "msaa"
    description = "Sample counts and ways to resolve, on depth-tested triangles with many edges"
    workload_version = 2
    unit_of_work = "one frame"
    units_per_second = FRAMES_PER_SECOND
    axes = (
        SAMPLES,
        RESOLVE,
        Axis("target", "The colour attachment's format", formats_among(TARGETS), TARGETS, TARGETS[:1], label="{}"),
        RESOLUTION,
        Axis(
            "edges", "How much of the frame is edges", one_of(*EDGES), ("dense", "sparse"), ("dense",), condition=True
        ),
        Axis("shading", "Per pixel, per sample, or with a cut-out fence in front", one_of(*SHADINGS), SHADINGS),
        Axis("depth_resolve", "How depth is resolved", one_of(*DEPTH_RESOLVES), DEPTH_RESOLVES, DEPTH_RESOLVES[:2]),
    )
    metrics = (
        Metric("frame_ms", "ms", "lower", "Clear, draw and resolve", "time", headline=False),
        Metric(
            "resolve_ms",
            "ms",
            "lower",
            f"The frame's time less that of {BASELINE}",
            "time",
            needs_legend=True,
            interval=("resolve_low_ms", "resolve_high_ms"),
            if_negative=NEGATIVE_RESOLVE,
        ),
        Metric("resolve_low_ms", "ms", None, "The low end of the 95% interval of resolve_ms", "time", headline=False),
        Metric("resolve_high_ms", "ms", None, "The high end of that interval", "time", headline=False),
        Metric("baseline", "", None, "What resolve_ms is measured from", headline=False),
        Metric("cost_over_1x", "x", "lower", "Time relative to the same frame with one sample", "time"),
        Metric("attachment_bytes", "bytes", "lower", "Allocated for colour, depth and the resolved frame", "memory"),
        Metric("committed_bytes", "bytes", "lower", "Committed, if allocation is lazy", "memory", headline=False),
        TILED_TRAFFIC,
        Metric(
            "model_immediate_gb_per_s",
            "GB/s",
            "lower",
            "The same modelled traffic on a GPU that renders straight to memory",
            needs_legend=True,
        ),
        Metric("srgb_mean", "", None, "Whether sRGB samples were averaged as linear light or encoded", headline=False),
    )
    sweeps = SWEEPS
    needs = (*FRAME_NEEDS, Need("sampleRateShading"))
    subject = "samples"
    memory = ("attachment_bytes",)
    figures = (
        Lines(
            "msaa-samples",
            "MSAA: time by sample count and resolve path",
            "samples",
            dashed="resolve",
            common_start={"resolve": "none"},
        ),
        Dots(
            "msaa-cases",
            "MSAA: time and memory of each case",
            ("time", "resolve_ms", "attachment_bytes"),
            ("samples", "resolve"),
        ),
    )
    findings = (
        Answer(
            "samples",
            (
                (
                    "With {base:edges} edges, a frame with 4x {4 vs 1} one without.",
                    "With {base:edges} edges, a frame with {last} {last vs 1} one without.",
                ),
                "It needs {4:attachment_bytes vs 1} memory.",
            ),
            topic="MSAA",
            section="decision",
            rank=3,
        ),
        Answer(
            "resolve",
            (
                (
                    "By frame time at {last:samples}x in {last:target}, {fastest} ties with {ties}.",
                    "By frame time at {last:samples}x in {last:target}, the {fastest} resolve is the fastest.",
                ),
                (
                    "{if subpass slower fastest}A frame with subpass {subpass vs fastest} one with {fastest}.",
                    "{if subpass slower shader}A frame with subpass {subpass vs shader} one with shader.",
                    "{if slowest slower fastest}A frame with {slowest} {slowest vs fastest} one with {fastest}.",
                ),
                (
                    "{if fastest is subpass}Resolve in the subpass.",
                    "{if fastest faster subpass}Use {fastest} on this device.",
                ),
            ),
            # The tone-mapped resolve draws another picture, so it is no rival.
            at={"samples": (4, 8, 2, 16), "resolve": ("subpass", "subpass-store", "command", "shader")},
            per="target",
            topic="Resolve",
            section="decision",
        ),
        Answer(
            "resolve",
            ("{if fastest:resolve_ms}The resolve column leaves out the drawing, so it can rank them otherwise.",),
            at={"samples": (4, 8, 2, 16)},
            topic="Resolve",
            section="decision",
            rank=3,
        ),
    )
    card = (
        CardFigure(
            "4x resolve by command, frame time over subpass", "resolve", "command", over="subpass", at={"samples": 4}
        ),
    )
    traffic = TILED_TRAFFIC.name
    specification = MULTISAMPLE_SECTIONS
    trials = TRIALS

    def cases(self, values: Mapping[str, Sequence[Value]], given: frozenset[str]) -> Iterable[Params]:
        return with_resolves(super().cases(values, given), values)

    def host_metrics(self, bench: Bench, params: Params) -> Metrics:
        width, height = size_of(bench, params)
        tiled, immediate = modelled_bytes(
            width * height,
            FORMATS[params["target"]].block_bytes,
            depth_format(bench.gpu.info).block_bytes,
            params["samples"],
            params["resolve"],
            params["depth_resolve"] != "none",
        )
        return {TILED_TRAFFIC.name: gb_per_s(tiled), "model_immediate_gb_per_s": gb_per_s(immediate)}

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        return MsaaWorkload(bench, scope, params)

    def relate(self, cases: Sequence[Case]) -> None:
        single = {"samples": 1, "resolve": "none", "depth_resolve": "none"}
        set_costs(cases, "cost_over_1x", lambda params: params | single)


SUITE = MsaaSuite()
