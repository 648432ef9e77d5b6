"""What limits each timed sampling loop, by six compilers' own machine code."""

import re
from functools import partial

import pytest

from tests.drivers.devices import ADRENO, APPLE, GEFORCE, GPUS, MALI, POWERVR, RADEON, variables_of
from tests.drivers.machine_code import MACHINES, SPILLS
from tests.drivers.timed_loops import compiled_bare_loops, compiled_loops
from vkbench.workloads.sampling.kernel import GPU_ROUND

# The loops in which the compiler's own arithmetic for the lookups leaves too little time for the kernel's. Each has the
# most time that both take, as a multiple of the lookups' own.
LIMITED_BY_THE_COMPILER = {
    RADEON: {},
    GEFORCE: {},
    ADRENO: {},
    MALI: {"cube": 3.0, "cube-array": 3.0},
    APPLE: {"texel-buffer": 1.04, "storage-buffer rgba8": 1.5},
    POWERVR: {
        **{"3d": 1.11, "shadow": 1.22, "cube": 1.16, "gradients": 1.35, "fetch": 1.47, "texel-buffer": 1.48},
        **{"cube-array": 2.68, "array": 3.58, "random": 3.57},
        **{f"storage-image {format}": 1.47 for format in ("rgba8", "rgba16f", "rgba32f", "r32f")},
        **{"storage-buffer rgba8": 1.6, "storage-buffer rgba16f": 1.72},
        **{"storage-buffer rgba32f": 1.47, "storage-buffer r32f": 1.13},
    },
}
on_every_gpu = pytest.mark.parametrize("device", GPUS)


@pytest.fixture
def compiled(device):
    variables_of(device)  # This skips a driver that Debian does not build for this processor.
    return compiled_loops(device)


@on_every_gpu
def test_no_loop_spills(compiled):
    for loop, executable in compiled.items():
        spills = [value for name, value in executable.statistics.items() if re.search(SPILLS, name)]
        assert spills and not any(spills), loop


@on_every_gpu
def test_each_loop_keeps_its_lookups(compiled, device):
    machine = MACHINES[device]
    for loop, executable in compiled.items():
        lookups, _ = machine.lookups(machine.busiest_loop(executable.assembly))
        # Most GPUs gather once for each of four offsets, and Mali has an instruction that prepares gradients.
        instructions = {"gather-offsets": [1, 4], "gradients": [2 if device == MALI else 1]}.get(loop.name, [1])
        assert len(lookups) / (8 if loop.name == "chain" else GPU_ROUND) in instructions, loop
        if device == ADRENO and loop.shader.startswith("sampling"):
            assert all(("(f16)" in line) == ("mediump" in loop.shader) for line in lookups), loop


def limited_by_arithmetic(compiled, device):
    """The loops that arithmetic limits, each with every unit's share."""
    shares = {loop: MACHINES[device].arithmetic_shares(executable.assembly) for loop, executable in compiled.items()}
    # The chain is one thread that waits for each lookup, so no unit's rate limits it.
    return {loop: each for loop, each in shares.items() if max(each.values()) > 1 and loop.name != "chain"}


@on_every_gpu
def test_the_lookups_are_the_limit_except_where_listed(compiled, device):
    over = {}
    for loop, shares in limited_by_arithmetic(compiled, device).items():
        over[loop.name] = max(*shares.values(), over.get(loop.name, 0))
    assert over == pytest.approx(LIMITED_BY_THE_COMPILER[device], abs=0.011)


@pytest.mark.parametrize("device", [device for device, loops in LIMITED_BY_THE_COMPILER.items() if loops])
def test_the_kernels_own_arithmetic_is_never_the_limit(compiled, device):
    """The compiler's arithmetic for a kind of lookup is what its bare loop has beyond that of a plain 2D lookup.

    Its moves between registers, which line up a lookup's operands, are left out of every count.
    """
    shares_of = partial(MACHINES[device].arithmetic_shares, with_moves=False)
    limited = limited_by_arithmetic(compiled, device)
    plain = next(loop for loop in compiled if (loop.name, loop.stage) == ("2d", "fragment"))
    bare = {loop: shares_of(each.assembly) for loop, each in compiled_bare_loops(device, [plain, *limited]).items()}
    own = {}
    for loop in limited:
        timed = shares_of(compiled[loop].assembly)
        own[loop] = max(timed[unit] - (bare[loop][unit] - bare[plain][unit]) for unit in timed)
    assert {loop: share for loop, share in own.items() if share > 1} == {}


@pytest.mark.parametrize("device", [MALI])
def test_the_counts_for_mali_are_those_of_its_compilers_cycle_model(compiled):
    machine = MACHINES[MALI]
    for loop, executable in compiled.items():
        lines = re.findall(r"(?m)^   (.*)", executable.assembly)
        # A core makes eight bilinear lookups in a cycle.
        cycles = {unit: count / machine.units[unit][1] / 8 for unit, count in machine.operations(lines).items()}
        cycles["Texture"] = sum(line.startswith("TEX_") for line in lines) / 8
        assert cycles == {unit: executable.statistics[unit] for unit in cycles}, loop
