"""A frame's attachments and the ways to resolve them, for any geometry."""

import struct
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from vkbench.gpu.commands import Commands, Rectangle
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import POISON_COLOR, Pass
from vkbench.gpu.needs import Need
from vkbench.gpu.pipelines import Bound, Target, compute_pipeline, graphics_pipeline
from vkbench.gpu.resources import D16_UNORM, D32_SFLOAT, Image, TargetFormat, Use, sampler
from vkbench.hardware.info import DeviceInfo
from vkbench.texture.formats import Format
from vkbench.texture.sampler_state import SamplerState

if TYPE_CHECKING:
    from vkbench.reference.raster import Polygons

RESOLVES = ("subpass", "subpass-store", "command", "shader", "tonemap")
IN_SUBPASS = ("subpass", "subpass-store")
# The image usage by which each resolve that has a pass of its own reads the samples.
SAMPLE_USES: dict[str, Use] = {"command": "transfer_src", "shader": "sampled", "tonemap": "sampled"}
VERTEX_ATTRIBUTES = (3, 4)
RESOLVE_GROUP_SIDE = 8
FRAME_NEEDS = (Need("shaderStorageImageWriteWithoutFormat"), Need("shaderStorageImageExtendedFormats"))
"""The features that the resolve in a compute shader needs."""

Draw = Callable[[Commands, Target, Rectangle], None]
"""Records one render pass, over this area of the target."""


def depth_format(device: DeviceInfo) -> TargetFormat:
    """D32_SFLOAT if the device has it, or else D16_UNORM, the only depth format that every device has."""
    return D32_SFLOAT if "depth_stencil_attachment" in device.formats[D32_SFLOAT.name].optimal else D16_UNORM


