"""The reference for blur.frag and blur_bilinear.frag."""

from math import comb

import numpy as np


def reference(uv, sample, picture, picture_size):
    centre = (np.floor(uv * picture_size) + 0.5) / picture_size
    step = np.array([1 / picture_size[0], 0])
    return sum(comb(8, texel + 4) / 256 * sample(picture, centre + texel * step, 0) for texel in range(-4, 5))
