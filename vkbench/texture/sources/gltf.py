"""The pictures of a glTF or GLB model, with the roles and channels that its materials give them."""

import json
import os
import re
import struct
from base64 import b64decode
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeGuard
from urllib.parse import unquote

import msgspec

from vkbench.errors import InputError
from vkbench.texture.containers.mapping import mapped
from vkbench.texture.roles import Role, Usage
from vkbench.texture.sources.alpha_use import ALPHA_USES, USUAL_CUTOFF, AlphaUse
from vkbench.texture.sources.assets import EMBEDDED_SUFFIX, Asset, Found, Model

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
# The textures whose alpha can be opacity, each with the factor that scales it.
OPACITY_FACTORS = {"baseColorTexture": "baseColorFactor", "diffuseTexture": "diffuseFactor"}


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


def sources_of(texture: dict[str, Any]) -> list[int]:
    return msgspec.convert(texture, _Texture).sources


def names_a_file(uri: str | None) -> TypeGuard[str]:
    return uri is not None and not uri.startswith("data:")


def read_model(path: Path, place: Path, found: Found) -> list[Asset]:
    """The model's pictures, once for each use. What cannot be read is added to the problems of `found`."""
    try:
        model, binary_at = _parse(path)
        usages = _usages(model)
    except InputError as error:
        found.add_problem(path, error)
        return []
    except (ValueError, TypeError, LookupError, RecursionError, struct.error, msgspec.ValidationError) as error:
        found.add_problem(path, f"it is damaged, or not a glTF 2 model ({error})")
        return []
    alternatives = {source for texture in model.textures for source in texture.sources[1:]}
    alternatives -= {source for texture in model.textures for source in texture.sources[:1]}
    assets, images, relative = [], {}, place.parent
    for index, (image, name) in enumerate(zip(model.images, _unique_names(model.images), strict=True)):
        part = f"{path}#{name}"
        if index in alternatives:
            with suppress(InputError):
                found.alternatives += [file_of(path.parent, image.uri, found)] if names_a_file(image.uri) else []
            continue
        try:
            if names_a_file(image.uri):
                file = file_of(path.parent, image.uri, found)
                asset = Asset(file, relative=Path(os.path.normpath(relative / path_in(image.uri))), as_stored=True)
            else:
                file, read = _embedded(path, model, index, binary_at, found)
                safe_name = UNSAFE_IN_A_NAME.sub("_", name).strip(".")[:100] or str(index)
                inside = relative / path.stem / (safe_name + EMBEDDED_SUFFIX)
                view = None if image.buffer_view is None else model.buffer_views[image.buffer_view]
                span = (view.byte_offset, view.byte_length) if view else None
                asset = Asset(file, part, None, inside, span, read, as_stored=True)
            assets += [replace(asset, usage=usage, alpha=alpha) for usage, alpha in usages.get(index, ())] or [asset]
            found.files.append(file)
            images[index] = asset
        except InputError as error:
            found.add_problem(part, error)
        except (IndexError, TypeError):
            found.add_problem(part, "it refers to a buffer that the model lacks")
    found.models.append(Model(path, place, images))
    return assets


def _unique_names(images: list[_Image]) -> list[str]:
    """Each image's name, after its index if it has none or shares it."""
    names = [image.name.replace("#", "_") for image in images]
    counts, unique = Counter(names), list[str]()
    for index, name in enumerate(names):
        if not name or counts[name] > 1:
            name = f"{index}-{name or 'image'}"
            while name in counts:
                name = f"{index}-{name}"
        unique.append(name)
    return unique


def bytes_of(path: Path, offset: int = 0, size: int | None = None) -> memoryview:
    """A part of a file, by default to its end. It is mapped, since a model may hold gigabytes of pictures."""
    data = mapped(path)
    end = len(data) if size is None else offset + size
    if not 0 <= offset <= end <= len(data):
        raise InputError(f"{path}: it is truncated")
    return data[offset:end]


def _parse(path: Path) -> tuple[_Model, int | None]:
    model, binary_at = read_json(path)
    return msgspec.convert(model, _Model), binary_at


