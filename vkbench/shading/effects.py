"""An effect as the steps that it runs, each linked to the earlier steps that it reads. A lone shader is one step."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import floor, ldexp, log2
from typing import NamedTuple

import numpy as np

from vkbench.errors import CaseError, InputError, unknown
from vkbench.gpu.pipelines import Spirv
from vkbench.shading.compiling.compiler import Compiled
from vkbench.shading.effect_file import PassEntry, pass_named_in
from vkbench.shading.spirv import Module, reflect
from vkbench.shading.spirv.module import BUFFERS, PICTURED, Resource
from vkbench.shading.spirv.patches import without_unused_inputs
from vkbench.shading.spirv.words import BuiltIn
from vkbench.texture.formats import Format, match_formats

DEPTH = "depth"
BUFFER_ADDRESSES = 5347
SELECTION = re.compile(r"(?:\[(\d{1,3})\])?(?:\.(.+))?")

Size = tuple[int, int]


class Shader(NamedTuple):
    name: str
    compiled: Compiled
    module: Module

    def with_code(self, code: bytes) -> "Shader":
        return self if code == self.module.code else self._replace(module=reflect(code))

    def spirv(self, constants: Mapping[str, np.generic], push_bytes: int) -> Spirv:
        """The shader for a pipeline, with the values of those of the specialization constants that it has."""
        module = self.module
        values = {each.number: constants.get(name, each.default) for name, each in module.constants.items()}
        packed = tuple(
            (at, (each.astype("u4") if each.dtype == bool else each).tobytes()) for at, each in values.items()
        )
        return Spirv(self.name, module.code, module.entry_point, packed, push_bytes, self.compiled.source)


class Link(NamedTuple):
    """One output of an earlier step."""

    step: int
    output: str


@dataclass(frozen=True, eq=False)
class Step:
    """One draw or dispatch: a pass, or one repeat of it."""

    name: str
    entry: PassEntry
    shader: Shader
    vertex: Shader | None
    halvings: int = 0
    links: Mapping[str, Link] = field(default_factory=dict)
    """What the step reads of earlier ones, by the name of the resource."""
    formats: Mapping[str, Format] = field(default_factory=dict)
    """The formats that the effect gives to outputs."""

    @property
    def module(self) -> Module:
        return self.shader.module

    @property
    def shaders(self) -> list[Shader]:
        return [self.shader, self.vertex] if self.vertex else [self.shader]

    @property
    def resources(self) -> list[Resource]:
        """The descriptors of both stages, in the order of their bindings."""
        return [resource for shader in self.shaders for resource in shader.module.resources]

    @property
    def push_constants(self) -> list[Resource]:
        return [shader.module.push_constants for shader in self.shaders if shader.module.push_constants]

    @property
    def writes_depth(self) -> bool:
        return BuiltIn.FRAG_DEPTH in self.module.built_ins

    @property
    def outputs(self) -> list[str]:
        names = [each.variable for each in self.module.attachments]
        names += [each.name for each in self.resources if each.is_written]
        return [*names, DEPTH] if self.module.stage == "fragment" else names

    @property
    def share(self) -> float:
        """The size of its outputs over the frame's."""
        return self.entry.scale / 2**self.halvings

    def size(self, frame: Size) -> Size:
        """Halving rounds down, as for mips. Steps of one share get one size, whether by scale or in a chain."""
        halvings = max(floor(-log2(self.share)), 0)
        width, height = (max(round(side * ldexp(self.share, halvings)) >> halvings, 1) for side in frame)
        return width, height

    def specialized(self, constants: Mapping[str, np.generic]) -> "Step":
        """The step with the array lengths and the work group's size that these specialization constants give."""
        if not constants:
            return self
        shader = self.shader._replace(module=reflect(self.module.code, constants))
        vertex = self.vertex and self.vertex._replace(
            module=reflect(self.vertex.module.code, constants, len(self.module.resources))
        )
        return replace(self, shader=shader, vertex=vertex)


