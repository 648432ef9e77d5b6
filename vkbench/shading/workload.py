"""One variant as a workload: its timed passes, what they wrote, and the checks of that."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from vkbench.errors import CaseError
from vkbench.gpu.commands import Commands, seconds_to_run
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.measure.meter import POISON_WORD, Replica
from vkbench.gpu.resources import Buffer, Image, sampler
from vkbench.gpu.transfer import download_later, run_and_download
from vkbench.kit.checks import Check
from vkbench.kit.suite import Bench, Metrics, Outcome, Params, Workload
from vkbench.reference.precision import Precision
from vkbench.shading.checks import to_look_at
from vkbench.shading.effects import DEPTH
from vkbench.shading.inputs.inputs import Inputs
from vkbench.shading.running.advice import unsupported_advice
from vkbench.shading.running.outputs import Output
from vkbench.shading.running.splitting import split_slow_passes
from vkbench.shading.running.stages import Staged
from vkbench.shading.running.work import Work, takes_any_format
from vkbench.shading.spirv.module import Attachment, Resource
from vkbench.shading.variants import Variant
from vkbench.shading.written import UNWRITTEN, Written, read_buffer, read_exactly, read_image, skipped_pixels, texels_of
from vkbench.texture.formats import FORMATS, Format
from vkbench.workloads.multisample.axes import size_of

if TYPE_CHECKING:
    from vkbench.shading.reference import Reference
    from vkbench.workloads.sampling.expectation import Expectation

# The red is nearly 0 as a float, and its bits are a small integer, which even an 8-bit format tells from poison.
OTHER_COLOR, OTHER_WORD = (1e-43, 1.0, 0.0, 1.0), ~POISON_WORD & 0xFFFFFFFF
EXECUTION = "execution"


class ShaderWorkload(Workload):
    def __init__(
        self,
        bench: Bench,
        scope: Scope,
        variant: Variant,
        params: Params,
        inputs: Inputs,
        reference: "Reference | None",
    ) -> None:
        if not variant.steps:
            raise CaseError(variant.problem)
        self._gpu, self._variant, self._reference, self._saves_images = scope.gpu, variant, reference, bench.save_images
        with unsupported_advice("choose other formats or axis values, or another device"):
            self.staged = Staged(scope, variant.steps, inputs, bench.textures, params, size_of(bench, params))
            split_slow_passes(self.staged)
            self._work = Work(scope, self.staged)
        self.passes, self.outputs = self._work.passes(), _timed_outputs(self._work)
        self.written: dict[str, Written] = {}
        """The outputs by name, once they are checked. There are none if the device did not do the work."""
        self.unconfirmed: list[str] = []
        """The outputs that the reference leaves out."""

    @property
    def inputs(self) -> dict[str, str]:
        """What the variant is given, in words that differ wherever the values do."""
        words: dict[str, str] = {}
        for stage in self.staged.stages:
            own = self.staged.inputs.described(stage.step, stage.sizes)
            if stage.step.module.stage == "compute":
                groups = ",".join(map(str, stage.whole.groups))
                own["number of work groups"] = "a thread for each pixel" if stage.chosen_groups else groups
            words |= {
                key if words.get(key, text) == text else f"{key} in {stage.step.name}": text
                for key, text in own.items()
            }
        return words

    def replica(self, scope: Scope) -> Replica:
        work = Work(scope, self.staged)
        return Replica(work.passes(), _timed_outputs(work))

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        sizes = dict(zip(("width", "height"), self.staged.frame, strict=True))
        if not self._gpu.shared("executes commands", partial(_executes_commands, self._gpu)):
            return Outcome([Check(EXECUTION, "the device executed nothing, not even a buffer's fill")], {}, sizes)
        written, pictures = self._read(outputs)
        if failure := self._skipped_work(written):
            return Outcome([Check(EXECUTION, failure)], {}, sizes)
        self.written = written
        checks = self._checks()
        metrics: Metrics = {"nans": sum(each.nan_count() for each in written.values())}
        if any(each.unwritten is not None for each in written.values()):
            metrics["never_written"] = sum(each.unwritten_count() for each in written.values())
        if formats := self.staged.given.formats:
            metrics["formats"] = ", ".join(f"{name} {format}" for name, format in formats.items())
        if len(self.staged.steps) > 1:
            metrics["intermediate_bytes"] = sum(each.committed_bytes() for each in self._work.intermediates.values())
        for name, each in written.items() if self._saves_images else ():
            pictures |= dict(_output_pictures(name, each))
        return Outcome(checks, metrics, sizes, images=pictures)

    def _read(self, timed: list[np.ndarray]) -> tuple[dict[str, Written], dict[str, np.ndarray]]:
        """Run again in floats, over other content than poison. Return the outputs, and the intermediates' pictures."""
        with Scope(self._gpu) as scope:
            work = Work(scope, self.staged, in_floats=True, keeps_all=self._saves_images)
            for each in work.outputs:
                if isinstance(each.declared, Resource):
                    seconds_to_run(self._gpu, partial(_fill_otherwise, each.declared, each.memory))
            for step in work.passes():
                seconds_to_run(self._gpu, step.record_once)
            downloads = [download_later(self._gpu, each.memory) for each in work.outputs]
            pictures: dict[str, np.ndarray] = {}
            for name, image in work.intermediates.items() if self._saves_images else ():
                pictures |= dict(_pictures(name, texels_of(image, download_later(self._gpu, image)()), image.format))
            written, first_run = dict[str, Written](), iter(zip(self.outputs, timed, strict=True))
            for output, again in zip(work.outputs, downloads, strict=True):
                memory, data = next(first_run) if _is_timed(output, work) else (output.memory, again())
                for name, result in _written(output._replace(memory=memory), data, again(), written):
                    # A shader's blocks and variables may give two outputs one name, and neither may be lost.
                    written[f"{name} ({len(written) + 1})" if name in written else name] = result
        return written, pictures

    def _skipped_work(self, written: dict[str, Written]) -> str | None:
        """What the timed run left out of the work that the second run did."""
        for name, each in written.items():
            if each.exact is each.stored:
                continue
            skipped = np.count_nonzero(skipped_pixels(each))
            # A pixel that is resolved from several samples can come to any colour, so only a whole frame tells.
            if skipped and (self.staged.samples == 1 or (each.stored == each.stored[0, 0]).all()):
                return f"the timed run did not write {skipped:,} pixels of {name}, which an untimed run wrote"
        return None

    def _checks(self) -> list[Check]:
        """A case with nothing to check does not load the CPU sampler, whose numba takes a quarter of a quick run."""
        if not self._reference and self.staged.given.state.anisotropy == 1:
            return []
        from vkbench.shading.reference_check import check_outputs

        checks, expectations = self._check_sampler()
        if self._reference:
            defines = self._variant.defines
            more, self.unconfirmed = check_outputs(self._reference, self.staged, defines, self.written, expectations)
            checks += more
        return checks

    def _check_sampler(self) -> tuple[list[Check], dict[str, "Expectation"]]:
        """Probe whether the sampler follows its settings, where the time or the reference depends on that."""
        from vkbench.workloads.sampling.expectation import Expectation
        from vkbench.workloads.sampling.probes import sampler_checker

        checks: dict[str, Check] = {}
        given, stage, precision = self.staged.given, self.staged.steps[-1].module.stage, Precision.of(self._gpu.info)
        expectations = {name: Expectation(given.states[name], precision) for name in given.textures}
        for name, texture in given.textures.items():
            state = given.states[name]
            if state.anisotropy == 1 and not (self._reference and self._reference.takes("sample")):
                continue
            probed = replace(state, address="repeat")
            with Scope(self._gpu) as scope:
                checker = sampler_checker(self._gpu, texture.format, stage, probed, sampler(scope, probed))
                for check in checker.checks():
                    if check.failure or check.name not in checks:
                        checks[check.name] = replace(check, confirms_output=False)
                expectations[name] = replace(checker.expectation, state=state)
        return list(checks.values()), expectations


