"""Faults planted between vkbench and the driver, to prove that the checks catch a driver that has them."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from vkbench.gpu.api import Interceptor, vk
from vkbench.gpu.meter import RECORDING_PASS
from vkbench.texture.formats import FORMATS, FORMATS_BY_VK

Info = dict[str, Any]


@dataclass(frozen=True)
class Fault:
    name: str
    interceptors: Callable[[], dict[str, Interceptor]]
    """Makes the interceptors, by command name. They are made afresh for each use, since some count calls."""
    features: tuple[str, ...] = ()
    """Those that the device needs for the faulty calls to be valid."""

    def planted(self) -> AbstractContextManager[None]:
        return vk.intercepted(self.interceptors())


def altered(name: str, command: str, change: Callable[[Info], Info]) -> Fault:
    """A `vkCreate...` command gets its create info with the fields that `change` returns."""

    def intercept(call: Callable[..., Any], device: Any, info: Info, *rest: Any) -> Any:
        return call(device, info | change(info), *rest)

    return Fault(name, lambda: {command: intercept})


def in_pipelines(change: Callable[[Info], Info], command: str = "CreateGraphicsPipelines") -> dict[str, Interceptor]:
    """Each pipeline's create info gets the fields that `change` returns."""

    def create(call: Callable[..., Any], device: Any, cache: Any, number: int, infos: list[Info], *rest: Any) -> Any:
        return call(device, cache, number, [info | change(info) for info in infos], *rest)

    return {command: create}


def pipeline_state(part: str, **fields: Any) -> dict[str, Interceptor]:
    return in_pipelines(lambda info: {part: info[part] | fields})


def in_timed_work(name: str, interceptors: Callable[[], dict[str, Interceptor]]) -> Fault:
    """Probes and digests stay honest, so that it is the check of the timed output which has to find the fault."""

    def gated(interceptor: Interceptor) -> Interceptor:
        return lambda call, *arguments: interceptor(call, *arguments) if RECORDING_PASS.get() else call(*arguments)

    return Fault(name, lambda: {command: gated(interceptor) for command, interceptor in interceptors().items()})


def _sampler(name: str, change: Callable[[Info], Info]) -> Fault:
    return altered(name, "CreateSampler", change)


def _biasing(name: str, change: Callable[[Info], Info]) -> Fault:
    return replace(_sampler(name, change), features=("samplerMipLodBias",))


def _read_as_linear(info: Info) -> Info:
    return {"format": FORMATS[FORMATS_BY_VK[info["format"]].name.replace("_SRGB", "_UNORM")].vk}


def _for_textures(image: Callable[[Info], Info], view: Callable[[Info], Info]) -> dict[str, Interceptor]:
    """Changes the create info of textures and of their views, and leaves render targets alone."""
    textures: dict[Any, Info] = {}

    def create_image(call: Callable[..., Any], device: Any, info: Info, allocator: Any, handle: Any) -> Any:
        is_texture = info["usage"] == vk.IMAGE_USAGE_SAMPLED_BIT | vk.IMAGE_USAGE_TRANSFER_DST_BIT
        result = call(device, info | image(info) if is_texture else info, allocator, handle)
        textures[handle[0]] = info if is_texture else {}
        return result

    def create_view(call: Callable[..., Any], device: Any, info: Info, *rest: Any) -> Any:
        return call(device, info | view(info) if textures.get(info["image"]) else info, *rest)

    return {"CreateImage": create_image, "CreateImageView": create_view}


def _skip_top_level(info: Info) -> Info:
    whole = info["subresourceRange"]
    if whole["levelCount"] == 1:
        return {}
    return {"subresourceRange": whole | {"baseMipLevel": 1, "levelCount": whole["levelCount"] - 1}}


def _first_layer_only(info: Info) -> Info:
    return {"subresourceRange": info["subresourceRange"] | {"layerCount": 1}}


def _swap_red_and_blue(_info: Info) -> Info:
    return {"components": {"r": vk.COMPONENT_SWIZZLE_B, "b": vk.COMPONENT_SWIZZLE_R}}


