"""What a texture is, and what each candidate would cost and lose. It is cached, so a second plan reads no picture."""

import inspect
import os
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from vkbench.cache import cached_array, digest
from vkbench.code_digest import code_digest
from vkbench.errors import InputError, file_errors
from vkbench.hardware.images import ImageShape
from vkbench.planner.overrides import Override
from vkbench.planner.role_limits import ROLE_LIMITS, UI, kind_to_keep_exact, ui_word
from vkbench.texture.codecs.registry import encoder_name
from vkbench.texture.formats import FORMATS
from vkbench.texture.psnr import BEST_QUALITY
from vkbench.texture.roles import Usage
from vkbench.texture.sources.alpha_use import AlphaUse
from vkbench.texture.sources.assets import Asset

if TYPE_CHECKING:
    from vkbench.texture.scoring.cells import Candidate
    from vkbench.texture.sources.source import Source

# The words for each guess of opacity, by whether an alpha test is assumed.
ALPHA_GUESSES = {
    ("cut-out", True): "alpha is a cut-out, because it is sharp",
    ("blended", False): "alpha is blended, because it is soft",
    (None, True): "alpha is a mask, so the colour under it is kept, and the mips keep its coverage",
    (None, False): "alpha may be data, so the colour under it is kept",
}
# While a picture of more texels than this is surveyed, no other is read, so that their memory does not add up.
MOST_TEXELS_SHARING_MEMORY = 1 << 25
_reading_turn = Lock()
# Compressed candidates of half size take most of the time, and few plans choose them. They are left until one would, if
# the picture has this many texels: a smaller one has few blocks, and a larger one takes too long to read again.
DEFERRING_TEXELS = range(1 << 15, (1 << 22) + 1)
# Such a candidate can beat the uncompressed one of its size, since both scores are estimates and an encoder's noise can
# stand in for lost detail. It is taken to gain at most these points and this share of the lost quality, and to have at
# least this share of the squared error.
BOUND_POINTS, BOUND_LOSS_SHARE, BOUND_ERROR_SHARE = 2.0, 0.1, 0.5


class Option(msgspec.Struct, array_like=True):
    format: str
    swizzle: str
    first_level: int
    size: tuple[int, int] | None
    shape: ImageShape
    download_share: float
    """The estimated size after zstd, over the size of the blocks."""
    mean_square: float
    mean_degrees: float
    quality: float
    is_estimate: bool
    worst: tuple[int, int]
    is_bound: bool = False
    """Whether the scores are only the best that the option could have, because its estimate was deferred."""
    memory_bytes: int = 0
    """What the target allocates, which is filled in after the survey."""

    @property
    def bytes(self) -> int:
        return self.shape.block_bytes


class Survey(msgspec.Struct):
    sha256: str
    width: int
    height: int
    images: int
    """The number of layers, faces and slices. Only the first is scored."""
    role: str
    reason: str
    channels: str
    alpha: AlphaUse
    value_range: tuple[float, float] | None
    exact_kind: str | None
    guesses: list[str]
    notes: list[str]
    options: list[Option]


def load(asset: Asset) -> "Source":
    from vkbench.texture.codecs.astc import free_idle_contexts
    from vkbench.texture.sources.source import load_picture

    source = load_picture(asset)
    if not _shares_memory(source):
        free_idle_contexts()  # Those of earlier textures take over 100 MB.
    return source


def check_unchanged(asset: Asset, sha256: str, earlier: Survey) -> None:
    if sha256 != earlier.sha256:
        raise InputError(f"{asset.name}: it has changed since the plan began")


