"""Render passes with their framebuffers. A render pass is cached per device, by its description."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Self

from vkbench.errors import UnsupportedError
from vkbench.gpu.binding.api import ATTACHMENT_UNUSED, Handle, Struct, vk
from vkbench.gpu.binding.packing import OutArray
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.needs import Need
from vkbench.gpu.resources import Image, Use, layout_for

Load = Literal["CLEAR", "LOAD", "DONT_CARE"]
UNUSED = {"attachment": ATTACHMENT_UNUSED}
MERGE_FEEDBACK = Need(
    "subpassMergeFeedback", "VK_EXT_subpass_merge_feedback", "VkPhysicalDeviceSubpassMergeFeedbackFeaturesEXT"
)


class Attached(NamedTuple):
    """What a render pass does with an attachment at its start and its end."""

    use: Use
    """The use whose layout it has before and after."""
    load: Load = "DONT_CARE"
    is_stored: bool = True
    clear: Sequence[float] | None = None
    """Its colour, if that is not the one which `Commands.render` is given."""


class Subpass(NamedTuple):
    colors: Mapping[int, Image]
    """The colour attachments by location."""
    depth: Image | None = None
    resolves: Mapping[int, Image] = MappingProxyType({})
    inputs: Sequence[Image] = ()
    depth_resolve: Image | None = None

    @property
    def images(self) -> list[Image]:
        return [*self.colors.values(), *self.resolves.values(), *self.inputs, *filter(None, [self.depth])]


class RenderPass:
    """A render pass of any subpasses, with its framebuffer. Pipelines are made for the subpass that it is `at`."""

    def __init__(
        self,
        scope: Scope,
        attachments: Mapping[Image, Attached],
        subpasses: Sequence[Subpass],
        depth_resolve_mode: str = "SAMPLE_ZERO",
    ) -> None:
        self.attachments, self._subpasses, self.subpass = attachments, subpasses, 0
        create: dict[str, Any] = {
            "pAttachments": [_description(image, attached) for image, attached in attachments.items()],
            "pSubpasses": [self._described(index, depth_resolve_mode) for index in range(len(subpasses))],
            "pDependencies": list(_dependencies(subpasses)) or None,
        }
        self._create, self._key = create, repr(create)
        has_depth_resolve = any(each.depth_resolve for each in subpasses)
        mode = depth_resolve_mode if has_depth_resolve else None
        self.render_pass = scope.gpu.shared(self._key, lambda: _created(scope.gpu, create, mode))
        framebuffer = {
            "renderPass": self.render_pass,
            "pAttachments": [image.view().handle for image in attachments],
            "width": self.color.width,
            "height": self.color.height,
            "layers": 1,
        }
        self.framebuffer = scope.create("Framebuffer", framebuffer)

    def at(self, subpass: int) -> Self:
        other = copy(self)
        other.subpass = subpass
        return other

    @property
    def key(self) -> tuple[str, int]:
        return self._key, self.subpass

    @property
    def color(self) -> Image:
        """The subpass's first colour attachment, or else its depth."""
        colors, depth, *_ = self._subpasses[self.subpass]
        first = colors[min(colors)] if colors else depth
        assert first, "a subpass has a colour or a depth attachment"
        return first

    @property
    def locations(self) -> int:
        return max(self._subpasses[self.subpass].colors, default=-1) + 1

    def merge_status(self, gpu: Gpu) -> str | None:
        """`MERGED` if the driver merges this subpass with the one before, or else its reason, if it can be asked."""
        if not gpu.has(MERGE_FEEDBACK.feature):
            return None
        # Only vkCreateRenderPass2 gives feedback, and it needs the aspect of each input attachment.
        subpasses = [dict(each) for each in self._create["pSubpasses"]]
        for described, subpass in zip(subpasses, self._subpasses, strict=True):
            inputs = [self._reference(image, "input") | {"aspectMask": image.aspect} for image in subpass.inputs]
            described["pInputAttachments"] = inputs
        feedback, asked = OutArray(gpu.link, "VkRenderPassSubpassFeedbackInfoEXT"), subpasses[self.subpass]
        asked["pNext"] = Struct(
            "VkRenderPassSubpassFeedbackCreateInfoEXT", pNext=asked.get("pNext"), pSubpassFeedback=feedback
        )
        with Scope(gpu) as scope:
            _render_pass_2(scope, self._create | {"pSubpasses": subpasses})
        status = vk.enum("VkSubpassMergeStatusEXT")[feedback[0]["subpassMergeStatus"]]
        return status.removeprefix("VK_SUBPASS_MERGE_STATUS_").removesuffix("_EXT")

    def _reference(self, image: Image | None, use: Use) -> dict[str, int]:
        return {"attachment": list(self.attachments).index(image), "layout": layout_for(use)} if image else UNUSED

    def _described(self, index: int, depth_resolve_mode: str) -> dict[str, Any]:
        subpass, locations = self._subpasses[index], range(self.at(index).locations)
        before, after = (
            {image for each in others for image in each.images}
            for others in (self._subpasses[:index], self._subpasses[index + 1 :])
        )
        passing = before & after - set(subpass.images)
        described: dict[str, Any] = {
            "pipelineBindPoint": vk.PIPELINE_BIND_POINT_GRAPHICS,
            "pColorAttachments": [self._reference(subpass.colors.get(each), "color") for each in locations],
            "pDepthStencilAttachment": subpass.depth and self._reference(subpass.depth, "depth"),
        }
        if subpass.inputs:
            described["pInputAttachments"] = [self._reference(each, "input") for each in subpass.inputs]
        if passing:
            described["pPreserveAttachments"] = [at for at, image in enumerate(self.attachments) if image in passing]
        if subpass.resolves or subpass.depth_resolve:
            resolves = [self._reference(subpass.resolves.get(each), "color") for each in locations]
            described["pResolveAttachments"] = resolves
        if subpass.depth_resolve:
            described["pNext"] = Struct(
                "VkSubpassDescriptionDepthStencilResolve",
                depthResolveMode=getattr(vk, f"RESOLVE_MODE_{depth_resolve_mode}_BIT"),
                pDepthStencilResolveAttachment=self._reference(subpass.depth_resolve, "depth"),
            )
        return described


