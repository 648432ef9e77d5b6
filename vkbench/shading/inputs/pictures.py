"""The texels of each texture, storage image and input attachment, in the shape that its declaration needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vkbench.errors import CaseError
from vkbench.gpu.resources import D16_UNORM, TargetFormat
from vkbench.kit.suite import Params
from vkbench.shading.effects import Size
from vkbench.shading.inputs.formats import UNCOMPRESSED, storage_format
from vkbench.shading.inputs.inputs import Inputs
from vkbench.shading.inputs.surface import DEPTH, Points
from vkbench.shading.spirv.image_formats import WIDEST, integer_type
from vkbench.shading.spirv.module import SAMPLED, Resource
from vkbench.texture.codecs import plain
from vkbench.texture.decode import decode
from vkbench.texture.encode import encode_picture
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.roles import linear_from_signal
from vkbench.texture.sources.source import Source
from vkbench.texture.stack import FACES, Stack
from vkbench.texture.storage import PLAIN
from vkbench.texture.texels import rgba
from vkbench.texture.texture import Texture, full_level_count
from vkbench.texture.textures import Textures

# The sizes that a flat picture gets where the shader declares another shape.
SIZES = {"1d": (256, 1), "1d-array": (256, 1), "cube": (256, 256), "cube-array": (256, 256), "3d": (64, 64)}
DRAWN_SIZE = (512, 512)
LAYERS = {"array": 4, "1d-array": 4, "cube-array": 2}
# The files' shapes that each declared shape takes whole.
FITTING = {
    "array": ("array", "cube", "cube-array"),
    "cube": ("cube",),
    "cube-array": ("cube", "cube-array"),
    "3d": ("3d",),
}
HALF_FLOATS, SHORTS = FORMATS["R16G16B16A16_SFLOAT"], FORMATS["R16_UNORM"]
# A format of the table with the same bytes as each format of integers.
STAND_INS = {format.block_bytes: format for format in FORMATS.values() if not format.compressed}
# A built-in picture gives integers below this, since they often index something.
INTEGER_LEVELS = 4


class Pictures:
    """The pictures of one case."""

    def __init__(self, inputs: Inputs, textures: Textures, params: Params, frame: Size) -> None:
        self._contents, self._formats = inputs.contents, inputs.formats
        self._textures, self._params, self._frame = textures, params, frame

    def stack(self, name: str, resource: Resource, size: Size) -> tuple[Stack, Format | TargetFormat]:
        """The texels of a content for a step of this size, and the format of the image that holds those bytes."""
        source = self._contents.sources.get(name)
        whole = source.stack if source and source.shape in FITTING.get(resource.shape, ()) else None
        if whole and resource.binding in SAMPLED and resource.kind == "f" and not resource.compares_depth:
            if self._formats.format_of(name, self._params) != whole.format:
                raise CaseError(f"{name} has several images, so it keeps its file's format: leave it out of the axis")
            return whole, whole.format
        texture, format = self.texture(name, resource, size)
        return _repeated(texture, resource.shape), format

    def texture(
        self, name: str, resource: Resource, step_size: Size, target: Format | None = None
    ) -> tuple[Texture, Format | TargetFormat]:
        """One 2D image of the content. `target` is the format of a storage image that declares none."""
        source, size = self._contents.sources.get(name), self._size(name, resource, step_size)
        is_depth = resource.compares_depth or self._contents.drawn.get(name) is DEPTH
        format: Format | TargetFormat | None = None
        if resource.binding == "image":
            format = storage_format(resource, target or FORMATS[self._params["target"]])
        elif resource.kind != "f":
            format = WIDEST[resource.kind]
        elif is_depth and resource.binding in SAMPLED and resource.shape != "3d" and not resource.is_multisampled:
            return _plain(SHORTS, [self._values(name, size)]), D16_UNORM
        elif not source or resource.binding == "input" or resource.is_multisampled:
            format = HALF_FLOATS
        if isinstance(format, Format):
            return _plain(format, [self._values(name, size)]), format
        if format:
            return self._integers(name, size, format), format
        assert source
        texture = self._sampled(source, size, is_flat=resource.shape in ("2d", "array", "cube", "cube-array"))
        return texture, texture.format

    def _size(self, name: str, resource: Resource, step_size: Size) -> Size | None:
        """The size to give the picture, or None for its own."""
        is_blank = name not in self._contents.sources and name not in self._contents.drawn
        if resource.binding == "input" or is_blank:
            return (step_size[0], 1) if resource.shape.startswith("1d") else step_size
        if resource.shape in SIZES:
            return SIZES[resource.shape]
        if name in self._contents.frame_sized:
            return self._frame
        return DRAWN_SIZE if name in self._contents.drawn else None

    def _sampled(self, source: Source, size: Size | None, is_flat: bool) -> Texture:
        """The picture with mips, in the case's format. Few devices have compressed 1D or 3D images."""
        if format := self._formats.twin_format(source.name, self._params):
            levels = range(full_level_count(*(size or (source.width, source.height))))
            return _plain(format, [_linear(source, size, level) for level in levels])
        format = self._formats.format_of(source.name, self._params)
        if format.compressed and not is_flat:
            format = FORMATS[UNCOMPRESSED[source.role]]
        if size:
            return encode_picture(source, format, self._textures.effort, PLAIN, size=size)
        return self._textures.encoded({"texture": source.name, "format": format.name})

    def _values(self, name: str, size: Size | None) -> np.ndarray:
        """What a sampler gives for the first level, as floats. An image that has no content holds zeros."""
        if source := self._contents.sources.get(name):
            return decode(source.native) if source.native and not size else _linear(source, size, 0)
        assert size
        if name not in self._contents.drawn:
            return np.zeros((*size[::-1], 4), np.float32)
        places = (np.indices(size[::-1])[::-1].reshape(2, -1).T + 0.5) / size
        return self._contents.drawn[name].four_at(Points(places, places)).reshape(*size[::-1], 4).astype(np.float32)

    def _integers(self, name: str, size: Size | None, format: TargetFormat) -> Texture:
        """A file gives the numbers that it stores."""
        source = self._contents.sources.get(name)
        if source and name not in self._contents.built_in:
            numbers = rgba(source.mips(size).level(0))
        else:
            numbers = (self._values(name, size) * INTEGER_LEVELS).clip(0, INTEGER_LEVELS - 1)
        dtype = integer_type(format)
        texels = numbers[..., : format.block_bytes // dtype.itemsize].astype(dtype)
        height, width, _ = texels.shape
        return Texture(STAND_INS[format.block_bytes], width, height, (texels.reshape(-1).view(np.uint8),), "")


def _linear(source: Source, size: Size | None, level: int) -> np.ndarray:
    return linear_from_signal(rgba(source.mips(size).level(level)), source.role) if size else source.linear(level)


def _plain(format: Format, levels: Sequence[np.ndarray]) -> Texture:
    encoded = tuple(np.ascontiguousarray(plain.encode(format, each, "")).reshape(-1).view(np.uint8) for each in levels)
    return Texture(format, levels[0].shape[1], levels[0].shape[0], encoded, "")


def _repeated(texture: Texture, shape: str) -> Stack:
    """The picture in every layer, face and slice. Each is shifted down from the last, so that no two are the same."""
    stack = Stack(texture.format, texture.width, texture.height, (), texture.encoder, LAYERS.get(shape, 1))
    stack = replace(stack, faces=len(FACES) if shape.startswith("cube") else 1)
    stack = replace(stack, depth=texture.width if shape == "3d" else 1)
    levels = []
    for level, data in enumerate(texture.levels):
        rows = data.reshape(texture.format.blocks(*texture.level_size(level))[1], -1)
        images = stack.layers * stack.faces * stack.slices(level)
        levels.append(np.stack([np.roll(rows, len(rows) * image // images, axis=0).ravel() for image in range(images)]))
    return replace(stack, levels=tuple(levels))
