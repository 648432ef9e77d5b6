"""Works through an image in strips of rows on all cores, which also bounds the temporary memory."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")

# A strip is large enough to hide the cost of a call, and small enough that its float copies stay in the CPU's cache.
STRIP_TEXELS = 1 << 16


def map_strips(
    work: Callable[[slice], Result],
    rows: int,
    texels_per_row: int,
    done: Callable[[slice], None] | None = None,
) -> list[Result]:
    """What `work` returns for each strip, in order. `done` hears of each one on the calling thread."""
    step = max(1, STRIP_TEXELS // texels_per_row)
    strips = [slice(top, min(top + step, rows)) for top in range(0, rows, step)]
    results = []
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        outcomes = pool.map(work, strips) if len(strips) > 1 else map(work, strips)
        for strip, outcome in zip(strips, outcomes, strict=True):
            results.append(outcome)
            if done:
                done(strip)
    finally:
        pool.shutdown(cancel_futures=True)  # Cancelling keeps Ctrl-C from waiting for the whole image.
    return results
