"""Faults of the device's clock."""

from collections.abc import Callable
from typing import Any

from vkbench.faults.fault import Fault
from vkbench.gpu.api import vk


def clock_times(name: str, factor: float) -> Fault:
    def read(call: Callable[..., Any], *arguments: Any) -> Any:
        result = call(*arguments)
        ticks = vk.ffi.cast("uint64_t *", arguments[5])
        first = ticks[0]
        for index in range(arguments[3]):
            ticks[index] = int((ticks[index] - first) % 2**64 * factor) % 2**64
        return result

    return Fault(name, lambda: {"GetQueryPoolResults": read})


CLOCK_ZERO = clock_times("clock reads zero", 0.0)
CLOCK_FAST = clock_times("clock 41.7 times too large", 41.7)
CLOCK_SLOW = clock_times("clock 4 times too small", 0.25)
CLOCK_SLIGHTLY_FAST = clock_times("clock 5% too large", 1.05)
CLOCK_SLIGHTLY_SLOW = clock_times("clock 5% too small", 0.95)
