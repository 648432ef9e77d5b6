"""The `passes` suite: what the design of a render pass costs."""

from collections.abc import Iterable, Sequence
from itertools import product
from types import MappingProxyType

from vkbench.errors import InputError
from vkbench.gpu.compression import COMPRESSION_CONTROL
from vkbench.gpu.device import Scope
from vkbench.gpu.needs import Need
from vkbench.gpu.resources import D16_UNORM, D32_SFLOAT, DEPTH_FORMATS
from vkbench.gpu.targets import MERGE_FEEDBACK
from vkbench.kit.axes import Axis, formats_among, one_of
from vkbench.kit.suite import Bench, Metrics, Params, Suite, Values, Workload, set_costs
from vkbench.patterns import matching
from vkbench.results.presentation import Answer, CardFigure, Dots
from vkbench.results.schema import Case, Metric, Value
from vkbench.suites.passes.designs import COLOR_TARGETS, DESIGNS, GBUFFERS, RGBA8, TARGETS, Design
from vkbench.suites.passes.frames import FORMAT_LIST
from vkbench.suites.passes.layers import CONTENTS
from vkbench.suites.passes.traffic import immediate_traffic, tile_traffic
from vkbench.suites.passes.trials import TRIALS
from vkbench.suites.passes.workload import PassesWorkload
from vkbench.workloads.multisample.axes import RESOLUTION, size_of
from vkbench.workloads.multisample.frame import depth_format
from vkbench.workloads.multisample.traffic import FRAMES_PER_SECOND, TILED_TRAFFIC, gb_per_s

EVERY_DESIGN = [design for designs in DESIGNS.values() for design in designs]
USUAL_DESIGNS = [each for each in EVERY_DESIGN if not each.startswith("fixed") or each in ("fixed-2bpc", "fixed-4bpc")]
QUICK_DESIGNS = [*(design for designs in DESIGNS.values() for design in designs[:2]), "mutable", "fixed-2bpc"]
QUICK_TARGETS = (RGBA8.name, D32_SFLOAT.name)
# The other axes that each experiment has, with their values unless the user gives any. None stands for the defaults.
OWN_AXES: dict[str, dict[str, Sequence[Value] | None]] = {
    "load": {"target": (RGBA8.name, D32_SFLOAT.name)},
    "store": {"target": (RGBA8.name, D32_SFLOAT.name)},
    "gbuffer": {"bits": None},
    "usage": {"target": (RGBA8.name,), "content": None},
    "target": {"target": None},
}


def _targets(axis: str, word: str) -> Sequence[Value]:
    """Parses a colour format as `msaa` does, or a depth format, whose name may be cut short as in d32 or d24."""
    depth_names = {format.name: format.name for format in DEPTH_FORMATS}
    depth_names |= {next(part for part in name.split("_") if part[0] == "D"): name for name in depth_names}
    depths = [depth_names[name] for name in matching(depth_names, word)]
    try:
        return [*formats_among(COLOR_TARGETS)(axis, word), *depths]
    except InputError:
        if depths:
            return depths
        raise InputError(f"{axis} must be among {', '.join(TARGETS)}, not {word!r}") from None


def _is_possible(design: Design) -> bool:
    """Depth cannot be blended, and its compression is not what the `usage` experiment is about."""
    return not design.tests_depth or (design.name != "blend" and design.experiment != "usage")


def _figure(experiment: str, title: str, *metrics: str, first: str) -> Dots:
    shown = ("time", TILED_TRAFFIC.name, *metrics)
    return Dots(f"passes-{experiment}", title, shown, (first, "design"), only={"experiment": (experiment,)})


def _answer(experiment: str, *sentences: str | tuple[str, ...], rank: int, **at: Value | tuple[Value, ...]) -> Answer:
    return Answer("design", sentences, at={"experiment": experiment, **at}, topic="Passes", rank=rank)


