"""Values for the uniforms that are not set, under which a shader does its work. They follow from names and uses."""

import re
from collections.abc import Callable, Sequence
from math import prod
from typing import NamedTuple
from zlib import crc32

import numpy as np

from vkbench.shading.inputs.names import spoken
from vkbench.shading.inputs.surface import CAMERA, EYE, LIGHT, unit
from vkbench.shading.spirv.module import Field, Resource

LOOP_TURNS, LONG_ARRAY, LIGHT_RANGE = 8, 32, 8
MOST_NUMBERS_SHOWN = 4


class Sizes(NamedTuple):
    """The sizes that some defaults stand for."""

    output: tuple[int, int]
    source: tuple[int, int]
    """The size of the earlier pass that the step reads, or else the frame's."""
    elements: int
    """The length of an array without a size."""
    shortest: int
    """The length of the shortest such array, which may have been bound."""


class Default(NamedTuple):
    meaning: str
    numbers: Callable[[Sizes], np.ndarray]
    """Numbers that broadcast to the field's shape."""


SCREEN = (
    r"(screen|viewport|window|frame|framebuffer|render|target|image|img|tex|texture|map"
    r"|src|source|original|dst|input|output)"
)
SIZE = rf"resolution|\bres\b|dimension|\bdims?\b|extent|{SCREEN} ?size|viewport$"
INVERSE = r"\b(inv|inverse|rcp|recip|reciprocal|one over)\b|\b(texel|pixel)( ?size| step)?$"
SOURCE = r"\b(src|source)\b"
COUNT = r"count|\bnum|\bnr\b|\bn\b|total|samples$|taps|steps|iter|octaves|length$"
FIRST = r"debug|display|mode|type|index|\bidx?\b|layer|level|\bmip|\blod\b|offset|first|base|start|\bmin\b"
# The first pattern that the name of a float has decides.
SCALARS = {
    r"delta (phi|theta|angle)": 0.2,
    r"delta|\bdt\b|time ?step": 1 / 60,
    r"time": 1.5,
    r"\blod\b|\bmip": 0,
    r"bias|\beps": 0.005,
    r"\bz?near": 0.1,
    r"\bz?far": 25,
    r"gamma": 2.2,
    r"shin|spec\w* (pow|exp)": 32,
    r"\bior\b": 1.5,
    r"(height|parallax|bump|displace\w*) ?scale": 0.05,
    r"exposure|intensity|scale$": 1,
    r"alpha.*(cut|thresh|ref|test)|linear$|\b(min|low|lower|start|begin)\b": 0.125,
    r"outer.*(cut|cone)": 0.85,
    r"cut ?off|cone": 0.95,
    r"quadratic": 0.03,
    r"\b(high|upper)\b|constant$": 1,
}


class Defaults:
    def __init__(self, resources: Sequence[Resource]) -> None:
        """A name gets one default in all variants, so that they do the same work."""
        fields = [each for resource in resources for each in resource.block.fields]
        self._loop_limits = {each.name for each in fields if each.limits_loop}
        self._indices = {each.name for each in fields if each.is_index}
        self._float_bits = {each.name for each in fields if each.holds_float_bits}
        self._has_unsized = any(resource.block.stride for resource in resources)
        lengths = [each.offsets.shape[0] for each in fields if sum(each.ranks) and "pad" not in each.name.lower()]
        lengths += [resource.count for resource in resources if resource.count > 1]
        self.loop_turns = min([LOOP_TURNS, *lengths])
        """No loop runs past the end of the shortest array."""

    def default(self, field: Field) -> Default:
        leaf, whole = spoken(field.name.rpartition(".")[2]), spoken(field.name)
        arrays, shape = field.offsets.shape[: sum(field.ranks)], field.offsets.shape[sum(field.ranks) :]
        if field.is_matrix:
            return Default("the identity", lambda _: np.eye(*shape))
        if sized := _from_the_size(leaf, shape):
            return sized
        if field.dtype.kind == "f":
            return _fixed(self._floats(field, leaf, whole, arrays, shape))
        if field.name in self._float_bits - self._indices - self._loop_limits and field.dtype.itemsize == 4:
            floats = self._floats(field, leaf, whole, arrays, shape).astype("<f4")
            return Default(f"the bits of {in_words(floats)}", lambda _: floats.view(field.dtype))
        if field.name in self._loop_limits and not re.search(r"offset|first|start|index", leaf):
            return _fixed(np.array(self.loop_turns))
        if re.search(COUNT, leaf):
            if shape == (2,):
                return Default("the frame's size", lambda sizes: np.array(sizes.output))
            if not shape and self._has_unsized and field.name not in self._indices:
                return Default("the number of elements", lambda sizes: np.array(sizes.shortest))
            return _fixed(np.array(self.loop_turns))
        return _fixed(np.array(0 if field.name in self._indices or re.search(FIRST, leaf) else 1))

    def _floats(
        self, field: Field, leaf: str, whole: str, arrays: tuple[int, ...], shape: tuple[int, ...]
    ) -> np.ndarray:
        # Two unknown uniforms differ, so that no division by their difference gives a NaN.
        generator = np.random.PCG64(crc32(field.name.rpartition(".")[2].encode()))
        varied = 0.5 + generator.random_raw(prod(arrays) * 4).reshape(*arrays, 4) % 401 / 1000
        if shape:
            spread = 10 * (varied[..., :3] - 0.7) if arrays else np.zeros(3)
            vector = _vector(leaf, whole, varied[..., :3], spread, shape[0])
            if vector is not None:
                return np.concatenate([vector, np.ones((*vector.shape[:-1], 1))], axis=-1)[..., : shape[0]].round(3)
        if (number := self._number(field, leaf, whole)) is not None:
            return np.array(number)
        if arrays and not shape and re.search(r"weight|kernel", leaf):
            return np.array(1 / arrays[-1])
        if prod(arrays) >= LONG_ARRAY:  # A kernel, or a network's weights, would saturate if all were positive.
            varied = 2.5 * (varied - varied.mean())
        return varied[..., : shape[0]] if shape else varied[..., 0]

    def _number(self, field: Field, leaf: str, whole: str) -> float | None:
        if re.search(r"radius|range", leaf) and "light" in whole:
            return LIGHT_RANGE
        for pattern, number in SCALARS.items():
            if re.search(pattern, leaf):
                return number
        is_limit = field.name in self._loop_limits and not re.search(r"step\b|stride|\binc", leaf)
        if is_limit or re.search(COUNT, leaf):
            return self.loop_turns
        return 1 if re.search(r"\b(max|end)\b", leaf) else None


