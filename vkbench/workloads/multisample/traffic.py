"""A model of the memory traffic of a multisampled frame."""

from vkbench.results.schema import Metric
from vkbench.workloads.multisample.frame import SAMPLE_USES

FRAMES_PER_SECOND = 60
TILED_TRAFFIC = Metric(
    "model_tiled_gb_per_s",
    "GB/s",
    "lower",
    "Memory traffic at 60 frames per second on a tile-based GPU, by calculation and not measured",
    needs_legend=True,
)


def gb_per_s(frame_bytes: int) -> float:
    return frame_bytes * FRAMES_PER_SECOND / 1e9


def modelled_bytes(
    pixels: int, color_bytes: int, depth_bytes: int, samples: int, resolve: str, resolves_depth: bool = False
) -> tuple[int, int]:
    """A frame's memory traffic on a tile-based and on an immediate GPU, with no compression and no overdraw."""
    resolved_bytes = color_bytes + depth_bytes if resolves_depth else color_bytes
    frame = pixels * resolved_bytes
    color_samples, depth_samples = pixels * samples * color_bytes, pixels * samples * depth_bytes
    # Samples leave a tile only to be stored, and come back only for a resolve in a pass of its own.
    trips = 2 if resolve in SAMPLE_USES else 1 if resolve == "subpass-store" else 0
    # An immediate GPU keeps all samples in memory: depth is read and written, and a resolve reads what was drawn.
    drawing = color_samples + 2 * depth_samples
    resolving = samples * frame + frame if samples > 1 else 0
    return frame + trips * color_samples, drawing + resolving
