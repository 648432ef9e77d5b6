"""A model of a design's memory traffic, in bytes for each pixel, with no compression and no fast clear."""

from typing import NamedTuple

from vkbench.suites.passes.designs import RGBA8, Design
from vkbench.suites.passes.frames import layers_of
from vkbench.suites.passes.layers import BAND_ROWS


class TileTraffic(NamedTuple):
    loaded: int
    """Read into tiles as a render pass begins."""
    stored: int
    """Written from tiles as a render pass ends."""
    other: int
    """Read by samplers, or written by a clear command."""


def tile_traffic(design: Design) -> TileTraffic:
    tested, gbuffer = design.target.block_bytes, design.gbuffer_bytes
    if design.name == "separate":
        return TileTraffic(0, gbuffer + tested, gbuffer)
    if design.experiment == "usage":
        return TileTraffic(0, 2 * tested, tested)
    stored = (tested if design.is_stored else 0) + (RGBA8.block_bytes if design.has_frame else 0)
    return TileTraffic(tested if design.load == "LOAD" else 0, stored, tested if design.name == "clear-image" else 0)


def immediate_traffic(design: Design, depth_bytes: int) -> float:
    """Each clear and each fragment goes to memory, and a blend or a depth test reads first."""
    tested, gbuffer = design.target.block_bytes, design.gbuffer_bytes
    fragments = sum(len(layer.rows) for layer in layers_of(design)) / BAND_ROWS
    if design.gbuffer:
        return gbuffer * (1 + fragments) + depth_bytes * (1 + 2 * fragments) + gbuffer + tested
    clears = 0 if design.name in ("load", "dont-care") else 1
    reads_first = design.name == "blend" or (design.tests_depth and design.name != "dont-care")
    total = tested * (clears + fragments * (2 if reads_first else 1))
    if design.has_frame:
        total += RGBA8.block_bytes * (1 + fragments)
    return total + 2 * tested if design.experiment == "usage" else total
