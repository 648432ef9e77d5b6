"""A probe that makes one lookup per pixel, from a table of quads."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from vkbench.gpu.commands import Commands
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Pass, Replica
from vkbench.gpu.pipelines import Bound, Target, graphics_pipeline
from vkbench.gpu.resources import Image, sampler
from vkbench.gpu.transfer import require_sampling, upload_texture
from vkbench.kit.checks import Check, within
from vkbench.kit.suite import Outcome, Workload
from vkbench.reference.sampler_range import legal_range, texel_ranges
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.texture import Texture
from vkbench.workloads.sampling.probes import sampler_checker

FLOATS = FORMATS["R32G32B32A32_SFLOAT"]


class QuadProbe(Workload):
    def __init__(
        self,
        scope: Scope,
        texture: Texture,
        state: SamplerState,
        origins: np.ndarray,
        gradients: np.ndarray,
        lods: np.ndarray | float | None = None,
    ) -> None:
        """`origins` (rows, columns, 2) and `gradients` (rows, columns, 2, 2) broadcast. No `lods` is implicit LOD."""
        require_sampling(scope.gpu, texture.format, state.linear)
        rows, columns = np.broadcast_shapes(origins.shape[:-1], gradients.shape[:-2], np.asarray(lods).shape)
        self._quads = quads = np.zeros((rows, columns, 4, 2), np.float32)
        quads[:, :, 0], quads[:, :, 1, 0], quads[:, :, 2:] = origins, 0 if lods is None else lods, gradients
        table = Texture(FLOATS, 2 * columns, rows, (quads.view(np.uint8).ravel(),), "probe")
        self._texture, self._implicit = texture, lods is None

        handle = sampler(scope, state)
        nearest = sampler(scope, SamplerState("nearest"))
        self._inputs = [(upload_texture(scope, texture).view(), handle), (upload_texture(scope, table).view(), nearest)]
        self._checker = sampler_checker(scope.gpu, texture.format, "fragment", state, handle)
        self.passes, self.outputs = self.replica(scope)

    def replica(self, scope: Scope) -> Replica:
        rows, columns = self._quads.shape[:2]
        frame = Image(scope, FLOATS, 2 * columns, 2 * rows, ("color", "transfer_src", "transfer_dst"))
        target = Target(scope, frame, load="DONT_CARE")
        shaders = ("fullscreen.vert", "behaviour/quad_lookups.frag")
        pipeline = graphics_pipeline(scope.gpu, target, *shaders, ("texture",) * 2, (self._implicit,))
        bound = Bound(scope, pipeline, self._inputs)

        def record(commands: Commands, _repeat: int) -> None:
            with commands.render(target, [bound]):
                commands.bind(bound)
                commands.draw(3)

        return Replica([Pass("lookups", record)], [frame])

    @abstractmethod
    def measure(self, pixels: np.ndarray) -> Outcome:
        """The probe's measurement, from its lookups as float32 (2 rows, 2 columns, 4)."""

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        quads = self._quads.astype(np.float64).repeat(2, axis=0).repeat(2, axis=1)
        pixels = outputs[0].view(np.float32).reshape(*quads.shape[:2], 4)
        rows, columns = np.indices(quads.shape[:2])[..., None] & 1
        uv = quads[:, :, 0] + columns * quads[:, :, 2] + rows * quads[:, :, 3]
        probes = self._checker.checks()
        image, expectation = texel_ranges(self._texture), self._checker.expectation

        def check_pixels(name: str, any_degree: bool) -> Check:
            gradients = quads[:, :, 2:] if self._implicit else None
            lod_range = replace(expectation, any_degree=any_degree).lod_range(quads[:, :, 1, 0], gradients, image.size)
            return within(name, pixels, *legal_range(image, expectation.state, expectation.precision, uv, lod_range))

        anisotropic = expectation.state.anisotropy > 1
        outcome = self.measure(pixels if np.isfinite(pixels).all() else np.nan_to_num(pixels))
        outcome.checks += [check_pixels("timed output", any_degree=anisotropic), *probes]
        if anisotropic:
            outcome.checks.append(
                replace(check_pixels("anisotropy at every angle", any_degree=False), verdict="ineffective")
            )
        return outcome
