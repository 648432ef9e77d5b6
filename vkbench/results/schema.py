"""The results file. It describes itself, and is all that show, compare, plot, report and advise need."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from vkbench.hardware.info import DeviceInfo
from vkbench.results.presentation import CardFigure, Figure, FindingRule, PictureKey
from vkbench.results.presentation import Value as Value

SCHEMA_VERSION = 2

Status = Literal["ok", "unchecked", "ineffective", "invalid", "unreliable", "unsupported", "error"]
TIMED: tuple[Status, ...] = ("ok", "unchecked")
"""The statuses whose times are ranked and compared."""
SHOWN: tuple[Status, ...] = (*TIMED, "ineffective")
"""The statuses whose times are drawn and sorted."""
WRONG: tuple[Status, ...] = ("invalid", "error")
"""The statuses of a case whose output is wrong or missing."""
FAILING: tuple[Status, ...] = ("invalid", "unreliable", "error")


class AxisInfo(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    description: str = ""
    role: Literal["choice", "condition"] = "choice"
    """The kind of axis: a user picks a choice; settings are tried on a condition, which gets its own advice."""
    holds: Literal["texture", "format"] | None = None
    """Whether the axis's values name the run's textures, or texture formats."""
    label: str = ""
    """How figures write a value, with `{}` in its place. By default they write `axis=value`."""
    labels: dict[str, str] = {}
    """How figures write particular values."""
    follows: str = ""
    """Another axis that can decide this one's value, so that this one cannot be held equal while that one varies."""
    not_recommended: dict[str, str] = {}
    """Values that are measured but never advised, each with the reason."""
    automatic: list[str] = []
    """The entries of a case's `sizes` that tell what the value `auto` came to."""
    implied: Value | None = None
    """The value at which a case's id leaves the axis out."""


class Metric(msgspec.Struct, frozen=True):
    name: str
    unit: str = ""
    better: Literal["higher", "lower"] | None = None
    description: str = ""
    kind: Literal["time", "memory", "quality", "other"] = "other"
    """What the metric measures. `time` comes from the clock and is noisy; the rest repeat exactly on one driver."""
    headline: bool = True
    """Whether the terminal's table shows the metric. CSV and the report show all."""
    needs_legend: bool = False
    """Whether the description is printed above the table, because the heading does not explain itself."""
    interval: tuple[str, ...] = ()
    """The two metrics that hold the ends of this one's 95% interval."""
    if_negative: str = ""
    """What a table says beside a value below zero."""


class Crops(msgspec.Struct, frozen=True):
    """The parts of a saved picture that the report shows side by side, for all of a suite's cases."""

    picture: str
    regions: dict[str, tuple[float, float, float, float]]
    """Each part's left, top, width and height, as shares of the picture's size."""
    truth: str = ""
    """Another saved picture, which shows what is right. Its part comes first."""


class SuiteInfo(msgspec.Struct, frozen=True):
    workload_version: int = 1
    """The version of the timed work. Times compare only within one version."""
    unit_of_work: str = ""
    axes: list[AxisInfo] = []
    metrics: list[Metric] = []
    description: str = ""
    subject: str = ""
    """The axis that the suite is about. By default it is the first that varies."""
    baseline: dict[str, Value] = {}
    """For each axis, the value that findings measure the others against."""
    quality: str = ""
    """The metric that decides quality. By default it is the first score in dB, or else the first score."""
    quality_by_role: dict[str, str] = {}
    """The metric that decides quality instead, for textures of a role."""
    shimmer: str = ""
    """The metric that a budget's shimmer limit applies to."""
    incidental_sizes: list[str] = []
    """The entries of a case's `sizes` that may differ between two runs of the same work."""
    memory: list[str] = []
    """The metrics that add up to a setting's memory. By default it is the first that is of that kind and in bytes."""
    traffic: str = ""
    """The metric for a setting's memory traffic, which settles a tie after memory."""
    advice_priority: int = 0
    """Unless a suite is named, `advise` takes the one with the highest."""
    figures: list[Figure] | None = None
    findings: list[FindingRule] | None = None
    """The findings to report. If `figures` or `findings` is None, it is chosen from the axes and metrics."""
    card: list[CardFigure] = []
    """The suite's rows in `show --card`."""
    conclusion: str = ""
    """A metric whose texts end the printed results."""
    inputs_sha256: str = ""
    picture_keys: dict[str, PictureKey] = {}
    """The key to each saved picture in false colour, by the end of the picture's name."""
    crops: Crops | None = None
    estimate_flag: str = ""
    """A metric that is true where a case's scores are estimates."""


class TextureInfo(msgspec.Struct, frozen=True):
    sha256: str
    width: int = 0
    height: int = 0
    role: str = "colour"
    original_sha256: str | None = None
    """The hash of the picture that the texture was scored against, if that was another file."""
    channels: int | None = None
    """How many channels, counted from R, a format needs to hold the picture. Schema 1 did not record it."""
    role_reason: str = ""
    notes: list[str] = []
    """What was undone, left out or found wrong as the file was read."""

    @property
    def identity(self) -> str:
        """A description of the texture, which differs where two runs' textures of one name are not the same input."""
        original = f" made from {self.original_sha256[:12]}" if self.original_sha256 else ""
        return f"{self.sha256[:12]} as {self.role}{original}"


