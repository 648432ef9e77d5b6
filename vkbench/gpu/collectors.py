"""Queries other than timestamps, which the meter puts round a workload's passes."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

import numpy as np

from vkbench.gpu.api import vk
from vkbench.gpu.commands import Commands
from vkbench.gpu.device import Scope


class QueryCollector(Protocol):
    def around(self, commands: Commands) -> AbstractContextManager[None]:
        """Record a query round whatever is recorded in the block."""

    def read(self) -> dict[str, float]:
        """The counts of the last query, by name, once its commands have run."""


class PipelineStatistics:
    """A collector of counts such as `fragment_shader_invocations`, named as in `VkQueryPipelineStatisticFlagBits`.

    The suite must have `Need("pipelineStatisticsQuery")`.
    """

    def __init__(self, scope: Scope, *names: str) -> None:
        self._gpu = scope.gpu
        self._gpu.require("pipelineStatisticsQuery")
        bits = {name: getattr(vk, f"QUERY_PIPELINE_STATISTIC_{name.upper()}_BIT") for name in names}
        self._names = sorted(bits, key=bits.__getitem__)  # Vulkan writes the counts in the order of their bits.
        create = {"queryType": vk.QUERY_TYPE_PIPELINE_STATISTICS, "queryCount": 1}
        self._pool = scope.create("QueryPool", create | {"pipelineStatistics": sum(bits.values())})

    @contextmanager
    def around(self, commands: Commands) -> Iterator[None]:
        vk.CmdResetQueryPool(commands.handle, self._pool, 0, 1)
        vk.CmdBeginQuery(commands.handle, self._pool, 0, 0)
        yield
        vk.CmdEndQuery(commands.handle, self._pool, 0)

    def read(self) -> dict[str, float]:
        counts = np.zeros(len(self._names), np.uint64)
        data, size = vk.ffi.from_buffer(counts), counts.nbytes
        status = vk.GetQueryPoolResults(self._gpu.handle, self._pool, 0, 1, size, data, size, vk.QUERY_RESULT_64_BIT)
        return {} if status == vk.NOT_READY else dict(zip(self._names, counts.tolist(), strict=True))