def vertices(polygons: "Polygons", palette: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The vertex data for multisample/shapes.vert, as float32 (polygons, vertices, 7)."""
    triangles = polygons.triangles()
    data = np.empty((*triangles.shape[:2], sum(VERTEX_ATTRIBUTES)), np.float32)
    data[..., :3] = triangles * (2 / size[0], 2 / size[1], 1) - (1, 1, 0)
    data[..., 3:] = palette[polygons.shades, None]
    return data


def draw_pass(name: str, draw: Draw, target: Target, area: Rectangle, counted: bool = True) -> Pass:
    return Pass(name, lambda commands, _repeat: draw(commands, target, area), counted)


def poison_pass(scope: Scope, samples: Image) -> Pass:
    """A pass that overwrites the samples. Old ones would hide a skipped draw, and let a GPU skip unchanged tiles."""
    target = Target(scope, samples)

    def record(commands: Commands, _repeat: int) -> None:
        with commands.render(target, clear=POISON_COLOR):
            pass

    return Pass("poison", record, counted=False)


class Frame:
    """A frame's attachments. Raises UnsupportedError if the device lacks the format, sample count or resolve path."""

    def __init__(
        self,
        scope: Scope,
        format: Format,
        size: tuple[int, int],
        samples: int,
        resolve: str,
        areas: Sequence[Rectangle] = (),
        depth_resolve: str = "none",
        uses: Sequence[Use] = (),
        keeps_depth: bool = False,
    ) -> None:
        """Each of `areas`, if any, gets a render pass. `uses` are the usages of `resolved` besides transfers.

        With `keeps_depth`, a later pass can sample `depth`.
        """
        self.areas = areas or [(0, 0, *size)]
        self.format, self.size, self.samples, self.resolve = format, size, samples, resolve
        transfers: tuple[Use, ...] = ("transfer_src", "transfer_dst")
        keeps_samples = resolve != "subpass"
        # A driver may resolve a whole attachment whatever the render area, so that a resolve in every area would be
        # timed many times over. The areas are stored instead, and one last pass, with no draws, resolves them all.
        resolves_last = len(areas) > 1 and (resolve in IN_SUBPASS or depth_resolve != "none")
        multisampled = None
        if samples > 1:
            sample_uses: tuple[Use, ...] = ("color", SAMPLE_USES.get(resolve, "color"))
            multisampled = Image(
                scope, format, *size, sample_uses, samples=samples, transient=not (keeps_samples or resolves_last)
            )

        by_compute = resolve == "shader"
        stored_as = format.without_srgb if by_compute else format
        # The resolved image is a colour attachment on every path, since some drivers compress no other image.
        written_as: tuple[Use, ...] = ("color", "storage") if by_compute else ("color",)
        self.resolved = Image(scope, stored_as, *size, (*written_as, *transfers, *uses))
        """The finished frame. After a compute resolve, an sRGB frame's codes are in a UNORM image."""

        depths = depth_format(scope.gpu.info)
        depth_uses: tuple[Use, ...] = ("depth", "sampled", *transfers) if keeps_depth else ("depth",)
        self.depth = Image(
            scope, depths, *size, depth_uses, samples=samples, transient=not (resolves_last or keeps_depth)
        )
        self.resolved_depth = None if depth_resolve == "none" else Image(scope, depths, *size, ("depth", *transfers))
        self.target = self._resolving = Target(
            scope,
            multisampled or self.resolved,
            self.depth,
            load="LOAD" if resolves_last else "CLEAR",
            resolve=self.resolved if resolve in IN_SUBPASS else None,
            depth_resolve=self.resolved_depth,
            depth_resolve_mode=(depth_resolve if self.resolved_depth else "sample-zero").upper().replace("-", "_"),
            store_color=keeps_samples,
            store_depth=keeps_depth,
        )
        if resolves_last:
            self.target = Target(scope, self.target.color, self.depth, store_depth=True)
        self.images = [image for image in (multisampled, self.resolved, self.depth, self.resolved_depth) if image]
        if SAMPLE_USES.get(resolve) == "sampled":
            self._prepare_shader(scope)
        self._poison = [poison_pass(scope, multisampled)] if multisampled and (keeps_samples or resolves_last) else []

    def _prepare_shader(self, scope: Scope) -> None:
        gpu = scope.gpu
        samples = (self.target.color.view(), sampler(scope, SamplerState(filter="nearest")))
        if self.resolve == "shader":
            gpu.require("shaderStorageImageWriteWithoutFormat")
            constants = (self.samples, self.format.numeric == "srgb")
            pipeline = compute_pipeline(gpu, "multisample/resolve.comp", ("texture", "image"), constants)
            self._resolver = Bound(scope, pipeline, [samples, self.resolved.view()])
        else:
            self._resolve_target = Target(scope, self.resolved, load="DONT_CARE")
            shaders = ("fullscreen.vert", "multisample/resolve_tonemap.frag")
            pipeline = graphics_pipeline(gpu, self._resolve_target, *shaders, ("texture",), (self.samples,))
            self._resolver = Bound(scope, pipeline, [samples])

    @property
    def allocated_bytes(self) -> int:
        return sum(image.allocated_bytes for image in self.images)

    def committed_bytes(self) -> int:
        """The memory committed to the attachments now. It is less than was allocated only if allocation is lazy."""
        return sum(image.committed_bytes() for image in self.images)

    def passes(self, draw: Draw) -> list[Pass]:
        """The passes of one frame. None depends on the repeat's number."""
        name = "draw and resolve" if self.resolve in IN_SUBPASS else "draw"
        passes = [draw_pass(name, draw, self.target, area) for area in self.areas]
        if self._resolving is not self.target:
            passes.append(Pass(name, self._resolve_areas))
        if self.resolve in SAMPLE_USES:
            passes += [Pass("resolve", partial(self._resolve, area)) for area in self.areas]
        return passes

    def draw_area(self, draw: Draw, commands: Commands, area: Rectangle) -> None:
        """Draw and resolve one area of a frame that is in one piece, to see how long that takes."""
        draw(commands, self.target, area)
        if self.resolve in SAMPLE_USES:
            self._resolve(area, commands, 0)

    def timed_passes(self, draw: Draw) -> list[Pass]:
        return self._poison + self.passes(draw)

    def _resolve_areas(self, commands: Commands, _repeat: int) -> None:
        with commands.render(self._resolving):
            pass

    def _resolve(self, area: Rectangle, commands: Commands, _repeat: int) -> None:
        if self.resolve == "command":
            commands.resolve(self.target.color, self.resolved, area)
        elif self.resolve == "shader":
            across, down = (-(-side // RESOLVE_GROUP_SIDE) for side in area[2:])
            commands.dispatch(self._resolver, across, down, struct.pack("=4i", *area))
        else:
            with commands.render(self._resolve_target, [self._resolver], area=area):
                commands.bind(self._resolver)
                commands.draw(3)