def _is_timed(output: Output, work: Work) -> bool:
    """The depth may be multisampled in the timed run, so it is read from the second, unless it is all there is."""
    return output.declared is not None or len(work.outputs) == 1


def _timed_outputs(work: Work) -> list[Buffer | Image]:
    return [each.memory for each in work.outputs if _is_timed(each, work)]


def _written(
    output: Output, data: np.ndarray, again: np.ndarray, known: dict[str, Written]
) -> Iterator[tuple[str, Written]]:
    """An output as the timed run left it in `data`, and as the second run did."""
    name, declared, memory, initial = output
    if isinstance(memory, Buffer):
        assert isinstance(declared, Resource)
        for field, array in read_buffer(declared, data, again, initial):
            if field == declared.name:
                yield name, array
            else:
                yield f"{name}.{field}" if field in known or declared.count > 1 else field, array
    elif declared is None:
        depths = texels_of(memory, again)
        yield DEPTH, Written(depths, depths, FORMATS["R32_SFLOAT"], None, bool((depths == 1).all()))
    elif isinstance(declared, Attachment) or (
        takes_any_format(declared) and len(again) == 16 * memory.width * memory.height
    ):
        stored = texels_of(memory, data)
        exact = again.view(stored.dtype).reshape(memory.height, memory.width, -1)
        yield (
            name,
            read_exactly(stored, exact, memory.format, declared.channels if isinstance(declared, Attachment) else ()),
        )
    else:
        yield name, read_image(memory, data, again, initial)


def _output_pictures(name: str, output: Written) -> Iterator[tuple[str, np.ndarray]]:
    """Where the target clamps and rounds what a shader writes, the EXR has the floats of the second run."""
    if output.format:
        yield from _pictures(name, output.stored, output.format)
    if isinstance(output.format, Format) and not output.format.is_float and output.exact is not output.stored:
        yield f"{name}.exr", np.where(output.exact == UNWRITTEN, 0, output.exact)


def _pictures(name: str, texels: np.ndarray, format: object) -> Iterator[tuple[str, np.ndarray]]:
    yield name, to_look_at(texels)
    if texels.dtype.kind == "f" and (not isinstance(format, Format) or format.is_float):
        yield f"{name}.exr", texels


def _executes_commands(gpu: Gpu) -> bool:
    with Scope(gpu) as scope:
        buffer = Buffer(scope, 4)
        filled = run_and_download(gpu, [lambda commands: commands.fill(buffer, OTHER_WORD)], buffer)
        return bool(filled.view(np.uint32)[0] == OTHER_WORD)


def _fill_otherwise(resource: Resource, memory: Buffer | Image, commands: Commands) -> None:
    if isinstance(memory, Image):
        commands.clear(memory, (UNWRITTEN,) * 4 if takes_any_format(resource) else OTHER_COLOR)
    else:
        commands.fill(memory, OTHER_WORD)
