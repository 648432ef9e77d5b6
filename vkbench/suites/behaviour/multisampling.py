"""Probes of where samples lie and how they are averaged.

Both draw two white slivers on black. One's edge crosses a column of pixels as it runs down the frame, and the other's
a row, so the place at which a sample turns white gives its position.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import Commands, Rectangle
from vkbench.gpu.describe import sample_counts
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Pass, Replica
from vkbench.gpu.pipelines import Bound, Raster, Target, graphics_pipeline
from vkbench.gpu.resources import R32_UINT, Image, sampler
from vkbench.gpu.transfer import upload_buffer
from vkbench.kit.checks import Check
from vkbench.kit.criteria import Bits, Statistic
from vkbench.kit.suite import Metrics, Outcome, Workload
from vkbench.reference import measures
from vkbench.reference.raster import STANDARD_POSITIONS, Polygons, snapping_reach
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.srgb import linear_to_srgb
from vkbench.workloads.multisample.checks import allowed_means
from vkbench.workloads.multisample.frame import VERTEX_ATTRIBUTES, Frame, depth_format, vertices

LENGTH, MARGIN = 128, 4
SIZE = (LENGTH, LENGTH + MARGIN)
WHOLE: Rectangle = (0, 0, *SIZE)
SLIVERS = np.array(
    [
        [(1, MARGIN, 0.5), (2, SIZE[1], 0.5), (0, SIZE[1], 0.5)],
        [(0, 1, 0.5), (LENGTH, 2, 0.5), (0, 3, 0.5)],
    ]
)
# The same two edges, made by the depth test: a black frame, and two white triangles that slope through it there.
DEPTH_PER_PIXEL = 0.05
CROSSING_PLANES = np.array(
    [
        [(0, 0, 0.5), (2 * SIZE[0], 0, 0.5), (0, 2 * SIZE[1], 0.5)],
        [
            (x, y, 0.5 + DEPTH_PER_PIXEL * (x - 1 - (y - MARGIN) / LENGTH))
            for x, y in ((0, MARGIN), (6, MARGIN), (0, 2 * SIZE[1]))
        ],
        [(x, y, 0.5 - DEPTH_PER_PIXEL * (y - 1 - x / LENGTH)) for x, y in ((0, 0), (3 * LENGTH, 0), (0, MARGIN))],
    ]
)
WHITE_AND_BLACK = np.array([(1, 1, 1, 1), (0, 0, 0, 1)])
CROSSED_COLUMN, CROSSED_ROW = np.s_[MARGIN:, 1], np.s_[1, :]
PATHS = ("subpass", "command", "shader")
SRGB = FORMATS["R8G8B8A8_SRGB"]
# Every device supports 4 samples.
RESOLVED_SAMPLES = 4
# One code is allowed for storing the mean, and one for a resolve that works in 8 bits.
ROUNDING_CODES = 2
SPACES = {"linear": "linear light", "encoded": "sRGB codes"}


class _Slivers(Workload):
    triangles = Polygons(SLIVERS, np.array([0, 0]))

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._vertices = upload_buffer(scope, vertices(self.triangles, WHITE_AND_BLACK, SIZE))

    def draw(self, commands: Commands, target: Target, area: Rectangle) -> None:
        raster = Raster(VERTEX_ATTRIBUTES)
        pipeline = graphics_pipeline(
            self._scope.gpu, target, "multisample/shapes.vert", "multisample/shapes.frag", (), (False,), raster
        )
        with commands.render(target, area=area):
            commands.bind(Bound(self._scope, pipeline))
            commands.geometry(self._vertices)
            commands.draw(3 * len(self.triangles.shades))


class SamplePositionsProbe(_Slivers):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._device = scope.gpu.info
        offered = self._device.limit("framebufferColorSampleCounts")
        offered &= self._device.limit("sampledImageColorSampleCounts")
        offered &= self._device.limit("framebufferDepthSampleCounts")
        self._counts = [count for count in sample_counts(offered) if count > 1 and count in STANDARD_POSITIONS]
        if not self._counts:
            raise UnsupportedError("the device has no multisampling")
        self._nearest = sampler(scope, SamplerState("nearest"))
        self.passes, self.outputs = self.replica(scope)

    def replica(self, scope: Scope) -> Replica:
        masks, passes = [], []
        for count in self._counts:
            color = Image(scope, FORMATS["R8G8B8A8_UNORM"], *SIZE, ("color", "sampled"), samples=count)
            depth = Image(scope, depth_format(self._device), *SIZE, ["depth"], samples=count)
            samples = Target(scope, color, depth)
            masks.append(Image(scope, R32_UINT, *SIZE, ("color", "transfer_src", "transfer_dst")))
            target = Target(scope, masks[-1], load="DONT_CARE")
            pipeline = graphics_pipeline(
                scope.gpu, target, "fullscreen.vert", "behaviour/sample_mask.frag", ("texture",), (count,)
            )
            reader = Bound(scope, pipeline, [(color.view(), self._nearest)])
            passes.append(Pass("probe", partial(self._record, samples, target, reader)))
        return Replica(passes, masks)

    def _record(self, samples: Target, masks: Target, reader: Bound, commands: Commands, _repeat: int) -> None:
        self.draw(commands, samples, WHOLE)
        with commands.render(masks, [reader]):
            commands.bind(reader)
            commands.draw(3)

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        found, coverage = [], []
        for count, data in zip(self._counts, outputs, strict=True):
            white = data.view(np.uint32).reshape(*SIZE[::-1], 1) >> np.arange(count, dtype=np.uint32) & 1
            coverage.append(white.mean(axis=-1))
            found.append(np.stack([1 - white[CROSSED_COLUMN].mean(axis=0), white[CROSSED_ROW].mean(axis=0)], axis=-1))
        positions = np.concatenate(found)
        error = np.abs(positions - np.concatenate([STANDARD_POSITIONS[count] for count in self._counts])).max()
        allowed = snapping_reach(self._device.limit("subPixelPrecisionBits"), SIZE) + 1 / LENGTH

        failure = None
        if error > allowed and self._device.limit("standardSampleLocations"):
            failure = f"a sample lies {error:.3f} of a pixel from its standard position; {allowed:.3f} is allowed"
        elif any(len(np.unique(each, axis=0)) < len(each) for each in found):
            failure = "two samples of a pixel lie at the same position"
        counts = ", ".join(f"{count}x" for count in self._counts)
        finding = f"{'standard' if error <= allowed else 'not standard'} at {counts}"
        series = {
            "samples": np.repeat(self._counts, self._counts).tolist(),
            "x": positions[:, 0].tolist(),
            "y": positions[:, 1].tolist(),
        }
        pictures = {"device": np.concatenate(coverage, axis=1)}
        check = Check("positions", failure, pictures=pictures, criteria=partial(self._criteria, outputs, allowed))
        return Outcome([check], {"finding": finding, "position_error": error}, series=series)

    def _criteria(self, outputs: list[np.ndarray], allowed: float) -> Iterator[Statistic]:
        for count, data in zip(self._counts, outputs, strict=True):
            masks = data.view(np.uint32).reshape(SIZE[::-1])
            for index, (x, y) in enumerate(STANDARD_POSITIONS[count]):
                for what, line, share in (("1 - x", CROSSED_COLUMN, 1 - x), ("y", CROSSED_ROW, y)):
                    covered, ends = [Bits(masks[line], 1 << index)], (share - allowed, share + allowed)
                    yield Statistic(f"{what} of sample {index} at {count}x", measures.mean, covered, *ends)


class DepthPositionsProbe(SamplePositionsProbe):
    """Finds where the depth test puts each sample. If that is wrong, `msaa` slopes its triangles along y alone."""

    triangles = Polygons(CROSSING_PLANES, np.array([1, 0, 0]))

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        outcome = super().check(outputs)
        (check,) = outcome.checks
        if check.failure:
            outcome.checks = [
                replace(check, failure=f"a driver bug: for the depth test, {check.failure}", verdict="ineffective")
            ]
        return outcome


def _edge_criteria(frame: np.ndarray, path: str, levels: dict[str, np.ndarray]) -> Iterator[Statistic]:
    allowed = [levels[mean].tolist() for mean in allowed_means(SRGB, path)]
    for line in (CROSSED_COLUMN, CROSSED_ROW):
        yield Statistic("the number of codes along an edge", measures.distinct_values, [frame[line]], low=3)
        what = "how far a code is from any mean of black and white samples"
        yield Statistic(what, measures.distance_from_nearest, [frame[line], allowed], high=ROUNDING_CODES)


class ResolveSpace(_Slivers):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        by_shader = scope.gpu.has("shaderStorageImageWriteWithoutFormat")
        self._paths = [path for path in PATHS if path != "shader" or by_shader]
        self.passes, self.outputs = self.replica(scope)

    def replica(self, scope: Scope) -> Replica:
        frames = [Frame(scope, SRGB, SIZE, RESOLVED_SAMPLES, path) for path in self._paths]
        passes = [each for frame in frames for each in frame.timed_passes(self.draw)]
        return Replica(passes, [frame.resolved for frame in frames])

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        shares = np.arange(RESOLVED_SAMPLES + 1) / RESOLVED_SAMPLES
        levels = {"linear": 255 * linear_to_srgb(shares), "encoded": 255 * shares}
        checks = []
        metrics: Metrics = {}
        for path, data in zip(self._paths, outputs, strict=True):
            # The green channel is read, since the poison differs from white there.
            frame = data.reshape(*SIZE[::-1], 4)[..., 1]
            codes = np.unique(np.concatenate([frame[CROSSED_COLUMN], frame[CROSSED_ROW]]))
            fitting = [
                mean
                for mean in allowed_means(SRGB, path)
                if np.abs(codes[:, None] - levels[mean]).min(axis=1).max() <= ROUNDING_CODES
            ]
            seen = f"edges of white on black gave the codes {', '.join(map(str, codes))}"
            check = Check(path, pictures={"device": frame}, criteria=partial(_edge_criteria, frame, path, levels))
            if not fitting or (codes[0], codes[-1]) != (0, 255):
                checks.append(replace(check, failure=f"the {path} resolve is not a mean of its samples: {seen}"))
            elif len(codes) == 2:
                checks.append(
                    replace(check, failure=f"the {path} resolve took one sample: {seen}", verdict="ineffective")
                )
            else:
                checks.append(replace(check, seen={"codes": codes.tolist()}))
                metrics[f"{path}_space"] = SPACES[fitting[0]]
        finding = "; ".join(f"{name.removesuffix('_space')}: {space}" for name, space in metrics.items())
        return Outcome(checks, {"finding": finding, **metrics})
