"""Checks what an effect wrote against a reference function, which it gives the same inputs."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from vkbench.kit.checks import Check
from vkbench.shading.checks import check_against_reference, checked_pixels
from vkbench.shading.inputs import view
from vkbench.shading.inputs.blocks import arrays_in
from vkbench.shading.reference import INTERPOLATION_ERROR, Reference, SampledTexture, expected_bounds
from vkbench.shading.running.stages import Stage, Staged
from vkbench.shading.spirv.image_formats import integer_type
from vkbench.shading.spirv.module import PICTURED, Resource
from vkbench.shading.written import Written
from vkbench.texture.decode import decode
from vkbench.texture.formats import Format
from vkbench.texture.texture import Texture
from vkbench.workloads.sampling.expectation import Expectation


def check_outputs(
    reference: Reference,
    staged: Staged,
    defines: Mapping[str, str],
    written: Mapping[str, Written],
    expectations: Mapping[str, Expectation],
    given: Mapping[str, Texture] | None = None,
) -> tuple[list[Check], list[str]]:
    """The checks, and the outputs that the reference leaves out. `given` replaces the pictures of those names."""
    last, textures = staged.stages[-1], {**staged.given.textures, **(given or {})}
    module, size = last.step.module, last.sizes.output
    pixels = checked_pixels(size)
    values = _offered(reference, staged, defines, pixels)
    values |= {f"{name}_size": np.array([each.width, each.height], float) for name, each in textures.items()}
    values |= {f"{name}_texels": decode(each).astype(float) for name, each in (given or {}).items()}
    sampled = {name: SampledTexture(each, expectations[name]) for name, each in textures.items()}
    expected = expected_bounds(reference, values, sampled, _uv_error(last), module.stage == "fragment")
    names = {None: next(iter(written))} | {each.variable: each.name for each in module.attachments}
    bounds = {names.get(name) or str(name): ends for name, ends in expected.items()}
    checks = check_against_reference(reference.name, written, bounds, pixels, size)
    unconfirmed = [name for name, each in written.items() if name not in bounds and not each.is_untouched]
    return [replace(check, confirms_output=not unconfirmed) for check in checks], unconfirmed


def _offered(reference: Reference, staged: Staged, defines: Mapping[str, str], pixels: np.ndarray) -> dict[str, Any]:
    """What a parameter may name. The pixels are the last step's. Of two steps with one name, the later counts."""
    last = staged.stages[-1]
    size = last.sizes.output
    values: dict[str, Any] = {name: _number(value) for name, value in defines.items()}
    values["resolution"] = np.array(size, float)
    for stage in staged.stages:
        step = stage.step
        values |= {name: value.item() for name, value in stage.constants.items()}
        for resource in (each for each in (*step.resources, *step.push_constants) if each.name not in step.links):
            if resource.binding in PICTURED:
                values |= _texels(reference, staged, stage, resource)
            elif resource.is_read or not resource.is_written:
                values |= _fields(resource, staged.inputs.data(step, resource, stage.sizes))
    places, shown = (pixels + 0.5) / size, view.VIEWS[0]
    if last.step.module.stage == "fragment":
        shown = staged.params["view"]
        for each in () if last.step.vertex else last.step.module.varyings:
            numbers = last.geometry.mesh.interpolated(staged.inputs.values.quantity(last.step, each), places)
            values[each.name.rpartition(".")[2]] = numbers[:, : each.numbers.size]
    return values | {"xy": pixels + 0.5, "uv": view.coordinates(shown, size, places)}


def _uv_error(stage: Stage) -> float:
    """How far a device's interpolation may move the coordinates."""
    if stage.step.module.stage == "compute":
        return INTERPOLATION_ERROR
    return INTERPOLATION_ERROR * float(np.abs(stage.geometry.mesh.corners.uv).max())


def _texels(reference: Reference, staged: Staged, stage: Stage, resource: Resource) -> Iterator[tuple[str, Any]]:
    """A picture's first level. A texture's own name is its handle for `sample`, so this is NAME_texels."""
    name = staged.inputs.contents.name_of(stage.step, resource)
    key = name if resource.binding in ("image", "input") else f"{name}_texels"
    if key in reference.parameters and (resource.is_read or not resource.is_written):
        texture, format = staged.pictures.texture(name, resource, stage.sizes.output)
        if isinstance(format, Format) or resource.kind == "f":
            yield key, decode(texture).astype(float)
        else:
            yield key, texture.levels[0].view(integer_type(format)).reshape(texture.height, texture.width, -1)


def _fields(resource: Resource, data: np.ndarray) -> Iterator[tuple[str, Any]]:
    matrices = {field.name for field in resource.block.fields if field.is_matrix}
    for name, array in arrays_in(resource, data):
        kind = float if array.dtype.kind == "f" else np.int64
        array = np.asarray(array.swapaxes(-1, -2) if name in matrices else array, kind, order="C")
        yield name.replace(".", "_"), array if array.ndim else array.item()


def _number(text: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text