def _vector(leaf: str, whole: str, varied: np.ndarray, spread: np.ndarray, size: int) -> np.ndarray | None:
    """Three numbers for a vector whose name says what it is. `spread` sets the elements of an array apart."""
    if size > 2 and leaf == "direction" and "light" in whole:
        return -unit(LIGHT + spread)  # A light's own direction is the one that it shines in.
    if re.search(r"dir|normal|axis|light vec", leaf):
        return unit(np.array([0.8, 0.6, 0])) if size == 2 else unit(LIGHT + spread)
    if re.search(r"ambient", leaf):
        return varied / 4
    if re.search(r"col|tint|albedo|diffuse|specular|emiss|factor", leaf):
        return varied
    if size > 2 and re.search(rf"{EYE}\w* ?(world )?pos|^(eye|cam|camera)$", whole):
        return CAMERA
    if size > 2 and re.search(r"pos|^lights?$", leaf) and "light" in whole:
        return LIGHT + spread * (1, 1, 0.25)
    if re.search(r"offset|jitter|transl", leaf):
        return varied / 100
    return None


def _from_the_size(name: str, shape: tuple[int, ...]) -> Default | None:
    is_source = bool(re.search(SOURCE, name))
    whose = "the source's" if is_source else "the frame's"

    def of(meaning: str, numbers: Callable[[int, int], Sequence[float]]) -> Default:
        def fitted(sizes: Sizes) -> np.ndarray:
            return np.resize(numbers(*(sizes.source if is_source else sizes.output)), shape)

        return Default(meaning, fitted)

    is_size = bool(re.search(SIZE, name) or (name == "size" and shape == (2,)))
    if re.search(INVERSE, name) and (is_size or re.search(r"texel|pixel|size|frame|screen", name)):
        return of(f"one over {whose} size", lambda width, height: (1 / width, 1 / height, width, height))
    if is_size and shape == (4,) and "viewport" not in name:
        return of(f"{whose} size and its inverse", lambda width, height: (width, height, 1 / width, 1 / height))
    if is_size:
        return of(f"{whose} size", lambda width, height: (width, height, 1, 1))
    if side := re.fullmatch(rf"({SCREEN} )?(width|height)", name):
        return of(f"{whose} {side[3]}", lambda width, height: [width if side[3] == "width" else height])
    if "aspect" in name:
        return of(f"{whose} aspect ratio", lambda width, height: [width / height])
    if "mouse" in name:
        return of("the middle of the frame", lambda width, height: (width / 2, height / 2))
    return None


def _fixed(numbers: np.ndarray) -> Default:
    return Default(in_words(numbers), lambda _: numbers)


def in_words(numbers: np.ndarray) -> str:
    shown = ",".join(f"{each:.3g}" for each in numbers.ravel()[:MOST_NUMBERS_SHOWN])
    return f"{shown},..." if numbers.size > MOST_NUMBERS_SHOWN else shown
