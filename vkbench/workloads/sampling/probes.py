"""Untimed single lookups in probe textures, which check a sampler even when the timed picture is flat."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from vkbench.gpu.binding.api import Handle
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.resources import Image
from vkbench.gpu.resources import sampler as make_sampler
from vkbench.gpu.transfer import upload_layers, upload_texture
from vkbench.kit.checks import Check
from vkbench.kit.criteria import Bits, Criteria, Criterion, Statistic
from vkbench.reference import measures, probe_textures
from vkbench.reference.precision import MOST_FLATTENING, Precision, gradient_lod_range
from vkbench.reference.probe_textures import NOISE_SIDE, RULER_SIDE, ProbeTexture
from vkbench.reference.sampler import footprints, pyramid, sample
from vkbench.texture.decode import decode
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.workloads.sampling.causes import RED_AND_BLUE_SWAPPED, faulty_states, faulty_textures, with_cause
from vkbench.workloads.sampling.expectation import MOST_ANISOTROPY, Bounds, Expectation, check_lookups
from vkbench.workloads.sampling.kernel import (
    GROUP,
    SUM_BITS,
    Mode,
    Walk,
    footprint,
    gradient_mode,
    look_up,
    lookups_per_round,
)

PROBE_SIZE = (128, 8)
# These LODs cover magnification, whole levels, each side of a nearest-mip choice, and a LOD past the last level.
EXPLICIT_LODS = (-1.0, 0.0, 0.3125, 0.6875, 1.0, 2.375, 9.0)
# Texels per pixel along x and y: magnified, minified, and longer on each screen axis.
IMPLICIT_SCALES = ((0.4, 0.4), (2.3, 2.3), (1.1, 4.3), (8.5, 1.1))
# The length is odd, so that a row of lookups this far apart meets every texel of the ruler once. It is just under a
# power of two, so that the whole legal LOD range at any degree, even snapped to a level, stays clear of what half the
# degree reads.
LONG_FOOTPRINT = 31.0
# A kernel's width in texels of the level that it reads. One trilinear tap gives 1 to 1.21; the narrowest anisotropic
# kernel, the specification's two taps at 2x, gives 1.47. A Gaussian over the footprint has 0.6 of a box's width.
LEAST_KERNEL_WIDTH = 1.3
LEAST_SHARE_OF_BOX_WIDTH = 0.35
# Half-way between two levels, snapping towards a whole level has no direction, so both levels must still count.
BLEND_AT_HALF = (0.2, 0.8)
# The LODs between two levels at which the blend is read. The ruler holds half floats, so rounding hides no weight.
CURVE_LODS, CURVE_FORMAT = 1 + np.arange(1, 16) / 16, FORMATS["R16G16B16A16_SFLOAT"]
# An octave of LODs, over which any snapping to whole levels cancels out.
OCTAVE_LODS = 1 + np.arange(8) / 8
# The limit is in levels, and is half of the error that 12x in place of 16x gives. Errors that the long and the round
# footprint share have cancelled.
MOST_LOD_OVER_ROUND = 0.2
# Under a larger bias, the footprints that undo it are too short for the coordinates' step.
LARGEST_BIAS_UNDONE = 4
# Each sum of this walk has eight lookups, so few that each one's share stands out from the filter's error.
PROBE_WALK = Walk((0.013, 0.027), (1 / NOISE_SIDE, 0), (0, 1 / NOISE_SIDE), step=(0.245, 0.43))
PROBE_WALK_ROUNDS = 2


class Lookups(NamedTuple):
    mode: Mode
    probe: ProbeTexture
    walk: Walk


Reader = Callable[[Sequence[Lookups]], np.ndarray]
"""Returns a sampler's result for each walk, as float32 (walks, rows, columns, 4) of PROBE_SIZE."""


@lru_cache(maxsize=256)
def _bounds(expectation: Expectation, lookups: Lookups, rows: int, columns: int) -> Bounds:
    """A probe's bounds are kept, since many cases have the same sampler and format."""
    mode, probe, walk = lookups
    return expectation.lookups(probe.texel_ranges, mode, walk, walk.coordinates(np.arange(columns), np.arange(rows)))


