"""The picture that textures are encoded from and scored against: a user's file, or a built-in one."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from vkbench.errors import InputError, choose
from vkbench.texture.containers.file import TextureFile
from vkbench.texture.containers.mapping import mapped
from vkbench.texture.containers.read import read_data, read_file
from vkbench.texture.formats import Format
from vkbench.texture.roles import GIVEN, Role, Usage, linear_from_signal, parse_role, stored_from_signal
from vkbench.texture.sources.alpha_use import AlphaUse, Opacity
from vkbench.texture.sources.assets import Asset
from vkbench.texture.sources.icc import differs_from_srgb
from vkbench.texture.sources.mip_chain import MipChain
from vkbench.texture.sources.mismatch import likely_cause
from vkbench.texture.sources.opacity import as_opacity, guess_alpha_use
from vkbench.texture.sources.picture import signal_of, used_channels, uses_alpha
from vkbench.texture.sources.role_inference import Content, infer_usage
from vkbench.texture.stack import Shape, Stack
from vkbench.texture.storage import LETTERS, WITHOUT_Z, X_IN_ALPHA_Y_IN_GREEN, X_IN_RGB_Y_IN_ALPHA, Storage
from vkbench.texture.strips import by_strips
from vkbench.texture.texels import decode_srgb, one, rgba, to_float
from vkbench.texture.texture import Texture, full_level_count

LONGEST_NAME = 48
BUILTINS: dict[str, tuple[str, Role]] = {
    "coffee": ("coffee.png", "colour"),
    "leaves": ("leaves.png", "colour"),
    "gravel": ("gravel.png", "normal"),
    "wear": ("wear.png", "data"),
    "sunset": ("sunset.hdr", "hdr"),
}
PACKING_NOTES = {
    X_IN_RGB_Y_IN_ALPHA: "it holds a normal's x in RGB and y in alpha, and z is rebuilt",
    X_IN_ALPHA_Y_IN_GREEN: "it holds a normal's x in alpha and y in green, and z is rebuilt",
    WITHOUT_Z: "its blue is 0 everywhere, so z is rebuilt",
    "rgb1": "it is marked as opaque, so its alpha is ignored",
}
ICC_NOTES = {
    True: ["its ICC profile is applied, which converts it to sRGB"],
    False: [],
    None: ["its ICC profile cannot be used, so it is taken for sRGB"],
}
# These maps hold a fraction of 1, however little of that range they use. A height has no such scale.
FRACTION_WORDS = re.compile("rough|metal|gloss|smooth|occlusion|spec|mask|opacity|alpha|(?<![a-z])ao(?![a-z])")
# Reading changes Pillow's limits and Python's warning filters, which all threads share.
_reading = Lock()


class Treatment(NamedTuple):
    """What decides a picture's texels and scores, besides its file and its usage."""

    stated_alpha: AlphaUse | None
    as_stored: bool
    keeps_hidden_colour: bool
    may_be_height: bool


