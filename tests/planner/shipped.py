"""Reads an export as an engine would. A Vulkan driver decodes the blocks, and no reader or score of vkbench is used."""

import json
import struct
from base64 import b64decode
from pathlib import Path
from urllib.parse import unquote

import imagecodecs
import numpy as np
import pytest

from tests.texture.fetch import fetch_texels
from vkbench.texture.formats import FORMATS, FORMATS_BY_VK
from vkbench.texture.texture import Texture

# From dxgiformat.h.
DXGI = {
    28: "R8G8B8A8_UNORM", 29: "R8G8B8A8_SRGB", 41: "R32_SFLOAT", 49: "R8G8_UNORM", 56: "R16_UNORM", 61: "R8_UNORM",
    71: "BC1_RGBA_UNORM", 72: "BC1_RGBA_SRGB", 74: "BC2_UNORM", 75: "BC2_SRGB", 77: "BC3_UNORM", 78: "BC3_SRGB",
    80: "BC4_UNORM", 83: "BC5_UNORM", 95: "BC6H_UFLOAT", 98: "BC7_UNORM", 99: "BC7_SRGB",
}  # fmt: skip
# The specifications let decoders round these formats differently, by half a step on average.
DECODER_ERROR = dict.fromkeys(("BC1", "BC2", "BC3", "BC4", "BC5", "AST"), 0.5 / 255) | {"EAC": 0.5 / 2047}
# A score stops at 120 dB.
LOSSLESS_ERROR = 1e-6


class Shipped:
    def __init__(self, gpu, path):
        self._gpu, data = gpu, Path(path).read_bytes()
        if data.startswith(b"DDS "):
            assert data[84:88] == b"DX10"
            height, width, count, number = struct.unpack_from("<2I8xI96xI", data, 12)
            format = FORMATS[DXGI[number]]
            sizes = [format.level_bytes(width >> level or 1, height >> level or 1) for level in range(count)]
            spans, self.swizzle = zip(148 + np.cumsum([0, *sizes[:-1]]), sizes, strict=True), None
            parts = [data[start : start + size] for start, size in spans]
        else:
            number, width, height, count = struct.unpack_from("<I4x2I12xI", data, 12)
            format = FORMATS_BY_VK[number]
            spans = [struct.unpack_from("<2Q", data, 80 + 24 * level) for level in range(count)]
            parts = [imagecodecs.zstd_decode(data[start : start + size]) for start, size in spans]
            self.swizzle = data[:1024].partition(b"KTXswizzle\0")[2][:4].decode() or "rgba"
        levels = tuple(np.frombuffer(part, np.uint8) for part in parts)
        assert [each.size for each in levels] == [
            format.level_bytes(width >> level or 1, height >> level or 1) for level in range(count)
        ]
        self.format, self.texture = format, Texture(format, width, height, levels, "")

    def sampled(self, level=0):
        """What a shader reads. A driver only approximates the sRGB curve, so that is applied to its codes here."""
        texels = fetch_texels(self._gpu, self.texture, level).astype(float)
        if self.format.numeric == "srgb":
            codes = np.rint(255 * with_srgb(texels)[..., :3]) / 255
            texels[..., :3] = np.where(codes <= 0.04045, codes / 12.92, ((codes + 0.055) / 1.055) ** 2.4)
        return texels

    def codes(self, level=0):
        """The texels from 0 to 255, as a paint program would show them."""
        texels = self.sampled(level)
        return np.rint(255 * (with_srgb(texels) if self.format.numeric == "srgb" else texels))


def with_srgb(linear):
    colour = np.abs(linear[..., :3])
    return np.dstack(
        [np.where(colour <= 0.0031308, 12.92 * colour, 1.055 * colour ** (1 / 2.4) - 0.055), linear[..., 3]]
    )


