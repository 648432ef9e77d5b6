"""The devices of the catalogue, and the variables that select one."""

import os
import platform
import subprocess
from functools import cache

import pytest

from tests.conftest import ROOT
from vkbench.catalogue.entries import entries, gpus

STEAM_DECK = "steam-deck"
"""It shares the Radeon's driver, which gives counters only on this generation."""
GPUS = list({gpu.driver.name: gpu.name for gpu in reversed(gpus())}.values())
"""The first GPU of each driver."""
NATIVE, FOREIGN = ("arm64", "amd64") if platform.machine() == "aarch64" else ("amd64", "arm64")
RADEON, ADRENO, MALI, POWERVR = "radeon-7900", "adreno-750", "mali-g610", "powervr-bxs"
GEFORCE, APPLE = "geforce-3090", "apple-m1"


@cache
def variables_of(device, architecture=None):
    """What `scripts/with-driver` sets. Skips the test if Debian has no such driver."""
    architecture = architecture or NATIVE
    driver = entries()[device].driver
    if architecture not in driver.architectures:
        pytest.skip(f"Debian does not build {driver.name} for {architecture}")
    command = [ROOT / "scripts" / "with-driver", "--architecture", architecture, device, "env", "-0"]
    environment = {"PATH": os.environ["PATH"]}
    settings = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    variables = dict(entry.split("=", 1) for entry in settings.split("\0") if entry)
    del variables["PATH"], variables["VKBENCH_DRIVERS"]
    return variables
