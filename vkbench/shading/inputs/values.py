"""The values of uniforms and of a stage's inputs: those that are set, over their defaults."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vkbench.errors import InputError, argument, file_errors
from vkbench.shading.effects import Step
from vkbench.shading.inputs import surface
from vkbench.shading.inputs.defaults import Defaults, Sizes, in_words
from vkbench.shading.inputs.names import wrong_name
from vkbench.shading.inputs.surface import Quantity
from vkbench.shading.spirv.module import Field, Resource, Varying
from vkbench.toml_files import LARGEST_FILE_BYTES, toml_file

TRUTHS = {"true": 1.0, "false": 0.0}
INDEX = re.compile(r"\[(\d{1,9})\]")


class Setting(NamedTuple):
    name: str
    """The name as it was given."""
    path: str
    """The name without the pass's."""
    value: Any


def read_values(path: Path) -> dict[str, Any]:
    """The values of a TOML or JSON file, by name."""
    if path.suffix.lower() != ".json":
        with toml_file(path, "a file of values") as table:
            return flattened(table)
    with file_errors(str(path)), path.open("rb") as stream:
        data = stream.read(LARGEST_FILE_BYTES + 1)
    if len(data) > LARGEST_FILE_BYTES:
        raise InputError(f"{path}: a file of values may hold {LARGEST_FILE_BYTES >> 20} MiB: bind the rest as a buffer")
    try:
        table = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(table, dict):
        raise InputError(f'{path}: give an object of names and values, as in {{"gain": 2}}')
    return flattened(table)


def flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables, and lists of them, as names such as lights[0].color."""
    values: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            values |= flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list) and any(isinstance(each, Mapping) for each in value):
            values |= flattened({f"{key}[{index}]": each for index, each in enumerate(value)}, prefix)
        else:
            values[f"{prefix}{key}"] = value
    return values


def numbers_of(name: str, value: Any) -> np.ndarray:
    words = value.replace(",", " ").split() if isinstance(value, str) else np.ravel(np.array(value, object)).tolist()
    try:
        return np.array([_number(str(word).lower()) for word in words], float)
    except (ValueError, OverflowError):
        raise InputError(f"{name} takes numbers that are separated by commas, not {value!r}") from None


def _number(word: str) -> float:
    return int(word, 16) if word.startswith("0x") else float(TRUTHS.get(word, word))


def inputs_of(step: Step) -> list[Varying]:
    """What the surface fills: the attributes of the user's vertex shader, or else the fragment shader's inputs."""
    return (step.vertex or step.shader).module.varyings


class Values:
    def __init__(self, steps: Sequence[Step], given: Mapping[str, Any]) -> None:
        self._given = given
        self._defaults = Defaults([each for step in steps for each in (*step.resources, *step.push_constants)])
        self.loop_turns = self._defaults.loop_turns
        used = set[str]()
        for step in steps:
            own = flattened(step.entry.set)
            found = {setting.name for setting in self._settings(step) if self._applies(step, setting)}
            constants = [name for shader in step.shaders for name in shader.module.constants]
            if wrong := [name for name in own if name not in found and name not in constants]:
                names = ", ".join([*_settable(step), *constants]) or "none"
                raise InputError(f"the pass {step.entry.name} sets {wrong[0]!r}, but its uniforms are: {names}")
            used |= found - own.keys()
        for name in given:
            if name in used:
                continue
            if passes := [step.entry.name for step in steps if name in flattened(step.entry.set)]:
                raise InputError(f"every pass that has {name} sets it itself: give {passes[0]}.{name} to override one")
            raise wrong_name("set", name, "uniforms", (each for step in steps for each in _settable(step)))

    def _settings(self, step: Step) -> list[Setting]:
        """What is set for all passes, then by the pass itself, then for it by name. A later one wins."""
        prefix, general = f"{step.entry.name}.", [*self._given.items(), *flattened(step.entry.set).items()]
        named = [Setting(name, name.removeprefix(prefix), value) for name, value in self._given.items()]
        return [
            *(Setting(name, name, value) for name, value in general),
            *(each for each in named if each.name != each.path),
        ]

    def _applies(self, step: Step, setting: Setting) -> bool:
        """Whether the step has what the setting names. It also refuses a value that does not fit."""
        found = [_constant_input(each, setting) is not None for each in inputs_of(step)]
        is_specialized = any(shader.module.constants for shader in step.shaders)
        for resource, field in _fields(step):
            found.append((place := _place(resource, field, setting.path)) is not None)
            # The length of an array may depend on constants whose values only a case has.
            if place is not None and not (is_specialized and any(field.ranks)) and not _is_element(resource, field):
                _assign(np.zeros(field.offsets.shape), field, place, setting)
        return any(found)

    def value(self, step: Step, resource: Resource, field: Field, sizes: Sizes) -> np.ndarray:
        """The numbers of a field, in its shape and type."""
        values, initial = np.zeros(field.offsets.shape), _initial(step, field)
        values[...] = self._defaults.default(field).numbers(sizes) if initial is None else initial
        return self.overridden(step, resource, field, values)

    def overridden(self, step: Step, resource: Resource, field: Field, values: np.ndarray) -> np.ndarray:
        """The values with whatever is set. Those of an array without a size have the elements as their first axis."""
        for setting in self._settings(step):
            if (place := _place(resource, field, setting.path)) is not None:
                _assign(values, field, place, setting)
        if field.dtype.kind != "f":
            values = values.clip(np.iinfo(field.dtype).min, np.iinfo(field.dtype).max)
        return values.astype(field.dtype)

    def is_set(self, step: Step, resource: Resource, field: Field) -> bool:
        places = (_place(resource, field, setting.path) for setting in self._settings(step))
        return any(place is not None and all(index == slice(None) for index in place) for place in places)

    def element_settings(self, step: Step, resource: Resource) -> list[Setting]:
        """What is set in an array without a size."""
        fields = resource.block.elements
        return [each for each in self._settings(step) if any(_place(resource, field, each.path) for field in fields)]

    def default_in_words(self, step: Step, field: Field) -> str:
        initial = _initial(step, field)
        return self._defaults.default(field).meaning if initial is None else in_words(initial)

    def quantity(self, step: Step, varying: Varying) -> Quantity:
        given = (_constant_input(varying, setting) for setting in reversed(self._settings(step)))
        return next(filter(None, given), None) or surface.quantity_for(varying, bool(step.vertex))


def _fields(step: Step) -> Iterator[tuple[Resource, Field]]:
    for resource in (*step.resources, *step.push_constants):
        yield from ((resource, field) for field in (*resource.block.fields, *resource.block.elements))


def _is_element(resource: Resource, field: Field) -> bool:
    return any(field is each for each in resource.block.elements)


def _settable(step: Step) -> list[str]:
    return list(dict.fromkeys([*(field.name for _, field in _fields(step)), *(each.name for each in inputs_of(step))]))


def _initial(step: Step, field: Field) -> np.ndarray | None:
    """The initialiser that an OpenGL shader gives a uniform."""
    for shader in step.shaders:
        numbers = np.array(shader.compiled.initial_values.get(field.name, ()))
        with suppress(InputError):
            return _shaped(field, field.offsets.shape, numbers, field.name)
    return None


def _place(resource: Resource, field: Field, path: str) -> tuple[int | slice, ...] | None:
    """The index of the numbers that a name such as block.lights[0].color gives in a field, or None if it gives none."""
    parts, ranks = path.split("."), list(field.ranks)
    if len(parts) == len(ranks) + 1 and parts[0] in resource.names:
        parts.pop(0)
    if INDEX.sub("", ".".join(parts)) != field.name:
        return None
    if _is_element(resource, field):
        ranks[0] += 1
    place: list[int | slice] = []
    for part, rank in zip(parts, ranks, strict=True):
        indices = list(map(int, INDEX.findall(part)))
        if len(indices) > rank and (part is not parts[-1] or field.is_matrix):
            return None
        place += [*indices, *[slice(None)] * (rank - len(indices))]
    return tuple(place)


def _assign(values: np.ndarray, field: Field, place: tuple[int | slice, ...], setting: Setting) -> None:
    try:
        shape = values[place].shape
    except IndexError:
        lengths = "".join(f"[{length}]" for length in values.shape)
        raise InputError(f"{setting.name} is past the end of {field.name}{lengths}: count from 0") from None
    values[place] = _shaped(field, shape, numbers_of(setting.name, setting.value), setting.name)


def _shaped(field: Field, shape: tuple[int, ...], numbers: np.ndarray, name: str) -> np.ndarray:
    """The numbers in a shape, or in one element's. One number fills a vector, or a matrix's diagonal, as in GLSL."""
    if field.dtype.kind != "f":
        limits = np.iinfo(field.dtype)
        if not ((numbers == np.round(numbers)) & (numbers >= limits.min) & (numbers <= limits.max)).all():
            raise InputError(f"{name} takes whole numbers from {limits.min} to {limits.max}")
    if numbers.size == 1:
        return numbers.item() * np.eye(shape[-2], shape[-1]) if field.is_matrix else numbers.reshape(())
    for each in (shape, field.offsets.shape[sum(field.ranks) :]):
        if numbers.size == np.prod(each) and len(each) <= len(shape):
            return numbers.reshape(each)
    raise InputError(f"{name} takes {np.prod(shape, dtype=int)} numbers or one, and was given {numbers.size}")


def _constant_input(varying: Varying, setting: Setting) -> Quantity | None:
    """The one value that a setting gives to a stage's input all over the surface, if it names that input."""
    if setting.path not in (varying.name, varying.name.rpartition(".")[2]):
        return None
    numbers, size = numbers_of(setting.name, setting.value), varying.numbers.size
    if varying.column is not None and numbers.size > 1:
        numbers = numbers[varying.column * size :][:size]
    elif varying.column is not None:
        numbers = numbers * np.eye(4)[varying.column, :size]
    if numbers.size not in (1, size):
        raise InputError(f"{setting.name} takes {size} numbers or one, and was given {numbers.size}")
    return surface.constant(np.broadcast_to(numbers, size))


def parse_groups(given: Any) -> tuple[int, ...]:
    """The number of work groups along x, y and z, from one to three numbers."""
    numbers = numbers_of(argument("groups"), given)
    if not (1 <= len(numbers) <= 3 and all(number >= 1 and number.is_integer() for number in numbers.tolist())):
        raise InputError(f"{argument('groups')} takes up to three whole numbers from 1, as in 16,9, not {given!r}")
    return (*map(int, numbers), 1, 1)[:3]
