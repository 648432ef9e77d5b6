"""A bounded on-disk cache of numpy arrays.

An entry is one .npz file, put in place by a rename, so that processes can share the folder without locks. It carries a
checksum, and one that fails it is made again. A folder that cannot be written only costs the time to recompute.
"""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from vkbench.folders import cache_folder

MOST_BYTES = 2 << 30
# A larger entry would push out most of the others, and is not kept.
LARGEST_SHARE = 1 / 8
# Trimming lists the whole folder, so it leaves this share free, and a process trims again when it has filled that.
FREE_SHARE = 1 / 16
SUFFIX = ".npz"

_free_bytes: dict[Path, float] = {}


def directory() -> Path:
    return cache_folder() / "arrays"


def digest(parts: Iterable[object]) -> str:
    """A hash of arrays and bytes by their content, and of anything else by its repr."""
    hashed = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hashed.update(f"{part.dtype.str}{part.shape}".encode())
            hashed.update(_bytes_of(part).data)
        elif isinstance(part, bytes):
            hashed.update(f"{len(part)} bytes".encode() + part)
        else:
            hashed.update(repr(part).encode() + b"\0")
    return hashed.hexdigest()


def cached(
    key: Iterable[object], make: Callable[[], Sequence[np.ndarray]], sizes: Sequence[int] | None = None
) -> tuple[np.ndarray, ...]:
    """The arrays that `make` returns, computed once for each `key`, which must name all that they depend on.

    With `sizes`, arrays that do not have these numbers of bytes are neither taken from the cache nor stored in it.
    """

    def are_whole(arrays: Sequence[np.ndarray]) -> bool:
        return sizes is None or [array.nbytes for array in arrays] == list(sizes)

    path = directory() / (digest(key) + SUFFIX)
    arrays = _load(path)
    if arrays is None or not are_whole(arrays):
        arrays = tuple(make())
        if not are_whole(arrays):
            raise ValueError(f"arrays of {[array.nbytes for array in arrays]} bytes were made in place of {sizes}")
        if sum(array.nbytes for array in arrays) <= MOST_BYTES * LARGEST_SHARE:
            with suppress(OSError):
                _store(path, arrays)
                _make_room(path.parent, path.stat().st_size)
    return arrays


def cached_array(key: Iterable[object], make: Callable[[], np.ndarray]) -> np.ndarray:
    return cached(key, lambda: [make()])[0]


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _load(path: Path) -> tuple[np.ndarray, ...] | None:
    try:
        with path.open("rb") as file, np.load(file) as entry:
            arrays = tuple(entry[f"{path.stem}-{index}"] for index in range(len(entry.files)))
    except Exception:  # A damaged archive can raise almost anything, and any of it means that the entry is made again.
        return None
    with suppress(OSError):
        os.utime(path)
    return arrays or None


def _store(path: Path, arrays: Sequence[np.ndarray]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(SUFFIX, "partial-", path.parent)
    # The arrays are named for the entry, so that an intact entry under another's name is not used.
    named: dict[str, Any] = {f"{path.stem}-{index}": array for index, array in enumerate(arrays)}
    try:
        with os.fdopen(handle, "wb") as file:
            np.savez(file, **named)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _make_room(folder: Path, stored_bytes: int) -> None:
    _free_bytes[folder] = _free_bytes.get(folder, 0) - stored_bytes
    if _free_bytes[folder] < 0:
        _free_bytes[folder] = MOST_BYTES * FREE_SHARE
        _trim(folder, MOST_BYTES * (1 - FREE_SHARE))


def _trim(folder: Path, most_bytes: float) -> None:
    """Deletes the entries that were used longest ago until the rest fit."""
    entries = []
    for path in folder.iterdir():
        with suppress(OSError):  # Another process may be trimming too.
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    kept_bytes = 0
    for _, size, path in sorted(entries, reverse=True):
        kept_bytes += size
        if kept_bytes > most_bytes:
            with suppress(OSError):
                path.unlink()
