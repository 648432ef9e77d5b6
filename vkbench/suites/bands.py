"""Cuts a large frame up, so that no one submission comes near a watchdog."""

from vkbench.gpu.commands import Rectangle


def bands(size: tuple[int, int], most_pixels: int | None) -> list[Rectangle]:
    """The frame in strips, which start on rows that a tile or a quad could."""
    width, height = size
    rows = max(most_pixels // width // 16, 1) * 16 if most_pixels and width * height > most_pixels else height
    return [(0, top, width, min(rows, height - top)) for top in range(0, height, rows)]
