"""The sampling kernel, sampling/sum.glsl: on the device, and as the coordinates that it reads."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property, partial
from math import cos, radians, sin
from typing import Any, NamedTuple

import numpy as np

from vkbench.gpu.binding.api import Handle
from vkbench.gpu.commands import Commands, Rectangle
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.pipelines import Bindings, Bound, Constants, Target, compute_pipeline, graphics_pipeline
from vkbench.gpu.resources import RGBA32_UINT, Buffer, Image
from vkbench.gpu.transfer import run_and_download
from vkbench.hardware.info import DeviceInfo

GROUP = (16, 8)
# Coordinates are whole multiples of this and stay below 256, so that float32 adds them without rounding: the
# reference then knows every lookup's coordinates, and a fragment's derivatives, exactly.
QUANTUM = 2.0**-16
NO_MASK = 2**32 - 1
THREAD_TAG_ROUNDING = 2.0**-15
"""The share of a sum that is lost when the thread's tag replaces its low byte."""
SUM_BITS = 0xFFFFFF00
# The lookups in one round of the kernel's loop. With fewer on a GPU, the loop's own work can outlast the lookups. A
# software driver would only take longer to compile more.
GPU_ROUND, SOFTWARE_ROUND = 32, 4

Pair = tuple[float, float]


class Mode(IntEnum):
    EXPLICIT_LOD = 0
    EXPLICIT_GRADIENTS = 1
    IMPLICIT = 2


def gradient_mode(stage: str) -> Mode:
    return Mode.IMPLICIT if stage == "fragment" else Mode.EXPLICIT_GRADIENTS


def plain_mode(stage: str) -> Mode:
    """The mode in which shaders of this stage usually sample."""
    return Mode.IMPLICIT if stage == "fragment" else Mode.EXPLICIT_LOD


def lookups_per_round(device: DeviceInfo) -> int:
    return SOFTWARE_ROUND if device.is_software else GPU_ROUND


