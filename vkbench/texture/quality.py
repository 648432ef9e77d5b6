"""Scores a texture's first level against its source."""

from math import log2

import numpy as np

from vkbench.cache import cached_array
from vkbench.texture.decode import map_stored
from vkbench.texture.image import Texture
from vkbench.texture.psnr import psnr
from vkbench.texture.revision import revision
from vkbench.texture.roles import signal_from_stored, unit_normals
from vkbench.texture.source import Source
from vkbench.texture.srgb import linear_to_srgb
from vkbench.texture.texels import LARGEST_HALF, rgba, to_float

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
    key = ["score", revision(), source.picture_key, format.name, texture.levels[0]]
    squares, held_squares, log_squares, radians = cached_array(key, lambda: _mean_errors(source, texture)).tolist()
    scores = {"psnr_db": psnr(squares)}
    if format.channels < source.channels:
        scores["psnr_held_db"] = psnr(held_squares)
    if source.role == "hdr":
        scores["log_psnr_db"] = psnr(log_squares, LOG_PEAK_STOPS)
    if source.role == "normal" and format.channels >= 2:
        scores["angular_error_deg"] = float(np.degrees(radians))
    return scores


def _mean_errors(source: Source, texture: Texture) -> np.ndarray:
    """The mean squared error, the same over the format's channels and in stops, and the mean angle between normals."""
    format, signal, opacity = texture.format, source.signal(), source.opacity
    # A normal's z is scored whether it is stored or rebuilt, so that all formats are held to one rule.
    channels = max(source.channels, 3) if source.role == "normal" else source.channels
    held = min(format.channels, channels)

    def sums(rows: slice, stored: np.ndarray) -> tuple[float, float, float, float]:
        wanted = to_float(rgba(signal[rows]))
        got = to_float(signal_from_stored(stored, source.role, format))
        if format.is_float:
            np.nan_to_num(got, copy=False, posinf=LARGEST_HALF, neginf=-LARGEST_HALF)
        log_squares = radians = 0.0
        if source.role == "normal":
            normals = unit_normals(got, format.channels), unit_normals(wanted, 3)
            chord = normals[0] - normals[1]
            radians = 2 * np.arcsin(np.minimum(np.sqrt(np.einsum("yxc,yxc->yx", chord, chord)) / 2, 1)).sum(dtype=float)
            got[..., :3], wanted[..., :3] = (0.5 * each + 0.5 for each in normals)
        elif source.role == "hdr":
            log_squares = _sum_of_squares(_stops(got) - _stops(wanted), channels)
            got, wanted = tone_map(got), tone_map(wanted)
        held_error = got - wanted if held < channels else None
        if opacity:
            # Colour counts as far as alpha lets it be seen.
            held_error = None if held_error is None else held_error * wanted[..., 3:]
            got[..., :3] *= got[..., 3:]
            wanted[..., :3] *= wanted[..., 3:]
        held_squares = 0.0 if held_error is None else _sum_of_squares(held_error, held)
        return _sum_of_squares(got - wanted, channels), held_squares, log_squares, radians

    return np.sum(map_stored(texture, 0, sums), axis=0) / (channels, held, channels, 1) / (source.width * source.height)


def _sum_of_squares(error: np.ndarray, channels: int) -> float:
    error[..., channels:] = 0
    return float(np.einsum("yxc,yxc->", error, error, dtype=np.float64))


def _stops(linear: np.ndarray) -> np.ndarray:
    return np.copysign(np.log2(LOG_BLACK + np.abs(linear)) - log2(LOG_BLACK), linear)


def tone_map(linear: np.ndarray) -> np.ndarray:
    """RGBA linear light as it might be shown: Reinhard's x / (1 + x), then sRGB. Signs and alpha are kept."""
    size = np.abs(linear)
    shown = np.copysign(linear_to_srgb(size / (1 + size)), linear)
    shown[..., 3] = linear[..., 3]
    return shown