class Time(msgspec.Struct, frozen=True):
    """The device's time for the suite's unit of work."""

    median_ns: float
    ci95_ns: tuple[float, float]
    """The 95% confidence interval of the median."""
    samples_ns: list[float] = []
    converged: bool = True
    """Whether the confidence target was met before the time cap, with nothing known to lengthen every sample."""
    clock: Literal["device", "host"] = "device"
    """The clock that took the time. It is the host's where the device has no timestamps."""
    units_per_sample: float = 1.0
    passes_ns: dict[str, float] = {}
    """The median of each pass, where there are several."""
    host_load: float | None = 0.0
    """The share of the host's processors that other programs took while the case was sampled, if the host tells."""
    floor_share: float = 0.0
    """The share of the time that the timestamps and their barriers take by themselves.

    With the host's clock, it is an empty submission's time, which has been subtracted, over the work's.
    """
    replicas: int = 1
    """How many times the work ran between two timestamps, each with outputs of its own, to outweigh the floor."""
    clock_unconfirmed: bool = False
    """Whether the host was too busy for the rate of the device's clock to be checked."""
    measurements: int = 1
    """How many times a gate had the case measured. This time is the least disturbed of them."""
    throttling: float = 0.0
    """The share by which the device had slowed down while the case was sampled, if waiting did not cure that."""
    settling: float = 0.0
    """The share by which a steady clock was slower than for earlier cases, as when a boost clock has settled."""


class Conditions(msgspec.Struct, omit_defaults=True):
    """The state of the host straight after a batch of cases was sampled."""

    time: str
    load: float | None = None
    """The share of the host's processors that other programs took during the sampling."""
    temperatures_c: dict[str, float] = {}
    gpu_clocks_mhz: dict[str, float] = {}
    control_slowdown: float | None = None
    """The share by which the control case took longer than at its fastest in this run."""
    waited_seconds: float = 0.0
    """How long the run then waited for the device to cool."""


class Fingerprint(msgspec.Struct, frozen=True):
    """Enough of an output to tell whether another run's is the same, and about how far it differs."""

    sha256: str
    shape: list[int]
    magnitude: float
    """The root mean square of the values."""
    sketch: list[float]
    """Sums of the values with random signs. The distance between two sketches estimates the outputs' RMS difference."""


class Case(msgspec.Struct, kw_only=True):
    id: str
    """The suite's name and the axis values, in alphabetical order of axis. It is the same in every run."""
    suite: str
    params: dict[str, Value] = {}
    encoder: str | None = None
    status: Status
    reason: str | None = None
    time: Time | None = None
    """None if the case did not run, or the clock cannot be trusted."""
    metrics: dict[str, float | int | str | bool] = {}
    sizes: dict[str, int] = {}
    """The sizes that were really used: texels, threads, pixels."""
    inputs: dict[str, str] = {}
    """What a user's shader was given, by name. Cases that were given different inputs are not the same work."""
    code_sha256: str = ""
    """The hash of a user's shader, as SPIR-V."""
    outputs: dict[str, Fingerprint] = {}
    """What a user's shader wrote, by name."""
    series: dict[str, list[float]] = {}
    """Measured curves, as lists of equal length, the abscissa first."""
    validation: dict[str, Any] = {}
    """Each check by name, with `passed` and what it saw. A failed one also has its `failure` and `specification`."""
    images: dict[str, str] = {}
    """Saved pictures by name, as paths relative to the results file."""
    statistics: dict[str, float] = {}
    """The pipeline statistics of one unit of work, where the device counts them."""
    compiler: dict[str, dict[str, float]] = {}
    """The compiler's statistics for each executable of the timed pipelines, under the driver's own names."""
    assembly: dict[str, str] = {}
    """The saved text of each executable, as paths relative to the results file."""
    state: dict[str, Any] = {}
    """For a case that failed a check or crashed the driver: its samplers, images, pipelines and shaders."""
    replay: str = ""
    """For a failed case that used your own files: the path of its replay, relative to the results file."""
    trace: list[list[str | bool | int | float]] = []
    """Every reading of the case's measurement, and what was decided from it."""

    @property
    def failed_checks(self) -> list[str]:
        return [
            name for name, seen in self.validation.items() if isinstance(seen, dict) and not seen.get("passed", True)
        ]


class Run(msgspec.Struct, kw_only=True):
    schema: int = SCHEMA_VERSION
    complete: bool = True
    """False until the last case has finished."""
    vkbench: str = ""
    started: str = ""
    machine: str = ""
    """The name of the machine that has the device. Version 0.2.0 and earlier did not record it."""
    host: dict[str, Any] = {}
    """The machine's system and core count, and the `address` of `--host`.

    `named` is true if `--machine` named the machine, and `device_number` is 2 or more for later devices of one name.
    """
    conditions: list[Conditions] = []
    settings: dict[str, Any] = {}
    """`quick`, the encoders' `effort`, the timing limits and any `counters`."""
    device: DeviceInfo
    suites: dict[str, SuiteInfo] = {}
    textures: dict[str, TextureInfo] = {}
    cases: list[Case]

    @property
    def failed(self) -> bool:
        return any(case.status in FAILING for case in self.cases)

    def records(self) -> list[dict[str, Any]]:
        """One flat dict per case, as `pandas.DataFrame` takes them."""
        return [
            {
                "device": self.device.name,
                "id": case.id,
                "suite": case.suite,
                **case.params,
                "status": case.status,
                "reason": case.reason,
                "encoder": case.encoder,
                "median_ns": case.time and case.time.median_ns,
                "ci95_low_ns": case.time and case.time.ci95_ns[0],
                "ci95_high_ns": case.time and case.time.ci95_ns[1],
                "converged": case.time and case.time.converged,
                **case.statistics,
                **case.metrics,
                **{f"{where}: {name}": value for where, each in case.compiler.items() for name, value in each.items()},
            }
            for case in self.cases
        ]


def case_id(suite: str, params: Mapping[str, Value]) -> str:
    return f"{suite}/" + ",".join(f"{name}={params[name]}" for name in sorted(params))
