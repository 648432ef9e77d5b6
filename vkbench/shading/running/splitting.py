"""Tries an effect out, to split slow passes into parts and to refuse one that would take too long."""

from vkbench.gpu.commands import run_once, seconds_to_run
from vkbench.gpu.device import Scope
from vkbench.shading.capabilities import require_within
from vkbench.shading.running.dispatches import dispatches
from vkbench.shading.running.stages import Staged
from vkbench.shading.running.work import Work
from vkbench.shading.spirv.words import BuiltIn
from vkbench.workloads.splitting import frame_areas


def split_slow_passes(staged: Staged) -> None:
    gpu = staged.scope.gpu
    with Scope(gpu) as scope:
        work = Work(scope, staged)
        for each in work.preparation:
            seconds_to_run(gpu, each.record_once)
        for batch, run, parts in zip(work.batches, staged.runs, staged.parts, strict=True):
            stage = staged.stages[run[0]]
            module = stage.step.module
            if module.stage == "fragment":
                parts[:] = frame_areas(gpu, stage.sizes.output, batch.record)
            else:
                require_within(gpu, "maxComputeWorkGroupCount", stage.whole.groups)
                can_split = BuiltIn.NUM_WORKGROUPS not in module.built_ins
                parts[:] = dispatches(gpu, stage.whole.groups, batch.record, can_split)
            # The cost of the next pass may depend on what this one writes.
            for part in parts if batch is not work.batches[-1] else ():
                with run_once(gpu) as commands:
                    batch.record(commands, part)
