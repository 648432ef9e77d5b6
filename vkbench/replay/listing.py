"""A tape's calls for people to read, under the names of the specification."""

import json
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from vkbench.gpu.binding.packing import OutArray
from vkbench.gpu.state import PLUMBING, plain
from vkbench.replay.tape import POINTER, WRITE, Step, Tape

PARTS = {"Sampler": "samplers", "Image": "images", "Pipeline": "pipelines"}


def data_file(step: Step) -> tuple[str, bytes] | None:
    """The name and content of the file that holds a step's texels, other data or shader."""
    if step.name in (WRITE, POINTER):
        return f"{sha256(step.arguments[1]).hexdigest()[:12]}.bin", step.arguments[1]
    if step.name == "vkCreateShaderModule":
        return f"{sha256(step.arguments[1]['pCode']).hexdigest()[:12]}.spv", step.arguments[1]["pCode"]
    return None


def _arguments(tape: Tape, step: Step) -> list[Any]:
    assert step.prototype
    pairs = zip(step.arguments, step.prototype.types, strict=True)
    return [
        plain(value, c_type, lambda handle: tape.label(handle.number))
        for value, c_type in pairs
        if not isinstance(value, OutArray)
    ]


def line(tape: Tape, step: Step) -> str:
    file = data_file(step)
    if step.name == POINTER and file:
        return f"{tape.label(step.creates[0])} = byte {step.arguments[0]} of {file[0]}"
    target = tape.label(step.uses[0])
    if step.name == WRITE and file:
        return f"write {file[0]} into {target}, at byte {step.arguments[0]}"
    if not step.prototype:
        return f"read {step.arguments[0]} bytes from {target}"
    arguments = [target, file[0]] if file else _arguments(tape, step)
    text = f"{step.name}({json.dumps(arguments)[1:-1]})"
    return f"{', '.join(map(tape.label, step.creates))} = {text}" if step.creates else text


def described_work(tape: Tape, steps: Sequence[Step]) -> dict[str, Any]:
    """The samplers, images, pipelines, push constants and shaders of some steps. A shader is given as its hash."""
    work: dict[str, Any] = {part: {} for part in PARTS.values()}
    work |= {"shaders": [], "push constants": []}
    pipeline = ""
    for step in steps:
        for number in step.creates:
            name = tape.names.get(number, "")
            if tape.kinds[number] in PARTS and not name.startswith(PLUMBING):
                (info,) = _arguments(tape, step)[3] if tape.kinds[number] == "Pipeline" else _arguments(tape, step)[1:2]
                work[PARTS[tape.kinds[number]]][f"{tape.label(number)}: {name}"] = info
                files = filter(None, (data_file(tape.creators[used]) for used in step.uses))
                work["shaders"] += [sha256(code).hexdigest() for _, code in files]
        if step.name == "vkCmdBindPipeline":
            pipeline = tape.names.get(step.uses[1], "")
        elif step.name == "vkCmdPushConstants" and not pipeline.startswith(PLUMBING):
            work["push constants"].append(_arguments(tape, step)[-1])
    work["push constants"] = list(dict.fromkeys(work["push constants"]))
    return work
