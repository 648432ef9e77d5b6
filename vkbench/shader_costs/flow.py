"""`compile` from start to end: the shaders, the GPUs, the machine code and the gate."""

import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from msgspec import structs

from vkbench.catalogue import entries
from vkbench.catalogue.launch import fetch_drivers, native_architecture
from vkbench.errors import HostError, InputError, NoDeviceError, argument
from vkbench.gpu.instance import Instance
from vkbench.gpu.transport.addresses import parse_address
from vkbench.names import UniqueNames
from vkbench.outputs import check_output, stamp, write_file
from vkbench.results.compilation import Compilation, CompiledShader, CompilingGpu, Figure, load_compilation
from vkbench.results.compilation_gate import compare_compilations, parse_limits
from vkbench.results.files import device_slug, slug
from vkbench.shader_costs.driver import Compiler
from vkbench.shader_costs.shaders import Shader, load_shaders
from vkbench.shading.compiling.defines import values_in

NOT_EXECUTED = "Nothing was executed: the device's driver only compiled."
LONGEST_STEM, PROGRESS_SECONDS = 120, 0.1
Progress = Callable[[int, int], None]
"""Is told the rows that are done, and their total."""


@dataclass(frozen=True)
class CompileRequest:
    places: Sequence[Path]
    gpus: Sequence[str] = ()
    device: str | int | None = None
    host: str | None = None
    defines: Mapping[str, Any] = field(default_factory=dict)
    include: Sequence[Path] = ()
    isa: Path | None = None
    force: bool = False
    against: Path | None = None
    limits: Mapping[Figure, str | int | None] = field(default_factory=dict)


class Answer(NamedTuple):
    """What one GPU's driver said."""

    name: str
    gpu: CompilingGpu
    rows: dict[int, tuple[CompiledShader, str]]
    """The row and the machine code of each shader, by its index."""


def compile_shaders(request: CompileRequest, progress: Progress | None = None) -> Compilation:
    limits = parse_limits(request.limits)
    if limits and not request.against:
        raise InputError(f"{argument(f'fail_on_{next(iter(limits))}')} needs {argument('against')}")
    if not request.places:
        raise InputError("give at least one shader, folder or effect")
    base = load_compilation(request.against) if request.against else None
    gpus = _chosen_gpus(request, base)
    defines = {name: values_in(given) for name, given in request.defines.items()}
    shaders, left_out = load_shaders(request.places, defines, request.include)
    if gpus:
        fetch_drivers(gpus)
    answers = _ask_all(request, gpus or [None], shaders, progress)
    made = [answer.rows[index] for index in range(len(shaders)) for answer in answers]
    note = entries.CAVEAT if gpus else NOT_EXECUTED
    if request.isa is not None:
        _save_machine_code(made, request.isa, note, request.force)
    described = {answer.name: answer.gpu for answer in answers}
    compilation = Compilation([row for row, _ in made], described, note, left_out)
    if base:
        compilation.gate = compare_compilations(base, compilation, limits)
    return compilation


def _chosen_gpus(request: CompileRequest, base: Compilation | None) -> list[entries.Entry]:
    """No GPU for a real device. The default is the base's GPUs, or else the whole catalogue."""
    if request.device is not None or request.host is not None:
        if request.gpus:
            raise InputError(f"choose one of {argument('gpu')} and {argument('host' if request.host else 'device')}")
        return []
    in_base = [name for name in base.gpus if name in entries.gpus_by_name()] if base else []
    chosen = entries.find_gpus(request.gpus or in_base) or entries.gpus()
    native_architecture()
    return chosen


def _ask_all(
    request: CompileRequest, gpus: Sequence[entries.Entry | None], shaders: Sequence[Shader], progress: Progress | None
) -> list[Answer]:
    """Each driver has a process of its own, so a thread for each is enough to use all cores."""
    done, cancelled = list[int](), Event()

    def ask(gpu: entries.Entry | None) -> Answer:
        with Instance(parse_address(request.host), gpu=gpu.name if gpu else None) as instance:
            device = instance.select(request.device)
            name, title = (gpu.name, gpu.title) if gpu else (device_slug(device.info.name), device.info.name)
            answer = Answer(name, CompilingGpu(title, device.info.driver), {})
            compiler = Compiler(device, name, request.isa is not None, gpu.driver if gpu else None)
            for index, row, isa in compiler.compile_all(shaders, cancelled):
                answer.rows[index] = row, isa
                done.append(index)
        return answer

    def ask_or_explain(gpu: entries.Entry | None) -> Answer:
        try:
            return ask(gpu)
        except NoDeviceError as error:
            if not gpu or isinstance(error, HostError):
                raise
            rows = (structs.replace(each.row, gpu=gpu.name, status="error", reason=str(error)) for each in shaders)
            return Answer(gpu.name, CompilingGpu(gpu.title, ""), {index: (row, "") for index, row in enumerate(rows)})

    pool = ThreadPoolExecutor((os.cpu_count() or 1) + 1)
    try:
        futures = [pool.submit(ask_or_explain, gpu) for gpu in gpus]
        while wait(futures, PROGRESS_SECONDS).not_done:
            if progress:
                progress(len(done), len(shaders) * len(gpus))
        return [future.result() for future in futures]
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def _save_machine_code(made: Sequence[tuple[CompiledShader, str]], folder: Path, note: str, force: bool) -> None:
    names, files = UniqueNames(str.lower), {}
    for index, (row, isa) in enumerate(made):
        if isa:
            stem = names.claim(index, f"{slug(row.label)[-LONGEST_STEM:].lstrip('.-')}.{row.stage}.{row.gpu}")
            path = folder / f"{stem}.txt"
            check_output(path, "machine code listing", (), force)
            row.isa, files[path] = path.as_posix(), f"; {stamp('machine code listing')}\n; {note}\n{isa}"
    for path, text in files.items():
        write_file(path, text.encode())
