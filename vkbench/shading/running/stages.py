"""An effect's steps, each with what all of its copies on the device share: shaders, inputs and geometry."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vkbench.errors import CaseError, InputError
from vkbench.gpu.device import Scope
from vkbench.gpu.pipelines import Attribute, Spirv
from vkbench.gpu.resources import Buffer, Image
from vkbench.gpu.transfer import upload_buffer
from vkbench.kit.suite import Params
from vkbench.shading.capabilities import require_support
from vkbench.shading.effects import Shader, Size, Step
from vkbench.shading.inputs.blocks import write
from vkbench.shading.inputs.formats import AS_GIVEN
from vkbench.shading.inputs.inputs import Inputs, default_groups
from vkbench.shading.inputs.mesh import COVERING, Mesh
from vkbench.shading.inputs.pictures import Pictures
from vkbench.shading.inputs.values import inputs_of, numbers_of
from vkbench.shading.inputs.view import VIEWS
from vkbench.shading.merging import merged
from vkbench.shading.running.advice import unsupported_advice
from vkbench.shading.running.dispatches import Dispatch
from vkbench.shading.running.given import Given
from vkbench.shading.running.outputs import has_depth
from vkbench.shading.spirv.module import Resource
from vkbench.shading.spirv.partner import vertex_for
from vkbench.shading.spirv.patches import with_outputs_zeroed
from vkbench.texture.formats import FORMATS
from vkbench.texture.textures import Textures

DEFAULT_TARGET = "R8G8B8A8_UNORM"


class Geometry(NamedTuple):
    shader: Spirv
    attributes: tuple[Attribute, ...]
    vertices: Buffer | None
    vertex_count: int
    mesh: Mesh


class Initial(NamedTuple):
    """How a storage image or buffer that a step writes starts out."""

    size: Size
    """An image's width and height, or a buffer's bytes and 1."""
    data: np.ndarray | None = None
    content: Buffer | None = None
    """The device's copy of `data`. Only an output that is also read has them."""


def constants_of(step: Step, params: Params) -> dict[str, np.generic]:
    """Each specialization constant's value in a case: the pass's own, the case's, or for `auto` the shader's."""
    values = {}
    for name, constant in (item for shader in step.shaders for item in shader.module.constants.items()):
        chosen = numbers_of(name, step.entry.set[name])[0] if name in step.entry.set else params.get(name, AS_GIVEN)
        chosen = params.get(f"{step.entry.name}.{name}", chosen)
        values[name] = constant.default if chosen == AS_GIVEN else constant.default.dtype.type(chosen)
    return values


class Staged:
    def __init__(
        self,
        scope: Scope,
        steps: Sequence[Step],
        inputs: Inputs,
        textures: Textures,
        params: Params,
        frame: Size,
        images: Mapping[str, Image] | None = None,
    ) -> None:
        """`params` are those of a case, and any may be left out. `images` take the place of pictures of those names."""
        params = {"target": DEFAULT_TARGET, "samples": 1, "view": VIEWS[0], **params}
        self.scope, self.inputs, self.params, self.frame = scope, inputs, params, frame
        self.target, self.samples = FORMATS[params["target"]], params["samples"]
        self.pictures = Pictures(inputs, textures, params, frame)
        self.given = Given(scope, inputs, self.pictures, params, images or {})
        self.runs = [[index] for index in range(len(steps))]
        """The steps of each dispatch or render pass."""
        if params.get("merge") == "on":
            steps, self.runs = merged(steps, inputs.values, params["view"])
        if not steps[-1].module.attachments:
            self.samples = 1
        self.steps = [step.specialized(constants_of(step, params)) for step in steps]
        try:
            self.stages = [Stage(self, index) for index in range(len(steps))]
        except InputError as error:  # Some values fit an array only at other values of its constants.
            raise CaseError(str(error)) from None
        self.parts: list[list[Any]] = [[self.stages[run[0]].whole] for run in self.runs]
        """The parts that each of those is recorded in."""


