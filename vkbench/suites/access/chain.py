"""Dependent lookups: one thread follows a chain through the working set, which measures latency."""

import struct
from functools import partial

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import Commands
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Pass
from vkbench.gpu.pipelines import Bound, Target, compute_pipeline, graphics_pipeline
from vkbench.gpu.resources import RGBA32_UINT, Buffer, Image, sampler
from vkbench.gpu.transfer import require_sampling
from vkbench.kit.checks import Check
from vkbench.kit.criteria import Ranges
from vkbench.kit.suite import Bench, Metrics, Outcome, Params, Workload
from vkbench.reference.sampler_range import TILE_FIRST_ROW
from vkbench.results.schema import Time
from vkbench.suites.access.images import WorkingSet, dark_and_bright
from vkbench.suites.access.reference import chain_end
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.workloads.sampling.walks import LOOKUPS_PER_UNIT
from vkbench.workloads.sampling.workload import first_layer_in_turn
from vkbench.workloads.splitting import part_size

# A chain is long beside the lines of a core's own caches, which may be cold at its start.
STEPS, SOFTWARE_STEPS, QUICK_DIVISOR = 2**16, 2**18, 8
# The shader takes this many steps at a time.
STEPS_PER_ROUND = 8
LINE_BYTES, TOUCH_GROUP_SIDE = 64, 8
# Each different repeat is recorded once, and this many keep a chain's own lines from staying in a cache.
MOST_TURNS = 16


class ChainWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, params: Params) -> None:
        gpu, format = scope.gpu, FORMATS[params["format"]]
        self._gpu = gpu
        require_sampling(gpu, format, linear=False)
        self._texels = WorkingSet.of(gpu, dark_and_bright(format), params, bench.quick)
        if self._texels.shape.images > 1:
            raise UnsupportedError("the working set does not fit in one image, so one chain cannot cross it")
        (image,) = self._texels.upload(scope)
        texture = image.view("array"), sampler(scope, SamplerState("nearest"))
        self.period = min(max(image.layers // 2, 1), MOST_TURNS)

        self._target = None
        if params["stage"] == "fragment":
            self._target = Target(scope, Image(scope, RGBA32_UINT, 1, 1, ("color", "transfer_src", "transfer_dst")))
            pipeline = graphics_pipeline(gpu, self._target, "fullscreen.vert", "access/chain.frag", ("texture",))
            self._chain, self.outputs = Bound(scope, pipeline, [texture]), [self._target.color]
        else:
            end = Buffer(scope, RGBA32_UINT.block_bytes)
            pipeline = compute_pipeline(gpu, "access/chain.comp", ("texture", "buffer"))
            self._chain, self.outputs = Bound(scope, pipeline, [texture, end]), [end]
        touch = Bound(
            scope, compute_pipeline(gpu, "access/touch.comp", ("texture", "buffer")), [texture, Buffer(scope, 4)]
        )
        # A chain cannot be split, so on a slow device it is shorter.
        steps = (SOFTWARE_STEPS if gpu.info.is_software else STEPS) // (QUICK_DIVISOR if bench.quick else 1)
        self._steps = STEPS_PER_ROUND * part_size(
            gpu, steps // STEPS_PER_ROUND, lambda commands, rounds: self._follow(STEPS_PER_ROUND * rounds, commands, 0)
        )
        self.units = self._steps / LOOKUPS_PER_UNIT
        self.passes = [*self._touching_passes(touch), Pass("chain", partial(self._follow, self._steps))]

    def _touching_passes(self, touch: Bound) -> list[Pass]:
        """Passes that read the whole set, since other cases run between samples, and a chain reaches too little."""
        format = self._texels.tile.format
        per_line, (columns, rows) = LINE_BYTES // format.block_bytes, format.blocks(*self._texels.shape[:2])
        across, down = -(-columns // (per_line * TOUCH_GROUP_SIDE)), -(-rows // TOUCH_GROUP_SIDE)

        def record(first: int, count: int, commands: Commands, _repeat: int = 0) -> None:
            push = struct.pack("=3iI", format.block_width, format.block_height, per_line, first)
            commands.dispatch(touch, across, min(count, down - first), push)

        part = part_size(self._gpu, down, lambda commands, count: record(0, count, commands))
        return [Pass("warm-up", partial(record, first, part), counted=False) for first in range(0, down, part)]

    def _follow(self, steps: int, commands: Commands, repeat: int) -> None:
        width, height, layers, _ = self._texels.shape
        push = struct.pack("=5I", width, height, layers, first_layer_in_turn(repeat, layers, 2), steps)
        if not self._target:
            commands.dispatch(self._chain, 1, 1, push)
            return
        with commands.render(self._target, [self._chain]):
            commands.bind(self._chain, push)
            commands.draw(3)

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        tile, (width, height, layers, _), ranges = self._texels.tile, self._texels.shape, self._texels.layer_ranges()
        low, high = ranges[0].texels[1:, :, 0].T.reshape(2, tile.height, tile.width)
        assert ((low > 0.5) | (high < 0.5)).all(), "every texel of the chain's picture is clearly dark or bright"
        expected = chain_end(low > 0.5, int(ranges[-1].levels[0, TILE_FIRST_ROW]), width, height, self._steps)
        state, done, x, y = outputs[0].view(np.uint32).tolist()
        failure = (
            f"the chain ended at ({x}, {y}) in state {state:#010x} after {done} lookups, where the reference ends at "
            f"({expected[2]}, {expected[3]}) in state {expected[0]:#010x} after {expected[1]}"
        )
        right, words = np.array(expected), outputs[0].view(np.uint32)[None, :, None]
        check = Check(
            "chain",
            None if (state, done, x, y) == expected else failure,
            seen={"lookups": done},
            criteria=lambda: [Ranges("the state, the count, x and y", words, right[:, None], right[:, None])],
        )
        sizes = {"width": width, "height": height, "layers": layers, "texels": self._texels.texels}
        return Outcome([check], self._texels.metrics(self._gpu), sizes | {"lookups_per_thread": self._steps})

    def timed_metrics(self, time: Time) -> Metrics:
        return {"latency_ns": time.median_ns / LOOKUPS_PER_UNIT}
