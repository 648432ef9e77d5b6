"""A plain buffer copy, whose rate is the ceiling for lookups that stream from memory."""

from functools import partial
from statistics import median
from typing import NamedTuple

import numpy as np

from vkbench.gpu.commands import Commands, run_once
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.meter import Meter, Pass, Replica, digest
from vkbench.gpu.resources import Buffer
from vkbench.gpu.transfer import upload_buffer
from vkbench.suites.checks import Check, every_repeat

# The digest reads each destination as a storage buffer, and every device allows one of twice this size.
LARGEST_BUFFER_BYTES = 2**26
# The buffers hold noise, since some GPUs compress buffers.
NOISE_BYTES = 2**20
ALIGNMENT = 16
WARM_UPS, SAMPLES = 2, 7


class Copies:
    """Pairs of buffers that take about `total_bytes` in all. The sources repeat `noise`."""

    def __init__(self, scope: Scope, total_bytes: int) -> None:
        half = max(total_bytes // 2 // ALIGNMENT, 1) * ALIGNMENT
        self.noise = np.random.default_rng(0).integers(0, 256, min(half, NOISE_BYTES), np.uint8)
        count = -(-half // LARGEST_BUFFER_BYTES)
        tiles = round(half / count / self.noise.size)
        self._size, tile = tiles * self.noise.size, upload_buffer(scope, self.noise)
        self._sources = [Buffer(scope, self._size) for _ in range(count)]
        for source in self._sources:
            with run_once(scope.gpu) as commands:
                commands.tile(tile, source, tiles)
        self.bytes_moved = 2 * count * self._size
        self.digests = [digest(self.noise) * tiles % 2**32] * count

    def replica(self, scope: Scope) -> Replica:
        destinations = [Buffer(scope, self._size) for _ in self._sources]
        return Replica([Pass("copy", partial(self._record, destinations))], destinations)

    def _record(self, destinations: list[Buffer], commands: Commands, _repeat: int) -> None:
        for index, (source, destination) in enumerate(zip(self._sources, destinations, strict=True)):
            if index:
                commands.overlap()
            commands.copy(source, destination)


class CopyRate(NamedTuple):
    bytes_per_s: float | None
    """The bytes read and written per second. None if the check failed or the clock read zero."""
    check: Check


def copy_rate(gpu: Gpu, total_bytes: int) -> CopyRate:
    """The copy rate for buffers that add up to `total_bytes`. It is measured once per device."""
    return gpu.shared(("copy rate", total_bytes), lambda: _measure(gpu, total_bytes))


def _measure(gpu: Gpu, total_bytes: int) -> CopyRate:
    with Scope(gpu) as scope:
        copies = Copies(scope, total_bytes)
        meter = Meter(scope, [copies.replica(scope)], submit_apart=True)
        samples = [meter.sample() for _ in range(WARM_UPS + SAMPLES)]
        times_ns = [sample().passes_ns["copy"] for sample in samples[WARM_UPS:]]
        check = every_repeat("buffer copy", *meter.runs_with(copies.digests))
    is_sound = min(times_ns) > 0 and not check.failure
    return CopyRate(copies.bytes_moved / median(times_ns) * 1e9 if is_sound else None, check)
