"""Works through an image in strips of rows on all cores, which also bounds the temporary memory."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

Result = TypeVar("Result")

# A strip is large enough to hide the cost of a call, and small enough that its float copies stay in the CPU's cache.
STRIP_TEXELS = 1 << 16
BAND_TEXELS = 1 << 20
THREAD_NAME = "vkbench-strips"


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """The threads are kept, since starting them costs more than a small job. A forked process gets its own."""
    return ThreadPoolExecutor(os.cpu_count(), THREAD_NAME)


def map_strips(
    work: Callable[[slice], Result],
    rows: int,
    texels_per_row: int,
    done: Callable[[slice], None] | None = None,
) -> list[Result]:
    """What `work` returns for each strip, in order. `done` hears of each one on the calling thread."""
    step = max(1, STRIP_TEXELS // texels_per_row)
    strips = [slice(top, min(top + step, rows)) for top in range(0, rows, step)]
    # Work that is itself a strip's would wait for ever for the threads that it occupies.
    is_shared = len(strips) > 1 and not threading.current_thread().name.startswith(THREAD_NAME)
    futures = [_pool(os.getpid()).submit(work, strip) for strip in strips] if is_shared else []
    results = []
    try:
        for index, strip in enumerate(strips):
            results.append(futures[index].result() if futures else work(strip))
            if done:
                done(strip)
    finally:
        # Cancelling keeps Ctrl-C from waiting for the whole image.
        wait([future for future in futures[len(results) :] if not future.cancel()])
    return results


def bands(rows: int, texels_per_row: int, multiple: int = 1) -> list[slice]:
    """Larger parts than strips, for work that goes through an image in order. Each starts at a `multiple` of rows."""
    step = multiple * max(1, BAND_TEXELS // (multiple * texels_per_row))
    return [slice(top, min(top + step, rows)) for top in range(0, rows, step)]


def by_strips(shape: tuple[int, ...], dtype: DTypeLike, strip_of: Callable[[slice], np.ndarray]) -> np.ndarray:
    """A new image whose rows are what `strip_of` returns for them."""
    image = np.empty(shape, dtype)
    map_strips(lambda rows: np.copyto(image[rows], strip_of(rows)), shape[0], shape[1])
    return image