def steps_of(passes: Sequence[tuple[PassEntry, Shader, Shader | None]]) -> list[Step]:
    """Raises InputError for a name that does not exist, and CaseError for shaders that vkbench cannot run."""
    steps: list[Step] = []
    for entry, shader, vertex in passes:
        step = Step(entry.name, entry, *_linked(shader, vertex))
        _refuse_what_cannot_run(step)
        try:
            if step.module.stage == "fragment" and (entry.groups is not None or entry.tile):
                raise InputError("groups and tile size the dispatch of a compute shader: leave them out, or use scale")
            step = replace(step, formats=formats_of(step))
            for repeat in range(entry.repeat):
                halvings = {"down": repeat, "up": entry.repeat - 1 - repeat, None: 0}[entry.chain]
                sized = replace(
                    step, name=entry.name if entry.repeat == 1 else f"{entry.name}[{repeat}]", halvings=halvings
                )
                steps.append(replace(sized, links=dict(_links(sized, repeat, steps))))
        except InputError as error:
            raise InputError(f"pass {entry.name}: {error}") from None
    return steps


def _linked(shader: Shader, vertex: Shader | None) -> tuple[Shader, Shader | None]:
    """The two stages with one numbering of descriptors, and with the locations that OpenGL would match by name."""
    if not vertex:
        return shader, None
    if (vertex.module.stage, shader.module.stage) != ("vertex", "fragment"):
        raise InputError(f"{vertex.name} and {shader.name} must be a vertex and a fragment shader: give such a pair")
    shader = shader.with_code(without_unused_inputs(shader.module.code))
    outputs = {each.name: each.location for each in vertex.module.outputs}
    if shader.compiled.links_by_name or vertex.compiled.links_by_name:
        words = np.frombuffer(shader.module.code, "<u4").copy()
        for each in shader.module.inputs:
            if each.location_word and outputs.get(each.name) is not None:
                words[each.location_word] = outputs[each.name]
        shader = shader.with_code(words.tobytes())
    written = {varying.location for each in vertex.module.outputs for varying in each.varyings}
    if missing := [each.name for each in shader.module.varyings if each.location not in written]:
        raise CaseError(f"{vertex.name} has no output for {missing[0]}: add one, or leave the vertex shader out")
    return shader, vertex._replace(module=reflect(vertex.module.code, None, len(shader.module.resources)))


def _refuse_what_cannot_run(step: Step) -> None:
    module, only_compile = step.module, "use `vkbench compile` for its compiler statistics"
    if module.stage == "vertex":
        raise InputError(f"{step.shader.name} is a vertex shader: give it together with a fragment shader")
    if module.has_second_blend_source:
        raise CaseError("it has a second blend source, which cannot be compared: give that a location of its own")
    if any(BUFFER_ADDRESSES in each.module.capabilities for each in step.shaders):
        raise CaseError(f"it reaches buffers by their addresses: bind them as storage buffers, or {only_compile}")
    places = [(varying.location, each.component) for each in module.inputs for varying in each.varyings]
    if len(set(places)) < len(places):
        raise CaseError("two of its inputs have one location: give every input a location of its own")
    for each in step.resources:
        if each.binding == "acceleration structure":
            raise CaseError(f"it traces rays through {each.name}, and vkbench builds no scene for them: {only_compile}")
        if each.binding == "image" and (each.is_multisampled or (each.is_written and each.shape.startswith("cube"))):
            raise CaseError(f"vkbench cannot make a storage image like {each.name}: declare it as an image2D")
    if module.stage == "compute" and not step.outputs:
        raise CaseError("it writes no storage image or buffer, so a driver may skip all of it: store its result in one")


def formats_of(step: Step) -> dict[str, Format]:
    given = step.entry.format
    images = [each.name for each in step.resources if each.is_written and each.binding == "image"]
    outputs = [*(each.variable for each in step.module.attachments), *images]
    if isinstance(given, list):
        if len(given) != len(outputs):
            raise InputError(f"give one format, or one for each of its outputs: {', '.join(outputs)}")
        given = dict(zip(outputs, given, strict=True))
    words = dict.fromkeys(outputs, given) if isinstance(given, str) else given or {}
    formats = {_output_named(step, name): match_formats(word)[0] for name, word in words.items()}
    if compressed := [format.name for format in formats.values() if format.compressed]:
        raise InputError(f"no pass can write {compressed[0]}: give an uncompressed format, such as rgba16f")
    return formats


