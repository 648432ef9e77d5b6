"""Opens a file and hands it to the reader that its first bytes call for."""

import hashlib
import mmap
from dataclasses import replace
from pathlib import Path

from vkbench.errors import InputError, file_errors
from vkbench.texture.containers import astc, dds, ktx1, ktx2, pictures, radiance
from vkbench.texture.containers.file import BadFileError, TextureFile

READERS = (ktx2, ktx1, dds, astc, radiance)


def read_file(path: Path) -> TextureFile:
    """A file's first 2D image. Whatever is wrong with the file raises an InputError that names it."""
    try:
        with file_errors(str(path)):
            data = _map(path)
        head = bytes(data[:16])
        reader = next((reader for reader in READERS if head.startswith(reader.SIGNATURES)), None)
        file = reader.read(data) if reader else pictures.read(path, data)
    except BadFileError as error:
        raise InputError(" ".join(f"{path}: {error}".splitlines())) from None
    return replace(file, sha256=hashlib.sha256(data).hexdigest(), notes=_first_image_note(file) + file.notes)


def _map(path: Path) -> memoryview:
    """The file's bytes, mapped so that a bad header is refused without reading the rest."""
    if path.exists() and not path.is_file():
        raise BadFileError("it is a folder, not a file" if path.is_dir() else "it is not a regular file")
    if path.stat().st_size == 0:
        raise BadFileError("it is empty")
    with path.open("rb") as file:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _first_image_note(file: TextureFile) -> tuple[str, ...]:
    counts = {"layers" if file.texture else "frames": file.layers, "cube faces": file.faces, "slices": file.depth}
    several = [f"{count} {noun}" for noun, count in counts.items() if count > 1]
    return (f"it has {' and '.join(several)}; only the first 2D image is used",) if several else ()
