"""Turns a check's criteria into places in a tape's reads, with the bounds on the words that lie there."""

import zlib
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

import numpy as np

from vkbench.gpu.resources import D16_UNORM, D32_SFLOAT
from vkbench.kit.criteria import Bits, Criterion, Ranges, Values
from vkbench.reference.resolve import stored_values
from vkbench.replay.tape import Step, Tape
from vkbench.texture.codecs import plain
from vkbench.texture.formats import FORMATS, FORMATS_BY_VK, Format
from vkbench.texture.texture import level_size

# The replay compares values one by one in plain Python, so a larger frame is checked at a seeded choice of places.
MOST_VALUES = 2**17
DEPTH_LAYOUTS = {D16_UNORM.vk: FORMATS["R16_UNORM"], D32_SFLOAT.vk: FORMATS["R32_SFLOAT"]}
# A bound that lies on a code may have been rounded past it, by up to this much of a step.
CODE_ROUNDING = 0.01


class NotInReadsError(Exception):
    """A criterion's values cannot be traced to anything that was downloaded."""


class Locator:
    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self.data = {read: np.frombuffer(read.call.data, np.uint8) for read in tape.reads if read.call}
        self.used: list[Step] = []
        """The reads that criteria have been found in. A criterion names a read by its place in this list."""

    def encoded(self, criterion: Criterion) -> list[dict[str, Any]]:
        """The criterion in the form that `standalone.judge` reads."""
        if isinstance(criterion, Ranges):
            stored = [criterion] if self._read_holding(_words(criterion.values)) else self._as_stored(criterion)
            return [encoded for ranges in stored for encoded in self._ranges(ranges)]
        arguments = [
            self._places(each, np.arange(_words(each).size)) if isinstance(each, np.ndarray | Bits) else each
            for each in criterion.arguments
        ]
        bounds = {"low": float(criterion.low), "high": float(criterion.high)}
        return [{"what": criterion.what, "function": criterion.function.__name__, "arguments": arguments, **bounds}]

    def _read_holding(self, view: np.ndarray) -> Step | None:
        return next((read for read, data in self.data.items() if 0 <= _offset(view, data) < data.size), None)

    def _places(self, values: Values, indices: np.ndarray) -> dict[str, Any]:
        words = _words(values)
        if not (read := self._read_holding(words)):
            raise NotInReadsError
        if read not in self.used:
            self.used.append(read)
        steps = np.stack(np.unravel_index(indices, words.shape), axis=-1) @ words.strides
        return {
            "read": self.used.index(read),
            "type": np.dtype(words.dtype.str).char.replace("l", "q").replace("L", "Q"),
            "mask": values.mask if isinstance(values, Bits) else 0,
            "offsets": _packed(_offset(words, self.data[read]) + steps),
        }

    def _ranges(self, ranges: Ranges) -> Iterator[dict[str, Any]]:
        values = _numbers(ranges.values)
        low, high = np.broadcast_to(ranges.low, values.shape), np.broadcast_to(ranges.high, values.shape)
        counted = (low > -np.inf) | (high < np.inf) | np.isnan(low)
        if ranges.judged is not None:
            counted &= ranges.judged[..., None]
        chosen = np.flatnonzero(counted)
        if len(chosen) > MOST_VALUES:
            random = np.random.default_rng(0)
            wrong = np.flatnonzero(counted & ~((values >= low) & (values <= high)))
            chosen = np.union1d(
                *(random.choice(each, min(len(each), MOST_VALUES // 2), False) for each in (chosen, wrong))
            )
        if len(chosen):
            yield {
                "what": ranges.what,
                "choice": ranges.choice,
                "shape": values.shape,
                "indices": _packed(chosen),
                "values": self._places(ranges.values, chosen),
                "low": _packed(low.flat[chosen]),
                "high": _packed(high.flat[chosen]),
            }

    def _as_stored(self, ranges: Ranges) -> Iterator[Ranges]:
        """Ranges of a decoded picture, as ranges of the codes in the download that decodes to that picture."""
        values = _words(ranges.values)
        format, texels = ranges.decoded_from or self._download_of(values)
        low, high = np.broadcast_to(ranges.low, values.shape), np.broadcast_to(ranges.high, values.shape)
        channels = min(values.shape[2], format.channels)
        if "_PACK" not in format.name:
            words = plain.decode(format, texels)[..., :channels]
            bounds = low[..., :channels], high[..., :channels]
            if words.dtype.kind != "f":
                most = np.iinfo(words.dtype).max
                bounds = np.ceil(bounds[0] * most - CODE_ROUNDING), np.floor(bounds[1] * most + CODE_ROUNDING)
            yield ranges._replace(values=words, low=bounds[0], high=bounds[1])
            return
        words = texels.view(f"<u{format.block_bytes}")
        for channel, mask in enumerate(plain.channel_masks(format)[:channels]):
            step = mask & -mask
            codes = np.arange(0, mask + 1, step).astype(words.dtype)
            meanings = stored_values(format, codes.view(np.uint8).reshape(1, len(codes), -1))[0, :, channel]
            yield ranges._replace(
                what=f"{ranges.what}, the bits of {'RGBA'[channel]}",
                values=Bits(words, mask),
                low=np.searchsorted(meanings, low[..., channel, None]),
                high=np.searchsorted(meanings, high[..., channel, None], "right") - 1,
            )

    def _download_of(self, picture: np.ndarray) -> tuple[Format, np.ndarray]:
        """The latest read that decodes to the picture, as (rows, columns, bytes), with its format."""
        rows, columns, channels = picture.shape
        images = [step.arguments[1] for step in self._tape.steps if step.name == "vkCreateImage"]
        formats = [
            DEPTH_LAYOUTS.get(info["format"]) or FORMATS_BY_VK.get(info["format"])
            for info in images
            for level in range(info["mipLevels"])
            if level_size(info["extent"]["width"], info["extent"]["height"], level) == (columns, rows)
        ]
        known = np.isfinite(picture)
        for format in dict.fromkeys(each for each in formats if each and not each.compressed):
            size = rows * columns * format.block_bytes
            for data in (data for data in reversed(self.data.values()) if size <= data.size < size + 16):
                texels = data[:size].reshape(rows, columns, -1)
                if np.allclose(stored_values(format, texels)[..., :channels][known], picture[known], 1e-6, 1e-7):
                    return format, texels
        raise NotInReadsError


def _words(values: Values) -> np.ndarray:
    return values.words if isinstance(values, Bits) else values


def _numbers(values: Values) -> np.ndarray:
    if not isinstance(values, Bits):
        return values
    words, mask = values
    unsigned = words.view(f"u{words.itemsize}") & mask
    return unsigned.view(words.dtype) if words.dtype.kind == "f" else unsigned // (mask & -mask)


def _offset(view: np.ndarray, data: np.ndarray) -> int:
    return int(view.ctypes.data - data.ctypes.data)


def _packed(numbers: np.ndarray) -> str:
    return b64encode(zlib.compress(numbers.astype("<f8").tobytes())).decode()
