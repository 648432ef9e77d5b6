"""Opens a file and hands it to the reader that its first bytes call for."""

import hashlib
from dataclasses import replace
from pathlib import Path

from vkbench.errors import InputError
from vkbench.texture.containers import astc, dds, exr, ktx1, ktx2, psd, radiance, tiff
from vkbench.texture.containers.file import BadFileError, TextureFile, not_read
from vkbench.texture.containers.mapping import mapped, release, stream
from vkbench.texture.containers.pictures import read_with_pillow

READERS = (ktx2, ktx1, dds, astc, radiance, exr, psd, tiff)
NOT_READ = {
    b"PVR\3": "a PowerVR texture (PVRTC or another format, in a .pvr container)",
    b"PKM ": "an ETC texture in a .pkm container",
    b"sB\x13\0": "a Basis Universal texture outside KTX2",
}


def read_file(path: Path) -> TextureFile:
    """Read a file. Whatever is wrong with the file raises an InputError that names it."""
    return read_data(str(path), mapped(path))


def read_data(name: str, data: memoryview, as_stored: bool = False) -> TextureFile:
    """With `as_stored`, an ordinary image's ICC profile and EXIF orientation are ignored."""
    head = bytes(data[:16])
    try:
        for signature in filter(head.startswith, NOT_READ):
            raise not_read(NOT_READ[signature])
        reader = next((reader for reader in READERS if head.startswith(reader.SIGNATURES)), None)
        file = reader.read(data) if reader else read_with_pillow(data, as_stored)
    except BadFileError as error:
        raise InputError(" ".join(f"{name}: {error}".splitlines())) from None
    sha256 = hashlib.file_digest(stream(data), "sha256").hexdigest()
    release(data)
    return replace(file, sha256=sha256, notes=_first_image_note(file) + file.notes)


def _first_image_note(file: TextureFile) -> tuple[str, ...]:
    counts = {"layers" if file.texture else "frames": file.layers, "cube faces": file.faces, "slices": file.depth}
    several = [f"{count} {noun}" for noun, count in counts.items() if count > 1]
    where = "outside the lookups suite, " if file.stack else ""
    return (f"it has {' and '.join(several)}; {where}only the first 2D image is used",) if several else ()
