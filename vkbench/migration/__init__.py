"""Brings what older results files say of their suites up to date, on plain JSON data."""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# A setting's memory is the first of these that its suite has. `source_bytes` is the user's whole texture, where the
# `texture_bytes` beside it is only the benchmark's working set.
MEMORY_IN_SCHEMA_1 = (("memory_bytes",), ("source_bytes",), ("texture_bytes", "attachment_bytes"))


@cache
def _schema_1_meanings() -> Json:
    """The meanings of schema 1's names. It declared none, and its readers went by the names of suites and axes."""
    return json.loads(Path(__file__).with_name("schema_1.json").read_bytes())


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
