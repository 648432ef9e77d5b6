"""One side of the view: its settings, the suite's renderer for them, its last frame and the time that frames take."""

import time
from math import ceil, sqrt
from statistics import median

from vkbench.gpu.commands import Commands, run_once
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.measure.clock import Clock
from vkbench.gpu.measure.meter import Pass
from vkbench.gpu.resources import Buffer, Image
from vkbench.gpu.transfer import packed_bytes
from vkbench.kit.axes import MOST_PIXELS, SIDE_RANGE
from vkbench.kit.suite import Params
from vkbench.results.schema import Value
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.sources.source import Source
from vkbench.texture.texture import Texture
from vkbench.viewer.numbers import mebibytes
from vkbench.viewer.panels import Rows
from vkbench.workloads.scene.floor import Camera
from vkbench.workloads.scene.renderer import RenderSettings, SceneRenderer

# The time on screen is a median, renewed slowly enough to be read.
LEAST_FRAMES_TIMED, SECONDS_BETWEEN_TIMES = 3, 0.5


def frame_for(window: tuple[int, int]) -> tuple[tuple[int, int], int]:
    """A size that the suite can benchmark, and the whole number by which it is enlarged to cover the window."""
    least, most = SIDE_RANGE
    zoom = ceil(max(max(window) / most, sqrt(window[0] * window[1] / MOST_PIXELS)))
    width, height = (max(-(-side // zoom), least) for side in window)
    return (width, height), zoom


class Side:
    """A side that shows the `scene` suite."""

    def __init__(self, gpu: Gpu, params: Params, source: Source, texture: Texture, size: tuple[int, int]) -> None:
        """Raises UnsupportedError if the device cannot draw with these settings."""
        self.params, self.source, self.texture, self.size = params, source, texture, size
        self.case: Params = params | {"resolution": f"{size[0]}x{size[1]}", "texture": source.name}
        """The params of the suite's case that draws the same frame."""
        self.case |= {axis: value for axis, (value, _) in self.held_axes().items()}
        self._scope = Scope(gpu)
        try:
            self.renderer, self._output = self._prepare()
            self.pixels = Buffer(self._scope, packed_bytes(self._output))
        except BaseException:
            self.close()
            raise
        self.camera: Camera | None = None
        """The camera of the frame in `pixels`."""
        self.time_ns: float | None = None
        self.is_timed = False
        """Whether `time_ns` is a median of frames at the camera's tilt."""
        self._times: list[float] = []
        self._next_time = 0.0

    def held_axes(self) -> dict[str, tuple[Value, str]]:
        """The axes that the suite runs at only one value beside these settings, with that value and the reason."""
        held: dict[str, tuple[Value, str]] = {}
        if self.params["samples"] == 1:
            held["resolve"] = "none", "One sample has nothing to resolve: press S"
        if not SamplerState(self.params["filter"]).mipmapped:
            held["anisotropy"] = 1, "Anisotropy needs a filter with mips: press T"
        return held

    def settings(self) -> Rows:
        case = self.case
        return (
            ("format", case["format"]),
            ("filter", f"{case['filter']}, bias {case['bias']:g}"),
            ("anisotropy", f"{case['anisotropy']}x"),
            ("MSAA", "off" if case["samples"] == 1 else f"{case['samples']}x, {case['resolve']}"),
        )

    def memory(self) -> tuple[str, str]:
        return (
            "texture",
            f"{mebibytes(self.renderer.image.allocated_bytes)}, {self.texture.width}x{self.texture.height}",
        )

    @property
    def is_final(self) -> bool:
        """Whether another frame from the same camera would change nothing on screen."""
        return self.is_timed

    def _prepare(self) -> tuple[SceneRenderer, Image]:
        """The renderer, and the image that has the finished frame."""
        renderer = SceneRenderer(self._scope, self.texture, self.source, RenderSettings.of(self.case), self.size)
        return renderer, renderer.frame.resolved

    def _next_frame(self, scope: Scope, camera: Camera) -> list[Pass]:
        return self.renderer.passes(scope, camera)

    def draw(self, camera: Camera) -> None:
        gpu = self._scope.gpu
        with Scope(gpu) as scope:
            passes = self._next_frame(scope, camera)
            is_split = len(passes) > len({each.name for each in passes})
            elapsed = 0.0
            for batch in [[each] for each in passes] if is_split else [passes]:
                commands = Commands(scope)
                clock = Clock(scope, commands, 2)
                clock.mark()
                for each in batch:
                    each.record(commands, 0)
                clock.mark()
                commands.submit()
                elapsed += float(clock.read_later()()[0])
        with run_once(gpu) as commands:
            commands.copy(self._output, self.pixels)
        # The first frame may compile shaders, and another tilt shows another share of floor.
        if self.camera and self.camera.tilt == camera.tilt:
            self._add_time(elapsed)
        else:
            self._times.clear()
            self.is_timed = False
        self.camera = camera

    def _add_time(self, nanoseconds: float) -> None:
        self._times.append(nanoseconds)
        if len(self._times) >= LEAST_FRAMES_TIMED and time.monotonic() >= self._next_time:
            self.time_ns, self.is_timed = median(self._times), True
            self._next_time = time.monotonic() + SECONDS_BETWEEN_TIMES
            self._times.clear()

    def close(self) -> None:
        self._scope.close()
