"""Runs commands on a software driver at the sizes and the pace of the recorded GPU, to time the host's work alone.

    python -m tests.benchmarks.paced_gpu run filtering

The driver is described as that GPU. The host records, submits and reads every sample, but the driver is handed no
work, and the pacer is told the time that the GPU took. One repeat then runs in earnest, so that the checks see real
output. The last line printed is the CPU time of vkbench's process, which does not hold the driver.
"""

import sys
import time
from contextlib import ExitStack, contextmanager
from statistics import median
from types import SimpleNamespace
from unittest import mock

import numpy as np
from msgspec.structs import replace

import vkbench
from tests.conftest import ROOT
from vkbench import cli
from vkbench.gpu import instance
from vkbench.gpu.binding.api import vk
from vkbench.gpu.measure.meter import Meter
from vkbench.gpu.transport.link import Link
from vkbench.runner.measure import batches
from vkbench.runner.measure import measurement as measuring
from vkbench.runner.measure.cooling import CONTROL_NS, Cooling
from vkbench.runner.measure.measurement import Measurement
from vkbench.suites.lod import renderer as lod_renderer
from vkbench.timing.pacer import replay
from vkbench.timing.readings import Reading
from vkbench.workloads import splitting
from vkbench.workloads.sampling import walks
from vkbench.workloads.sampling.kernel import GROUP

RECORDED = vkbench.load(ROOT / "results" / "h100.json")
# What the recorded GPU's clock reads for an empty dispatch, and what a submission adds on the host's clock.
FLOOR_NS, LATENCY_NS = 12_500, 95_000
# The host's time for an empty submission to that GPU.
QUICKEST_NS = 58_000
# A unit of work of a suite that was not recorded is taken to be as long as a frame of `scene`.
UNRECORDED_LIKE = "scene"
# The batches are those of a smaller GPU, so that they fit the host's memory.
HEAP_BYTES = 2**32
HANG_SECONDS = 600


def surroundings_ns(case):
    """What poisoning and digesting took for one repeat of one replica."""
    size = replay(case.trace).size
    _, span, work, *_ = next(row[1:] for row in reversed(case.trace) if row[0] in ("keep", "done"))
    return max(span - work - 2 * FLOOR_NS, 0) / (size.replicas * size.repeats)


def recorded_pace(listed):
    """The nanoseconds of a unit of work, and of what surrounds each run of it."""
    timed = [case for case in RECORDED.cases if case.time]
    for matches in (
        [case for case in timed if case.id == listed.id],
        [case for case in timed if case.suite == listed.suite.name],
        [case for case in timed if case.suite == UNRECORDED_LIKE],
    ):
        if matches:
            return median(case.time.median_ns for case in matches), median(map(surroundings_ns, matches))


def all_in_one_part(_seconds_for, _first, total, _overhead):
    return total, 0.0


class PacedGpu:
    def __init__(self):
        self._device_seconds = self._own_seconds = 0.0
        self._paces, self._is_withholding = {}, False

    def host_seconds(self):
        return time.process_time() - self._own_seconds

    @contextmanager
    def applied(self):
        def wrapped(owner, name, wrapper):
            original = getattr(owner, name)
            return mock.patch.object(owner, name, lambda *arguments: wrapper(original, *arguments))

        clock = SimpleNamespace(monotonic=lambda: self.host_seconds() + self._device_seconds)
        with ExitStack() as stack:
            for each in (
                wrapped(instance, "describe", self._describe),
                wrapped(Measurement, "queue_sample", self._withheld),
                wrapped(Meter, "statistics", self._withheld),
                wrapped(Measurement, "_reading", self._reading),
                wrapped(Measurement, "queue_read_back", self._queue_read_back),
                wrapped(walks.WalkWorkload, "output_checks", self._output_checks),
                wrapped(Cooling, "times_ns", lambda times_ns, *arguments: [CONTROL_NS for _ in times_ns(*arguments)]),
                wrapped(measuring, "_setup_of", lambda of, gpu: of(gpu)._replace(latency_ns=QUICKEST_NS)),
                *(mock.patch.object(module, "largest_part", all_in_one_part) for module in (splitting, lod_renderer)),
                mock.patch.object(Link, "hang_seconds", HANG_SECONDS),
                mock.patch.object(batches, "time", clock),
                vk.intercepted({"QueueSubmit": self._submit}),
            ):
                stack.enter_context(each)
            yield

    @contextmanager
    def _not_counted(self):
        started = time.process_time()
        yield
        self._own_seconds += time.process_time() - started

    def _describe(self, describe, *arguments):
        return replace(describe(*arguments), type=RECORDED.device.type, memory_bytes=HEAP_BYTES)

    def _withheld(self, run, *arguments):
        self._is_withholding = True
        try:
            return run(*arguments)
        finally:
            self._is_withholding = False

    def _submit(self, call, queue, count, submits, fence):
        if self._is_withholding:
            # The work is the last command buffer. One before it lays out new images.
            submits = [each | {"pCommandBuffers": each["pCommandBuffers"][:-1]} for each in submits]
        return call(queue, count, submits, fence)

    def _reading(self, reading_of, measurement, sample):
        reading, listed = reading_of(measurement, sample), measurement._scope.gpu.link.subject
        if listed.id not in self._paces:
            with self._not_counted():
                self._paces[listed.id] = recorded_pace(listed)
        (unit_ns, surrounding_ns), size = self._paces[listed.id], measurement.pacer.size
        is_idle = not sample.passes_ns
        work = 0 if is_idle else measurement.pacer.units_per_sample * unit_ns
        work += 0 if is_idle else reading.intervals * FLOOR_NS
        span = work + 2 * FLOOR_NS + size.replicas * size.repeats * surrounding_ns
        host = span + reading.submissions * LATENCY_NS
        self._device_seconds += host / 1e9
        return Reading(host, span, work, work, FLOOR_NS, reading.intervals, reading.submissions)

    def _queue_read_back(self, queue_read_back, measurement):
        if not measurement._read_back:
            with self._not_counted():
                self._run_in_earnest(measurement)
        queue_read_back(measurement)

    def _run_in_earnest(self, measurement):
        """Of a grid of a million threads, only the work groups whose sums are checked make their lookups."""
        workload = measurement.workload
        if isinstance(workload, walks.WalkWorkload):
            columns, rows = workload.checked_threads()
            corners = {(x - x % GROUP[0], y - y % GROUP[1]) for x in columns.tolist() for y in rows.tolist()}
            with mock.patch.object(workload, "_parts", lambda _threads: [(*corner, *GROUP) for corner in corners]):
                passes, workload.outputs = workload.replica(measurement._scope)

            def record_all(commands, repeat):
                for each in passes:
                    each.record(commands, repeat)

            workload.passes = [walks.Pass(passes[0].name, record_all)]
        measurement._replicas = []
        measurement._make_meter(measurement.pacer.size._replace(repeats=1))
        measurement._meter.sample()

    def _output_checks(self, output_checks, workload, outputs):
        """The threads that were left out get their tags here."""
        with self._not_counted():
            tags = workload._walk.thread_tags(*workload._grid)
            outputs[0][::4] = tags.view(np.uint8).ravel()
        return output_checks(workload, outputs)


if __name__ == "__main__":
    paced = PacedGpu()
    try:
        with paced.applied():
            cli.main(sys.argv[1:])
    finally:
        print(paced.host_seconds())
