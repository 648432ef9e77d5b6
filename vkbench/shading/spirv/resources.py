"""Reads a module's descriptors and push constants, with the layout of each block."""

import re
from collections.abc import Iterator

import numpy as np

from vkbench.errors import CaseError
from vkbench.gpu.pipelines import Binding
from vkbench.gpu.resources import TargetFormat, ViewShape
from vkbench.shading.spirv.declarations import Declarations
from vkbench.shading.spirv.flow import ELEMENTS, Flow, Member
from vkbench.shading.spirv.image_formats import IMAGE_FORMATS, WIDEST, integer_type
from vkbench.shading.spirv.module import Block, Field, Resource
from vkbench.shading.spirv.words import (
    BUFFER_DIMENSION,
    HLSL,
    SLANG,
    STORAGE_USE,
    SUBPASS_DIMENSION,
    Decoration,
    Op,
    StorageClass,
)
from vkbench.texture.formats import Format

# Each Dim's view, alone and as an array.
SHAPES: dict[int, tuple[ViewShape, ViewShape]] = {0: ("1d", "1d-array"), 2: ("3d", "3d"), 3: ("cube", "cube-array")}
# A block has at most this many numbers before any array without a size, which keeps a damaged length from being used.
MOST_NUMBERS = 2**22
# An array of descriptors that declares no length gets this one.
UNSIZED_DESCRIPTORS = 8
# HLSL and Slang, as OpSource names them, and dxc and slangc, as the header does. SPIR-V's columns are their rows.
ROW_LANGUAGES, ROW_GENERATORS = (HLSL, SLANG), (14, 40)
# Slang may wrap a matrix or an array in a struct of one member.
WRAPPER = re.compile(r"_(Array|MatrixStorage)_")
LAYOUT_SUFFIX = re.compile(r"_(std140|std430|natural|default)$")


def _texels_as_block(name: str, format: Format | TargetFormat) -> Block:
    """A texel buffer as an array of vectors. Normalised and packed texels count as their bytes."""
    if isinstance(format, TargetFormat):
        dtype = integer_type(format)
    else:
        dtype = np.dtype(f"<f{format.block_bytes // format.channels}" if format.numeric == "sfloat" else "u1")
    return Block(
        elements=[Field(name, dtype, np.arange(0, format.block_bytes, dtype.itemsize))], stride=format.block_bytes
    )


