"""The `copy` pattern: a buffer copy that reads one half of the working set and writes the other."""

import numpy as np

from vkbench.gpu.commands import run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Replica
from vkbench.gpu.resources import Buffer
from vkbench.gpu.transfer import download
from vkbench.kit.checks import Check
from vkbench.kit.criteria import Ranges
from vkbench.kit.suite import Bench, Metrics, Outcome, Params, Workload
from vkbench.results.schema import Time
from vkbench.texture.formats import FORMATS
from vkbench.workloads.copying import Copies
from vkbench.workloads.sampling.walks import LOOKUPS_PER_UNIT
from vkbench.workloads.sampling.working_set import require_room, texel_count


class CopyWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, params: Params) -> None:
        self._gpu, self._texel_bytes = scope.gpu, FORMATS[params["format"]].bits_per_texel / 8
        size = texel_count(params["working_set"], self._texel_bytes, scope.gpu.info, bench.quick) * self._texel_bytes
        require_room(scope.gpu.info, size)
        self._copies = Copies(scope, round(size), params["method"])
        self.passes, self.outputs = self.replica(scope)
        self.digests, self._texels = self._copies.digests, round(self._copies.bytes_moved / self._texel_bytes)
        self.units = self._texels / LOOKUPS_PER_UNIT

    def replica(self, scope: Scope) -> Replica:
        return self._copies.replica(scope)

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        """Every repeat's digest covers all the bytes, but not their order, which this checks at the buffer's end."""
        noise, last = self._copies.noise, self.outputs[-1]
        assert isinstance(last, Buffer)
        with Scope(self._gpu) as scope:
            end = Buffer(scope, noise.size)
            with run_once(self._gpu) as commands:
                commands.copy_end(last, end)
            copied = download(self._gpu, end)
        wrong = int(np.count_nonzero(copied != noise))
        failure = f"{wrong} of the last {noise.size} bytes were not copied" if wrong else None
        ranges = Ranges("the copied bytes", copied[None, :, None], noise[:, None], noise[:, None])
        check = Check("copied bytes", failure, seen={"checked": noise.size, "wrong": wrong}, criteria=lambda: [ranges])
        return Outcome([check], {"working_set_bytes": self._copies.bytes_moved}, {"texels": self._texels})

    def timed_metrics(self, time: Time) -> Metrics:
        return {"bytes_per_s": LOOKUPS_PER_UNIT * self._texel_bytes / time.median_ns * 1e9}
