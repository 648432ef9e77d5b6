"""Lays out Python values as C data for the executor: a dict is a struct, a list is an array, None is null.

Vulkan's structs have one layout on every 64-bit little-endian machine, so the bytes suit any target.
"""

import struct
from collections.abc import Callable
from functools import cache
from itertools import count, pairwise
from typing import Any

from vkbench.gpu.binding.calls import Call, CallQueue
from vkbench.gpu.binding.declarations import array_type, declarations, python_values, structure_type

WORD = struct.Struct("<Q")
WORD_BYTES = WORD.size
_handle_numbers = count(1)


class Handle:
    """A Vulkan object or a mapped address. Only the executor knows its value, so it can be used before it exists."""

    __slots__ = ("link", "number")

    def __init__(self, link: CallQueue) -> None:
        self.link, self.number = link, next(_handle_numbers)

    def __del__(self) -> None:
        self.link.released.append(self.number)


class Struct(dict[str, Any]):
    """A struct that names its own type, for a `pNext` chain."""

    def __init__(self, c_name: str, /, **fields: Any) -> None:
        super().__init__(fields)
        self.c_name = c_name


class OutArray:
    """An array for one call to fill. Its handles can be used at once, and anything else waits for the call."""

    def __init__(self, link: CallQueue, c_name: str, count: int = 1, initial: Any = None) -> None:
        """`initial` is what each item holds before the call, or a list with a value for each."""
        self.link, self.c_name = link, c_name
        self.item_type = array_type(c_name).item
        self.size = count * _size_of(self.item_type)
        initial = {} if initial is None and self.item_type.kind == "struct" else initial
        self.initial = [] if initial is None else initial if isinstance(initial, list) else [initial] * count
        self.handles = [Handle(link) for _ in range(count)] if self.item_type.kind == "pointer" else []
        self.fetch: Call | None = None
        self.alter: Callable[[memoryview], Any] = lambda data: data
        """An interceptor may replace this, to change the bytes that the driver wrote."""

    @property
    def data(self) -> memoryview:
        return self.alter(self.fetch.data if self.fetch else memoryview(bytearray(self.size)))

    @property
    def items(self) -> list[Any]:
        return self.handles or python_values(self.c_name, self.data)

    def __getitem__(self, index: int) -> Any:
        return self.items[index]


class Arena:
    """The C data of one request, with the words that the executor has to fill in."""

    def __init__(self) -> None:
        self.data = bytearray(WORD.size)
        self.pointers: list[int] = []
        self.handles: list[tuple[int, int]] = []
        """The word and the number of each handle that the current call uses."""
        self.outputs: list[tuple[int, OutArray]] = []
        """The outputs of the current call, each with its offset."""

    def reserve(self, size: int) -> int:
        start = len(self.data)
        self.data += bytes(size + -size % WORD_BYTES)
        return start

    def add(self, data: bytes | memoryview) -> int:
        """Append bytes and a terminating zero, and return their offset."""
        start = len(self.data)
        self.data += data
        self.data += bytes(WORD_BYTES - len(self.data) % WORD_BYTES)
        return start


Writer = Callable[[Arena, int, Any], None]
"""Writes a value at an offset in an arena."""


@cache
def code_of(c_type: Any) -> str:
    """The `struct` module's letter for a number or a pointer."""
    if c_type.kind in ("void", "pointer", "function", "array"):
        return "v" if c_type.kind == "void" else "Q"
    if c_type.cname in ("float", "double"):
        return c_type.cname[0]
    ffi = declarations()
    letter = {1: "B", 2: "H", 4: "I", 8: "Q"}[ffi.sizeof(c_type)]
    return letter.lower() if int(ffi.cast(c_type, -1)) < 0 else letter


@cache
def writer_for(c_type: Any) -> Writer:
    if c_type.kind in ("struct", "union"):
        return _struct_writer(c_type)
    if c_type.kind == "array":
        return lambda arena, at, items: _write_items(arena, at, c_type.item, items)
    if not _is_number(c_type):
        return _pointer_writer(c_type)
    pack_into = struct.Struct(code_of(c_type)).pack_into
    return lambda arena, at, value: pack_into(arena.data, at, value)


def _is_number(c_type: Any) -> bool:
    """A uint64_t is written like a pointer, since `objectHandle` takes a handle."""
    return c_type.kind in ("primitive", "enum") and c_type.cname != "uint64_t"


