"""Finds a format's codec, and imports only that one."""

from functools import cache
from typing import Protocol

import numpy as np

from vkbench.texture.codecs.libraries import has_etcpak, name_and_version
from vkbench.texture.formats import Format
from vkbench.version import __version__


class Codec(Protocol):
    """What each codec module defines. Blocks are uint8 (rows, columns, bytes); texels cover them exactly."""

    def decode(self, format: Format, blocks: np.ndarray) -> np.ndarray:
        """Stored values, with at least the format's channels, in the narrowest type that is exact."""

    def encode(self, format: Format, texels: np.ndarray, effort: str) -> np.ndarray:
        """The blocks' bytes, in any shape, from RGBA stored values of any type."""


def codec_for(format: Format) -> Codec:
    # These are import statements, so that `code_digest` finds the codecs behind a cached encoding.
    if format.family == "plain":
        from vkbench.texture.codecs import plain

        return plain
    if format.family == "ETC2":
        from vkbench.texture.codecs import etc

        return etc
    if format.family in ("ASTC", "ASTC_HDR"):
        from vkbench.texture.codecs import astc

        return astc
    if format.layout in ("BC6H", "BC7"):
        from vkbench.texture.codecs import bptc

        return bptc
    from vkbench.texture.codecs import s3tc

    return s3tc


@cache
def encoder_name(format: Format, effort: str) -> str:
    """The libraries that encode a format, with their versions and the effort."""
    if not format.compressed:
        return "rounded to nearest"
    own = f"vkbench {__version__}"
    if format.layout in ("BC4", "BC5"):
        return own
    if format.layout.startswith("EAC") or (format.family == "ETC2" and not has_etcpak()):
        return f"{own} {effort}"
    if format.family == "ETC2":
        libraries = [name_and_version("etcpak")]
    else:
        libraries = [name_and_version("ispc-texcomp" if format.family == "BC" else "astc-encoder-py")]
    if (
        format.layout.startswith(("BC1", "BC2", "BC3"))
        or format.cut_out
        or (format.layout.startswith("ETC2") and effort != "fast")
    ):
        libraries.append(own)
    return f"{' + '.join(libraries)} {effort}"
