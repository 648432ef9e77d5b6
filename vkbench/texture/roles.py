"""What a picture means, and so what each numeric type stores of it.

A picture's *signal* is the scale that it is authored and scored in: sRGB codes for colour, 0..1 for data and normals
(a component n as n / 2 + 1/2), and linear light for HDR. *Stored* values are what the blocks hold, before a sampler
decodes sRGB.
"""

from typing import Literal, NamedTuple, cast

import numpy as np

from vkbench.errors import choose
from vkbench.texture.formats import Format
from vkbench.texture.texels import decode_srgb, encode_srgb, to_float

Role = Literal["colour", "normal", "data", "hdr"]
ROLES: tuple[Role, ...] = ("colour", "normal", "data", "hdr")
# The reason for a role that did not have to be inferred.
GIVEN = "it was given"


def _signed_channels(role: Role, format: Format) -> int:
    """How many colour channels hold the signal's 0..1 as -1..1."""
    return min(format.channels, 3) if format.signed and (role == "normal" or not format.is_float) else 0


def stored_from_signal(signal: np.ndarray, role: Role, format: Format) -> np.ndarray:
    if role == "normal" and format.channels == 2:
        # A shader rebuilds z as if the vector had unit length, and authored normals often do not.
        signal = to_float(signal)
        signal[..., :3] = 0.5 * unit_normals(signal, 3) + 0.5
    if role == "colour" and format.is_float:
        return decode_srgb(signal)
    if role != "colour" and format.numeric == "srgb":
        return encode_srgb(signal)
    if signed := _signed_channels(role, format):
        stored = to_float(signal)
        stored[..., :signed] = 2 * stored[..., :signed] - 1
        return stored
    return signal


def signal_from_stored(stored: np.ndarray, role: Role, format: Format) -> np.ndarray:
    if role == "colour" and format.is_float:
        return encode_srgb(stored)
    if role != "colour" and format.numeric == "srgb":
        return decode_srgb(stored)
    if signed := _signed_channels(role, format):
        signal = to_float(stored)
        signal[..., :signed] = 0.5 * signal[..., :signed] + 0.5
        return signal
    return stored


def linear_from_signal(signal: np.ndarray, role: Role) -> np.ndarray:
    """The signal as linear float32 values, which may be averaged."""
    return decode_srgb(signal) if role == "colour" else to_float(signal)


def unit_normals(signal: np.ndarray, channels: int) -> np.ndarray:
    """The vectors of a normal map. With two channels z is rebuilt, as a shader does."""
    x, y, z = (2 * to_float(signal[..., channel]) - 1 for channel in range(3))
    if channels < 3:
        z = np.sqrt(np.maximum(1 - x * x - y * y, 0))
    length = np.sqrt(x * x + y * y + z * z)
    # Opposite normals can cancel in a mip; straight out is the neutral answer.
    cancelled = length < 1e-4
    length[cancelled] = z[cancelled] = 1
    return np.stack([x / length, y / length, z / length], axis=-1)


class Usage(NamedTuple):
    """What is known of a picture from outside its content."""

    role: Role
    reason: str
    channels: str = ""
    """The channels that are read, such as `gb`. If it is empty, the content decides."""
    is_guess: bool = False
    """Whether the role rests only on the content, on an ambiguous word in the name, or on nothing."""


def parse_role(role: str) -> Role:
    """The role that a user's word stands for. The values of `ui` are colour."""
    chosen = choose("role", "colour" if role.lower() == "color" else role, (*ROLES, "ui"))
    return "colour" if chosen == "ui" else cast(Role, chosen)
