"""Many lookups per thread in a 2D image or an array, with probes of the sampler."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from math import gcd

import numpy as np

from vkbench.gpu.device import Scope
from vkbench.gpu.resources import Image, sampler
from vkbench.kit.checks import Check
from vkbench.kit.suite import Outcome, Params
from vkbench.reference.sampler_range import TexelRanges
from vkbench.texture.formats import Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.workloads.sampling.expectation import Bounds
from vkbench.workloads.sampling.kernel import Mode, Program, Walk, plain_program
from vkbench.workloads.sampling.probes import check_kernel, sampler_checker
from vkbench.workloads.sampling.walks import WalkWorkload


def first_layer_in_turn(turn: int, layers: int, count: int) -> int:
    """The layer at which a repeat of `count` lookups per thread starts.

    One repeat may touch only part of a large image, so the next starts at other layers. Layers two apart hold the same
    picture, which keeps the output the same.
    """
    pairs = next(pairs for pairs in range(count // 2, 2**30) if gcd(pairs, max(layers // 2, 1)) == 1)
    return 2 * pairs * turn % layers


class SamplingWorkload(WalkWorkload):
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
        self._images, self._layer_ranges = images, cache(layer_ranges)
        self._precision, self._mode = params.get("precision", "highp"), mode
        self._sampler = sampler(scope, state)
        self.checker = sampler_checker(scope.gpu, image.format, params["stage"], state, self._sampler, self._precision)
        self.period = max(image.layers // 2, 1) * len(images)
        programs = [self.program(each) for each in images]
        relaxed = self._precision != "highp"
        self._is_layered = bool(programs[0].constants[1])
        walk = replace(walk, zigzags=self._is_layered)
        super().__init__(scope, params["stage"], programs, walk, least_threads, relaxed, state.anisotropy)

    def program(self, image: Image) -> Program:
        return plain_program(self._mode, image, self._sampler, self._precision)

    def walk_in_turn(self, turn: int) -> Walk:
        if self.image.layers == 1:
            return self._walk
        return replace(self._walk, first_layer=first_layer_in_turn(turn, self.image.layers, self._walk.count))

    def places(self, walk: Walk, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coordinates of these threads' lookups, and the layers that they read before any wrapping."""
        return walk.coordinates(columns, rows), walk.first_layer + walk.summed

    def bounds(self, walk: Walk, columns: np.ndarray, rows: np.ndarray) -> Bounds:
        pictures, (uv, layers) = self._layer_ranges(), self.places(walk, columns, rows)
        ends = np.empty((2, *uv.shape[:3], 4), np.float32)
        for index, picture in enumerate(pictures):
            chosen = np.broadcast_to(layers % len(pictures) == index, uv.shape[:3]) if len(pictures) > 1 else ...
            ends[0][chosen], ends[1][chosen] = self.checker.expectation.lookups(picture, self._mode, walk, uv[chosen])
        return ends[0], ends[1]

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        return self.outcome(outputs, self.checker.checks())

    def outcome(self, outputs: list[np.ndarray], probes: list[Check]) -> Outcome:
        """Checks the output. The probes must have run first: they settle which anisotropy the output is allowed."""
        image = self.image
        checks = [*self.output_checks(outputs), *probes]
        checks.append(check_kernel(self._gpu, self._stage, self._mode, self._is_layered, self._precision))
        sizes = {
            "width": image.width,
            "height": image.height,
            "levels": image.levels,
            "layers": image.layers,
            "images": len(self._images),
            "texels": image.width * image.height * image.layers * len(self._images),
        }
        return Outcome(checks, sizes=sizes | self.walk_sizes)
