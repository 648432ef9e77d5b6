"""How much of the host's processors other programs take. Steady load looks just like a slower software driver."""

import time
from collections.abc import Mapping
from typing import NamedTuple, Self

import psutil

# Systems count processor time in ticks of up to 16 ms, so this much may be rounding.
ROUNDING_SECONDS = 0.03
# The first columns of Linux's /proc/stat, which counts in hundredths of a second.
PROC_STAT_STATES = ("user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal")
PROC_STAT_TICKS_PER_SECOND = 100


class HostLoad(NamedTuple):
    """The processor seconds so far: in all, and used by other programs."""

    offered: float
    used_by_others: float

    @classmethod
    def here(cls, worker_seconds: float) -> Self:
        """The load on this machine, apart from this process and its worker."""
        return cls._of(psutil.cpu_times()._asdict(), worker_seconds + time.process_time())

    @classmethod
    def from_proc_stat(cls, line: str, worker_seconds: float) -> Self | None:
        """The load on another machine. None if `line` is not the first of its /proc/stat, which Android hides."""
        ticks = [int(word) / PROC_STAT_TICKS_PER_SECOND for word in line.split()[1:] if word.isdecimal()]
        times = dict(zip(PROC_STAT_STATES, ticks, strict=False))
        return cls._of(times, worker_seconds) if "idle" in times else None

    @classmethod
    def _of(cls, times: Mapping[str, float], own_seconds: float) -> Self:
        # Guests' time is counted in user time too.
        offered = sum(seconds for state, seconds in times.items() if not state.startswith("guest"))
        return cls(offered, offered - times["idle"] - times.get("iowait", 0) - own_seconds)


def load_between(start: HostLoad | None, end: HostLoad | None) -> float | None:
    """The share of the processors that other programs took, or None if the host does not say."""
    if not (start and end):
        return None
    taken = end.used_by_others - start.used_by_others - ROUNDING_SECONDS
    return round(min(max(taken, 0) / max(end.offered - start.offered, ROUNDING_SECONDS), 1), 2)
