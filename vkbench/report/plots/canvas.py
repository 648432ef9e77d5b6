"""A matplotlib canvas that measures and rasterises each word once.

Text is half of what a figure costs otherwise, and the figures of a run use the same few hundred words.
"""

from functools import lru_cache
from itertools import accumulate
from math import ceil
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.font_manager import FontProperties

# A glyph may reach this many pixels past its word's measured width.
MARGIN = 3


class _Word(NamedTuple):
    width: float
    ascent: float
    descent: float
    advance: float
    """The distance from the word's start to that of the next word."""
    coverage: np.ndarray
    """The word's pixels. Its baseline is a third of the way up."""


@lru_cache(maxsize=4096)
def _word(word: str, font: FontProperties, dpi: float) -> _Word:
    third = ceil(font.get_size_in_points() * dpi / 72 * 0.6)
    measure = RendererAgg(1, 1, dpi).get_text_width_height_descent
    width, height, descent = measure(word, font, False)
    advance = measure(f"H{word} H", font, False)[0] - measure("HH", font, False)[0]
    renderer = RendererAgg(ceil(max(width, advance)) + 2 * MARGIN, 3 * third, dpi)
    renderer.draw_text(renderer.new_gc(), MARGIN, 2 * third, word, font, 0)
    return _Word(width, height - descent, descent, advance, np.asarray(renderer.buffer_rgba())[..., 3].copy())


def _side_by_side(words: list[_Word]) -> np.ndarray:
    starts = [round(start) for start in accumulate((word.advance for word in words[:-1]), initial=0.0)]
    ends = [start + word.coverage.shape[1] for start, word in zip(starts, words, strict=True)]
    line = np.zeros((len(words[0].coverage), max(ends)), np.uint8)
    for start, end, word in zip(starts, ends, words, strict=True):
        np.maximum(line[:, start:end], word.coverage, out=line[:, start:end])
    return line


def _is_plain(line: str, ismath: object) -> bool:
    """Whether a line is its words side by side. In other scripts, a word's shape and place depend on its neighbours."""
    return not ismath and line.isascii()


class _WordRenderer(RendererAgg):
    def _words(self, line: str, font: FontProperties) -> list[_Word]:
        font = font.copy()  # It becomes a key, and its owner may change it.
        return [_word(word, font, self.dpi) for word in line.split(" ")]

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        if not _is_plain(s, ismath):
            return super().get_text_width_height_descent(s, prop, ismath)
        words = self._words(s, prop)
        ascent, descent = max(word.ascent for word in words), max(word.descent for word in words)
        return sum(word.advance for word in words[:-1]) + words[-1].width, ascent + descent, descent

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        if angle not in (0, 90) or not _is_plain(s, ismath):
            return super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
        coverage, (x, y) = _side_by_side(self._words(s, prop)), (round(x), round(self.height - y))
        third = len(coverage) // 3
        coverage, corner = (
            (np.rot90(coverage), (x - 2 * third, y - MARGIN)) if angle else (coverage, (x - MARGIN, y - third))
        )
        pixels = np.empty((*coverage.shape, 4), np.uint8)
        pixels[..., 0], pixels[..., 1], pixels[..., 2] = (round(255 * each) for each in gc.get_rgb()[:3])
        pixels[..., 3] = coverage[::-1]
        self.draw_image(gc, *corner, pixels)


class Canvas(FigureCanvasAgg):
    _kept: _WordRenderer | None = None

    def get_renderer(self) -> RendererAgg:
        """The figure's size and resolution must not change once it has a canvas."""
        self._kept = self._kept or _WordRenderer(*self.get_width_height(physical=True), self.figure.dpi)
        return self._kept

    def png(self) -> bytes | bytearray:
        self.draw()
        # Rows that repeat the row above filter to zeros, and trying the other filters would take thrice as long.
        return imagecodecs.png_encode(np.asarray(self.buffer_rgba()), level=2, filter=imagecodecs.PNG.FILTER.UP)
