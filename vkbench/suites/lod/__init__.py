"""The `lod` suite: choosing, culling and drawing the levels of detail of many instances, all on the device."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vkbench.device_info import DeviceInfo
from vkbench.gpu import faults
from vkbench.gpu.api import Interceptor, vk
from vkbench.gpu.device import Scope
from vkbench.gpu.meter import Replica
from vkbench.reference import lod_scene, lod_selection
from vkbench.reference.lod_scene import MOST_INSTANCES, MOST_LEVELS, PITCH_DEGREES, View
from vkbench.reference.lod_selection import TECHNIQUES, Groups
from vkbench.results.schema import Metric, Time, Value
from vkbench.suites.axes import Axis, count, frame_size, one_of, resolution
from vkbench.suites.base import Bench, Metrics, Outcome, Params, Suite, Trial, Workload
from vkbench.suites.lod.checks import Judge, dither, level_picture
from vkbench.suites.lod.renderer import SELECT_PUSH, Field, Painter, Selector, dither_tiles

# What `auto` means on each kind of device: by default, and under --quick.
AUTO_INSTANCES = {"cpu": (10_000, 2_000), "discrete": (4_000_000, 250_000)}
# A tile-based GPU holds a whole frame's vertices in memory, and at level 0 more would overflow some.
AUTO_INSTANCES_ELSEWHERE = (50_000, 10_000)
FEWEST_INSTANCES = 1000
HOST_RUNS = 3
POPPING_STEPS = 4
POPPING_SIZE = (640, 360)
# The eye does not follow single dithered pixels, so frames are compared as means over squares this wide.
POPPING_BLUR = 8


def instance_counts(axis: str, word: str) -> list[Value]:
    return ["auto"] if word.lower() == "auto" else list(count(FEWEST_INSTANCES, MOST_INSTANCES)(axis, word))


def auto_instances(device: DeviceInfo, quick: bool) -> int:
    return AUTO_INSTANCES.get(device.type, AUTO_INSTANCES_ELSEWHERE)[quick]


def popping(frames: np.ndarray) -> float:
    """The largest change from each of (frames, rows, columns) to the next, once blurred, as a mean over the steps."""
    _, rows, columns = frames.shape
    squares = frames.reshape(-1, rows // POPPING_BLUR, POPPING_BLUR, columns // POPPING_BLUR, POPPING_BLUR)
    blurred = squares.sum(axis=2).sum(axis=-1, dtype=np.int64) / POPPING_BLUR**2
    return float(np.abs(np.diff(blurred, axis=0)).max(axis=(1, 2)).mean())


class LodWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, params: Params) -> None:
        self._bench, self._technique = bench, TECHNIQUES[params["technique"]]
        total = auto_instances(bench.gpu.info, bench.quick) if params["instances"] == "auto" else params["instances"]
        self._instances, self._mesh = lod_scene.field(total), lod_scene.mesh(params["levels"])
        self._view = view = View.over(total, params["projection"], frame_size(params["resolution"]))
        self._new_selector = partial(
            Selector,
            field=Field(scope, self._instances, self._mesh),
            technique=self._technique,
            orthographic=view.orthographic,
        )
        whole_scope = scope.child()
        self._selector = self._new_selector(whole_scope)
        painter = Painter(whole_scope, self._selector, view.size)
        if (parts := painter.parts_needed(view)) > 1:
            whole_scope.close()
            self._selector = self._new_selector(scope, parts=parts)
            painter = Painter(scope, self._selector, view.size)
        self.passes, self.outputs = self._work_of(self._selector, painter)

    def replica(self, scope: Scope) -> Replica:
        selector = self._new_selector(scope, parts=self._selector.parts)
        return self._work_of(selector, Painter(scope, selector, self._view.size))

    def _work_of(self, selector: Selector, painter: Painter) -> Replica:
        return Replica(painter.passes(self._view), [selector.draws, selector.entries, painter.frame])

    def _select_on_host(self) -> tuple[np.ndarray, float]:
        """The reference's choices, and the least nanoseconds that it took to make and group them."""
        times = []
        for _ in range(HOST_RUNS):
            started = time.perf_counter_ns()
            choices = lod_selection.choose(self._instances, self._mesh, self._view, self._technique)
            lod_selection.grouped(choices)
            times.append(time.perf_counter_ns() - started)
        return choices, min(times)

    def _frames_in_motion(self) -> np.ndarray:
        view = replace(self._view, size=POPPING_SIZE)
        with Scope(self._bench.gpu) as scope:
            painter = Painter(scope, self._selector, POPPING_SIZE, lit=True)
            return np.stack([painter.render(view.advanced(step)) for step in range(POPPING_STEPS + 1)])

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        gpu, mesh = self._bench.gpu, self._mesh
        draws, entries, frame = (output.view(np.uint32) for output in outputs)
        draws, frame = draws.reshape(self._selector.parts, mesh.levels, -1), frame.reshape(self._view.size[::-1])
        exact, host_ns = self._select_on_host()
        judge = Judge(self._instances, mesh, self._view, self._technique)
        sizes = {"instances": len(self._instances), "pixels": frame.size}
        outcome = Outcome([judge.draws(draws, len(entries))], {"host_select_ns": host_ns}, sizes)
        if self._bench.save_images:
            outcome.images["frame"] = level_picture(frame)

        # Each check relies on the one before it.
        if outcome.checks[-1].failure:
            return outcome
        counts = draws[..., 1].sum(axis=0, dtype=np.int64)
        groups = Groups(entries[: counts.sum()], counts)
        outcome.checks.append(judge.entries(groups, exact))
        if outcome.checks[-1].failure:
            return outcome
        outcome.checks.append(judge.frame(frame, groups, gpu.info.limit("subPixelPrecisionBits")))
        if self._technique.fades:
            outcome.checks.append(dither(dither_tiles(gpu)))

        sizes |= {"entries": len(groups.entries), "triangles": int(counts @ mesh.triangle_counts)}
        sizes["levels_drawn"] = int(np.count_nonzero(counts))
        outcome.metrics["triangles_per_pixel"] = sizes["triangles"] / frame.size
        if self._technique.selects:
            frames = self._frames_in_motion()
            outcome.metrics["popping"] = popping(frames)
            outcome.images["lit"] = frames[0].astype(np.uint8)
        return outcome

    def timed_metrics(self, time: Time) -> Metrics:
        return {
            "select_ns": time.passes_ns["select"],
            "draw_ns": time.passes_ns["draw"],
            "instances_per_s": len(self._instances) / time.median_ns * 1e9,
        }


