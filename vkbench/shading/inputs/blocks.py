"""The bytes of a block, and the arrays in them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vkbench.errors import InputError, file_errors
from vkbench.shading.spirv.module import Block, Field, Resource


def element_offsets(block: Block, field: Field, elements: int) -> np.ndarray:
    return np.add.outer(np.arange(elements) * block.stride, field.offsets)


def write(data: np.ndarray, offsets: np.ndarray, values: np.ndarray) -> None:
    _typed(data, values.dtype)[offsets // values.dtype.itemsize] = values


def read(data: np.ndarray, offsets: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return _typed(data, dtype)[offsets // dtype.itemsize]


def _typed(data: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return data[: len(data) - len(data) % dtype.itemsize].view(dtype)


def arrays_in(resource: Resource, data: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    """Each field of a buffer as an array, by name. An unsized array of plain numbers has the buffer's name."""
    block = resource.block
    elements = (len(data) - block.start) // block.stride if block.stride else 0
    for field in block.elements:
        name = resource.name if len(block.elements) == 1 else field.name
        yield name, read(data, element_offsets(block, field, elements), field.dtype)
    for field in block.fields:
        yield field.name, read(data, field.offsets, field.dtype)


def bytes_of(given: Any, resource: Resource) -> np.ndarray:
    """A buffer's content from an array, a .npy file or a file of raw bytes. Plain numbers get the shader's type."""
    block = resource.block
    if not isinstance(given, np.ndarray):
        with file_errors(str(given)):
            try:
                given = np.load(given) if str(given).endswith(".npy") else np.fromfile(given, "V1")
            except (ValueError, EOFError) as error:
                raise InputError(f"{given}: not an array of numbers ({error}): save one with numpy.save") from None
    dtypes = {field.dtype for field in block.elements or block.fields}
    if given.dtype.kind in "biuf" and len(dtypes) == 1:
        given = given.astype(dtypes.pop())
        # An array with a row for each element gets the shader's padding, as between vec3s.
        if len(block.elements) == 1 and given.ndim and given.shape[1:] == block.elements[0].offsets.shape:
            padded = np.zeros(len(given) * block.stride, np.uint8)
            write(padded, element_offsets(block, block.elements[0], len(given)) - block.start, given)
            given = padded
    data = np.frombuffer(given.tobytes(), np.uint8)
    if not len(data) or (len(data) % block.stride if block.stride else len(data) > block.size()):
        wanted = f"whole elements of {block.stride}" if block.stride else f"at most {block.size()}"
        raise InputError(f"{resource.name} takes {wanted} bytes, and was given {len(data)}: give a file of that size")
    return data
