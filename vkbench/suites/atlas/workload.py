"""One frame of the `atlas` suite."""

import struct
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import Commands, Piece, Rectangle, run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Pass, Replica, draw_untimed
from vkbench.gpu.pipelines import Bound, Raster, Target, graphics_pipeline
from vkbench.gpu.resources import R32_UINT, Buffer, Image, TargetFormat, sampler
from vkbench.gpu.transfer import upload_buffer
from vkbench.kit.axes import frame_size
from vkbench.kit.suite import Bench, Outcome, Params, Workload
from vkbench.suites.atlas import reference
from vkbench.suites.atlas.checks import Checker
from vkbench.suites.atlas.reference import Sprites, Wall
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.workloads.sampling.probes import sampler_checker
from vkbench.workloads.splitting import frame_areas

ATLAS_FORMAT = FORMATS["R8G8B8A8_UNORM"]
STATE = SamplerState("nearest", "clamp")
BAND_ROWS = 128
Draw = Callable[[Rectangle, Commands, int], None]
wall_for = lru_cache(maxsize=4)(Wall)


def _upload_atlas(side: int, scope: Scope) -> Image:
    """The atlas is made a band at a time, since the largest has 256 MiB."""
    atlas = Image(scope, ATLAS_FORMAT, side, side, ("sampled", "transfer_dst"))
    with Scope(scope.gpu) as temporary:
        staging = Buffer(temporary, ATLAS_FORMAT.level_bytes(side, BAND_ROWS), host=True)
        for top in range(0, side, BAND_ROWS):
            band = reference.atlas_words(side, slice(top, top + BAND_ROWS))
            staging.write(band)
            with run_once(scope.gpu) as commands:
                commands.copy_to_image(staging, atlas, [Piece(top=top, rows=len(band))])
    return atlas


class AtlasWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, params: Params) -> None:
        self._bench, self._from_derivatives = bench, params["technique"] == "derivatives"
        self._wall = wall_for(frame_size(params["resolution"]), params["distance"], params["angle"])
        if not self._wall.faces:
            smallest = f"{reference.SMALLEST_FACE_PIXELS:g} pixels"
            raise UnsupportedError(f"at this distance and angle, the frame holds no face of at least {smallest}")
        side = params["atlas"]
        self._sprites = Sprites.seeded(self._wall.faces, side, params["sprite"], params["orientation"])
        self._texture = scope.borrow(("atlas", side), partial(_upload_atlas, side)).view(), sampler(scope, STATE)
        self._vertices = upload_buffer(scope, self._sprites.vertices(self._wall))
        frame, draw = self._drawing(scope, R32_UINT, "atlas/atlas.frag")
        self._areas = frame_areas(bench.gpu, self._wall.size, lambda commands, area: draw(area, commands, 0))
        self.passes, self.outputs = self._passes(draw), [frame]

    def replica(self, scope: Scope) -> Replica:
        frame, draw = self._drawing(scope, R32_UINT, "atlas/atlas.frag")
        return Replica(self._passes(draw), [frame])

    def _passes(self, draw: Draw) -> list[Pass]:
        return [Pass("draw", partial(draw, area)) for area in self._areas]

    def _drawing(self, scope: Scope, format: Format | TargetFormat, shader: str) -> tuple[Image, Draw]:
        frame = Image(scope, format, *self._wall.size, ("color", "transfer_src", "transfer_dst"))
        target = Target(scope, frame)
        pipeline = graphics_pipeline(
            scope.gpu, target, "atlas/atlas.vert", shader, ("texture",), (self._from_derivatives,), Raster((4, 4, 2))
        )
        bound = Bound(scope, pipeline, [self._texture])

        def draw(area: Rectangle, commands: Commands, _repeat: int) -> None:
            with commands.render(target, [bound], clear=(0, 0, 0, 0), area=area):
                commands.bind(bound, struct.pack("=2f", self._sprites.side, self._sprites.side))
                commands.geometry(self._vertices)
                commands.draw(len(reference.CORNERS) * self._wall.faces)

        return frame, draw

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        gpu, shape = self._bench.gpu, self._wall.size[::-1]
        with Scope(gpu) as scope:
            frame, draw = self._drawing(scope, FORMATS["R32G32B32A32_SFLOAT"], "atlas/probe.frag")
            probe = draw_untimed(self._passes(draw), frame).view(np.float32).reshape(*shape, 4)
        checker = Checker(self._wall, self._sprites, self._from_derivatives, gpu.info.limit("subPixelPrecisionBits"))
        outcome = checker.check(outputs[0].view(np.uint32).reshape(shape), probe, self._bench.save_images)
        outcome.checks += sampler_checker(gpu, ATLAS_FORMAT, "fragment", STATE, self._texture[1]).checks()
        return outcome