def survey(
    asset: Asset, override: Override, formats: Collection[str], effort: str, pool: Executor, deferred: bool = False
) -> Survey:
    """With `deferred`, the survey has only the options that the other one gives bounds for.

    A file counts as unchanged while its size, its inode and its times of change are.
    """
    with file_errors(str(asset.path)):
        status = asset.path.stat()
    file = (os.path.realpath(asset.path), status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
    key = [
        "survey",
        _code(tuple(formats), effort),
        # A picture that lies inside a model is whatever the model's reader takes it to be.
        code_digest(inspect.getfile(asset.read_part)) if asset.read_part else None,
        file,
        asset.part.rpartition("#")[2],
        asset.span,
        asset.stem,
        asset.usage,
        asset.alpha,
        asset.as_stored,
        ui_word(asset),
        (override.role, override.formats, override.half_size, override.mips),
        deferred,
    ]

    def make() -> np.ndarray:
        with ExitStack() as turn:
            turn.enter_context(_reading_turn)
            source = load(asset)
            if _shares_memory(source):
                turn.close()
            facts = _measure(asset, source, override, formats, effort, pool, deferred)
            del source  # It must be freed before the next picture's turn.
        return np.frombuffer(msgspec.msgpack.encode(facts), np.uint8)

    return msgspec.msgpack.decode(cached_array(key, make).data, type=Survey)


def _shares_memory(source: "Source") -> bool:
    return source.width * source.height <= MOST_TEXELS_SHARING_MEMORY


@cache
def _code(formats: tuple[str, ...], effort: str) -> str:
    return digest([code_digest(__file__), *((name, encoder_name(FORMATS[name], effort)) for name in formats)])


def _measure(
    asset: Asset,
    source: "Source",
    override: Override,
    formats: Collection[str],
    effort: str,
    pool: Executor,
    deferred: bool,
) -> Survey:
    from vkbench.planner.download import download_share
    from vkbench.texture.scoring.cells import Cells
    from vkbench.texture.scoring.estimate import detail_table, estimated_score
    from vkbench.texture.scoring.visibility import masking_of
    from vkbench.texture.texture import full_level_count

    role, usage = _role(asset, override, source)
    candidates, file = _allowed_candidates(source, role, override, formats), source.picture_file
    layers, is_cube = (file.layers * file.faces, file.faces > 1) if file.texture else (1, False)
    has_mips = ROLE_LIMITS[role].mips if override.mips is None else override.mips
    exact_kind = kind_to_keep_exact(asset, source)
    later = [] if exact_kind else _deferrable(source, candidates)
    due = later if deferred else [each for each in candidates if each not in later]
    # Otherwise several threads would each make the same level, and the same masking.
    for candidate in due:
        candidate.signal_for(source)
    masking_of(source)
    details = detail_table(source)

    def shape_of(candidate: "Candidate") -> ImageShape:
        (width, height), depth = candidate.size_for(source), max(file.depth >> candidate.first_level, 1)
        levels = full_level_count(max(width, depth), height) if has_mips else 1
        return ImageShape(candidate.format.name, width, height, levels, layers, depth, is_cube)

    def option(candidate: "Candidate") -> Option:
        format, storage, first_level, size = candidate
        cells = Cells(source, candidate, effort)
        score = estimated_score(cells, source, details)
        share = download_share(cells, details)
        return Option(format.name, storage.swizzle, first_level, size, shape_of(candidate), share, *score)

    # Each thread takes memory for its own encoders and samples, which a very large picture does not leave.
    scored = pool.map(option, due) if _shares_memory(source) else map(option, due)
    options = dict(zip(due, scored, strict=True))
    if not deferred:
        limits = [options[each] for each in due if _is_uncompressed_half(each)]
        options = {each: options.get(each) or _bound(each, shape_of(each), limits) for each in candidates}

    return Survey(
        source.sha256,
        source.width,
        source.height,
        layers * file.depth,
        role,
        usage.reason,
        source.channels_in_use,
        source.alpha,
        source.value_range,
        exact_kind,
        list(_guesses(role, usage, source.alpha)),
        list(source.notes),
        list(options.values()),
    )


def _is_uncompressed_half(candidate: "Candidate") -> bool:
    return bool(candidate.first_level) and not candidate.format.compressed


def _deferrable(source: "Source", candidates: Sequence["Candidate"]) -> list["Candidate"]:
    """The candidates that an uncompressed one of the same size gives a bound for."""
    if source.width * source.height not in DEFERRING_TEXELS or not any(map(_is_uncompressed_half, candidates)):
        return []
    return [each for each in candidates if each.first_level and each.format.compressed and not each.size]


def _bound(candidate: "Candidate", shape: ImageShape, uncompressed: Sequence[Option]) -> Option:
    best = max(uncompressed, key=lambda each: each.quality)
    return msgspec.structs.replace(
        best,
        format=candidate.format.name,
        swizzle=candidate.storage.swizzle,
        shape=shape,
        mean_square=BOUND_ERROR_SHARE * min(each.mean_square for each in uncompressed),
        quality=min(best.quality + BOUND_POINTS + BOUND_LOSS_SHARE * (BEST_QUALITY - best.quality), BEST_QUALITY),
        is_bound=True,
    )


def _role(asset: Asset, override: Override, source: "Source") -> tuple[str, Usage]:
    """The role in the plan, and what it rests on."""
    word = ui_word(asset)
    if source.role == "colour" and source.usage.is_guess and word:
        return UI, Usage("colour", f"its path has the word {word}", is_guess=True)
    return override.role or source.role, source.usage


def _allowed_candidates(source: "Source", role: str, override: Override, formats: Collection[str]) -> list["Candidate"]:
    """The candidates within the role's limits, of which the override replaces those that it sets."""
    from vkbench.planner.candidates import candidates_for

    limits = ROLE_LIMITS[role]
    half_size = limits.half_size if override.half_size is None else override.half_size
    if override.formats:
        # The formats that the user chose may be possible only at a resampled size.
        return candidates_for(source, set(formats).intersection(override.formats), half_size)
    allowed = [name for name in formats if limits.allow(FORMATS[name], source.channels)]
    candidates = candidates_for(source, allowed, half_size)
    return [each for each in candidates if half_size or not each.size]


def _guesses(role: str, usage: Usage, alpha: AlphaUse) -> Iterator[str]:
    """What was assumed of the picture, each as the end of a sentence about it."""
    if usage.is_guess:
        yield f"the role {role}, because {usage.reason}"
    if alpha.is_guess:
        yield ALPHA_GUESSES[alpha.opacity, bool(alpha.cutoff)]
