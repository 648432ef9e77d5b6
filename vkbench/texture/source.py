"""The picture that textures are encoded from and scored against: a user's file, or a built-in one."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import cast

import numpy as np

from vkbench.errors import InputError, choose
from vkbench.texture.containers.file import TextureFile
from vkbench.texture.containers.read import read_file
from vkbench.texture.formats import Format
from vkbench.texture.image import Texture, full_level_count
from vkbench.texture.mips import next_level
from vkbench.texture.opacity import Opacity, opacity_of, visible_levels
from vkbench.texture.picture import default_role, signal_of, used_channels
from vkbench.texture.roles import ROLES, Role, linear_from_signal, stored_from_signal
from vkbench.texture.strips import map_strips
from vkbench.texture.texels import decode_srgb, rgba, to_float

LONGEST_NAME = 48
BUILTINS: dict[str, tuple[str, Role]] = {
    "coffee": ("coffee.png", "colour"),
    "leaves": ("leaves.png", "colour"),
    "gravel": ("gravel.png", "normal"),
    "wear": ("wear.png", "data"),
    "sunset": ("sunset.hdr", "hdr"),
}


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    """A short name that is safe in a case id."""
    sha256: str
    """The hash of the file."""
    width: int
    height: int
    role: Role
    native: Texture | None
    """The file's own blocks, if it is in a GPU format."""
    notes: tuple[str, ...]
    """What the user must be told about how the file was read."""
    picture_file: TextureFile = field(repr=False)
    """Where the picture comes from: the original, if one was given."""
    has_original: bool = False

    @property
    def picture_key(self) -> tuple[str, Role]:
        """What identifies the picture in cache keys."""
        return self.picture_file.sha256, self.role

    @cached_property
    def channels(self) -> int:
        """How many channels, counted from R, a format needs to hold the picture."""
        return used_channels(self.signal(), self.role)

    @cached_property
    def opacity(self) -> Opacity | None:
        return opacity_of(self.signal(), self.role)

    @cached_property
    def _signal(self) -> np.ndarray:
        return signal_of(self.picture_file, self.role)

    @cached_property
    def _levels(self) -> list[np.ndarray]:
        return visible_levels(self._signal, self.opacity) if self.opacity else [self._signal]

    def signal(self) -> np.ndarray:
        """The picture in the scale that `roles` describes, in its own type and with 1 to 4 channels. Read-only."""
        return self._signal

    def level(self, level: int) -> np.ndarray:
        """The signal that a mip level is encoded from. Colour that alpha hides is replaced, even in level 0."""
        if not 0 <= level < full_level_count(self.width, self.height):
            raise IndexError(f"{self.name} has no level {level}")
        while len(self._levels) <= level:
            self._levels.append(next_level(self._levels[-1], self.role))
        return self._levels[level]

    def can_score(self, format: Format) -> bool:
        """Whether `format` can be scored. A compressed file with no original would look lossless against itself."""
        return self.has_original or not (self.native and self.native.format == format and format.compressed)

    def linear(self, level: int = 0) -> np.ndarray:
        """A level as float32 (height, width, 4): linear light for colour and HDR, and 0..1 for data and normals.

        This is what sRGB and float formats approximate. For any format, see `sampled`.
        """
        return self._convert(level, lambda signal: linear_from_signal(signal, self.role))

    def sampled(self, format: Format, level: int = 0) -> np.ndarray:
        """What a sampler would return from `format` if it lost nothing.

        It differs from `linear` where UNORM holds a colour picture's sRGB codes, and where signed formats hold -1..1.
        """
        if format.numeric == "srgb" and self.role != "colour":
            return self.linear(level)
        convert = decode_srgb if format.numeric == "srgb" else to_float
        return self._convert(level, lambda signal: convert(stored_from_signal(signal, self.role, format)))

    def _convert(self, level: int, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        signal = self.level(level)
        image = np.empty((*signal.shape[:2], 4), np.float32)
        map_strips(lambda rows: np.copyto(image[rows], convert(rgba(signal[rows]))), *signal.shape[:2])
        return image


def load_source(
    path: str | PathLike[str], role: str | None = None, original: str | PathLike[str] | None = None
) -> Source:
    """Reads a texture or image file. `original` is the uncompressed image that a texture file was made from."""
    chosen_role = None if role is None else _parse_role(role)
    file = picture_file = read_file(Path(path))
    notes = file.notes
    if original is not None:
        picture_file = read_file(Path(original))
        _check_original(path, file, original, picture_file)
        notes += tuple(f"its original: {note}" for note in picture_file.notes)
    if picture_file.texture and picture_file.texture.format.compressed:
        notes += ("the other formats are encoded from, and scored against, an image that is compressed already",)
    return Source(
        name=_name_of(Path(path)),
        sha256=file.sha256,
        width=file.width,
        height=file.height,
        role=chosen_role or default_role(file),
        native=file.texture,
        notes=notes,
        picture_file=picture_file,
        has_original=original is not None,
    )


def _parse_role(role: str) -> Role:
    return cast(Role, choose("role", "colour" if role.lower() == "color" else role, ROLES))


def _check_original(
    path: str | PathLike[str], file: TextureFile, original: str | PathLike[str], original_file: TextureFile
) -> None:
    if file.texture is None:
        raise InputError(f"{path}: only a file in a GPU format can have an original, and this is {file.container}")
    if (original_file.width, original_file.height) != (file.width, file.height):
        raise InputError(
            f"{original}: it is {original_file.width}x{original_file.height}, "
            f"so it cannot be the original of {path}, which is {file.width}x{file.height}"
        )


def _name_of(path: Path) -> str:
    """The file's stem with letters, marks and digits of any script kept."""
    stem = unicodedata.normalize("NFC", path.stem)
    kept = "".join(letter if unicodedata.category(letter)[0] in "LMN" or letter in "-." else "_" for letter in stem)
    return re.sub("_+", "_", kept).strip("_-.")[:LONGEST_NAME] or "texture"


@cache
def builtin_source(name: str) -> Source:
    """Load one of BUILTINS. builtin/README.md says what each is, and credits it."""
    name = choose("built-in texture", name, BUILTINS)
    file_name, role = BUILTINS[name]
    return load_source(Path(__file__).parent / "builtin" / file_name, role)


def builtin_for(format: Format) -> str:
    """The built-in that suits a format. The general colour formats share one, so that their scores compare."""
    if format.cut_out:
        return "leaves"
    if format.channels == 1:
        return "wear"
    if format.channels == 2:
        return "gravel"
    if format.is_float and (format.compressed or format.channels == 3):
        return "sunset"
    return "coffee"