@dataclass(eq=False)
class Pixels:
    """The large part of a source."""

    native: Texture | None
    picture_file: TextureFile
    usage: Usage
    treatment: Treatment
    stack: Stack | None = None
    given_signal: np.ndarray | None = None
    """The picture, if the file's own texels have been dropped."""

    @cached_property
    def signal(self) -> np.ndarray:
        signal = signal_of(self.picture_file, self.usage.role) if self.given_signal is None else self.given_signal
        channels = self.usage.channels
        if channels == "r":
            return np.broadcast_to(signal[..., :1], (*signal.shape[:2], 3))
        if channels and "a" not in channels and uses_alpha(signal):
            return signal[..., :3]
        return signal

    @cached_property
    def alpha(self) -> AlphaUse:
        if self.usage.role != "colour" or not uses_alpha(self.signal) or not self.signal[..., 3].any():
            return AlphaUse()
        if self.treatment.stated_alpha:
            return self.treatment.stated_alpha
        if any(each and each.storage.premultiplied for each in (self.native, self.picture_file.texture)):
            return as_opacity(self.signal)
        return guess_alpha_use(self.signal, self.treatment.keeps_hidden_colour)

    @cached_property
    def mips(self) -> MipChain:
        return MipChain(self.signal, self.usage.role, self.alpha, self.treatment.keeps_hidden_colour)


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    """A short name that is safe in a case id."""
    sha256: str
    """The hash of the file."""
    width: int
    height: int
    usage: Usage
    treatment: Treatment
    notes: tuple[str, ...]
    """What the user must be told about how the file was read."""
    pixels: Callable[[], Pixels] = field(repr=False)
    native_format: Format | None = None
    original_sha256: str | None = None
    shape: Shape = "2d"

    @property
    def role(self) -> Role:
        return self.usage.role

    @property
    def native(self) -> Texture | None:
        """The file's own blocks, if it is in a GPU format."""
        return self.pixels().native if self.native_format else None

    def native_in(self, format: Format) -> Texture | None:
        return self.native if self.native_format == format else None

    @property
    def stack(self) -> Stack | None:
        """Every image of the file, if it is in a GPU format."""
        return self.pixels().stack if self.native_format else None

    @property
    def picture_file(self) -> TextureFile:
        """Where the picture comes from: the original, if one was given."""
        return self.pixels().picture_file

    @property
    def picture_key(self) -> tuple[object, ...]:
        """What identifies the picture in cache keys."""
        return self.original_sha256 or self.sha256, self.usage._replace(reason="", is_guess=False), self.treatment

    @cached_property
    def channels_in_use(self) -> str:
        """The channels that must be kept and are scored, such as `rgb`."""
        found = LETTERS[: used_channels(self.signal(), self.role)]
        if not self.usage.channels or self.role == "normal":
            return found
        # Every sampler gives a constant alpha of 1, so no format needs to hold one.
        return "".join(letter for letter in self.usage.channels if letter != "a" or "a" in found) or "r"

    @property
    def channels(self) -> int:
        """How many channels, counted from R, a format needs to hold the picture."""
        return LETTERS.index(self.channels_in_use[-1]) + 1

    @cached_property
    def alpha(self) -> AlphaUse:
        return self.pixels().alpha

    @property
    def opacity(self) -> Opacity | None:
        return self.alpha.opacity

    @cached_property
    def value_range(self) -> tuple[float, float] | None:
        """The least value and the span of data that is scored on its own scale: heights, and floats outside 0..1."""
        signal = self.signal()
        if self.role != "data" or signal.dtype == np.uint8:
            return None
        values = signal[..., : min(self.channels, 3)]
        least, most = (float(each) / one(signal.dtype) for each in (values.min(), values.max()))
        if least < 0 or most > 1:
            return least, most - least or abs(most)
        is_height = self.channels == 1 and self.treatment.may_be_height
        return (least, most - least) if is_height and least < most else None

    def signal(self) -> np.ndarray:
        """The picture in the scale that `roles` describes, in its own type and with 1 to 4 channels. Read-only."""
        return self.pixels().signal

    def level(self, level: int) -> np.ndarray:
        """The signal that a mip level is encoded from. Colour that alpha hides is replaced, even in level 0."""
        if not 0 <= level < full_level_count(self.width, self.height):
            raise IndexError(f"{self.name} has no level {level}")
        return self.pixels().mips.level(level)

    def mips(self, size: tuple[int, int] | None = None) -> MipChain:
        """The picture's levels, or those of the picture resampled to a width and a height."""
        return self.pixels().mips.at_size(size) if size else self.pixels().mips

    def drop_mips(self) -> None:
        """Frees the levels, which are made again if they are needed."""
        vars(self.pixels()).pop("mips", None)

    def can_score(self, format: Format) -> bool:
        """Whether `format` can be scored. A compressed file with no original would look lossless against itself."""
        return bool(self.original_sha256) or not (self.native_format == format and format.compressed)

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
        return by_strips((*signal.shape[:2], 4), np.float32, lambda rows: convert(rgba(signal[rows])))


