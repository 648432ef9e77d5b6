"""Loads a user's reference function, and calls it with the specification's own sampler."""

import inspect
import runpy
import sys
import traceback
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vkbench.errors import CaseError, InputError, file_errors
from vkbench.reference.precision import LodRange
from vkbench.reference.sampler import Footprints, Pyramid, pyramid, sample
from vkbench.reference.sampler_range import TexelRanges, legal_range, texel_ranges
from vkbench.shading.bounds import Outputs, Shifts, legal_bounds
from vkbench.texture.decode import decode
from vkbench.texture.texture import Texture
from vkbench.workloads.sampling.expectation import Expectation

# Vulkan allows sin and cos an error of 2^-11, which is the most of any built-in function. This allows for two such.
ARITHMETIC_TOLERANCE = 2.0**-10
# Vulkan asks for 1 part in 10^5 of interpolation, here of the largest value at the triangle's corners.
INTERPOLATION_ERROR = 1e-5
QUAD = 4
# The lanes that a difference along x, and along y, starts from, for each row and column that a device may take it on.
QUAD_EDGES = ((0, 0), (2, 0), (0, 1), (2, 1))


class Reference(NamedTuple):
    name: str
    function: Callable[..., Any]
    tolerance: float
    source: bytes
    files: list[Path]
    """Its file, and those that it imported."""

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(getattr(self.function, "py_func", self.function)).parameters

    def takes(self, name: str) -> bool:
        return name in self.parameters or any(each.kind == each.VAR_KEYWORD for each in self.parameters.values())


def load_reference(given: Any) -> Reference:
    """The reference for a function, or for a path that may end in `:FUNCTION`."""
    if callable(given):
        plain = getattr(given, "py_func", given)
        tolerance = getattr(plain, "__globals__", {}).get("TOLERANCE", ARITHMETIC_TOLERANCE)
        files = [Path(plain.__code__.co_filename)] if inspect.isfunction(plain) else []
        return Reference(getattr(given, "__name__", "the reference"), given, float(tolerance), b"", files)
    file, _, name = str(given).rpartition(":")
    path, name = (Path(file), name) if file and name.isidentifier() else (Path(given), "reference")
    with file_errors(str(path)):
        source = path.read_bytes()
    sys.path.insert(0, str(path.parent))
    try:
        defined = runpy.run_path(str(path), run_name=path.stem)
        tolerance = float(defined.get("TOLERANCE", ARITHMETIC_TOLERANCE))
    except Exception as error:
        raise InputError(_failure(str(path), error)) from None
    finally:
        sys.path.remove(str(path.parent))
    if not callable(defined.get(name)):
        raise InputError(f"{path} defines no function named {name}; give {path}:NAME for another")
    imported = (vars(module).get("__file__") for module in list(sys.modules.values()) if inspect.ismodule(module))
    files = [path, *(Path(file) for file in imported if file and file.startswith(str(path.parent.absolute())))]
    return Reference(path.name, defined[name], tolerance, source, files)


def _failure(name: str, error: Exception) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename.endswith(name)]
    line = lines[-1] if lines else getattr(error, "lineno", None)
    said = " ".join(str(error).split())[:300]
    return f"{name}{f':{line}' if line else ''}: {type(error).__name__}: {said}"


