"""The bounds of what each design leaves in its outputs, over one repeat of the picture."""

import numpy as np

from vkbench.reference.raster import DEPTH_ERROR
from vkbench.reference.resolve import read_range, stored_range
from vkbench.suites.passes.designs import RGBA8, Design
from vkbench.suites.passes.frames import layers_of
from vkbench.suites.passes.layers import CLEARING, PREVIOUS
from vkbench.texture.formats import Format

Bounds = tuple[np.ndarray, np.ndarray]


def drawn(design: Design, content: str, location: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The colours and the depths that the design's opaque layers leave, before any rounding."""
    start = PREVIOUS if design.name == "load" else CLEARING
    colors, depths = (CLEARING if design.tests_depth else start).colors(content), start.row_depths
    for layer in layers_of(design):
        shown = layer.covers & (layer.row_depths < depths) if design.tests_depth or design.gbuffer else layer.covers
        colors = np.where(shown, layer.colors(content, location), colors)
        depths = np.where(shown, layer.row_depths, depths)
    return colors, depths


def _rounded(format: Format, low: np.ndarray, high: np.ndarray) -> Bounds:
    """What a shader may read back after these colours have been stored."""
    return read_range(format, *stored_range(format, low, high))


def frame_bounds(design: Design, content: str) -> Bounds:
    colors, _ = drawn(design, content)
    return stored_range(RGBA8, colors, colors)


def depth_bounds(design: Design, content: str) -> Bounds:
    _, depths = drawn(design, content)
    return depths - DEPTH_ERROR, depths + DEPTH_ERROR


def color_bounds(design: Design, format: Format, content: str) -> Bounds:
    """The bounds of the copy of a colour attachment under test."""
    if design.name != "blend":
        colors, _ = drawn(design, content, 1 if design.has_frame else 0)
        return stored_range(format, *_rounded(format, colors, colors))
    low = high = CLEARING.colors(content)
    for layer in layers_of(design):
        # Blending need only have the attachment's precision, so the source may be rounded before it is added.
        least, most = _rounded(format, layer.colors(content), layer.colors(content))
        low, high = _rounded(format, low + least, high + most)
    return stored_range(format, low, high)


def lit_bounds(design: Design, content: str) -> Bounds:
    """The bounds of what passes/lighting.frag makes of the G-buffer. It rises with each of its inputs."""
    written = [drawn(design, content, location)[0] for location in range(len(design.gbuffer))]
    ends = zip(*map(_rounded, design.gbuffer, written, written), strict=True)
    low, high = (0.5 * np.maximum(albedo, 0) * diffuse + 0.25 * sum(added) for albedo, diffuse, *added in ends)
    return stored_range(RGBA8, low, high)
