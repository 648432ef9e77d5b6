"""The faults that the `antialiasing` suite must catch."""

from math import isclose
from typing import Any

from vkbench.faults.fault import DriverFunction, Fault, in_timed_work, shader_replaced
from vkbench.faults.multisample import COVERAGE_OFF, ONE_SAMPLE, SAMPLE_SHADING_OFF
from vkbench.gpu.binding.api import Interceptor, vk
from vkbench.kit.suite import Trial
from vkbench.suites.antialiasing.chain import BLEND_LAYOUT, SETTLED_SHARE

FULLSCREEN_VERTICES = 3


def _skip_filters() -> dict[str, Interceptor]:
    def draw(call: DriverFunction, commands: Any, vertices: int, *rest: Any) -> Any:
        return None if vertices == FULLSCREEN_VERTICES else call(commands, vertices, *rest)

    return {"CmdDraw": draw}


def _freeze_history() -> dict[str, Interceptor]:
    """Interceptors that skip the temporal filter once it has settled, except in the timed frame."""
    is_frozen = False

    def push(call: DriverFunction, *arguments: Any) -> Any:
        nonlocal is_frozen
        data = arguments[-1]
        is_frozen = len(data) == BLEND_LAYOUT.size and isclose(
            BLEND_LAYOUT.unpack(data)[-1], SETTLED_SHARE, rel_tol=1e-6
        )
        return call(*arguments)

    def draw(call: DriverFunction, *arguments: Any) -> Any:
        nonlocal is_frozen
        skipped, is_frozen = is_frozen and not vk.in_timed_pass, False
        return None if skipped else call(*arguments)

    return {"CmdPushConstants": push, "CmdDraw": draw}


def _trial(fault: Fault, technique: str) -> Trial:
    return Trial(fault, {"technique": technique, "anisotropy": 1, "resolution": "128x72"})


TRIALS = (
    _trial(ONE_SAMPLE, "msaa"),
    _trial(COVERAGE_OFF, "alpha-to-coverage"),
    _trial(SAMPLE_SHADING_OFF, "sample-shading"),
    _trial(in_timed_work("edge filter skipped", _skip_filters), "edge-filter"),
    _trial(in_timed_work("downsampling pass skipped", _skip_filters), "supersample"),
    _trial(shader_replaced("no jitter", "antialiasing/jittered.vert", "multisample/shapes.vert"), "temporal"),
    _trial(Fault("stale history", _freeze_history), "temporal"),
)
