"""The `msaa` suite: what each sample count and each way to resolve costs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from vkbench.errors import InputError, UnsupportedError
from vkbench.gpu.commands import Commands, Rectangle
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.meter import Pass, Replica, draw_untimed
from vkbench.gpu.pipelines import Target
from vkbench.gpu.resources import D16_UNORM, Image
from vkbench.reference.resolve import stored_values
from vkbench.results.schema import Case, Metric, Time, Value
from vkbench.suites.axes import Axis, format_names, one_of
from vkbench.suites.base import Bench, Metrics, Outcome, Params, Suite, Workload, with_baselines
from vkbench.suites.msaa.checks import judge_depth, judge_frame, pick
from vkbench.suites.msaa.painter import Painter
from vkbench.suites.msaa.pattern import EDGES, TILE, Pattern
from vkbench.suites.multisampling.axes import RESOLUTION, RESOLVE, SAMPLES, Sweep, size_of, swept
from vkbench.suites.multisampling.checks import Sampling
from vkbench.suites.multisampling.faults import MSAA_TRIALS
from vkbench.suites.multisampling.frame import (
    IN_SUBPASS,
    SAMPLE_USES,
    Frame,
    depth_format,
    draw_pass,
    poison_pass,
)
from vkbench.suites.splitting import frame_areas
from vkbench.texture.formats import FORMATS
from vkbench.texture.texels import to_float

TARGETS = (
    "R8G8B8A8_UNORM",
    "R8G8B8A8_SRGB",
    "A2B10G10R10_UNORM_PACK32",
    "B10G11R11_UFLOAT_PACK32",
    "R16G16B16A16_SFLOAT",
)
SHADINGS = ("pixel", "sample", "alpha-to-coverage")
DEPTH_RESOLVES = ("none", "sample-zero", "min", "max", "average")
BASELINE = "the same frame with its samples stored and not resolved"
FRAMES_A_SECOND = 60

SWEEPS = (
    Sweep(("samples", "resolve")),
    Sweep(("target", "resolve"), {"samples": (1, 4)}),
    Sweep(("edges",), {"samples": (1, 4)}),
    Sweep(("shading",), {"samples": (1, 4)}),
    Sweep(("depth_resolve",), {"samples": (4,)}),
)


def _target_names(axis: str, word: str) -> Sequence[Value]:
    names = [name for name in format_names(axis, word) if name in TARGETS]
    if not names:
        raise InputError(f"{axis} must be among {', '.join(TARGETS)}, not {word!r}")
    return names


def modelled_bytes(
    pixels: int, color_bytes: int, depth_bytes: int, samples: int, resolve: str, resolves_depth: bool = False
) -> tuple[int, int]:
    """A frame's memory traffic on a tile-based and on an immediate GPU, with no compression and no overdraw."""
    frame = pixels * (color_bytes + depth_bytes * resolves_depth)
    color_samples, depth_samples = pixels * samples * color_bytes, pixels * samples * depth_bytes
    # Samples leave a tile only to be stored, and come back only for a resolve in a pass of its own.
    trips = 2 if resolve in SAMPLE_USES else int(resolve == "subpass-store")
    # Otherwise all are in memory: depth is read and written, and a resolve reads what was drawn.
    drawing = color_samples + 2 * depth_samples
    resolving = color_samples + depth_samples * resolves_depth + frame if samples > 1 else 0
    return frame + trips * color_samples, drawing + resolving


def _resolve(samples: Image, resolved: Image, area: Rectangle, commands: Commands, _repeat: int) -> None:
    commands.resolve(samples, resolved, area)


