"""Draws the scene on a device. The `scene` suite times these very passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vkbench.gpu.commands import Commands, Rectangle, run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.meter import Pass
from vkbench.gpu.pipelines import Bound, Raster, Target, graphics_pipeline
from vkbench.gpu.resources import Use, sampler
from vkbench.gpu.transfer import download, require_sampling, upload_buffer, upload_texture
from vkbench.reference.floor import LEAST_DIP, Camera, Projection
from vkbench.reference.scenery import FLOOR, PALETTE, POST, SKY, WIRE, scenery
from vkbench.suites.bands import bands
from vkbench.suites.base import Params
from vkbench.suites.multisampling.frame import VERTEX_ATTRIBUTES, Draw, Frame, vertices
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.image import Texture
from vkbench.texture.roles import Role, signal_from_stored
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.srgb import srgb_to_linear

TARGET = FORMATS["R8G8B8A8_SRGB"]
# A software driver gets a larger frame in bands, each in a submission of its own, to stay far from any watchdog.
SOFTWARE_BAND_PIXELS = 1 << 17
# Anisotropy can cost as much as a footprint is long, so a band is cut up until its elongations add up to this.
SOFTWARE_AREA_ELONGATION = 1 << 18


@dataclass(frozen=True)
class Settings:
    state: SamplerState
    samples: int = 1
    resolve: str = "none"

    @classmethod
    def of(cls, params: Params) -> Self:
        state = SamplerState(params["filter"], bias=float(params["bias"]), anisotropy=params["anisotropy"])
        return cls(state, params["samples"], params["resolve"])


class Shading(NamedTuple):
    """How scene_floor.frag turns what the sampler returns into linear light. It never reverses an order."""

    scale: np.ndarray
    offset: np.ndarray
    decodes_srgb: bool

    @classmethod
    def of(cls, format: Format, role: Role) -> Self:
        zero, one = signal_from_stored(np.array([[0] * 4, [1] * 4], np.float32), role, format)
        return cls(one - zero, zero, role == "colour" and format.numeric in ("unorm", "snorm"))

    def apply(self, sampled: np.ndarray) -> np.ndarray:
        values = sampled * self.scale + self.offset
        return srgb_to_linear(values) if self.decodes_srgb else values


def _software_areas(size: tuple[int, int], state: SamplerState) -> list[Rectangle]:
    strips = bands(size, SOFTWARE_BAND_PIXELS)
    if state.anisotropy == 1 or (len(strips) == 1 and state.bias >= 0):
        return strips
    # Each level finer has four times the texels under a footprint.
    elongations = Projection(Camera(), size).elongations() * 4.0 ** max(-state.bias, 0)
    areas = []
    for _, top, width, rows in strips:
        columns = max(int(SOFTWARE_AREA_ELONGATION / (1 + elongations[top : top + rows].sum())) // 16, 1) * 16
        areas += [(left, top, min(columns, width - left), rows) for left in range(0, width, columns)]
    return areas


class SceneRenderer:
    """The frame is left in `frame.resolved`, as sRGB codes. Its alpha is for the checks, and not to be shown."""

    def __init__(
        self,
        scope: Scope,
        texture: Texture,
        role: Role,
        settings: Settings,
        size: tuple[int, int],
        uses: Sequence[Use] = (),
    ) -> None:
        """Raises UnsupportedError. `uses` are what the caller wants of the frame beyond transfers."""
        self.gpu = gpu = scope.gpu
        self.texture, self.settings, self.size = texture, settings, size
        require_sampling(gpu, texture.format, settings.state.linear)
        self.sampler = sampler(scope, settings.state)
        areas = _software_areas(size, settings.state) if gpu.info.is_software else bands(size, None)
        self.frame = Frame(scope, TARGET, size, settings.samples, settings.resolve, areas, uses=uses)
        self.image = upload_texture(scope, texture)
        self.shading = Shading.of(texture.format, role)

        target, raster = self.frame.target, Raster(VERTEX_ATTRIBUTES)
        self._shapes = Bound(scope, graphics_pipeline(gpu, target, "shapes.vert", "shapes.frag", raster=raster))
        constants = (self.shading.decodes_srgb,)
        floor = graphics_pipeline(gpu, target, "shapes.vert", "scene_floor.frag", ("texture",), constants, raster)
        self._floor = Bound(scope, floor, [(self.image.view(), self.sampler)])

    def draw(self, scope: Scope, camera: Camera) -> Draw:
        """The render pass for one camera, whose vertices live in `scope`."""
        view = Projection(camera, self.size)
        polygons = scenery(view)
        data = vertices(polygons, PALETTE, self.size)
        buffer = upload_buffer(scope, data)
        push = np.zeros((5, 4), np.float32)
        push[:3, :3], push[2, 3] = view.texture_map((self.texture.width, self.texture.height)), LEAST_DIP
        push[3:] = self.shading.scale, self.shading.offset
        counts = (np.bincount(polygons.shades, minlength=len(PALETTE)) * data.shape[1]).tolist()

        def record(commands: Commands, target: Target, area: Rectangle) -> None:
            with commands.render(target, [self._floor], PALETTE[SKY].tolist(), area):
                commands.geometry(buffer)
                commands.bind(self._shapes)
                commands.draw(counts[POST])
                commands.draw(counts[WIRE], first_vertex=counts[POST])
                commands.bind(self._floor, push.tobytes())
                commands.draw(counts[FLOOR], first_vertex=counts[POST] + counts[WIRE])

        return record

    def passes(self, scope: Scope, camera: Camera) -> list[Pass]:
        """One frame, to record with `each.record(commands, 0)`. With several `frame.areas`, submit each apart."""
        return self.frame.passes(self.draw(scope, camera))

    def render(self, camera: Camera) -> np.ndarray:
        """Draw a frame, and read it back as uint8 (rows, columns, 4)."""
        with Scope(self.gpu) as scope:
            for each in self.passes(scope, camera):
                with run_once(self.gpu) as commands:
                    each.record(commands, 0)
        return download(self.gpu, self.frame.resolved).reshape(self.size[1], self.size[0], 4)
