"""What cube, 3D, shadow, gather and unfiltered lookups cost beside a plain bilinear one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from types import MappingProxyType

from vkbench.errors import InputError
from vkbench.gpu.device import Scope
from vkbench.gpu.needs import Need
from vkbench.kit import axes
from vkbench.kit.suite import Bench, Params, Suite, Values
from vkbench.results.presentation import Answer, Dots, Flagged
from vkbench.results.schema import TIMED, Case, Metric, Value
from vkbench.suites.lookups import stacks
from vkbench.suites.lookups.kinds import DEPTH_FORMATS, GATHER_EXTENDED, KINDS, MIN_MAX
from vkbench.suites.lookups.trials import TRIALS
from vkbench.suites.lookups.workload import LookupsWorkload
from vkbench.texture.formats import FORMATS
from vkbench.texture.sources.source import Source
from vkbench.workloads.sampling.axes import STAGE
from vkbench.workloads.sampling.sections import LOOKUP_CHECKS, SAMPLING_SECTIONS
from vkbench.workloads.sampling.walks import CALIBRATED_SIZES, LOOKUP_RATE, UNIT_OF_WORK

PLAIN_FORMAT = "R8G8B8A8_UNORM"
# The default formats of the kinds that do not filter colour. A device with min-max reduction has it for R16_SFLOAT.
DEFAULT_FORMATS = {"gather": [PLAIN_FORMAT], "load": [PLAIN_FORMAT], "reduce": ["R16_SFLOAT"]}
SECTIONS = (
    "Image Operations: Cube Map Face Selection, Cube Map Edge Handling, Depth Compare Operation, Texel Gathering and "
    "Texel Filtering, as the kind of lookup applies them"
)
QUICK_KINDS = ("2d", "array", "cube", "3d", "shadow", "gather", "fetch", "min-max")


def _format_names(axis: str, word: str) -> Sequence[Value]:
    depth = [name for name in DEPTH_FORMATS if word.upper().removeprefix("VK_FORMAT_") in (name, name[:3])]
    return depth or axes.format_names(axis, word)


class LookupsSuite(Suite):
    name = "lookups"
    description = "Array, cube, 3D, shadow, gather, min-max and unfiltered lookups, beside plain 2D bilinear"
    unit_of_work = UNIT_OF_WORK
    workload_version = 2
    textured = takes_any_shape = True
    axes = (
        axes.Axis("kind", "The kind of lookup", axes.one_of(*KINDS), tuple(KINDS), QUICK_KINDS, label="{}"),
        axes.Axis(
            "format",
            "The texture's format; a shadow map's is D16_UNORM or D32_SFLOAT",
            _format_names,
            (PLAIN_FORMAT, "BC7_SRGB", "ASTC_6x6_SRGB"),
            (PLAIN_FORMAT,),
            condition=True,
            label="{}",
        ),
        axes.Axis(
            "filter",
            "Whether a filtered lookup reads one level or blends two",
            axes.one_of("bilinear", "trilinear"),
            ("bilinear", "trilinear"),
            ("bilinear",),
            label="{}",
        ),
        axes.Axis("reduction", "What min-max returns", axes.one_of("min", "max"), ("min", "max"), ("min",), label="{}"),
        replace(STAGE, quick=("compute",)),
    )
    metrics = (
        LOOKUP_RATE,
        Metric(
            "cost_over_2d",
            "x",
            "lower",
            f"Time relative to 2D bilinear in the same format and stage, or for a shadow map in {PLAIN_FORMAT}",
            "time",
            needs_legend=True,
        ),
        Metric(
            "needs_draw", "", None, "Compute shaders read wrong seams until a draw has bound the cube", headline=False
        ),
    )
    subject = "kind"
    incidental_sizes = CALIBRATED_SIZES
    needs = (Need("imageCubeArray"), Need(GATHER_EXTENDED), Need(extension=MIN_MAX))
    figures = (Dots("lookups-cost", "Cost of each kind of lookup", ("cost_over_2d", "time"), ("kind",), ("stage",)),)
    findings = (
        Answer("kind", ("A 3D lookup {3d vs 2d} a 2D one.",), topic="Lookups"),
        Answer("kind", ("A cube lookup {cube vs 2d} a 2D one.",), topic="Lookups", rank=2),
        Answer("kind", ("A texel fetch {fetch vs 2d} a bilinear lookup.",), topic="Lookups", rank=3),
        Answer("kind", ("A gather {gather vs 2d} a bilinear lookup.",), topic="Lookups", rank=3),
        Flagged(
            "kind",
            "needs_draw",
            "Compute shaders read wrong seams from a new {} until a draw has bound it.",
            topic="Driver bug",
            section="problem",
        ),
    )
    specification = MappingProxyType(
        SAMPLING_SECTIONS
        | dict.fromkeys(LOOKUP_CHECKS, SECTIONS)
        | {"percentage-closer filter": "Image Operations: Depth Compare Operation"}
    )
    trials = TRIALS

    def values_for(self, source: Source, values: Values, given: frozenset[str]) -> Values:
        if source.shape == "2d" or not source.stack:
            return values
        chosen: dict[str, Sequence[Value]] = {"kind": ["2d", source.shape], "format": [source.stack.format.name]}
        if len(source.stack.levels) == 1:
            chosen["filter"] = ["bilinear"]
        return {**values, **{axis: each for axis, each in chosen.items() if axis not in given}}

    def cases(self, values: Values, given: frozenset[str]) -> Iterator[Params]:
        depths = [name for name in values["format"] if name in DEPTH_FORMATS]
        colours = [name for name in values["format"] if name not in DEPTH_FORMATS]
        if not colours and "shadow" not in values["kind"]:
            raise InputError(f"{depths[0]} is a format for kind=shadow only")
        for stage, kind in product(values["stage"], values["kind"]):
            operation = KINDS[str(kind)].operation
            formats: Sequence[Value] = colours if "format" in given else DEFAULT_FORMATS.get(operation, colours)
            if operation == "compare":
                formats = depths or list(DEPTH_FORMATS)
            option = {"filter": "filter", "reduce": "reduction"}.get(operation)
            for format in formats:
                if "kind" not in given and colours:
                    yield _baseline({"format": format, "stage": stage})
                for setting in [{option: value} for value in values[option]] if option else [{}]:
                    yield {"kind": kind, "format": format, **setting, "stage": stage}

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> LookupsWorkload:
        kind, name = KINDS[params["kind"]], params["format"]
        if name in DEPTH_FORMATS:
            return LookupsWorkload(scope, stacks.noise("2d", FORMATS[DEPTH_FORMATS[name][1]], stacks.SIDE), params)
        source, format, effort = bench.textures.source(params), FORMATS[name], bench.textures.effort
        if source.shape != "2d" and params["kind"] in ("2d", source.shape):
            stack = stacks.own_stack(source, format, effort)
            return LookupsWorkload(scope, stack.first() if kind.shape == "2d" else stack, params)
        return LookupsWorkload(scope, stacks.parts_of(source, kind.shape, format, effort), params)

    def relate(self, cases: Sequence[Case]) -> None:
        timed = [(case, case.time.median_ns) for case in cases if case.status in TIMED and case.time]
        for case in cases:
            case.metrics.pop("cost_over_2d", None)
        for case, time in timed:
            wanted, texture = _baseline(case.params).items(), case.params.get("texture")
            bases = (
                base_time
                for base, base_time in timed
                if wanted <= base.params.items() and texture in (None, base.params.get("texture"))
            )
            if base_time := next(bases, None):
                case.metrics["cost_over_2d"] = time / base_time


def _baseline(params: Params) -> Params:
    format = PLAIN_FORMAT if params["format"] in DEPTH_FORMATS else params["format"]
    return {"kind": "2d", "format": format, "filter": "bilinear", "stage": params["stage"]}


SUITE = LookupsSuite()
