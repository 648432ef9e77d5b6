"""What limits each timed sampling loop, by six compilers' own machine code."""

import re

import pytest

from tests.drivers.devices import ADRENO, APPLE, GEFORCE, GPUS, MALI, POWERVR, RADEON, variables_of
from tests.drivers.machine_code import MACHINES, SPILLS
from tests.drivers.timed_loops import compiled_loops

# The loops that arithmetic limits, each with the most time that this takes, as a multiple of the lookups' own.
LIMITED_BY_ARITHMETIC = {
    RADEON: {"cube-array": 1.27},
    GEFORCE: {"cube-array": 1.04, "storage-buffer rgba8": 1.13},
    ADRENO: {"storage-buffer rgba8": 1.21, "storage-buffer rgba16f": 1.15},
    MALI: {"array": 1.25, "random": 1.29, "cube": 3.0, "cube-array": 3.0, "shadow": 1.04, "fetch": 1.04},
    APPLE: {"array": 1.32, "random": 1.32, "cube-array": 1.46, "texel-buffer": 1.44, "storage-buffer rgba8": 1.75},
    POWERVR: {
        **{"2d": 1.63, "min-max": 1.63, "gather": 1.69, "3d": 1.82, "gradients": 1.97, "shadow": 2.0, "cube": 2.19},
        **{"fetch": 2.47, "texel-buffer": 3.1, "array": 4.94, "random": 4.91, "cube-array": 5.5},
        **{f"storage-image {format}": 2.47 for format in ("rgba8", "rgba16f", "rgba32f", "r32f")},
        **{"storage-buffer rgba8": 2.97, "storage-buffer rgba16f": 3.1},
        **{"storage-buffer rgba32f": 2.85, "storage-buffer r32f": 2.5},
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
        allowed = {"chain": [8], "gather-offsets": [4, 16], "gradients": [8 if device == MALI else 4]}
        assert len(lookups) in allowed.get(loop.name, [4]), loop
        if device == ADRENO and loop.shader.startswith("sampling"):
            assert all(("(f16)" in line) == ("mediump" in loop.shader) for line in lookups), loop


@on_every_gpu
def test_the_lookups_are_the_limit_except_where_listed(compiled, device):
    machine, over = MACHINES[device], {}
    for loop, executable in compiled.items():
        share = machine.arithmetic_share(machine.busiest_loop(executable.assembly))
        # The chain is one thread that waits for each lookup, so no unit's rate limits it.
        if share > 1 and loop.name != "chain":
            over[loop.name] = max(share, over.get(loop.name, 0))
    assert over == pytest.approx(LIMITED_BY_ARITHMETIC[device], abs=0.011)


@pytest.mark.parametrize("device", [MALI])
def test_the_counts_for_mali_are_those_of_its_compilers_cycle_model(compiled):
    machine = MACHINES[MALI]
    for loop, executable in compiled.items():
        lines = re.findall(r"(?m)^   (.*)", executable.assembly)
        # A core makes eight bilinear lookups in a cycle.
        cycles = {unit: count / machine.units[unit][1] / 8 for unit, count in machine.operations(lines).items()}
        cycles["Texture"] = sum(line.startswith("TEX_") for line in lines) / 8
        assert cycles == {unit: executable.statistics[unit] for unit in cycles}, loop
