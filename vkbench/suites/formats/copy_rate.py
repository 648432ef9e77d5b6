"""The rate of a plain buffer copy, which is the ceiling for lookups that stream from memory."""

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
WARM_UPS, SAMPLES = 2, 7


class CopyRate(NamedTuple):
    bytes_per_s: float | None
    """The bytes read and written per second. None if the check failed or the clock read zero."""
    check: Check


def copy_rate(gpu: Gpu, total_bytes: int) -> CopyRate:
    """The copy rate for buffers that add up to `total_bytes`, a power of two. It is measured once per device."""
    return gpu.shared(("copy rate", total_bytes), lambda: _measure(gpu, total_bytes))


def _copy(source: Buffer, destination: Buffer, commands: Commands, _repeat: int) -> None:
    commands.copy(source, destination)


def _measure(gpu: Gpu, total_bytes: int) -> CopyRate:
    size = min(total_bytes // 2, LARGEST_BUFFER_BYTES)
    noise = np.random.default_rng(0).integers(0, 256, NOISE_BYTES, np.uint8)
    with Scope(gpu) as scope:
        tile, replicas = upload_buffer(scope, noise), []
        for _ in range(total_bytes // (2 * size)):
            source, destination = Buffer(scope, size), Buffer(scope, size)
            with run_once(gpu) as commands:
                commands.tile(tile, source, size // NOISE_BYTES)
            replicas.append(Replica([Pass("copy", partial(_copy, source, destination))], [destination]))
        meter = Meter(scope, replicas, submit_apart=True)
        samples = [meter.sample() for _ in range(WARM_UPS + SAMPLES)]
        times_ns = [sample().passes_ns["copy"] for sample in samples[WARM_UPS:]]
        check = every_repeat("buffer copy", *meter.runs_with([digest(noise) * (size // NOISE_BYTES) % 2**32]))
    return CopyRate(total_bytes / median(times_ns) * 1e9 if min(times_ns) > 0 and not check.failure else None, check)
