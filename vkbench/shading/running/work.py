"""One copy of an effect on the device: its outputs, and the passes that write them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from vkbench.gpu.commands import Commands, Piece, Rectangle, run_once
from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import POISON_COLOR, Pass
from vkbench.gpu.pipelines import Bound, Raster, compute_pipeline, graphics_pipeline
from vkbench.gpu.resources import Buffer, Image, TargetFormat, Use
from vkbench.gpu.targets import Attached, RenderPass, Subpass
from vkbench.shading.effects import DEPTH, Link
from vkbench.shading.inputs.formats import storage_format
from vkbench.shading.running.barriers import Barrier, Touch, as_attachment, barriers, by_shader
from vkbench.shading.running.dispatches import Dispatch
from vkbench.shading.running.given import USES, texel_options
from vkbench.shading.running.outputs import (
    COMPARED,
    Output,
    Readers,
    attachment_format,
    attachment_image,
    has_depth,
    readers_of,
)
from vkbench.shading.running.stages import Stage, Staged
from vkbench.shading.spirv.module import Resource
from vkbench.shading.written import FLOATS, UNWRITTEN
from vkbench.texture.formats import Format
from vkbench.workloads.multisample.frame import depth_format

BLACK = (0.0, 0.0, 0.0, 0.0)


@dataclass
class Batch:
    """A dispatch, or a render pass of one or more steps."""

    name: str
    record: Callable[[Commands, Any], None]
    """Records a part of it: a Dispatch, or an area of the frame."""
    touches: list[Touch]


def takes_any_format(resource: Resource) -> bool:
    return resource.binding == "image" and not (resource.image_format or resource.is_read)


class Work:
    def __init__(
        self,
        scope: Scope,
        staged: Staged,
        in_floats: bool = False,
        keeps_all: bool = False,
        final_uses: Sequence[Use] = (),
    ) -> None:
        """`in_floats` gives one 32-bit sample to those of the last outputs whose format no shader declares.

        With `keeps_all`, every intermediate image can be read back. The last step's images also get the `final_uses`.
        """
        self._scope, self._staged, self._in_floats, self._keeps_all = scope, staged, in_floats, keeps_all
        self._final_uses = tuple(final_uses)
        self._written: dict[Link, list[Output]] = {}
        self.preparation: list[Pass] = []
        """The passes that give outputs their first content."""
        self.batches = [self._batch(run, len(parts) > 1) for run, parts in zip(staged.runs, staged.parts, strict=True)]
        last = len(staged.stages) - 1
        self.outputs = [each for link, outputs in self._written.items() if link.step == last for each in outputs]
        self.intermediates = {
            f"{staged.steps[link.step].name}.{link.output}": each.memory
            for link, outputs in self._written.items()
            for each in outputs
            if isinstance(each.memory, Image) and all(each.memory is not final.memory for final in self.outputs)
        }

    def passes(self) -> list[Pass]:
        """A timestamp follows each, and adds no barrier between two batches."""
        passes, waits = list(self.preparation), barriers(each.touches for each in self.batches)
        for batch, parts, barrier in zip(self.batches, self._staged.parts, waits, strict=True):
            for part in parts:
                before = barrier if part is parts[0] and batch is not self.batches[0] else None
                is_followed = part is parts[-1] and batch is not self.batches[-1]
                passes.append(Pass(batch.name, partial(_record, batch, part, before, is_followed)))
        return passes

    def _is_last(self, stage: Stage) -> bool:
        return stage is self._staged.stages[-1]

    def _readers(self, stage: Stage, output: str, run: Sequence[int]) -> Readers:
        if self._is_last(stage):
            return Readers(self._final_uses, False)
        return readers_of(Link(stage.index, output), self._staged.steps, run)

    def _batch(self, run: Sequence[int], is_split: bool) -> Batch:
        stages = [self._staged.stages[index] for index in run]
        name, touches = " + ".join(each.step.name for each in stages), list[Touch]()
        if stages[0].step.module.stage == "compute":
            (stage,) = stages
            pipeline = compute_pipeline(self._scope.gpu, stage.shader, stage.bindings, in_parts=is_split)
            bound = Bound(self._scope, pipeline, list(self._descriptors(stage, run, touches)))
            return Batch(name, partial(_dispatch, bound, stage.push), touches)
        attachments, subpasses, descriptors = dict[Image, Attached](), [], []
        for stage in stages:
            subpass = self._subpass(stage, run, attachments, is_split)
            descriptors.append(list(self._descriptors(stage, run, touches)))
            inputs = (
                views
                for each, views in zip(stage.step.resources, descriptors[-1], strict=True)
                if each.binding == "input"
            )
            subpasses.append(subpass._replace(inputs=[view.image for views in inputs for view in views]))
            attachments |= {each: Attached("input", "LOAD") for each in subpasses[-1].inputs if each not in attachments}
        if is_split:  # Each part's render pass would otherwise leave the others' areas undefined.
            attachments = {image: each._replace(is_stored=True) for image, each in attachments.items()}
        read = {image for each in subpasses for image in each.inputs}
        touches += [as_attachment(image, each.use, image in read) for image, each in attachments.items()]
        target, draws = RenderPass(self._scope, attachments, subpasses), []
        for index, (stage, resources) in enumerate(zip(stages, descriptors, strict=True)):
            masked = tuple(each.location for each in stage.step.module.attachments if not each.channels)
            raster = Raster(stage.geometry.attributes, depth_compare="ALWAYS", masked=masked)
            shaders = stage.geometry.shader, stage.shader
            pipeline = graphics_pipeline(self._scope.gpu, target.at(index), *shaders, stage.bindings, raster=raster)
            draws.append((stage, Bound(self._scope, pipeline, resources)))
        return Batch(name, partial(_render, target, draws), touches)

    def _float_format(self, stage: Stage, output: str, is_widened: bool) -> Format:
        if is_widened and self._in_floats and self._is_last(stage):
            return FLOATS
        return stage.step.formats.get(output, self._staged.target)

    def _subpass(self, stage: Stage, run: Sequence[int], attachments: dict[Image, Attached], is_split: bool) -> Subpass:
        """Make a draw's attachments, and add them to those of the render pass."""
        scope, size, is_last = self._scope, stage.sizes.output, self._is_last(stage)
        samples, clear = 1, BLACK
        if is_last:
            samples, clear = (1, (UNWRITTEN,) * 4) if self._in_floats else (self._staged.samples, POISON_COLOR)

        def finished(output: str, format: Format | TargetFormat, use: Use, is_compared: bool) -> Image:
            readers = self._readers(stage, output, run)
            image = attachment_image(scope, format, size, use, readers, is_compared)
            attachments[image] = Attached(use, "CLEAR", is_compared or not readers.are_subpasses, clear)
            return image

        colors, resolves, depth = dict[int, Image](), dict[int, Image](), None
        for each in stage.step.module.attachments:
            format = attachment_format(each, self._float_format(stage, each.variable, True))
            image = colors[each.location] = finished(each.variable, format, "color", is_last or self._keeps_all)
            self._written.setdefault(Link(stage.index, each.variable), []).append(Output(each.name, each, image))
            if samples > 1:
                resolves[each.location], attachments[image] = image, Attached("color")
                colors[each.location] = Image(scope, format, *size, ["color"], samples=samples, transient=not is_split)
                attachments[colors[each.location]] = Attached("color", "CLEAR", False, clear)
        if has_depth(stage.index, self._staged.steps) and samples > 1:
            depth = Image(scope, depth_format(scope.gpu.info), *size, ["depth"], samples=samples)
            attachments[depth] = Attached("depth", "CLEAR")
        elif has_depth(stage.index, self._staged.steps):
            depth = finished(DEPTH, depth_format(scope.gpu.info), "depth", is_last or self._keeps_all)
            self._written[Link(stage.index, DEPTH)] = [Output(DEPTH, None, depth)]
        return Subpass(colors, depth, resolves)

    def _descriptors(self, stage: Stage, run: Sequence[int], touches: list[Touch]) -> Iterator[Any]:
        """What to bind for each resource. It adds to `touches` what barriers may have to order."""
        step, given = stage.step, self._staged.given
        bound = {
            position: stage.given.get(position) or self._own_memories(stage, position, run)
            for position, resource in enumerate(step.resources)
            if resource.binding != "sampler"
        }
        images = [(step.resources[at], each) for at in bound for each in bound[at] if isinstance(each, Image)]
        for position, resource in enumerate(step.resources):
            if resource.binding == "sampler":
                yield given.sampler(step, resource, [each for each in images if each[0].name in resource.textures])
                continue
            if resource.binding != "input" and (resource.is_written or resource.name in step.links):
                reader = step.module.stage if position < len(step.module.resources) else "vertex"
                use = USES.get(resource.binding, "storage")
                touches += [by_shader(each, use, reader, resource.is_written) for each in bound[position]]
            yield [self._descriptor(stage, resource, each) for each in bound[position]]

    def _descriptor(self, stage: Stage, resource: Resource, memory: Buffer | Image) -> Any:
        if isinstance(memory, Buffer):
            return memory
        if resource.binding != "texture":
            return memory.view(resource.shape)
        return memory.view(resource.shape), self._staged.given.sampler(stage.step, resource, [(resource, memory)])

    def _own_memories(self, stage: Stage, position: int, run: Sequence[int]) -> list[Buffer | Image]:
        """An earlier step's output, which this one may change in place, or else new ones."""
        resource = stage.step.resources[position]
        if link := stage.step.links.get(resource.name):
            outputs = [Output(resource.name, resource, self._written[link][0].memory)]
        elif resource.binding == "input":
            return self._staged.given.input_attachments(self._scope, stage.step, resource, stage.sizes)
        else:
            outputs = [self._storage(stage, position, index, run) for index in range(resource.count)]
        if resource.is_written:
            self._written.setdefault(Link(stage.index, resource.name), []).extend(outputs)
        return [each.memory for each in outputs]

    def _storage(self, stage: Stage, position: int, index: int, run: Sequence[int]) -> Output:
        scope, resource = self._scope, stage.step.resources[position]
        first = stage.initial[position][index]
        memory: Buffer | Image
        if resource.binding == "image":
            format = storage_format(resource, self._float_format(stage, resource.name, takes_any_format(resource)))
            uses = ("storage", *COMPARED, *self._readers(stage, resource.name, run).uses)
            memory = Image(scope, format, *first.size, uses, shape=resource.shape)
        else:
            memory = Buffer(scope, first.size[0], **texel_options(resource))
        if first.content:
            self.preparation.append(Pass("initial content", partial(_restore, first.content, memory), counted=False))
        elif not self._is_last(stage):
            with run_once(scope.gpu) as commands:
                if isinstance(memory, Image):
                    commands.clear(memory, BLACK)
                else:
                    commands.fill(memory, 0)
        return Output(
            f"{resource.name}[{index}]" if resource.count > 1 else resource.name, resource, memory, first.data
        )


def _record(
    batch: Batch, part: Any, before: Barrier | None, is_followed: bool, commands: Commands, _repeat: int
) -> None:
    if before:
        commands.depend(before.earlier, before.later, *before.images)
    batch.record(commands, part)
    if is_followed:
        commands.overlap()


def _dispatch(bound: Bound, push: bytes, commands: Commands, part: Dispatch) -> None:
    commands.dispatch_from(bound, part.base, part.groups, push)


def _render(target: RenderPass, draws: Sequence[tuple[Stage, Bound]], commands: Commands, area: Rectangle) -> None:
    with commands.render(target, [bound for _, bound in draws], area=area):
        for index, (stage, bound) in enumerate(draws):
            if index:
                commands.next_subpass()
            commands.geometry(stage.geometry.vertices)
            commands.bind(bound, stage.push)
            commands.draw(stage.geometry.vertex_count)


def _restore(content: Buffer, memory: Buffer | Image, commands: Commands, _repeat: int) -> None:
    if isinstance(memory, Image):
        commands.copy_to_image(content, memory, [Piece()])
    else:
        commands.copy(content, memory)
