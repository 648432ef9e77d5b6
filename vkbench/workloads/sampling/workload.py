"""The workload that `formats`, `filtering` and `anisotropy` share: many lookups per thread, in one image."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from math import gcd

import numpy as np

from vkbench.device_info import DeviceInfo
from vkbench.gpu.commands import Commands
from vkbench.gpu.device import Scope
from vkbench.gpu.meter import Pass, Replica
from vkbench.gpu.pipelines import Bound
from vkbench.gpu.resources import Image, sampler
from vkbench.reference.sampler_range import TexelRanges
from vkbench.results.schema import Metric, Time
from vkbench.suites.base import Metrics, Outcome, Params, Workload
from vkbench.suites.checks import Check, within
from vkbench.texture.formats import Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.workloads.sampling.kernel import GROUP, Kernel, Mode, Pair, Walk, look_up, sums_of, thread_tags_of
from vkbench.workloads.sampling.probes import PROBE_SIZE, check_kernel, sampler_checker

LOOKUPS_PER_UNIT = 10**6
# These follow the device's speed, and a time is for the same number of lookups whatever they are.
CALIBRATED_SIZES = ("threads", "lookups_per_thread")
UNIT_OF_WORK = "a million lookups"
LOOKUP_RATE = Metric("lookups_per_s", "1/s", "higher", "Texture lookups per second", "time")

SMALLEST_GRID_SIDE = 32
# Threads that differ by a multiple of this read the same texels, so that a case's work is the same at any grid size.
PATCH_MASK = SMALLEST_GRID_SIDE - 1
CHECKED_COLUMNS, CHECKED_ROWS = 8, 8


def lookups_per_thread(device: DeviceInfo) -> int:
    """Enough lookups to hide the cost of a thread's start and store. The count is fixed, so that runs compare."""
    return 32 if device.is_software else 256


def largest_grid_side(device: DeviceInfo) -> int:
    """The side of the largest grid of threads. A million threads are several waves of the largest GPU."""
    return 256 if device.is_software else 1024


def patch_walk(device: DeviceInfo, gradients: tuple[Pair, Pair], lod: float = 0.0) -> Walk:
    """A patch of pixels that crosses the image diagonally, from outside one corner to outside the other."""
    count = lookups_per_thread(device)
    centre = np.sum(gradients, axis=0) * PATCH_MASK / 2
    origin = (-0.25 - centre[0], -0.23 - centre[1])
    return Walk(origin, *gradients, lod, (1.5003 / count, 1.4609 / count), count, PATCH_MASK)


