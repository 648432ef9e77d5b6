"""Holds what a driver wrote to the recorded criteria of a check."""

from __future__ import annotations

import struct
import zlib
from array import array
from base64 import b64decode
from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

from vkbench.reference import measures

UNSIGNED = {1: "B", 2: "H", 4: "I", 8: "Q"}
MOST_SHOWN = 3


class Verdict(NamedTuple):
    passed: bool
    lines: list[str]


def judge(criteria: Sequence[dict[str, Any]], reads: Sequence[bytes]) -> Verdict:
    """Every criterion must hold, except that it is enough for those of one `choice` to hold."""
    by_choice: dict[str, list[Verdict]] = {"": []}
    for criterion in criteria:
        verdict = _statistic(criterion, reads) if "function" in criterion else _ranges(criterion, reads)
        by_choice.setdefault(criterion.get("choice", ""), []).append(verdict)
    verdicts = by_choice.pop("")
    held = [each for each in by_choice.values() if all(verdict.passed for verdict in each)]
    for each in held[:1] or by_choice.values():
        verdicts += each
    shown = [verdict for verdict in verdicts if not verdict.passed] or verdicts
    lines = list(dict.fromkeys(line for verdict in shown for line in verdict.lines))
    return Verdict(all(verdict.passed for verdict in verdicts), lines)


def _numbers(packed: str) -> Sequence[float]:
    return array("d", zlib.decompress(b64decode(packed)))


def _values(places: dict[str, Any], reads: Sequence[bytes]) -> list[float]:
    data, mask, layout = reads[places["read"]], places["mask"], struct.Struct("<" + places["type"])
    offsets = map(int, _numbers(places["offsets"]))
    if not mask:
        return [layout.unpack_from(data, offset)[0] for offset in offsets]
    unsigned = struct.Struct("<" + UNSIGNED[layout.size])
    words = [unsigned.unpack_from(data, offset)[0] & mask for offset in offsets]
    if places["type"] in "efd":
        return [layout.unpack(unsigned.pack(word))[0] for word in words]
    return [word // (mask & -mask) for word in words]


def _shown(number: float) -> str:
    return f"{number:.0f}" if number % 1 == 0 else f"{number:.5g}"


def _against(got: float, low: float, high: float) -> str:
    if low == high:
        allowed = f"only {_shown(low)}"
    elif high == inf:
        allowed = f"{_shown(low)} or more"
    elif low == -inf:
        allowed = f"{_shown(high)} or less"
    else:
        allowed = f"{_shown(low)} to {_shown(high)}"
    return f"got {_shown(got)}, where {allowed} is allowed"


def _statistic(criterion: dict[str, Any], reads: Sequence[bytes]) -> Verdict:
    arguments = [_values(each, reads) if isinstance(each, dict) else each for each in criterion["arguments"]]
    got, low, high = getattr(measures, criterion["function"])(*arguments), criterion["low"], criterion["high"]
    return Verdict(low <= got <= high, [f"{criterion['what']}: {_against(got, low, high)}"])


def _ranges(criterion: dict[str, Any], reads: Sequence[bytes]) -> Verdict:
    columns = (_numbers(criterion[name]) for name in ("low", "high", "indices"))
    rows = list(zip(_values(criterion["values"], reads), *columns))
    wrong = [row for row in rows if not row[1] <= row[0] <= row[2]]
    # A NaN is the worst of all.
    wrong.sort(key=lambda row: -max(row[1] - row[0], row[0] - row[2]) if row[0] == row[0] else -inf)
    lines = [f"{criterion['what']}: {len(wrong)} of {len(rows)} values are out of bounds"]
    _, width, channels = criterion["shape"]
    for got, low, high, index in wrong[:MOST_SHOWN] or rows[:1]:
        pixel, channel = divmod(int(index), channels)
        name = f", {'RGBA'[channel]}" if 1 < channels <= len("RGBA") else ""
        lines.append(f"  at ({pixel % width}, {pixel // width}){name}: {_against(got, low, high)}")
    return Verdict(not wrong, lines)
