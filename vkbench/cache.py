"""A bounded on-disk cache of numpy arrays.

An entry is one file, put in place by a rename, so that processes can share the folder without locks. It carries a
checksum, and one that fails it is made again. A folder that cannot be written only costs the time to recompute.
"""

import hashlib
import json
import os
import tempfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from math import prod
from pathlib import Path

import numpy as np
import platformdirs

MOST_BYTES = 2 << 30
# A larger entry would push out most of the others, and is not kept.
LARGEST_SHARE = 1 / 8
ALIGNMENT = 64
CHECKSUM_BYTES = 4
LENGTH_BYTES = 4
SUFFIX = ".arrays"


def directory() -> Path:
    return Path(os.environ.get("VKBENCH_CACHE") or platformdirs.user_cache_path("vkbench")) / "arrays"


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


def cached(key: Iterable[object], make: Callable[[], Sequence[np.ndarray]]) -> tuple[np.ndarray, ...]:
    """The arrays that `make` returns, computed once for each `key`, which must name all that they depend on."""
    path = directory() / (digest(key) + SUFFIX)
    arrays = _load(path)
    if arrays is None:
        arrays = tuple(make())
        if sum(array.nbytes for array in arrays) <= MOST_BYTES * LARGEST_SHARE:
            with suppress(OSError):
                _store(path, arrays)
                _trim(path.parent)
    return arrays


def cached_array(key: Iterable[object], make: Callable[[], np.ndarray]) -> np.ndarray:
    return cached(key, lambda: [make()])[0]


def _bytes_of(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _checksum(path: Path, pieces: Iterable[bytes | memoryview]) -> bytes:
    # Seeded with the name, so that an intact entry under another's name fails too.
    checksum = zlib.crc32(path.name.encode())
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
    return checksum.to_bytes(CHECKSUM_BYTES, "little")


def _load(path: Path) -> tuple[np.ndarray, ...] | None:
    try:
        content = np.fromfile(path, np.uint8)
    except OSError:
        return None
    if content[:CHECKSUM_BYTES].tobytes() != _checksum(path, [content[CHECKSUM_BYTES:].data]):
        return None
    with suppress(OSError):
        os.utime(path)
    start = CHECKSUM_BYTES + LENGTH_BYTES
    offset = start + int.from_bytes(content[CHECKSUM_BYTES:start].tobytes(), "little")
    arrays = []
    for dtype, shape in json.loads(content[start:offset].tobytes()):
        offset += -offset % ALIGNMENT
        arrays.append(np.frombuffer(content, dtype, prod(shape), offset).reshape(shape))
        offset += arrays[-1].nbytes
    return tuple(arrays)


def _store(path: Path, arrays: Sequence[np.ndarray]) -> None:
    header = json.dumps([(array.dtype.str, array.shape) for array in arrays]).encode()
    pieces: list[bytes | memoryview] = [len(header).to_bytes(LENGTH_BYTES, "little"), header]
    for array in arrays:
        offset = CHECKSUM_BYTES + sum(map(len, pieces))
        pieces += [bytes(-offset % ALIGNMENT), _bytes_of(array).data]
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix lets _trim reclaim what a killed process leaves behind.
    handle, name = tempfile.mkstemp(SUFFIX, "partial-", path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            file.writelines([_checksum(path, pieces), *pieces])
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


def _trim(folder: Path) -> None:
    """Deletes the entries that were used longest ago until the rest fit."""
    entries = []
    for path in folder.glob("*" + SUFFIX):
        with suppress(OSError):  # Another process may be trimming too.
            status = path.stat()
            entries.append((status.st_mtime_ns, status.st_size, path))
    kept_bytes = 0
    for _, size, path in sorted(entries, reverse=True):
        kept_bytes += size
        if kept_bytes > MOST_BYTES:
            with suppress(OSError):
                path.unlink()