class Stage:
    def __init__(self, staged: Staged, index: int) -> None:
        self._staged, self.index, inputs = staged, index, staged.inputs
        self.step = step = staged.steps[index]
        with unsupported_advice("change the shader, or choose another device"):
            for shader in step.shaders:
                require_support(staged.scope.gpu, shader.module)
        self.sizes = inputs.sizes(staged.steps, step, staged.frame)
        self.constants = constants_of(step, staged.params)
        self.push = self._push_constants()
        self.shader = self._spirv(step.shader)
        self.bindings = tuple(binding for shader in step.shaders for binding in shader.module.bindings)
        own = {at: each for at, each in enumerate(step.resources) if each.name not in step.links}
        self.given = {
            position: staged.given.memories(step, each, self.sizes)
            for position, each in own.items()
            if not each.is_written and each.binding not in ("sampler", "input")
        }
        self.initial = {
            position: [self._initial(each, element) for element in range(each.count)]
            for position, each in own.items()
            if each.is_written
        }
        self.chosen_groups: tuple[int, ...] | None = None
        """The work groups of a compute shader, if vkbench chose them."""
        self.whole: Any = (0, 0, *self.sizes.output)
        if step.module.stage == "compute":
            groups = inputs.groups_of(step)
            self.whole = Dispatch(groups or default_groups(step, self.sizes.output, self.sizes.elements))
            self.chosen_groups = None if groups or step.entry.tile else self.whole.groups
        else:
            self.geometry = self._geometry()

    def _spirv(self, shader: Shader) -> Spirv:
        return shader.spirv(self.constants, len(self.push))._replace(code=with_outputs_zeroed(shader.module.code))

    def _push_constants(self) -> bytes:
        """Both stages share the bytes. Where their blocks overlap, the fragment shader's value counts."""
        blocks = self.step.push_constants
        data = np.zeros(max((each.block.size() for each in blocks), default=0), np.uint8)
        for resource in reversed(blocks):
            for field in resource.block.fields:
                write(data, field.offsets, self._staged.inputs.values.value(self.step, resource, field, self.sizes))
        return data.tobytes()

    def _initial(self, resource: Resource, element: int) -> Initial:
        staged, inputs = self._staged, self._staged.inputs
        if resource.binding == "image":
            width, height = self.sizes.output
            if not resource.is_read:
                return Initial((width, 1 if resource.shape.startswith("1d") else height))
            name = inputs.contents.element_of(inputs.contents.name_of(self.step, resource), element)
            texture, _ = staged.pictures.texture(
                name, resource, self.sizes.output, self.step.formats.get(resource.name)
            )
            size, data = (texture.width, texture.height), texture.levels[0]
        elif resource.is_read:
            data = inputs.data(self.step, resource, self.sizes, element)
            size = len(data), 1
        else:
            return Initial((resource.block.size(inputs.length_of(self.step, resource, self.sizes)), 1))
        return Initial(size, data, upload_buffer(staged.scope, data))

    def _geometry(self) -> Geometry:
        staged, step = self._staged, self.step
        varyings = inputs_of(step)
        quantities = [staged.inputs.values.quantity(step, each) for each in varyings]
        is_curved = any(each.is_curved for each in quantities) or (
            has_depth(self.index, staged.steps) and not step.writes_depth
        )
        mesh = Mesh(staged.params["view"], self.sizes.output, is_curved or bool(step.vertex))
        if step.vertex and not varyings:
            return Geometry(self._spirv(step.vertex), (), None, len(COVERING), mesh)
        values = mesh.vertices(quantities, with_position=not step.vertex)
        attributes = tuple(Attribute(location) for location in range(values.shape[1]))
        if step.vertex:
            attributes = tuple(Attribute(each.location, 4, each.numbers.dtype.kind) for each in varyings)
        most = staged.scope.gpu.info.limit("maxVertexInputAttributes")
        if attributes[-1].location >= most:
            raise CaseError(f"its inputs need over {most} vertex attributes: give a vertex shader that computes them")
        words = [values[:, at].astype(f"<{each.kind}4").view("<u4") for at, each in enumerate(attributes)]
        shader = self._spirv(step.vertex) if step.vertex else vertex_for(step.module)
        return Geometry(shader, attributes, upload_buffer(staged.scope, np.stack(words, axis=1)), len(values), mesh)
