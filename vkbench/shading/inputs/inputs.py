"""All that the variants are given. It fills their blocks, and says what it chose."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from vkbench.cache import digest
from vkbench.errors import argument
from vkbench.shading.effects import Size, Step
from vkbench.shading.inputs.blocks import element_offsets, read, write
from vkbench.shading.inputs.contents import Contents
from vkbench.shading.inputs.defaults import Sizes
from vkbench.shading.inputs.formats import TextureFormats
from vkbench.shading.inputs.surface import COORDINATES
from vkbench.shading.inputs.values import Values, inputs_of, parse_groups
from vkbench.shading.spirv.module import BUFFERS, PICTURED, Field, Resource
from vkbench.shading.variants import Variant

# A uniform with more numbers than this is recorded by its hash.
MOST_NUMBERS_SHOWN = 16
# An array without a size has an element for each pixel. If every thread may loop over all of it, it has only so many,
# since the work would grow with the square of the pixels. One that is also written is shared out among the threads.
LOOPED_ELEMENTS, LOOPED_WRITTEN_ELEMENTS = 64, 1024
# Every device allows a storage buffer of this size, and a texel buffer of this length.
LARGEST_BUFFER_BYTES, MOST_TEXELS = 2**27, 2**16


class Inputs:
    def __init__(
        self, variants: Sequence[Variant], bound: Mapping[str, Any], values: Mapping[str, Any], groups: Any = None
    ) -> None:
        self._steps = [step for variant in variants for step in variant.steps]
        self.contents, self.values = Contents(variants, bound), Values(self._steps, values)
        self.formats = TextureFormats(self.contents)
        self._groups = None if groups is None else parse_groups(groups)
        arrays = [each for step in self._steps for each in step.resources if each.block.stride]
        self._looped = {each.name for each in arrays if each.block.length_limits_loop}
        self.notes = list(dict.fromkeys([*self.contents.notes, *self._notes(), *self.formats.notes]))

    def _notes(self) -> Iterator[str]:
        uniforms, varyings = dict[str, str](), dict[str, str]()
        for step in self._steps:
            for each in (*step.resources, *step.push_constants):
                if each.name in step.links or self._content(step, each) is not None:
                    continue
                if each.block.stride and each.is_read and not each.has_atomics:
                    length = f"{self._looped_length(each)} elements of " if each.name in self._looped else ""
                    yield f"{each.name} is not bound, so it holds {length}seeded random numbers"
                for field in () if each.is_written else each.block.fields:
                    if not self.values.is_set(step, each, field):
                        uniforms[field.name] = self.values.default_in_words(step, field)
            varyings |= {each.name: self.values.quantity(step, each).meaning for each in inputs_of(step)}
        if set(varyings.values()) - {COORDINATES.meaning}:
            yield f"inputs from a lit, curved surface, which {argument('set')} overrides: {_listed(varyings)}"
        if uniforms:
            yield f"not set, and so chosen by name and use: {_listed(uniforms)}"

    def groups_of(self, step: Step) -> tuple[int, ...] | None:
        """The work groups that were given for a step, as numbers."""
        if step.entry.groups is not None:
            return parse_groups(step.entry.groups)
        return None if step.entry.tile else self._groups

    def sizes(self, steps: Sequence[Step], step: Step, frame: Size) -> Sizes:
        size, groups = step.size(frame), self.groups_of(step)
        source = next((steps[link.step].size(frame) for link in step.links.values()), frame)
        if not groups and step.module.stage == "compute" and not step.module.may_check_bounds:
            groups = default_groups(step, size, prod(size))
        elements = max(prod(size), prod(groups or ()) * prod(step.module.local_size))
        for each in (each for each in step.resources if each.block.stride):
            if each.is_written and each.name in self._looped and self._content(step, each) is None:
                elements = min(elements, LOOPED_WRITTEN_ELEMENTS)
            elements = min(elements, (LARGEST_BUFFER_BYTES - each.block.start) // each.block.stride)
        sizes = Sizes(size, source, elements, elements)
        lengths = [self.length_of(step, each, sizes) for each in step.resources if each.block.stride]
        return sizes._replace(shortest=min(lengths, default=elements))

    def _content(self, step: Step, resource: Resource, index: int = 0) -> np.ndarray | None:
        return self.contents.arrays.get(self.contents.element_of(self.contents.name_of(step, resource), index))

    def _looped_length(self, resource: Resource) -> int:
        return LOOPED_WRITTEN_ELEMENTS if resource.is_written else LOOPED_ELEMENTS

    def length_of(self, step: Step, resource: Resource, sizes: Sizes, index: int = 0) -> int:
        """The length of a buffer's array without a size."""
        if (content := self._content(step, resource, index)) is not None:
            return len(content) // max(resource.block.stride, 1)
        if resource.name in self._looped:
            return self._looped_length(resource)
        return sizes.elements if resource.binding == "buffer" else min(sizes.elements, MOST_TEXELS)

    def data(self, step: Step, resource: Resource, sizes: Sizes, index: int = 0) -> np.ndarray:
        """A block's bytes. The fields of a block that the shader writes are taken for counters, and start at zero."""
        block, content = resource.block, self._content(step, resource, index)
        elements = self.length_of(step, resource, sizes, index)
        data = np.zeros(block.size(elements), np.uint8)
        for field in block.fields:
            write(data, field.offsets, self._value(step, resource, field, sizes))
        if content is not None:
            data[block.start : block.start + len(content)] = content
        for number, field in enumerate(block.elements):
            offsets = element_offsets(block, field, elements)
            if content is None:
                values = self._random(resource, field, offsets.shape, number)
            else:
                values = read(data, offsets, field.dtype)
            write(data, offsets, self.values.overridden(step, resource, field, values))
        return data

    def _value(self, step: Step, resource: Resource, field: Field, sizes: Sizes) -> np.ndarray:
        if resource.is_written:
            return self.values.overridden(step, resource, field, np.zeros(field.offsets.shape))
        return self.values.value(step, resource, field, sizes)

    def _random(self, resource: Resource, field: Field, shape: tuple[int, ...], seed: int) -> np.ndarray:
        if field.is_matrix:
            return np.broadcast_to(np.eye(shape[-2], shape[-1]), shape).copy()
        if field.list_end is not None:
            return np.full(shape, field.list_end)
        if resource.has_atomics:
            return np.zeros(shape)
        numbers = np.random.default_rng(seed).random(shape)
        if field.dtype.kind == "f":
            return numbers
        return np.floor(numbers * (self.values.loop_turns if field.is_index or field.limits_loop else LOOPED_ELEMENTS))

    def described(self, step: Step, sizes: Sizes) -> dict[str, str]:
        """What a step is given, in words that differ wherever the values do."""
        words = {f"input {each.name}": self.values.quantity(step, each).meaning for each in inputs_of(step)}
        words = {key: meaning for key, meaning in words.items() if meaning != COORDINATES.meaning}
        for resource in (each for each in (*step.resources, *step.push_constants) if each.name not in step.links):
            name = self.contents.name_of(step, resource)
            for element in dict.fromkeys(self.contents.element_of(name, index) for index in range(resource.count)):
                if resource.binding in PICTURED:
                    source = self.contents.sources.get(element)
                    words[f"picture in {element}"] = f"{source.sha256[:12]} as {source.role}" if source else "none"
                elif resource.binding in BUFFERS:
                    content = self.contents.arrays.get(element)
                    words[f"content of {element}"] = "none" if content is None else digest([content])[:12]
            for field in resource.block.fields:
                key = f"uniform {field.name}"
                words[f"uniform {name}.{field.name}" if key in words else key] = _text(
                    self._value(step, resource, field, sizes).ravel()
                )
            if settings := self.values.element_settings(step, resource):
                words[f"elements of {name}"] = digest(settings)[:12]
        return words


def default_groups(step: Step, size: Size, elements: int) -> tuple[int, ...]:
    """A thread for each pixel. Without images, groups of one row, or those of a short array, form one long row."""
    across, down = step.entry.tile or step.module.local_size[:2]
    has_images = any(each.binding == "image" for each in step.resources)
    if not (step.entry.tile or has_images) and (down == 1 or elements < prod(size)):
        return -(-elements // (across * down)), 1, 1
    return -(-size[0] // across), -(-size[1] // down), 1


def _listed(meanings: Mapping[str, str]) -> str:
    return "; ".join(f"{name} = {meaning}" for name, meaning in meanings.items())


def _text(numbers: np.ndarray) -> str:
    if len(numbers) > MOST_NUMBERS_SHOWN:
        return digest([numbers.astype(float)])[:12]
    return ",".join(str(number).removesuffix(".0") for number in numbers)