def _skip_a_level() -> dict[str, Interceptor]:
    def draw(call: Callable[..., Any], commands: Any, draws: Any, offset: int, number: int, stride: int) -> Any:
        return call(commands, draws, offset, 0 if offset == 2 * stride else number, stride)

    return {"CmdDrawIndexedIndirect": draw}


def _misjudge_distance() -> dict[str, Interceptor]:
    def push(call: Callable[..., Any], *arguments: Any) -> Any:
        *before, data = arguments
        if len(data) == SELECT_PUSH.size:
            *planes_and_eye, scale, total, levels, first_chunk = SELECT_PUSH.unpack(data)
            data = SELECT_PUSH.pack(*planes_and_eye, 1.01 * scale, total, levels, first_chunk)
        return call(*before, data)

    return {"CmdPushConstants": push}


def _ignore_depth() -> dict[str, Interceptor]:
    return faults.pipeline_state("pDepthStencilState", depthCompareOp=vk.COMPARE_OP_ALWAYS)


class Lod(Suite):
    name = "lod"
    description = "Instanced mesh LOD: selection and culling in compute, indirect draws, and dithered cross-fade"
    workload_version = 2
    unit_of_work = "one frame"
    axes = (
        Axis("projection", "The camera", one_of(*PITCH_DEGREES), tuple(PITCH_DEGREES), quick=("perspective",)),
        Axis("instances", "How many; auto suits the kind of device", instance_counts, ("auto",)),
        Axis("levels", "The mesh's levels of detail", count(1, MOST_LEVELS), (MOST_LEVELS,)),
        Axis("resolution", "The frame's size", resolution, ("960x540",), quick=("320x180",)),
        Axis("technique", "What the compute pass does", one_of(*TECHNIQUES), tuple(TECHNIQUES)),
    )
    metrics = (
        Metric("select_ns", "ns", "lower", "Choosing, culling and grouping, on the device", "time"),
        Metric("draw_ns", "ns", "lower", "The indirect draws", "time"),
        Metric("host_select_ns", "ns", "lower", "The same selection in numba, in host time", "time"),
        Metric("instances_per_s", "1/s", "higher", "All the instances, over the frame's time", "time", headline=False),
        Metric("triangles_per_pixel", "", "lower", "Triangles submitted, over the frame's pixels"),
        Metric("popping", "", "lower", "A frame's largest jump in grey, of 255, due to a change of level", "quality"),
    )
    trials = (
        Trial(faults.HALF_THE_WORK, {"technique": "level-0"}),
        Trial(faults.SUBMISSIONS_SKIPPED, {"technique": "cull-lod"}),
        Trial(faults.in_timed_work("one level not drawn", _skip_a_level), {"technique": "cull-lod"}),
        Trial(faults.in_timed_work("LOD distance off by 1%", _misjudge_distance), {"technique": "cross-fade"}),
        Trial(faults.Fault("depth test ignored", _ignore_depth), {"technique": "cull"}),
    )

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        return LodWorkload(bench, scope, params)


SUITE = Lod()