def slopes_both_ways(gpu: Gpu, samples: int) -> bool:
    """Whether the device draws triangles that slope along x rightly, and so can be given the full pattern."""

    def probe() -> bool:
        pattern, size = Pattern("dense"), (TILE, TILE)
        resolve = "command" if samples > 1 else "none"
        with Scope(gpu) as scope:
            frame = Frame(scope, FORMATS[TARGETS[0]], size, samples, resolve)
            drawn = draw_untimed(frame.passes(Painter(scope, pattern, size).draw), frame.resolved)
        pixels = pick(frame.format, drawn.reshape(*size, -1))
        return not judge_frame(pattern, pixels, Sampling.of(gpu.info, samples, size), resolve)[0].failure

    return gpu.shared(("depth slopes", samples), probe)


class MsaaWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, params: Params) -> None:
        gpu, format, size, samples = bench.gpu, FORMATS[params["target"]], size_of(bench, params), params["samples"]
        self._bench, self._depth_resolve = bench, params["depth_resolve"]
        self._sampling = Sampling.of(gpu.info, samples, size)
        self._new_frame = partial(
            Frame,
            format=format,
            size=size,
            samples=samples,
            resolve=params["resolve"],
            depth_resolve=self._depth_resolve,
        )
        whole_scope = scope.child()
        frame = self._new_frame(whole_scope)
        if params["shading"] != "pixel" and not self._sampling.known:
            raise UnsupportedError(f"shading={params['shading']} cannot be checked without standardSampleLocations")

        self._pattern = Pattern(params["edges"], params["shading"], format.is_float, slopes_both_ways(gpu, samples))
        self._painter = Painter(scope, self._pattern, size)
        areas = frame_areas(gpu, size, partial(frame.draw_area, self._painter.draw))
        if len(areas) > 1:
            whole_scope.close()
            frame = self._new_frame(scope, areas=areas)
        self._frame = frame
        # Elsewhere the frame's own draw pass is the baseline.
        self._baseline = "unresolved" if frame.resolve in IN_SUBPASS or frame.resolved_depth else "draw"
        self.passes, self.outputs = self._work_on(scope, frame)

    def replica(self, scope: Scope) -> Replica:
        return self._work_on(scope, self._new_frame(scope, areas=self._frame.areas))

    def _work_on(self, scope: Scope, frame: Frame) -> Replica:
        draw, areas = self._painter.draw, frame.areas
        outputs = [image for image in (frame.resolved, frame.resolved_depth) if image]
        passes = frame.timed_passes(draw)
        if self._baseline == "unresolved":
            samples = Image(scope, frame.format, *frame.size, ("color", "transfer_src"), samples=frame.samples)
            unresolved = Target(scope, samples, frame.depth)
            baseline = [draw_pass(self._baseline, draw, unresolved, area, counted=False) for area in areas]
            shown = Image(scope, frame.format, *frame.size, ("color", "transfer_src", "transfer_dst"))
            show = [Pass("read baseline", partial(_resolve, samples, shown, area), counted=False) for area in areas]
            passes += [poison_pass(scope, samples), *baseline, *show]
            outputs.append(shown)
        return Replica(passes, outputs)

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        frame, (width, height) = self._frame, self._frame.size
        pixels = outputs[0].reshape(height, width, -1)
        checks = judge_frame(self._pattern, pick(frame.format, pixels), self._sampling, frame.resolve)
        if frame.resolved_depth:
            stored = outputs[1].view(np.uint16 if frame.depth.format == D16_UNORM else np.float32)
            depth = to_float(stored).reshape(height, width)
            checks.append(judge_depth(self._pattern, depth, self._sampling, self._depth_resolve))
        if self._baseline == "unresolved" and not any(check.failure for check in checks):
            shown = pick(frame.format, outputs[-1].reshape(height, width, -1))
            drawn = judge_frame(self._pattern, shown, self._sampling, "command", "baseline")[0]
            # How well the command averages is no concern of this case.
            checks.append(drawn if drawn.verdict == "invalid" else replace(drawn, failure=None))

        metrics: Metrics = {"attachment_bytes": frame.allocated_bytes, "committed_bytes": frame.committed_bytes()}
        if frame.samples > 1 and frame.format.numeric == "srgb" and "mean" in checks[0].seen:
            metrics["srgb_mean"] = checks[0].seen["mean"]
        sizes = {"width": width, "height": height, "triangles": self._painter.triangles}
        sizes["depth_slopes"] = 1 + self._pattern.slopes_along_x
        outcome = Outcome(checks, metrics, sizes)
        if self._bench.save_images:
            outcome.images["frame"] = stored_values(frame.format, pixels) if frame.format.numeric != "srgb" else pixels
        return outcome

    def timed_metrics(self, time: Time) -> Metrics:
        metrics: Metrics = {"frame_ms": time.median_ns / 1e6}
        if self._frame.samples > 1:
            metrics |= {"resolve_ms": (time.median_ns - time.passes_ns[self._baseline]) / 1e6, "baseline": BASELINE}
        return metrics


