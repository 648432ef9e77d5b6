"""What a SPIR-V module needs from a pipeline: its resources, uniforms, inputs, outputs and capabilities."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from vkbench.gpu.pipelines import Binding
from vkbench.gpu.resources import ViewShape

SAMPLED = ("texture", "sampled image")
PICTURED = (*SAMPLED, "image", "input")
TEXEL_BUFFERS = ("texel buffer", "storage texel buffer")
BUFFERS = ("buffer", *TEXEL_BUFFERS)


class Field(NamedTuple):
    """A scalar, a vector, a matrix or an array of them, in a block."""

    name: str
    """The names of the members that lead to it, joined by dots."""
    dtype: np.dtype
    offsets: np.ndarray
    """The byte offset of each number. Arrays come first, and a matrix's shape is (columns, rows) in every language."""
    is_matrix: bool = False
    ranks: tuple[int, ...] = (0,)
    """How many array indices follow each part of the name."""
    limits_loop: bool = False
    """Whether the number of a loop's turns may depend on it."""
    is_index: bool = False
    """Whether an array's index depends on it."""
    holds_float_bits: bool = False
    list_end: int | None = None
    """The value that ends a loop which follows it as an index, as in a linked list."""


@dataclass
class Block:
    fields: list[Field] = field(default_factory=list)
    elements: list[Field] = field(default_factory=list)
    """The fields of the first element of the array without a size, if the block ends in one."""
    start: int = 0
    stride: int = 0
    length_limits_loop: bool = False

    def size(self, elements: int = 0) -> int:
        ends = [int(each.offsets.max()) + each.dtype.itemsize for each in self.fields]
        return -(-max([*ends, self.start + self.stride * elements, 4]) // 4) * 4


@dataclass
class Resource:
    names: list[str]
    """The name of the variable, and of a block's type and of its array without a size. The first is shown."""
    binding: Binding | None
    """The kind of descriptor, or None for push constants."""
    count: int = 1
    block: Block = field(default_factory=Block)
    shape: ViewShape = "2d"
    kind: str = "f"
    """numpy's letter for an image's numbers: f, i or u."""
    image_format: int = 0
    is_multisampled: bool = False
    compares_depth: bool = False
    """Whether the texture or the sampler takes part in a lookup with a depth to compare."""
    is_fetched: bool = False
    """Whether the texture is read by whole coordinates."""
    textures: tuple[str, ...] = ()
    """The names of the textures that a separate sampler is combined with."""
    has_atomics: bool = False
    is_read: bool = False
    is_written: bool = False

    @property
    def name(self) -> str:
        return self.names[0]


class Numbers(NamedTuple):
    """The type of a scalar or a vector."""

    dtype: np.dtype
    size: int


class Repeated(NamedTuple):
    """The type of an array, or of a matrix as its columns."""

    element: "Type"
    length: int
    is_matrix: bool = False


class Members(NamedTuple):
    """The type of a struct or a block."""

    types: tuple["Type", ...]
    is_block: bool
    locations: tuple[int | None, ...]


Type = Numbers | Repeated | Members


class Varying(NamedTuple):
    """A scalar or a vector among a stage's inputs or outputs."""

    name: str
    location: int
    numbers: Numbers
    path: tuple[int, ...]
    """The indices that lead to it from its variable."""
    column: int | None = None
    """Which column of a matrix it is."""


class Variable(NamedTuple):
    """One of a stage's inputs or outputs, other than the built-in ones."""

    name: str
    """What OpenGL links it by: the name of its block, or else its own."""
    type: Type
    location: int | None
    component: int
    varyings: tuple[Varying, ...]
    location_word: int | None
    """The index of the word in the module that holds its location."""


class Attachment(NamedTuple):
    """What a fragment shader writes at one location."""

    location: int
    variable: str
    kind: str
    """numpy's letter for the numbers: f, i or u."""
    channels: tuple[int, ...]
    """The channels that some instruction may write. Any other would hold whatever the driver left in a register."""

    @property
    def name(self) -> str:
        return f"output {self.location}" if self.location else "frame"


class Constant(NamedTuple):
    number: int
    default: np.generic


@dataclass
class Module:
    code: bytes
    """The module with its descriptors renumbered: all are in set 0, in the order of `resources`."""
    version: tuple[int, int]
    stage: str
    entry_point: str
    capabilities: set[int]
    extensions: set[str]
    resources: list[Resource]
    push_constants: Resource | None
    constants: dict[str, Constant]
    local_size: list[int]
    shared_bytes: int
    inputs: list[Variable]
    outputs: list[Variable]
    attachments: list[Attachment]
    has_second_blend_source: bool
    may_check_bounds: bool
    """Whether any comparison depends on a uniform or on an array's length."""
    built_ins: set[int]

    @property
    def bindings(self) -> tuple[tuple[Binding, int], ...]:
        return tuple((each.binding, each.count) for each in self.resources if each.binding)

    @property
    def varyings(self) -> list[Varying]:
        """The scalars and vectors of the inputs."""
        return [varying for variable in self.inputs for varying in variable.varyings]
