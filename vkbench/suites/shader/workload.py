"""One variant on the device: its resources, its draw or dispatch, and what it wrote."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vkbench.errors import CaseError
from vkbench.gpu.commands import Commands, Piece, Rectangle, seconds_to_run
from vkbench.gpu.device import Scope
from vkbench.gpu.meter import POISON_COLOR, POISON_WORD, Pass, Replica
from vkbench.gpu.pipelines import Bound, Raster, Spirv, Target, compute_pipeline, graphics_pipeline
from vkbench.gpu.resources import R32_UINT, RGBA32_UINT, Buffer, Image, TargetFormat, sampler
from vkbench.gpu.transfer import download, require_sampling, run_and_download, upload_buffer, upload_texture
from vkbench.reference.precision import Precision
from vkbench.suites.base import Bench, Metrics, Outcome, Params, Workload
from vkbench.suites.checks import Check
from vkbench.suites.shader import view
from vkbench.suites.shader.capabilities import require_support, require_within
from vkbench.suites.shader.checks import Written, check_against_reference, checked_pixels, to_look_at
from vkbench.suites.shader.inputs import AS_GIVEN, SAMPLED, Inputs, arrays_in
from vkbench.suites.shader.reference import INTERPOLATION_ERROR, Reference, SampledTexture, expected_bounds
from vkbench.suites.shader.spirv import Module, Resource
from vkbench.suites.shader.variants import Variant
from vkbench.texture.codecs import plain
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.texels import rgba, to_float
from vkbench.workloads.multisample.axes import size_of
from vkbench.workloads.sampling.expectation import Expectation
from vkbench.workloads.sampling.probes import sampler_checker
from vkbench.workloads.splitting import frame_areas, largest_part, overhead_of, refuse_if_endless

FRAME = "frame"
FLOATS = FORMATS["R32G32B32A32_SFLOAT"]
# A frame of floats is cleared to this, which no shader is likely to write, to find the pixels that none wrote.
UNWRITTEN = float(np.float32(-7.25e33))
OTHER_COLOR, OTHER_WORD = (0.0, 1.0, 0.0, 1.0), ~POISON_WORD & 0xFFFFFFFF
_NAMES = """
    R32G32B32A32_SFLOAT R16G16B16A16_SFLOAT R32_SFLOAT R8G8B8A8_UNORM - R32G32_SFLOAT R16G16_SFLOAT
    B10G11R11_UFLOAT_PACK32 R16_SFLOAT R16G16B16A16_UNORM A2B10G10R10_UNORM_PACK32 R16G16_UNORM R8G8_UNORM R16_UNORM
    R8_UNORM R16G16B16A16_SNORM R16G16_SNORM R8G8_SNORM R16_SNORM R8_SNORM"""
# The formats of storage images, by their numbers in SPIR-V.
IMAGE_FORMATS: dict[int, Format | TargetFormat] = {
    **{number: FORMATS[name] for number, name in enumerate(_NAMES.split(), 1) if name in FORMATS},
    21: TargetFormat("R32G32B32A32_SINT", 108, 16),
    24: TargetFormat("R32_SINT", 99, 4),
    30: RGBA32_UINT,
    33: R32_UINT,
}


class _Output(NamedTuple):
    resource: Resource | None
    """None for a fragment shader's frame."""
    memory: Buffer | Image


