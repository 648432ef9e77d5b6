"""Writes a glTF model again, pointing at its exported textures.

Every index stays as it was, since an extension that is not known here may use any of them.
"""

import json
import os
import posixpath
import struct
from base64 import b64encode
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any
from urllib.parse import quote

from vkbench.errors import InputError
from vkbench.texture.sources import gltf
from vkbench.texture.sources.assets import Found, Model

DDS_EXTENSION = "MSFT_texture_dds"
MEDIA_TYPES = {".ktx2": "image/ktx2", ".dds": "image/vnd-ms.dds"}
# An accessor must stay aligned to this many bytes, and so must the chunks of a GLB file.
ALIGNMENT = 4
GLB_VERSION = 2

Json = dict[str, Any]


class ModelCopy:
    def __init__(self, model: Model, replaced: set[int], found: Found, name_for: Callable[[object, Path], str]) -> None:
        """`replaced` holds the indices of the images that are exported. `name_for` names a file for its content."""
        self.model, self.name = model, name_for(model.path, model.place)
        self._json, self._binary_at = gltf.read_json(model.path)
        self._buffers, self._views = self._json.get("buffers", []), self._json.get("bufferViews", [])
        images, textures = self._json["images"], self._json.get("textures", [])
        # An alternative to an image that is exported gives way to it too.
        self._stands_for = {index: index for index in replaced}
        for first, *others in filter(None, map(gltf.sources_of, textures)):
            if first in replaced:
                self._stands_for |= {other: first for other in others if other not in model.images}
        self._cuts = self._cut_out({images[index].get("bufferView") for index in self._stands_for})
        self.copies: dict[str, tuple[Path, int | None]] = {}
        """The other files that the model needs, by their names: each one's source, and its index if it is a buffer."""
        for index, buffer in enumerate(self._buffers):
            self._copy(buffer, index, found, name_for)
        for index, image in enumerate(images):
            if index not in self._stands_for:
                with suppress(InputError):  # The plan lists that image as skipped.
                    self._copy(image, None, found, name_for)

    def _copy(self, node: Json, buffer: int | None, found: Found, name_for: Callable[[object, Path], str]) -> None:
        if gltf.names_a_file(uri := node.get("uri")):
            source = gltf.file_of(self.model.path.parent, uri, found)
            gltf.bytes_of(source)  # This raises if it cannot be read.
            place = Path(os.path.normpath(self.model.place.parent / gltf.path_in(uri)))
            name = name_for((os.path.realpath(source), *self._cuts.get(buffer, ())), place)
            self.copies[name], node["uri"] = (source, buffer), self._uri(name)

    def _uri(self, name: str) -> str:
        return quote(posixpath.relpath(f"/{name}", f"/{posixpath.dirname(self.name)}"), errors="surrogateescape")

    def _cut_out(self, unused: set[int | None]) -> dict[int | None, list[tuple[int, int]]]:
        """Shrinks these views to their first bytes and moves the rest up. Returns the spans that each buffer loses."""
        packed = [each for view in self._views for each in view.get("extensions", {}).values() if "buffer" in each]
        spans, cuts = [*self._views, *packed], dict[int | None, list[tuple[int, int]]]()

        def span(view: Json) -> tuple[int, int]:
            return view.get("byteOffset", 0), view.get("byteOffset", 0) + view["byteLength"]

        for view in (self._views[index] for index in sorted(each for each in unused if each is not None)):
            start, end = span(view)
            neighbours = [span(other) for other in spans if other is not view and other["buffer"] == view["buffer"]]
            if end > start and not any(low < end and start < high for low, high in neighbours):
                view["byteLength"] = (end - start) % ALIGNMENT or ALIGNMENT
                cuts.setdefault(view["buffer"], []).append((start + view["byteLength"], end))
        for view in spans:
            if lost := sum(end - start for start, end in cuts.get(view["buffer"], ()) if end <= span(view)[0]):
                view["byteOffset"] -= lost
        return cuts

    def _shortened(self, data: memoryview, buffer: int | None) -> bytes:
        edges = [0, *(edge for cut in sorted(self._cuts.get(buffer, ())) for edge in cut), len(data)]
        return b"".join(data[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))

    def copied(self, name: str) -> bytes:
        source, buffer = self.copies[name]
        return self._shortened(gltf.bytes_of(source), buffer)

    def written(self, files: Mapping[int, Mapping[str, str]]) -> bytes:
        """The model's file. `files` gives each replaced image's exported files, by their roles."""
        model = deepcopy(self._json)
        self._point_at(model, files)
        for index, buffer in enumerate(model.get("buffers", [])):
            if index in self._cuts and "byteLength" in buffer:
                buffer["byteLength"] -= sum(end - start for start, end in self._cuts[index])
            if index in self._cuts and buffer.get("uri", "").startswith("data:"):
                data = self._shortened(gltf.decoded(self.model.path, buffer["uri"]), index)
                buffer["uri"] = f"{buffer['uri'].partition(',')[0]},{b64encode(data).decode()}"
        if self._binary_at is None:
            return json.dumps(model, indent=2).encode() + b"\n"
        text = json.dumps(model, separators=(",", ":")).encode()
        chunks = _chunk(b"JSON", text, b" ") + self._later_chunks(self._binary_at - gltf.CHUNK_HEADER_BYTES)
        return gltf.GLB_SIGNATURE + struct.pack("<2I", GLB_VERSION, gltf.GLB_HEADER_BYTES + len(chunks)) + chunks

    def _later_chunks(self, start: int) -> bytes:
        """The chunks after a GLB file's first. The second holds the first buffer, if that has no URI."""
        rest = gltf.bytes_of(self.model.path, start)
        if 0 not in self._cuts or "uri" in self._buffers[0]:
            return bytes(rest)
        end = gltf.CHUNK_HEADER_BYTES + int.from_bytes(rest[:4], "little")
        return _chunk(b"BIN\0", self._shortened(rest[gltf.CHUNK_HEADER_BYTES : end], 0), b"\0") + rest[end:]

    def _point_at(self, model: Json, files: Mapping[int, Mapping[str, str]]) -> None:
        images, textures = model["images"], model.get("textures", [])
        main_files = {index: next(iter(files[first].values())) for index, first in self._stands_for.items()}
        for index, name in main_files.items():
            images[index] = self._image(images[index], name)
        firsts = [next(iter(gltf.sources_of(texture)), None) for texture in textures]
        for texture, first in zip(textures, firsts, strict=True):
            if first is not None and first in files:
                _set_source(texture, first, main_files[first])
        # An image in several roles has a file for each, so it needs an image and a texture for each.
        added = dict[tuple[int, str], int]()
        for slot, node in [each for material in model.get("materials", []) for each in gltf.slots(material)]:
            index, (role, channels) = node[slot]["index"], gltf.SLOTS[slot]
            if (first := firsts[index]) is None or first not in files:
                continue
            by_role = files[first]
            name = by_role.get("colour" if channels == "a" and "colour" in by_role else role, main_files[first])
            if name != main_files[first]:
                if (index, name) not in added:
                    added[index, name] = len(textures)
                    images.append(self._image(images[first], name))
                    textures.append(deepcopy(textures[index]))
                    _set_source(textures[-1], len(images) - 1, name)
                node[slot]["index"] = added[index, name]
        _list_extensions(model, _texture_extensions(self._json))

    def _image(self, image: Json, name: str) -> Json:
        kept = {key: value for key, value in image.items() if key != "bufferView"}
        return kept | {"uri": self._uri(name), "mimeType": MEDIA_TYPES[Path(name).suffix]}


def _set_source(texture: Json, image: int, name: str) -> None:
    """Makes the image the texture's only source."""
    extensions = {
        key: value
        for key, value in texture.pop("extensions", {}).items()
        if not (isinstance(value, dict) and "source" in value)
    }
    if name.endswith(".dds"):
        texture.pop("source", None)
        extensions[DDS_EXTENSION] = {"source": image}
    else:
        texture["source"] = image
    if extensions:
        texture["extensions"] = extensions


def _texture_extensions(model: Json) -> set[str]:
    return {name for texture in model.get("textures", []) for name in texture.get("extensions", {})}


def _list_extensions(model: Json, earlier: set[str]) -> None:
    """Lists the textures' extensions as they are now. DDS is required, since no other image stands in for it."""
    used = _texture_extensions(model)
    for key in ("extensionsUsed", "extensionsRequired"):
        names = [name for name in model.pop(key, []) if name not in earlier - used]
        if DDS_EXTENSION in used and DDS_EXTENSION not in names:
            names.append(DDS_EXTENSION)
        if names:
            model[key] = names


def _chunk(kind: bytes, data: bytes, padding: bytes) -> bytes:
    data += padding * (-len(data) % ALIGNMENT)
    return struct.pack("<I", len(data)) + kind + data
