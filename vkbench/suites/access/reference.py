"""The addresses of random and dependent lookups, reproduced bit for bit."""

from typing import Any

import numpy as np

from vkbench.jit import kernel
from vkbench.workloads.sampling.kernel import QUANTUM, Walk

WORD = 2**32 - 1


def _mixed(value: np.ndarray) -> np.ndarray:
    value = (value ^ value >> 16) * np.uint32(0x7FEB352D)
    value = (value ^ value >> 15) * np.uint32(0x846CA68B)
    return value ^ value >> 16


def scattered(walk: Walk, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coordinates and unwrapped layers of the lookups that sampling/lookups.glsl makes when it is SCATTERED."""
    start = _mixed((1 + columns + (rows[:, None] << 16)).astype(np.uint32))[..., None]
    step, (across, down) = _mixed(start), walk.steps_taken().T
    u = (start & 0xFFFF) + across * (8192 + (step & 0x3FFF))
    v = (start >> 16) + down * (8192 + (step >> 18))
    return walk.vectors[0, :2] + np.stack([u, v], axis=-1) * QUANTUM, walk.first_layer + _mixed(step) + walk.summed


@kernel()
def chain_end(bright: Any, layer_rows: int, width: int, height: int, steps: int) -> tuple[int, int, int, int]:
    """What access/chain.glsl returns. `bright` is the tile, and odd layers start `layer_rows` further down in it."""
    state, x, y = 1, 0, 0
    for done in range(steps):
        is_bright = bright[(y + done % 2 * layer_rows) % bright.shape[0], x % bright.shape[1]]
        state = ((state ^ state >> 15) * 747796405 + done ^ (0 if is_bright else WORD)) & WORD
        x, y = (state >> 16) * width >> 16, (state * 0x9E3779B1 >> 16 & 0xFFFF) * height >> 16
    return state, steps, x, y
