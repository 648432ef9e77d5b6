"""Splits work that would keep the device busy for too long into parts, each for a submission of its own.

A device's speed is unknown until it has been tried, so ever larger parts are run until one is long enough.
"""

from collections.abc import Callable
from functools import partial

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import Commands, Rectangle, seconds_to_run
from vkbench.gpu.device import Gpu
from vkbench.timing import rules

# A case draws about twenty frames, so a case with slower frames than this would take minutes.
LONGEST_FRAME_SECONDS = 20.0
# A short reading is mostly noise, so no part is more than this many times the last one.
MOST_GROWTH = 64
# Parts start on even pixels, as quads do.
QUAD = 2
SLOW_QUAD_SECONDS = 0.02
# On a busy host a submission's overhead varies by this share, so less than that does not show what a quad takes.
OVERHEAD_NOISE = 0.5


def largest_part(seconds_for: Callable[[int], float], first: int, total: int, overhead: float) -> tuple[int, float]:
    """The size, from `first` to `total`, of a part that fits a submission, and its seconds beyond the `overhead`.

    A part's time must grow no faster than its size.
    """
    room = max(rules.PART_SECONDS - overhead, rules.PART_SECONDS / 2)
    size = min(first, total)
    while True:
        seconds = max(seconds_for(size) - overhead, 0)
        if seconds > room / 2:
            seconds = max(min(seconds, seconds_for(size) - overhead), 0)  # The host may have stalled.
        growth = min(room / max(seconds, min(overhead, room) / 8, 1e-6), MOST_GROWTH)
        if size * growth >= total:
            return total, seconds * total / size
        if growth < 2:
            return size, seconds
        size = int(size * growth)


def overhead_of(seconds_for_least: Callable[[], float]) -> float:
    """The seconds that a submission costs however little it draws. It runs twice, as the first run compiles shaders."""
    return min(seconds_for_least(), seconds_for_least())


def part_size(gpu: Gpu, total: int, record: Callable[[Commands, int], object]) -> int:
    """How many of `total` like pieces of work fit a submission: all, or else a power of two. `record` records some."""

    def seconds_for(pieces: int) -> float:
        run = _round_down(pieces, total)
        return max(seconds_to_run(gpu, lambda commands: record(commands, run)) - latency, 0) * pieces / run + latency

    seconds_to_run(gpu, lambda commands: record(commands, 1))  # The first run compiles the shaders.
    latency = gpu.latency_ns / 1e9
    return _round_down(largest_part(seconds_for, 1, total, latency)[0], total)


def _round_down(pieces: int, total: int) -> int:
    return total if pieces >= total else 1 << pieces.bit_length() - 1


def refuse_if_endless(frame_seconds: float) -> None:
    if frame_seconds > LONGEST_FRAME_SECONDS:
        raise UnsupportedError(
            f"a frame could take {frame_seconds:.3g} s on this device, estimated from its slowest part; "
            f"the limit is {LONGEST_FRAME_SECONDS:g} s"
        )


def frame_areas(
    gpu: Gpu, size: tuple[int, int], draw: Callable[[Commands, Rectangle], object], costliest_row: int = 0
) -> list[Rectangle]:
    """The areas in which to draw a frame. On all but a slow device there is only one.

    No pixel may cost more than the first of `costliest_row`, and costs must not rise with the distance from that row.
    """
    return split_frame(size, lambda area: seconds_to_run(gpu, lambda commands: draw(commands, area)), costliest_row)


def split_frame(
    size: tuple[int, int], seconds_for: Callable[[Rectangle], float], costliest_row: int
) -> list[Rectangle]:
    """Splits a frame into bands, from the costliest row down and then up. A band one quad tall may be cut across."""
    width, height = size
    across, start = -(-width // QUAD), costliest_row // QUAD
    overhead = overhead_of(lambda: seconds_for((0, 0, 1, 1)))

    def area_of(row: int, direction: int, quads: int) -> Rectangle:
        rows = max(quads // across, 1)
        top = QUAD * (row if direction > 0 else row - rows + 1)
        return 0, top, min(QUAD * quads, width), min(QUAD * rows, height - top)

    def seconds_from(row: int, direction: int, quads: int) -> float:
        return seconds_for(area_of(row, direction, quads))

    # One quad cannot be split, so the costliest row is approached from below, to refuse before a quad takes too long.
    slow_seconds = max(SLOW_QUAD_SECONDS, OVERHEAD_NOISE * overhead)
    for row in (start + distance for distance in (4, 2, 1) if start and QUAD * (start + distance) < height):
        if seconds_from(row, 1, 1) - overhead > slow_seconds:
            quad_seconds = min(seconds_from(row, 1, 1) for _ in range(3)) - overhead
            if quad_seconds > slow_seconds:
                refuse_if_endless(2 * across * quad_seconds)  # The costliest row takes no less than this one.

    areas, frame_seconds = [], 0.0
    for row, end, direction in ((start, -(-height // QUAD), 1), (start - 1, -1, -1)):
        quads = 1
        while row != end:
            quads, seconds = largest_part(
                partial(seconds_from, row, direction), quads, abs(end - row) * across, overhead
            )
            _, top, columns, rows = area_of(row, direction, quads)
            band = [(left, top, min(columns, width - left), rows) for left in range(0, width, columns)]
            areas += band
            frame_seconds += seconds * len(band)
            refuse_if_endless(frame_seconds)
            row += direction * -(-rows // QUAD)
    return areas if frame_seconds > rules.PART_SECONDS else [(0, 0, width, height)]
