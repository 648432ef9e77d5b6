"""Draws text and diagrams, as uint8 (rows, columns, 4) pictures. `scale` is the pixels in a point."""

from functools import cache, lru_cache
from math import ceil

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vkbench.viewer.overlays import Swatches
from vkbench.viewer.picking import Footprint

Rows = tuple[tuple[str, str], ...]

BACKDROP = (16, 18, 24, 215)
TEXT, LABEL, ACCENT, GRID = (245, 245, 245, 255), (165, 175, 190, 255), (255, 200, 60, 255), (75, 82, 98, 255)
# These lengths are in points.
FONT, LINE, PADDING, GAP, DIAGRAM, SWATCH = 13, 17, 6, 10, 80, 24
# A texel grid finer than this, in points, would be a solid grey.
FINEST_GRID = 3


@cache
def _font(scale: float) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(round(FONT * scale))


def _blank(width: float, height: float) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGBA", (ceil(width), ceil(height)), BACKDROP)
    return image, ImageDraw.Draw(image)


@lru_cache(maxsize=16)
def table(rows: Rows, scale: float, marked: bool = False) -> np.ndarray:
    """A picture of labels and values in two columns. A row with no value runs across both."""
    font, padding, line = _font(scale), round(PADDING * scale), round(LINE * scale)
    indent = round(max((font.getlength(label) + GAP * scale for label, value in rows if value), default=0))
    width = max(indent + font.getlength(value) if value else font.getlength(label) for label, value in rows)
    image, draw = _blank(width + 2 * padding, len(rows) * line + 2 * padding)
    for index, (label, value) in enumerate(rows):
        top = padding + index * line
        draw.text((padding, top), label, LABEL if value else TEXT, font)
        draw.text((padding + indent, top), value, TEXT, font)
    if marked:
        draw.rectangle((0, 0, image.width - 1, image.height - 1), outline=ACCENT, width=ceil(scale))
    return np.asarray(image)


@lru_cache(maxsize=2)
def legend(title: str, swatches: Swatches, scale: float) -> np.ndarray:
    font, padding, line, step = _font(scale), round(PADDING * scale), round(LINE * scale), round(SWATCH * scale)
    start = round(padding + font.getlength(title) + GAP * scale)
    image, draw = _blank(start + len(swatches) * step + padding, line + 2 * padding)
    draw.text((padding, padding), title, TEXT, font)
    for index, (label, color) in enumerate(swatches):
        left = start + index * step
        draw.rectangle((left, padding, left + step - 1, padding + line - 1), color)
        ink = "black" if np.dot(color, (0.3, 0.6, 0.1)) > 110 else "white"
        draw.text((left + (step - font.getlength(label)) / 2, padding), label, ink, font)
    return np.asarray(image)


@lru_cache(maxsize=2)
def diagram(footprint: Footprint, scale: float) -> np.ndarray:
    """The pixel's outline and its taps, on the texels of the level that is read."""
    side = round(DIAGRAM * scale)
    image, draw = _blank(side, side)
    corners = np.array(footprint.corners)
    centre = corners.mean(axis=0)
    texel = side / (np.ptp(corners, axis=0).max() * 1.1 + 2)

    def placed(points: object) -> list[tuple[float, float]]:
        return [(x, y) for x, y in ((np.array(points) - centre) * texel + side / 2).tolist()]

    if texel >= FINEST_GRID * scale:
        reach = ceil(side / texel / 2) + 1
        for x, y in placed([(line, line) for line in range(-reach, reach + 1)]):
            draw.line((x, 0, x, side), GRID)
            draw.line((0, y, side, y), GRID)
    draw.line(placed([*corners, corners[0]]), TEXT, round(scale))
    for tap in placed(footprint.taps):
        draw.circle(tap, 1.5 * scale, ACCENT)
    return np.asarray(image)
