"""The `size` axis of the suites that make or fill a whole texture."""

import re

from vkbench.errors import InputError
from vkbench.kit.axes import Axis, frame_size
from vkbench.results.schema import Value

# Every device allows images of the larger side.
LEAST_SIDE, MOST_SIDE = 2, 4096
AUTOMATIC = ("auto", "odd")


def _sizes(axis: str, word: str) -> list[Value]:
    if word.lower() in AUTOMATIC:
        return [word.lower()]
    if not (sides := re.fullmatch(r"([0-9]{1,6})(?:x([0-9]{1,6}))?", word.lower())):
        raise InputError(f"{axis} must be a side such as 1024, WIDTHxHEIGHT, auto or odd, not {word!r}")
    width, height = int(sides[1]), int(sides[2] or sides[1])
    if min(width, height) < LEAST_SIDE or max(width, height) > MOST_SIDE:
        raise InputError(f"{axis} must have sides from {LEAST_SIDE} to {MOST_SIDE}, not {word}")
    return [f"{width}x{height}"]


def size_axis(*default: str) -> Axis:
    description = "The texture's size; auto suits the device, and odd is a little smaller"
    return Axis(
        "size", description, _sizes, default, ("auto",), condition=True, label="{}", automatic=("width", "height")
    )


def texture_size(value: Value, automatic_side: int) -> tuple[int, int]:
    """The width and the height. An `odd` width stays odd at every level, and its height is odd at most of them."""
    if value == "odd":
        return automatic_side - 1, automatic_side * 9 // 16 - 1
    return (automatic_side, automatic_side) if value == "auto" else frame_size(value)
