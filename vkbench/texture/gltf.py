"""The pictures of a glTF or GLB model, with the roles and channels that its materials give them."""

import json
import os
import re
import struct
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec

from vkbench.errors import InputError, file_errors
from vkbench.texture.assets import Asset, Found
from vkbench.texture.roles import ROLES, Role, Usage
from vkbench.texture.storage import LETTERS

GLB_SIGNATURE, GLB_HEADER_BYTES, CHUNK_HEADER_BYTES = b"glTF", 12, 8
# The role and the channels of each texture of a material, in the core specification and the KHR_materials extensions.
SLOTS: dict[str, tuple[Role, str]] = {
    "baseColorTexture": ("colour", "rgb"),
    "diffuseTexture": ("colour", "rgb"),
    "emissiveTexture": ("colour", "rgb"),
    "sheenColorTexture": ("colour", "rgb"),
    "specularColorTexture": ("colour", "rgb"),
    "diffuseTransmissionColorTexture": ("colour", "rgb"),
    "specularGlossinessTexture": ("colour", "rgba"),
    "normalTexture": ("normal", "rgb"),
    "clearcoatNormalTexture": ("normal", "rgb"),
    "metallicRoughnessTexture": ("data", "gb"),
    "anisotropyTexture": ("data", "rgb"),
    **dict.fromkeys(
        ("occlusionTexture", "clearcoatTexture", "transmissionTexture", "iridescenceTexture"), ("data", "r")
    ),
    **dict.fromkeys(("clearcoatRoughnessTexture", "thicknessTexture", "iridescenceThicknessTexture"), ("data", "g")),
    **dict.fromkeys(("specularTexture", "sheenRoughnessTexture", "diffuseTransmissionTexture"), ("data", "a")),
}
UNSAFE_IN_A_NAME = re.compile(r"[^\w.-]+")
OPACITY_SLOTS = ("baseColorTexture", "diffuseTexture")


class _Image(msgspec.Struct, rename="camel"):
    name: str = ""
    uri: str | None = None
    buffer_view: int | None = None


class _Texture(msgspec.Struct):
    source: int | None = None
    extensions: dict[str, Any] = {}

    @property
    def sources(self) -> list[int]:
        """The images that can stand for the texture, with the one that needs no extension first."""
        others = [each.get("source") for each in self.extensions.values() if isinstance(each, dict)]
        return [source for source in (self.source, *others) if isinstance(source, int)]


class _BufferView(msgspec.Struct, rename="camel"):
    buffer: int
    byte_length: int
    byte_offset: int = 0


class _Buffer(msgspec.Struct):
    uri: str | None = None


class _Model(msgspec.Struct, rename="camel"):
    asset: dict[str, Any]
    images: list[_Image] = []
    textures: list[_Texture] = []
    materials: list[dict[str, Any]] = []
    buffer_views: list[_BufferView] = []
    buffers: list[_Buffer] = []


def combined(first: Usage | None, second: Usage | None) -> Usage | None:
    """The usage of a picture that is used in two ways."""
    if not (first and second):
        return first or second
    leading = min(first, second, key=lambda usage: ROLES.index(usage.role))
    channels = "".join(letter for letter in LETTERS if letter in first.channels + second.channels)
    is_cut_out = all(each.is_cut_out for each in (first, second) if "a" in each.channels) and "a" in channels
    slot = second.reason.rpartition(" its ")[2]
    reason = first.reason if second.channels in first.channels else f"{first.reason} and {slot}"
    reason = reason if first.role == second.role else leading.reason
    return Usage(leading.role, reason, channels, is_cut_out, first.alpha_is_data or second.alpha_is_data)


def read_model(path: Path, relative: Path, found: Found) -> list[Asset]:
    """The model's pictures. What cannot be read is added to the problems of `found`."""
    try:
        model, binary_at = _parse(path)
        usages = _usages(model)
    except InputError as error:
        found.add_problem(path, error)
        return []
    except (ValueError, TypeError, LookupError, RecursionError, struct.error, msgspec.ValidationError) as error:
        found.add_problem(path, f"it is damaged, or not a glTF 2 model ({error})")
        return []
    if not model.images:
        found.add_problem(path, "it holds no picture")
    alternatives = {source for texture in model.textures for source in texture.sources[1:]}
    alternatives -= {source for texture in model.textures for source in texture.sources[:1]}
    names = [image.name for image in model.images]
    assets = []
    for index, image in enumerate(model.images):
        name = image.name if image.name and names.count(image.name) == 1 else f"{index}-{image.name or 'image'}"
        part = f"{path}#{name.replace('#', '_')}"
        is_a_file = image.uri is not None and not image.uri.startswith("data:")
        if index in alternatives:
            with suppress(InputError):
                found.alternatives += [_inside(path.parent, image.uri or "")] if is_a_file else []
            continue
        try:
            if is_a_file:
                file = _inside(path.parent, image.uri or "")
                assets.append(Asset(file, "", usages.get(index), relative / file.relative_to(path.parent)))
            else:
                file, read = _embedded(path, model, index, binary_at)
                place = relative / path.stem / f"{UNSAFE_IN_A_NAME.sub('_', name).strip('.')[:100] or index}.image"
                view = None if image.buffer_view is None else model.buffer_views[image.buffer_view]
                span = (view.byte_offset, view.byte_length) if view else None
                assets.append(Asset(file, part, usages.get(index), place, span, read))
            found.files.append(file)
        except InputError as error:
            found.add_problem(part, error)
        except (IndexError, TypeError):
            found.add_problem(part, "it refers to a buffer that the model lacks")
    return assets


