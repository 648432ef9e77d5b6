"""Scores a texture's first level against its source."""

from math import log2

import numpy as np

from vkbench.cache import cached_array
from vkbench.texture.codecs.blocks import OPAQUE_FROM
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
    """`psnr_db`, and by role `angular_error_deg` or `log_psnr_db`, over the channels that both hold.

    A compressed file with no original gets no score: against its own decoded image it would look lossless.
    """
    format = texture.format
    if source.native and source.native.format == format and format.compressed and not source.has_original:
        return {}
    key = ["score", revision(), source.picture_key, format.name, texture.levels[0]]
    squares, log_squares, radians = cached_array(key, lambda: _mean_errors(source, texture)).tolist()
    scores = {"psnr_db": psnr(squares)}
    if source.role == "hdr":
        scores["log_psnr_db"] = psnr(log_squares, LOG_PEAK_STOPS)
    if source.role == "normal" and format.channels >= 2:
        scores["angular_error_deg"] = float(np.degrees(radians))
    return scores


def _mean_errors(source: Source, texture: Texture) -> np.ndarray:
    """The mean squared error, the same in stops, and the mean angle between normals."""
    format, signal = texture.format, source.signal()
    channels = min(format.channels, source.channels)

    def sums(rows: slice, stored: np.ndarray) -> tuple[float, float, float, int]:
        wanted = to_float(rgba(signal[rows]))
        got = to_float(signal_from_stored(stored, source.role, format))
        count = channels * wanted[..., 0].size
        if format.is_float:
            np.nan_to_num(got, copy=False, posinf=LARGEST_HALF, neginf=-LARGEST_HALF)
        if format.cut_out and channels == 4:
            # The format holds no colour for a texel that is meant to be a hole.
            holes = wanted[..., 3] < (OPAQUE_FROM - 0.5) / 255
            got[holes, :3] = wanted[holes, :3]
            count -= 3 * int(holes.sum())
        log_squares = radians = 0.0
        if source.role == "normal":
            chord = unit_normals(got, format.channels) - unit_normals(wanted, 3)
            radians = 2 * np.arcsin(np.minimum(np.sqrt(np.einsum("yxc,yxc->yx", chord, chord)) / 2, 1)).sum(dtype=float)
        elif source.role == "hdr":
            log_squares = _sum_of_squares(_stops(got) - _stops(wanted), channels)
            got, wanted = tone_map(got), tone_map(wanted)
        return _sum_of_squares(got - wanted, channels), log_squares, radians, count

    squares, log_squares, radians, count = np.sum(map_stored(texture, 0, sums), axis=0)
    return np.array([squares / count, log_squares / count, radians / (source.width * source.height)])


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