@dataclass(eq=False)
class SampledTexture:
    texture: Texture
    expectation: Expectation

    @cached_property
    def _pyramid(self) -> Pyramid:
        return pyramid(
            [decode(self.texture, level) for level in range(len(self.texture.levels))], self.expectation.state.address
        )

    @cached_property
    def _ranges(self) -> TexelRanges:
        return texel_ranges(self.texture)

    def nominal(self, uv: np.ndarray, lod: np.ndarray | None) -> np.ndarray:
        state = self.expectation.state
        if lod is None:
            return sample(self._pyramid, state, uv, _gradients(uv)[0])
        return sample(self._pyramid, state, uv, Footprints(lod.astype(np.float32), np.array(1), np.zeros(2)))

    def bounds(self, uv: np.ndarray, lod: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        expectation, size = self.expectation, self._ranges.size
        if lod is not None:
            return legal_range(
                self._ranges, expectation.state, expectation.precision, uv, expectation.lod_range(lod, None, size)
            )
        gradients = _gradients(uv)
        low, high = expectation.lod_range(0.0, gradients, size)
        widest = gradients[np.square(gradients * size).sum(axis=(2, 3)).argmax(axis=0), np.arange(len(uv))]
        lods = LodRange(low.min(axis=0), high.max(axis=0))
        return legal_range(self._ranges, expectation.state, expectation.precision, uv, lods, widest)


def _gradients(uv: np.ndarray) -> np.ndarray:
    """The (4, pixels, 2, 2) differences of (u, v) by (x, y), for each way to take them within a pixel's quad."""
    quads = uv.reshape(-1, QUAD, 2)
    ways = [np.stack([quads[:, x + 1] - quads[:, x], quads[:, y + 2] - quads[:, y]], axis=1) for x, y in QUAD_EDGES]
    return np.stack(ways).repeat(QUAD, axis=1)


class _Lookup(NamedTuple):
    texture: SampledTexture
    uv: np.ndarray
    lod: np.ndarray | None
    colour: np.ndarray

    def is_of(self, texture: SampledTexture, uv: np.ndarray, lod: np.ndarray | None) -> bool:
        same_lod = self.lod is lod if self.lod is None or lod is None else np.array_equal(self.lod, lod)
        return self.texture is texture and same_lod and np.array_equal(self.uv, uv)


class _Sampler:
    """Serves one call of the reference. It reuses the first call's lookups where it can, and may shift some."""

    def __init__(
        self,
        textures: list[SampledTexture],
        pixels: int,
        has_quads: bool,
        first: list[_Lookup],
        shifts: Shifts,
    ) -> None:
        self._textures, self._pixels, self._has_quads = textures, pixels, has_quads
        self._first, self._shifts = first, shifts
        self.lookups: list[_Lookup] = []

    def __call__(self, number: int, given_uv: Any, given_lod: Any = None) -> np.ndarray:
        uv, index = np.nan_to_num(np.asarray(given_uv, np.float64), posinf=0, neginf=0), len(self.lookups)
        if uv.shape != (self._pixels, 2):
            raise ValueError(f"sample takes coordinates of the shape ({self._pixels}, 2), not {uv.shape}")
        if given_lod is None and not self._has_quads:
            given_lod = 0.0
        lod = None if given_lod is None else np.broadcast_to(np.asarray(given_lod, np.float64), len(uv))
        texture, known = self._textures[number], self._first[index] if index < len(self._first) else None
        if known and known.is_of(texture, uv, lod):
            colour = known.colour
        else:
            colour = texture.nominal(uv, lod).astype(np.float64)
        self.lookups.append(_Lookup(texture, uv, lod, colour))
        return colour + self._shifts.get(index, 0)


_current_sampler = ContextVar[_Sampler]("_current_sampler")


def _sample_from_numba(number: int, uv: np.ndarray, lod: Any) -> np.ndarray:
    return _current_sampler.get()(number, uv, lod)


@cache
def _numba_sampler() -> Any:
    import numba

    @numba.njit
    def sample_in_numba(number: int, uv: np.ndarray, lod: Any = None) -> np.ndarray:
        with numba.objmode(colour="float64[:, ::1]"):
            colour = _sample_from_numba(number, uv, lod)
        return colour

    return sample_in_numba


def expected_bounds(
    reference: Reference,
    values: Mapping[str, Any],
    textures: Mapping[str, SampledTexture],
    uv_error: float,
    has_quads: bool,
) -> dict[str | None, tuple[np.ndarray, np.ndarray]]:
    """The lowest and highest value of each output that the reference returns, by name, or under None if it returns one.

    `values` are what its parameters may name, with `uv` among them. They are NaN where the reference is.
    """
    is_compiled = hasattr(reference.function, "py_func")
    offered = {**values, **{name: number for number, name in enumerate(textures)}, "sample": None}
    if missing := [
        name
        for name, each in reference.parameters.items()
        if name not in offered and each.default is each.empty and each.kind != each.VAR_KEYWORD
    ]:
        raise CaseError(f"{reference.name}: its parameter {missing[0]} is not one of {', '.join(offered)}")
    first: list[_Lookup] = []

    def evaluate(uv_shift: np.ndarray, shifts: Shifts) -> Outputs:
        sampler = _Sampler(list(textures.values()), len(values["uv"]), has_quads, first, shifts)
        given = offered | {"uv": values["uv"] + uv_shift, "sample": _numba_sampler() if is_compiled else sampler}
        arguments = {
            name: value.copy() if isinstance(value, np.ndarray) else value
            for name, value in given.items()
            if reference.takes(name)
        }
        _current_sampler.set(sampler)
        try:
            result = reference.function(**arguments)
            named = result if isinstance(result, Mapping) else {None: result}
            outputs = {name: np.asarray(each, np.float64) for name, each in named.items()}
        except Exception as error:
            raise CaseError(_failure(reference.name, error)) from None
        if not first:
            first.extend(sampler.lookups)
        return outputs

    nominal = evaluate(np.zeros(2), {})
    slack = [np.stack(each.texture.bounds(each.uv, each.lod)) - each.colour for each in first]
    return legal_bounds(evaluate, nominal, slack, uv_error if reference.takes("uv") else 0, reference.tolerance)
