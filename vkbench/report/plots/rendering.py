"""Renders many charts at once, on all the processors where a process can safely be forked."""

import gc
import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor

from vkbench.report.plots.style import Chart

FEWEST_CHARTS_SHARED = 4
OBJECTS_PER_COLLECTION = 100_000

_inherited: list[Chart] = []
"""The charts that the forked processes draw. They hold whole runs, which would be slow to send."""


def _start() -> None:
    """Keep the garbage collector from walking the inherited runs, and from waking for every few artists."""
    gc.freeze()
    gc.set_threshold(OBJECTS_PER_COLLECTION)


def _render(index: int, formats: Sequence[str]) -> list[bytes]:
    return _inherited[index].render(*formats)


def render_all(charts: Sequence[Chart], *formats: str) -> Iterator[list[bytes]]:
    # A spawned process would run the user's script again, and a fork beside other threads may inherit a held lock.
    can_fork = sys.platform == "linux" and threading.active_count() == 1 and not multiprocessing.parent_process()
    if not can_fork or len(charts) < FEWEST_CHARTS_SHARED:
        yield from (chart.render(*formats) for chart in charts)
        return
    _inherited[:] = charts
    pool = ProcessPoolExecutor(min(os.cpu_count() or 1, len(charts)), multiprocessing.get_context("fork"), _start)
    try:
        yield from pool.map(_render, range(len(charts)), [formats] * len(charts))
    finally:
        pool.shutdown(cancel_futures=True)
        _inherited.clear()
