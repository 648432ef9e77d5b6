"""The outcome of checking a device's output against the reference."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Literal

import numpy as np

from vkbench.kit.criteria import Criteria, Ranges, are_kept
from vkbench.texture.strips import map_strips


@dataclass(frozen=True)
class Check:
    name: str
    failure: str | None = None
    """What is wrong, with its numbers; None if the check passed."""
    verdict: Literal["invalid", "ineffective"] = "invalid"
    """The status that a failure gives the case."""
    seen: dict[str, Any] = field(default_factory=dict)
    """The values that the check saw, which are saved with the case whether it passed or not."""
    pictures: dict[str, np.ndarray] = field(default_factory=dict)
    """Pictures to save if the check failed: uint8 as they are, floats as linear light."""
    confirms_output: bool = True
    """Whether passing shows that the output is right. A case with no such check is `unchecked`."""
    criteria: Criteria = field(default=tuple, compare=False, repr=False)
    """Gives the check in a form that a bug report's replay can apply. `within` fills this in."""

    def __post_init__(self) -> None:
        if not are_kept():
            object.__setattr__(self, "criteria", tuple)


def within(
    name: str,
    device: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    judged: np.ndarray | None = None,
    *,
    places: tuple[np.ndarray, np.ndarray] | None = None,
) -> Check:
    """Checks that each value of a (rows, columns, channels) image is in its bounds. A NaN passes only if unbounded.

    `judged`, of (rows, columns), leaves out pixels whose value the specification leaves undefined. If the image is
    only some pixels of a larger one, `places` are their columns and rows, which broadcast to (rows, columns).
    """
    low, high = np.broadcast_to(low, device.shape), np.broadcast_to(high, device.shape)
    wrong, strips = np.zeros(device.shape[:2], bool), (len(device), max(device.shape[1], 1))

    def outside(rows: slice) -> np.ndarray:
        inside = (device[rows] >= low[rows]) & (device[rows] <= high[rows])
        if not inside.all() and low.dtype.kind == "f":
            inside |= (low[rows] == -np.inf) & (high[rows] == np.inf)
        return ~inside

    def mark(rows: slice) -> int:
        values = outside(rows)
        if not values.any():
            return 0
        wrong[rows] = reduce(np.logical_or, np.moveaxis(values, -1, 0))
        if judged is not None:
            wrong[rows] &= judged[rows]
        return int(np.count_nonzero(wrong[rows]))

    checked = wrong.size if judged is None else int(np.count_nonzero(judged))

    def criteria() -> list[Ranges]:
        return [Ranges(name, device, low, high, judged)]

    seen = {"checked": checked, "wrong": sum(map_strips(mark, *strips))}
    if not checked:
        return Check(name, f"{name}: no pixel could be checked", seen=seen)
    if not seen["wrong"]:
        return Check(name, seen=seen, criteria=criteria)
    middle = np.empty(device.shape, device.dtype)

    def worst_of(rows: slice) -> tuple[float, int]:
        """The largest excess in the rows, and its place among all the values. A NaN is the worst of all."""
        values, least, most = (np.asarray(each[rows], np.result_type(each, np.float32)) for each in (device, low, high))
        with np.errstate(invalid="ignore", over="ignore"):
            middle[rows] = least / 2 + most / 2
            excess = np.fmin(np.maximum(least - values, values - most), np.inf)
        excess = np.where(outside(rows) & wrong[rows, :, None], excess, -1).ravel()
        return float(excess.max()), rows.start * device[0].size + int(excess.argmax())

    _, place = max(map_strips(worst_of, *strips), key=lambda each: each[0])
    row, column, channel = worst = np.unravel_index(place, device.shape)
    if places:
        column, row = (np.broadcast_to(each, wrong.shape)[row, column] for each in places)
    failure = (
        f"{name}: {seen['wrong']} of {checked} pixels are out of bounds; the worst, ({column}, {row}), has "
        f"{'RGBA'[channel]} = {device[worst]:.4g} where {low[worst]:.4g} to {high[worst]:.4g} is allowed"
    )
    pictures = {"device": device, "reference": middle, "mask": wrong}
    return Check(name, failure, seen=seen, pictures=pictures, criteria=criteria)


def found_within(name: str, checked: int, in_full: Callable[[], Check]) -> Check:
    """What `within` gives for pixels that a quicker test has found right. Only a replay needs the check `in_full`."""
    return in_full() if are_kept() or not checked else Check(name, seen={"checked": checked, "wrong": 0})


def every_repeat(name: str, agreeing: int, repeats: int) -> Check:
    failure = f"{repeats - agreeing} of {repeats} timed repeats did not leave the output that was checked"
    seen = {"repeats": repeats, "agreeing": agreeing}
    return Check(name, failure if agreeing != repeats else None, seen=seen, confirms_output=False)
