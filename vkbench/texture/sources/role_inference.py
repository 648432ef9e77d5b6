"""Works out what a picture is for: from its file's metadata, or else from its name and content."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from vkbench.texture.codecs.registry import codec_for
from vkbench.texture.containers.file import TextureFile
from vkbench.texture.roles import Role, Usage, signal_from_stored
from vkbench.texture.sources.role_words import (
    DOUBTFUL_DATA_WORDS,
    DOUBTFUL_NORMAL_WORDS,
    ROLE_BY_WORD,
    WEIGHT_WORDS,
    last_words_first,
    words_of,
)
from vkbench.texture.storage import LETTERS, X_IN_ALPHA_Y_IN_GREEN, X_IN_RGB_Y_IN_ALPHA
from vkbench.texture.texels import rgba, to_float

SAMPLED_SIDE = 96
# Compression and JPEG move the length of a normal, and the channels of a grey picture, by about this much.
LENGTH_TOLERANCE, GREY_TOLERANCE, CONSTANT_TOLERANCE = 0.12, 0.012, 0.02
# The share of texels that must show a property, since edges and padding do not.
NEARLY_ALL, MOST = 0.95, 0.7
# The normals of a tangent-space map lean in no direction on average, and point out of the surface.
MOST_MEAN_LEAN, LEAST_MEAN_Z = 0.15, 0.6
# A scanned or badly resized map can lean this far, as can a blue picture, so it takes a clear name too.
MOST_NAMED_LEAN = 0.5
LEAST_LEANING_UNIT_SHARE = 0.99
# The channels of a photograph or a painting change together from texel to texel. Packed ones do not.
LEAST_COLOUR_CORRELATION = 0.5
# Packed channels make garish colours, as do icons and pixel art, which are smaller.
LEAST_PACKED_CHROMA, LEAST_PACKED_SIDE = 0.3, 128
# JPEG gives neighbouring texels one hue, which would make any channels change together.
LEAST_COMPARED_DISTANCE = 4


class Content:
    """What a spread of a file's texels looks like."""

    def __init__(self, file: TextureFile) -> None:
        self._file = file

    @cached_property
    def _texels(self) -> np.ndarray:
        """The rows, with each channel's values together in memory, where statistics over them are faster."""
        return np.moveaxis(np.moveaxis(self._rows(), 2, 0).copy(), 0, 2)

    def _rows(self) -> np.ndarray:
        """Whole rows, as float32 (rows, width, 4) from 0 to 1."""
        texture, pixels = self._file.texture, self._file.pixels
        if not texture:
            assert pixels is not None
            return to_float(rgba(pixels[:: -(-len(pixels) // SAMPLED_SIDE)]))
        format, blocks = texture.format, texture.blocks(0)
        whole_rows = max(texture.height // format.block_height, 1)
        rows = blocks[: whole_rows : -(-whole_rows * format.block_height // SAMPLED_SIDE)]
        stored = rgba(codec_for(format).decode(format, np.ascontiguousarray(rows)))[: texture.height, : texture.width]
        if format.numeric == "snorm":
            stored = signal_from_stored(stored, "data", format)
        return np.nan_to_num(to_float(texture.storage.swizzled(stored)), posinf=1e4, neginf=-1e4).clip(-1e4, 1e4)

    @cached_property
    def _vectors(self) -> np.ndarray:
        flat = self._texels.reshape(-1, 4)
        return flat if flat.min() < 0 else 2 * flat - 1

    def _spread(self, channel: int) -> float:
        return float(self._texels[..., channel].std())

    @property
    def is_grey(self) -> bool:
        tolerance = GREY_TOLERANCE if self._file.texture and self._file.texture.format.compressed else 0
        return bool(np.abs(np.diff(self._texels[..., :3], axis=2)).mean() <= tolerance)

    @property
    def is_nearly_grey(self) -> bool:
        """Whether it is grey but for JPEG's errors. A picture with alpha is no JPEG, and its tint is meant."""
        if not self.is_opaque:
            return self.is_grey
        return bool(np.abs(np.diff(self._texels[..., :3], axis=2)).mean() <= GREY_TOLERANCE)

    @property
    def is_opaque(self) -> bool:
        return bool(self._texels[..., 3].min() > 1 - CONSTANT_TOLERANCE)

    def _correlation(self, *channels: int) -> float:
        """How closely the least alike of these channels change together. It is 0 if one does not change."""
        distance = max(self._texels.shape[1] // SAMPLED_SIDE, LEAST_COMPARED_DISTANCE)
        changes = np.diff(self._texels[:, ::distance, list(channels)], axis=1).reshape(-1, len(channels))
        if len(changes) < 2 or changes.std(axis=0).min() == 0:
            return 0.0
        return float(np.corrcoef(changes.T).min())

    @cached_property
    def is_like_colour(self) -> bool:
        return not self.is_nearly_grey and self._correlation(0, 1, 2) > LEAST_COLOUR_CORRELATION

    @property
    def is_like_data(self) -> bool:
        return self.is_nearly_grey or (max(map(self._spread, range(3))) > 0 and not self.is_like_colour)

    @property
    def is_like_orm(self) -> bool:
        """Whether it is packed as in glTF: roughness in green, beside occlusion or metalness that is mostly 0 or 1."""
        rgb = self._texels[..., :3]
        if min(self._file.width, self._file.height) < LEAST_PACKED_SIDE or not self.is_opaque:
            return False
        at_an_end = (np.abs(rgb - 0.5) > 0.5 - 2 * CONSTANT_TOLERANCE).mean(axis=(0, 1))
        is_garish = np.ptp(rgb, axis=2).mean() > LEAST_PACKED_CHROMA and max(at_an_end[0], at_an_end[2]) > MOST
        has_roughness = (rgb[..., 1] > CONSTANT_TOLERANCE).mean() > MOST
        varying = {channel for channel in range(3) if self._spread(channel) > CONSTANT_TOLERANCE}
        follows_green = 1 in varying and any(
            self._correlation(1, other) > LEAST_COLOUR_CORRELATION for other in varying - {1}
        )
        return bool(is_garish and has_roughness and varying and not follows_green)

    @property
    def is_like_weights(self) -> bool:
        """Whether the channels in use add up to 1, and at least two of them lead in places, as in a splat map."""
        weights = self._texels[..., : 3 if self.is_opaque else 4]
        adds_up = np.abs(weights.sum(axis=2) - 1) < CONSTANT_TOLERANCE
        return bool(adds_up.mean() > NEARLY_ALL and (weights[adds_up].max(axis=0) > 0.5).sum() >= 2)

    @property
    def channels_take_turns(self) -> bool:
        return self._correlation(0, 1) < 0

    @property
    def may_be_heights(self) -> bool:
        """Whether it is a grey picture of more than 8 bits. A Radiance file holds light, whatever its colour."""
        pixels = self._file.pixels
        is_deep = pixels is not None and pixels.itemsize > 1
        return is_deep and self.is_grey and self.is_opaque and self._file.container != "Radiance HDR"

    def _are_x_and_y(self, x: int, y: int) -> bool:
        pair = self._vectors[:, [x, y]]
        inside = np.square(pair).sum(axis=1) < (1 + LENGTH_TOLERANCE) ** 2
        return bool(np.abs(pair.mean(axis=0)).max() < MOST_MEAN_LEAN and inside.mean() > NEARLY_ALL)

    @cached_property
    def _drawn_vectors(self) -> np.ndarray:
        """The vectors without the black that a baker leaves between a model's islands."""
        vectors = self._vectors[:, :3]
        return vectors.T.compress(vectors.max(axis=1) > LENGTH_TOLERANCE - 1, axis=1).T

    def points_outwards(self, most_lean: float = MOST_MEAN_LEAN) -> bool:
        if len(self._drawn_vectors) <= (1 - MOST) * len(self._vectors):
            return False
        mean = self._drawn_vectors.mean(axis=0)
        return bool(np.abs(mean[:2]).max() < most_lean and mean[2] > LEAST_MEAN_Z)

    @property
    def may_be_normals(self) -> bool:
        if self.points_outwards() or self.has_unit_vectors:
            return True
        return not (self.is_like_colour or (self.is_nearly_grey and self.is_opaque))

    @property
    def is_like_normals(self) -> bool:
        return self.has_unit_vectors or self._is_like_normals_without_z or self._is_like_packed_normals

    @cached_property
    def has_unit_vectors(self) -> bool:
        vectors = self._drawn_vectors
        is_unit = np.abs(np.linalg.norm(vectors, axis=1) - 1) < LENGTH_TOLERANCE
        if self.points_outwards():
            return bool(is_unit.mean() > MOST)
        # Vectors that lean need more evidence, since many a flat colour has unit length.
        if not is_unit.any() or (is_unit & (vectors[:, 2] > 0)).mean() < LEAST_LEANING_UNIT_SHARE:
            return False
        return bool(vectors[is_unit, :2].std(axis=0).min() > LENGTH_TOLERANCE)

    @property
    def _is_like_normals_without_z(self) -> bool:
        has_no_z = self.stores_zero_for_z or not self._texels[..., 2].any()
        return has_no_z and min(self._spread(0), self._spread(1)) > 0 and self._are_x_and_y(0, 1)

    @property
    def stores_zero_for_z(self) -> bool:
        """Whether a texture has a blue channel that holds nothing."""
        texture = self._file.texture
        if not texture or texture.format.channels < 3 or texture.storage.swizzle != LETTERS:
            return False
        zero = 0.5 if texture.format.numeric == "snorm" else 0
        return bool(np.abs(self._texels[..., 2] - zero).mean() < CONSTANT_TOLERANCE)

    @property
    def normal_packing(self) -> str | None:
        """The swizzle that gives x and y, if the picture is a normal map with one of them in alpha."""
        texture = self._file.texture
        if self.is_opaque or (texture and texture.storage.swizzle != LETTERS):
            return None
        if self.is_grey:
            return X_IN_RGB_Y_IN_ALPHA
        red = self._texels[..., 0]
        is_red_unused = self._spread(0) < CONSTANT_TOLERANCE and abs(float(red.mean()) - 0.5) > 0.4
        return X_IN_ALPHA_Y_IN_GREEN if is_red_unused else None

    @property
    def _is_like_packed_normals(self) -> bool:
        packing = self.normal_packing
        channels = [LETTERS.index(letter) for letter in (packing or "")[:2]]
        return bool(packing) and min(map(self._spread, channels)) > 0 and self._are_x_and_y(*channels)

    @property
    def is_within_one(self) -> bool:
        return bool(np.abs(self._texels).max() <= 1 + CONSTANT_TOLERANCE)


def infer_usage(files: Sequence[tuple[str, TextureFile]]) -> Usage:
    """The role of a picture, from the stems and files of a texture and then of its original, if it has one."""
    for _, file in files:
        if stated := _stated(file):
            return stated
    content = Content(files[-1][1])
    is_float = any(_is_float(file) for _, file in files)
    is_linear = is_float or any(file.is_linear for _, file in files)
    channels = min(file.texture.storage.channels(file.texture.format) if file.texture else 4 for _, file in files)
    for stem, _ in files:
        named = _named(stem, content)
        is_possible = named and (named.role != "colour" or not (is_linear or channels < 3))
        if named and is_possible and (not is_float or named.role == "data" or content.is_within_one):
            return named
    if is_float:
        if channels < 3 or content.may_be_heights:
            return _guess("data", "it holds floating-point values without colour")
        return _guess("hdr", "it holds floating-point values")
    if content.is_like_normals:
        return _guess("normal", "its texels are unit vectors")
    if is_linear:
        return Usage("data", "its transfer function is linear")
    if channels < 3 or any(file.texture and file.texture.format.numeric == "snorm" for _, file in files):
        return Usage("data", "its format is signed or has few channels")
    if content.may_be_heights:
        return _guess("data", "it is grey and has 16 bits, as heights do")
    if content.is_like_weights:
        return _guess("data", "its channels add up to 1, as blend weights do")
    if content.is_like_orm:
        return _guess("data", "its channels look like packed roughness and metalness")
    return _guess("colour", "nothing marks it as anything else")


def _guess(role: Role, reason: str) -> Usage:
    return Usage(role, reason, is_guess=True)


def _is_float(file: TextureFile) -> bool:
    return file.texture.format.is_float if file.texture else file.pixels is not None and file.pixels.dtype.kind == "f"


def _stated(file: TextureFile) -> Usage | None:
    texture = file.texture
    if file.stated or not texture or texture.format.is_float:
        return file.stated
    if texture.storage.swizzle in (X_IN_RGB_Y_IN_ALPHA, X_IN_ALPHA_Y_IN_GREEN):
        return Usage("normal", f"its swizzle is {texture.storage.swizzle}")
    if texture.format.numeric == "srgb":
        return Usage("colour", "its format is sRGB")
    return Usage("colour", "it is premultiplied by alpha") if texture.storage.premultiplied else None


def role_of_word(name: str) -> Role | None:
    """The role that any word of a name stands for, where there is no content to look at."""
    return next(filter(None, map(ROLE_BY_WORD.get, reversed(words_of(name)))), None)


def _named(stem: str, content: Content) -> Usage | None:
    """The role that the last telling word of a name gives, if the content does not contradict it."""
    words = last_words_first(stem)
    roles = [ROLE_BY_WORD.get(word) for word in words]
    for place, (word, role) in enumerate(zip(words, roles, strict=True)):
        reason = f"its name has the word {word}"
        if role == "colour":
            return Usage(role, reason)
        if role == "normal" and (
            content.may_be_normals or (word not in DOUBTFUL_NORMAL_WORDS and content.points_outwards(MOST_NAMED_LEAN))
        ):
            return Usage(role, reason, is_guess=not content.is_like_normals)
        if roles[place + 1 : place + 2] == ["colour"] and (content.is_like_colour or not content.is_opaque):
            continue  # In AlbedoSmoothness, the second word says what alpha holds.
        if role == "data" and not (place and content.is_like_colour):  # A metallic_door is a thing.
            return Usage(role, reason, is_guess=content.is_like_colour)
        if not place and word in DOUBTFUL_DATA_WORDS.split() and content.is_like_data and not content.has_unit_vectors:
            return _guess("data", reason)
        if word in WEIGHT_WORDS and content.channels_take_turns:
            return _guess("data", reason)
    return None
