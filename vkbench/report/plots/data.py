"""Cases as points to draw: whose they are, what is measured of them, and what to call them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from vkbench.report import words
from vkbench.report.grouping import grouped
from vkbench.results.presentation import TIME_NAME
from vkbench.results.schema import FAILING, Case, Metric, Run, Value
from vkbench.results.suite_results import (
    SuiteResults,
    axes_holding,
    chosen_sizes,
    declaration,
    differing,
    lost_channels,
    number,
    shown_time,
    texture_of,
    why_not_recommended,
    work_sizes,
)
from vkbench.texture.psnr import PSNR_CEILING_DB

TIME = Metric(TIME_NAME, "ns", "lower", kind="time")
# Past this a number is no measurement, and would overflow an axis's arithmetic.
LARGEST_DRAWN = 1e30
# The param that stands for a case that has none.
WHOLE_ID = "case"

Setting = tuple[tuple[str, Value], ...]


class Reading(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Point:
    device: int
    case: Case
    params: dict[str, Value]
    """The case's params, changed so that different work never has the same ones."""
    role: str = ""
    """The role of the case's texture, if it has one."""
    is_recommendable: bool = True
    loses_channels: bool = False

    def setting(self, axes: Iterable[str]) -> Setting:
        return tuple((axis, self.params[axis]) for axis in axes if axis in self.params)

    def read(self, metric: Metric) -> Reading | None:
        """The metric's reading, if any. A failed case has none."""
        time = shown_time(self.case)
        value = time.median_ns if time and metric is TIME else number(self.case, metric.name)
        if value is None or self.case.status in FAILING or (metric.kind == "time" and not time):
            return None
        ends = [value, *(end for name in metric.interval if (end := number(self.case, name)) is not None)]
        if time and metric is TIME:
            ends += time.ci95_ns
        elif time and metric.kind == "time" and metric.unit.endswith("/s"):
            ends += [value * time.median_ns / end for end in time.ci95_ns if end > 0]
        return Reading(value, min(ends), max(ends)) if max(map(abs, ends)) < LARGEST_DRAWN else None


def points_by_suite(runs: Sequence[Run]) -> dict[str, list[Point]]:
    first_textures = {name: info for run in reversed(runs) for name, info in run.textures.items()}
    first_suites = {name: info for run in reversed(runs) for name, info in run.suites.items()}
    resized_by_quick = _resized_by_quick(runs)
    points = []
    for device, run in enumerate(runs):
        # A case that did not run has no sizes, and takes those of its suite.
        sizes = {(case.suite, axis): size for case in run.cases for axis, size in chosen_sizes(run, case).items()}
        for case in run.cases:
            info = declaration(run, case)
            implied = {(axis.name, axis.implied) for axis in info.axes}
            params = {
                axis: sizes.get((case.suite, axis), value) if value == "auto" else value
                for axis, value in case.params.items()
                if (axis, value) not in implied
            } or {WHOLE_ID: case.id}
            for axis in axes_holding(info, "texture"):
                name = str(params.get(axis))
                if (texture := run.textures.get(name)) and texture.identity != first_textures[name].identity:
                    same_file = texture.sha256 == first_textures[name].sha256
                    params[axis] = f"{name} ({texture.identity})" if same_file else f"{name}-{texture.sha256[:8]}"
            if case.suite in resized_by_quick:
                params["quick"] = "yes" if run.settings.get("quick") else "no"
            if info.workload_version != first_suites.get(case.suite, info).workload_version:
                params["workload_version"] = info.workload_version
            texture = texture_of(run, case)
            flags = not why_not_recommended(run, case), bool(lost_channels(run, case))
            points.append(Point(device, case, params, texture.role if texture else "", *flags))
    return grouped(points, lambda point: point.case.suite)


def _resized_by_quick(runs: Sequence[Run]) -> set[str]:
    """The suites in which a quick and a full run did different work under one id, with no param to show it."""
    first: dict[str, tuple[Run, Case]] = {}
    resized = set()
    for run in runs:
        for case in (case for case in run.cases if not chosen_sizes(run, case)):
            other_run, other = first.setdefault(case.id, (run, case))
            if run.settings.get("quick") != other_run.settings.get("quick") and differing(
                work_sizes(run, case), work_sizes(other_run, other)
            ):
                resized.add(case.suite)
    return resized


def is_number(value: object) -> bool:
    return isinstance(value, int | float) and abs(value) < LARGEST_DRAWN


def is_lossless(metric: Metric, value: float) -> bool:
    return metric.unit == "dB" and value >= PSNR_CEILING_DB


class Names:
    """Short labels for settings. What all the points share goes in a note instead."""

    def __init__(
        self, suite: SuiteResults, points: Sequence[Point], always: Collection[str] = (), first: Sequence[str] = ()
    ) -> None:
        """The axes in `always` are named even if all points share their value. Those in `first` lead a label."""
        self._suite = suite
        counts: dict[str, Counter[Value]] = {axis: Counter() for axis in (*first, *suite.axes)}
        for point in points:
            for axis, value in point.params.items():
                counts.setdefault(axis, Counter())[value] += 1
        self.constants: dict[str, Value] = {}
        self.axes: list[str] = []
        """The axes that vary."""
        for axis, count in counts.items():
            for value, times in count.most_common(1):
                if times == len(points) and axis not in always:
                    self.constants[axis] = value
                    continue
                self.axes.append(axis)

    def without(self, *axes: str) -> list[str]:
        return [axis for axis in self.axes if axis not in axes]

    def label(self, setting: Setting) -> str:
        names = (str(value) if axis == WHOLE_ID else self._suite.word(axis, value) for axis, value in setting)
        return ", ".join(filter(None, names))

    def note(self) -> str:
        """A note of the values that labels leave out."""
        shared = ", ".join(f"{axis}={value}" for axis, value in self.constants.items())
        return shared and f"{shared}."


def axis_label(metric: Metric, unit_of_work: str, log: bool = False) -> str:
    name = words.time_for(unit_of_work) if metric is TIME else words.label(metric)
    return ", ".join(filter(None, (name, "log scale" if log else "", metric.better and f"{metric.better} is better")))