@cache
def _size_of(c_type: Any) -> int:
    return declarations().sizeof(c_type)


@cache
def _item_layout(item_type: Any) -> tuple[Writer, int]:
    return writer_for(item_type), _size_of(item_type)


def _write_items(arena: Arena, at: int, item_type: Any, items: list[Any]) -> None:
    write, size = _item_layout(item_type)
    for item in items:
        if item is not None:
            write(arena, at, item)
        at += size


def _struct_writer(c_type: Any) -> Writer:
    """A writer that also sets `sType`, and the count before each array that is given as a list."""
    numbers = {
        name: (field.offset, struct.Struct(code_of(field.type)).pack_into)
        for name, field in c_type.fields
        if _is_number(field.type)
    }
    others = {name: (field.offset, writer_for(field.type)) for name, field in c_type.fields if name not in numbers}
    counts = {name: before for (before, _), (name, _) in pairwise(c_type.fields) if before.endswith("Count")}
    s_type = structure_type(c_type) if "sType" in numbers else 0

    def write_struct(arena: Arena, at: int, values: dict[str, Any]) -> None:
        data = arena.data
        if s_type:
            WORD.pack_into(data, at, s_type)
        for name, value in values.items():
            if value is None:
                continue
            if name in numbers:
                offset, pack_into = numbers[name]
                pack_into(data, at + offset, value)
                continue
            offset, write = others[name]
            write(arena, at + offset, value)
            if type(value) is list and name in counts and counts[name] not in values:
                offset, pack_into = numbers[counts[name]]
                pack_into(data, at + offset, len(value))

    return write_struct


def _pointer_writer(c_type: Any) -> Writer:
    def write_pointer(arena: Arena, at: int, value: Any) -> None:
        kind = type(value)
        if kind is Handle:
            arena.handles.append((at // WORD_BYTES, value.number))
            return
        if kind is int:
            WORD.pack_into(arena.data, at, value)
            return
        if kind is dict or kind is Struct:
            write, size = _item_layout(c_type.item if kind is dict else array_type(value.c_name).item)
            start = arena.reserve(size)
            write(arena, start, value)
        elif isinstance(value, (bytes, str)):
            start = arena.add(value.encode() if isinstance(value, str) else value)
        elif kind is OutArray:
            start = arena.reserve(value.size)
            if value.initial:
                _write_items(arena, start, value.item_type, value.initial)
            arena.outputs.append((start, value))
        elif value:
            start = arena.reserve(len(value) * _size_of(c_type.item))
            _write_items(arena, start, c_type.item, value)
        else:
            return
        WORD.pack_into(arena.data, at, start)
        arena.pointers.append(at // WORD_BYTES)

    return write_pointer


class Prototype:
    """A command's C type: its signature for the executor, and how its arguments are laid out."""

    def __init__(self, name: str) -> None:
        c_type = declarations().typeof(f"PFN_{name}")
        self.name, self.types = name, c_type.args
        codes = "".join(map(code_of, self.types))
        self.signature = code_of(c_type.result) + codes
        self._layout = struct.Struct(codes + "0Q")
        offsets = [struct.calcsize(codes[: index + 1]) - struct.calcsize(code) for index, code in enumerate(codes)]
        self._pointers = [
            (index, offsets[index], writer_for(c_type))
            for index, c_type in enumerate(self.types)
            if c_type.kind in ("pointer", "function", "array")
        ]

    def pack(self, arena: Arena, arguments: tuple[Any, ...]) -> int:
        """The numbers are packed in one step, and handles are noted here, since most calls have nothing else."""
        start, numbers, handles, others = len(arena.data), list(arguments), [], []
        for index, offset, write in self._pointers:
            value, numbers[index] = numbers[index], 0
            if type(value) is Handle:
                handles.append(((start + offset) // WORD_BYTES, value.number))
            elif value is not None:
                others.append((write, start + offset, value))
        arena.data += self._layout.pack(*numbers)
        arena.handles, arena.outputs = handles, []
        for write, at, value in others:
            write(arena, at, value)
        return start


def packed(c_name: str, **fields: Any) -> bytes:
    """A struct with no pointer or handle as bytes, which any number of calls can take without packing it again."""
    arena, c_type = Arena(), array_type(c_name).item
    start = arena.reserve(_size_of(c_type))
    writer_for(c_type)(arena, start, fields)
    return bytes(arena.data[start:])