def _output_named(step: Step, name: str) -> str:
    """The output for its name in the shader, or for its location."""
    aliases = {str(each.location): each.variable for each in step.module.attachments}
    aliases |= {alias: each.name for each in step.resources if each.is_written for alias in each.names}
    aliases |= {each.rpartition(".")[2]: each for each in step.outputs} | {each: each for each in step.outputs}
    if name not in aliases:
        raise unknown(f"output of {step.entry.name}", name, step.outputs)
    return aliases[name]


def _links(step: Step, repeat: int, earlier: Sequence[Step]) -> Iterator[tuple[str, Link]]:
    entry, passes = step.entry, [each.entry.name for each in earlier]
    inputs = {name: each for each in step.resources if each.binding in (*PICTURED, *BUFFERS) for name in each.names}
    fed = _fed_input(step, inputs) if entry.repeat > 1 else None
    for name, given in entry.bind.items():
        if name not in inputs:
            raise unknown(f"input of {step.shader.name}", name, inputs)
        if source := pass_named_in(given, passes):
            link = _link(step, given.removeprefix(source), source, earlier, inputs[name] is fed)
            _check_kind(inputs[name], step, earlier[link.step], link.output)
            yield inputs[name].name, link
    if fed and repeat:
        _check_kind(fed, step, earlier[-1], step.outputs[0])
        yield fed.name, Link(len(earlier) - 1, step.outputs[0])


def _fed_input(step: Step, inputs: Mapping[str, Resource]) -> Resource:
    """The input through which a repeat reads the one before it."""
    if step.entry.feed:
        if step.entry.feed not in inputs:
            raise unknown(f"input of {step.shader.name}", step.entry.feed, inputs)
        return inputs[step.entry.feed]
    pictures = [each for each in step.resources if each.binding in PICTURED and not each.is_written]
    if len(pictures) != 1:
        raise InputError('it repeats, so name the input that gets its previous output, as in feed = "picture"')
    return pictures[0]


def _link(step: Step, selection: str, source: str, earlier: Sequence[Step], is_fed: bool) -> Link:
    """Of a pass that repeats, a chain of sizes reads the repeat of its own size. Anything else reads the last."""
    repeats = [index for index, each in enumerate(earlier) if each.entry.name == source]
    selected = SELECTION.fullmatch(selection)
    if not selected or int(selected[1] or 0) >= len(repeats):
        raise InputError(
            f"{source}{selection} does not exist: the repeats are {source}[0] to {source}[{len(repeats) - 1}]"
        )
    if selected[1]:
        repeats = [repeats[int(selected[1])]]
    elif step.entry.chain and not is_fed:
        repeats = [index for index in repeats if earlier[index].share == step.share] or repeats
    read = earlier[repeats[-1]]
    return Link(repeats[-1], _output_named(read, selected[2]) if selected[2] else read.outputs[0])


def _check_kind(resource: Resource, step: Step, source: Step, output: str) -> None:
    """Refuse to bind an output as what it is not."""
    written = next((each for each in source.resources if each.is_written and each.name == output), None)
    kinds = {each.variable: each.kind for each in source.module.attachments}
    if resource.binding in BUFFERS:
        fits = written is not None and written.binding == resource.binding
    elif written and (written.binding in BUFFERS or written.shape != resource.shape):
        fits = False
    else:
        fits = resource.kind == (written.kind if written else kinds.get(output, "f")) and not resource.is_multisampled
        fits &= bool(written) or resource.shape in ("2d", "array")
        fits &= resource.binding != "image" if output == DEPTH else not resource.compares_depth
    if not fits or resource.count > 1:
        raise InputError(f"{resource.name} is of another type than {source.name}.{output}: declare them alike")
    if resource.binding == "input" and source.share != step.share:
        raise InputError(f"the input attachment {resource.name} has another size than {source.name}: use a texture")
