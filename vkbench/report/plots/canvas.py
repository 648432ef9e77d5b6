"""A canvas that keeps the sizes of its texts and the outlines of their words.

matplotlib loads each glyph from its font every time, which takes a third of a figure's time. The figures of a run
share a few hundred words. Only the documented methods of a renderer are replaced.
"""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

POINTS_PER_INCH = 72


@lru_cache(maxsize=4096)
def _extent(text: str, font: FontProperties, dpi: float) -> tuple[float, float, float]:
    """A text's width, height and descent, in pixels."""
    return RendererAgg(1, 1, dpi).get_text_width_height_descent(text, font, ismath=False)


@lru_cache(maxsize=4096)
def _outline(word: str, font: FontProperties, dpi: float) -> tuple[Path, float]:
    """A word's outline, and the distance from its start to that of the next word. Both are in pixels."""
    # A width leaves out the space at either end of a text, so the word is measured between two letters.
    advance = _extent(f"H{word} H", font, dpi)[0] - _extent("HH", font, dpi)[0]
    if not word:
        return Path(np.empty((0, 2))), advance
    return TextPath((0, 0), word, font.get_size_in_points() * dpi / POINTS_PER_INCH, font), advance


class _Renderer(RendererAgg):
    """Figures hold no formulas, so `ismath` is always false. A font is copied before it becomes a cache's key."""

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        return _extent(s, prop.copy(), self.dpi)

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        if not s.isascii():
            # In other scripts, a word's shape and place can depend on its neighbours.
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        gc.set_linewidth(0)
        gc.set_snap(False)
        # A baseline between two rows of pixels would blur the letters.
        origin = round(x), round(self.height - y)
        font, start = prop.copy(), 0.0
        for word in s.split(" "):
            path, advance = _outline(word, font, self.dpi)
            self.draw_path(gc, path, Affine2D().translate(start, 0).rotate_deg(angle).translate(*origin), gc.get_rgb())
            start += advance


class Canvas(FigureCanvasAgg):
    """Its figure must have its final size and resolution."""

    @cached_property
    def _own_renderer(self) -> _Renderer:
        return _Renderer(*self.get_width_height(physical=True), self.figure.dpi)

    def get_renderer(self) -> RendererAgg:
        return self._own_renderer
