"""The captions that give a side's settings and costs."""

from vkbench.viewer.numbers import mebibytes, milliseconds
from vkbench.viewer.panels import Rows
from vkbench.viewer.side import Side
from vkbench.viewer.state import State


def settings_rows(side: Side) -> Rows:
    case, renderer = side.case, side.renderer
    device = renderer.gpu.info
    if not device.limit("timestampValidBits"):
        time = "no timestamps"
    elif side.time_ns is None:
        time = "measuring"
    else:
        time = milliseconds(side.time_ns) + (" (software)" if device.is_software else "")
    return (
        ("format", case["format"]),
        ("filter", f"{case['filter']}, bias {case['bias']:g}"),
        ("anisotropy", f"{case['anisotropy']}x"),
        ("MSAA", "off" if case["samples"] == 1 else f"{case['samples']}x, {case['resolve']}"),
        ("GPU time", time),
        ("texture", f"{mebibytes(renderer.image.allocated_bytes)}, {side.texture.width}x{side.texture.height}"),
    )


def title(state: State, sides: list[Side]) -> str:
    shown = [sides[index] for index in state.shown_sides]
    settings = " | ".join(" ".join(f"{axis}={side.case[axis]}" for axis in side.params) for side in shown)
    device = shown[0].renderer.gpu.info.name
    return f"vkbench {shown[0].case['resolution']}: {settings}{' (paused)' if state.paused else ''} - {device}"
