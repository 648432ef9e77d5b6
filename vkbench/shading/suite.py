"""The `shader` suite, which is made anew for each set of a user's shader files."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from vkbench.cache import digest
from vkbench.errors import InputError, argument
from vkbench.gpu.device import Scope
from vkbench.kit.axes import Axis, one_of
from vkbench.kit.suite import Bench, Params, Sampled, Suite
from vkbench.results.presentation import Dots, PictureKey
from vkbench.results.schema import Case, Metric, Value
from vkbench.shading.axes import constant_axis, frame_axes, free_constants
from vkbench.shading.compiling.defines import values_in
from vkbench.shading.inputs.formats import AS_GIVEN
from vkbench.shading.inputs.inputs import Inputs
from vkbench.shading.inputs.values import flattened, read_values
from vkbench.shading.inputs.view import VIEWS
from vkbench.shading.merging import merged
from vkbench.shading.spirv_needs import UNDECLARED_NEEDS, needs_of
from vkbench.shading.variants import variants_of
from vkbench.shading.verdict import compare_with_first
from vkbench.shading.workload import ShaderWorkload
from vkbench.shading.written import fingerprint
from vkbench.texture.sampler_state import ADDRESSES, FILTERS
from vkbench.workloads.sampling.axes import DEGREES

if TYPE_CHECKING:
    from vkbench.shading.reference import Reference

MERGES = ("off", "on")


class ShaderSuite(Suite):
    name = "shader"
    description = "Your own shader variants and effects, each against the first"
    workload_version = 3
    unit_of_work = "one frame"
    subject = "variant"
    findings = ()
    picture_keys = MappingProxyType(
        {"difference": PictureKey("Black is the same as the first variant, and white is the largest difference")}
    )
    conclusion = "summary"
    metrics = (
        Metric("time_ratio", "x", "lower", "The time over the first variant's, from samples taken in turns", "time"),
        Metric("time_ratio_low", "x", None, "The low end of the ratio's 95% interval", "time", headline=False),
        Metric("time_ratio_high", "x", None, "The high end of the ratio's 95% interval", "time", headline=False),
        Metric("verdict", description="Against the first variant: same, faster, slower or inconclusive"),
        Metric("max_difference", "", "lower", "The largest difference from the first variant's outputs"),
        Metric("psnr_db", "dB", "higher", "Against the first variant, in the output that differs most"),
        Metric("differing_pixels", "", "lower", "The pixels that differ from the first variant's", headline=False),
        Metric("nans", "", "lower", "The pixels or elements to which the shader wrote a NaN"),
        Metric("never_written", "", "lower", "The pixels or elements that the shader did not write"),
        Metric("intermediate_bytes", "B", "lower", "The memory of the images between an effect's passes", "memory"),
        Metric("formats", description="The format of each texture", headline=False),
        Metric("summary", description="The comparison with the first variant", headline=False),
    )
    figures = (
        Dots("shader", "Each variant's time and difference", ("time", "time_ratio", "max_difference"), ("variant",)),
    )

    def __init__(
        self,
        files: Sequence[Path],
        bind: Mapping[str, Any],
        values: Mapping[str, Any],
        defines: Mapping[str, Any],
        reference: Any = None,
        groups: Any = None,
        include: Sequence[Path] = (),
        value_files: Sequence[Path] = (),
    ) -> None:
        if not files:
            raise InputError("give at least one shader file")
        macros = {name: values_in(each) for name, each in defines.items()}
        variants = variants_of(files, macros, include)
        self._variants = {variant.name: variant for variant in variants}
        self._shared_defines = [f"{name}={words[0]}" for name, words in macros.items() if len(words) == 1]
        """The defines that tell no variants apart, which the conclusion leaves out of their names."""
        steps = [step for variant in variants for step in variant.steps]
        values = {name: value for file in value_files for name, value in read_values(file).items()} | flattened(values)
        constants = free_constants(steps, values)
        fields = {
            field.name
            for step in steps
            for each in (*step.resources, *step.push_constants)
            for field in each.block.fields
        }
        uniforms = {name: value for name, value in values.items() if name in fields or name not in constants}
        # With no steps there are no names to check, and every case reports its own problem.
        self._inputs = inputs = Inputs(variants, bind, uniforms, groups) if steps else Inputs([], {}, {})
        if groups is not None and steps and all(step.module.stage == "fragment" for step in steps):
            raise InputError(f"{argument('groups')} sizes the dispatch of a compute shader: give one, or leave it out")
        chosen = {each.name: each.effect.reference if reference is None else reference for each in variants}
        self._references = _loaded({name: given for name, given in chosen.items() if given is not None})
        self.input_files = [
            *(file for each in variants for file in each.files),
            *(file for each in self._references.values() for file in each.files),
            *inputs.contents.files,
            *value_files,
        ]
        self.sources, self.notes = inputs.contents.sources, inputs.notes
        modules = [shader.module for step in steps for shader in step.shaders]
        self.needs = (*UNDECLARED_NEEDS, *(need for module in modules for need in needs_of(module)))
        self._mergeable = {
            (each.name, view)
            for each in variants
            for view in VIEWS
            if len(merged(each.steps, inputs.values, view)[1]) < len(each.steps)
        }
        if names := [name for name in self._variants if (name, VIEWS[0]) in self._mergeable]:
            self.notes = [*self.notes, f"the axis merge=off,on compares {', '.join(names)} with and without subpasses"]
        self.axes = (
            Axis(
                "variant", "The shader's file and defines", one_of(*self._variants), tuple(self._variants), label="{}"
            ),
            *(constant_axis(name, each, values.get(name), len(variants) > 1) for name, each in constants.items()),
            *self._texture_axes(),
            *frame_axes([each.steps[-1] for each in variants if each.steps], steps),
            *self._merge_axes(),
        )
        self.inputs_sha256 = digest(
            [
                *(part for variant in variants for part in variant.identity),
                *values,
                *(str(np.asarray(value, object).tolist()) for value in values.values()),
                *inputs.contents.arrays.values(),
                *(each.source for each in self._references.values()),
                groups,
            ]
        )
        self._compared = ["variant", *(constants if len(variants) == 1 else ())]
        """The axes along which cases are compared. A single shader's constants are its variants."""
        self._compared += [axis.name for axis in self._merge_axes()]
        self._values_seen: dict[str, set[Value]] = {}
        """The values in every job so far, since one run may be listed in several parts."""

    def _texture_axes(self) -> Iterable[Axis]:
        contents = self._inputs.contents
        if not contents.sampled and not any(step.links for each in self._variants.values() for step in each.steps):
            return
        parse = self._inputs.formats.parse
        yield Axis("format", "The format of the textures that it suits", parse, (AS_GIVEN,), condition=True)
        for name in contents.sampled:
            yield Axis(f"format.{name}", f"The format of {name}", parse, (AS_GIVEN,), condition=True, implied=True)
        yield Axis("filter", "The sampler's filter", one_of(*FILTERS), ("trilinear",), condition=True)
        yield Axis("anisotropy", "The sampler's maxAnisotropy", one_of(*DEGREES), (1,), condition=True)
        yield Axis(
            "address", "The sampler's address mode", one_of(*ADDRESSES), ("repeat",), condition=True, implied=True
        )

    def _merge_axes(self) -> Iterable[Axis]:
        if any(len(each.steps) > 1 for each in self._variants.values()):
            description = "Whether the passes that read only their own pixel are subpasses"
            yield Axis("merge", description, self._parse_merge, MERGES[:1], implied=True)

    def _parse_merge(self, axis: str, word: str) -> Sequence[Value]:
        values = one_of(*MERGES)(axis, word)
        if "on" in values and not self._mergeable:
            raise InputError("no pass can be merged: read the pass before it only at its own pixel, or by subpassLoad")
        return values

    def cases(self, values: Mapping[str, Sequence[Value]], given: frozenset[str]) -> Iterable[Params]:
        """Each group's cases together, with its first variant first."""
        values = dict(values)
        if "view" in values and "view" not in given and any(degree != 1 for degree in values.get("anisotropy", ())):
            values["view"] = ["floor"]
        order = [*(axis for axis in values if axis not in self._compared), *self._compared]
        for axis in order:
            self._values_seen.setdefault(axis, set()).update(values[axis])
        for combination in product(*(values[axis] for axis in order)):
            params: Params = dict(zip(order, combination, strict=True))
            if params.get("anisotropy", 1) > 1 and params["filter"] in ("nearest", "bilinear"):
                if not {"nearest-mip", "trilinear"} & set(values["filter"]) and 1 not in values["anisotropy"]:
                    raise InputError("anisotropy needs a filter with mips: nearest-mip or trilinear")
                continue
            if params.get("merge") == "on" and (params["variant"], params["view"]) not in self._mergeable:
                params["merge"] = "off"
            yield params

    def group(self, params: Params) -> Hashable:
        return tuple((axis, value) for axis, value in params.items() if axis not in self._compared)

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> ShaderWorkload:
        variant = self._variants[params["variant"]]
        return ShaderWorkload(bench, scope, variant, params, self._inputs, self._references.get(variant.name))

    def _record_identity(self, case: Case, workload: ShaderWorkload) -> None:
        """Keep what a later run needs to tell whether it does the same work, and draws the same picture."""
        variant, is_resolved = self._variants[str(case.params["variant"])], workload.staged.samples != 1
        case.inputs, case.code_sha256 = workload.inputs, digest(variant.identity)
        case.outputs = {name: fingerprint(each, is_resolved) for name, each in workload.written.items()}

    def relate_group(self, members: Sequence[Sampled]) -> None:
        for member in members:
            if isinstance(member.workload, ShaderWorkload):
                self._record_identity(member.case, member.workload)
        varying = [axis for axis, values in self._values_seen.items() if len(values) > 1]

        def name_of(params: Mapping[str, Value]) -> str:
            constants = (f"{axis}={params[axis]}" for axis in self._compared[1:] if axis in varying and axis != "merge")
            name = str(params["variant"])
            for define in self._shared_defines:
                name = f"{name} ".replace(f" {define} ", " ").removesuffix(" ")
            return " ".join([name, *constants, *(["merged"] if params.get("merge") == "on" else [])])

        params = members[0].case.params
        conditions = ", ".join(f"{axis}={params[axis]}" for axis in varying if axis not in self._compared)
        names = [name_of(member.case.params) for member in members]
        compare_with_first(members, names, f"{conditions}: " if conditions else "")


def _loaded(references: Mapping[str, Any]) -> dict[str, "Reference"]:
    if not references:
        return {}
    from vkbench.shading.reference import load_reference  # It loads numba, which takes a quarter of a quick run.

    load = cache(load_reference)
    return {name: load(given) for name, given in references.items()}
