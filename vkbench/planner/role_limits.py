"""What an artist would allow for each role, and the pictures that one would keep exact."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vkbench.texture.formats import Format
from vkbench.texture.sources.assets import Asset
from vkbench.texture.sources.role_words import words_of
from vkbench.texture.texels import rgba

if TYPE_CHECKING:
    from vkbench.texture.sources.source import Source

UI = "ui"
"""The role of colour that is drawn texel for pixel. Only a plan tells it from other colour."""
UI_WORDS = {"ui", "gui", "hud", "icon", "icons", "cursor", "cursors"}
LOOKUP_WORDS = {"palette", "palettes", "lut", "luts", "lookup", "ramp", "colormap", "colourmap"}
LONGEST_TABLE_SIDE = 32
# Pixel art has few colours, in runs. Any grey picture has at most 256, and a photograph with a palette is dithered.
MOST_COLOURS, MOST_GREYS, LEAST_REPEATED_SHARE, MOST_PIXEL_ART_TEXELS = 256, 32, 0.5, 512 * 512
# Each of these is another layout with alpha added, and so is no better for an opaque picture.
WITH_ALPHA_ADDED = ("BC1_RGBA", "BC2", "BC3", "ETC2_R8G8B8A1", "ETC2_R8G8B8A8")


class RoleLimits(NamedTuple):
    longest_block_side: int = 8
    barred_layouts: tuple[str, ...] = ()
    half_size: bool = True
    mips: bool = True

    def allow(self, format: Format, channels: int) -> bool:
        if channels < 4 and format.layout in WITH_ALPHA_ADDED:
            return False
        return format.block_width <= self.longest_block_side and format.layout not in self.barred_layouts


# These store colour as four values on one line in RGB, or as one hue, which cannot hold two independent slopes.
COLOUR_LAYOUTS = ("BC1_RGB", "ETC2_R8G8B8", *WITH_ALPHA_ADDED)
ROLE_LIMITS = {
    "colour": RoleLimits(),
    "data": RoleLimits(),
    "hdr": RoleLimits(),
    "normal": RoleLimits(6, COLOUR_LAYOUTS),
    UI: RoleLimits(5, half_size=False, mips=False),
}


def ui_word(asset: Asset) -> str | None:
    """The word that marks a picture as part of the interface, in its name or its folders from the given one down."""
    if asset.usage:
        return None
    names = [*asset.path.absolute().parts[-len(asset.relative.parts) - 1 : -1], asset.stem]
    return next((word for name in names for word in words_of(name) if word in UI_WORDS), None)


def kind_to_keep_exact(asset: Asset, source: "Source") -> str | None:
    """What the picture is, if its single texels matter."""
    shorter, longer = sorted((source.width, source.height))
    if LOOKUP_WORDS.intersection(words_of(asset.stem)) or longer == shorter**2 > shorter:
        return "a palette or a lookup table"
    if shorter <= LONGEST_TABLE_SIDE:
        return "tiny"
    # A nearly flat JPEG also has few colours, in runs.
    return "pixel art" if source.picture_file.container != "JPEG" and _is_pixel_art(source.signal()) else None


def _is_pixel_art(signal: np.ndarray) -> bool:
    if signal.dtype != np.uint8 or signal[..., 0].size > MOST_PIXEL_ART_TEXELS:
        return False
    colours = np.ascontiguousarray(rgba(signal)).view(np.uint32)
    if (colours[:, 1:] == colours[:, :-1]).mean() < LEAST_REPEATED_SHARE:
        return False
    is_grey = (signal[..., :3] == signal[..., :1]).all()
    return len(np.unique(colours)) <= (MOST_GREYS if is_grey else MOST_COLOURS)
