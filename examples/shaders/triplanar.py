"""The reference for triplanar.frag and triplanar_branchy.frag."""

import numpy as np

# The branchy variant may skip two projections, each with a weight of up to 1/1024. Arithmetic gets as much as one more.
TOLERANCE = 3 / 1024


def reference(uv, sample, albedo, steepness, sharpness):
    wave = 2 * (uv % 1) - 1
    position = np.column_stack([uv[:, 0], steepness * np.square(wave).sum(axis=1) / 4, uv[:, 1]])
    facing = np.abs(np.column_stack([steepness * wave[:, 0], np.ones(len(uv)), steepness * wave[:, 1]]))
    weights = (facing / facing.max(axis=1, keepdims=True) + 1e-6) ** sharpness
    weights /= weights.sum(axis=1, keepdims=True)
    planes = ([2, 1], [0, 2], [0, 1])
    return sum(weights[:, [axis]] * sample(albedo, position[:, plane]) for axis, plane in enumerate(planes))
