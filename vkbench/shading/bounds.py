"""Bounds a reference function's outputs, given how far a conforming device's lookups and coordinates may stray.

The function is a black box. It is called with one channel of one lookup at each of its limits, and the changes are
added up. That understates a product of lookups, so it is also called with all of them at their worst limits together.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np

Outputs = dict[str | None, np.ndarray]
Shifts = Mapping[int, np.ndarray]
"""What to add to some of a call's lookups, by their order."""
Evaluate = Callable[[np.ndarray, Shifts], Outputs]
NO_UV_SHIFT = np.zeros(2)
CHANNELS = np.eye(4, dtype=bool)


class _Spread:
    """How far one output may fall and rise from its nominal value."""

    def __init__(self, nominal: np.ndarray) -> None:
        self.nominal = nominal
        self.ends = np.zeros((2, *nominal.shape))
        self.is_open = np.zeros(nominal.shape, bool)

    def changes(self, outcomes: Sequence[np.ndarray]) -> np.ndarray:
        """The nominal value's change, which is 0, and each outcome's."""
        values = np.stack([self.nominal, *outcomes])
        # A pixel that is discarded in only some of the calls, or that reads an undefined texel, may be anything.
        self.is_open |= ~np.isfinite(values).all(axis=0) & ~np.isnan(values).all(axis=0)
        return np.nan_to_num(values - self.nominal, posinf=0, neginf=0)

    def add(self, changes: np.ndarray) -> None:
        self.ends += changes.min(axis=0), changes.max(axis=0)

    def include(self, changes: np.ndarray) -> None:
        self.ends = np.stack(
            [np.minimum(self.ends[0], changes.min(axis=0)), np.maximum(self.ends[1], changes.max(axis=0))]
        )

    def bounds(self, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
        margin = tolerance * np.maximum(np.abs(self.nominal), 1)
        low, high = self.nominal + self.ends[0] - margin, self.nominal + self.ends[1] + margin
        return np.where(self.is_open, -np.inf, low), np.where(self.is_open, np.inf, high)


def legal_bounds(
    evaluate: Evaluate, nominal: Outputs, slack: Sequence[np.ndarray], uv_error: float, tolerance: float
) -> dict[str | None, tuple[np.ndarray, np.ndarray]]:
    """Each output's lowest and highest value. `slack` has each lookup's least and most change, as (2, pixels, 4)."""
    spreads = {name: _Spread(values) for name, values in nominal.items()}
    # For each output, lookup and channel: whether no shift (0), the least (1) or the most (2) lowers it, and raises it.
    worst: dict[str | None, list[np.ndarray]] = {name: [] for name in nominal}
    for (index, ends), channel in product(enumerate(slack), CHANNELS):
        outcomes = [evaluate(NO_UV_SHIFT, {index: np.where(channel, end, 0)}) for end in ends]
        for name, spread in spreads.items():
            changes = spread.changes([outcome[name] for outcome in outcomes])
            spread.add(changes)
            worst[name].append(np.array([changes.argmin(axis=0), changes.argmax(axis=0)], np.int8))
    for name, spread in spreads.items():
        if slack and spread.nominal.shape[:1] == slack[0].shape[1:2]:
            _include_joint_shifts(evaluate, name, spread, slack, np.array(worst[name]))
    for axis in np.eye(2) if uv_error else ():
        outcomes = [evaluate(sign * uv_error * axis, {}) for sign in (-1, 1)]
        for name, spread in spreads.items():
            spread.add(spread.changes([outcome[name] for outcome in outcomes]))
    return {name: spread.bounds(tolerance) for name, spread in spreads.items()}


def _include_joint_shifts(
    evaluate: Evaluate, name: str | None, spread: _Spread, slack: Sequence[np.ndarray], worst: np.ndarray
) -> None:
    """Shift all lookups at once, in each pixel the way that most lowered, or raised, one channel of the output."""
    by_goal = worst.reshape(len(slack), len(CHANNELS), 2, len(spread.nominal), -1).transpose(2, 4, 0, 3, 1)
    for choices in by_goal.reshape(-1, *by_goal.shape[2:]):
        shifts = {index: np.choose(choices[index], (0, *ends)) for index, ends in enumerate(slack)}
        spread.include(spread.changes([evaluate(NO_UV_SHIFT, shifts)[name]]))
