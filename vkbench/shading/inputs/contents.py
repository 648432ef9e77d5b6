"""The pictures and the buffers' contents that the variants are given, by name."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vkbench.errors import InputError, argument, unknown
from vkbench.names import UniqueNames
from vkbench.shading.effect_file import pass_named_in
from vkbench.shading.effects import Step
from vkbench.shading.inputs import surface
from vkbench.shading.inputs.blocks import bytes_of
from vkbench.shading.inputs.names import spoken, wrong_name
from vkbench.shading.inputs.surface import Quantity
from vkbench.shading.spirv.module import BUFFERS, PICTURED, SAMPLED, Resource
from vkbench.shading.variants import Variant
from vkbench.texture.sources.role_inference import role_of_word
from vkbench.texture.sources.source import BUILTINS, Source, builtin_source, load_source

BUILTIN_BY_ROLE = {"colour": "coffee", "normal": "gravel", "data": "wear", "hdr": "sunset"}
# An unbound texture with such a name holds what a renderer would have drawn into it.
DRAWN_BY_NAME = {
    r"depth|shadow": surface.DEPTH,
    r"\bpos(ition)?s?\b": surface.POSITION,
    r"veloc|motion": surface.constant((0.002, 0.001, 0, 0), "a slow motion"),
}
ELEMENT = re.compile(r"\[(\d{1,9})\]$")


class Contents:
    def __init__(self, variants: Sequence[Variant], bound: Mapping[str, Any]) -> None:
        self.notes: list[str] = []
        self.files: list[Path] = []
        self.sources: dict[str, Source] = {}
        """The pictures by name. An element of an array of descriptors may have its own, as `textures[1]`."""
        self.arrays: dict[str, np.ndarray] = {}
        """The bytes that were given for a buffer."""
        self.drawn: dict[str, Quantity] = {}
        """The textures that hold a quantity of the surface."""
        self.built_in: set[str] = set()
        self.frame_sized: set[str] = set()
        """The built-in pictures that some variant reads by whole coordinates, and so needs in the frame's size."""
        self._names: dict[tuple[int, str], str] = {}
        """The name of what an effect binds, by the identity of the pass and the name of the resource."""
        self._steps = steps = [step for variant in variants for step in variant.steps]
        self._taken, given = UniqueNames(), _by_element(bound)
        for name in (*bound, *(each.name for step in steps for each in step.resources)):
            self._taken.claim(None, name)
        for variant in variants:
            for step in variant.steps:
                given |= dict(self._follow_binds(variant, step, bound))
        self.readers = [(self.name_of(step, each), each) for step in steps for each in _bindable(step)]
        """Each resource that is filled from here, with the name of its content."""
        for name, content in given.items():
            self._bind(name, content)
        for name, resource in self.readers:
            self._choose(name, resource)
        is_sampled = (name for name, each in self.readers if each.binding in SAMPLED and not each.compares_depth)
        self.sampled = [name for name in dict.fromkeys(is_sampled) if self.element_of(name, 0) in self.sources]
        """The pictures whose formats a case may choose."""

    def name_of(self, step: Step, resource: Resource) -> str:
        return self._names.get((id(step.entry), resource.name), resource.name)

    def are_together(self, *names: str) -> bool:
        """Whether one step reads all of these."""
        return any({self.name_of(step, each) for each in step.resources} >= set(names) for step in self._steps)

    def element_of(self, name: str, index: int) -> str:
        """The name of the content of one element of an array of descriptors."""
        element = f"{name}[{index}]"
        return element if element in self.sources or element in self.arrays else name

    def _follow_binds(self, variant: Variant, step: Step, bound: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """Name what a pass binds other than earlier passes, and yield the files among that. `bound` overrides those."""
        passes = [each.name for each in variant.effect.passes]
        for input_name, value in step.entry.bind.items():
            if pass_named_in(value, passes):
                continue
            name, file = value, variant.effect.path.parent / value
            if value not in bound:
                is_file = os.path.isfile(_path_and_role(file)[0])  # noqa: PTH113 (never raises)
                if not (is_file or value in BUILTINS):
                    error = unknown(f"pass, file or name of {argument('bind')}", value, [*passes, *bound, *BUILTINS])
                    raise InputError(f"{variant.effect.path}: pass {step.entry.name}: {error}")
                if input_name in bound:
                    continue
                name = self._taken.claim(file.resolve() if is_file else value, Path(_path_and_role(value)[0]).stem)
                yield name, file if is_file else value
            resource = next(each for each in step.resources if input_name in each.names)
            self._names[id(step.entry), resource.name] = name

    def _bind(self, name: str, given: Any) -> None:
        whole, element = ELEMENT.sub("", name), ELEMENT.search(name)
        matching = [
            (key, each) for key, each in self.readers if whole == key or (whole in each.names and key == each.name)
        ]
        if not matching:
            raise wrong_name("bind", name, "textures and inputs", (key for key, _ in self.readers))
        if element and int(element[1]) >= (most := max(each.count for _, each in matching)):
            raise InputError(f"{name} is past the end of {whole}[{most}]: count from 0")
        if not isinstance(given, np.ndarray):
            self.files.append(Path(_path_and_role(given)[0]))
        for key, resource in matching:
            key += element[0] if element else ""
            if resource.binding in BUFFERS:
                self.arrays[key] = bytes_of(given, resource)
            elif isinstance(given, np.ndarray):
                raise InputError(f"{name} takes a picture: save the array as a PNG or EXR file, and bind that")
            elif key not in self.sources:
                self._bind_picture(key, given)

    def _bind_picture(self, name: str, given: Any) -> None:
        """`given` is a path, `PATH:ROLE`, or a built-in picture's name."""
        if given in BUILTINS and not Path(given).is_file():
            self.built_in.add(name)
            self.sources[name] = replace(builtin_source(given), name=name)
        else:
            self.sources[name] = replace(load_source(*_path_and_role(given)), name=name)

    def _choose(self, name: str, resource: Resource) -> None:
        """Give a resource built-in content, unless it has some."""
        if resource.binding in BUFFERS:
            return
        is_whole = all(f"{name}[{index}]" in self.sources for index in range(resource.count))
        if name not in self.sources and name not in self.drawn and not resource.is_written and not is_whole:
            named = (each for pattern, each in DRAWN_BY_NAME.items() if re.search(pattern, spoken(name)))
            if resource.kind == "f" and (drawn := surface.DEPTH if resource.compares_depth else next(named, None)):
                self.drawn[name] = drawn
                self.notes.append(f"{name} is not bound, so it holds {drawn.meaning} of the built-in surface")
            else:
                picture = BUILTIN_BY_ROLE[role_of_word(name) or "colour"]
                self._bind_picture(name, picture)
                self.notes.append(f"{name} is not bound, so it gets the built-in picture {picture}")
        is_built_in = name in self.drawn or name in self.built_in
        if is_built_in and resource.shape in ("2d", "array") and (resource.is_fetched or resource.binding == "image"):
            self.frame_sized.add(name)


def _bindable(step: Step) -> list[Resource]:
    return [
        each
        for each in step.resources
        if each.binding in (*PICTURED, *BUFFERS)
        and (each.is_read or not each.is_written)
        and each.name not in step.links
    ]


def _by_element(bound: Mapping[str, Any]) -> dict[str, Any]:
    """What is bound, with a list of files as the elements of an array of descriptors."""
    given: dict[str, Any] = {}
    for name, content in bound.items():
        if isinstance(content, list | tuple):
            given |= {f"{name}[{index}]": each for index, each in enumerate(content)}
        else:
            given[name] = content
    return given


def _path_and_role(given: Any) -> tuple[str, str | None]:
    path, _, role = str(given).rpartition(":")
    return (path, role) if role.lower() in (*BUILTIN_BY_ROLE, "color") and path else (str(given), None)
