"""What a texture is, and what each candidate would cost and lose. It is cached, so a second plan reads no picture."""

import os
from collections.abc import Collection
from concurrent.futures import Executor
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from vkbench.cache import cached_array, digest
from vkbench.errors import file_errors
from vkbench.texture.assets import Asset
from vkbench.texture.codecs.registry import encoder_name
from vkbench.texture.formats import FORMATS
from vkbench.texture.revision import revision

if TYPE_CHECKING:
    from vkbench.texture.source import Source

# Reading changes Pillow's limits and Python's warning filters, which all threads share.
_reading = Lock()


class Option(msgspec.Struct, array_like=True):
    format: str
    swizzle: str
    first_level: int
    bytes: int
    mean_square: float
    mean_degrees: float
    is_estimate: bool
    worst: tuple[int, int]


class Survey(msgspec.Struct):
    width: int
    height: int
    images: int
    """The number of layers, faces and slices. Only the first is scored."""
    role: str
    reason: str
    channels: str
    opacity: str | None
    notes: list[str]
    options: list[Option]


def load(asset: Asset) -> "Source":
    from vkbench.texture.source import load_source

    with _reading:
        return load_source(asset)


def survey(asset: Asset, formats: Collection[str], effort: str, pool: Executor) -> Survey:
    """A file counts as unchanged while its size, its inode and its times of change are."""
    with file_errors(str(asset.path)):
        status = asset.path.stat()
    file = (os.path.realpath(asset.path), status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    key = [
        "survey",
        _code(tuple(formats), effort),
        file,
        asset.part.rpartition("#")[2],
        asset.span,
        asset.stem,
        asset.usage,
    ]

    def make() -> np.ndarray:
        return np.frombuffer(msgspec.msgpack.encode(_measure(load(asset), formats, effort, pool)), np.uint8)

    return msgspec.msgpack.decode(cached_array(key, make).data, type=Survey)


@cache
def _code(formats: tuple[str, ...], effort: str) -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return digest([revision(), *sources, *((name, encoder_name(FORMATS[name], effort)) for name in formats)])


def _measure(source: "Source", formats: Collection[str], effort: str, pool: Executor) -> Survey:
    from vkbench.planner.candidates import candidates_for
    from vkbench.texture.cells import Candidate, Cells
    from vkbench.texture.estimate import detail_table, estimated_score
    from vkbench.texture.image import chain_bytes, full_level_count

    candidates, file = candidates_for(source, formats), source.picture_file
    chains = file.layers * file.faces if file.texture else 1
    source.level(max((candidate.first_level for candidate in candidates), default=0))
    details = detail_table(source)

    def option(candidate: Candidate) -> Option:
        format, storage, first_level = candidate
        levels = range(first_level, full_level_count(max(source.width, file.depth), source.height))
        size = chains * chain_bytes(format, source.width, source.height, levels, file.depth)
        score = estimated_score(Cells(source, candidate, effort), source, details)
        return Option(format.name, storage.swizzle, first_level, size, *score)

    return Survey(
        source.width,
        source.height,
        chains * file.depth,
        source.role,
        source.usage.reason,
        source.channels_in_use,
        source.opacity,
        list(source.notes),
        list(pool.map(option, candidates)),
    )
