"""A compute shader's work groups, in parts that each fit a submission."""

from collections.abc import Callable
from itertools import product
from math import prod
from typing import NamedTuple

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import Commands, seconds_to_run
from vkbench.gpu.device import Gpu
from vkbench.workloads.splitting import LONGEST_FRAME_SECONDS, MOST_GROWTH, largest_part, overhead_of, refuse_if_endless

# Some systems reset a GPU after half a second in one submission. A software driver only has to beat the hang limit.
LONGEST_GPU_SECONDS, LONGEST_SOFTWARE_SECONDS = 0.4, LONGEST_FRAME_SECONDS / 2


class Dispatch(NamedTuple):
    groups: tuple[int, ...]
    base: tuple[int, ...] = (0, 0, 0)


def dispatches(
    gpu: Gpu, whole: tuple[int, ...], record: Callable[[Commands, Dispatch], None], can_split: bool
) -> list[Dispatch]:
    """The parts of a dispatch, found by running ever larger ones. On all but a slow device there is only one."""

    def seconds_for(count: int) -> float:
        return seconds_to_run(gpu, lambda commands: record(commands, Dispatch(_box(whole, count))))

    total, overhead = prod(whole), overhead_of(lambda: seconds_for(1))
    if not can_split:
        _require_one_submission(gpu, total, seconds_for)
        return [Dispatch(whole)]
    count, seconds = largest_part(seconds_for, 1, total, overhead)
    refuse_if_endless(seconds * total / prod(_box(whole, count)))
    box = _box(whole, count)
    return [
        Dispatch(tuple(min(side, end - start) for side, end, start in zip(box, whole, base, strict=True)), base)
        for base in product(*(range(0, end, side) for end, side in zip(whole, box, strict=True)))
    ]


def _box(whole: tuple[int, ...], count: int) -> tuple[int, ...]:
    """The most whole planes, or else whole rows, or else groups of a row, that come to no more than `count` groups."""
    across, down, _ = whole
    return min(count, across), min(max(count // across, 1), down), max(count // (across * down), 1)


def _require_one_submission(gpu: Gpu, total: int, seconds_for: Callable[[int], float]) -> None:
    """Such a shader may share its work among however many groups it gets, so no time is projected far."""
    limit = LONGEST_SOFTWARE_SECONDS if gpu.info.is_software else LONGEST_GPU_SECONDS
    count = 1
    while (fitting := int(count * limit / max(min(seconds_for(count), seconds_for(count)), 1e-6))) < total:
        if fitting < 2 * count:
            raise UnsupportedError(
                f"it reads gl_NumWorkGroups, so its dispatch cannot be split, and could take over {limit:g} s"
            )
        count = min(fitting, count * MOST_GROWTH)
