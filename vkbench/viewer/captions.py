"""The captions that give a side's settings and costs."""

from vkbench.viewer.numbers import milliseconds
from vkbench.viewer.panels import Rows
from vkbench.viewer.side import Side
from vkbench.viewer.state import State


def settings_rows(side: Side) -> Rows:
    device = side.renderer.gpu.info
    if not device.limit("timestampValidBits"):
        time = "no timestamps"
    elif side.time_ns is None:
        time = "measuring"
    else:
        time = milliseconds(side.time_ns) + (" (software)" if device.is_software else "")
    return (*side.settings(), ("GPU time", time), side.memory())


def title(state: State, sides: list[Side]) -> str:
    shown = [sides[index] for index in state.shown_sides]
    settings = " | ".join(" ".join(f"{axis}={side.case[axis]}" for axis in side.params) for side in shown)
    device = shown[0].renderer.gpu.info.name
    return f"vkbench {shown[0].case['resolution']}: {settings}{' (paused)' if state.paused else ''} - {device}"
