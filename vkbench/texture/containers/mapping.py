"""Reads a file through a memory map, without the whole of it counting towards the process's memory."""

import io
import mmap
from pathlib import Path
from typing import Any

import numpy as np

from vkbench.errors import InputError, file_errors

MOST_BYTES_HELD = 1 << 22


def mapped(path: Path) -> memoryview:
    """The file's bytes, mapped so that a bad header is refused without reading the rest."""
    with file_errors(str(path)):
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: it is {'a folder, not a file' if path.is_dir() else 'not a regular file'}")
        if path.stat().st_size == 0:
            raise InputError(f"{path}: it is empty")
        with path.open("rb") as file:
            return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def release(view: memoryview | np.ndarray) -> None:
    """Gives back the pages that were read of the mapped file behind a view, if there is one. The view stays valid."""
    owner: object = view
    while isinstance(owner, memoryview | np.ndarray):
        owner = owner.obj if isinstance(owner, memoryview) else owner.base
    if isinstance(owner, mmap.mmap) and len(owner) > MOST_BYTES_HELD and hasattr(mmap, "MADV_DONTNEED"):
        owner.madvise(mmap.MADV_DONTNEED)


def stream(data: memoryview) -> io.BufferedReader:
    """The data as a file. `io.BytesIO` would copy it."""
    return io.BufferedReader(_Reader(data))


class _Reader(io.RawIOBase):
    def __init__(self, data: memoryview) -> None:
        self._data, self._position, self._held_bytes = data, 0, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        start = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: len(self._data)}[whence]
        self._position = max(start + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        part = self._data[self._position : self._position + min(len(buffer), MOST_BYTES_HELD)]
        buffer[: len(part)] = part
        self._position, self._held_bytes = self._position + len(part), self._held_bytes + len(part)
        if self._held_bytes >= MOST_BYTES_HELD:
            release(self._data)
            self._held_bytes = 0
        return len(part)
