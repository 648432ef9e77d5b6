"""Draws the scene on a device. The `scene` suite times these very passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import Commands, Rectangle
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Pass, draw_untimed
from vkbench.gpu.pipelines import Bound, Raster, Target, graphics_pipeline
from vkbench.gpu.resources import Use, sampler
from vkbench.gpu.transfer import require_sampling, upload_buffer, upload_texture
from vkbench.kit.suite import Params
from vkbench.reference.raster import Polygons
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.sources.source import Source
from vkbench.texture.texture import Texture
from vkbench.workloads.multisample.frame import VERTEX_ATTRIBUTES, Draw, Frame, vertices
from vkbench.workloads.sampling.texture_parts import LARGEST_SIDE, drop_large_mips
from vkbench.workloads.scene.floor import LEAST_DIP, Camera, Projection
from vkbench.workloads.scene.scenery import FLOOR, PALETTE, POST, SKY, WIRE, scenery
from vkbench.workloads.scene.shading import Look, Shading
from vkbench.workloads.splitting import frame_areas

TARGETS = ("R8G8B8A8_SRGB", "R16G16B16A16_SFLOAT", "B10G11R11_UFLOAT_PACK32")


def within_limit(texture: Texture) -> Texture:
    """The texture from its first level that the reference can hold."""
    if max(texture.level_size(len(texture.levels) - 1)) > LARGEST_SIDE:
        raise UnsupportedError(f"the scene needs a mip level of at most {LARGEST_SIDE} texels per side")
    return drop_large_mips(texture)


@dataclass(frozen=True)
class RenderSettings:
    state: SamplerState
    samples: int = 1
    resolve: str = "none"
    target: Format = FORMATS[TARGETS[0]]
    sample_shading: bool = False
    keeps_depth: bool = False
    shader_bias: float = 0.0

    @classmethod
    def of(cls, params: Params) -> Self:
        state = SamplerState(params["filter"], bias=float(params["bias"]), anisotropy=params["anisotropy"])
        return cls(state, params["samples"], params["resolve"], FORMATS[params.get("target", TARGETS[0])])


class SceneRenderer:
    """Draws the scene into `frame.resolved`. The alpha is for the checks, and not to be shown."""

    vertex_shader = "multisample/shapes.vert"

    def __init__(
        self,
        scope: Scope,
        texture: Texture,
        source: Source,
        settings: RenderSettings,
        size: tuple[int, int],
        uses: Sequence[Use] = (),
    ) -> None:
        """Prepare to draw, or raise UnsupportedError. `uses` are the frame's uses beyond transfers."""
        self.gpu = gpu = scope.gpu
        self.texture, self.settings, self.size = texture, settings, size
        require_sampling(gpu, texture.format, settings.state.linear)
        self.sampler = sampler(scope, settings.state)
        self._new_frame = partial(
            Frame,
            format=settings.target,
            size=size,
            samples=settings.samples,
            resolve=settings.resolve,
            uses=uses,
            keeps_depth=settings.keeps_depth,
        )
        whole_scope = scope.child()
        self.frame = self._new_frame(whole_scope)
        self.image = upload_texture(scope, texture)
        self.shading = Shading.of(texture.format, source.role, Look.of(source))
        self._bind(scope)

        # Footprints are longest at the horizon.
        horizon = int(np.clip(Projection(Camera(), size).floor_corners()[0, 1] + 0.5, 0, size[1] - 1))
        with Scope(gpu) as trial:
            areas = frame_areas(gpu, size, partial(self.frame.draw_area, self.draw(trial, Camera())), horizon)
        if len(areas) > 1:
            whole_scope.close()
            self.frame = self._new_frame(scope, areas=areas)
            self._bind(scope)

    def _bind(self, scope: Scope) -> None:
        target, raster = self.frame.target, Raster(VERTEX_ATTRIBUTES, self.settings.sample_shading)
        self._shapes = Bound(
            scope,
            graphics_pipeline(self.gpu, target, self.vertex_shader, "multisample/shapes.frag", raster=raster),
        )
        constants = (self.shading.decodes_srgb, int(self.shading.look), self.settings.shader_bias)
        floor = graphics_pipeline(
            self.gpu, target, self.vertex_shader, "scene/floor.frag", ("texture",), constants, raster
        )
        self._floor = Bound(scope, floor, [(self.image.view(), self.sampler)])

    def another_frame(self, scope: Scope) -> Frame:
        """Attachments like those of `frame`, which the same draws can fill."""
        return self._new_frame(scope, areas=self.frame.areas)

    def draw(self, scope: Scope, camera: Camera) -> Draw:
        """The render pass for one camera, whose vertices live in `scope`."""
        view = Projection(camera, self.size)
        return self._render_pass([self._floor], self._scenery_draws(scope, scenery(view), view))

    def _render_pass(self, reads: Sequence[Bound], draws: Callable[[Commands], None]) -> Draw:
        def record(commands: Commands, target: Target, area: Rectangle) -> None:
            with commands.render(target, reads, PALETTE[SKY].tolist(), area):
                draws(commands)

        return record

    def _scenery_draws(
        self, scope: Scope, polygons: Polygons, view: Projection, vertex_push: bytes = b""
    ) -> Callable[[Commands], None]:
        """Draws posts, wires and the floor, which `polygons` has in that order. The floor is textured as in `view`."""
        data = vertices(polygons, PALETTE, self.size)
        buffer = upload_buffer(scope, data)
        push = np.zeros((5, 4), np.float32)
        push[:3, :3], push[2, 3] = view.texture_map((self.texture.width, self.texture.height)), LEAST_DIP
        push[3:] = self.shading.scale, self.shading.offset
        counts = (np.bincount(polygons.shades, minlength=len(PALETTE)) * data.shape[1]).tolist()

        def record(commands: Commands) -> None:
            commands.geometry(buffer)
            commands.bind(self._shapes, vertex_push)
            commands.draw(counts[POST])
            commands.draw(counts[WIRE], first_vertex=counts[POST])
            commands.bind(self._floor, push.tobytes())
            commands.draw(counts[FLOOR], first_vertex=counts[POST] + counts[WIRE])

        return record

    def passes(self, scope: Scope, camera: Camera) -> list[Pass]:
        """A frame's passes, for `each.record(commands, 0)`. With several `frame.areas`, submit each apart."""
        return self.frame.passes(self.draw(scope, camera))

    def render(self, camera: Camera) -> np.ndarray:
        """Draw a frame, and read it back as uint8 (rows, columns, bytes per pixel)."""
        with Scope(self.gpu) as scope:
            return draw_untimed(self.passes(scope, camera), self.frame.resolved).reshape(self.size[1], self.size[0], -1)
