"""The images and buffers that an effect's steps write."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vkbench.gpu.device import Scope
from vkbench.gpu.resources import R32_UINT, Buffer, Image, TargetFormat, Use
from vkbench.shading.effects import DEPTH, Link, Size, Step
from vkbench.shading.running.given import USES
from vkbench.shading.spirv.image_formats import R32_SINT, WIDEST
from vkbench.shading.spirv.module import Attachment, Resource
from vkbench.texture.formats import Format

COMPARED: tuple[Use, ...] = ("transfer_src", "transfer_dst")


class Output(NamedTuple):
    name: str
    declared: Resource | Attachment | None
    """None for the depth."""
    memory: Buffer | Image
    initial: np.ndarray | None = None
    """What it holds before every run, if the shader also reads it."""


class Readers(NamedTuple):
    """How later steps read an output."""

    uses: tuple[Use, ...]
    are_subpasses: bool
    """Whether there are some, and all are in the render pass that writes it, which then need not store it."""


def readers_of(link: Link, steps: Sequence[Step], run: Sequence[int]) -> Readers:
    """`run` has the steps that share a render pass with the one that writes the output."""
    uses: list[Use] = []
    readers = [
        (at, each) for at, step in enumerate(steps) for each in step.resources if step.links.get(each.name) == link
    ]
    for index, resource in readers:
        uses.append(USES.get(resource.binding, "storage"))
        if resource.is_written:  # It is changed in place, so it is also that step's output.
            uses += COMPARED if index == len(steps) - 1 else readers_of(Link(index, resource.name), steps, run).uses
    return Readers(tuple(dict.fromkeys(uses)), bool(readers) and all(index in run for index, _ in readers))


def attachment_format(attachment: Attachment, for_floats: Format) -> Format | TargetFormat:
    if attachment.kind == "f":
        return for_floats
    if attachment.channels == (0,):
        return R32_SINT if attachment.kind == "i" else R32_UINT
    return WIDEST[attachment.kind]


def has_depth(index: int, steps: Sequence[Step]) -> bool:
    """A draw gets a depth attachment if it writes depth or no colour, or if a later step reads its depth."""
    step, links = steps[index], (link for each in steps for link in each.links.values())
    return step.writes_depth or not step.module.attachments or Link(index, DEPTH) in links


def attachment_image(
    scope: Scope, format: Format | TargetFormat, size: Size, use: Use, readers: Readers, is_compared: bool
) -> Image:
    uses = (use, *readers.uses, *(COMPARED if is_compared else ()))
    return Image(scope, format, *size, uses, transient=readers.are_subpasses and not is_compared)
