"""Finds the busiest loop in each compiler's listing, and counts what it asks of each unit of the GPU."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tests.drivers.devices import ADRENO, APPLE, GEFORCE, MALI, POWERVR, RADEON

# Each compiler's names for spilled registers and for scratch memory.
SPILLS = r"(?i)spill|scratch|STP Count|LDP Count"
# A copy from one register to another, for Apple, Mali and PowerVR.
MOVE = r"^mov |^MOV\.|p0: mbyp ft0, s0; w0"


def _labelled_loops(listing):
    lines = [line.partition(";")[0].strip() for line in listing.splitlines()]
    for end, line in enumerate(lines):
        jump = re.search(r"(?:s_c?branch\w*|jump|br .*,) #?(\w+)$", line)
        if jump and f"{jump[1]}:" in lines[:end]:
            yield lines[lines.index(f"{jump[1]}:") : end + 1]


def _geforce_loops(listing):
    """A loop holds the blocks that lead to its jump back. Those of the code after it may be listed among them."""
    blocks = re.findall(r"(?ms)^block\S* (\d+) \w+ \[(.*?)\] -> \{\n(.*?)^\}", listing)
    before = {int(number): [int(each) for each in re.findall(r"\d+", sources)] for number, sources, _ in blocks}
    for head, sources in before.items():
        inside, waiting = {head}, [each for each in sources if each >= head]
        while waiting:
            inside.add(block := waiting.pop())
            waiting += set(before[block]) - inside
        if len(inside) > 1:
            yield [" ".join(line.split()) for block in inside for line in blocks[block][2].splitlines()]


def _mali_loops(listing):
    lines = listing.replace("\n\n", "\n").strip().split("\n   ")
    for end, line in enumerate(lines):
        if jump := re.match(r"BRANCH.* offset:(-\d+)", line):
            yield lines[end + 1 + int(jump[1]) : end + 1]


def _apple_loops(listing):
    # A program that runs once, before any thread, follows the first `stop`.
    lines = re.findall(r"(?m)^ *([0-9a-f]+): [0-9a-f]+ +(.*)", listing.partition(" stop")[0])
    for end, line in lines:
        if jump := re.match(r"jmp_any +(-\d+)", line):
            yield [text for at, text in lines if int(jump[1]) <= int(at, 16) - int(end, 16) <= 0]


def _powervr_loops(listing):
    for body in re.findall(r"(?s)loop (?:L\d+) prologue end(.*?)loop L\d+ epilogue end", listing):
        yield re.findall(r"(?m)^ *\d+: (.*)", body)


class Machine(NamedTuple):
    loops: Callable
    reads: dict[str, int]
    """What matches an instruction that reads, and the least time that it takes, in bilinear lookups. A loop's lookups
    are those of the first pattern that it has, since a compiler may load descriptors too."""
    units: dict[str, tuple[str, int]]
    """For each unit, what matches its instructions, and how many it runs in the time of one bilinear lookup."""

    def busiest_loop(self, listing):
        return max(self.loops(listing), key=lambda lines: len(self.lookups(lines)[0]))

    def lookups(self, lines):
        """The instructions that read, and their time in bilinear lookups."""
        for pattern, time in self.reads.items():
            if found := _matching(pattern, lines):
                return found, time * len(found)
        return [], 0

    def operations(self, lines):
        """Adreno's (rptN) repeats an instruction N more times."""
        return {
            unit: sum(1 + int((re.search(r"\(rpt(\d)\)", line) or (0, 0))[1]) for line in _matching(pattern, lines))
            for unit, (pattern, _) in self.units.items()
        }

    def arithmetic_shares(self, listing, with_moves=True):
        """Each arithmetic unit's time in the busiest loop, over that of the lookups. Up to 1, those are the limit."""
        lines = self.busiest_loop(listing)
        _, time = self.lookups(lines)
        if not with_moves:
            lines = [line for line in lines if not re.search(MOVE, line)]
        return {unit: count / self.units[unit][1] / time for unit, count in self.operations(lines).items()}


def _matching(pattern, lines):
    return [line for line in lines if re.search(pattern, line)]


MALI_FMA = "FADD|FMA"
MALI_SFU = "[LR]SHIFT|IMUL|FRCP|MUX|CUBE"
MALI_MESSAGES = "TEX|LD_|LEA_|STORE|ATEST|BLEND"
# Mali's rates are those of its compiler's cycle model. The others are a core's lanes over its texels per clock.
MACHINES = {
    RADEON: Machine(_labelled_loops, {"^(image_(sample|load|gather)|buffer_load)": 1}, {"vector": ("^v_", 16)}),
    GEFORCE: Machine(
        _geforce_loops,
        {r"= (tex|txd|tld|tld4|suld|ld)\.": 1},
        {
            "issue": (".", 32),
            "integer": (r"^[rp]\S* (p\d )?= (iadd3|lop3|shf|prmt|sel|lea|mov|[if]mnmx|[if]setp)", 16),
            "special function": (r"= (mufu|f2i|i2f|f2f|frnd)", 4),
        },
    ),
    ADRENO: Machine(
        _labelled_loops,
        {r"\b(sam|isam|gather4|ldib)\w*[. ](?!.*r63)": 1},
        {"ALU": (r"^(?!(\(\w+\))*(nop|alias|br|jump|i?sam|gather4|ldib)).*[^:]$", 16)},
    ),
    MALI: Machine(
        _mali_loops,
        {"^TEX_": 1, "^LD_(TEX|CVT)": 8, "^LD_PKA": 8},
        {
            "FMA": (f"^({MALI_FMA})", 8),
            "CVT": (f"^(?!{MALI_FMA}|{MALI_SFU}|{MALI_MESSAGES})", 8),
            "SFU": (f"^({MALI_SFU})", 2),
        },
    ),
    APPLE: Machine(
        _apple_loops,
        {"^smp[fi] ": 1, r"^load .*, d[ur]\d+, r\d": 1},
        {
            "FSCIB": (r"^(?!smp|load|wait|jmp)", 16),
            "IC": (r"^(imad|imul|sh[lr]|bfe|extr|rcp|rint|floor|[suf]\d*_to_|iadd.*lsl)", 4),
        },
    ),
    POWERVR: Machine(_powervr_loops, {"backend: smp": 1, "backend: ld ": 1}, {"ALU": (r"^(?!.*(backend|ctrl):)", 8)}),
}
