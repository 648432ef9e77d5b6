"""A user's shader or effect as a technique: it is given the drawn frame, and its first output is the filtered one."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vkbench.errors import CaseError, InputError
from vkbench.gpu.device import Scope
from vkbench.gpu.resources import Image
from vkbench.kit.checks import Check
from vkbench.reference.precision import Precision
from vkbench.shading.inputs import surface
from vkbench.shading.inputs.inputs import Inputs
from vkbench.shading.reference import load_reference
from vkbench.shading.reference_check import check_outputs
from vkbench.shading.running.splitting import split_slow_passes
from vkbench.shading.running.stages import Staged
from vkbench.shading.running.work import Work
from vkbench.shading.spirv.module import SAMPLED
from vkbench.shading.spirv_needs import UNDECLARED_NEEDS, needs_of
from vkbench.shading.variants import variants_of
from vkbench.shading.written import Written, texels_of
from vkbench.texture.formats import Format
from vkbench.texture.texture import Texture
from vkbench.texture.textures import Textures
from vkbench.workloads.multisample.frame import Frame
from vkbench.workloads.sampling.expectation import Expectation

# No compute shader can count on storing to an sRGB image.
STORAGE_TARGET = "R16G16B16A16_SFLOAT"


class UserFilter:
    def __init__(self, path: Path) -> None:
        """Compile the file, or raise InputError."""
        (self.variant,) = variants_of([path], {})
        if not self.variant.steps:
            raise InputError(self.variant.problem)
        self.inputs = Inputs([self.variant], {}, {})
        contents = self.inputs.contents
        self.frame_names = sorted(contents.built_in)
        """The textures that get the drawn frame, since the effect binds nothing of the user's to them."""
        self.depth_names = [name for name, quantity in contents.drawn.items() if quantity is surface.DEPTH]
        if lacking := [name for name in contents.drawn if name not in self.depth_names]:
            raise InputError(f"{path}: it reads {lacking[0]}, but a filter is given only the frame and its depth")
        if not self.frame_names:
            raise InputError(f"{path}: it does not read the frame: leave the texture for that unbound")
        for name, resource in contents.readers:
            is_plain = resource.binding in SAMPLED and resource.shape == "2d" and resource.kind == "f"
            if name in (*self.frame_names, *self.depth_names) and (
                resource.is_multisampled or resource.compares_depth or not is_plain
            ):
                raise InputError(
                    f"{path}: {name} cannot take the frame: declare it as a sampler2D, or bind a file to it"
                )

        given = self.variant.effect.reference
        self.reference = load_reference(given) if given else None
        self.files = [*self.variant.files, *contents.files, *(self.reference.files if self.reference else ())]
        self.identity = [
            *self.variant.identity,
            *(source.sha256 for source in contents.sources.values()),
            *contents.arrays.values(),
            self.reference and self.reference.source,
        ]
        modules = (shader.module for step in self.variant.steps for shader in step.shaders)
        self.needs = [*UNDECLARED_NEEDS, *(need for module in modules for need in needs_of(module))]
        self.notes = [f"{self.variant.name}: {note}" for note in self._notes()]

    def _notes(self) -> Iterator[str]:
        yield f"the frame, in linear light, is given as {', '.join(self.frame_names)}"
        if self.depth_names:
            yield f"its depth is given as {', '.join(self.depth_names)}"
        yield from (note for note in self.inputs.notes if note not in self.inputs.contents.notes)


class AppliedFilter:
    """A user's filter on the device, reading one frame."""

    def __init__(self, scope: Scope, filter: UserFilter, frame: Frame, like: "AppliedFilter | None" = None) -> None:
        """A replica is split into parts `like` the first. The frame must have been drawn, for the first to be tried."""
        self.filter, steps = filter, filter.variant.steps
        self._images = dict.fromkeys(filter.frame_names, frame.resolved)
        self._images |= dict.fromkeys(filter.depth_names, frame.depth)
        target = frame.format.name if steps[-1].module.stage == "fragment" else STORAGE_TARGET
        params = {"target": target, "filter": "bilinear", "address": "clamp"}
        textures = Textures(filter.inputs.contents.sources)
        self._staged = Staged(scope, steps, filter.inputs, textures, params, frame.size, self._images)
        if like:
            self._staged.parts = like._staged.parts
        else:
            split_slow_passes(self._staged)
        work = Work(scope, self._staged, final_uses=("sampled",))
        self._output_name, _, output, _ = work.outputs[0]
        if not (
            isinstance(output, Image)
            and isinstance(output.format, Format)
            and output.format.channels >= 3
            and output.shape == "2d"
        ):
            raise CaseError(f"its first output, {self._output_name}, must be a picture with red, green and blue")
        self.output, self.passes, self.intermediates = output, work.passes(), work.intermediates

    def loads(self) -> Iterator[Image]:
        """The frame's images and the filter's own, once for each step that reads them."""
        steps, contents = self._staged.steps, self.filter.inputs.contents
        for step in steps:
            linked = (self.intermediates.get(f"{steps[link.step].name}.{link.output}") for link in step.links.values())
            given = (
                self._images.get(contents.name_of(step, each)) for each in step.resources if each.name not in step.links
            )
            yield from filter(None, (*linked, *given))

    def checks(self, frame: np.ndarray, output: np.ndarray) -> list[Check]:
        """Check the output's bytes, given those of the frame."""
        if (output == output[0, 0]).all():
            return [Check("execution", "the filter left every pixel the same colour")]
        if not self.filter.reference:
            return []
        drawn = self._images[self.filter.frame_names[0]]
        assert isinstance(drawn.format, Format)
        given = dict.fromkeys(
            self.filter.frame_names, Texture(drawn.format, drawn.width, drawn.height, (frame.ravel(),), "drawn")
        )
        texels = texels_of(self.output, output)
        written = {self._output_name: Written(texels, texels, self.output.format, None, False)}
        expectation = Expectation(self._staged.given.state, Precision.of(self._staged.scope.gpu.info))
        expectations = dict.fromkeys([*given, *self._staged.given.textures], expectation)
        return check_outputs(
            self.filter.reference, self._staged, self.filter.variant.defines, written, expectations, given
        )[0]
