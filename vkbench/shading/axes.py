"""The axes that follow from a user's shaders: their specialization constants, and the frame that they draw."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from vkbench.errors import InputError
from vkbench.kit.axes import Axis, Parser, format_names, one_of
from vkbench.results.schema import Value
from vkbench.shading.compiling.defines import values_in
from vkbench.shading.effects import Step
from vkbench.shading.inputs.formats import AS_GIVEN
from vkbench.shading.inputs.values import TRUTHS
from vkbench.shading.inputs.view import VIEWS
from vkbench.shading.running.stages import DEFAULT_TARGET
from vkbench.texture.formats import FORMATS
from vkbench.workloads.multisample.axes import RESOLUTION, SAMPLE_COUNTS

OWN_AXES = (
    "variant",
    "format",
    "filter",
    "anisotropy",
    "address",
    "view",
    "samples",
    "target",
    "resolution",
    "texture",
    "merge",
)


def free_constants(steps: Sequence[Step], given: Mapping[str, Any]) -> dict[str, list[np.generic]]:
    """The defaults of each specialization constant that a pass does not set, or that is given as PASS.NAME."""
    defaults: dict[str, list[np.generic]] = {}
    for step in steps:
        for name, constant in (item for shader in step.shaders for item in shader.module.constants.items()):
            if f"{step.entry.name}.{name}" in given:
                defaults.setdefault(f"{step.entry.name}.{name}", []).append(constant.default)
            elif name in step.entry.set:
                _constant_parser(constant.default.dtype)(name, str(step.entry.set[name]))
            else:
                defaults.setdefault(name, []).append(constant.default)
    return defaults


def frame_axes(last_steps: Sequence[Step], steps: Sequence[Step]) -> Iterable[Axis]:
    if not steps or any(step.module.stage == "fragment" for step in steps):
        yield Axis(
            "view", "How the frame sees the texture coordinates", one_of(*VIEWS), VIEWS[:1], condition=True, label="{}"
        )
    if not steps or any(step.module.attachments for step in last_steps):
        yield Axis("samples", "Samples per pixel", one_of(*SAMPLE_COUNTS), (1,), condition=True)
    yield Axis("target", "The frame's format", _target_formats, (DEFAULT_TARGET,), condition=True)
    yield RESOLUTION


def _target_formats(axis: str, word: str) -> list[Value]:
    names = [name for name in format_names(axis, word) if not FORMATS[str(name)].compressed]
    if not names:
        raise InputError(f"{axis} must be an uncompressed format, not {word}")
    return names


def constant_axis(name: str, defaults: Sequence[np.generic], given: Any, is_condition: bool) -> Axis:
    if name in OWN_AXES:
        raise InputError(f"the specialization constant {name} has the name of one of vkbench's axes: rename it")
    parse = _constant_parser(defaults[0].dtype)
    default = str(defaults[0]) if len(set(defaults)) == 1 else AS_GIVEN
    words = [default] if given is None else values_in(given)
    values = list(dict.fromkeys(value for word in words for value in parse(name, word)))
    return Axis(name, "A specialization constant", parse, values, condition=is_condition)


def _constant_parser(dtype: np.dtype) -> Parser:
    def parse(axis: str, word: str) -> list[Value]:
        if word.lower() == AS_GIVEN:
            return [AS_GIVEN]
        try:
            value = float(TRUTHS.get(word.lower(), word))
            if np.isfinite(value) and (dtype.kind == "f" or dtype.type(int(value)) == value):
                return [int(value) if value.is_integer() else value]
        except (ValueError, OverflowError):
            pass
        raise InputError(f"{axis} takes a value of the type {dtype.name}, not {word!r}")

    return parse
