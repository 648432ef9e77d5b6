"""One mip chain of the `mipmaps` suite, and its checks."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from vkbench.gpu.device import Scope
from vkbench.gpu.measure.meter import Replica
from vkbench.gpu.resources import Buffer
from vkbench.kit.checks import Check, within
from vkbench.kit.criteria import Criterion, Ranges
from vkbench.kit.suite import Bench, Metrics, Outcome, Workload
from vkbench.reference.precision import Precision
from vkbench.reference.resolve import as_read
from vkbench.results.schema import Time
from vkbench.suites.mipmaps.chain import FILTERED, Chain
from vkbench.suites.mipmaps.checker import Checker, Level, far_brightness, levels_below
from vkbench.suites.mipmaps.reference import FILTERS, bounds_below, ideal_levels, level_bounds
from vkbench.texture.formats import Format
from vkbench.texture.psnr import psnr
from vkbench.texture.texture import Texture

RIGHT_GREY = 188
# A level with a shorter side than this has too few texels to count towards the PSNR.
LEAST_SCORED_SIDE = 4


class MipmapsWorkload(Workload):
    def __init__(self, bench: Bench, scope: Scope, method: str, top: Texture, texels: Buffer) -> None:
        """`texels` holds `top`, the first level."""
        self._bench, self._method, self._top, self._texels = bench, method, top, texels
        self._chain = self._new_chain(scope)
        self.passes, self.outputs = self._chain.replica()

    def _new_chain(self, scope: Scope) -> Chain:
        return Chain(scope, self._method, self._top.format, self._top.level_size(0), self._texels)

    def replica(self, scope: Scope) -> Replica:
        return self._new_chain(scope).replica()

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        gpu, method, format, image = self._bench.gpu, self._method, self._top.format, self._chain.image
        made = levels_below(self._top, outputs[: image.levels - 1])
        levels = [level.values for level in made]
        checker = gpu.shared(("checker", method, format), lambda: Checker.made_by(gpu, method, format))
        as_bytes = format.without_srgb
        averaged_as = as_bytes if method == "naive" else format
        checks, metrics = [self._check_checker(checker, averaged_as)], self._scores(levels)
        if checks[0].failure and method in FILTERED and not self._check_checker(checker, as_bytes).failure:
            failure = (
                f"the device's {method} averages sRGB bytes and not light: "
                f"a black and white checker gives {checker.grey}, where {RIGHT_GREY} is right"
            )
            checks = [replace(checks[0], failure=failure, verdict="ineffective")]
            averaged_as, metrics["averages_bytes"] = as_bytes, True
        elif checks[0].failure and method in FILTERED and checker.is_unfiltered:
            checks = [replace(checks[0], failure=f"texels are not filtered; {checks[0].failure}")]
        checks += self._check_levels(self._top, made, averaged_as)
        if len(made) > 1 and not any(check.failure and check.verdict == "invalid" for check in checks):
            checks.append(self._check_steps(made, averaged_as))

        sizes = {"width": image.width, "height": image.height, "levels": image.levels}
        outcome = Outcome(checks, metrics | {"allocated_bytes": image.allocated_bytes}, sizes)
        if format.numeric == "srgb":
            floor = checker.floor()
            outcome.metrics |= {"checker_grey": checker.grey, "far_floor": far_brightness(floor)}
            outcome.images["floor"] = floor
        if self._bench.save_images:
            outcome.images["levels"] = _side_by_side([as_read(format, level) for level in levels])
        return outcome

    def _check_levels(self, top: Texture, levels: list[Level], averaged_as: Format) -> list[Check]:
        bounds = level_bounds(top, averaged_as, FILTERS[self._method], Precision.of(self._bench.gpu.info))
        return [_check_level(top.format, level, *each) for level, each in zip(levels, bounds, strict=True)]

    def _check_steps(self, levels: list[Level], averaged_as: Format) -> Check:
        """Holds each level to the checked one above it, since bounds from the first are wide at the chain's end."""
        filter, precision = FILTERS[self._method], Precision.of(self._bench.gpu.info)
        passed: list[Criterion] = []
        for above, level in pairwise(levels):
            check = _check_level(self._top.format, level, *bounds_below(above.values, averaged_as, filter, precision))
            if check.failure:
                return replace(check, name="steps", failure=f"given the level above, the {check.failure}")
            passed += check.criteria()
        return Check("steps", seen={"checked": len(levels) - 1}, criteria=lambda: passed)

    def _check_checker(self, checker: Checker, averaged_as: Format) -> Check:
        checks = self._check_levels(checker.top, checker.made, averaged_as)
        worst = next((check for check in checks if check.failure), checks[0])
        return Check(
            "checker",
            worst.failure and f"checker: its {worst.failure}",
            seen=worst.seen | {"grey": checker.grey},
            pictures=worst.pictures,
            criteria=lambda: [criterion for check in checks for criterion in check.criteria()],
        )

    def _scores(self, levels: list[np.ndarray]) -> Metrics:
        format, ideal = self._top.format, ideal_levels(self._top)
        pairs = list(zip(levels, ideal.stored, strict=True))
        scored = [pair for pair in pairs if min(pair[0].shape[:2]) >= LEAST_SCORED_SIDE] or pairs[:1]
        errors = [np.square(level - wanted)[..., : format.channels].mean() for level, wanted in scored]
        metrics: Metrics = {"psnr_db": psnr(float(np.mean(errors)), ideal.peak)}
        if ideal.light:
            metrics["last_level_light"] = 100 * float(as_read(format, levels[-1])[..., :3].sum()) / ideal.light
        return metrics

    def timed_metrics(self, time: Time) -> Metrics:
        return {"texels_per_s": self._top.width * self._top.height / time.median_ns * 1e9}


def _check_level(format: Format, level: Level, low: np.ndarray, high: np.ndarray) -> Check:
    rows, columns, _ = level.values.shape
    check = within(f"{columns}x{rows} level", level.values, low, high)
    ranges = Ranges(check.name, level.values, low, high, decoded_from=(format, level.texels))
    return replace(check, criteria=lambda: [ranges])


def _side_by_side(levels: list[np.ndarray]) -> np.ndarray:
    return np.hstack([np.pad(level, ((0, len(levels[0]) - len(level)), (0, 0), (0, 0))) for level in levels])
