"""A lit, curved surface that fills the frame, and which of its quantities an input gets, by its name and type.

The surface spans -1 to 1 in x and y, and rises towards the camera within 0 to 1 in z. It therefore also fills the
frame for a vertex shader whose matrices are the identity.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vkbench.shading.inputs.names import spoken
from vkbench.shading.spirv.module import Varying

CAMERA, LIGHT = np.array([0.0, 0.0, 3.0]), np.array([1.0, 1.5, 2.5])
MIDDLE_HEIGHT, SWELL, WAVES = 0.5, 0.3, 2.5


class Points(NamedTuple):
    places: np.ndarray
    """The points as (count, 2) shares of the frame's width and height."""
    uv: np.ndarray

    @property
    def position(self) -> np.ndarray:
        x, y = (2 * self.places - 1).T
        return np.column_stack([x, y, MIDDLE_HEIGHT + SWELL * np.cos(WAVES * x) * np.cos(WAVES * y)])

    @property
    def depth(self) -> np.ndarray:
        return 1 - self.position[:, 2:]

    @property
    def normal(self) -> np.ndarray:
        x, y = WAVES * (2 * self.places - 1).T
        slopes = SWELL * WAVES * np.column_stack([np.sin(x) * np.cos(y), np.cos(x) * np.sin(y)])
        return unit(np.column_stack([slopes, np.ones(len(x))]))

    @property
    def tangent(self) -> np.ndarray:
        return unit(np.cross((0, 1, 0), self.normal))

    @property
    def bitangent(self) -> np.ndarray:
        return np.cross(self.normal, self.tangent)

    @property
    def colour(self) -> np.ndarray:
        return 0.55 + 0.35 * np.cos(self.places @ [[4, 1, -3], [1, 4, 3]] + (0, 2, 4))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Quantity(NamedTuple):
    meaning: str
    at: Callable[[Points], np.ndarray]
    """Up to four numbers for each point."""
    is_curved: bool = True
    """Whether one triangle cannot carry it."""

    def four_at(self, points: Points) -> np.ndarray:
        """The numbers as (count, 4). Those that the quantity lacks are 1."""
        values, given = np.ones((len(points.places), 4)), np.atleast_2d(self.at(points))
        values[:, : given.shape[1]] = given
        return values


def constant(numbers: np.ndarray | tuple[float, ...], meaning: str = "") -> Quantity:
    return Quantity(meaning or ",".join(f"{each:g}" for each in numbers), lambda _: np.array(numbers), False)


COORDINATES = Quantity("texture coordinates", lambda points: points.uv, False)
POSITION = Quantity("the position", lambda points: points.position)
NORMAL = Quantity("the unit normal", lambda points: points.normal)
TANGENT = Quantity("the unit tangent", lambda points: points.tangent)
BITANGENT = Quantity("the unit bitangent", lambda points: points.bitangent)
COLOUR = Quantity("a colour", lambda points: points.colour)
DEPTH = Quantity("the depth", lambda points: points.depth)
RAMP = Quantity("a ramp from 0.25 to 0.75", lambda points: 0.25 + points.places.sum(axis=1, keepdims=True) / 4)
# Against the built-in depths, this lights the left of the frame and shades the right.
PROJECTED = Quantity(
    "the coordinates and a depth",
    lambda points: np.hstack([points.uv, points.depth + (points.places[:, :1] - 0.5) / 4]),
)
ZERO = constant((0, 0, 0, 0), "0")
EYE = r"\b(view|eye|cam|camera)"
# The first pattern that a name has decides.
BY_NAME = {
    r"^instance.*(pos|offset|rot)|\blod\b|\bbias\b": ZERO,
    r"^instance.*scale": constant((1, 1, 1, 1), "1"),
    r"\b(bitangent|binormal)": BITANGENT,
    r"shadow|light ?space|\bproj": PROJECTED,
    r"light ?pos": constant(LIGHT, "the light's position"),
    r"light ?(vec|dir)|to light|^l$": Quantity("the vector to the light", lambda points: LIGHT - points.position),
    r"\b(cam|camera|tangent view) ?pos": constant(CAMERA, "the camera's position"),
    rf"{EYE} ?(vec|dir)|to (eye|cam)|^(view|eye|v)$": Quantity(
        "the vector to the camera", lambda points: CAMERA - points.position
    ),
    rf"{EYE} ?(space )?pos|pos\w* (view|eye|vs)": Quantity(
        "the position in view space", lambda points: points.position - CAMERA
    ),
    r"pos|vertex$|world$": POSITION,
    r"norm|\bnrm|^n$": NORMAL,
    r"tangent|^t$": TANGENT,
    r"col|tint|albedo|diffuse": COLOUR,
    r"weight": constant((0.4, 0.3, 0.2, 0.1)),
    r"joint|bone|index|indices|\bid$": ZERO,
    r"uv|coord|\btex|\bst$|\btc$": PROJECTED,
    r"depth": DEPTH,
}
BY_SIZE = {1: RAMP, 2: COORDINATES, 3: NORMAL, 4: COLOUR}
FRAME_COLUMNS = (TANGENT, BITANGENT, NORMAL)


def quantity_for(varying: Varying, is_attribute: bool) -> Quantity:
    """What a fragment shader's input gets, or else a vertex shader's attribute."""
    size, name = varying.numbers.size, spoken(varying.name.rpartition(".")[2])
    if varying.numbers.dtype.kind != "f":
        return ZERO
    if varying.column is not None:
        if size == 3 and varying.column < len(FRAME_COLUMNS):
            return FRAME_COLUMNS[varying.column]._replace(meaning="the tangent, bitangent and normal")
        return constant(np.eye(4)[varying.column], "the identity")
    if size == 2 and not is_attribute and (varying.location == 0 or "pos" not in name):
        return COORDINATES
    named = next((quantity for pattern, quantity in BY_NAME.items() if re.search(pattern, name)), None)
    if named and (size > 1 or named in (ZERO, DEPTH) or not named.is_curved):
        return COORDINATES if named is PROJECTED and size == 2 else named
    return POSITION if is_attribute and varying.location == 0 and size > 1 else BY_SIZE[size]
