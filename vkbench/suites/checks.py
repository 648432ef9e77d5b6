"""The outcome of checking a device's output against the reference."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np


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


def within(name: str, device: np.ndarray, low: np.ndarray, high: np.ndarray, judged: np.ndarray | None = None) -> Check:
    """Checks that each value of a (rows, columns, channels) image is in its bounds. A NaN passes only if unbounded.

    `judged`, of (rows, columns), leaves out pixels whose value the specification leaves undefined.
    """
    low, high = np.broadcast_to(low, device.shape), np.broadcast_to(high, device.shape)
    inside = (device >= low) & (device <= high)
    if not inside.all():
        inside |= (low == -np.inf) & (high == np.inf)
    wrong: np.ndarray = np.any(~inside, axis=-1)
    if judged is not None:
        wrong &= judged
    checked = wrong.size if judged is None else int(np.count_nonzero(judged))
    seen = {"checked": checked, "wrong": int(np.count_nonzero(wrong))}
    if not checked:
        return Check(name, f"{name}: no pixel could be checked", seen=seen)
    if not seen["wrong"]:
        return Check(name, seen=seen)

    with np.errstate(invalid="ignore"):
        middle = (low / 2 + high / 2).astype(device.dtype)
        excess = np.maximum(
            low[wrong] - device[wrong].astype(np.float64), device[wrong] - high[wrong].astype(np.float64)
        )
    pixel, channel = np.unravel_index(
        np.argmax(np.where(inside[wrong], -1, np.nan_to_num(excess, nan=np.inf))), excess.shape
    )
    row, column = np.argwhere(wrong)[pixel]
    worst = (row, column, channel)
    failure = (
        f"{name}: {seen['wrong']} of {checked} pixels are out of bounds; the worst, ({column}, {row}), has "
        f"{'RGBA'[channel]} = {device[worst]:.4g} where {low[worst]:.4g} to {high[worst]:.4g} is allowed"
    )
    return Check(name, failure, seen=seen, pictures={"device": device, "reference": middle, "mask": wrong})


def every_repeat(name: str, agreeing: int, repeats: int) -> Check:
    failure = f"{repeats - agreeing} of {repeats} timed repeats did not leave the output that was checked"
    seen = {"repeats": repeats, "agreeing": agreeing}
    return Check(name, failure if agreeing != repeats else None, seen=seen, confirms_output=False)
