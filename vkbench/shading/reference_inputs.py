"""What a reference function's parameters may name."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from vkbench.shading.inputs import view
from vkbench.shading.inputs.blocks import arrays_in
from vkbench.shading.reference import INTERPOLATION_ERROR, Reference
from vkbench.shading.running.stages import Stage, Staged
from vkbench.shading.spirv.module import PICTURED, Resource
from vkbench.texture.decode import decode
from vkbench.texture.formats import Format


def offered(reference: Reference, staged: Staged, defines: Mapping[str, str], pixels: np.ndarray) -> dict[str, Any]:
    """The values by name. The pixels are the last step's, and of two steps that have a name, the later one gives it."""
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
    values |= {
        f"{name}_size": np.array([each.width, each.height], float) for name, each in staged.given.textures.items()
    }
    places, shown = (pixels + 0.5) / size, view.VIEWS[0]
    if last.step.module.stage == "fragment":
        shown = staged.params["view"]
        for each in () if last.step.vertex else last.step.module.varyings:
            numbers = last.geometry.mesh.interpolated(staged.inputs.values.quantity(last.step, each), places)
            values[each.name.rpartition(".")[2]] = numbers[:, : each.numbers.size]
    return values | {"xy": pixels + 0.5, "uv": view.coordinates(shown, size, places)}


def uv_error(stage: Stage) -> float:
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
            yield key, texture.levels[0].view("<i4").reshape(texture.height, texture.width, -1)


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
