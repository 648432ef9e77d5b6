"""Merges the passes that read only their own pixel of earlier ones into those passes' render pass."""

from collections.abc import Sequence
from dataclasses import replace

from vkbench.shading.effects import Step
from vkbench.shading.inputs.surface import COORDINATES
from vkbench.shading.inputs.values import Values
from vkbench.shading.inputs.view import VIEWS
from vkbench.shading.spirv.module import SAMPLED
from vkbench.shading.spirv.own_pixel import with_input_attachments


def merged(steps: Sequence[Step], values: Values, view: str) -> tuple[list[Step], list[list[int]]]:
    """The steps, with input attachments in place of textures where they are merged, and those of each render pass."""
    changed, runs = list(steps), list[list[int]]()
    for index in range(len(steps)):
        if runs and (subpass := _as_subpass(steps, index, runs[-1], values, view)):
            changed[index] = subpass
            runs[-1].append(index)
        else:
            runs.append([index])
    return changed, runs


def _as_subpass(steps: Sequence[Step], index: int, run: Sequence[int], values: Values, view: str) -> Step | None:
    step = steps[index]
    reads = {at: each for at, each in enumerate(step.resources) if each.name in step.links}
    reads = {at: each for at, each in reads.items() if step.links[each.name].step in run}
    # What a subpass stores in an image or a buffer would need a barrier inside the render pass.
    stores = any(each.is_written for number in (*run, index) for each in steps[number].resources)
    if not reads or stores or step.share != steps[run[0]].share:
        return None
    if not (textures := {at: each for at, each in reads.items() if each.binding != "input"}):
        return step
    if any(each.binding not in SAMPLED or each.shape != "2d" for each in textures.values()):
        return None
    if max(textures) >= len(step.module.resources):
        return None
    varyings = () if step.vertex or view != VIEWS[0] else step.module.varyings
    locations = [each.location for each in varyings if values.quantity(step, each) is COORDINATES and not each.path]
    code = with_input_attachments(step.module.code, textures, locations)
    return replace(step, shader=step.shader.with_code(code)) if code else None
