"""Runs from wherever a caller has them: files, or memory."""

import os
from collections.abc import Sequence

from vkbench.errors import InputError
from vkbench.results.files import load
from vkbench.results.labels import numbered
from vkbench.results.schema import Run

RunOrPath = Run | str | os.PathLike[str]


def open_runs(sources: Sequence[RunOrPath]) -> tuple[list[Run], list[str]]:
    """The runs, and a different name for each: its path if it has one."""
    if not sources:
        raise InputError("give at least one run or results file")
    runs = [source if isinstance(source, Run) else load(source) for source in sources]
    names = [source.device.name if isinstance(source, Run) else os.fspath(source) for source in sources]
    # A file's name may hold bytes that are not text, which JSON and HTML cannot carry.
    return runs, numbered([name.encode(errors="replace").decode() for name in names])
