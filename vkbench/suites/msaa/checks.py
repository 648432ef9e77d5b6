"""The checks of a frame of the `msaa` suite. Every pixel is judged."""

from dataclasses import replace

import numpy as np

from vkbench.reference.resolve import Samples, resolved_depth, stored_values, to_stored
from vkbench.suites.checks import Check, within
from vkbench.suites.msaa.pattern import FENCE, TILE, Pattern, fence_alpha
from vkbench.suites.multisampling.checks import Picked, Sampling, allowed_means, judge_resolve
from vkbench.texture.formats import Format
from vkbench.texture.texels import decode_srgb

# A coverage read back from a colour is off by the colour's rounding: two steps of the coarsest channel, 5 bits.
COVERAGE_ROUNDING = 2 / 32
# Coverage is read only where the fence and what is behind it differ by this share of the fence's brightness.
LEAST_CONTRAST = 0.5


def _tiled(tile: np.ndarray, height: int, width: int) -> np.ndarray:
    repeats = (-(-height // TILE), -(-width // TILE), *(1,) * (tile.ndim - 2))
    return np.tile(tile, repeats)[:height, :width]


def pick(format: Format, frame: np.ndarray) -> Picked:
    """The first tile and each pixel that differs from it: the rest share a verdict with one of those."""
    height, width = frame.shape[:2]
    words = frame.view(f"u{format.block_bytes}")[..., 0]
    distinct = words != _tiled(words[:TILE, :TILE], height, width)
    distinct[:TILE, :TILE] = True
    rows, columns = np.divmod(np.flatnonzero(distinct), width)
    values = stored_values(format, words[rows, columns].view(np.uint8).reshape(1, len(rows), -1))[0]
    sites = np.arange(TILE * TILE, dtype=np.int32).reshape(TILE, TILE)
    return Picked(format, frame, values, sites[rows % TILE, columns % TILE], lambda: _tiled(sites, height, width))


def judge_frame(pattern: Pattern, picked: Picked, sampling: Sampling, resolve: str, name: str = "frame") -> list[Check]:
    def lapses() -> dict[str, Samples]:
        by_pixel = replace(pattern, shading="pixel")
        return {"the device shaded once a pixel": by_pixel.samples(sampling)} if pattern.shading == "sample" else {}

    if pattern.shading != "alpha-to-coverage":
        return [judge_resolve(name, picked, pattern.samples, sampling, resolve, lapses)]
    # The fence writes its own alpha, which is not the palette's.
    check = judge_resolve(name, replace(picked, values=picked.values[:, :3]), pattern.samples, sampling, resolve)
    if check.failure or len(sampling.positions) == 1:
        return [check]
    return [check, _coverage_follows_alpha(f"{name} coverage", pattern, picked, sampling, resolve)]


def _coverage_follows_alpha(name: str, pattern: Pattern, picked: Picked, sampling: Sampling, resolve: str) -> Check:
    """Vulkan means coverage to be proportional to alpha, and lets it be dithered: so the mean is held to a sample."""
    count, format = len(sampling.positions), picked.format
    behind = replace(pattern, shading="pixel").samples(sampling)
    index = behind.entries[picked.sites]
    alpha, white = fence_alpha()[picked.sites], pattern.palette[FENCE]
    plain = (index == index[:, :1]).all(axis=1) & (np.bitwise_count(index[:, 0]) == 1)
    usable = plain & (alpha > 0) & (alpha < 1) & (behind.low[index[:, 0], 0] < (1 - LEAST_CONTRAST) * white[0])
    alpha = alpha[usable]
    stored = np.stack(np.broadcast_arrays(picked.values[usable], to_stored(format, behind.low[index[usable, 0]]), 0))
    stored[2] = to_stored(format, white[None])

    error, partial = np.inf, 0.0
    for mean in allowed_means(format, resolve):
        values = (decode_srgb(stored) if format.numeric == "srgb" and mean != "encoded" else stored)[..., 0]
        seen, back, front = values / (1 + values) if mean == "tonemap" else values
        coverage = (seen - back) / (front - back)
        error = min(error, max(abs(coverage[alpha == level].mean() - level) for level in np.unique(alpha)))
        partial = max(partial, np.mean(np.abs(coverage - 0.5) < 0.5 - COVERAGE_ROUNDING))
    failure = None
    if not partial:
        failure = "alpha to coverage acted as an alpha test: no pixel is partly covered"
    elif error > 1 / count + COVERAGE_ROUNDING:
        failure = f"alpha to coverage: the mean coverage is up to {error:.2f} from alpha; one sample is {1 / count:.2f}"
    return Check(name, failure, "ineffective", {"checked": len(alpha), "largest_error": float(error)})


def judge_depth(pattern: Pattern, depth: np.ndarray, sampling: Sampling, mode: str) -> Check:
    """`depth` is float32 (rows, columns)."""

    def held_to(mode: str) -> Check:
        bounds = resolved_depth(pattern.visible(sampling).depth, mode).reshape(TILE, TILE, 2)
        low, high = (_tiled(bounds[..., side, None], *depth.shape) for side in range(2))
        return within("depth", depth[..., None], low, high)

    check = held_to(mode)
    if check.failure and mode != "sample-zero" and not held_to("sample-zero").failure:
        failure = f"the depth resolve took sample 0, not the {mode}; {check.failure}"
        return replace(check, failure=failure, verdict="ineffective")
    return check
