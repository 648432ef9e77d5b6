"""How much of the host's processors other programs take. Steady load looks just like a slower software driver."""

import time
from typing import NamedTuple, Self

import psutil

# Systems count processor time in ticks of up to 16 ms, so this much may be rounding.
ROUNDING_SECONDS = 0.03


class HostLoad(NamedTuple):
    """The processor seconds so far: in all, and used by other programs."""

    offered: float
    used_by_others: float

    @classmethod
    def now(cls) -> Self:
        times = psutil.cpu_times()._asdict()
        # Guests' time is counted in user time too.
        offered = sum(seconds for state, seconds in times.items() if not state.startswith("guest"))
        return cls(offered, offered - times["idle"] - times.get("iowait", 0) - time.process_time())

    def share_since(self, start: Self) -> float:
        taken = self.used_by_others - start.used_by_others - ROUNDING_SECONDS
        return round(min(max(taken, 0) / max(self.offered - start.offered, ROUNDING_SECONDS), 1), 2)
