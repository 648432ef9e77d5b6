"""Derives the device's profile from the finished cases. Each figure goes into the row that it describes."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from vkbench.kit.suite import Params, set_costs
from vkbench.ranking import compare_times
from vkbench.results.schema import TIMED, Case
from vkbench.suites.access.knees import FEWEST_SIZES, cache_levels
from vkbench.texture.formats import FORMATS

PLAIN_FORMAT = "R8G8B8A8_UNORM"
FEWEST_SIZES_COMPARED = 3
DERIVED = (
    "cost_over_coherent",
    "share_of_copy",
    "peak_lookups_per_s",
    "level_bytes",
    "level_latency_ns",
    "level_lookups_per_s",
    "no_clear_level",
    "peak_share_of_copy",
    "compression_pays",
)


def derive_profile(cases: Sequence[Case]) -> None:
    for case in cases:  # A resumed or measured-again run has the figures of its earlier state.
        case.metrics = {name: value for name, value in case.metrics.items() if name not in DERIVED}
    timed = [case for case in cases if case.status in TIMED and case.time]
    rates = [case for case in timed if case.params["pattern"] not in ("dependent", "copy")]
    set_costs(rates, "cost_over_coherent", _coherent)
    _peak_and_bandwidth(timed)
    for sweep in _sweeps(timed, lambda case: case.params["pattern"] == "dependent"):
        _levels(sweep, timed)
    for sweep in _sweeps(timed, _is_compressed_lookup):
        _compression(sweep, timed)


def _is_compressed_lookup(case: Case) -> bool:
    """A copy of fewer bytes always wins, which says nothing of a format."""
    return case.params["pattern"] != "copy" and FORMATS[str(case.params["format"])].compressed


def _sweeps(cases: Sequence[Case], is_wanted: Callable[[Case], bool]) -> list[list[Case]]:
    """The cases that differ only in their count of texels, in its order."""
    sweeps: dict[object, list[Case]] = {}
    counted = (case for case in cases if isinstance(case.params["working_set"], int) and is_wanted(case))
    for case in sorted(counted, key=lambda case: case.params["working_set"]):
        sweeps.setdefault(frozenset((case.params | {"working_set": 0}).items()), []).append(case)
    return list(sweeps.values())


def _figure(case: Case, metric: str) -> float:
    return float(case.metrics[metric])


def _coherent(params: Params) -> Params:
    kept = {name: value for name, value in params.items() if name not in ("angle", "mips")}
    return kept | {"pattern": "coherent", "tiling": "optimal"}


def _peak_and_bandwidth(cases: Sequence[Case]) -> None:
    # A set that the first cache holds gives the texture unit's own rate, and a larger one may not.
    cached = [case for case in cases if case.params["working_set"] == "cache" and case.params["pattern"] == "coherent"]
    if fastest := max(cached, key=lambda case: _figure(case, "lookups_per_s"), default=None):
        fastest.metrics["peak_lookups_per_s"] = fastest.metrics["lookups_per_s"]
    streamed = [case for case in cases if case.params["working_set"] == "memory" and "bytes_per_s" in case.metrics]
    copies = [case for case in streamed if case.params["pattern"] == "copy"]
    if copy := max(copies, key=lambda case: _figure(case, "bytes_per_s"), default=None):
        for case in (case for case in streamed if case.params["pattern"] != "copy"):
            case.metrics["share_of_copy"] = 100 * _figure(case, "bytes_per_s") / _figure(copy, "bytes_per_s")
            if fastest and case.params == fastest.params | {"working_set": "memory"}:
                fastest.metrics["peak_share_of_copy"] = case.metrics["share_of_copy"]


def _levels(sweep: Sequence[Case], cases: Sequence[Case]) -> None:
    """Each level goes into the row of the largest working set that it holds."""
    if len(sweep) < FEWEST_SIZES:
        return
    sizes = [_figure(case, "working_set_bytes") for case in sweep]
    levels = cache_levels(sizes, [_figure(case, "latency_ns") for case in sweep])
    if not levels:
        sweep[-1].metrics["no_clear_level"] = True
    wanted = {name: value for name, value in sweep[0].params.items() if name != "working_set"} | {"pattern": "random"}
    random = [case for case in cases if wanted.items() <= case.params.items()]
    smaller = 0.0
    for level in levels:
        row = next(case for size, case in reversed(list(zip(sizes, sweep, strict=True))) if size <= level.bytes)
        row.metrics |= {"level_bytes": round(level.bytes), "level_latency_ns": level.latency_ns}
        within = [case for case in random if 2 * smaller <= _figure(case, "working_set_bytes") <= level.bytes]
        if largest := max(within, key=lambda case: _figure(case, "working_set_bytes"), default=None):
            row.metrics["level_lookups_per_s"] = largest.metrics["lookups_per_s"]
        smaller = level.bytes


def _compression(sweep: Sequence[Case], cases: Sequence[Case]) -> None:
    """Marks the smallest working set from which the format beats RGBA8 at every size. One size alone is no trend.

    A format that the driver unpacks is left out, since it saves no traffic.
    """
    plain = {frozenset(case.params.items()): case.time for case in cases}
    # The formats were sampled in turns to the end, so the narrow band holds on a software driver too.
    pairs = {
        id(case): compare_times(base, time, software=False) == "faster"
        for case in sweep
        if (time := case.time) and not case.metrics.get("emulated")
        if (base := plain.get(frozenset((case.params | {"format": PLAIN_FORMAT}).items())))
    }
    compared = [case for case in sweep if id(case) in pairs]
    if len(compared) < FEWEST_SIZES_COMPARED:
        return
    paying = list(takewhile(lambda case: pairs[id(case)], reversed(compared)))
    if len(paying) > 1:
        paying[-1].metrics["compression_pays"] = "from"
    else:
        compared[-1].metrics["compression_pays"] = "only at" if paying else "at no size up to"