class SamplingWorkload(Workload):
    def __init__(
        self,
        scope: Scope,
        images: Sequence[Image],
        layer_ranges: Callable[[], Sequence[TexelRanges]],
        state: SamplerState,
        params: Params,
        mode: Mode,
        walk: Walk,
        least_threads: int = 0,
    ) -> None:
        """The images are alike. Their layers hold the pictures of `layer_ranges` in turn, which only the check calls.

        `params` give the stage and the precision.
        """
        self.image = image = images[0]
        assert isinstance(image.format, Format)
        self._gpu, self._images, self._layer_ranges = scope.gpu, images, layer_ranges
        self._stage, self._precision, self._mode, self._walk = params["stage"], params["precision"], mode, walk
        self._sampler = sampler(scope, state)
        self.checker = sampler_checker(scope.gpu, image.format, self._stage, state, self._sampler, self._precision)

        # One repeat may touch only part of a large image, so the next starts at other layers. Layers two apart
        # hold the same picture, which keeps the output the same.
        starts = max(image.layers // 2, 1)
        self.period = starts * len(images)
        self._layer_stride = next(2 * pairs for pairs in range(walk.count // 2, 2**16) if gcd(pairs, starts) == 1)
        self._grid_scope = scope.child()
        self._set_threads(max(least_threads, SMALLEST_GRID_SIDE**2))

    def _set_threads(self, threads: int) -> None:
        self._threads = 1 << (threads - 1).bit_length()
        # The grid grows in width first: a rasteriser that gives each core whole tiles runs a small square on one core.
        width = min(self._threads // GROUP[1], largest_grid_side(self._gpu.info))
        self._grid = width, self._threads // width
        self._grid_scope.close()
        self.passes, self.outputs = self.replica(self._grid_scope)
        self.units = self._threads * self._walk.count / LOOKUPS_PER_UNIT

    def grow(self, factor: int) -> bool:
        threads = min(self._threads * factor, largest_grid_side(self._gpu.info) ** 2)
        if threads <= self._threads:
            return False
        self._set_threads(threads)
        return True

    def replica(self, scope: Scope) -> Replica:
        kernel = Kernel(scope, self._stage, *self._grid, precision=self._precision)
        bound = [kernel.bind(self._mode, image, self._sampler) for image in self._images]
        return Replica([Pass("lookups", partial(self._record, kernel, bound))], [kernel.output])

    def _record(self, kernel: Kernel, bound: Sequence[Bound], commands: Commands, repeat: int) -> None:
        start, image = divmod(repeat, len(bound))
        walk = replace(self._walk, first_layer=start * self._layer_stride % self.image.layers)
        kernel.record(commands, [(bound[image], walk)])

    def timed_metrics(self, time: Time) -> Metrics:
        return {LOOKUP_RATE.name: LOOKUPS_PER_UNIT / time.median_ns * 1e9}

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        return self.outcome(outputs, self.checker.checks())

    def outcome(self, outputs: list[np.ndarray], probes: list[Check]) -> Outcome:
        """Checks the output. The probes must have run first: they settle which anisotropy the output is allowed."""
        words = outputs[0].view(np.uint32).reshape(*self._grid[::-1], 4)
        layer_ranges = self._layer_ranges()
        checks = [
            self._every_thread(words),
            self._single_lookups(layer_ranges),
            self._sums(words, layer_ranges),
            *probes,
        ]
        image = self.image
        checks.append(check_kernel(self._gpu, self._stage, self._mode, image.layers > 1, self._precision))
        sizes = {
            "width": image.width,
            "height": image.height,
            "levels": image.levels,
            "layers": image.layers,
            "images": len(self._images),
            "texels": image.width * image.height * image.layers * len(self._images),
            "threads": self._threads,
            "lookups_per_thread": self._walk.count,
        }
        return Outcome(checks, sizes=sizes)

    def _every_thread(self, words: np.ndarray) -> Check:
        missing = thread_tags_of(words) != self._walk.thread_tags(*self._grid)
        seen = {"checked": missing.size, "wrong": int(np.count_nonzero(missing))}
        if not seen["wrong"]:
            return Check("every thread", seen=seen)
        row, column = np.argwhere(missing)[0]
        failure = (
            f"{seen['wrong']} of {missing.size} threads did not report all their {self._walk.count} lookups; "
            f"the first is ({column}, {row})"
        )
        return Check("every thread", failure, seen=seen)

    def _single_lookups(self, layer_ranges: Sequence[TexelRanges]) -> Check:
        """Checks single lookups with the timed image, sampler and pipeline, to find errors that a sum would blur."""
        places = (1, self._walk.count // 2 + 1, self._walk.count - 2)
        origins = self._walk.coordinates(np.zeros(1, int), np.zeros(1, int))[0, 0]
        walks = [
            replace(self._walk, origin=tuple(origins[place]), count=1, first_layer=-place % self.image.layers)
            for place in places
        ]
        size = (SMALLEST_GRID_SIDE, PROBE_SIZE[1])
        device = look_up(
            self._gpu,
            self._stage,
            self._sampler,
            [(self._mode, self.image, walk) for walk in walks],
            size,
            self._precision,
        )
        expected = [(self._mode, layer_ranges[walk.first_layer % len(layer_ranges)], walk) for walk in walks]
        return self.checker.expectation.check("single lookups", device, expected)

    def _sums(self, words: np.ndarray, layer_ranges: Sequence[TexelRanges]) -> Check:
        """Checks the sums of a seeded lattice of the timed threads against the bounds of all their lookups."""
        random = np.random.default_rng(0)
        columns = random.choice(self._grid[0], CHECKED_COLUMNS, replace=False)
        rows = random.choice(self._grid[1], CHECKED_ROWS, replace=False)
        uv = self._walk.coordinates(columns, rows)
        ends = [
            self.checker.expectation.lookups(image, self._mode, self._walk, uv[:, :, turn :: len(layer_ranges)])
            for turn, image in enumerate(layer_ranges)
        ]
        low, high = self.checker.expectation.mean_of_walk(
            *(np.concatenate(each, axis=2) for each in zip(*ends, strict=True))
        )
        count = self._walk.count

        lattice = np.ix_(rows, columns)
        check = within("timed output", sums_of(words[lattice]) / count, low, high)
        if not check.failure:
            return check
        # The check is repeated at full size, so that the reason and the pictures give the threads' own positions.
        judged, whole = np.zeros(words.shape[:2], bool), np.zeros((2, *words.shape), np.float32)
        judged[lattice], whole[0][lattice], whole[1][lattice] = True, low, high
        return within("timed output", sums_of(words) / count, whole[0], whole[1], judged)