class Msaa(Suite):
    name = "msaa"
    description = "Sample counts and ways to resolve, on depth-tested triangles with many edges"
    workload_version = 2
    unit_of_work = "one frame"
    axes = (
        SAMPLES,
        RESOLVE,
        Axis("target", "The colour attachment's format", _target_names, TARGETS, TARGETS[:1]),
        RESOLUTION,
        Axis("edges", "How much of the frame is edges", one_of(*EDGES), ("dense", "sparse"), ("dense",)),
        Axis("shading", "Once a pixel, once a sample, or with a cut-out fence in front", one_of(*SHADINGS), SHADINGS),
        Axis("depth_resolve", "How depth is resolved", one_of(*DEPTH_RESOLVES), DEPTH_RESOLVES, DEPTH_RESOLVES[:2]),
    )
    metrics = (
        Metric("frame_ms", "ms", "lower", "Clear, draw and resolve", "time", headline=False),
        Metric("resolve_ms", "ms", "lower", f"The frame's time less that of {BASELINE}", "time"),
        Metric("baseline", "", None, "What resolve_ms is measured from", headline=False),
        Metric("cost_over_1x", "x", "lower", "The frame's time over that of the same frame with one sample", "time"),
        Metric("attachment_bytes", "bytes", "lower", "Allocated for colour, depth and the resolved frame", "memory"),
        Metric("committed_bytes", "bytes", "lower", "What backs them, if allocation is lazy", "memory", headline=False),
        Metric(
            "model_tiled_gb_per_s", "GB/s", "lower", "A model, not measured: a tile-based GPU at 60 frames a second"
        ),
        Metric("model_immediate_gb_per_s", "GB/s", "lower", "A model, not measured: an immediate GPU at the same rate"),
        Metric("srgb_mean", "", None, "Whether sRGB samples were averaged as linear light or encoded", headline=False),
    )
    trials = MSAA_TRIALS

    def cases(self, values: Mapping[str, Sequence[Value]], given: frozenset[str]) -> Iterable[Params]:
        return swept(SWEEPS, values, given)

    def host_metrics(self, bench: Bench, params: Params) -> Metrics:
        width, height = size_of(bench, params)
        tiled, immediate = modelled_bytes(
            width * height,
            FORMATS[params["target"]].block_bytes,
            depth_format(bench.gpu.info).block_bytes,
            params["samples"],
            params["resolve"],
            params["depth_resolve"] != "none",
        )
        return {
            "model_tiled_gb_per_s": tiled * FRAMES_A_SECOND / 1e9,
            "model_immediate_gb_per_s": immediate * FRAMES_A_SECOND / 1e9,
        }

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        return MsaaWorkload(bench, scope, params)

    def relate(self, cases: Sequence[Case]) -> None:
        for case, time, base in with_baselines(cases, {"samples": 1, "resolve": "none", "depth_resolve": "none"}):
            case.metrics["cost_over_1x"] = time.median_ns / base.median_ns


SUITE = Msaa()