@dataclass(frozen=True)
class Walk:
    """Each thread's sequence of lookups.

    Lookup k of the thread at (x, y) reads origin + x by_x + y by_y + k step, in normalised coordinates, unless the
    walk `zigzags`.
    """

    origin: Pair
    by_x: Pair
    by_y: Pair
    lod: float = 0.0
    step: Pair = (0.0, 0.0)
    count: int = 1
    pixel_mask: int = NO_MASK
    first_layer: int = 0
    """The layer that the first lookup reads. Each further lookup in a 2D array reads the next layer."""
    third: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    """The origin, by_x, by_y and step of a third coordinate, for the lookups that take one."""
    zigzags: bool = False
    """Whether the shader takes double steps along u and v in turn, as it does in an array and to load from an image."""
    left_out: frozenset[int] = frozenset()
    """The lookups that are made but not added to the sum. `by_fours` chooses them."""

    @cached_property
    def summed(self) -> np.ndarray:
        """The numbers of the lookups that are added to the sum."""
        return np.array([lookup for lookup in range(self.count) if lookup not in self.left_out])

    def by_fours(self, per_round: int) -> list["Walk"]:
        """This walk once for each four lookups of a round, with the others of each whole round left out.

        A long sum would hide one wrong lookup, so the probes see the kernel's loop in these parts.
        """
        in_rounds = range(self.count - self.count % per_round)
        return [
            replace(self, left_out=frozenset(lookup for lookup in in_rounds if lookup % per_round // 4 != four))
            for four in range(per_round // 4)
        ]

    def steps_taken(self, axes: int = 2) -> np.ndarray:
        """How many steps along each axis lead to each summed lookup, as (lookups, axes)."""
        steps = self.summed[:, None].repeat(axes, axis=1)
        if self.zigzags:
            # An odd lookup is one step ahead along u, and one behind along v.
            steps[:, :2] += steps[:, :2] % 2 * (1, -1)
        return steps

    @cached_property
    def vectors(self) -> np.ndarray:
        """The origin, by_x, by_y and step as the device gets them, each with three coordinates."""
        pairs = self.origin, self.by_x, self.by_y, self.step
        exact = np.array([(*pair, third) for pair, third in zip(pairs, self.third, strict=True)])
        return np.trunc(exact / QUANTUM) * QUANTUM

    @property
    def gradients(self) -> np.ndarray:
        return self.vectors[1:3, :2]

    def coordinates(self, columns: np.ndarray, rows: np.ndarray, axes: int = 2) -> np.ndarray:
        """The coordinates of every summed lookup of these threads, as (rows, columns, lookups, axes)."""
        origin, by_x, by_y, step = self.vectors[:, :axes]
        x, y = (columns & self.pixel_mask)[:, None, None], (rows & self.pixel_mask)[:, None, None, None]
        return origin + x * by_x + y * by_y + self.steps_taken(axes) * step

    def thread_tags(self, width: int, height: int) -> np.ndarray:
        rows, columns = np.arange(height, dtype=np.uint32), np.arange(width, dtype=np.uint32)
        return np.uint32(self.count << 22 & NO_MASK) | rows[:, None] << 11 | columns


def sums_of(words: np.ndarray) -> np.ndarray:
    """The float32 sums in the kernel's (..., 4) uint32 output, whose threads' tags are cleared in place."""
    words &= np.uint32(SUM_BITS)
    return words.view(np.float32)


def thread_tags_of(words: np.ndarray) -> np.ndarray:
    return words.astype(np.uint8).view("<u4")[..., 0]


class Program(NamedTuple):
    """A shader that is built on the kernel, with what it reads."""

    shader: str
    """Its name without the stage's suffix."""
    constants: Constants
    bindings: Bindings
    resources: tuple[Any, ...]
    layers: int = 1


def plain_program(
    mode: Mode, image: Image, sampler: Handle, precision: str = "highp", layered: bool = False, scattered: bool = False
) -> Program:
    """Lookups in a 2D image, or in an array if the image has several layers or `layered` asks for one."""
    shader = "sampling/lookups" + ("" if precision == "highp" else f"_{precision}")
    textures = (image.view(), sampler), (image.view("array"), sampler)
    return Program(shader, (mode, layered or image.layers > 1, scattered), ("texture",) * 2, textures, image.layers)


class Kernel:
    """Runs `walks` walks of width x height threads each, into one output where they lie one below another."""

    def __init__(self, scope: Scope, stage: str, width: int, height: int, walks: int = 1) -> None:
        self._scope, self.width, self.height = scope, width, height
        self._layers: dict[Bound, int] = {}
        self._round = lookups_per_round(scope.gpu.info)
        self._target = None
        self.output: Buffer | Image
        if stage == "fragment":
            self.output = Image(scope, RGBA32_UINT, width, height * walks, ("color", "transfer_src", "transfer_dst"))
            self._target = Target(scope, self.output, load="DONT_CARE")
        else:
            self.output = Buffer(scope, width * height * walks * RGBA32_UINT.block_bytes)

    def bind(self, program: Program) -> Bound:
        gpu, (shader, constants, bindings, resources, layers) = self._scope.gpu, program
        constants = (self._round, *constants)
        if self._target:
            pipeline = graphics_pipeline(gpu, self._target, "fullscreen.vert", f"{shader}.frag", bindings, constants)
        else:
            pipeline = compute_pipeline(gpu, f"{shader}.comp", (*bindings, "buffer"), constants)
            resources = (*resources, self.output)
        bound = Bound(self._scope, pipeline, resources)
        self._layers[bound] = layers
        return bound

    def record(self, commands: Commands, walks: Sequence[tuple[Bound, Walk]], part: Rectangle | None = None) -> None:
        """With `part`, a rectangle of whole work groups, only those threads of a single walk are run."""
        left, top, width, height = part or (0, 0, self.width, self.height)
        pushes = [
            self._push(bound, walk, index * self.height, left | top << 16) for index, (bound, walk) in enumerate(walks)
        ]
        if not self._target:
            for (bound, _), push in zip(walks, pushes, strict=True):
                commands.dispatch(bound, width // GROUP[0], height // GROUP[1], push)
            return
        with commands.render(self._target, [bound for bound, _ in walks], area=part):
            for index, ((bound, _), push) in enumerate(zip(walks, pushes, strict=True)):
                commands.viewport((0, index * self.height, self.width, self.height), part)
                commands.bind(bound, push)
                commands.draw(3)

    def _push(self, bound: Bound, walk: Walk, first_row: int, corner: int) -> bytes:
        vectors = walk.vectors.tolist()
        floats = (
            *(each for vector in vectors for each in vector[:2]),
            walk.lod,
            walk.first_layer,
            self._layers[bound] - 1,
        )
        words = walk.count, walk.pixel_mask, first_row, self.width, corner
        weights = [0.0 if first in walk.left_out else 1.0 for first in range(0, GPU_ROUND, 4)]
        return struct.pack("=11f5I12f", *floats, *words, *(vector[2] for vector in vectors), *weights)

    def words(self, data: np.ndarray) -> np.ndarray:
        """The output's bytes as uint32 (walks, height, width, 4)."""
        return data.view(np.uint32).reshape(-1, self.height, self.width, 4)


def look_up(
    gpu: Gpu,
    stage: str,
    sampler: Handle,
    walks: Sequence[tuple[Mode, Image, Walk]],
    size: tuple[int, int],
    precision: str = "highp",
) -> np.ndarray:
    """Runs walks over 2D images or arrays, as `run_walks` does."""
    programs = [(plain_program(mode, image, sampler, precision), walk) for mode, image, walk in walks]
    return run_walks(gpu, stage, programs, size)


def run_walks(gpu: Gpu, stage: str, walks: Sequence[tuple[Program, Walk]], size: tuple[int, int]) -> np.ndarray:
    """Runs walks of this width and height, untimed, and returns the sums as float32 (walks, height, width, 4)."""
    with Scope(gpu) as temporary:
        kernel = Kernel(temporary, stage, *size, len(walks))
        bound = {program: kernel.bind(program) for program in dict.fromkeys(program for program, _ in walks)}
        bound_walks = [(bound[program], walk) for program, walk in walks]
        return sums_of(kernel.words(run_and_download(gpu, [partial(kernel.record, walks=bound_walks)], kernel.output)))


def footprint(length: float, breadth: float, degrees: float, size: tuple[int, int]) -> tuple[Pair, Pair]:
    """Gradients by x and y, of these lengths in texels, with the first at an angle to the u axis."""
    along, across = cos(radians(degrees)), sin(radians(degrees))
    width, height = size
    return (length * along / width, length * across / height), (-breadth * across / width, breadth * along / height)
