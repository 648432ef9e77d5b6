"""The faults that the `mipmaps` suite must catch."""

from typing import Any

from vkbench.faults.fault import DriverFunction, Fault, Info, altered, compute_constants_changed, in_timed_work
from vkbench.faults.sampling import FILTER_IGNORED
from vkbench.faults.work import HALF_THE_WORK, SUBMISSIONS_SKIPPED
from vkbench.gpu.binding.api import vk
from vkbench.kit.suite import Trial
from vkbench.texture.formats import FORMATS


def _srgb_as_unorm(info: Info) -> Info:
    return {"format": FORMATS["R8G8B8A8_UNORM"].vk} if info["format"] == FORMATS["R8G8B8A8_SRGB"].vk else {}


def _blit_nearest(call: DriverFunction, *arguments: Any) -> Any:
    return call(*arguments[:-1], vk.FILTER_NEAREST)


def _is_last_blit(arguments: tuple[Any, ...]) -> bool:
    (region,) = arguments[-2]
    return region["dstOffsets"][1] == {"x": 1, "y": 1, "z": 1}


def _skip_last_blit(call: DriverFunction, *arguments: Any) -> Any:
    return None if _is_last_blit(arguments) else call(*arguments)


def _last_blit_nearest(call: DriverFunction, *arguments: Any) -> Any:
    return _blit_nearest(call, *arguments) if _is_last_blit(arguments) else call(*arguments)


BLIT_AVERAGES_BYTES = altered("a blit averages sRGB bytes", "CreateImage", _srgb_as_unorm)
LAST_LEVEL_SKIPPED = in_timed_work("the last level skipped", lambda: {"CmdBlitImage": _skip_last_blit})
LAST_LEVEL_NEAREST = in_timed_work("the last level not averaged", lambda: {"CmdBlitImage": _last_blit_nearest})
NOT_ENCODED = Fault("levels not encoded as sRGB", lambda: compute_constants_changed(lambda data: bytes(4) + data[4:]))
ODD_AS_EVEN = Fault("an odd side taken for even", lambda: compute_constants_changed(lambda data: data[:4] + bytes(4)))

TRIALS = (
    Trial(BLIT_AVERAGES_BYTES, {"method": "blit"}),
    Trial(in_timed_work("a blit takes the nearest texel", lambda: {"CmdBlitImage": _blit_nearest}), {"method": "blit"}),
    Trial(LAST_LEVEL_SKIPPED, {"method": "blit"}),
    Trial(LAST_LEVEL_NEAREST, {"method": "blit"}),
    Trial(FILTER_IGNORED, {"method": "draw", "format": "R16G16B16A16_SFLOAT"}),
    Trial(SUBMISSIONS_SKIPPED, {"method": "draw"}),
    Trial(ODD_AS_EVEN, {"method": "compute", "size": "odd"}),
    Trial(NOT_ENCODED, {"method": "single-pass"}),
    Trial(HALF_THE_WORK, {"method": "single-pass"}),
)
