"""Has one device's driver compile shaders. A shader on which it crashes costs only its own row."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from threading import Event

from msgspec import structs

from vkbench.catalogue.entries import Driver
from vkbench.errors import DeviceError, UnsupportedError
from vkbench.gpu.binding.api import vk
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.instance import PhysicalDevice
from vkbench.gpu.measure.executables import Executable, capture_flags, read_executables
from vkbench.gpu.needs import Need
from vkbench.results.compilation import CompiledShader
from vkbench.results.compiler_costs import costs_of
from vkbench.shader_costs.pipeline import create_pipeline
from vkbench.shader_costs.shaders import Shader
from vkbench.shading.capabilities import require_support
from vkbench.shading.spirv_needs import PREREQUISITES, UNDECLARED_NEEDS

STATISTICS_EXTENSION = "VK_KHR_pipeline_executable_properties"
# A large shader can take a compiler this long, above all under qemu.
HANG_SECONDS = 120


class Compiler:
    """A device gets only the features that a shader needs, so that no shader's figures depend on the others."""

    def __init__(self, device: PhysicalDevice, name: str, with_isa: bool, driver: Driver | None) -> None:
        """`driver` is None for a real device."""
        self._device, self._name, self._with_isa, self._driver = device, name, with_isa, driver
        self._gpu: Gpu | None = None
        self._needs: frozenset[Need] = frozenset()

    def compile_all(self, shaders: Sequence[Shader], cancelled: Event) -> Iterator[tuple[int, CompiledShader, str]]:
        """The index, the row and the machine code of each shader. Those with the same needs share a device."""
        for index, shader in sorted(enumerate(shaders), key=lambda each: sorted(each[1].needs)):
            if not cancelled.is_set():
                yield index, *self._row(shader)
        self._close()

    def _row(self, shader: Shader) -> tuple[CompiledShader, str]:
        row = structs.replace(shader.row, gpu=self._name)
        if not shader.module:
            return row, ""
        try:
            try:
                executables = self._executables(shader)
            except DeviceError:
                # A shim's heap fills up after some hundred shaders, so only a failure in a new process counts.
                executables = self._executables(shader)
        except UnsupportedError as error:
            return structs.replace(row, status="unsupported", reason=str(error)), ""
        except DeviceError as error:
            return structs.replace(row, status="error", reason=str(error)), ""
        if not any(each.statistics for each in executables):
            return structs.replace(row, reason="the driver gave no statistics, as for a shader that does nothing"), ""
        costs = costs_of({each.name: each.statistics for each in executables})
        isa = "\n".join(f"; {each.name}\n{each.assembly}" for each in executables if each.assembly)
        if self._with_isa and self._driver and self._driver.listing:
            isa = self._printed_machine_code(shader, self._driver)
        return structs.replace(row, **structs.asdict(costs), statistics=_statistics(executables)), isa

    def _executables(self, shader: Shader) -> list[Executable]:
        module, gpu = shader.module, self._open(shader.needs)
        assert module and shader.spirv
        require_support(gpu, module)
        stage = getattr(vk, f"SHADER_STAGE_{module.stage.upper()}_BIT")
        with Scope(gpu) as scope:
            pipeline = create_pipeline(scope, module, shader.spirv, shader.formats, capture_flags(self._with_isa))
            executables = read_executables(gpu, pipeline, self._with_isa, stage)
        gpu.link.wait()
        return executables

    def _printed_machine_code(self, shader: Shader, driver: Driver) -> str:
        """Compile the shader again in a process of its own, since what a driver prints is whole only once that ends."""
        self._close()
        with suppress(DeviceError):
            self._device.instance.start(dict(driver.listing_variables), keep_log=True)
            self._executables(shader)
        self._close()
        link, (part, code) = self._device.instance.link, driver.listing
        link.close()
        parts = re.findall(part.replace("STAGE", str(shader.row.stage).upper()), link.log)
        return "".join(f"{line}\n" for each in parts[-1:] for line in re.findall(code, each))

    def _open(self, needs: frozenset[Need]) -> Gpu:
        if not self._gpu or self._gpu.link.failure or needs != self._needs:
            self._close()
            self._device.revive()
            _require(needs, self._device)
            self._gpu, self._needs = Gpu(self._device, [*UNDECLARED_NEEDS, *needs]), needs
            self._gpu.link.hang_seconds = HANG_SECONDS
        return self._gpu

    def _close(self) -> None:
        gpu, self._gpu = self._gpu, None
        if gpu:
            gpu.close()


def _require(needs: frozenset[Need], device: PhysicalDevice) -> None:
    if STATISTICS_EXTENSION not in device.info.extensions:
        raise UnsupportedError(f"the device lacks {STATISTICS_EXTENSION}, so its compiler gives no statistics")
    if lacking := [need for need in needs if not need.is_met_by(device)]:
        implied = {each for need in lacking for each in PREREQUISITES.get(need.feature, ())}
        names = sorted({need.feature or need.extension for need in lacking if need not in implied})
        raise UnsupportedError(f"the device lacks {', '.join(names)}")


def _statistics(executables: Sequence[Executable]) -> dict[str, float]:
    first, *others = executables
    return first.statistics | {
        f"{each.name}: {name}": value for each in others for name, value in each.statistics.items()
    }
