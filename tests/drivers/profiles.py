"""Real devices' limits, from Vulkan profile files, and a way to hold another device to them."""

import json
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from msgspec.structs import replace

from tests.conftest import SHARED
from vkbench.gpu import instance, resources
from vkbench.gpu.api import vk

PROFILES = sorted((SHARED / "devices").glob("*.json"))
# What Vulkan requires, for a profile that does not say.
LEAST_LIMITS = {
    "maxMemoryAllocationSize": 2**30,
    "maxMemoryAllocationCount": 4096,
    "maxImageArrayLayers": 256,
    "maxImageDimension2D": 4096,
    "maxFramebufferWidth": 4096,
    "maxFramebufferHeight": 4096,
    "maxStorageBufferRange": 2**27,
    "maxSamplerLodBias": 2,
}


def limits_of(profile):
    limits = dict(LEAST_LIMITS)
    for capabilities in json.loads(Path(profile).read_text())["capabilities"].values():
        for properties in capabilities.get("properties", {}).values():
            stated = properties | properties.get("limits", {})
            limits |= {name: max(stated[name], limits[name]) for name in limits if name in stated}
    return limits


@contextmanager
def imitating(profile, complain):
    """Devices report the profile's limits where those are lower, and each request that is past one is complained of."""
    if not profile:
        yield
        return
    limits, describe, image_limits = limits_of(profile), instance.describe, resources.image_limits

    def described(*arguments):
        info = describe(*arguments)
        return replace(info, limits=info.limits | {name: min(limits[name], info.limits[name]) for name in limits})

    def limited(*arguments):
        extent = dict.fromkeys(("width", "height"), limits["maxImageDimension2D"])
        own = image_limits(*arguments)()
        return lambda: (
            own and own | {"maxExtent": own["maxExtent"] | extent, "maxArrayLayers": limits["maxImageArrayLayers"]}
        )

    def within(limit, asked_for):
        def check(call, device, info, *rest):
            if asked_for(info) > limits[limit]:
                complain(f"{asked_for(info)} is past {limit}")
            return call(device, info, *rest)

        return check

    watchers = {
        "AllocateMemory": within("maxMemoryAllocationSize", lambda info: info["allocationSize"]),
        "CreateSampler": within("maxSamplerLodBias", lambda info: abs(info["mipLodBias"])),
    }
    with (
        mock.patch.object(instance, "describe", described),
        mock.patch.object(resources, "image_limits", limited),
        vk.intercepted(watchers),
    ):
        yield
