"""One frame of the `lod` suite, with its checks and its popping."""

import time
from dataclasses import replace
from functools import partial

import numpy as np

from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Replica
from vkbench.hardware.info import DeviceInfo
from vkbench.kit.axes import frame_size
from vkbench.kit.suite import Bench, Metrics, Outcome, Params, Workload
from vkbench.results.schema import Time
from vkbench.suites.lod import scene, selection
from vkbench.suites.lod.checks import Checker, dither, level_picture
from vkbench.suites.lod.renderer import Field, Painter, Selector, dither_tiles
from vkbench.suites.lod.scene import FieldView
from vkbench.suites.lod.selection import TECHNIQUES, Groups

# The count that `auto` stands for on each kind of device: by default, and under --quick.
AUTO_INSTANCES = {"cpu": (10_000, 2_000), "discrete": (4_000_000, 250_000)}
# A tile-based GPU holds a whole frame's vertices in memory, and more instances at level 0 would overflow some GPUs.
AUTO_INSTANCES_ELSEWHERE = (50_000, 10_000)
HOST_RUNS = 3
POPPING_STEPS = 4
POPPING_SIZE = (640, 360)
# The eye does not follow single dithered pixels, so frames are compared as means over squares this wide.
POPPING_BLUR = 8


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
        self._instances, self._mesh = scene.field(total), scene.mesh(params["levels"])
        self._view = view = FieldView.over(total, params["projection"], frame_size(params["resolution"]))
        key = "field of instances", total, params["levels"]
        field = scope.borrow(key, lambda owner: Field(owner, self._instances, self._mesh))
        self._new_selector = partial(Selector, field=field, technique=self._technique, orthographic=view.orthographic)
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
            choices = selection.choose(self._instances, self._mesh, self._view, self._technique)
            selection.grouped(choices)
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
        checker = Checker(self._instances, mesh, self._view, self._technique)
        sizes = {"instances": len(self._instances), "pixels": frame.size}
        criteria = partial(checker.listing_criteria, draws, entries)
        checks = [replace(checker.draws(draws, len(entries)), criteria=criteria)]
        outcome = Outcome(checks, {"host_select_ns": host_ns}, sizes)
        if self._bench.save_images:
            outcome.images["frame"] = level_picture(frame)

        # Each check relies on the one before it.
        if outcome.checks[-1].failure:
            return outcome
        counts = draws[..., 1].sum(axis=0, dtype=np.int64)
        groups = Groups(entries[: counts.sum()], counts)
        outcome.checks.append(replace(checker.entries(groups, exact), criteria=criteria))
        if outcome.checks[-1].failure:
            return outcome
        outcome.checks.append(checker.frame(frame, groups, gpu.info.limit("subPixelPrecisionBits")))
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
