"""OpenEXR images, through the format's own library."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace

import numpy as np

from vkbench.texture.containers.file import BadFileError, TextureFile, check_size
from vkbench.texture.containers.mapping import stream
from vkbench.texture.containers.pictures import picture_file

SIGNATURES = (b"\x76\x2f\x31\x01",)


def read(data: memoryview) -> TextureFile:
    import OpenEXR

    try:
        with _silenced():
            first, last = OpenEXR.File(stream(data), header_only=True).header()["dataWindow"]
            check_size(int(last[0]) - int(first[0]) + 1, int(last[1]) - int(first[1]) + 1)
            file = OpenEXR.File(stream(data), separate_channels=True)
            channels = {name: channel.pixels for name, channel in file.channels().items()}
    except (RuntimeError, ValueError, LookupError) as error:
        raise BadFileError(f"the image is damaged or truncated ({error})") from None
    layer, names = _picture_channels(list(channels))
    if any(channels[name].dtype.kind != "f" or channels[name].shape != channels[names[0]].shape for name in names):
        raise BadFileError("its channels are deep, subsampled or integers; save it as half or float RGB")
    planes = [channels[name] for name in names]
    if [name[-1].upper() for name in names] == ["R", "G"]:
        planes.append(np.zeros_like(planes[0]))
    pixels = np.stack(planes, axis=2, dtype=np.float32)
    picture = picture_file("OpenEXR", "".join(name[-1] for name in names), pixels, len(file.parts))
    if len(names) == len(channels) and not layer:
        return picture
    note = f"{', '.join(names)} of its {len(channels)} channels are used"
    return replace(picture, notes=(*picture.notes, note))


@contextmanager
def _silenced() -> Iterator[None]:
    """Drop what the library prints about a damaged file, from Python and from C, since it raises an error too."""
    errors, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        with redirect_stdout(io.StringIO()):
            yield
    finally:
        os.dup2(errors, 2)
        os.close(errors)
        os.close(nowhere)


def _picture_channels(names: list[str]) -> tuple[str, list[str]]:
    """The layer to use, which is the unnamed one if that has a picture, and the names of its channels."""
    if "RY" in names:
        raise BadFileError("it holds luminance and chroma; save it as RGB")
    spelled = {name.upper(): name for name in names}
    for layer in sorted({name.rpartition(".")[0] for name in spelled}, key=lambda layer: (len(layer), layer)):
        for letters in ("RGBA", "RGB", "XYZ", "RG", "YA", "Y", "R", "V"):
            wanted = [f"{layer}.{letter}".removeprefix(".") for letter in letters]
            if spelled.keys() >= set(wanted):
                return layer, [spelled[name] for name in wanted]
    if len(names) != 1:
        raise BadFileError(f"none of its channels ({', '.join(names[:8])}) make a picture")
    return "", names
