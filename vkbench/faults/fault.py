"""What a planted fault is, and the ways to make one."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from vkbench.gpu.binding.api import Interceptor, vk
from vkbench.gpu.pipelines import SPIRV

Info = dict[str, Any]
DriverFunction = Callable[..., Any]


@dataclass(frozen=True)
class Fault:
    name: str
    interceptors: Callable[[], dict[str, Interceptor]]
    """Makes the interceptors, by command name. They are made afresh for each use, since some count calls."""
    features: tuple[str, ...] = ()
    """The features that the device needs for the faulty calls to be valid."""
    is_in_timestamps: bool = False
    """Whether the fault is in the timestamps. A device may have none, and a busy host leaves their rate undecided."""

    def planted(self) -> AbstractContextManager[None]:
        return vk.intercepted(self.interceptors())


def altered(name: str, command: str, change: Callable[[Info], Info]) -> Fault:
    """A fault that changes a `vkCreate...` command's create info by the fields that `change` returns."""

    def intercept(call: DriverFunction, device: Any, info: Info, *rest: Any) -> Any:
        return call(device, info | change(info), *rest)

    return Fault(name, lambda: {command: intercept})


def in_pipelines(change: Callable[[Info], Info], command: str = "CreateGraphicsPipelines") -> dict[str, Interceptor]:
    """Interceptors that change each pipeline's create info by the fields that `change` returns."""

    def create(call: DriverFunction, device: Any, cache: Any, number: int, infos: list[Info], *rest: Any) -> Any:
        return call(device, cache, number, [info | change(info) for info in infos], *rest)

    return {command: create}


def compute_constants_changed(change: Callable[[bytes], bytes]) -> dict[str, Interceptor]:
    """Interceptors that change the specialization data of each compute pipeline that has any."""

    def changed(info: Info) -> Info:
        stage = info["stage"]
        if not (constants := stage["pSpecializationInfo"]):
            return {}
        return {"stage": stage | {"pSpecializationInfo": constants | {"pData": change(constants["pData"])}}}

    return in_pipelines(changed, "CreateComputePipelines")


def pipeline_state(part: str, **fields: Any) -> dict[str, Interceptor]:
    return in_pipelines(lambda info: {part: info[part] | fields})


def in_timed_work(name: str, interceptors: Callable[[], dict[str, Interceptor]]) -> Fault:
    """A fault in the timed passes only, not in probes or digests, so that the timed output's check has to find it."""

    def gated(interceptor: Interceptor) -> Interceptor:
        return lambda call, *arguments: interceptor(call, *arguments) if vk.in_timed_pass else call(*arguments)

    return Fault(name, lambda: {command: gated(interceptor) for command, interceptor in interceptors().items()})


def shader_replaced(name: str, shader: str, replacement: str) -> Fault:
    """A fault that gives the driver another built-in shader's code."""

    def change(info: Info) -> Info:
        original, code = ((SPIRV / f"{each}.spv").read_bytes() for each in (shader, replacement))
        return {"pCode": code, "codeSize": len(code)} if info["pCode"] == original else {}

    return altered(name, "CreateShaderModule", change)
