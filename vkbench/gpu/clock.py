"""The device's clock: timestamp queries, and their differences in nanoseconds."""

import numpy as np

from vkbench.gpu.api import vk
from vkbench.gpu.commands import Commands
from vkbench.gpu.device import Scope

SMALLEST_POOL = 256


def intervals_ns(ticks: np.ndarray, valid_bits: int, period_ns: float) -> np.ndarray:
    """The time from each uint64 reading to the next, on a counter that wraps at `valid_bits`."""
    return (np.diff(ticks) & np.uint64((1 << valid_bits) - 1)) * period_ns


class Clock:
    """Up to `capacity` timestamps within one command buffer. A queue with no clock reads as all zeros.

    Clocks share their queries, since Metal allows only a few pools. So each is read before another is submitted.
    """

    def __init__(self, scope: Scope, commands: Commands, capacity: int) -> None:
        self._gpu, self._commands = scope.gpu, commands
        self._valid_bits = self._gpu.info.limit("timestampValidBits")
        self._marks = 0
        size = max(SMALLEST_POOL, 1 << (capacity - 1).bit_length())
        create = {"queryType": vk.QUERY_TYPE_TIMESTAMP, "queryCount": size}
        self._pool = self._gpu.shared(("timestamps", size), lambda: self._gpu.scope.create("QueryPool", create))
        vk.CmdResetQueryPool(commands.handle, self._pool, 0, capacity)

    def mark(self) -> None:
        if self._valid_bits:
            self._commands.timestamp(self._pool, self._marks)
        self._marks += 1

    def intervals_ns(self) -> np.ndarray:
        """From each mark to the next, in the last submission."""
        ticks = np.zeros(self._marks, np.uint64)
        if self._valid_bits:
            # The submission has ended, so there is nothing to wait for, and a timestamp never written cannot hang us.
            data = vk.ffi.from_buffer(ticks)
            status = vk.GetQueryPoolResults(
                self._gpu.handle, self._pool, 0, self._marks, ticks.nbytes, data, 8, vk.QUERY_RESULT_64_BIT
            )
            if status == vk.NOT_READY:
                ticks[:] = 0
        period = self._gpu.info.limits["timestampPeriod"]
        assert isinstance(period, float)
        return intervals_ns(ticks, self._valid_bits, period)
