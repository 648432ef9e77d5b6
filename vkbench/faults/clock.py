"""Faults of the device's clock."""

from array import array
from typing import Any

from vkbench.faults.fault import DriverFunction, Fault


def clock_times(name: str, factor: float) -> Fault:
    def scaled(data: memoryview) -> memoryview:
        ticks = data.cast("Q")
        return memoryview(array("Q", [int((tick - ticks[0]) % 2**64 * factor) % 2**64 for tick in ticks])).cast("B")

    def read(call: DriverFunction, *arguments: Any) -> Any:
        arguments[5].alter = scaled
        return call(*arguments)

    return Fault(name, lambda: {"GetQueryPoolResults": read}, is_in_timestamps=True)


CLOCK_ZERO = clock_times("clock reads zero", 0.0)
CLOCK_FAST = clock_times("clock 41.7 times too large", 41.7)
CLOCK_SLOW = clock_times("clock 4 times too small", 0.25)
CLOCK_SLIGHTLY_FAST = clock_times("clock 5% too large", 1.05)
CLOCK_SLIGHTLY_SLOW = clock_times("clock 5% too small", 0.95)
