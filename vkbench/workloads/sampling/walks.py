"""Timed walks of the sampling kernel, whatever they look up, and the checks of their output."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vkbench.gpu.commands import Commands, Rectangle
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Pass, Replica
from vkbench.gpu.pipelines import Bound
from vkbench.hardware.info import DeviceInfo
from vkbench.kit.checks import Check, within
from vkbench.kit.criteria import Bits, Ranges
from vkbench.kit.suite import Metrics, Workload
from vkbench.results.schema import Metric, Time
from vkbench.workloads.sampling.expectation import Bounds, check_lookups, mean_of_walk
from vkbench.workloads.sampling.kernel import (
    GROUP,
    SUM_BITS,
    Kernel,
    Pair,
    Program,
    Walk,
    lookups_per_round,
    run_walks,
    sums_of,
    thread_tags_of,
)
from vkbench.workloads.splitting import part_size

LOOKUPS_PER_UNIT = 10**6
# These follow the device's speed, and a time is for the same number of lookups whatever they are.
CALIBRATED_SIZES = ("threads", "lookups_per_thread")
UNIT_OF_WORK = "a million lookups"
LOOKUP_RATE = Metric("lookups_per_s", "1/s", "higher", "Texture lookups per second", "time")

SMALLEST_GRID_SIDE = 32
# Threads that differ by a multiple of this read the same texels, so that a case's work is the same at any grid size.
PATCH_MASK = SMALLEST_GRID_SIDE - 1
CHECKED_COLUMNS, CHECKED_ROWS = 8, 8
# A short walk makes this many lookups after one round, so that it takes both of the kernel's loops.
LOOKUPS_AFTER_A_ROUND = 3
GROUP_THREADS = GROUP[0] * GROUP[1]
# The slowest GPUs make 20 million bilinear lookups a second, so this many need no trial to know that they fit.
LOOKUPS_THAT_FIT = 2**19
SINGLE_LOOKUPS_SIZE = (SMALLEST_GRID_SIDE, GROUP[1])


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


def short_walks(device: DeviceInfo, walk: Walk) -> list[Walk]:
    """The start of a walk, in sums of so few lookups that each of them shows."""
    per_round = lookups_per_round(device)
    return replace(walk, count=per_round + LOOKUPS_AFTER_A_ROUND).by_fours(per_round)


class WalkWorkload(Workload):
    def __init__(
        self,
        scope: Scope,
        stage: str,
        programs: Sequence[Program],
        walk: Walk,
        least_threads: int = 0,
        relaxed: bool = False,
        anisotropy: int = 1,
    ) -> None:
        """The repeats take the programs, which give the same output, in turn. `relaxed` says that they are mediump."""
        self._gpu, self._stage, self._programs, self._walk, self._relaxed = scope.gpu, stage, programs, walk, relaxed
        self._grid_scope = scope.child()
        self._part_threads = largest_grid_side(scope.gpu.info) ** 2
        self._set_threads(max(least_threads, SMALLEST_GRID_SIDE**2))
        if self._threads * walk.count * anisotropy > LOOKUPS_THAT_FIT:
            self._split_if_slow()

    @abstractmethod
    def bounds(self, walk: Walk, columns: np.ndarray, rows: np.ndarray) -> Bounds:
        """The least and the most that each lookup of these threads may return, as (rows, columns, count, 4)."""

    def _set_threads(self, threads: int) -> None:
        self._threads = 1 << (threads - 1).bit_length()
        # The grid grows in width first: a rasteriser that gives each core whole tiles runs a small square on one core.
        width = min(self._threads // GROUP[1], largest_grid_side(self._gpu.info))
        self._grid = width, self._threads // width
        self._grid_scope.close()
        self.passes, self.outputs = self.replica(self._grid_scope)
        self.units = self._threads * self._walk.count / LOOKUPS_PER_UNIT

    def _split_if_slow(self) -> None:
        """The least grid must cover the working set, which may take a slow device longer than a submission may last."""
        with Scope(self._gpu) as scope:
            kernel = Kernel(scope, self._stage, *self._grid)
            walks = [(kernel.bind(self._programs[0]), self._walk)]

            def record(commands: Commands, groups: int) -> None:
                kernel.record(commands, walks, self._parts(groups * GROUP_THREADS)[0])

            threads = GROUP_THREADS * part_size(self._gpu, self._threads // GROUP_THREADS, record)
        if threads < self._threads:
            self._part_threads = threads
            self._set_threads(self._threads)

    def _parts(self, threads: int) -> list[Rectangle]:
        """The grid as rectangles of at most so many threads, a power of two."""
        across, down = self._grid
        width = min(threads // GROUP[1], across)
        height = min(threads // width, down)
        return [(left, top, width, height) for top in range(0, down, height) for left in range(0, across, width)]

    def grow(self, factor: int) -> bool:
        threads = min(self._threads * factor, largest_grid_side(self._gpu.info) ** 2)
        if threads <= self._threads:
            return False
        self._set_threads(threads)
        return True

    def replica(self, scope: Scope) -> Replica:
        kernel = Kernel(scope, self._stage, *self._grid)
        bound = [kernel.bind(program) for program in self._programs]
        parts = self._parts(self._part_threads)
        return Replica([Pass("lookups", partial(self._record, kernel, bound, part)) for part in parts], [kernel.output])

    def _record(self, kernel: Kernel, bound: Sequence[Bound], part: Rectangle, commands: Commands, repeat: int) -> None:
        turn, program = divmod(repeat, len(bound))
        kernel.record(commands, [(bound[program], self.walk_in_turn(turn))], part)

    def walk_in_turn(self, turn: int) -> Walk:
        return self._walk

    def timed_metrics(self, time: Time) -> Metrics:
        return {LOOKUP_RATE.name: LOOKUPS_PER_UNIT / time.median_ns * 1e9}

    @property
    def walk_sizes(self) -> dict[str, int]:
        return {"threads": self._threads, "lookups_per_thread": self._walk.count}

    def output_checks(self, outputs: list[np.ndarray]) -> list[Check]:
        words = outputs[0].view(np.uint32).reshape(*self._grid[::-1], 4)
        singles = [(self._programs[0], walk, self.bounds) for walk in self.single_walks()]
        return [self._every_thread(words), self.check_walks("single lookups", singles), self._sums(words)]

    def single_walks(self) -> list[Walk]:
        """Single lookups for the timed image, sampler and pipeline, to find errors that a sum would blur."""
        places = (1, self._walk.count // 2 + 1, self._walk.count - 2)
        origins = self._walk.coordinates(np.zeros(1, int), np.zeros(1, int), axes=3)[0, 0]
        walk, layers = replace(self._walk, count=1), self._programs[0].layers
        return [
            replace(walk, origin=(u, v), third=(w, *walk.third[1:]), first_layer=-place % layers)
            for place, (u, v, w) in zip(places, origins[list(places)], strict=True)
        ]

    def check_walks(
        self,
        name: str,
        walks: Sequence[tuple[Program, Walk, Callable[..., Bounds]]],
        size: tuple[int, int] = SINGLE_LOOKUPS_SIZE,
    ) -> Check:
        """Runs untimed walks, each with a function like `bounds`, and checks every thread of them."""
        device = run_walks(self._gpu, self._stage, [walk[:2] for walk in walks], size)
        threads = np.arange(size[0]), np.arange(size[1])
        return check_lookups(name, device, [bounds(walk, *threads) for _, walk, bounds in walks], self._relaxed)

    def _every_thread(self, words: np.ndarray) -> Check:
        tags = self._walk.thread_tags(*self._grid)
        missing = thread_tags_of(words) != tags

        def criteria() -> list[Ranges]:
            tag_bytes = tags[..., None].view(np.uint8)
            return [Ranges("each thread's tag, in the low bytes of its sums", Bits(words, 0xFF), tag_bytes, tag_bytes)]

        seen = {"checked": missing.size, "wrong": int(np.count_nonzero(missing))}
        if not seen["wrong"]:
            return Check("every thread", seen=seen, criteria=criteria)
        row, column = np.unravel_index(missing.argmax(), missing.shape)
        failure = (
            f"{seen['wrong']} of {missing.size} threads did not report all their {self._walk.count} lookups; "
            f"the first is ({column}, {row})"
        )
        return Check("every thread", failure, seen=seen, criteria=criteria)

    def checked_threads(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns and the rows of a seeded lattice of the timed threads."""
        random, (width, height) = np.random.default_rng(0), self._grid
        return random.choice(width, CHECKED_COLUMNS, replace=False), random.choice(height, CHECKED_ROWS, replace=False)

    def _sums(self, words: np.ndarray) -> Check:
        """Checks the sums of the checked threads against the bounds of all their lookups."""
        columns, rows = self.checked_threads()
        low, high = mean_of_walk(*self.bounds(self._walk, columns, rows), self._relaxed)
        sums = sums_of(words[np.ix_(rows, columns)])
        check = within("timed output", sums / self._walk.count, low, high, places=(columns, rows[:, None]))

        def criteria() -> list[Ranges]:
            ends, judged = np.zeros((2, *words.shape)), np.zeros(words.shape[:2], bool)
            ends[:, rows[:, None], columns], judged[np.ix_(rows, columns)] = (low, high), True
            stored = Bits(words.view(np.float32), SUM_BITS)
            least, most = ends * self._walk.count
            return [Ranges("the sum of each thread's lookups", stored, least, most, judged)]

        return replace(check, criteria=criteria)
