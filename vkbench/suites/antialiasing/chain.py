"""The passes that make one finished frame: the draw, any post filter, and the change to the output's size."""

import struct
from collections.abc import Sequence
from copy import copy
from functools import partial
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from vkbench.gpu.commands import Commands, Rectangle, run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Pass
from vkbench.gpu.pipelines import Bindings, Bound, Constants, Target, graphics_pipeline
from vkbench.gpu.resources import Image, Use, sampler
from vkbench.gpu.transfer import download, packed_bytes
from vkbench.kit.suite import Params
from vkbench.reference.raster import STANDARD_POSITIONS
from vkbench.suites.antialiasing.materials import Materials
from vkbench.suites.antialiasing.renderer import StageRenderer
from vkbench.suites.antialiasing.samplers import floor_sampler
from vkbench.suites.antialiasing.stage import Shot, Stage
from vkbench.suites.antialiasing.technique import Technique
from vkbench.suites.antialiasing.user_filter import AppliedFilter, UserFilter
from vkbench.texture.formats import FORMATS
from vkbench.texture.sampler_state import SamplerState
from vkbench.workloads.multisample.frame import Frame
from vkbench.workloads.scene.floor import Camera
from vkbench.workloads.splitting import frame_areas

# In 8 bits, a history that takes a tenth of each frame would stop up to five levels short.
HISTORY_FORMAT = FORMATS["R16G16B16A16_SFLOAT"]
HISTORY_SAMPLER, FETCH_SAMPLER = SamplerState("bilinear", "clamp"), SamplerState("nearest", "clamp")
JITTERS = STANDARD_POSITIONS[8] - 0.5
# A new history is the plain mean of its frames, until a frame's share has fallen to this.
SETTLED_SHARE = 0.1
SETTLING_FRAMES = 2 * len(JITTERS)
BLEND_LAYOUT = struct.Struct("=13f")
USES: tuple[Use, ...] = ("color", "sampled", "transfer_src", "transfer_dst")


class Moment(NamedTuple):
    """One frame of a sequence."""

    stage: Stage
    jitter: tuple[float, float] = (0.0, 0.0)
    reprojection: np.ndarray = np.eye(3, 4)
    share: float = 1.0
    """The frame's least share in the new history."""


class Square(NamedTuple):
    """The square of texels that each pixel of the output averages."""

    first_x: float
    first_y: float
    stride: float
    side: float

    @classmethod
    def between(cls, source: Image, output: Image) -> Self:
        zoom = source.height / output.height
        side, sliver = max(zoom, 1.0), (source.width - output.width * zoom) / 2
        return cls(sliver + (zoom - side) / 2, (zoom - side) / 2, zoom, side)

    @property
    def is_on_texels(self) -> bool:
        return all(float(each).is_integer() for each in self)

    @property
    def taps(self) -> int:
        return int(self.side) if self.is_on_texels else ceil(self.side) + 1


class Filter(NamedTuple):
    name: str
    shader: str
    reads: Sequence[Image]
    writes: Sequence[Image]
    push: bytes = b""
    constants: Constants = ()


