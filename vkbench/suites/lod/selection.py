"""Choosing each instance's level of detail and fade, culling it, and grouping what is left by level."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from vkbench.jit import kernel
from vkbench.suites.lod.scene import FADE_WIDTH, INSTANCE_BITS, MOST_LEVELS, FieldView, Mesh
from vkbench.texture.strips import map_strips

# SPIR-V: sums and products are correctly rounded, a quotient is within 2.5 ULP and a square root within 4.5. That puts
# the shader's distance, and each side of its plane test, within 16 ULP of the terms' sizes.
SHADER_ROUNDING = 16 * 2.0**-23
# Vulkan, "Precision of GLSL.std.450 Instructions": the absolute error of sin between -pi and pi.
SINE_ERROR = 2.0**-11
EXACT = (0.0, 0.0, 0.0, 0.0)
FULL_FADE = 127
LISTED = 1 << 15
INSTANCE_MASK = (1 << INSTANCE_BITS) - 1

Slack = tuple[float, float, float, float]
"""Errors in the distance, in the sine, and in the plane tests of the first level and of the second."""


class Technique(NamedTuple):
    culls: bool
    selects: bool
    fades: bool


TECHNIQUES = {
    "level-0": Technique(False, False, False),
    "cull": Technique(True, False, False),
    "cull-lod": Technique(True, True, False),
    "cross-fade": Technique(True, True, True),
}


class Groups(NamedTuple):
    entries: np.ndarray
    """The uint32 entries, level 0's first. Each holds an instance, with its fade byte in the bits above."""
    counts: np.ndarray
    """The number of entries at each level."""

    @property
    def levels(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.counts), dtype=np.uint8), self.counts)


@kernel(error_model="numpy")
def fade_byte(share: float) -> int:
    """A share of the pixels, from 0 to 1, as 1 to 127. It is never 0, which means no fade."""
    return min(max(int((1 + share) * FULL_FADE + 0.5) - FULL_FADE, 1), FULL_FADE)


@kernel(error_model="numpy")
def _in_view(planes: Any, boxes: Any, level: int, x: float, y: float, z: float, size: float, slack: float) -> bool:
    margin = slack * (abs(x) + abs(y) + abs(z) + 2 * size)
    x, y, z = x + size * boxes[level, 0, 0], y + size * boxes[level, 0, 1], z + size * boxes[level, 0, 2]
    for plane in range(len(planes)):
        a, b, c, d = planes[plane, 0], planes[plane, 1], planes[plane, 2], planes[plane, 3]
        extent = size * (abs(a) * boxes[level, 1, 0] + abs(b) * boxes[level, 1, 1] + abs(c) * boxes[level, 1, 2])
        if a * x + b * y + c * z + d + extent + margin + slack * abs(d) <= 0:
            return False
    return True


@kernel(error_model="numpy")
def _choose(instances: Any, tables: Any, flags: Any, slack: Any, choices: Any) -> None:
    reaches, boxes, planes, eye = tables
    orthographic, culls, selects, fades = flags
    levels = len(reaches)
    for index in range(len(instances)):
        x, y, z = np.float64(instances[index, 0]), np.float64(instances[index, 1]), np.float64(instances[index, 2])
        size = np.float64(instances[index, 3])
        level = fade = 0
        if selects:
            distance = eye[3] * (1 + slack[0])
            if not orthographic:
                distance *= np.sqrt((x - eye[0]) ** 2 + (y - eye[1]) ** 2 + (z - eye[2]) ** 2)
            if distance > size * reaches[levels - 1]:
                continue
            while distance > size * reaches[level]:
                level += 1
            remaining = reaches[level] - distance / size
            fade_range = FADE_WIDTH * (reaches[level] - (reaches[level - 1] if level else 0.0))
            if fades and remaining < fade_range:
                fade = fade_byte(max(np.sin(np.pi / 2 * remaining / fade_range) + slack[1], 0.0))
        if not culls or _in_view(planes, boxes, level, x, y, z, size, slack[2]):
            choices[index, level & 1] = LISTED | level << 8 | fade
        level += 1
        if fade and level < levels and _in_view(planes, boxes, level, x, y, z, size, slack[3]):
            choices[index, level & 1] = LISTED | level << 8 | -fade & 0xFF


def choose(
    instances: np.ndarray, mesh: Mesh, view: FieldView, technique: Technique, slack: Slack = EXACT
) -> np.ndarray:
    """Each instance's even and odd level, as uint16 (instances, 2): 0, or LISTED with the level and the fade byte."""
    choices = np.zeros((len(instances), 2), np.uint16)
    tables = tuple(table.astype(np.float64) for table in (mesh.reaches, mesh.boxes, view.planes, view.eye_and_scale))
    flags = (view.orthographic, *technique)
    map_strips(lambda part: _choose(instances[part], tables, flags, slack, choices[part]), len(instances), 1)
    return choices


@kernel(error_model="numpy")
def _group(choices: Any, entries: Any, counts: Any) -> None:
    for choice in choices:
        if choice:
            counts[choice >> 8 & MOST_LEVELS - 1] += 1
    cursors = np.zeros(MOST_LEVELS, np.int64)
    for level in range(1, MOST_LEVELS):
        cursors[level] = cursors[level - 1] + counts[level - 1]
    for index, choice in enumerate(choices):
        if choice:
            level = choice >> 8 & MOST_LEVELS - 1
            entries[cursors[level]] = index >> 1 | (choice & 0xFF) << INSTANCE_BITS
            cursors[level] += 1


def grouped(choices: np.ndarray) -> Groups:
    groups = Groups(np.empty(np.count_nonzero(choices), np.uint32), np.zeros(MOST_LEVELS, np.int64))
    _group(choices.ravel(), *groups)
    return groups


def ungrouped(groups: Groups, instances: int) -> np.ndarray:
    """The inverse of `grouped`, for entries that name no instance past the last. Repeats collapse."""
    choices, levels = np.zeros((instances, 2), np.uint16), groups.levels.astype(np.uint16)
    choices[groups.entries & INSTANCE_MASK, levels & 1] = LISTED | levels << 8 | groups.entries >> INSTANCE_BITS
    return choices


def within_rounding(
    choices: np.ndarray, instances: np.ndarray, mesh: Mesh, view: FieldView, technique: Technique
) -> np.ndarray:
    """Whether a conforming shader could make each instance's choices."""
    legal = np.zeros(len(instances), bool)
    for outcome in legal_outcomes(instances, mesh, view, technique):
        legal |= (outcome.view(np.uint32) == choices.view(np.uint32))[:, 0]
    return legal


def legal_outcomes(instances: np.ndarray, mesh: Mesh, view: FieldView, technique: Technique) -> Iterator[np.ndarray]:
    """The choices at the ends of each error's range. No error spans two thresholds, so these are all the outcomes."""
    for distance, sine, first, second in product((-1, 1), repeat=4):
        slack = distance * SHADER_ROUNDING, sine * SINE_ERROR, first * SHADER_ROUNDING, second * SHADER_ROUNDING
        yield choose(instances, mesh, view, technique, slack)


def describe(choice: np.ndarray) -> str:
    """One instance's pair of choices, in words."""
    listed = sorted(int(each) for each in choice if each)
    fades = np.array(listed, np.uint16).astype(np.int8).tolist()
    words = [f"level {each >> 8 & MOST_LEVELS - 1} with fade {fade}" for each, fade in zip(listed, fades, strict=True)]
    return " and ".join(words) or "no entry"
