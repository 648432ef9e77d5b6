"""The references for tent.toml and box.toml."""

import numpy as np

# A device may decode sRGB half a code off, which is 0.0045 near white, in the picture and again in its glow. Rounding
# to half floats and to 8-bit filter weights adds under 2^-8, since each step up halves what the coarser ones got wrong.
TOLERANCE = 2 * 0.0045 + 2**-8


def fetch(picture, rows, columns):
    return picture[rows.clip(0, len(picture) - 1)][:, columns.clip(0, picture.shape[1] - 1)]


def resampled(picture, size, weights=(1,)):
    """Bilinear lookups at the pixel centres of a size, with these weights for offsets of whole texels."""
    for axis, count in zip((1, 0), size, strict=True):
        places = (np.arange(count) + 0.5) / count * picture.shape[axis] - 0.5
        matrix = np.zeros((count, picture.shape[axis]))
        for offset, weight in enumerate(weights, -(len(weights) // 2)):
            for texel, share in ((0, 1 - places % 1), (1, places % 1)):
                texels = (np.floor(places).astype(int) + offset + texel).clip(0, picture.shape[axis] - 1)
                matrix[np.arange(count), texels] += weight * share
        picture = np.moveaxis(np.tensordot(matrix, picture, (1, axis)), 0, axis)
    return picture


def bloom(picture, resolution, threshold, weights):
    frame, half, quarter = (resolution.astype(int) >> halvings for halvings in range(3))
    x, y = (2 * np.arange(side) for side in half)
    bright = sum(fetch(picture, y + down, x + across) for down, across in np.ndindex(2, 2)) / 4
    levels = [np.maximum(bright - threshold, 0)]
    for halvings in range(4):
        levels.append(resampled(levels[-1], np.maximum(quarter >> halvings, 1), weights))
    glow = levels[-1]
    for own in levels[-2:0:-1]:
        glow = (resampled(glow, own.shape[1::-1], weights) + own) / 2
    frame_texels = fetch(picture, np.arange(frame[1]), np.arange(frame[0])) + resampled(glow, frame)
    frame_texels[..., 3] = 1
    return frame_texels


def tent(picture_texels, resolution, threshold):
    return bloom(picture_texels, resolution, threshold, (0.25, 0.5, 0.25))


def box(picture_texels, resolution, threshold):
    return bloom(picture_texels, resolution, threshold, (1,))
