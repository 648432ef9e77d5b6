"""The patterns that many threads read at once: coherent, rotated, minified and random."""

from dataclasses import replace
from math import ceil, cos, log2, radians, sin

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.device import Scope
from vkbench.gpu.resources import Image
from vkbench.gpu.transfer import require_sampling
from vkbench.kit.suite import Bench, Metrics, Outcome, Params
from vkbench.results.schema import Time
from vkbench.suites.access.images import WorkingSet, noisy_cells
from vkbench.suites.access.reference import scattered
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.workloads.sampling.kernel import Mode, Program, Walk, lookups_per_round, plain_mode, plain_program
from vkbench.workloads.sampling.walks import LOOKUP_RATE, largest_grid_side, lookups_per_thread, short_walks
from vkbench.workloads.sampling.working_set import STEP, texel_bytes
from vkbench.workloads.sampling.workload import SamplingWorkload

MINIFICATION = 4
# A random lookup is taken to bring in this many texels, which is a cache line of RGBA8.
TEXELS_PER_RANDOM_LOOKUP = 16
# With more lookups than this, a thread's coordinates would be too large for float32 to hold exactly.
MOST_LOOKUPS_PER_THREAD = 512


class PatternWorkload(SamplingWorkload):
    def __init__(self, bench: Bench, scope: Scope, params: Params) -> None:
        gpu, format, pattern = scope.gpu, FORMATS[params["format"]], params["pattern"]
        require_sampling(gpu, format)
        support = gpu.info.formats[format.name]
        if params["tiling"] == "linear" and "sampled_image_filter_linear" not in support.linear:
            raise UnsupportedError(f"the device cannot filter {format.name} with linear tiling")
        self._is_random, self._reads_each_texel = pattern == "random", pattern in ("coherent", "rotated")
        stride = MINIFICATION if pattern == "minified" else 1
        texels = WorkingSet.of(gpu, noisy_cells(format), params, bench.quick, stride)
        width, height, layers, _ = texels.shape

        # The repeats start at different layers, so each has to cover two layers, or all of an image that has one.
        lookups = min(layers, 2) * width * height // (TEXELS_PER_RANDOM_LOOKUP if self._is_random else stride**2)
        most_threads, per_round = largest_grid_side(gpu.info) ** 2, lookups_per_round(gpu.info)
        count = max(lookups_per_thread(gpu.info), per_round * ceil(lookups / (per_round * most_threads)))
        if count > MOST_LOOKUPS_PER_THREAD:
            raise UnsupportedError(f"one pass of this device cannot cover a layer of {width}x{height}")
        # Steps are whole quarters of a texel, which the kernel's coordinates hold exactly at any size.
        along, across = (round(4 * stride * each(radians(params.get("angle", 0)))) / 4 for each in (cos, sin))
        by_x, by_y = (along / width, across / height), (-across / width, along / height)
        walk = Walk((0.8 / width, 0.9 / height), by_x, by_y, log2(stride), STEP, count)
        mode = Mode.EXPLICIT_LOD if self._is_random else plain_mode(params["stage"])
        state, threads = SamplerState("nearest-mip"), min(lookups // count, most_threads)
        super().__init__(scope, texels.upload(scope), texels.layer_ranges, state, params, mode, walk, threads)
        self._texel_bytes, self._is_emulated = texel_bytes(gpu, format)
        self._metrics = texels.metrics(gpu)

    def program(self, image: Image) -> Program:
        # Every size is read as an array, so that a curve has no step where layers begin.
        return plain_program(self._mode, image, self._sampler, layered=True, scattered=self._is_random)

    def places(self, walk: Walk, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return scattered(walk, columns, rows) if self._is_random else super().places(walk, columns, rows)

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        # The mean of a long walk hides its addresses, and that of a short one does not.
        short = short_walks(self._gpu.info, self.walk_in_turn(1))
        walk = self.check_walks("short walk", [(self._programs[-1], each, self.bounds) for each in short])
        outcome = self.outcome(outputs, [walk, *self.checker.checks()])
        return replace(outcome, metrics=self._metrics)

    def timed_metrics(self, time: Time) -> Metrics:
        metrics = super().timed_metrics(time)
        # How much of an emulated texel's allocation is read is the driver's secret.
        if self._reads_each_texel and not self._is_emulated:
            metrics["bytes_per_s"] = float(metrics[LOOKUP_RATE.name]) * self._texel_bytes
        return metrics