class Chain:
    def __init__(self, scope: Scope, renderer: StageRenderer) -> None:
        self.renderer, self.technique = renderer, renderer.technique
        self.applied: AppliedFilter | None = None
        if self.technique.user_filter:
            renderer.render(Camera())
        self._make_outputs(scope, renderer.frame)
        self.history = self._new_history(scope)
        """What the next frame reads. It writes `next_history`."""
        self._areas: dict[str, list[Rectangle]] = {}
        self._last_stage: Stage | None = None
        self._age = 0

    @classmethod
    def of(
        cls,
        scope: Scope,
        params: Params,
        size: tuple[int, int],
        materials: Materials,
        user_filter: UserFilter | None = None,
    ) -> Self:
        """The chain of a case, for an output of this size. Raises UnsupportedError."""
        technique = Technique.of(params, size, user_filter)
        state = floor_sampler(scope.gpu, materials.floor.texture.format, params)
        return cls(scope, StageRenderer(scope, materials, technique, state))

    def _make_outputs(self, scope: Scope, frame: Frame) -> None:
        technique, self.frame = self.technique, frame
        self.filtered = frame.resolved
        if technique.user_filter:
            self.applied = AppliedFilter(scope, technique.user_filter, frame, like=self.applied)
            self.filtered = self.applied.output
        elif technique.is_post_filter:
            self.filtered = Image(scope, frame.format, *frame.size, USES)
        self.next_history = self._new_history(scope)
        self.output = self.filtered
        if (self.output.format, self.output.width, self.output.height) != (frame.format, *technique.output_size):
            self.output = Image(scope, frame.format, *technique.output_size, USES)

    def _new_history(self, scope: Scope) -> Image | None:
        if self.technique.name != "temporal":
            return None
        history = Image(scope, HISTORY_FORMAT, *self.frame.size, USES)
        with run_once(scope.gpu) as commands:
            commands.clear(history, (0.0, 0.0, 0.0, 1.0))  # A NaN in new memory would survive a share of 1.
        return history

    def replica(self, scope: Scope) -> "Chain":
        """A chain that reads the same history, and writes images of its own."""
        other = copy(self)
        other._make_outputs(scope, self.renderer.another_frame(scope))
        return other

    @property
    def written(self) -> list[Image]:
        """The images that a frame leaves in memory."""
        depth = self.frame.depth if self.technique.reads_depth else None
        images = self.frame.resolved, depth, self.next_history, self.filtered, self.output
        return [image for image in dict.fromkeys(images) if image]

    @property
    def _intermediates(self) -> list[Image]:
        return list(self.applied.intermediates.values()) if self.applied else []

    def memory_bytes(self) -> int:
        images = {self.filtered, self.output, self.history, self.next_history, *self._intermediates}
        images |= {self.renderer.image, *self.renderer.card_images}
        images.discard(self.frame.resolved)
        return self.frame.committed_bytes() + sum(image.allocated_bytes for image in images if image)

    def tiled_bytes(self, moment: Moment) -> int:
        """A frame's traffic on a tile-based GPU: each image is stored once, and loaded by each pass that reads it."""
        reads = [image for each in self._filters(moment) for image in each.reads]
        reads += self.applied.loads() if self.applied else ()
        return sum(map(packed_bytes, [*self.written, *self._intermediates, *reads]))

    def moment(self, shot: Shot) -> Moment:
        """The frame that would come next."""
        stage = self.renderer.stage(shot)
        if not self.history:
            return Moment(stage)
        x, y = JITTERS[self._age % len(JITTERS)]
        reprojection = stage.view.reprojection((self._last_stage or stage).view.camera)
        return Moment(stage, (x, y), reprojection, max(1 / (self._age + 1), SETTLED_SHARE))

    def advance(self, moment: Moment) -> None:
        """Take a frame that has been drawn into the history."""
        self.history, self.next_history = self.next_history, self.history
        self._last_stage, self._age = moment.stage, self._age + 1

    def forget(self) -> None:
        self._last_stage, self._age = None, 0

    def _filters(self, moment: Moment) -> list[Filter]:
        drawn, filters = self.frame.resolved, []
        if self.history and self.next_history:
            reads = [drawn, self.frame.depth, self.history]
            push = BLEND_LAYOUT.pack(*moment.reprojection.flat, moment.share)
            filters.append(Filter("temporal filter", "temporal", reads, [self.filtered, self.next_history], push))
        elif self.technique.name == "edge-filter":
            filters.append(Filter("edge filter", "edge_filter", [drawn], [self.filtered]))
        if self.output is not self.filtered:
            square = Square.between(self.filtered, self.output)
            name = "magnify" if square.stride < 1 else "filter down" if square.stride > 1 else "convert"
            push = struct.pack("=4f", *square)
            filters.append(Filter(name, "resample", [self.filtered], [self.output], push, (square.taps,)))
        return filters

    def passes(self, scope: Scope, moment: Moment) -> list[Pass]:
        """A frame's passes, whose objects live in `scope`."""
        passes = self.frame.timed_passes(self.renderer.draw_stage(scope, moment.stage, moment.jitter))
        passes += self.applied.passes if self.applied else []
        return passes + [part for each in self._filters(moment) for part in self._filter_passes(scope, each)]

    def _filter_passes(self, scope: Scope, filter: Filter) -> list[Pass]:
        target = Target(scope, dict(enumerate(filter.writes)), load="DONT_CARE")
        bindings: Bindings = tuple("texture" for _ in filter.reads)
        shaders = "fullscreen.vert", f"antialiasing/{filter.shader}.frag"
        textures = [
            (image.view(), sampler(scope, HISTORY_SAMPLER if image is self.history else FETCH_SAMPLER))
            for image in filter.reads
        ]
        bound = Bound(scope, graphics_pipeline(scope.gpu, target, *shaders, bindings, filter.constants), textures)

        def record(commands: Commands, _repeat: int = 0, *, area: Rectangle) -> None:
            with commands.render(target, [bound], area=area):
                commands.bind(bound, filter.push)
                commands.draw(3)

        if filter.name not in self._areas:
            size = target.color.width, target.color.height
            self._areas[filter.name] = frame_areas(scope.gpu, size, lambda commands, area: record(commands, area=area))
        return [Pass(filter.name, partial(record, area=area)) for area in self._areas[filter.name]]

    def draw(self, moment: Moment) -> None:
        """Draw a frame untimed, each pass in a submission of its own."""
        with Scope(self.renderer.gpu) as scope:
            for each in self.passes(scope, moment):
                with run_once(scope.gpu) as commands:
                    each.record_once(commands)

    def play(self, shots: Sequence[Shot]) -> None:
        """Draw the shots one after another, as far as they bear on the last frame."""
        for shot in shots if self.history else shots[-1:]:
            moment = self.moment(shot)
            self.draw(moment)
            self.advance(moment)

    def read(self, image: Image) -> np.ndarray:
        """An image's bytes, as uint8 (rows, columns, bytes per pixel)."""
        return download(self.renderer.gpu, image).reshape(image.height, image.width, -1)