class PassesSuite(Suite):
    name = "passes"
    description = "Load and store operations, subpasses, framebuffer compression and the formats of attachments"
    unit_of_work = "one frame"
    units_per_second = FRAMES_PER_SECOND
    axes = (
        Axis("experiment", "The question that is asked", one_of(*DESIGNS), tuple(DESIGNS), condition=True, label="{}"),
        Axis(
            "target",
            "The format of the attachment under test",
            _targets,
            tuple(TARGETS),
            QUICK_TARGETS,
            condition=True,
            label="{}",
        ),
        Axis(
            "bits",
            "The bits per pixel of a G-buffer's colours",
            one_of(*GBUFFERS),
            tuple(GBUFFERS),
            (128,),
            condition=True,
            label="{} bits",
        ),
        Axis("content", "What the frame shows", one_of(*CONTENTS), CONTENTS, ("flat",), condition=True, label="{}"),
        Axis(
            "design",
            "One of an experiment's alternatives",
            one_of(*EVERY_DESIGN),
            USUAL_DESIGNS,
            QUICK_DESIGNS,
            label="{}",
        ),
        RESOLUTION,
    )
    metrics = (
        Metric("cost_over_first", "x", "lower", "Time relative to the experiment's first design", "time", True, True),
        TILED_TRAFFIC,
        Metric("model_immediate_gb_per_s", "GB/s", "lower", "The same on a GPU without tiles", needs_legend=True),
        Metric("attachment_bytes", "B", "lower", "Allocated for the attachments", "memory"),
        Metric("committed_bytes", "B", "lower", "Committed, if allocation is lazy", "memory", headline=False),
        Metric("compression", "", None, "The compression that the driver says it applied", needs_legend=True),
        Metric("merged", "", None, "Whether the driver says that it merged the subpasses", needs_legend=True),
        Metric("psnr_db", "dB", "higher", "Of a frame that is compressed at a fixed rate", "quality"),
    )
    needs = (COMPRESSION_CONTROL, MERGE_FEEDBACK, Need(extension=FORMAT_LIST))
    subject = "design"
    memory = ("committed_bytes",)
    traffic = TILED_TRAFFIC.name
    figures = (
        _figure("load", "Starting a render pass: loading against clearing", first="target"),
        _figure("store", "Ending a render pass: storing against discarding", first="target"),
        _figure("gbuffer", "A G-buffer: separate passes against subpasses", "committed_bytes", first="bits"),
        _figure("usage", "Usage and compression of an attachment", "attachment_bytes", "psnr_db", first="content"),
        _figure("target", "Formats of attachments, with and without blending", first="target"),
    )
    findings = (
        _answer("usage", "A flat frame with storage usage {storage vs plain} one without.", rank=1, content="flat"),
        _answer("usage", "A flat frame with a mutable format {mutable vs plain} one without.", rank=3, content="flat"),
        _answer(
            "gbuffer",
            "A G-buffer of {subpasses:bits} bits in subpasses {subpasses vs separate} one in separate passes.",
            rank=2,
            bits=(128, 64, 192),
        ),
        _answer(
            "load",
            "A pass that loads its colour {load vs clear} one that clears it.",
            "One after a clear command {clear-image vs clear} that.",
            rank=3,
            target=RGBA8.name,
        ),
        _answer(
            "store",
            "A pass that stores depth {store vs discard} one that discards it.",
            rank=3,
            target=(D32_SFLOAT.name, D16_UNORM.name),
        ),
        _answer(
            "usage",
            "At a fixed rate of {fixed-2bpc:compression}, a frame keeps {fixed-2bpc:psnr_db} "
            "in {fixed-2bpc:attachment_bytes vs plain} memory.",
            rank=2,
            content=("photo", "noise", "flat"),
        ),
        _answer(
            "target", "Blending in RGBA16F {blend vs opaque} drawing opaquely.", rank=3, target="R16G16B16A16_SFLOAT"
        ),
    )
    card = (
        CardFigure(
            "Storage usage, over none", "design", "storage", over="plain", at={"experiment": "usage", "content": "flat"}
        ),
    )
    specification = MappingProxyType(
        dict.fromkeys(("frame", "depth", "attachment"), "Render Pass: Render Pass Load and Store Operations; Blending")
        | {"compression": "Resource Creation: VkImageCompressionControlEXT"}
        | {"merging": "Render Pass: VkSubpassMergeStatusEXT"}
    )
    trials = TRIALS

    def cases(self, values: Values, given: frozenset[str]) -> Iterable[Params]:
        cases = []
        for experiment in map(str, values["experiment"]):
            own = {
                axis: held if held and axis not in given else values[axis]
                for axis, held in OWN_AXES[experiment].items()
            }
            own |= {"design": [each for each in values["design"] if each in DESIGNS[experiment]]}
            own |= {"resolution": values["resolution"]}
            cases += [
                {"experiment": experiment, **dict(zip(own, each, strict=True))} for each in product(*own.values())
            ]
        if not (cases := [params for params in cases if _is_possible(Design.of(params))]):
            raise InputError("no experiment of passes has such a design with such a target; --list shows the cases")
        return cases

    def host_metrics(self, bench: Bench, params: Params) -> Metrics:
        design, (width, height) = Design.of(params), size_of(bench, params)
        immediate = immediate_traffic(design, depth_format(bench.gpu.info).block_bytes)
        return {
            TILED_TRAFFIC.name: gb_per_s(width * height * sum(tile_traffic(design))),
            "model_immediate_gb_per_s": gb_per_s(round(width * height * immediate)),
        }

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        return PassesWorkload(bench, scope, Design.of(params), params.get("content", "noise"), size_of(bench, params))

    def relate(self, cases: Sequence[Case]) -> None:
        set_costs(cases, "cost_over_first", lambda params: params | {"design": DESIGNS[params["experiment"]][0]})


SUITE = PassesSuite()
