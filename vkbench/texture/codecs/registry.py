"""Finds a format's codec, and imports only that one."""

from functools import cache
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Protocol, cast

import numpy as np

from vkbench.texture.formats import Format
from vkbench.version import __version__


class Codec(Protocol):
    """What each codec module defines. Blocks are uint8 (rows, columns, bytes); texels cover them exactly."""

    def decode(self, format: Format, blocks: np.ndarray) -> np.ndarray:
        """Stored values, with at least the format's channels, in the narrowest type that is exact."""

    def encode(self, format: Format, texels: np.ndarray, effort: str) -> np.ndarray:
        """The blocks' bytes, in any shape, from RGBA stored values of any type."""


def codec_for(format: Format) -> Codec:
    if format.family == "BC":
        name = "bptc" if format.layout in ("BC6H", "BC7") else "s3tc"
    else:
        name = {"plain": "plain", "ETC2": "etc", "ASTC": "astc", "ASTC_HDR": "astc"}[format.family]
    return cast(Codec, import_module(f"{__package__}.{name}"))


@cache
def has_etcpak() -> bool:
    """Whether etcpak is installed. It has no wheel for Windows on Arm."""
    return find_spec("etcpak") is not None


@cache
def encoder_name(format: Format, effort: str) -> str:
    """The libraries that encode a format, with their versions and the effort."""
    if not format.compressed:
        return "rounded to nearest"
    own = f"vkbench {__version__}"
    if format.layout.startswith("EAC") or (format.family == "ETC2" and not has_etcpak()):
        return f"{own} {effort}"
    if format.family == "ETC2":
        libraries = [_library("etcpak")]
    else:
        libraries = [_library("ispc-texcomp" if format.family == "BC" else "astc-encoder-py")]
    libraries += [own] if format.cut_out or (format.layout.startswith("ETC2") and effort != "fast") else []
    return f"{' + '.join(libraries)} {effort}"


@cache
def _library(distribution: str) -> str:
    return f"{distribution} {version(distribution)}"
