"""Scores a texture's first level against its source."""

from math import log2

import numpy as np

from vkbench.cache import cached_array
from vkbench.code_digest import code_digest
from vkbench.texture.decode import map_stored
from vkbench.texture.psnr import psnr
from vkbench.texture.roles import unit_normals
from vkbench.texture.sources.picture import strip_signal
from vkbench.texture.sources.source import Source
from vkbench.texture.storage import LETTERS
from vkbench.texture.strips import by_strips
from vkbench.texture.texels import LARGEST_HALF, quantise, rgba, to_float, tone_map
from vkbench.texture.texture import Texture

# The log measure counts stops above this level, and turns linear below it, where ratios stop being visible.
LOG_BLACK = 2.0**-8
LOG_PEAK_STOPS = log2(1 + LARGEST_HALF / LOG_BLACK)


def score(source: Source, texture: Texture) -> dict[str, float]:
    """The scores: `psnr_db` over every channel that the picture uses, and by role `angular_error_deg` or `log_psnr_db`.

    A format that lacks one of those channels also gets `psnr_held_db`, over the others.
    """
    format = texture.format
    if not source.can_score(format):
        return {}
    key = ["score", code_digest(__file__), source.picture_key, format.name, texture.storage, texture.levels[0]]
    squares, held_squares, log_squares, radians = cached_array(key, lambda: _mean_errors(source, texture)).tolist()
    scores = {"psnr_db": psnr(squares)}
    held_channels = texture.storage.channels(format)
    if held_channels < source.channels:
        scores["psnr_held_db"] = psnr(held_squares)
    if source.role == "hdr":
        scores["log_psnr_db"] = psnr(log_squares, LOG_PEAK_STOPS)
    if source.role == "normal" and held_channels >= 2:
        scores["angular_error_deg"] = float(np.degrees(radians))
    return scores


def scored_channels(source: Source) -> list[int]:
    """A normal's z is scored whether it is stored or rebuilt, so that all formats are held to one rule."""
    letters = LETTERS[: max(source.channels, 3)] if source.role == "normal" else source.channels_in_use
    return [LETTERS.index(letter) for letter in letters]


def as_seen(signal: np.ndarray, source: Source) -> np.ndarray:
    """An RGBA signal as the float32 values whose differences `psnr_db` measures."""
    values = to_float(signal)
    if source.role == "normal":
        values[..., :3] = 0.5 * unit_normals(values, 3) + 0.5
    elif source.role == "hdr":
        values = tone_map(values)
    elif source.value_range:
        least, span = source.value_range
        values[..., :3] = (values[..., :3] - np.float64(least)) / span  # A span can overflow float32.
    elif source.opacity:
        values[..., :3] *= values[..., 3:]  # Colour counts as far as alpha lets it be seen.
    return values


def seen_bytes(source: Source, rows: slice) -> np.ndarray:
    """Rows of the picture as it is seen, in 8 bits."""
    signal = source.signal()[rows]
    if signal.dtype != np.uint8 or source.opacity:
        given, shape = signal, (*signal.shape[:2], 4)
        signal = by_strips(shape, np.uint8, lambda strip: quantise(as_seen(rgba(given[strip]), source), np.uint8))
    texels = np.ascontiguousarray(signal).view()
    texels.flags.writeable = False  # Numba compiles a variant for each kind of array.
    return texels


def angles(errors: np.ndarray) -> np.ndarray:
    """The radians between two normals, from the difference of what `as_seen` gives for them."""
    return 2 * np.arcsin(np.minimum(np.sqrt(np.einsum("...c,...c->...", errors[..., :3], errors[..., :3])), 1))


def _mean_errors(source: Source, texture: Texture) -> np.ndarray:
    """The mean squared error, the same over the format's channels and in stops, and the mean angle between normals."""
    format, storage, channels = texture.format, texture.storage, scored_channels(source)
    signal = storage.upright(source.signal())
    held = [channel for channel in channels if channel < storage.channels(format)] or channels

    def sums(rows: slice, stored: np.ndarray) -> tuple[float, float, float, float]:
        wanted, got = rgba(signal[rows]), strip_signal(stored, source.role, format, storage)
        errors = held_errors = as_seen(got, source) - as_seen(wanted, source)
        if source.opacity and held != channels:
            held_errors = (to_float(got) - to_float(wanted)) * to_float(wanted[..., 3:])
        squares = _channel_squares(errors)
        held_squares = squares if held_errors is errors else _channel_squares(held_errors)
        stops = _stops(to_float(got)) - _stops(to_float(wanted)) if source.role == "hdr" else None
        return (
            squares[channels].mean(),
            held_squares[held].mean(),
            0.0 if stops is None else _channel_squares(stops)[channels].mean(),
            angles(errors).sum(dtype=float) if source.role == "normal" else 0.0,
        )

    return np.sum(map_stored(texture, 0, sums), axis=0) / (source.width * source.height)


def _channel_squares(errors: np.ndarray) -> np.ndarray:
    return np.einsum("yxc,yxc->c", errors, errors, dtype=np.float64)


def _stops(linear: np.ndarray) -> np.ndarray:
    return np.copysign(np.log2(LOG_BLACK + np.abs(linear)) - log2(LOG_BLACK), linear)
