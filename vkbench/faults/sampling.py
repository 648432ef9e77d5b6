"""Faults of samplers and textures."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from vkbench.faults.fault import DriverFunction, Fault, Info, altered
from vkbench.gpu.binding.api import Interceptor, vk
from vkbench.texture.formats import FORMATS_BY_VK


def _sampler(name: str, change: Callable[[Info], Info]) -> Fault:
    return altered(name, "CreateSampler", change)


def _biasing(name: str, change: Callable[[Info], Info]) -> Fault:
    return replace(_sampler(name, change), features=("samplerMipLodBias",))


def _read_as_linear(info: Info) -> Info:
    return {"format": FORMATS_BY_VK[info["format"]].without_srgb.vk}


def _for_textures(image: Callable[[Info], Info], view: Callable[[Info], Info]) -> dict[str, Interceptor]:
    """Changes the create info of textures and of their views, and leaves render targets alone."""
    textures: dict[Any, Info] = {}

    def create_image(call: DriverFunction, device: Any, info: Info, allocator: Any, handle: Any) -> Any:
        is_texture = info["usage"] == vk.IMAGE_USAGE_SAMPLED_BIT | vk.IMAGE_USAGE_TRANSFER_DST_BIT
        result = call(device, info | image(info) if is_texture else info, allocator, handle)
        textures[handle[0]] = info if is_texture else {}
        return result

    def create_view(call: DriverFunction, device: Any, info: Info, *rest: Any) -> Any:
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
"""This fault is for 4x or less, since a device need not allow a bias of more than 2."""
WRONG_MIP = Fault("top mip dropped", lambda: _for_textures(lambda _: {}, _skip_top_level))
LAYERS_DROPPED = Fault("only the first layer read", lambda: _for_textures(lambda _: {}, _first_layer_only))
CHANNELS_SWAPPED = Fault(
    "red and blue swapped", lambda: _for_textures(lambda _: {}, _swap_red_and_blue), ("imageViewFormatSwizzle",)
)
SRGB_AS_LINEAR = Fault("sRGB taken for linear", lambda: _for_textures(_read_as_linear, _read_as_linear))
