"""Sorts runs into series, each of which is one device of one machine through its driver's updates."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from vkbench.names import numbered
from vkbench.results.schema import Run

VERSION = re.compile(r" ?(?<![\w.])v?\d+\.\d[^\s,()]*")


class _Place(NamedTuple):
    """All that two runs of a series must share, but for the device's name."""

    machine: str
    address: str
    hardware: tuple[object, ...]
    vendor_id: int
    device_id: int
    device_number: int
    is_quick: bool


def _place_of(run: Run) -> _Place:
    host = run.host
    # Every phone's host name is localhost, so only a name that the user chose outweighs an address.
    address = "" if host.get("named") else host.get("address", "")
    hardware = () if run.machine else tuple(host.get(fact) for fact in ("system", "machine", "cores"))
    ids = run.device.vendor_id, run.device.device_id
    return _Place(run.machine, address, hardware, *ids, host.get("device_number", 1), bool(run.settings.get("quick")))


def _without_versions(name: str) -> str:
    """The name without the versions in its brackets. The rest of them may be all that tells two models apart."""
    model, bracket, details = name.partition("(")
    return model + bracket + VERSION.sub("", details)


def _was_renamed(last: Run, following: Run) -> bool:
    """Whether a new driver has given the device of `last` another name. Both runs are of one place."""
    before, after = last.device, following.device
    is_updated = (before.driver, before.driver_version) != (after.driver, after.driver_version)
    return before.device_id != 0 and is_updated


def series_of(runs: Sequence[Run]) -> dict[str, list[int]]:
    """The indices of each series' runs, by a label for the series. The runs are given oldest first."""
    by_name: dict[tuple[_Place, str], list[int]] = {}
    for index, run in enumerate(runs):
        by_name.setdefault((_place_of(run), _without_versions(run.device.name)), []).append(index)
    series: list[list[int]] = []
    by_place: dict[_Place, list[list[int]]] = {}
    for (place, _), indices in by_name.items():
        ended = (each for each in by_place.setdefault(place, []) if each[-1] < indices[0])
        if earlier := next((each for each in ended if _was_renamed(runs[each[-1]], runs[indices[0]])), None):
            earlier += indices
        else:
            series.append(indices)
            by_place[place].append(indices)
    latest = [runs[indices[-1]] for indices in series]
    counts = Counter(map(_label, latest))
    labels = [_label(run) if counts[_label(run)] == 1 else f"{_label(run)}, {_details(run)}" for run in latest]
    return dict(zip(numbered(labels), series, strict=True))


def _label(run: Run) -> str:
    place = _place_of(run)
    parts = [_without_versions(run.device.name), place.machine, place.address]
    if place.device_number > 1:
        parts[0] += f" number {place.device_number}"
    if place.is_quick:
        parts.append("quick")
    return ", ".join(filter(None, parts))


def _details(run: Run) -> str:
    return " ".join(map(str, [f"device id {run.device.device_id:#06x}", *filter(None, _place_of(run).hardware)]))
