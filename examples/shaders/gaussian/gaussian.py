"""The reference for square.frag and separable.toml."""

from math import comb

import numpy as np

# A device may decode sRGB half a code off, which is 0.0045 near white. Half floats and arithmetic add 2^-10 each.
TOLERANCE = 0.0045 + 2 * 2**-10


def reference(xy, picture_texels, resolution):
    last = np.minimum(picture_texels.shape[1::-1], resolution).astype(int) - 1
    total = 0
    for down, across in np.ndindex(9, 9):
        x, y = (xy.astype(int) + np.array([across, down]) - 4).clip(0, last).T
        total = total + comb(8, across) * comb(8, down) / 256**2 * picture_texels[y, x]
    return total
