"""The checks of a frame of the `msaa` suite. Every pixel is checked."""

from dataclasses import replace

import numpy as np

from vkbench.kit.checks import Check, within
from vkbench.kit.criteria import Statistic
from vkbench.reference import measures
from vkbench.reference.resolve import Samples, resolved_depth, stored_values, to_stored
from vkbench.suites.msaa.pattern import FENCE, TILE, Pattern, fence_alpha
from vkbench.texture.codecs import plain as plain_codec
from vkbench.texture.formats import Format
from vkbench.texture.texels import decode_srgb
from vkbench.workloads.multisample.checks import CheckedPixels, SampleLocations, allowed_means, check_resolve
from vkbench.workloads.tiles import repeated_over

# A coverage read back from a colour is off by the colour's rounding: two steps of the coarsest channel, 5 bits.
COVERAGE_ROUNDING = 2 / 32
# Coverage is read only where the fence and what is behind it differ by this share of the fence's brightness.
LEAST_CONTRAST = 0.5


def distinct_pixels(format: Format, frame: np.ndarray) -> CheckedPixels:
    """The pixels to check: the first tile, and each pixel that differs from it. The rest equal one of those."""
    height, width = frame.shape[:2]
    words = frame.view(f"u{format.block_bytes}")[..., 0]
    distinct = words != repeated_over(words[:TILE, :TILE], height, width)
    distinct[:TILE, :TILE] = True
    rows, columns = np.divmod(np.flatnonzero(distinct), width)
    values = stored_values(format, words[rows, columns].view(np.uint8).reshape(1, len(rows), -1))[0]
    sites = np.arange(TILE * TILE, dtype=np.int32).reshape(TILE, TILE)
    return CheckedPixels(
        format, frame, values, sites[rows % TILE, columns % TILE], lambda: repeated_over(sites, height, width)
    )


def check_frame(
    pattern: Pattern, checked: CheckedPixels, locations: SampleLocations, resolve: str, name: str = "frame"
) -> list[Check]:
    def shortcuts() -> dict[str, Samples]:
        by_pixel = replace(pattern, shading="pixel")
        return {"the device shaded once per pixel": by_pixel.samples(locations)} if pattern.shading == "sample" else {}

    if pattern.shading != "alpha-to-coverage":
        return [check_resolve(name, checked, pattern.samples, locations, resolve, shortcuts)]
    # The fence writes its own alpha, which is not the palette's.
    check = check_resolve(name, replace(checked, values=checked.values[:, :3]), pattern.samples, locations, resolve)
    if check.failure or len(locations.positions) == 1:
        return [check]
    return [check, _coverage_follows_alpha(f"{name} coverage", pattern, checked, locations, resolve)]


def _coverage_follows_alpha(
    name: str, pattern: Pattern, checked: CheckedPixels, locations: SampleLocations, resolve: str
) -> Check:
    """Checks that mean coverage is within one sample of alpha. Vulkan intends proportion, and allows dithering."""
    count, format = len(locations.positions), checked.format
    behind = replace(pattern, shading="pixel").samples(locations)
    index = behind.entries[checked.sites]
    alpha, white = fence_alpha()[checked.sites], pattern.palette[FENCE]
    plain = (index == index[:, :1]).all(axis=1) & (np.bitwise_count(index[:, 0]) == 1)
    usable = plain & (alpha > 0) & (alpha < 1) & (behind.low[index[:, 0], 0] < (1 - LEAST_CONTRAST) * white[0])
    alpha = alpha[usable]
    stored = np.stack(np.broadcast_arrays(checked.values[usable], to_stored(format, behind.low[index[usable, 0]]), 0))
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
    seen = {"checked": len(alpha), "largest_error": float(error)}

    def criteria() -> list[Statistic]:
        commonest = np.bincount(index[usable, 0]).argmax()
        sites = np.unique(checked.sites[usable & (index[:, 0] == commonest)]).tolist()
        reds = plain_codec.decode(format, checked.frame)[:TILE, :TILE, 0]
        return [Statistic("the shades of the fence over one colour", measures.distinct_values, [reds, sites], low=3)]

    pictures = {"device": checked.picture()} if failure else {}
    return Check(name, failure, "ineffective", seen, pictures, criteria=criteria)


def check_depth(pattern: Pattern, depth: np.ndarray, locations: SampleLocations, mode: str) -> Check:
    """Checks a resolved depth image, given as float32 (rows, columns)."""

    def check_as(mode: str) -> Check:
        bounds = resolved_depth(pattern.visible(locations).depth, mode).reshape(TILE, TILE, 2)
        low, high = (repeated_over(bounds[..., side, None], *depth.shape) for side in range(2))
        return within("depth", depth[..., None], low, high)

    check = check_as(mode)
    if check.failure and mode != "sample-zero" and not check_as("sample-zero").failure:
        failure = f"the depth resolve took sample 0, not the {mode}; {check.failure}"
        return replace(check, failure=failure, verdict="ineffective")
    return check
