"""The attachments and render passes of each design."""

from vkbench.errors import UnsupportedError
from vkbench.gpu.binding.api import Struct
from vkbench.gpu.commands import Commands
from vkbench.gpu.compression import compression_request
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Pass, Replica
from vkbench.gpu.pipelines import Binding, Bound, Described, Raster, Target, graphics_pipeline
from vkbench.gpu.resources import Image, TargetFormat, Use, sampler
from vkbench.suites.passes.designs import COMPRESSIONS, RGBA8, Design
from vkbench.suites.passes.layers import BAND_ROWS, CLEARING, FIRST, PREVIOUS, SECOND, Layer, Painter
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.workloads.multisample.frame import depth_format, poison_pass
from vkbench.workloads.texel_copy import TexelCopy

CLEAR_COLOR = (0.0, 0.0, 0.0, 0.0)
DEPTH_SHOWN_AS = FORMATS["R32_SFLOAT"]
FORMAT_LIST = "VK_KHR_image_format_list"
TRANSFERS: tuple[Use, ...] = ("transfer_src", "transfer_dst")
# In the `load` experiment, these rows of each band show what the attachment started with.
GAP_ROWS = range(BAND_ROWS * 3 // 4, BAND_ROWS)


def layers_of(design: Design) -> tuple[Layer, ...]:
    if design.experiment == "load":
        return (FIRST._replace(rows=range(GAP_ROWS.start)),)
    if design.experiment == "usage":
        return (FIRST,)
    gain = 0.5 if design.name == "blend" else 1.0
    return FIRST._replace(gain=gain), SECOND._replace(gain=gain)


def _output(scope: Scope, format: Format | TargetFormat, size: tuple[int, int]) -> Image:
    return Image(scope, format, *size, ("color", *TRANSFERS))


def _tested_image(scope: Scope, design: Design, size: tuple[int, int]) -> Image:
    """The attachment under test, with no usage that an engine's would not have."""
    uses: list[Use] = ["depth" if design.tests_depth else "color", "sampled"]
    if design.name == "clear-image":
        uses += TRANSFERS
    if design.name == "storage":
        uses.append("storage")
    chain = None
    if design.name == "mutable-list":
        scope.gpu.require(FORMAT_LIST)
        layout = design.target.name.removesuffix("_SRGB").removesuffix("_UNORM")
        siblings = [FORMATS[name].vk for name in (f"{layout}_UNORM", f"{layout}_SRGB") if name in FORMATS]
        chain = Struct("VkImageFormatListCreateInfo", pViewFormats=siblings or [design.target.vk])
    if design.name in COMPRESSIONS:
        chain = compression_request(scope.gpu, COMPRESSIONS[design.name])
    return Image(scope, design.target, *size, uses, mutable=design.name.startswith("mutable"), chain=chain)


class AttachmentFrame:
    """A render pass with one attachment under test, which a later pass copies out through a sampler."""

    def __init__(self, scope: Scope, design: Design, content: str, size: tuple[int, int]) -> None:
        self._design = design
        self.tested = tested = _tested_image(scope, design, size)
        if (
            design.name == "blend"
            and "color_attachment_blend" not in scope.gpu.info.formats[tested.format.name].optimal
        ):
            raise UnsupportedError(f"the device cannot blend {tested.format.name}")
        frames = [_output(scope, RGBA8, size)] if design.has_frame else []
        self.attachments = [*frames, tested]
        if design.tests_depth:
            self._target = Target(scope, frames[0], tested, load_depth=design.load, store_depth=design.is_stored)
            kept = Target(scope, frames[0], tested, load="LOAD", store_depth=True)
        else:
            colors = dict(enumerate(self.attachments))
            self._target = Target(scope, colors, load=design.load, store_color=colors if design.is_stored else [0])
            kept = Target(scope, tested, load="LOAD")
        overwrite = Raster(depth_compare="ALWAYS", masked=(0,) if design.tests_depth else ())
        # A depth test against undefined values would give an undefined picture.
        rasters = {"dont-care": Raster(depth_compare="ALWAYS"), "blend": Raster(blend="add")}
        self._painter = Painter(scope, self._target, content, rasters.get(design.name, Raster()))
        self._clearer = Painter(scope, self._target, content, overwrite) if design.name == "clear-draw" else None

        untimed = Painter(scope, kept, content, overwrite)
        passes = [untimed.untimed_pass("previous frame", PREVIOUS), Pass("draw", self._draw)]
        if design.name == "dont-care":
            passes.append(untimed.untimed_pass("clear the gaps", CLEARING._replace(rows=GAP_ROWS)))
        outputs = [*frames]
        if design.is_stored:
            outputs.append(_output(scope, DEPTH_SHOWN_AS if design.tests_depth else design.target, size))
            # Compression saves on reading too, so the `usage` experiment counts this pass.
            passes.append(Pass("read", TexelCopy(scope, tested, outputs[-1]).record, design.experiment == "usage"))
        self.replica = Replica(passes, outputs)

    def _draw(self, commands: Commands, _repeat: int) -> None:
        commands.wait()  # Replicas take turns, so that a design with a barrier in it is not at a disadvantage.
        if self._design.name == "clear-image":
            commands.clear(self.tested, (1.0,) if self.tested.is_depth else CLEAR_COLOR)
        with commands.render(self._target, [self._painter.bound], CLEAR_COLOR):
            if self._design.name == "clear-attachments":
                commands.clear_attachment(self.tested, CLEAR_COLOR)
            if self._clearer:
                self._clearer.draw(commands, CLEARING)
            self._painter.draw(commands, *layers_of(self._design))


class GBufferFrame:
    """Two layers drawn into a G-buffer with a depth test, and a pass that lights it."""

    def __init__(self, scope: Scope, design: Design, content: str, size: tuple[int, int]) -> None:
        gpu, self._is_merged = scope.gpu, design.name == "subpasses"
        self._layers = layers_of(design)
        read_as: Use = "input" if self._is_merged else "sampled"
        colors = [Image(scope, each, *size, ("color", read_as), transient=self._is_merged) for each in design.gbuffer]
        depth = Image(scope, depth_format(gpu.info), *size, ["depth"], transient=True)
        lit = _output(scope, design.target, size)
        self.attachments = [*colors, depth, lit]
        resources: list[Described]
        if self._is_merged:
            self._geometry = Target(scope, dict(enumerate(colors)), depth, store_color=False, then=lit)
            self._lighting, resources = self._geometry.second_subpass(), [color.view() for color in colors]
        else:
            self._geometry, nearest = Target(scope, dict(enumerate(colors)), depth), SamplerState("nearest")
            self._lighting = Target(scope, lit, load="DONT_CARE")
            resources = [(color.view(), sampler(scope, nearest)) for color in colors]
        binding: Binding = "input" if self._is_merged else "texture"
        shaders = "fullscreen.vert", f"passes/lighting.{binding}s_{len(colors)}.frag"
        pipeline = graphics_pipeline(
            gpu, self._lighting, *shaders, (binding,) * len(colors), (8 * design.gbuffer_bytes,)
        )
        self.merge_status = self._lighting.merge_status(gpu) if self._is_merged else None
        self._lights = Bound(scope, pipeline, resources)
        self._painter = Painter(scope, self._geometry, content, Raster())
        poison = [] if self._is_merged else [poison_pass(scope, color) for color in colors]
        self.replica = Replica([*poison, Pass("draw and light", self._draw)], [lit])

    def _draw(self, commands: Commands, _repeat: int) -> None:
        commands.wait()
        with commands.render(self._geometry, [self._painter.bound], CLEAR_COLOR):
            self._painter.draw(commands, *self._layers)
            if self._is_merged:
                commands.next_subpass()
                self._light(commands)
        if not self._is_merged:
            with commands.render(self._lighting, [self._lights]):
                self._light(commands)

    def _light(self, commands: Commands) -> None:
        commands.bind(self._lights)
        commands.draw(3)
