"""Brings what older results files say of their suites up to date, on plain JSON data."""

import json
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# A setting's memory is the first of these that its suite has. `source_bytes` is the user's whole texture, where the
# `texture_bytes` beside it is only the benchmark's working set.
MEMORY_IN_SCHEMA_1 = (("memory_bytes",), ("source_bytes",), ("texture_bytes", "attachment_bytes"))
# These versions took a metric's unit, direction and kind from its name, where its suite did not declare them.
VERSIONS_THAT_READ_NAMES = ("", "0.1.0", "0.2.0.dev0")
MEANINGS_OF_NAMES = {
    "psnr*": {"unit": "dB", "better": "higher", "kind": "quality"},
    "*_error_deg": {"unit": "deg", "better": "lower", "kind": "quality"},
    "*_bytes": {"unit": "B", "better": "lower", "kind": "memory"},
    "*_per_s": {"unit": "/s", "better": "higher", "kind": "time"},
}


@cache
def _schema_1_meanings() -> Json:
    """The meanings of schema 1's names. It declared none, and its readers went by the names of suites and axes."""
    return json.loads(Path(__file__).with_name("schema_1.json").read_bytes())


@cache
def _wordings() -> Json:
    return json.loads(Path(__file__).with_name("wording.json").read_bytes())


def later_wording(name: str) -> Json:
    """The `findings`, `card` and `traffic` for a built-in suite in a file of version 0.2.0 or earlier."""
    return dict(_wordings().get(name, {}))


def suite_from_schema_1(name: str, suite: Json, axis_names: Iterable[str], metric_names: set[str]) -> Json:
    """A suite's declaration in schema 2. The names are those that its cases use, declared or not."""
    meanings = _schema_1_meanings()
    declared = {axis["name"]: axis for axis in suite.get("axes", ())}
    axes = {axis: {"name": axis} | declared.get(axis, {}) for axis in (*declared, *axis_names)}
    memory = next((found for names in MEMORY_IN_SCHEMA_1 if (found := [n for n in names if n in metric_names])), [])
    return {
        **suite,
        "axes": [axis | meanings["axes"].get(axis["name"], {}) for axis in axes.values()],
        "metrics": [metric | meanings["metrics"].get(metric["name"], {}) for metric in suite.get("metrics", ())],
        "subject": "technique" if "technique" in axes else "",
        "quality": "psnr_db" if "psnr_db" in metric_names else "",
        "memory": memory,
        **meanings["suites"].get(name, {}),
    }


def metrics_by_name(declared: list[Json], names: Iterable[str]) -> list[Json]:
    """A suite's metrics, with what their names say where the suite says nothing. `names` are those of its cases."""
    metrics = {metric["name"]: metric for metric in declared}
    for name in names:
        metric = metrics.get(name, {"name": name, "kind": "other"})
        meaning = next((each for pattern, each in MEANINGS_OF_NAMES.items() if fnmatchcase(name, pattern)), None)
        # A metric with a unit of its own, such as a modelled rate, is not taken for a time.
        if meaning and metric["kind"] == "other" and (meaning["kind"] != "time" or not metric.get("unit")):
            metrics[name] = metric | meaning | {key: metric[key] for key in ("unit", "better") if metric.get(key)}
    return list(metrics.values())
