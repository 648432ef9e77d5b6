"""The calls that passed through a link, each with the objects that it uses and creates."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from vkbench.gpu.binding.calls import Call
from vkbench.gpu.binding.packing import Arena, Prototype
from vkbench.gpu.transport.link import DEBUG_NAME_COMMANDS

READ, WRITE, POINTER = "read", "write", "pointer"


@dataclass(eq=False)
class Step:
    """A Vulkan command, a read or a write of mapped memory, or the making of a pointer to data on the host."""

    name: str
    uses: list[int]
    """The numbers of the handles among the arguments, in their order."""
    arguments: tuple[Any, ...]
    creates: list[int] = field(default_factory=list)
    prototype: Prototype | None = None
    tolerated: Collection[int] = ()
    call: Call | None = None


class Tape:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.creators: dict[int, Step] = {}
        self.kinds: dict[int, str] = {}
        """The kind of each object that was created, such as Image."""
        self.names: dict[int, str] = {}
        self._counts: Counter[str] = Counter()
        self._labels: dict[int, str] = {}
        self._stored: dict[int, bytes] = {}

    def command(self, prototype: Prototype, arguments: tuple[Any, ...], tolerated: Collection[int]) -> None:
        if prototype.name in DEBUG_NAME_COMMANDS:
            self._note_name(arguments[-1])
            return
        arena = Arena()
        prototype.pack(arena, arguments)
        step = Step(prototype.name, [number for _, number in arena.handles], arguments, [], prototype, tolerated)
        self._add(step, {each.number: _kind(output.c_name) for _, output in arena.outputs for each in output.handles})

    def _note_name(self, info: object) -> None:
        if isinstance(info, Mapping) and "pObjectName" in info:
            self.names[info["objectHandle"].number] = info["pObjectName"]

    def operation(self, call: Call, arguments: tuple[Any, ...], arena: Arena) -> None:
        """Note the executor's operations that move data. The others only observe."""
        match call.name, arguments:
            case "store", (stored, at, size):
                self._stored[stored] = bytes(arena.data[at : at + size])
            case "write", (address, offset, at, size):
                self.steps.append(Step(WRITE, [address], (offset, bytes(arena.data[at : at + size]))))
            case "write_stored", (address, offset, stored):
                self.steps.append(Step(WRITE, [address], (offset, self._stored[stored])))
            case "address_of", (address, stored, offset):
                self._add(Step(POINTER, [], (offset, self._stored[stored])), {address: "HostPointer"})
            case "read", (address, size):
                self.steps.append(Step(READ, [address], (size,), call=call))

    def _add(self, step: Step, created: dict[int, str]) -> None:
        step.creates = list(created)
        self.steps.append(step)
        self.creators |= dict.fromkeys(created, step)
        self.kinds |= created
        for number, kind in created.items():
            self._counts[kind] += 1
            self._labels[number] = f"{kind} {self._counts[kind]}"

    @property
    def reads(self) -> list[Step]:
        """The reads that were answered."""
        return [step for step in self.steps if step.call and step.call.is_done]

    def label(self, number: int) -> str:
        """An object's kind, with its place among those of that kind."""
        return self._labels.get(number, "the physical device")


def _kind(c_name: str) -> str:
    name = c_name.removeprefix("struct ").removesuffix("_T *")
    return name.removeprefix("Vk") if name.startswith("Vk") else "Mapping"