@lru_cache(maxsize=256)
def _ruler_walk(length: float, ratio: float, degrees: float, long_on_y: bool) -> Walk:
    gradients = footprint(length, length / ratio, degrees, (RULER_SIDE, RULER_SIDE))
    return Walk((0.5, 0.5), *(gradients[::-1] if long_on_y else gradients), pixel_mask=1)


def _check(name: str, device: np.ndarray, lookups: Sequence[Lookups], expectation: Expectation) -> Check:
    bounds = [_bounds(expectation, each, *device.shape[1:3]) for each in lookups]
    return check_lookups(name, device, bounds, expectation.precision.relaxed)


def _wrong_degree(requested: float, shown: float) -> str:
    fault = "ignored" if shown > requested > 1 or shown < 1.5 < requested else "not followed"
    return f"maxAnisotropy is {fault}: {requested}x was requested, and the mip level shows {shown:.2g}x"


def _measured(what: str, function: Callable[..., float], *arguments: Any) -> tuple[float, Statistic]:
    """A measure of some lookups, and the criterion that takes the same measure in a replay, as yet with no bounds."""
    value = function(*(each.ravel().tolist() if isinstance(each, np.ndarray) else each for each in arguments))
    stored = [Bits(each, SUM_BITS) if isinstance(each, np.ndarray) else each for each in arguments]
    return value, Statistic(what, function, stored)


def _together(checks: Sequence[Check], *more: Criterion) -> Criteria:
    return lambda: [*(criterion for check in checks for criterion in check.criteria()), *more]


