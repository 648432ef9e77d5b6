"""Has one device's driver compile shaders. A shader on which it crashes costs only its own row."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress

from msgspec import structs

from vkbench.catalogue.entries import Driver
from vkbench.errors import CaseError, DeviceError, InputError, UnsupportedError
from vkbench.gpu.binding.api import vk
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.instance import PhysicalDevice
from vkbench.gpu.measure.executables import Executable, capture_flags, read_executables
from vkbench.gpu.needs import Need
from vkbench.gpu.pipelines import Spirv
from vkbench.results.compilation import CompiledShader
from vkbench.results.compiler_costs import costs_of
from vkbench.shader_costs.pipeline import create_pipeline
from vkbench.shader_costs.shaders import Shader
from vkbench.shading.capabilities import require_support
from vkbench.shading.spirv_needs import PREREQUISITES, UNDECLARED_NEEDS, needs_of

STATISTICS_EXTENSION = "VK_KHR_pipeline_executable_properties"
# A large shader can take a compiler this long, above all under qemu.
HANG_SECONDS = 120


def compile_on(
    device: PhysicalDevice, name: str, shaders: Sequence[Shader], with_isa: bool, driver: Driver | None
) -> Iterator[tuple[int, CompiledShader, str]]:
    """The index, the row and the machine code of each shader. `driver` is None for a real device.

    A device has only the features that its shaders need, so that no shader's figures depend on the others.
    """
    by_needs: dict[frozenset[Need], list[int]] = {}
    for index, shader in enumerate(shaders):
        if shader.module:
            by_needs.setdefault(frozenset(needs_of(shader.module)), []).append(index)
        else:
            yield index, structs.replace(shader.row, gpu=name), ""
    for needs, indices in by_needs.items():
        with ExitStack() as opened:
            gpu = None
            for index in indices:
                row, isa = structs.replace(shaders[index].row, gpu=name), ""
                try:
                    if not gpu or gpu.link.failure:
                        opened.close()
                        gpu = opened.enter_context(Gpu(device, _if_all_are_met(needs, device)))
                        gpu.link.hang_seconds = HANG_SECONDS
                    row, isa = _compile(gpu, shaders[index], row, with_isa)
                    if with_isa and driver and driver.listing:
                        opened.close()
                        isa = _printed_machine_code(device, driver, shaders[index])
                except UnsupportedError as error:
                    row.status, row.reason = "unsupported", str(error)
                except (DeviceError, CaseError, InputError) as error:
                    row.status, row.reason = "error", str(error)
                yield index, row, isa


def _printed_machine_code(device: PhysicalDevice, driver: Driver, shader: Shader) -> str:
    """Compile the shader again, in a process of its own, since what a driver prints is whole only when that ends."""
    assert shader.module
    with suppress(DeviceError):
        device.instance.start(dict(driver.listing_variables), keep_log=True)
        with Gpu(device, _if_all_are_met(frozenset(needs_of(shader.module)), device)) as gpu:
            gpu.link.hang_seconds = HANG_SECONDS
            _compile(gpu, shader, shader.row, False)
    link, (part, code) = device.instance.link, driver.listing
    link.close()
    parts = re.findall(part.replace("STAGE", shader.module.stage.upper()), link.log)
    return "".join(f"{line}\n" for each in parts[-1:] for line in re.findall(code, each))


def _if_all_are_met(needs: frozenset[Need], device: PhysicalDevice) -> list[Need]:
    device.revive()
    if STATISTICS_EXTENSION not in device.info.extensions:
        raise UnsupportedError(f"the device lacks {STATISTICS_EXTENSION}, so its compiler gives no statistics")
    if lacking := [need for need in needs if not need.is_met_by(device)]:
        implied = {each for need in lacking for each in PREREQUISITES.get(need.feature, ())}
        names = sorted({need.feature or need.extension for need in lacking if need not in implied})
        raise UnsupportedError(f"the device lacks {', '.join(names)}")
    return [*UNDECLARED_NEEDS, Need("dualSrcBlend"), *needs]


def _compile(gpu: Gpu, shader: Shader, row: CompiledShader, with_isa: bool) -> tuple[CompiledShader, str]:
    module = shader.module
    assert module
    require_support(gpu, module)
    constants = tuple(
        (module.constants[name].number, (value.astype("u4") if value.dtype == bool else value).tobytes())
        for name, value in shader.constants.items()
    )
    push_bytes = module.push_constants.block.size() if module.push_constants else 0
    spirv = Spirv(row.label, module.code, module.entry_point, constants, push_bytes)
    with Scope(gpu) as scope:
        pipeline = create_pipeline(scope, module, spirv, shader.formats, capture_flags(with_isa))
        executables = read_executables(gpu, pipeline, with_isa, getattr(vk, f"SHADER_STAGE_{module.stage.upper()}_BIT"))
    gpu.link.wait()
    if not any(each.statistics for each in executables):
        return structs.replace(row, reason="the driver gave no statistics, as for a shader that does nothing"), ""
    costs = costs_of({each.name: each.statistics for each in executables})
    isa = "\n".join(f"; {each.name}\n{each.assembly}" for each in executables if each.assembly)
    return structs.replace(row, **structs.asdict(costs), statistics=_statistics(executables)), isa


def _statistics(executables: Sequence[Executable]) -> dict[str, float]:
    first, *others = executables
    return first.statistics | {
        f"{each.name}: {name}": value for each in others for name, value in each.statistics.items()
    }
