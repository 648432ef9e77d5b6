"""A side of the view that shows a technique of the `antialiasing` suite."""

from math import sin

from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.measure.meter import Pass
from vkbench.gpu.resources import Image
from vkbench.kit.suite import Params
from vkbench.results.schema import Value
from vkbench.suites.antialiasing import AntialiasingSuite
from vkbench.suites.antialiasing.chain import SETTLING_FRAMES, Chain
from vkbench.suites.antialiasing.materials import Materials
from vkbench.suites.antialiasing.stage import Shot
from vkbench.suites.antialiasing.technique import WITH_SAMPLES, as_drawn
from vkbench.texture.sources.source import Source
from vkbench.texture.texture import Texture
from vkbench.viewer.numbers import mebibytes
from vkbench.viewer.panels import Rows
from vkbench.viewer.side import Side
from vkbench.viewer.state import BENCHMARK_CAMERA
from vkbench.workloads.scene.floor import Camera
from vkbench.workloads.scene.renderer import SceneRenderer

# The moving post swings this many metres each way, through these radians for each metre that the camera goes.
SWING_METRES, SWING_RATE = 0.6, 5.0
# A camera that moves more metres than this in one frame has jumped, and no history applies.
LONGEST_STEP = 0.25


class TechniqueSide(Side):
    def __init__(
        self,
        suite: AntialiasingSuite,
        gpu: Gpu,
        params: Params,
        source: Source,
        texture: Texture,
        size: tuple[int, int],
    ) -> None:
        self._user_filter, self._frames_standing = suite.user_filters.get(params["technique"]), 0
        super().__init__(gpu, params, source, texture, size)

    def held_axes(self) -> dict[str, tuple[Value, str]]:
        if self.params["technique"] in WITH_SAMPLES:
            return {}
        return {"samples": (1, "This technique takes one sample: press N")}

    def settings(self) -> Rows:
        technique, state = self._chain.technique, self.renderer.settings.state
        return (
            ("technique", technique.name if technique.samples == 1 else f"{technique.name}, {technique.samples}x"),
            ("scale", f"{technique.scale:g}, drawn at {technique.size[0]}x{technique.size[1]}"),
            ("anisotropy", f"{state.anisotropy}x, bias {state.bias:g}"),
        )

    def memory(self) -> tuple[str, str]:
        return "memory", mebibytes(self._chain.memory_bytes())

    @property
    def is_final(self) -> bool:
        return self.is_timed and (not self._chain.history or self._frames_standing >= SETTLING_FRAMES)

    def _prepare(self) -> tuple[SceneRenderer, Image]:
        self.case = as_drawn(self.case)
        materials = Materials.with_picture(self.source, self.texture)
        self._chain = Chain.of(self._scope, self.case, self.size, materials, self._user_filter)
        return self._chain.renderer, self._chain.output

    def _next_frame(self, scope: Scope, camera: Camera) -> list[Pass]:
        self._frames_standing = self._frames_standing + 1 if camera == self.camera else 0
        if self.camera and abs(camera.position - self.camera.position) > LONGEST_STEP:
            self._chain.forget()
        swing = SWING_METRES * sin(SWING_RATE * (camera.position - BENCHMARK_CAMERA.position))
        moment = self._chain.moment(Shot(camera, swing))
        passes = self._chain.passes(scope, moment)
        self._chain.advance(moment)
        return passes