class SamplerChecker:
    """Checks that one sampler, whose results `read` returns, follows its settings."""

    def __init__(
        self,
        read: Reader,
        format: Format,
        stage: str,
        state: SamplerState,
        precision: Precision,
        remember: Callable[[Hashable, Callable[[], Check]], Check] = lambda _key, run_check: run_check(),
    ) -> None:
        """`remember` may cache a check's result for the device, under a key."""
        self._remember = remember
        self._read, self._format, self._stage, self._state = read, format, stage, state
        self.expectation = Expectation(state, precision)

    def checks(self, measure_degree: bool = False) -> list[Check]:
        """Runs the probes. If they find another filter than was asked for, `expectation` allows it from then on."""
        curve, checks = self.check_curve_and_widen(), []
        if self._state.anisotropy > 1 or measure_degree:
            checks.append(self._widen_if_failed(self._degree()))
        if self._state.anisotropy > 1 and self._state.blends_levels:
            checks.append(self._widen_if_failed(self._level_blend()))
        return [*checks, *curve, self._noise()]

    def _widen_if_failed(self, check: Check) -> Check:
        if check.failure and not check.pictures:
            check = replace(check, pictures=self._once(self._footprint_pictures))
        # With anisotropy off nothing is left to the implementation, so a wrong level stays an error.
        if check.failure and self._state.anisotropy > 1:
            self.expectation = replace(self.expectation, any_degree=True)
        return check

    def check_curve_and_widen(self) -> list[Check]:
        """Checks the trilinear curve, except under anisotropy, where the blend is the implementation's choice."""
        if self._state.anisotropy > 1 or not self._state.blends_levels:
            return []
        check = self._remember(("trilinear curve", self._stage, self._state), self._trilinear_curve)
        if check.failure:
            self.expectation = self._with_flattening()
        return [check]

    def _with_flattening(self) -> Expectation:
        return replace(self.expectation, precision=self.expectation.precision._replace(flattening=MOST_FLATTENING))

    def _strict(self) -> Expectation:
        return Expectation(self._state, self.expectation.precision._replace(flattening=0.0))

    def _at_lod(self, format: Format, lod: float) -> Lookups:
        """Lookups in the ruler whose LOD, with the sampler's bias, is `lod`."""
        walk = Walk((0.5, 0.5), (0, 0), (0, 0), lod=lod - self._state.bias)
        return Lookups(Mode.EXPLICIT_LOD, probe_textures.ruler(format), walk)

    def _trilinear_curve(self) -> Check:
        """Fails if the blend of two levels follows a flattened curve. Any other error is for the noise probe."""
        ruler = probe_textures.ruler(CURVE_FORMAT)
        lookups = [self._at_lod(CURVE_FORMAT, lod) for lod in CURVE_LODS]
        lookups += [self._over_ruler(2**lod, 1, 0)._replace(probe=ruler) for lod in CURVE_LODS]
        device = self._read(lookups)[:, :1, :1]
        strict = _check("", device, lookups, self._strict())
        linear = not strict.failure
        if linear or _check("", device, lookups, self._with_flattening()).failure:
            return Check("trilinear curve", seen={"linear": linear}, criteria=strict.criteria)
        lods, levels = np.tile(CURVE_LODS, 2), ruler.level_of(device[:, 0, 0, 0])
        worst = np.abs(levels - lods).argmax()
        failure = (
            f"trilinear optimisation: the blend of two mip levels is flattened towards the nearer one, "
            f"so that LOD {lods[worst]:.2f} read level {levels[worst]:.2f}"
        )
        pictures = self._blend_pictures()
        return Check("trilinear curve", failure, "ineffective", {"linear": False}, pictures, criteria=strict.criteria)

    def _noise(self) -> Check:
        probe = probe_textures.noise(self._format)
        columns, rows = PROBE_SIZE
        lookups = []
        # A filter that has ignored its degree is unknown, and may spread even a lookup that has no gradients.
        for index, lod in enumerate(() if self.expectation.any_degree else EXPLICIT_LODS):
            # From -1 to 2 on both axes, at every sub-texel position.
            walk = Walk((-1 + index / 97, -1 + index / 23), (3.01 / columns, 0.0029), (0.0017, 2.77 / rows))
            lookups.append(Lookups(Mode.EXPLICIT_LOD, probe, replace(walk, lod=lod - self._state.bias)))
        if self._stage == "fragment" or self._state.anisotropy > 1:
            for x_scale, y_scale in IMPLICIT_SCALES:
                by_x, by_y = footprint(x_scale, y_scale, 0, (NOISE_SIDE, NOISE_SIDE))
                # Centred on the image's corner, so that half the lookups are outside it on each axis.
                origin = (-by_x[0] * (columns / 2 + 0.3), -by_y[1] * (rows / 2 - 0.3))
                lookups.append(Lookups(gradient_mode(self._stage), probe, Walk(origin, by_x, by_y)))
        device = self._read(lookups)
        check = _check("probe texture", device, lookups, self.expectation)
        return (
            with_cause(check, self._likely_cause(device, lookups, check.pictures["mask"])) if check.failure else check
        )

    def _likely_cause(self, device: np.ndarray, lookups: Sequence[Lookups], wrong: np.ndarray) -> str | None:
        """A fault that would give every one of these results."""
        if not _check("", device[..., RED_AND_BLUE_SWAPPED], lookups, self.expectation).failure:
            return "red and blue are swapped"
        for text, texture in faulty_textures(lookups[0].probe.texture):
            probe = ProbeTexture(text, texture)
            if not _check("", device, [each._replace(probe=probe) for each in lookups], self.expectation).failure:
                return text
        for text, state in faulty_states(self._state):
            if not _check("", device, lookups, replace(self.expectation, state=state)).failure:
                return text
        # The coarse levels are so small that every lookup in them reaches an edge.
        fine = [index for index, each in enumerate(lookups) if each.walk.lod + self._state.bias <= 0]
        fine = [index for index in fine if lookups[index].mode == Mode.EXPLICIT_LOD]
        columns, rows = map(np.arange, PROBE_SIZE)
        places = [lookups[index].walk.coordinates(columns, rows)[:, :, 0] for index in fine]
        inside = (np.abs(np.reshape(places, (-1, 2)) - 0.5) < 0.5 - 1 / NOISE_SIDE).all(axis=1)
        wrong = wrong.reshape(len(lookups), -1)[fine].ravel()
        return "the address mode is not followed" if wrong.any() and not wrong[inside].any() else None

    def _reds(self, lookups: Sequence[Lookups]) -> np.ndarray:
        return self._read(lookups)[..., 0]

    def _level_read(self, reds: np.ndarray) -> tuple[float, Statistic]:
        """The LOD that a walk over the ruler used."""
        return _measured("the mip level that was read", measures.level_read, reds, self._level_means)

    @property
    def _level_means(self) -> list[float]:
        return probe_textures.ruler(self._format).level_means.tolist()

    def _over_ruler(self, length: float, ratio: float, degrees: float, long_on_y: bool = False) -> Lookups:
        """A walk over the ruler. Its footprint is scaled to undo the bias, which would push the LOD off the ruler."""
        walk = _ruler_walk(length * 2.0**-self._state.bias, ratio, degrees, long_on_y)
        return Lookups(gradient_mode(self._stage), probe_textures.ruler(self._format), walk)

    def _degree_check(self, name: str, lookups: Lookups, reds: np.ndarray) -> Check:
        """Checks that a walk over the ruler read a level that the sampler's maxAnisotropy allows."""
        level, statistic = self._level_read(reds)
        gradients = lookups.walk.gradients
        low, high = map(
            float, gradient_lod_range(gradients, (RULER_SIDE,) * 2, self._state, self.expectation.precision)
        )
        if not self._state.blends_levels:
            low, high = np.ceil(low - 0.5), np.floor(high + 0.5)
        # Reading the ruler is itself a lookup, with a lookup's error.
        texels = lookups.probe.texel_ranges.texels[1:, :, 0]
        reading_error = (texels[:, 1] - texels[:, 0]).max() / 2 * (len(lookups.probe.level_means) - 1)
        low, high = max(float(low - reading_error), 0), float(max(high, 0) + reading_error)

        breadth, length = np.sort(np.hypot(*gradients.T)) * RULER_SIDE
        degree = length / 2 ** (level - self._state.bias)
        failure = (
            f"{_wrong_degree(self._state.anisotropy, degree)}; a footprint of {length:.3g} by "
            f"{breadth:.2g} texels read level {level:.2f}, where {low:.2f} to {high:.2f} is allowed"
        )
        criteria = _together([], statistic._replace(low=low, high=high))
        return Check(
            name, None if low <= level <= high else failure, "ineffective", {"degree": degree}, criteria=criteria
        )

    def degree_at(self, ratio: float, degrees: float) -> Check:
        """Checks the anisotropy of a footprint of this shape. `seen["degree"]` is the degree that its LOD shows."""
        self.check_curve_and_widen()
        lookups = self._over_ruler(max(LONG_FOOTPRINT, 2.0 * ratio), ratio, degrees)
        return self._widen_if_failed(
            self._degree_check("anisotropy of this footprint", lookups, *self._reds([lookups]))
        )

    def _degree(self) -> Check:
        """Checks the degree on the texture's axes, where Vulkan is strict, with footprints that need all of it."""
        state = self._state
        shapes = [(degrees, long_on_y) for long_on_y in (False, True) for degrees in (0, 90)]
        on_axes = [self._over_ruler(LONG_FOOTPRINT, 2 * MOST_ANISOTROPY, *shape) for shape in shapes]
        octaves = self._octave_lookups() if state.anisotropy > 1 and state.bias <= LARGEST_BIAS_UNDONE else []
        lines = self._line_lookups() if state.anisotropy > 1 and not state.bias and state.blends_levels else []
        ends = [len(on_axes), len(on_axes) + len(octaves)]
        rulers, octave_reds, responses = np.split(self._reds(on_axes + octaves + lines), ends)

        checks = [self._degree_check("anisotropy", each, reds) for each, reds in zip(on_axes, rulers, strict=True)]
        worst = min(checks, key=lambda check: (not check.failure, check.seen["degree"]))
        if octaves and not worst.failure:
            checks.append(self._degree_beside_round_footprints(octave_reds))
        if not any(each.failure for each in checks):
            checks += map(self._averaging, responses, rulers)
        first_failed = next((check for check in (worst, *checks) if check.failure), worst)
        return replace(first_failed, criteria=_together(checks))

    def _averaging(self, response: np.ndarray, ruler: np.ndarray) -> Check:
        """A sharp level alone is only a LOD bias. Real anisotropy also averages along the footprint."""
        line, least_width = (response, PROBE_SIZE[0]), LEAST_SHARE_OF_BOX_WIDTH * LONG_FOOTPRINT
        width, in_texels = _measured("the filter's width in texels", measures.kernel_width, *line)
        what = "the filter's width in texels of the level that was read"
        taps, in_taps = _measured(what, measures.kernel_taps, *line, ruler, self._level_means)
        criteria = _together([], in_texels._replace(low=least_width), in_taps._replace(low=LEAST_KERNEL_WIDTH))
        if width >= least_width and taps >= LEAST_KERNEL_WIDTH:
            return Check("anisotropy", criteria=criteria)
        failure = (
            f"maxAnisotropy only sharpens: {self._state.anisotropy}x was requested, and the filter's width shows "
            f"{taps:.2g}x; it read level {self._level_read(ruler)[0]:.2f}, "
            f"but averaged over only {width:.1f} of the footprint's {LONG_FOOTPRINT:g} texels"
        )
        return Check("anisotropy", failure, "ineffective", {"degree": taps, "averages": False}, criteria=criteria)

    def _octave_lookups(self) -> list[Lookups]:
        """Walks with long footprints, and then as many with round ones that are shorter by the degree of anisotropy."""
        long = [self._over_ruler(self._state.anisotropy * 2**lod, 2 * MOST_ANISOTROPY, 0) for lod in OCTAVE_LODS]
        return long + [self._over_ruler(2**lod, 1, 0) for lod in OCTAVE_LODS]

    def _degree_beside_round_footprints(self, octave_reds: np.ndarray) -> Check:
        """Checks that a long footprint reads the level of a round one that is shorter by the degree of anisotropy.

        The device's own errors in a gradient's length and in log2 cancel, so this is much tighter than the LOD range.
        """
        asked = self._state.anisotropy
        halves = np.split(octave_reds, 2)
        # A device may take a round footprint for a slightly long one and sharpen it, which is no fault of the degree.
        arguments = *halves, len(OCTAVE_LODS), self._level_means, float(OCTAVE_LODS.mean())
        what = "the levels that long footprints read beyond round ones"
        excess, statistic = _measured(what, measures.level_excess, *arguments)
        degree = asked / 2**excess
        failure = (
            f"{_wrong_degree(asked, degree)}; long footprints read {excess:.2f} levels more than "
            f"round ones {asked} times shorter, where {MOST_LOD_OVER_ROUND} is allowed"
        )
        criteria, passed = _together([], statistic._replace(high=MOST_LOD_OVER_ROUND)), excess <= MOST_LOD_OVER_ROUND
        return Check("anisotropy", None if passed else failure, "ineffective", {"degree": degree}, criteria=criteria)

    def _line_lookups(self) -> list[Lookups]:
        """Rows of lookups across a line, with footprints that are long on u and on v."""
        lookups = []
        for axis in (0, 1):
            gradients = footprint(LONG_FOOTPRINT, LONG_FOOTPRINT / (2 * MOST_ANISOTROPY), 90 * axis, (RULER_SIDE,) * 2)
            walk = Walk((0.0, 0.0), *gradients)
            lookups.append(Lookups(gradient_mode(self._stage), probe_textures.line(self._format, axis), walk))
        return lookups

    def _level_blend(self) -> Check:
        level, statistic = self._level_read(*self._reds([self._at_lod(self._format, 1.5)]))
        low, high = (1 + weight for weight in BLEND_AT_HALF)
        blends = low <= level <= high
        failure = None if blends else f"mip levels are not blended under anisotropy: LOD 1.5 read level {level:.2f}"
        return Check(
            "mip blending",
            failure,
            "ineffective",
            {"level": level},
            self._once(self._blend_pictures) if failure else {},
            criteria=_together([], statistic._replace(low=low, high=high)),
        )

    def _once(self, draw: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        key = (draw.__name__, self._format, self._stage, self._state, self.expectation.precision)
        return self._remember(key, lambda: Check("", pictures=draw())).pictures

    def _blend_pictures(self) -> dict[str, np.ndarray]:
        """Bands of the ruler at rising LODs, which a linear blend makes evenly brighter."""
        lookups = [self._at_lod(CURVE_FORMAT, lod) for lod in CURVE_LODS]
        return self._pictures(lookups, lookups)

    def _footprint_pictures(self) -> dict[str, np.ndarray]:
        """Bands of noise under ever longer footprints, which stay sharp across while the anisotropy suffices."""
        scale, mode = 2.0 ** -min(self._state.bias, LARGEST_BIAS_UNDONE), gradient_mode(self._stage)

        def bands(probe: ProbeTexture) -> list[Lookups]:
            shapes = (footprint(scale, scale * 2 ** (step / 2), 0, probe.texel_ranges.size) for step in range(12))
            return [Lookups(mode, probe, Walk((0.1, 0.1), *shape)) for shape in shapes]

        return self._pictures(bands(probe_textures.noise(self._format)), bands(probe_textures.ruler(self._format)))

    def _pictures(self, lookups: Sequence[Lookups], over_ruler: Sequence[Lookups]) -> dict[str, np.ndarray]:
        """What the device returns, what the ideal sampler does, and where the device is outside what is allowed."""
        device, texture = self._read(lookups), lookups[0].probe.texture
        image = pyramid([decode(texture, level) for level in range(len(texture.levels))], self._state.address)
        ideal, (columns, rows) = [], map(np.arange, PROBE_SIZE)
        for mode, _, walk in lookups:
            where = footprints(walk.gradients, (texture.width, texture.height), self._state)
            where = where._replace(lod=np.array(walk.lod + self._state.bias)) if mode == Mode.EXPLICIT_LOD else where
            ideal.append(sample(image, self._state, walk.coordinates(columns, rows)[:, :, 0], where))
        # The ruler judges each band, since the bounds over noise are too wide to show a wrong level.
        failed = _check("", self._read(over_ruler), over_ruler, self._strict())
        mask = failed.pictures.get("mask", np.zeros((len(lookups) * PROBE_SIZE[1], PROBE_SIZE[0]), bool))
        return {"device": np.concatenate(device), "reference": np.concatenate(ideal), "mask": mask}


def sampler_checker(
    gpu: Gpu, format: Format, stage: str, state: SamplerState, sampler: Handle, precision: str = "highp"
) -> SamplerChecker:
    """A checker of this sampler object. Anisotropy can be checked only with mips and repeat addressing."""

    def image_of(probe: ProbeTexture) -> Image:
        return gpu.shared((probe.texture.format, probe.name), lambda: upload_texture(gpu.scope, probe.texture))

    def read(lookups: Sequence[Lookups]) -> np.ndarray:
        walks = [(mode, image_of(probe), walk) for mode, probe, walk in lookups]
        return look_up(gpu, stage, sampler, walks, PROBE_SIZE, precision)

    return SamplerChecker(read, format, stage, state, Precision.of(gpu.info, precision), gpu.shared)


def check_kernel(gpu: Gpu, stage: str, mode: Mode, layered: bool, precision: str) -> Check:
    """Checks that the timed pipeline makes all of a thread's lookups, which a flat picture's sum could not show."""

    def run_check() -> Check:
        probe, state = probe_textures.noise(FORMATS["R8G8B8A8_UNORM"]), SamplerState("bilinear")
        per_round = lookups_per_round(gpu.info)
        walks = replace(PROBE_WALK, count=PROBE_WALK_ROUNDS * per_round, zigzags=layered).by_fours(per_round)
        with Scope(gpu) as scope:
            image = upload_layers(scope, [probe.texture], 2 if layered else 1)
            sampler = make_sampler(scope, state)
            sums = look_up(gpu, stage, sampler, [(mode, image, walk) for walk in walks], GROUP, precision)
        expectation = Expectation(state, Precision.of(gpu.info, precision))
        return _check("probe walk", sums, [Lookups(mode, probe, walk) for walk in walks], expectation)

    return gpu.shared(("kernel check", stage, mode, layered, precision), run_check)
