"""The textures that the lookups read: the user's own, parts of a picture, depths and noise."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial

import numpy as np

from vkbench.cache import cached
from vkbench.code_digest import code_digest
from vkbench.texture.codecs.registry import encoder_name
from vkbench.texture.encode import encode_chain, encode_signal
from vkbench.texture.formats import Format
from vkbench.texture.roles import Role
from vkbench.texture.sources.mips import next_level
from vkbench.texture.sources.picture import level_signal
from vkbench.texture.sources.source import Source
from vkbench.texture.stack import Shape, Stack
from vkbench.texture.storage import PLAIN
from vkbench.texture.texture import full_level_count

# The timed images are small, so that the kinds differ in their lookups and not in their cache misses.
SIDE = 64
PROBE_SIDE = 16
# The layers, faces and depth of each shape.
COUNTS: dict[Shape, tuple[int, int, int]] = {
    "2d": (1, 1, 1),
    "array": (4, 1, 1),
    "cube": (1, 6, 1),
    "cube-array": (2, 6, 1),
    "3d": (1, 1, 8),
}

Pictures = Sequence[Sequence[np.ndarray]]
"""For each level, the signal of each image."""


def _encoded(
    like: Stack, format: Format, role: Role, effort: str, key: object, pictures: Callable[[], Pictures]
) -> Stack:
    """A stack with the size and shape of `like`, encoded through the cache."""

    def make() -> list[np.ndarray]:
        to_blocks = partial(encode_signal, role, format, PLAIN, effort)
        return [np.concatenate(encode_chain(format, images, to_blocks)) for images in pictures()]

    encoder = encoder_name(format, effort)
    levels = cached(
        ["stack", code_digest(__file__), key, like.shape, like.width, role, format.name, encoder],
        make,
    )
    counts = [like.layers * like.faces * like.slices(level) for level in range(len(levels))]
    split = tuple(level.reshape(count, -1) for level, count in zip(levels, counts, strict=True))
    return replace(like, format=format, levels=split, encoder=encoder, storage=PLAIN)


def _blank(format: Format, shape: Shape, side: int) -> Stack:
    return Stack(format, side, side, (), "", *COUNTS[shape])


@lru_cache(maxsize=2)
def own_stack(source: Source, format: Format, effort: str) -> Stack:
    """Every image of the user's file: its own blocks, or its own levels encoded in another format."""
    stack = source.stack
    assert stack
    if format == stack.format:
        return stack

    def pictures() -> Pictures:
        return [
            [level_signal(stack.image(level, index), source.role) for index in range(len(images))]
            for level, images in enumerate(stack.levels)
        ]

    return _encoded(stack, format, source.role, effort, ("own", source.sha256), pictures)


@lru_cache(maxsize=2)
def parts_of(source: Source, shape: Shape, format: Format, effort: str) -> Stack:
    """A stack whose images are squares from along the picture's diagonal, each with its mips."""
    like = _blank(format, shape, SIDE)

    def pictures() -> Pictures:
        signal, count, span = source.signal(), like.layers * like.faces * like.depth, np.arange(SIDE)
        corners = (np.arange(count)[:, None] + 0.5) / count * signal.shape[:2] - SIDE / 2
        levels = [
            [
                signal[np.ix_((top + span) % len(signal), (left + span) % signal.shape[1])]
                for top, left in corners.astype(int)
            ]
        ]
        for level in range(1, full_level_count(SIDE, SIDE)):
            kept = levels[-1][:: 2 if like.slices(level) < like.slices(level - 1) else 1]
            levels.append([next_level(image, source.role) for image in kept])
        return levels

    return _encoded(like, format, source.role, effort, source.picture_key, pictures)


@cache
def noise(shape: Shape, format: Format, side: int) -> Stack:
    """A stack in which neighbouring texels, images, levels and channels all differ, and a face's corners do not."""
    like, random = _blank(format, shape, side), np.random.default_rng(0)
    levels = []
    for level in range(full_level_count(side, side)):
        count, size = like.layers * like.faces * like.slices(level), side >> level
        means = random.permuted(np.tile([0.28, 0.5, 0.72], (count, 1)), axis=1)[:, None, None]
        # The noise is the same in all channels, since the lowest bit rates can keep no other kind.
        grain = random.uniform(-0.26, 0.26, (count, size, size, 1))
        images = np.concatenate([means + grain, 0.8 - 1.4 * np.abs(grain)], axis=-1, dtype=np.float32)
        if like.faces > 1 and level == 0:
            images[:, :: size - 1, :: size - 1] = 0.9
        levels.append(list(images))
    return _encoded(like, format, "data", "fast", ("noise", float(np.sum(levels[0]))), lambda: levels)
