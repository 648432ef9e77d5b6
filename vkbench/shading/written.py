"""What a variant wrote, read from the timed run and from a second run that starts from other content."""

from collections.abc import Iterator
from hashlib import sha256
from math import sqrt
from typing import NamedTuple

import numpy as np

from vkbench.gpu.measure.meter import POISON_COLOR
from vkbench.gpu.resources import D16_UNORM, Image, TargetFormat
from vkbench.results.schema import Fingerprint
from vkbench.shading.inputs.blocks import arrays_in
from vkbench.shading.spirv.image_formats import integer_type
from vkbench.shading.spirv.module import Resource
from vkbench.texture.codecs import plain
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.texels import to_float

FLOATS = FORMATS["R32G32B32A32_SFLOAT"]
# An image of floats is cleared to this, which no shader is likely to write, to find the pixels that none wrote.
UNWRITTEN = float(np.float32(-7.25e33))
LARGEST_FLOAT = float(np.finfo(np.float32).max)
# No format rounds a colour from 0 to 1 by as much as this.
COARSEST_ROUNDING = 0.25
# The number of a sketch's sums is prime, so that a change in one column or channel reaches all of them.
SKETCH_SUMS = 61


class Written(NamedTuple):
    """One output of a variant."""

    stored: np.ndarray
    """What the timed run left: an image as (rows, columns, channels), or a buffer as (elements, numbers)."""
    exact: np.ndarray
    """The same before any rounding or clamping to a format that vkbench chose. It may have more channels."""
    format: Format | TargetFormat | None
    """None for a buffer."""
    unwritten: np.ndarray | None
    """For each pixel or element, whether the shader left it alone. None for an output that it also reads."""
    is_untouched: bool
    """Whether the whole output is as it was before the shader ran."""

    @property
    def unit(self) -> str:
        return "pixel" if self.format else "element"

    def nan_count(self) -> int:
        is_nan = np.isnan(self.exact)
        if not is_nan.any():
            return 0
        places = is_nan.any(axis=-1)
        return int(np.count_nonzero(places if self.unwritten is None else places & ~self.unwritten))

    def unwritten_count(self) -> int:
        return 0 if self.unwritten is None else int(np.count_nonzero(self.unwritten))


def texels_of(image: Image, data: np.ndarray) -> np.ndarray:
    format, blocks = image.format, data.reshape(image.height, image.width, -1)
    if format == D16_UNORM:
        return to_float(blocks.view("<u2"))
    if format is FLOATS or image.is_depth:
        return blocks.view("<f4")
    if isinstance(format, Format):
        return to_float(plain.decode(format, blocks))[..., : format.channels]
    return blocks.view(integer_type(format))


def read_buffer(
    resource: Resource, data: np.ndarray, again: np.ndarray, initial: np.ndarray | None
) -> Iterator[tuple[str, Written]]:
    """Each of a buffer's arrays. `again` is from the second run, and `initial` is given if the shader reads it."""
    others = again if initial is None else initial
    for (name, values), (_, other) in zip(arrays_in(resource, data), arrays_in(resource, others), strict=True):
        rows = values.reshape(len(values) if values.ndim else 1, -1)
        yield name, _as_stored(rows, None, _differs(rows, other.reshape(rows.shape)), initial is not None)


def read_image(image: Image, data: np.ndarray, again: np.ndarray, initial: np.ndarray | None) -> Written:
    """A storage image that has the same format in both runs."""
    others, shape = again if initial is None else initial, (image.height, image.width, -1)
    differs = _differs(data.reshape(shape), others.reshape(shape))
    return _as_stored(texels_of(image, data), image.format, differs, initial is not None)


def _differs(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.asarray((one.view(np.uint8) != other.view(np.uint8)).any(axis=-1))


def _as_stored(values: np.ndarray, format: Format | TargetFormat | None, differs: np.ndarray, is_read: bool) -> Written:
    """`differs` is from the initial content if the output `is_read`, and otherwise from the second run."""
    if is_read:
        return Written(values, values, format, None, not differs.any())
    return Written(values, values, format, differs, bool(differs.all()))


def read_exactly(
    stored: np.ndarray, exact: np.ndarray, format: Format | TargetFormat, channels: tuple[int, ...]
) -> Written:
    """An image that the second run wrote in 32 bits, over UNWRITTEN. Any `channels` are all that the shader assigns."""
    channels = channels or tuple(range(exact.shape[-1]))
    unwritten = exact.view("<f4")[..., channels[0]] == UNWRITTEN
    return Written(_only(stored, channels), _only(exact, channels), format, unwritten, bool(unwritten.all()))


def _only(texels: np.ndarray, channels: tuple[int, ...]) -> np.ndarray:
    """The texels up to the last of the channels, with zero in any other."""
    kept = texels[..., : channels[-1] + 1]
    if len(channels) > channels[-1]:
        return kept
    return np.where(np.isin(np.arange(kept.shape[-1]), channels), kept, 0)


def skipped_pixels(written: Written) -> np.ndarray:
    """For each pixel of `read_exactly`, whether the timed run left poison where the second run wrote something else."""
    stored, exact = written.stored.view("<f4"), written.exact.view("<f4")[..., : written.stored.shape[-1]]
    poison = np.array(POISON_COLOR[: stored.shape[-1]])
    skipped = stored[..., 0] == poison[0]
    is_other = (np.abs(exact[skipped].clip(0, 1) - poison) > COARSEST_ROUNDING)[:, :3].any(axis=-1)
    skipped[skipped] = (stored[skipped] == poison).all(axis=-1) & is_other
    return skipped & ~np.asarray(written.unwritten)


def fingerprint(written: Written, is_resolved: bool) -> Fingerprint:
    """`is_resolved` says that the stored image is of several samples, which the exact one does not show."""
    values = np.concatenate([written.exact, written.stored], axis=-1) if is_resolved else written.exact.copy()
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        values[np.isnan(values)] = np.nan  # NaNs differ in their bits.
    if written.unwritten is not None:
        values[written.unwritten] = np.array(-1).astype(values.dtype)
    numbers = np.zeros(-(-values.size // SKETCH_SUMS) * SKETCH_SUMS)
    numbers[: values.size] = values.ravel()
    if not abs(numbers @ numbers) < LARGEST_FLOAT**2:
        np.nan_to_num(numbers, copy=False, nan=-2, posinf=2, neginf=-3).clip(-LARGEST_FLOAT, LARGEST_FLOAT, numbers)
    # numpy promises the same raw bits in every version, which it does not of the distributions.
    bits = np.unpackbits(np.random.PCG64(0).random_raw(numbers.size // 64 + 1).view(np.uint8), count=numbers.size)
    signs = 1 - 2 * bits.view(np.int8)
    sums = np.einsum("ij,ij->j", numbers.reshape(-1, SKETCH_SUMS), signs.reshape(-1, SKETCH_SUMS))
    return Fingerprint(
        sha256(values.data).hexdigest(),
        list(written.exact.shape),
        sqrt(numbers @ numbers / values.size),
        (sums / sqrt(values.size)).tolist(),
    )
