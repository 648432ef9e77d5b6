"""One frame of the `gradients` suite."""

import struct
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from vkbench.gpu.binding.api import Handle
from vkbench.gpu.commands import Commands, Rectangle, run_once
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.measure.meter import POISON_COLOR, Pass, Replica, draw_untimed
from vkbench.gpu.pipelines import Bound, Target, graphics_pipeline
from vkbench.gpu.resources import Buffer, Image, View, sampler
from vkbench.gpu.transfer import upload_buffer, upload_texture
from vkbench.kit.axes import frame_size
from vkbench.kit.suite import Bench, Outcome, Params, Workload
from vkbench.suites.gradients import reference
from vkbench.suites.gradients.checks import Checker, every_pixel_drawn
from vkbench.suites.gradients.quality import gradient_picture, quality
from vkbench.suites.gradients.reference import STATE, TECHNIQUES, Surface, material
from vkbench.texture.formats import FORMATS, Format
from vkbench.workloads.sampling.probes import sampler_checker
from vkbench.workloads.splitting import frame_areas

FRAME_FORMAT = FORMATS["R16G16B16A16_SFLOAT"]


class GradientShader:
    """gradients/gradients.frag, ready to cover a frame."""

    def __init__(
        self,
        scope: Scope,
        surface: Surface,
        texture: tuple[View, Handle],
        technique: str,
        fine: bool,
        show_gradients: bool = False,
        areas: Sequence[Rectangle] = (),
    ) -> None:
        format: Format = FORMATS["R32G32B32A32_SFLOAT"] if show_gradients else FRAME_FORMAT
        self.frame = Image(scope, format, *surface.size, ("color", "transfer_src", "transfer_dst"))
        self._target = Target(scope, self.frame, load="DONT_CARE")
        constants = (list(TECHNIQUES).index(technique), fine, show_gradients)
        pipeline = graphics_pipeline(
            scope.gpu, self._target, "fullscreen.vert", "gradients/gradients.frag", ("texture",), constants
        )
        self._bound = Bound(scope, pipeline, [texture])
        columns = np.pad(surface.matrix.T, ((0, 0), (0, 1)))
        disc = (*reference.DISC_TINT, reference.DISC_RADIUS, reference.DISC_SCALE)
        self._push = struct.pack("=18f", *columns.flat, *disc)
        self.areas = areas or frame_areas(scope.gpu, surface.size, lambda commands, area: self._record(area, commands))
        self.passes = [Pass("shade", partial(self._record, area)) for area in self.areas]

    def _record(self, area: Rectangle, commands: Commands, _repeat: int = 0) -> None:
        with commands.render(self._target, [self._bound], area=area):
            commands.bind(self._bound, self._push)
            commands.draw(3)

    def render(self, gpu: Gpu) -> np.ndarray:
        """Draws an untimed frame and returns its pixels."""
        with run_once(gpu) as commands:
            commands.clear(self.frame, POISON_COLOR)
        return self.pixels(draw_untimed(self.passes, self.frame))

    def pixels(self, data: np.ndarray) -> np.ndarray:
        values = data.view(np.float16 if self.frame.format == FRAME_FORMAT else np.float32)
        return values.astype(np.float32, copy=False).reshape(self.frame.height, self.frame.width, 4)


@lru_cache(maxsize=4)
def surface_for(view: str, size: tuple[int, int], two_materials: bool) -> Surface:
    return Surface(reference.view_matrix(view, size), size, two_materials)


class GradientsWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, params: Params) -> None:
        self._bench, self._name, self._fine = bench, params["technique"], params["derivatives"] == "fine"
        self._technique = TECHNIQUES[self._name]
        self._surface = surface_for(params["view"], frame_size(params["resolution"]), self._technique.two_materials)
        image = scope.borrow(material(), lambda owner: upload_texture(owner, material().texture))
        self._texture = image.view(), sampler(scope, STATE)
        self._new_shader = partial(
            GradientShader, surface=self._surface, texture=self._texture, technique=self._name, fine=self._fine
        )
        self._shader = self._new_shader(scope)
        self._seam_bits = None
        if self._technique.diverges:
            bits = np.packbits(self._surface.seams, bitorder="little")
            self._seam_bits = upload_buffer(scope, np.pad(bits, (0, -len(bits) % 4)))
        self.passes, self.outputs = self._work_of(scope, self._shader)

    def replica(self, scope: Scope) -> Replica:
        return self._work_of(scope, self._new_shader(scope, areas=self._shader.areas))

    def _work_of(self, scope: Scope, shader: GradientShader) -> Replica:
        blanking = [self._blank_seams(scope, shader.frame, self._seam_bits)] if self._seam_bits else []
        return Replica([*shader.passes, *blanking], [shader.frame])

    def _blank_seams(self, scope: Scope, frame: Image, seam_bits: Buffer) -> Pass:
        """A pass that wipes undefined pixels before the digest, since they may differ from one repeat to the next."""
        target = Target(scope, frame, load="LOAD")
        pipeline = graphics_pipeline(scope.gpu, target, "fullscreen.vert", "gradients/blank.frag", ("buffer",))
        bound = Bound(scope, pipeline, [seam_bits])

        def record(commands: Commands, _repeat: int) -> None:
            with commands.render(target):
                commands.bind(bound, struct.pack("=I", self._surface.size[0]))
                commands.draw(3)

        return Pass("wipe undefined pixels", record, counted=False)

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        gpu, frame = self._bench.gpu, self._shader.pixels(outputs[0])
        sampler_check = sampler_checker(gpu, material().texture.format, "fragment", STATE, self._texture[1])
        probes = sampler_check.checks()
        checker = Checker(self._surface, self._name, self._fine, sampler_check.expectation.precision)
        checks = [every_pixel_drawn(frame), checker.colors(frame), *probes]
        if self._technique.diverges:
            frame = self._shader.render(gpu)
        metrics, lod_error = quality(frame, self._surface)
        outcome = Outcome(checks, metrics, {"pixels": lod_error.size, "seam_pixels": int(self._surface.seams.sum())})
        if self._bench.save_images:
            outcome.images = {"frame": frame, "lod error": np.minimum(64 * lod_error, 255).astype(np.uint8)}

        kind = self._technique.gradients
        if kind == "explicit" or (kind == "implicit" and self._bench.save_images):
            with Scope(gpu) as scope:
                gradients = self._new_shader(scope, show_gradients=True).render(gpu)
            if kind == "explicit":
                checks.append(checker.derivatives(gradients))
            if self._bench.save_images:
                outcome.images["gradients"] = gradient_picture(gradients)
        return outcome
