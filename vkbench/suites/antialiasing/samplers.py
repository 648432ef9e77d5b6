"""The floor's sampler, and what the probes find of a sampler on this device."""

from contextlib import suppress
from typing import NamedTuple

from vkbench.errors import UnsupportedError
from vkbench.gpu.device import Gpu
from vkbench.gpu.resources import sampler
from vkbench.kit.checks import Check
from vkbench.kit.suite import Params
from vkbench.texture.formats import Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.workloads.sampling.expectation import MOST_ANISOTROPY, Expectation
from vkbench.workloads.sampling.probes import sampler_checker


class Probed(NamedTuple):
    checks: list[Check]
    expectation: Expectation


def probed(gpu: Gpu, format: Format, state: SamplerState) -> Probed:
    """The probes' findings. They run once for a device, since every technique has the same samplers."""

    def probe() -> Probed:
        checker = sampler_checker(gpu, format, "fragment", state, sampler(gpu.scope, state))
        return Probed(checker.checks(), checker.expectation)

    return gpu.shared(("probed sampler", format, state), probe)


def floor_sampler(gpu: Gpu, format: Format, params: Params) -> SamplerState:
    """`auto` is 16x anisotropy where the device applies it. A blurred floor would hide what the techniques gain."""
    bias = float(params["bias"])
    if params["anisotropy"] != "auto":
        return SamplerState(bias=bias, anisotropy=params["anisotropy"])
    with suppress(UnsupportedError):
        sharpest = SamplerState(bias=bias, anisotropy=MOST_ANISOTROPY)
        if not any(check.failure for check in probed(gpu, format, sharpest).checks):
            return sharpest
    return SamplerState(bias=bias)
