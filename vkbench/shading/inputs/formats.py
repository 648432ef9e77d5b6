"""Which format each picture is given in."""

from vkbench.errors import CaseError, InputError
from vkbench.gpu.resources import TargetFormat
from vkbench.kit.suite import Params
from vkbench.results.schema import Value
from vkbench.shading.inputs.contents import ELEMENT, Contents
from vkbench.shading.spirv.image_formats import IMAGE_FORMATS, WIDEST
from vkbench.shading.spirv.module import Resource
from vkbench.texture.formats import FORMATS, Format, match_formats
from vkbench.texture.sources.source import Source

AS_GIVEN = "auto"
UNCOMPRESSED = {
    "colour": "R8G8B8A8_SRGB",
    "normal": "R8G8B8A8_UNORM",
    "data": "R8G8B8A8_UNORM",
    "hdr": "R16G16B16A16_SFLOAT",
}
NUMERIC_BY_ROLE = {"colour": ("srgb",), "normal": ("unorm",), "data": ("unorm",), "hdr": ("ufloat", "sfloat")}


def storage_format(resource: Resource, undeclared: Format) -> Format | TargetFormat:
    """The format that the shader declares for a storage image or a texel buffer, if it declares one."""
    if resource.image_format not in (0, *IMAGE_FORMATS):
        widest = {"f": "rgba32f", "i": "rgba32i", "u": "rgba32ui"}[resource.kind]
        raise CaseError(f"the format of {resource.name} is not one that vkbench makes: declare it as {widest}")
    if resource.image_format or resource.kind != "f":
        return IMAGE_FORMATS.get(resource.image_format) or WIDEST[resource.kind]
    return undeclared.without_srgb


class TextureFormats:
    def __init__(self, contents: Contents) -> None:
        self._sources, self._sampled = contents.sources, contents.sampled
        images = {name: each for name, each in contents.readers if each.binding == "image" and name in self._sources}
        self._twins = {
            name: image
            for name in self._sampled
            for other, image in images.items()
            if self._is_same_picture(name, other) and (name == other or not contents.are_together(name, other))
        }
        """For a texture, the storage image through which another variant reads the same picture."""
        self.notes = [note for name, image in images.items() if (note := _rounding_note(self._sources[name], image))]

    def _is_same_picture(self, name: str, other: str) -> bool:
        source = self._sources.get(name)
        return (
            source is not None and source.picture_key == self._sources[other].picture_key and not source.native_format
        )

    def twin_format(self, name: str, params: Params) -> Format | None:
        """The format of a texture's twin. The texture takes it, to round alike, unless the case names another."""
        if name not in self._twins or {params["format"], params[f"format.{name}"]} != {AS_GIVEN}:
            return None
        format = storage_format(self._twins[name], FORMATS[params["target"]])
        return format if isinstance(format, Format) and format.channels >= self._sources[name].channels else None

    def format_of(self, name: str, params: Params) -> Format:
        """The format of a sampled texture: the one named for it, or else the case's if that suits its role."""
        source = self._sources[name]
        own, shared = params.get(f"format.{ELEMENT.sub('', name)}", AS_GIVEN), params.get("format", AS_GIVEN)
        if own != AS_GIVEN:
            return _suited(source, own) or _formats(own)[0]
        suited = None if shared == AS_GIVEN else _suited(source, shared)
        return suited or source.native_format or FORMATS[UNCOMPRESSED[source.role]]

    def parse(self, axis: str, word: str) -> list[Value]:
        """A value for each layout that the word picks. It is a format's full name if it picks only one variant."""
        if word.lower() == AS_GIVEN:
            return [AS_GIVEN]
        by_layout: dict[str, list[Format]] = {}
        for format in match_formats(word):
            by_layout.setdefault(format.layout, []).append(format)
        values = [formats[0].name if len(formats) == 1 else layout for layout, formats in by_layout.items()]
        names = [name for name in self._sampled if axis in ("format", f"format.{name}")]
        sources = [each for name, each in self._sources.items() if ELEMENT.sub("", name) in names]
        useful = [value for value in values if any(_suited(source, value) for source in sources)]
        if not useful and axis == "format":
            roles = ", ".join(f"{each.name} ({each.role}, {each.channels_in_use.upper()})" for each in sources)
            raise InputError(
                f"the format {word} suits none of the textures: {roles}. format.NAME gives it to one anyway"
            )
        return list(useful or values)


def _rounding_note(source: Source, image: Resource) -> str | None:
    format = IMAGE_FORMATS.get(image.image_format)
    if source.role == "colour" and isinstance(format, Format) and format.bits <= 8:
        return (
            f"{source.name} holds linear light, as a texture gives it, which {format.name} rounds coarsely in "
            "the dark; FILE:data gives the file's own numbers"
        )
    return None


def _formats(value: str) -> list[Format]:
    return [format for format in FORMATS.values() if value in (format.name, format.layout)]


def _suited(source: Source, value: str) -> Format | None:
    """The variant of a layout that has the picture's channels and the numeric type for its role."""
    formats = [
        format
        for format in _formats(value)
        if format.channels >= source.channels and (source.opacity == "cut-out" or not format.cut_out)
    ]
    suited = [format for format in formats if format.numeric in NUMERIC_BY_ROLE[source.role]]
    # Uncompressed floats hold any role as it is.
    return next(iter(suited or [format for format in formats if format.is_float and not format.compressed]), None)