def _halve_work() -> dict[str, Interceptor]:
    def dispatch(call: Callable[..., Any], commands: Any, x: int, y: int, z: int) -> Any:
        return call(commands, x, y // 2, z) if y > 1 else call(commands, x // 2, y, z)

    def scissor(call: Callable[..., Any], commands: Any, first: int, number: int, areas: list[Info]) -> Any:
        extent = areas[0]["extent"]
        return call(commands, first, number, [areas[0] | {"extent": extent | {"height": extent["height"] // 2}}])

    return {"CmdDispatch": dispatch, "CmdSetScissor": scissor}


def _skip_a_submission() -> dict[str, Interceptor]:
    """Every third submission of any one command buffer does nothing."""
    submissions: dict[Any, count[int]] = {}

    def begin(call: Callable[..., Any], commands: Any, info: Info) -> Any:
        submissions[commands] = count(1)
        return call(commands, info)

    def submit(call: Callable[..., Any], queue: Any, number: int, batches: list[Info], fence: Any) -> Any:
        skipped = next(submissions[batches[0]["pCommandBuffers"][-1]]) % 3 == 0
        return call(queue, 0, None, fence) if skipped else call(queue, number, batches, fence)

    return {"BeginCommandBuffer": begin, "QueueSubmit": submit}


def clock_times(name: str, factor: float) -> Fault:
    def read(call: Callable[..., Any], *arguments: Any) -> Any:
        result = call(*arguments)
        ticks = vk.ffi.cast("uint64_t *", arguments[5])
        first = ticks[0]
        for index in range(arguments[3]):
            ticks[index] = int((ticks[index] - first) % 2**64 * factor) % 2**64
        return result

    return Fault(name, lambda: {"GetQueryPoolResults": read})


def lod_bias(amount: float) -> Fault:
    return _biasing(f"LOD bias off by {amount:+g}", lambda info: {"mipLodBias": info["mipLodBias"] + amount})


def anisotropy_capped(degree: int) -> Fault:
    return _sampler(
        f"anisotropy capped at {degree}x", lambda info: {"maxAnisotropy": min(info["maxAnisotropy"], degree)}
    )


def _fake_anisotropy(info: Info) -> Info:
    return {"anisotropyEnable": False, "mipLodBias": info["mipLodBias"] - (info["maxAnisotropy"].bit_length() - 1)}


BIAS_IGNORED = _sampler("LOD bias ignored", lambda _: {"mipLodBias": 0.0})
MIPS_IGNORED = _sampler("mips ignored", lambda _: {"maxLod": 0.0})
MIN_FILTER_IGNORED = _sampler("minification filter ignored", lambda _: {"minFilter": vk.FILTER_NEAREST})
FILTER_IGNORED = _sampler("filter ignored", lambda _: {"minFilter": vk.FILTER_NEAREST, "magFilter": vk.FILTER_NEAREST})
NEAREST_IGNORED = _sampler("nearest filtered", lambda _: {"minFilter": vk.FILTER_LINEAR, "magFilter": vk.FILTER_LINEAR})
MIP_MODE_IGNORED = _sampler("mip mode ignored", lambda info: {"mipmapMode": 1 - info["mipmapMode"]})
ADDRESS_IGNORED = _sampler(
    "address mode ignored",
    lambda info: {
        "addressModeV": vk.SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE
        if info["addressModeV"] == vk.SAMPLER_ADDRESS_MODE_REPEAT
        else vk.SAMPLER_ADDRESS_MODE_REPEAT
    },
)
ANISOTROPY_OFF = _sampler("anisotropy off", lambda _: {"anisotropyEnable": False})
ANISOTROPY_FAKED = _biasing("anisotropy faked by a bias", _fake_anisotropy)
"""Plant it at 4x or less, since a device need not allow a bias of more than 2."""
WRONG_MIP = Fault("top mip dropped", lambda: _for_textures(lambda _: {}, _skip_top_level))
LAYERS_DROPPED = Fault("only the first layer read", lambda: _for_textures(lambda _: {}, _first_layer_only))
CHANNELS_SWAPPED = Fault(
    "red and blue swapped", lambda: _for_textures(lambda _: {}, _swap_red_and_blue), ("imageViewFormatSwizzle",)
)
SRGB_AS_LINEAR = Fault("sRGB taken for linear", lambda: _for_textures(_read_as_linear, _read_as_linear))
HALF_THE_WORK = in_timed_work("half the threads or pixels skipped", _halve_work)
SUBMISSIONS_SKIPPED = Fault("some submissions skipped", _skip_a_submission)
CLOCK_ZERO = clock_times("clock reads zero", 0.0)
CLOCK_FAST = clock_times("clock 41.7 times too large", 41.7)
CLOCK_SLOW = clock_times("clock 4 times too small", 0.25)
CLOCK_SLIGHTLY_FAST = clock_times("clock 5% too large", 1.05)
CLOCK_SLIGHTLY_SLOW = clock_times("clock 5% too small", 0.95)
