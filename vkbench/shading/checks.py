"""What a variant wrote, held against the reference's bounds."""

from collections.abc import Mapping

import numpy as np

from vkbench.errors import CaseError
from vkbench.gpu.resources import TargetFormat
from vkbench.kit.checks import Check, within
from vkbench.shading.written import Written
from vkbench.texture.formats import NARROW_ALPHA_BITS, Format
from vkbench.texture.srgb import linear_to_srgb
from vkbench.texture.texels import quantise

CHECKED_QUADS = 4096
QUAD = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], np.int32)


def checked_pixels(size: tuple[int, int]) -> np.ndarray:
    """The (count, 2) x and y of a seeded set of quads, each as four pixels row by row."""
    across, down = size[0] // 2, size[1] // 2
    quads = np.sort(np.random.default_rng(0).choice(across * down, min(CHECKED_QUADS, across * down), replace=False))
    return (2 * np.stack(np.divmod(quads, across)[::-1], axis=-1)[:, None] + QUAD).reshape(-1, 2)


def to_look_at(values: np.ndarray) -> np.ndarray:
    picture = quantise(np.nan_to_num(values.astype(np.float32)), np.uint8)
    return np.dstack([picture, np.zeros_like(picture[..., :1])]) if picture.shape[2] == 2 else picture


def check_against_reference(
    reference: str,
    written: Mapping[str, Written],
    bounds: Mapping[str, tuple[np.ndarray, np.ndarray]],
    pixels: np.ndarray,
    size: tuple[int, int],
) -> list[Check]:
    checks = []
    for name, ends in bounds.items():
        if name not in written:
            raise CaseError(f"{reference} returns {name}, but the outputs are: {', '.join(written)}")
        values, _, format, unwritten, _ = written[name]
        # An image of the frame's size is given at the checked pixels, unless the reference returns all of its rows.
        is_frame = bool(format) and values.shape[1::-1] == size and ends[0].shape[:2] != values.shape[:2]
        shape = (len(pixels), values.shape[2]) if is_frame else (values.size // values.shape[-1], values.shape[-1])
        try:
            low, high = (_stored(_fitted(end, shape), format, sign) for end, sign in zip(ends, (-1, 1), strict=True))
        except ValueError:
            raise CaseError(f"{reference} returns the shape {ends[0].shape} for {name}, which needs {shape}") from None
        if np.isinf(ends[0]).all():
            raise CaseError(f"{reference} gives no finite value for {name}, so it can confirm nothing")
        if values.dtype.kind != "f":
            low = high = np.round((low + high) / 2)  # Whole numbers are exact, whatever the tolerance.
        place = (pixels[:, 1], pixels[:, 0]) if is_frame else np.unravel_index(np.arange(shape[0]), values.shape[:-1])
        checks.append(_within(name, values, unwritten, place, low, high))
    return checks


def _fitted(expected: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The reference's values in the output's shape. It may return more channels than the output keeps."""
    rows = expected.reshape(shape[0], -1)
    return rows[:, : shape[1]].reshape(shape)


def _stored(values: np.ndarray, format: Format | TargetFormat | None, sign: int) -> np.ndarray:
    """A bound on what the shader writes, as a bound on what the format stores, which may round either way."""
    if not isinstance(format, Format):
        return values
    if format.is_float:
        values = values if format.signed else np.maximum(values, 0)
        return values + sign * np.abs(values) * 2.0**-format.bits
    least, magnitude_bits = (-1, format.bits - 1) if format.signed else (0, format.bits)
    values = values.clip(least, 1)
    if format.numeric == "srgb":
        values[:, :3] = linear_to_srgb(values[:, :3])
    steps = np.full(values.shape[1], 2.0**magnitude_bits - 1)
    if alpha_bits := NARROW_ALPHA_BITS.get(format.layout):
        steps[3:] = 2**alpha_bits - 1
    return values + sign / steps


def _within(
    name: str,
    values: np.ndarray,
    unwritten: np.ndarray | None,
    place: tuple[np.ndarray, ...],
    low: np.ndarray,
    high: np.ndarray,
) -> Check:
    """Check the values at `place`. Where the reference gives NaN, the shader must write nothing."""
    device = values.astype(np.float64)
    bounds, judged = np.zeros((2, *device.shape)), np.zeros(device.shape[:-1], bool)
    is_open = (low == -np.inf) | (high == np.inf)
    bounds[0][place], bounds[1][place] = np.where(is_open, -np.inf, low), np.where(is_open, np.inf, high)
    judged[place] = True
    if unwritten is not None:
        device[unwritten] = np.nan
        is_discarded = unwritten & np.isnan(bounds[0]).all(axis=-1)
        bounds[0][is_discarded], bounds[1][is_discarded] = -np.inf, np.inf
    if device.ndim == 2:
        judged = judged.repeat(device.shape[1])[None]
        device, bounds = device.reshape(1, -1, 1), bounds.reshape(2, 1, -1, 1)
    check = within(f"{name} against the reference", device, bounds[0], bounds[1], judged)
    if values.ndim == 3:
        return check
    failure = check.failure
    for of_pixels, of_numbers in (("pixels", "numbers"), ("has R =", "is"), (", 0),", "),")):
        failure = failure and failure.replace(of_pixels, of_numbers)
    return Check(check.name, failure, seen=check.seen)