def load_source(
    path: str | PathLike[str] | Asset,
    role: str | None = None,
    original: str | PathLike[str] | None = None,
    keeps_hidden_colour: bool = False,
) -> Source:
    """Reads a texture or image file. `original` is the uncompressed image that a texture file was made from.

    With `keeps_hidden_colour`, which is for textures that will be shipped, no painted colour is replaced on a guess.
    """
    asset = path if isinstance(path, Asset) else Asset(Path(path))
    usage = asset.usage if role is None else Usage(parse_role(role), GIVEN)
    with _reading:
        data = asset.read_part() if asset.read_part else mapped(asset.path)
        files = [(asset.stem, read_data(asset.name, data, asset.as_stored))]
        if original is not None:
            files.append((Path(original).stem, read_file(Path(original))))
            _check_original(asset.name, files[0][1], original, files[1][1])
    usage = usage or infer_usage(files)
    may_be_height = usage.role == "data" and not (usage.channels or FRACTION_WORDS.search(asset.stem.lower()))
    treatment = Treatment(asset.alpha, asset.as_stored, keeps_hidden_colour, may_be_height)
    file, *originals = (_interpreted(each, usage.role, asset.as_stored) for _, each in files)
    pixels = Pixels(file.texture, originals[0] if originals else file, usage, treatment, file.stack)
    notes = file.notes + tuple(f"its original: {note}" for each in originals for note in each.notes)
    if originals and file.texture:
        cause = likely_cause(file.texture, pixels.signal, usage.role, bool(pixels.alpha.opacity))
        notes += (cause,) if cause else ()
    if pixels.picture_file.texture and pixels.picture_file.texture.format.compressed:
        notes += ("the other formats are encoded from, and scored against, an image that is compressed already",)
    return Source(
        name=_name_of(asset.stem),
        sha256=file.sha256,
        width=file.width,
        height=file.height,
        usage=usage,
        treatment=treatment,
        notes=notes,
        pixels=lambda: pixels,
        native_format=file.texture.format if file.texture else None,
        original_sha256=originals[0].sha256 if originals else None,
        shape=file.stack.shape if file.stack else "2d",
    )


def load_picture(asset: Asset) -> Source:
    """The source of a texture that will be shipped. To save memory, it holds the picture and not the file's texels."""
    source = load_source(asset, keeps_hidden_colour=True)
    file, texture = source.picture_file, source.picture_file.texture
    signal = signal_of(file, source.role, may_overwrite=True)
    described = replace(file, texture=texture and replace(texture, levels=()), pixels=None, stack=None)
    pixels = Pixels(None, described, source.usage, source.treatment, given_signal=signal)
    return replace(source, pixels=lambda: pixels, native_format=None)


def released(source: Source, load: Callable[[], Source]) -> Source:
    """The source without its pixels, which `load` reads again when they are needed."""

    def reload() -> Pixels:
        again = load()
        if again.picture_key != source_key or again.sha256 != light.sha256:
            raise InputError(f"the texture {light.name} has changed since the run began")
        return again.pixels()

    source_key, light = source.picture_key, replace(source, pixels=partial(_recent_pixels, reload))
    vars(light).update(channels_in_use=source.channels_in_use, alpha=source.alpha)
    return light


@lru_cache(maxsize=2)
def _recent_pixels(reload: Callable[[], Pixels]) -> Pixels:
    return reload()


def _interpreted(file: TextureFile, role: Role, as_stored: bool) -> TextureFile:
    """The file with a packed normal map recognised, and with a note on each thing that reading it has to undo."""
    content = Content(file)
    packing = content.normal_packing if role == "normal" and (file.texture or not as_stored) else None
    texture, pixels, notes = file.texture, file.pixels, list(file.notes)
    if texture:
        packing = packing or (WITHOUT_Z if role == "normal" and content.stores_zero_for_z else None)
        storage = replace(texture.storage, swizzle=packing or texture.storage.swizzle)
        texture, packing = replace(texture, storage=storage), storage.swizzle
        if storage.bottom_up:
            notes.append("it is stored bottom row first")
        if storage.right_to_left:
            notes.append("it is stored from right to left")
        if storage.premultiplied:
            notes.append("its colour is premultiplied by alpha")
    elif pixels is not None and packing:
        pixels = Storage(packing).swizzled(pixels)
    if packing and packing != LETTERS:
        notes.append(PACKING_NOTES.get(packing, f"its channels are read through the swizzle {packing}"))
    if file.icc_profile and role in ("colour", "hdr") and pixels is not None and pixels.dtype.kind != "f":
        notes += ICC_NOTES[differs_from_srgb(file.icc_profile)]
    stack = replace(file.stack, storage=texture.storage) if file.stack and texture else None
    return replace(file, texture=texture, pixels=pixels, notes=tuple(notes), stack=stack)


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


def _name_of(stem: str) -> str:
    """The file's stem with letters, marks and digits of any script kept."""
    stem = unicodedata.normalize("NFC", stem)
    kept = "".join(letter if unicodedata.category(letter)[0] in "LMN" or letter in "-." else "_" for letter in stem)
    return re.sub("_+", "_", kept).strip("_-.")[:LONGEST_NAME] or "texture"


@cache
def builtin_source(name: str) -> Source:
    """Load one of BUILTINS. builtin/README.md says what each is, and credits it."""
    name = choose("built-in texture", name, BUILTINS)
    file_name, role = BUILTINS[name]
    return load_source(Path(__file__).parents[1] / "builtin" / file_name, role)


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
