"""Tries an effect out, to split slow passes into parts and to refuse one that would take too long."""

from typing import Any

from vkbench.errors import argument
from vkbench.gpu.commands import run_once, seconds_to_run
from vkbench.gpu.device import Gpu, Scope
from vkbench.shading.capabilities import require_within
from vkbench.shading.running.advice import unsupported_advice
from vkbench.shading.running.dispatches import dispatches
from vkbench.shading.running.stages import Stage, Staged
from vkbench.shading.running.work import Batch, Work
from vkbench.shading.spirv.words import BuiltIn
from vkbench.workloads.splitting import frame_areas


def split_slow_passes(staged: Staged) -> None:
    gpu = staged.scope.gpu
    with Scope(gpu) as scope:
        work = Work(scope, staged)
        for each in work.preparation:
            seconds_to_run(gpu, each.record_once)
        for batch, run, parts in zip(work.batches, staged.runs, staged.parts, strict=True):
            with unsupported_advice(
                f"give a smaller resolution, or less work with {argument('set')} or {argument('groups')}"
            ):
                parts[:] = _parts(gpu, staged.stages[run[0]], batch)
            # The cost of the next pass may depend on what this one writes.
            for part in parts if batch is not work.batches[-1] else ():
                with run_once(gpu) as commands:
                    batch.record(commands, part)


def _parts(gpu: Gpu, stage: Stage, batch: Batch) -> list[Any]:
    module = stage.step.module
    if module.stage == "fragment":
        return frame_areas(gpu, stage.sizes.output, batch.record)
    require_within(gpu, "maxComputeWorkGroupCount", stage.whole.groups)
    return dispatches(gpu, stage.whole.groups, batch.record, BuiltIn.NUM_WORKGROUPS not in module.built_ins)
