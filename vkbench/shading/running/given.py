"""The device's copies of what an effect is given. Its replicas share all but the input attachments."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from vkbench.gpu.binding.api import Handle, vk
from vkbench.gpu.commands import run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.pipelines import Bound, Target, graphics_pipeline
from vkbench.gpu.resources import Buffer, Image, TargetFormat, Use, sampler
from vkbench.gpu.transfer import require_sampling, upload_buffer, upload_stack, upload_texture
from vkbench.kit.suite import Params
from vkbench.shading.effects import Step
from vkbench.shading.inputs.defaults import Sizes
from vkbench.shading.inputs.formats import storage_format
from vkbench.shading.inputs.inputs import Inputs
from vkbench.shading.inputs.pictures import Pictures
from vkbench.shading.spirv.module import BUFFERS, PICTURED, SAMPLED, TEXEL_BUFFERS, Resource
from vkbench.shading.written import FLOATS
from vkbench.texture.formats import Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.stack import Stack
from vkbench.texture.texture import Texture

# Every device has this sample count.
TEXTURE_SAMPLES = 4
USES: dict[str | None, Use] = {"image": "storage", "input": "input", **dict.fromkeys(SAMPLED, "sampled")}


def texel_options(resource: Resource) -> dict[str, Any]:
    """What makes a Buffer suit a resource."""
    if resource.binding not in TEXEL_BUFFERS:
        return {}
    return {"texels": storage_format(resource, FLOATS), "stores_texels": resource.binding == "storage texel buffer"}


def _kind_of(resource: Resource) -> tuple[object, ...]:
    """What decides whether two resources can share an image."""
    flags = resource.compares_depth, resource.is_multisampled
    return USES[resource.binding], resource.shape, resource.kind, resource.image_format, *flags


def _multisampled(owner: Scope, stack: Stack, format: Format | TargetFormat, use: Use) -> Image:
    """An image whose samples hold the picture, since no copy can fill one. Integers are cleared to zero."""
    image = Image(owner, format, stack.width, stack.height, ("color", use), samples=TEXTURE_SAMPLES)
    image.resting_layout = vk.IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL
    with Scope(owner.gpu) as scope:
        target, draws = Target(scope, image), []
        if isinstance(format, Format):
            pipeline = graphics_pipeline(scope.gpu, target, "fullscreen.vert", "shader/spread.frag", ("texture",))
            picture = upload_texture(scope, stack.first_texture()).view(), sampler(scope, SamplerState("nearest"))
            draws.append(Bound(scope, pipeline, [picture]))
        with run_once(scope.gpu) as commands, commands.render(target, draws, (0, 0, 0, 0)):
            for bound in draws:
                commands.bind(bound)
                commands.draw(3)
    return image


class Given:
    def __init__(
        self, scope: Scope, inputs: Inputs, pictures: Pictures, params: Params, images: Mapping[str, Image]
    ) -> None:
        """`images` take the place of the pictures of those names."""
        self._scope, self._inputs, self._pictures, self._drawn = scope, inputs, pictures, images
        self.state = SamplerState(
            params.get("filter", "trilinear"), params.get("address", "repeat"), anisotropy=params.get("anisotropy", 1)
        )
        self._images: dict[tuple[object, ...], Image] = {}
        self._attached: dict[tuple[object, ...], tuple[Stack, Format | TargetFormat]] = {}
        """The texels of the input attachments."""
        self.textures: dict[str, Texture] = {}
        """The plain 2D textures, which a reference can sample, by name."""
        self.states: dict[str, SamplerState] = {}
        """The state with which the last step that reads each picture samples it."""
        self.formats: dict[str, str] = {}

    def memories(self, step: Step, resource: Resource, sizes: Sizes) -> list[Buffer | Image]:
        """The image or the buffer for each element of a descriptor that is only read."""
        names = self._names(step, resource)
        if resource.binding in PICTURED:
            self.states |= dict.fromkeys(names, self._state_of(step))
            return [self._drawn.get(name) or self._image(name, resource, sizes) for name in names]
        if resource.binding not in BUFFERS:
            names = names[:1] * resource.count
        options, data = texel_options(resource), self._inputs.data
        firsts = {name: names.index(name) for name in names}
        buffers = {
            name: upload_buffer(self._scope, data(step, resource, sizes, index), **options)
            for name, index in firsts.items()
        }
        return [buffers[name] for name in names]

    def input_attachments(self, scope: Scope, step: Step, resource: Resource, sizes: Sizes) -> list[Buffer | Image]:
        """New images for a replica. A render pass stores its input attachments, so two that overlap would race."""
        images: list[Buffer | Image] = []
        for name in self._names(step, resource):
            key = name, *_kind_of(resource), sizes.output
            if key not in self._attached:
                self._attached[key] = self._pictures.stack(name, resource, sizes.output)
            images.append(self._uploaded(scope, name, resource, *self._attached[key]))
        return images

    def _names(self, step: Step, resource: Resource) -> list[str]:
        contents = self._inputs.contents
        return [contents.element_of(contents.name_of(step, resource), index) for index in range(resource.count)]

    def _image(self, name: str, resource: Resource, sizes: Sizes) -> Image:
        key = name, *_kind_of(resource)
        if key not in self._images:
            stack, format = self._pictures.stack(name, resource, sizes.output)
            self._images[key] = self._uploaded(self._scope, name, resource, stack, format)
        return self._images[key]

    def _uploaded(
        self, scope: Scope, name: str, resource: Resource, stack: Stack, format: Format | TargetFormat
    ) -> Image:
        use = USES[resource.binding]
        if resource.is_multisampled:
            return _multisampled(scope, stack, format, use)
        if isinstance(format, Format) and use == "sampled":
            require_sampling(scope.gpu, format, self.state.linear)
            if name in self._inputs.contents.sources:
                self.formats[name] = format.name
            if resource.shape == "2d":
                self.textures[name] = stack.first_texture()
                return upload_texture(scope, self.textures[name])
        other = None if isinstance(format, Format) else format
        return upload_stack(scope, stack, use, other, is_1d=resource.shape.startswith("1d"))

    def _state_of(self, step: Step) -> SamplerState:
        state = replace(self.state, address=step.entry.address or self.state.address)
        return replace(state, filter=step.entry.filter, anisotropy=1) if step.entry.filter else state

    def sampler(self, step: Step, resource: Resource, textures: Sequence[tuple[Resource, Image]]) -> Handle:
        """The sampler for these textures. Integers and depths are filtered only if the device can filter them."""
        gpu, state = self._scope.gpu, self._state_of(step)
        for texture, image in textures:
            if "sampled_image_filter_linear" not in gpu.info.formats[image.format.name].optimal:
                if isinstance(image.format, Format) and state.linear and not texture.is_fetched:
                    require_sampling(gpu, image.format)
                state = SamplerState("nearest", state.address)
        if resource.compares_depth:
            return sampler(self._scope, state, compareEnable=True, compareOp=vk.COMPARE_OP_LESS_OR_EQUAL)
        return sampler(self._scope, state)
