"""The data files of a replay: the steps for the player, the criteria for the judge, and a listing to read."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any

from vkbench.gpu.binding.packing import WORD, Arena
from vkbench.hardware.info import DeviceInfo
from vkbench.kit.checks import Check
from vkbench.replay.listing import data_file, described_work, line
from vkbench.replay.locating import Locator, NotInReadsError
from vkbench.replay.slicing import LAYOUT_QUERY, Dependencies
from vkbench.replay.standalone.judge import judge
from vkbench.replay.tape import POINTER, READ, WRITE, Step, Tape

CALLS, LISTING, WORK = "calls.json", "calls.txt", "work.json"
Files = dict[str, bytes]


def recording_of(
    tape: Tape,
    device: DeviceInfo,
    memory_types: Sequence[int],
    case_id: str,
    checks: Mapping[str, Check],
    is_whole: bool = False,
) -> Files:
    """The files that replay these checks, or with no check, every call. `is_whole` keeps every call anyway."""
    locator, dependencies = Locator(tape), Dependencies(tape)
    criteria = {name: found for name, check in checks.items() if (found := _criteria(check, locator))}
    reads = locator.used if criteria or not checks else tape.reads
    steps = dependencies.needed_by(reads) if criteria and not is_whole else tape.steps
    steps = [step for step in steps if step.name != READ or step in reads]
    encoder = _Encoder(tape, memory_types, reads)
    identity = {"name": device.name, "vendor_id": device.vendor_id, "device_id": device.device_id}
    physical_device = next(step for step in steps if step.name == "vkCreateDevice").uses[0]
    output = b"".join(locator.data[read].tobytes() for read in reads)
    # A check of something else, such as a driver's answer to a query, may be fixed with the output unchanged.
    shows_the_fault = any(check.failure and check.confirms_output for check in checks.values())
    calls = {
        "case": case_id,
        "device": f"{device.name}, {device.driver}",
        "error": not checks,
        "checks": criteria,
        "unjudged": [name for name in checks if name not in criteria],
        "failing_sha256": sha256(output).hexdigest() if shows_the_fault else "",
        "steps": [_operation("vkCreateInstance", "open_device", physical_device, identity), *map(encoder.step, steps)],
    }
    work = set().union(*map(dependencies.work_behind, reads)) if criteria else set(steps)
    return encoder.files | {
        CALLS: json.dumps(calls).encode(),
        LISTING: "".join(f"{line(tape, step)}\n" for step in steps).encode(),
        WORK: json.dumps(described_work(tape, [step for step in steps if step in work])).encode(),
    }


def _criteria(check: Check, locator: Locator) -> list[dict[str, Any]]:
    """The check's criteria, if they can be found in the reads and give the verdict that the check gave."""
    before = len(locator.used)
    with suppress(NotInReadsError):
        criteria = [each for criterion in check.criteria() for each in locator.encoded(criterion)]
        if judge(criteria, [locator.data[read].tobytes() for read in locator.used]).passed == (not check.failure):
            return criteria
    del locator.used[before:]
    return []


def _operation(name: str, operation: str, *arguments: object) -> dict[str, Any]:
    return {"name": name, "arena": "", "pointers": [], "calls": [(operation, "", *arguments)]}


class _Encoder:
    def __init__(self, tape: Tape, memory_types: Sequence[int], reads: list[Step]) -> None:
        self._tape, self._memory_types, self._reads = tape, memory_types, reads
        self._resources = {step.uses[2]: step.uses[1] for step in tape.steps if step.name.startswith("vkBind")}
        self.files: Files = {}

    def step(self, step: Step) -> dict[str, Any]:
        if file := data_file(step):
            name, self.files[file[0]] = file
            if step.name == WRITE:
                return _operation("a write to mapped memory", "write_file", *step.uses, step.arguments[0], name)
            if step.name == POINTER:
                return _operation("loading data", "point_into_file", *step.creates, step.arguments[0], name)
            return _operation(step.name, "load_shader", *step.creates, *step.uses, name)
        if step.name == READ:
            place = self._reads.index(step)
            return _operation("a read of mapped memory", "keep_read", *step.uses, *step.arguments, place)
        if step.name == "vkAllocateMemory" and (resource := self._resources.get(step.creates[0])):
            # Another build of the driver may need another size or memory type.
            request, kind = step.arguments[1], self._tape.kinds[resource]
            recorded = request["allocationSize"], self._memory_types[request["memoryTypeIndex"]]
            return _operation(step.name, "allocate", *step.creates, step.uses[0], kind, resource, *recorded)
        if step.name == LAYOUT_QUERY:
            layout, level = step.arguments[3][0], step.arguments[2]["mipLevel"]
            return _operation(step.name, "require_layout", *step.uses, level, [layout["offset"], layout["rowPitch"]])
        assert step.prototype
        arena = Arena()
        start = step.prototype.pack(arena, step.arguments)
        calls: list[tuple[Any, ...]] = [(step.name, step.prototype.signature, start, arena.handles, [*step.tolerated])]
        for offset, output in arena.outputs:
            calls += [("keep", "", each.number, offset + at * WORD.size) for at, each in enumerate(output.handles)]
        return {"name": step.name, "arena": b64encode(arena.data).decode(), "pointers": arena.pointers, "calls": calls}