def read_json(path: Path) -> tuple[dict[str, Any], int | None]:
    """The model, and where the binary chunk of a GLB file starts."""
    if bytes_of(path, 0, len(GLB_SIGNATURE)) != GLB_SIGNATURE:
        return json.loads(bytes(bytes_of(path))), None
    (size,) = struct.unpack("<I", bytes_of(path, GLB_HEADER_BYTES, 4))
    start = GLB_HEADER_BYTES + CHUNK_HEADER_BYTES
    return json.loads(bytes(bytes_of(path, start, size))), start + size + CHUNK_HEADER_BYTES


def _usages(model: _Model) -> dict[int, list[tuple[Usage, AlphaUse]]]:
    """Each use of each image."""
    usages: dict[int, list[tuple[Usage, AlphaUse]]] = {}
    for number, material in enumerate(model.materials):
        for slot, node in slots(material):
            (role, channels), alpha = SLOTS[slot], AlphaUse()
            if slot in OPACITY_FACTORS and material.get("alphaMode", "OPAQUE") != "OPAQUE":
                channels, alpha = "rgba", _opacity(material, node.get(OPACITY_FACTORS[slot], [1] * 4)[3])
            usage = Usage(role, f"the material {material.get('name', number)} has it as its {slot}", channels)
            for source in model.textures[node[slot]["index"]].sources[:1]:
                usages.setdefault(source, []).append((usage, alpha))
    return usages


def _opacity(material: dict[str, Any], factor: float) -> AlphaUse:
    if material["alphaMode"] != "MASK":
        return ALPHA_USES["blended"]
    cutoff = material.get("alphaCutoff", USUAL_CUTOFF)
    # Any other cutoff passes every texel or none.
    return AlphaUse("cut-out", cutoff / factor) if 0 < cutoff <= factor else AlphaUse()


def slots(node: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name of each texture of a material, with the object that holds it."""
    for key, value in node.items():
        if isinstance(value, dict) and key != "extras":
            yield from [(key, node)] if key in SLOTS else slots(value)


def path_in(uri: str) -> str:
    return unquote(uri).replace("\\", "/")


def file_of(folder: Path, uri: str, found: Found) -> Path:
    """The file that a URI names. Even through links, it must lie in the model's folder or be among what was given."""
    name = path_in(uri)
    if "\0" not in name and not re.match(r"[A-Za-z][\w+.-]*:|/", name):
        file = Path(os.path.normpath(folder / name))
        # The parent of a linked folder may be that of the link, or that of the folder itself.
        file = file if os.path.lexists(file) else folder / name
        if found.was_given(file) or Path(os.path.realpath(file)).is_relative_to(os.path.realpath(folder)):
            return file
    raise InputError(f"its URI {uri[:200]!r} leads outside the model's folder and the others that were given")


def _embedded(
    path: Path, model: _Model, index: int, binary_at: int | None, found: Found
) -> tuple[Path, Callable[[], memoryview]]:
    """The file that holds an image's bytes, and a function that reads them."""
    view_index = model.images[index].buffer_view
    if view_index is None:
        return path, lambda: decoded(path, _parse(path)[0].images[index].uri or "")
    view = model.buffer_views[view_index]
    start, size, uri = view.byte_offset, view.byte_length, model.buffers[view.buffer].uri
    if uri and uri.startswith("data:"):
        return path, lambda: decoded(path, _parse(path)[0].buffers[view.buffer].uri or "")[start : start + size]
    if not uri and binary_at is None:
        raise InputError("it refers to a buffer that the model lacks")
    file, offset = (file_of(path.parent, uri, found), 0) if uri else (path, binary_at or 0)
    return file, lambda: bytes_of(file, offset + start, max(size, 0))


def decoded(path: Path, uri: str) -> memoryview:
    try:
        return memoryview(b64decode(uri.partition(",")[2]))
    except ValueError as error:
        raise InputError(f"{path}: a data URI is damaged ({error})") from None