class ShaderWorkload(Workload):
    def __init__(
        self, bench: Bench, scope: Scope, variant: Variant, params: Params, inputs: Inputs, reference: Reference | None
    ) -> None:
        if not variant.module:
            raise CaseError(variant.problem)
        self._gpu, self._params, self._inputs, self._reference = scope.gpu, params, inputs, reference
        self._variant, self._module, self._size = variant, variant.module, size_of(bench, params)
        self._constants = constants_of(variant.module, params)
        self._local_size = [
            self._constants[each].item() if isinstance(each, str) else each for each in self._module.local_size
        ]
        require_support(scope.gpu, self._module, self._local_size)
        self._state = SamplerState(
            params.get("filter", "trilinear"), params.get("address", "repeat"), anisotropy=params.get("anisotropy", 1)
        )
        self._sampler = sampler(scope, self._state)
        self._textures = {
            each.name: bench.textures.encoded(
                {"texture": each.name, "format": inputs.format_of(each.name, params).name}
            )
            for each in self._module.resources
            if each.binding in SAMPLED
        }
        self._given = [self._input(scope, resource) for resource in self._module.resources]
        pushed = self._module.push_constants
        self._push = inputs.data(pushed, self._size).tobytes() if pushed else b""
        self._areas: list[Rectangle] = [(0, 0, *self._size)]
        if self._module.stage == "fragment":
            self._vertices = upload_buffer(scope, view.vertices(params["view"], self._size))
        self._try_out()
        self._outputs, self.passes = self._work(scope)
        self.outputs = [output.memory for output in self._outputs]
        self.written: dict[str, Written] = {}

    def _image_format(self, resource: Resource) -> Format | TargetFormat:
        if resource.image_format not in (0, *IMAGE_FORMATS):
            raise CaseError(f"the format of its image {resource.name} is not one that vkbench makes")
        return IMAGE_FORMATS.get(resource.image_format) or FORMATS[self._params["target"].replace("_SRGB", "_UNORM")]

    def _image_size(self, resource: Resource) -> tuple[int, int]:
        source = self._inputs.sources.get(resource.name)
        return (source.width, source.height) if source else self._size

    def _initial_bytes(self, resource: Resource) -> np.ndarray:
        if resource.binding != "image":
            return self._inputs.data(resource, self._size)
        format, source = self._image_format(resource), self._inputs.sources.get(resource.name)
        if not source:
            return np.zeros(self._size[0] * self._size[1] * format.block_bytes, np.uint8)
        if not isinstance(format, Format):
            raise CaseError(f"its image {resource.name} holds integers, which a picture cannot fill")
        return np.ascontiguousarray(plain.encode(format, source.sampled(format), "")).reshape(-1).view(np.uint8)

    def _new_image(self, scope: Scope, resource: Resource) -> Image:
        return Image(
            scope,
            self._image_format(resource),
            *self._image_size(resource),
            ("storage", "transfer_src", "transfer_dst"),
        )

    def _input(self, scope: Scope, resource: Resource) -> Any:
        """What to bind for a resource that is only read, or else the buffer with its first content, if it needs one."""
        if resource.binding == "sampler":
            return self._sampler
        if resource.name in self._textures and resource.binding in SAMPLED:
            require_sampling(self._gpu, self._textures[resource.name].format, self._state.linear)
            image_view = upload_texture(scope, self._textures[resource.name]).view(
                "array" if resource.is_array else "2d"
            )
            return (image_view, self._sampler) if resource.binding == "texture" else image_view
        if resource.is_written and not resource.is_read:
            return None
        content = upload_buffer(scope, self._initial_bytes(resource))
        if resource.is_written or resource.binding != "image":
            return content
        image = self._new_image(scope, resource)
        seconds_to_run(self._gpu, partial(_restore, content, image))
        return image.view("array" if resource.is_array else "2d")

    def _work(self, scope: Scope, frame_format: Format | None = None) -> tuple[list[_Output], list[Pass]]:
        """New outputs, and the passes that fill them. With `frame_format`, the frame has that format and one sample."""
        outputs, passes, run = self._prepared(scope, frame_format)
        return outputs, [*passes, *(Pass("shader", partial(_run_in, run, area)) for area in self._areas)]

    def _prepared(
        self, scope: Scope, frame_format: Format | None = None
    ) -> tuple[list[_Output], list[Pass], Callable[[Commands, Rectangle], None]]:
        """New outputs, the passes that give them their first content, and a function that shades an area."""
        module, outputs, passes, bound = self._module, list[_Output](), [], []
        for resource, given in zip(module.resources, self._given, strict=True):
            if not resource.is_written:
                bound.append(given)
                continue
            size = given.size if given else resource.block.size(self._size[0] * self._size[1])
            memory = self._new_image(scope, resource) if resource.binding == "image" else Buffer(scope, size)
            outputs.append(_Output(resource, memory))
            bound.append(memory.view("array" if resource.is_array else "2d") if isinstance(memory, Image) else memory)
            passes += [Pass("initial content", partial(_restore, given, memory), counted=False)] if given else []
        constants = tuple(
            (module.constants[name].number, (value.astype("u4") if value.dtype == bool else value).tobytes())
            for name, value in self._constants.items()
        )
        shader = Spirv(
            self._variant.name, module.code, module.entry_point, constants, len(self._push), self._variant.source
        )
        bindings = tuple((each.binding, each.count) for each in module.resources if each.binding)
        if module.stage == "compute":
            if not outputs:
                raise CaseError("it writes no storage image or buffer, so a driver may skip all of it")
            dispatched = Bound(scope, compute_pipeline(self._gpu, shader, bindings), bound)
            return outputs, passes, partial(self._dispatch, dispatched)

        format, samples = (
            frame_format or FORMATS[self._params["target"]],
            1 if frame_format else self._params["samples"],
        )
        frame = Image(scope, format, *self._size, ("color", "transfer_src", "transfer_dst"))
        if samples == 1:
            target = Target(scope, frame)
        else:
            multisampled = Image(
                scope, format, *self._size, ["color"], samples=samples, transient=len(self._areas) == 1
            )
            target = Target(scope, multisampled, resolve=frame, store_color=len(self._areas) > 1)
        pipeline = graphics_pipeline(
            self._gpu, target, "shader/cover.vert", shader, bindings, raster=Raster(view.VERTEX_ATTRIBUTES)
        )
        clear = (UNWRITTEN,) * 4 if frame_format else POISON_COLOR
        return (
            [_Output(None, frame), *outputs],
            passes,
            partial(self._draw, target, Bound(scope, pipeline, bound), clear),
        )

    def _draw(
        self, target: Target, bound: Bound, clear: tuple[float, ...], commands: Commands, area: Rectangle
    ) -> None:
        with commands.render(target, [bound], clear, area):
            commands.geometry(self._vertices)
            commands.bind(bound, self._push)
            commands.draw(3)

    def _groups(self, width: int, height: int) -> tuple[int, int]:
        """The work groups for a thread per pixel. One-dimensional groups that touch no image form one long row."""
        across, down, _ = self._local_size
        if down == 1 and not any(each.binding == "image" for each in self._module.resources):
            return -(-width * height // across), 1
        return -(-width // across), -(-height // down)

    def _dispatch(self, bound: Bound, commands: Commands, area: Rectangle) -> None:
        commands.dispatch(bound, *self._groups(*area[2:]), self._push)

    def _try_out(self) -> None:
        """Run ever larger parts, to split a slow frame and to refuse one that would take too long."""
        width, height = self._size
        with Scope(self._gpu) as scope:
            _, passes, run = self._prepared(scope)
            for each in passes:
                seconds_to_run(self._gpu, each.record_once)
            if self._module.stage == "fragment":
                self._areas = frame_areas(self._gpu, self._size, run)
                return
            require_within(self._gpu, "maxComputeWorkGroupCount", self._groups(width, height))

            def seconds_for(pixels: int) -> float:
                return seconds_to_run(
                    self._gpu, lambda commands: run(commands, (0, 0, min(pixels, width), -(-pixels // width)))
                )

            pixels, seconds = largest_part(seconds_for, width, width * height, overhead_of(lambda: seconds_for(1)))
            refuse_if_endless(seconds * width * height / pixels)

    def replica(self, scope: Scope) -> Replica:
        outputs, passes = self._work(scope)
        return Replica(passes, [output.memory for output in outputs])

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        self.written = {
            name: written
            for output, data, again in zip(self._outputs, outputs, self._over_other_content(), strict=True)
            for name, written in self._read(output, data, again)
        }
        checks, expectations = self._check_sampler()
        if self._reference:
            checks += self._check_reference(self._reference, expectations)
        counts = [each.unwritten for each in self.written.values() if each.unwritten is not None]
        metrics: Metrics = {"nans": sum(int(np.count_nonzero(each.is_nan)) for each in self.written.values())}
        metrics |= {"never_written": sum(int(np.count_nonzero(each)) for each in counts)} if counts else {}
        formats = ", ".join(f"{name} {texture.format.name}" for name, texture in self._textures.items())
        metrics |= {"formats": formats} if formats else {}
        pictures = {name: to_look_at(each.values) for name, each in self.written.items() if each.format}
        return Outcome(checks, metrics, dict(zip(("width", "height"), self._size, strict=True)), images=pictures)

    def _over_other_content(self) -> list[np.ndarray]:
        """Each output's bytes after a run that starts from other content than poison. A frame is drawn in floats."""
        with Scope(self._gpu) as scope:
            outputs, passes = self._work(scope, FLOATS)
            for resource, memory in outputs:
                if resource:
                    seconds_to_run(self._gpu, partial(_fill_otherwise, memory))
            first = run_and_download(self._gpu, [each.record_once for each in passes], outputs[0].memory)
            return [first, *(download(self._gpu, output.memory) for output in outputs[1:])]

    def _read(self, output: _Output, data: np.ndarray, again: np.ndarray) -> Iterator[tuple[str, Written]]:
        resource, memory = output
        if isinstance(memory, Buffer):
            assert resource
            for (name, values), (_, others) in zip(arrays_in(resource, data), arrays_in(resource, again), strict=True):
                rows = values.reshape(len(values) if values.ndim else 1, -1)
                differs = (rows.view(np.uint8) != others.reshape(rows.shape).view(np.uint8)).any(axis=1)
                unwritten = None if resource.is_read else differs
                yield name, Written(rows, None, np.isnan(rows).any(axis=1) & (resource.is_read | ~differs), unwritten)
            return
        format, texels = memory.format, data.reshape(memory.height, memory.width, -1)
        if isinstance(format, Format):
            values = to_float(plain.decode(format, texels))[..., : format.channels]
        else:
            values = texels.view("<i4" if "SINT" in format.name else "<u4")
        if resource:
            differs = (texels != again.reshape(texels.shape)).any(axis=2)
            unwritten = None if resource.is_read else differs
            yield resource.name, Written(values, format, np.isnan(values).any(axis=2), unwritten)
        else:
            channels = self._module.output_channels
            floats = again.view(np.float32).reshape(*texels.shape[:2], 4)[..., :channels]
            is_nan, is_unwritten = np.asarray(np.isnan(floats).any(axis=2)), floats[..., 0] == UNWRITTEN
            yield FRAME, Written(values[..., :channels], format, is_nan, is_unwritten)

    def _check_sampler(self) -> tuple[list[Check], dict[str, Expectation]]:
        """Probe whether the sampler follows its settings, where the time or the reference depends on that."""
        checks: dict[str, Check] = {}
        expectations = dict.fromkeys(self._textures, Expectation(self._state, Precision.of(self._gpu.info)))
        if self._state.anisotropy > 1 or self._reference:
            probed = replace(self._state, address="repeat")
            with Scope(self._gpu) as scope:
                for name, texture in self._textures.items():
                    checker = sampler_checker(
                        self._gpu, texture.format, self._module.stage, probed, sampler(scope, probed)
                    )
                    for check in checker.checks():
                        if check.failure or check.name not in checks:
                            checks[check.name] = replace(check, confirms_output=False)
                    expectations[name] = replace(checker.expectation, state=self._state)
        return list(checks.values()), expectations

    def _check_reference(self, reference: Reference, expectations: dict[str, Expectation]) -> list[Check]:
        module, is_fragment = self._module, self._module.stage == "fragment"
        pixels, shown = checked_pixels(self._size), self._params["view"] if is_fragment else view.VIEWS[0]
        values: dict[str, Any] = {name: _number(value) for name, value in self._variant.defines.items()}
        values |= {name: value.item() for name, value in self._constants.items()} | {
            "resolution": np.array(self._size, float)
        }
        for resource in filter(None, (*module.resources, module.push_constants)):
            if resource.binding == "image" and resource.name in self._inputs.sources:
                format = self._image_format(resource)
                assert isinstance(format, Format)
                texels = self._initial_bytes(resource).reshape(*self._image_size(resource)[::-1], -1)
                values[resource.name] = to_float(rgba(plain.decode(format, texels))).astype(float)
            elif resource.binding in (None, "uniform", "buffer") and (resource.is_read or not resource.is_written):
                matrices = {field.name for field in resource.block.fields if field.is_matrix}
                for name, array in arrays_in(resource, self._inputs.data(resource, self._size)):
                    array = np.asarray(
                        array.swapaxes(-1, -2) if name in matrices else array,
                        float if array.dtype.kind == "f" else np.int64,
                        order="C",
                    )
                    values[name.replace(".", "_")] = array if array.ndim else array.item()
        values |= {f"{name}_size": np.array([each.width, each.height], float) for name, each in self._textures.items()}
        values |= {"xy": pixels + 0.5, "uv": view.coordinates(shown, self._size, (pixels + 0.5) / self._size)}
        textures = {name: SampledTexture(texture, expectations[name]) for name, texture in self._textures.items()}
        uv_error = INTERPOLATION_ERROR * float(
            np.abs(view.vertices(shown, self._size)[:, 4:]).max() if is_fragment else 1
        )
        bounds = expected_bounds(reference, values, textures, uv_error, is_fragment)
        return check_against_reference(reference.name, self.written, bounds, pixels, self._size)


def constants_of(module: Module, params: Params) -> dict[str, np.generic]:
    """Each specialization constant's value in a case. `auto` leaves every variant its own default."""
    chosen = {name: params.get(name, AS_GIVEN) for name in module.constants}
    return {
        name: each.default if chosen[name] == AS_GIVEN else each.default.dtype.type(chosen[name])
        for name, each in module.constants.items()
    }


def _number(text: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _run_in(run: Callable[[Commands, Rectangle], None], area: Rectangle, commands: Commands, _repeat: int) -> None:
    run(commands, area)


def _restore(content: Buffer, memory: Buffer | Image, commands: Commands, _repeat: int = 0) -> None:
    if isinstance(memory, Image):
        commands.copy_to_image(content, memory, [Piece()])
    else:
        commands.copy(content, memory)


def _fill_otherwise(memory: Buffer | Image, commands: Commands) -> None:
    if isinstance(memory, Image):
        commands.clear(memory, OTHER_COLOR)
    else:
        commands.fill(memory, OTHER_WORD)