class ResourceReader:
    def __init__(self, module: Declarations) -> None:
        self._module, self.flow = module, Flow(module)
        languages = {operands[0] for operands in module.by_op[Op.SOURCE]}
        self._is_like_hlsl = int(module.words[2]) >> 16 in ROW_GENERATORS or not languages.isdisjoint(ROW_LANGUAGES)

    def resource(self, variable: int, kind: int, storage_class: int) -> Resource:
        module, flow, count = self._module, self.flow, 1
        op, operands = module.declared[kind]
        while op in (Op.ARRAY, Op.RUNTIME_ARRAY):
            count *= module.length(operands[1]) if op == Op.ARRAY else UNSIZED_DESCRIPTORS
            kind = operands[0]
            op, operands = module.declared[kind]
        name = self._name(variable)
        if op == Op.STRUCT:
            resource = self._block(variable, kind, storage_class)
        elif op == Op.SAMPLER:
            resource = Resource([name], "sampler", textures=tuple(map(self._name, flow.textures_of[variable])))
        elif op == Op.ACCELERATION_STRUCTURE:
            resource = Resource([name], "acceleration structure")
        else:
            resource = self._image(name, op, operands)
        resource.count, resource.is_read, resource.is_written = count, variable in flow.read, variable in flow.written
        resource.is_fetched, resource.compares_depth = variable in flow.fetched, variable in flow.depth_compared
        resource.has_atomics = variable in flow.counted
        return resource

    def _name(self, variable: int) -> str:
        return self._module.names.get(variable) or self._numbered(variable)

    def _numbered(self, variable: int) -> str:
        decorations = self._module.decorations[variable]
        name = f"binding_{decorations.get(Decoration.BINDING, 0)}"
        descriptor_set = decorations.get(Decoration.DESCRIPTOR_SET)
        return f"set_{descriptor_set}_{name}" if descriptor_set else name

    def _image(self, name: str, op: int, operands: list[int]) -> Resource:
        image = operands if op == Op.IMAGE else self._module.declared[operands[0]][1]
        scalar, dimension, _, arrayed, multisampled, use, image_format, *_ = image
        kind = self._module.dtype(scalar).kind
        binding: Binding = "sampled image" if op == Op.IMAGE else "texture"
        if dimension == SUBPASS_DIMENSION:
            binding = "input"
        elif dimension == BUFFER_DIMENSION:
            binding = "storage texel buffer" if use == STORAGE_USE else "texel buffer"
        elif use == STORAGE_USE:
            binding = "image"
        resource = Resource([name], binding, kind=kind, image_format=image_format, is_multisampled=bool(multisampled))
        resource.shape = SHAPES.get(dimension, ("2d", "array"))[arrayed]
        if dimension == BUFFER_DIMENSION:
            resource.block = _texels_as_block(name, IMAGE_FORMATS.get(image_format) or WIDEST[kind])
        return resource

    def _block(self, variable: int, kind: int, storage_class: int) -> Resource:
        module, block = self._module, Block()
        names = [module.names.get(variable), LAYOUT_SUFFIX.sub("", module.names.get(kind, ""))]
        for index, member in enumerate(module.declared[kind][1]):
            op, operands = module.declared[member]
            name, decorations = module.member_name(kind, index), module.decorations[kind, index]
            if op != Op.RUNTIME_ARRAY:
                block.fields += self._member(kind, index, 0)
                continue
            if self._is_like_hlsl and names[0]:  # A StructuredBuffer's array has a name that its compiler made up.
                name = names[0]
            block.start = decorations[Decoration.OFFSET]
            block.stride = module.decorations[member][Decoration.ARRAY_STRIDE]
            elements = self._fields(name, operands[0], block.start, decorations)
            block.elements = [self._with_uses(each, (kind, ELEMENTS)) for each in elements]
            block.length_limits_loop = (kind, index) in self.flow.loop_limits
            names.insert(1, name)
        binding: Binding | None = "uniform"
        if storage_class == StorageClass.PUSH_CONSTANT:
            binding = None
        elif storage_class == StorageClass.STORAGE_BUFFER or Decoration.BUFFER_BLOCK in module.decorations[kind]:
            binding = "buffer"
        shown = [name for name in names if name and name.isidentifier()] or [self._numbered(variable)]
        return Resource(shown, binding, block=block)

    def _member(self, struct: int, index: int, offset: int) -> Iterator[Field]:
        module, decorations = self._module, self._module.decorations[struct, index]
        name, kind = module.member_name(struct, index), module.declared[struct][1][index]
        for each in self._fields(name, kind, offset + decorations[Decoration.OFFSET], decorations):
            yield self._with_uses(each, (struct, index))

    def _with_uses(self, field: Field, member: Member) -> Field:
        """The field with what the shader uses it for, if it is the member itself and no part of a struct in it."""
        if len(field.ranks) > 1:
            return field
        return field._replace(
            limits_loop=member in self.flow.loop_limits,
            is_index=member in self.flow.indices,
            holds_float_bits=member in self.flow.float_bits,
            list_end=self.flow.sentinels.get(member) if member in self.flow.indices else None,
        )

    def _fields(self, name: str, kind: int, offset: int, decorations: dict[int, int]) -> Iterator[Field]:
        module = self._module
        op, operands = module.declared[kind]
        if op == Op.STRUCT and WRAPPER.match(module.names.get(kind, "")):
            yield from self._unwrapped(name, kind, offset)
        elif op == Op.STRUCT:
            for index in range(len(operands)):
                for each in self._member(kind, index, offset):
                    yield each._replace(name=f"{name}.{each.name}", ranks=(0, *each.ranks))
        elif op == Op.ARRAY:
            length, stride = module.length(operands[1]), module.decorations[kind][Decoration.ARRAY_STRIDE]
            for each in self._fields(name, operands[0], offset, decorations):
                if length * each.offsets.size > MOST_NUMBERS:
                    raise CaseError(
                        f"its array {name} has {length} elements, and a block may hold {MOST_NUMBERS} numbers: "
                        "declare it without a size"
                    )
                offsets = np.add.outer(np.arange(length) * stride, each.offsets)
                yield each._replace(offsets=offsets, ranks=(each.ranks[0] + 1, *each.ranks[1:]))
        elif op == Op.MATRIX:
            (column,) = self._fields(name, operands[0], 0, decorations)
            steps = decorations[Decoration.MATRIX_STRIDE], column.dtype.itemsize
            across, down = steps[::-1] if Decoration.ROW_MAJOR in decorations else steps
            places = np.add.outer(np.arange(min(operands[1], 4)) * across, np.arange(column.offsets.size) * down)
            yield Field(name, column.dtype, offset + (places.T if self._is_like_hlsl else places), True)
        elif op == Op.VECTOR:
            dtype = module.dtype(operands[0])
            yield Field(name, dtype, offset + np.arange(min(operands[1], 4)) * dtype.itemsize)
        else:
            yield Field(name, module.dtype(kind), np.array(offset))

    def _unwrapped(self, name: str, wrapper: int, offset: int) -> Iterator[Field]:
        module = self._module
        for each in self._fields(name, module.declared[wrapper][1][0], offset, module.decorations[wrapper, 0]):
            if module.names[wrapper].startswith("_MatrixStorage"):
                by_columns = each.offsets if "_ColMajor" in module.names[wrapper] else each.offsets.T
                each = Field(name, each.dtype, by_columns, True)
            yield each