class Target(RenderPass):
    """A render pass with its framebuffer: colour attachments, optional depth, and optional subpass resolves.

    `load` is `CLEAR`, `LOAD` or `DONT_CARE`.
    """

    def __init__(
        self,
        scope: Scope,
        color: Image | Mapping[int, Image],
        depth: Image | None = None,
        *,
        resolve: Image | Mapping[int, Image] | None = None,
        depth_resolve: Image | None = None,
        depth_resolve_mode: str = "SAMPLE_ZERO",
        load: Load = "CLEAR",
        load_depth: Load | None = None,
        store_color: bool | Collection[int] = True,
        store_depth: bool = False,
        then: Image | None = None,
    ) -> None:
        """Several colours and resolves are given by location, and `store_color` may list the locations to store.

        Without `load_depth`, depth is loaded if colour is, and is otherwise cleared. With `then`, a second subpass
        reads the colours as input attachments, and covers that image.
        """
        colors, resolves = ({0: each} if isinstance(each, Image) else each or {} for each in (color, resolve))
        if isinstance(store_color, bool):
            store_color = colors if store_color else ()
        self.depth = depth
        attachments = {colors[place]: Attached("color", load, place in store_color) for place in sorted(colors)}
        if depth:
            attachments[depth] = Attached("depth", load_depth or ("LOAD" if load == "LOAD" else "CLEAR"), store_depth)
        attachments |= {image: Attached("color") for image in (then, *resolves.values()) if image}
        if depth_resolve:
            attachments[depth_resolve] = Attached("depth")
        subpasses = [Subpass(colors, depth, resolves, depth_resolve=depth_resolve)]
        if then:
            subpasses.append(Subpass({0: then}, inputs=[colors[place] for place in sorted(colors)]))
        super().__init__(scope, attachments, subpasses, depth_resolve_mode)

    def second_subpass(self) -> Self:
        """What the pipelines of the subpass that covers `then` are made for."""
        return self.at(1)


def _description(image: Image, attached: Attached) -> dict[str, int]:
    return {
        "format": image.format.vk,
        "samples": image.samples,
        "loadOp": getattr(vk, f"ATTACHMENT_LOAD_OP_{attached.load}"),
        "storeOp": vk.ATTACHMENT_STORE_OP_STORE if attached.is_stored else vk.ATTACHMENT_STORE_OP_DONT_CARE,
        "stencilLoadOp": vk.ATTACHMENT_LOAD_OP_DONT_CARE,
        "stencilStoreOp": vk.ATTACHMENT_STORE_OP_DONT_CARE,
        "initialLayout": layout_for(attached.use),
        "finalLayout": layout_for(attached.use),
    }


def _dependencies(subpasses: Sequence[Subpass]) -> Iterator[dict[str, int]]:
    """Each subpass waits for those whose attachments it reads. It does so by region, so that they can stay in tiles."""
    for later, reader in enumerate(subpasses):
        for earlier, writer in enumerate(subpasses[:later]):
            if set(reader.inputs).isdisjoint(writer.images):
                continue
            stages, access = vk.PIPELINE_STAGE_COLOR_ATTACHMENT_OUTPUT_BIT, vk.ACCESS_COLOR_ATTACHMENT_WRITE_BIT
            if writer.depth in reader.inputs:
                stages |= vk.PIPELINE_STAGE_EARLY_FRAGMENT_TESTS_BIT | vk.PIPELINE_STAGE_LATE_FRAGMENT_TESTS_BIT
                access |= vk.ACCESS_DEPTH_STENCIL_ATTACHMENT_WRITE_BIT
            yield {
                "srcSubpass": earlier,
                "dstSubpass": later,
                "srcStageMask": stages,
                # The store operations of the input attachments must also follow their change of layout.
                "dstStageMask": vk.PIPELINE_STAGE_FRAGMENT_SHADER_BIT | stages,
                "srcAccessMask": access,
                "dstAccessMask": vk.ACCESS_INPUT_ATTACHMENT_READ_BIT | access,
                "dependencyFlags": vk.DEPENDENCY_BY_REGION_BIT,
            }


def _created(gpu: Gpu, create: dict[str, Any], depth_resolve_mode: str | None) -> Handle:
    if not depth_resolve_mode:
        return gpu.scope.create("RenderPass", create)
    if not gpu.info.limit("supportedDepthResolveModes") & getattr(vk, f"RESOLVE_MODE_{depth_resolve_mode}_BIT"):
        raise UnsupportedError(f"the device has no {depth_resolve_mode} depth resolve")
    return _render_pass_2(gpu.scope, create)


def _render_pass_2(scope: Scope, create: dict[str, Any]) -> Handle:
    gpu = scope.gpu
    name = "CreateRenderPass2KHR" if "VK_KHR_create_renderpass2" in gpu.info.extensions else "CreateRenderPass2"
    return scope.own(vk.DestroyRenderPass, getattr(vk, name).get(gpu.handle, create, None))