def _bytes_of(path: Path, offset: int = 0, size: int = -1) -> bytes:
    with file_errors(str(path)):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: it is not a regular file")
        with path.open("rb") as file:
            if offset < 0 or offset + size > path.stat().st_size:
                raise InputError(f"{path}: it is truncated")
            file.seek(offset)
            return file.read(size)


def _parse(path: Path) -> tuple[_Model, int | None]:
    """The model, and where the binary chunk of a GLB file starts."""
    if _bytes_of(path, 0, len(GLB_SIGNATURE)) != GLB_SIGNATURE:
        return msgspec.convert(json.loads(_bytes_of(path)), _Model), None
    (size,) = struct.unpack("<I", _bytes_of(path, GLB_HEADER_BYTES, 4))
    start = GLB_HEADER_BYTES + CHUNK_HEADER_BYTES
    return msgspec.convert(json.loads(_bytes_of(path, start, size)), _Model), start + size + CHUNK_HEADER_BYTES


def _usages(model: _Model) -> dict[int, Usage]:
    usages: dict[int, Usage] = {}
    for number, material in enumerate(model.materials):
        mode, name = material.get("alphaMode", "OPAQUE"), material.get("name", number)
        for slot, index in _slots(material):
            role, channels = SLOTS[slot]
            has_opacity = slot in OPACITY_SLOTS and mode != "OPAQUE"
            is_cut_out = has_opacity and mode == "MASK" and material.get("alphaCutoff", 0.5) == 0.5
            reason = f"the material {name} has it as its {slot}"
            usage = Usage(role, reason, channels + "a" * has_opacity, is_cut_out, "a" in channels)
            for source in model.textures[index].sources[:1]:
                usages[source] = combined(usages.get(source), usage) or usage
    return usages


def _slots(node: dict[str, Any]) -> Iterator[tuple[str, int]]:
    for key, value in node.items():
        if isinstance(value, dict) and key != "extras":
            yield from [(key, value["index"])] if key in SLOTS else _slots(value)


def _inside(folder: Path, uri: str) -> Path:
    """The file that a URI names. It must lie in the model's folder, even through links."""
    name = unquote(uri).replace("\\", "/")
    if "\0" not in name and not re.match(r"[A-Za-z][\w+.-]*:|/", name):
        relative = Path(os.path.normpath(name))
        if ".." not in relative.parts and Path(os.path.realpath(folder / relative)).is_relative_to(
            os.path.realpath(folder)
        ):
            return folder / relative
    raise InputError(f"its URI {uri[:200]!r} leads outside the model's folder, and is not followed")


def _embedded(path: Path, model: _Model, index: int, binary_at: int | None) -> tuple[Path, Callable[[], memoryview]]:
    """The file that holds an image's bytes, and a function that reads them."""
    view_index = model.images[index].buffer_view
    if view_index is None:
        return path, lambda: _decoded(path, _parse(path)[0].images[index].uri or "")
    view = model.buffer_views[view_index]
    start, size, uri = view.byte_offset, view.byte_length, model.buffers[view.buffer].uri
    if uri and uri.startswith("data:"):
        return path, lambda: _decoded(path, _parse(path)[0].buffers[view.buffer].uri or "")[start : start + size]
    if not uri and binary_at is None:
        raise InputError("it refers to a buffer that the model lacks")
    file, offset = (_inside(path.parent, uri), 0) if uri else (path, binary_at or 0)
    return file, lambda: memoryview(_bytes_of(file, offset + start, max(size, 0)))


def _decoded(path: Path, uri: str) -> memoryview:
    try:
        return memoryview(b64decode(uri.partition(",")[2]))
    except ValueError as error:
        raise InputError(f"{path}: a data URI is damaged ({error})") from None