def check_export(gpu, plan, folder):
    """Hold the folder to its manifest and each file to its score, and return the files."""
    entries = json.loads((folder / "manifest.json").read_text())["textures"]
    assert [each["file"] and str(folder / each["file"]) for each in entries] == [each.file for each in plan.textures]
    files = []
    for planned in filter(lambda each: each.file, plan.textures):
        file = Shipped(gpu, planned.file)
        texture, name = file.texture, file.format.name
        assert name.replace("1_RGBA", "1_RGB") == planned.format.replace("1_RGBA", "1_RGB")
        assert file.swizzle in (None, planned.swizzle) and not planned.estimated
        assert (texture.width, texture.height) == (planned.width, planned.height)
        assert len(texture.levels) == (1 if planned.role == "ui" else max(texture.width, texture.height).bit_length())
        assert Path(planned.file).stat().st_size == planned.download_bytes
        assert sum(level.size for level in texture.levels) == planned.bytes
        assert not name.startswith("BC") or texture.width % 4 == texture.height % 4 == 0
        reported = 10 ** (-planned.psnr_db / 20)
        allowed = DECODER_ERROR.get(name[:3], 0) / planned.psnr_peak + LOSSLESS_ERROR
        assert sampled_error(planned, file) == pytest.approx(reported, rel=0.01, abs=allowed), planned
        files.append(file)
    return files


def sampled_error(planned, file):
    """The root mean square error of a bilinear sampler at the centres of the original's texels."""
    wanted, stored = original_of(planned.path), file.sampled()
    constants = {"0": np.zeros(stored.shape[:2]), "1": np.ones(stored.shape[:2])}
    got = np.dstack([constants[each] if each in "01" else stored[..., "rgba".index(each)] for each in planned.swizzle])
    for axis, size in enumerate(wanted.shape[:2]):
        centres = np.clip((np.arange(size) + 0.5) * got.shape[axis] / size - 0.5, 0, got.shape[axis] - 1)
        weights = np.maximum(1 - np.abs(centres[:, None] - np.arange(got.shape[axis])), 0)
        got = np.moveaxis(np.tensordot(weights, got, (1, axis)), 0, axis)
    channels = ["rgba".index(letter) for letter in planned.channels]
    if planned.role == "normal":
        got, wanted, channels = 2 * got - 1, 2 * wanted - 1, sorted({0, 1, 2, *channels})
        if planned.swizzle == "ra01" or file.format.channels == 2:
            got[..., 2] = np.sqrt(np.maximum(1 - np.square(got[..., :2]).sum(axis=2), 0))
        for each in (got, wanted):
            each[..., :3] /= np.linalg.norm(each[..., :3], axis=2, keepdims=True)
            each /= 2
    elif planned.role == "hdr":
        got, wanted = (with_srgb(each / (1 + each)) for each in (got, wanted))
    elif planned.role in ("colour", "ui"):
        got = with_srgb(got)
    for each in (got, wanted) if planned.opacity else ():
        each[..., :3] *= each[..., 3:]
    return np.sqrt(np.square(got - wanted)[..., channels].mean()) / planned.psnr_peak


def embedded_picture(path, name):
    """A picture inside a model, found by its name or by the index that starts that."""
    data = path.read_bytes()
    size = struct.unpack_from("<I", data, 12)[0] if path.suffix == ".glb" else None
    model = json.loads(data[20 : 20 + size] if size else data)
    names = [image.get("name") for image in model["images"]]
    image = model["images"][names.index(name) if name in names else int(name.partition("-")[0])]

    def read(uri):
        return (
            b64decode(uri.partition(",")[2]) if uri.startswith("data:") else (path.parent / unquote(uri)).read_bytes()
        )

    if "uri" in image:
        return read(image["uri"])
    view, buffer = (
        model["bufferViews"][image["bufferView"]],
        data[28 + size :] if size else read(model["buffers"][0]["uri"]),
    )
    return buffer[view.get("byteOffset", 0) :][: view["byteLength"]]


def original_of(path):
    """The picture as RGBA floats."""
    file, _, name = (path, "", "") if Path(path).exists() else path.partition("#")
    data = embedded_picture(Path(file), name) if name else Path(file).read_bytes()
    decoders = {b"\x89P": "png", b"\xff\xd8": "jpeg8", b"II": "tiff", b"#?": "rgbe", b"RI": "webp"}
    pixels = np.atleast_3d(getattr(imagecodecs, f"{decoders[data[:2]]}_decode")(data))
    values = pixels / np.iinfo(pixels.dtype).max if pixels.dtype.kind == "u" else pixels.astype(float)
    order = {1: [0, 0, 0, 1], 2: [0, 0, 0, 1], 3: [0, 1, 2, 3], 4: [0, 1, 2, 3]}[values.shape[2]]
    return np.dstack([values, np.ones(values.shape[:2])])[..., order]
