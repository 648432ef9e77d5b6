"""Draws the stage with the scene's renderer, and the cards after it."""

import struct
from dataclasses import replace

import numpy as np

from vkbench.gpu.commands import Commands
from vkbench.gpu.device import Scope
from vkbench.gpu.pipelines import Bindings, Bound, Described, Raster, graphics_pipeline
from vkbench.gpu.resources import Use, sampler
from vkbench.gpu.transfer import require_sampling, upload_buffer, upload_texture
from vkbench.reference.raster import Polygons
from vkbench.suites.antialiasing.materials import Materials
from vkbench.suites.antialiasing.stage import PANEL_COLOUR, Card, Kind, Shot, Stage
from vkbench.suites.antialiasing.technique import Technique
from vkbench.texture.sampler_state import SamplerState
from vkbench.workloads.multisample.frame import VERTEX_ATTRIBUTES, Draw, vertices
from vkbench.workloads.scene.floor import Camera
from vkbench.workloads.scene.renderer import RenderSettings, SceneRenderer

JITTER_OFFSET = 80
"""Where antialiasing/jittered.vert has its push constant."""
RECTANGLE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])


class StageRenderer(SceneRenderer):
    vertex_shader = "antialiasing/jittered.vert"

    def __init__(self, scope: Scope, materials: Materials, technique: Technique, state: SamplerState) -> None:
        """`state` is the floor's sampler. The cards face the camera, so they take only its bias."""
        self.materials, self.technique = materials, technique
        self.card_state = SamplerState(bias=state.bias)
        self._card_samplers = [
            sampler(scope, replace(self.card_state, address=each.address)) for each in materials.cut_outs
        ]
        require_sampling(scope.gpu, materials.foliage.texture.format)
        self.card_images = [upload_texture(scope, each.texture) for each in materials.cut_outs]
        samples = technique.rasterization_samples
        settings = RenderSettings(
            state,
            samples,
            "subpass" if samples > 1 else "none",
            sample_shading=technique.name == "sample-shading",
            keeps_depth=technique.reads_depth,
            shader_bias=technique.lod_bias,
        )
        is_filtered = technique.size != technique.output_size or technique.is_post_filter
        uses: tuple[Use, ...] = ("sampled",) if is_filtered else ()
        super().__init__(scope, materials.floor.texture, materials.floor.source, settings, technique.size, uses)

    def _bind(self, scope: Scope) -> None:
        super()._bind(scope)

        def bound(shader: str, textures: list[Described], by_coverage: bool = False) -> Bound:
            raster = Raster(VERTEX_ATTRIBUTES, self.settings.sample_shading, by_coverage)
            bindings: Bindings = ("texture",) if textures else ()
            shaders = self.vertex_shader, f"antialiasing/{shader}.frag"
            return Bound(
                scope, graphics_pipeline(self.gpu, self.frame.target, *shaders, bindings, (), raster), textures
            )

        by_coverage = self.technique.name == "alpha-to-coverage"
        shader = "cut_out.coverage" if by_coverage else "cut_out.tested"
        self._by_kind = [
            bound(shader, [(image.view(), own)], by_coverage)
            for image, own in zip(self.card_images, self._card_samplers, strict=True)
        ]
        self._by_kind.append(bound("highlight", []))

    def stage(self, shot: Shot) -> Stage:
        return Stage.of(shot, self.size, self.technique.zoom, self.materials.foliage_size)

    def draw(self, scope: Scope, camera: Camera) -> Draw:
        return self.draw_stage(scope, self.stage(Shot(camera)), (0.0, 0.0))

    def draw_stage(self, scope: Scope, stage: Stage, jitter: tuple[float, float]) -> Draw:
        """The render pass that draws the stage, moved by `jitter` pixels. Its vertices live in `scope`."""
        seen = stage.shifted(jitter)
        in_clip_space = struct.pack("=2f", *(2 * np.divide(jitter, self.size)))
        draw_scenery = self._scenery_draws(scope, stage.polygons, seen.view, bytes(JITTER_OFFSET) + in_clip_space)
        corners = [np.column_stack([card.corner + RECTANGLE * card.extent, [card.depth] * 4]) for card in stage.cards]
        data = vertices(Polygons(np.array(corners), np.zeros(len(corners), int)), np.array([PANEL_COLOUR]), self.size)
        buffer, count = upload_buffer(scope, data), data.shape[1]

        def draws(commands: Commands) -> None:
            draw_scenery(commands)
            commands.geometry(buffer)
            for index, card in enumerate(seen.cards):
                commands.bind(self._by_kind[card.kind], self._constants_of(seen, card))
                commands.draw(count, first_vertex=index * count)

        return self._render_pass([self._floor, *self._by_kind], draws)

    def _constants_of(self, stage: Stage, card: Card) -> bytes:
        if card.kind == Kind.PANEL:
            centre, *sizes = stage.ring(card)
            return struct.pack("=4f", *centre, *sizes)
        cut_out = self.materials.cut_outs[card.kind]
        return struct.pack(
            "=7f",
            *card.corner,
            *card.uv_per_pixel,
            cut_out.lod(card) + self.technique.lod_bias,
            cut_out.cutoff,
            cut_out.gain(card),
        )
