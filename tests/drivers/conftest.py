"""Tests on the drivers of `scripts/with-driver`, each in a process of its own."""

import json
import os
import platform
import subprocess
import sys
from functools import cache

import pytest

from tests.conftest import ROOT


@pytest.fixture(scope="session")
def python_on():
    """python_on("radv", "-m", "vkbench", "devices", NAME=value) runs Python with that driver and those variables."""

    def run(driver, *arguments, **variables):
        if driver == "turnip" and platform.machine() != "aarch64":
            pytest.skip("Debian builds Turnip for Arm only")
        command = [ROOT / "scripts" / "with-driver", driver, sys.executable, *map(str, arguments)]
        environment = os.environ | {"COLUMNS": "200"} | {name: str(value) for name, value in variables.items()}
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def observe(python_on):
    """observe(driver, suite, axes) gives what observer.py prints, with the driver's own `log`."""

    @cache
    def run(driver, request, **variables):
        result = python_on(driver, "-m", "tests.drivers.observer", request, RADV_DEBUG="img", **variables)
        assert result.returncode == 0 and "Warning:" not in result.stderr, result.stderr[-2000:]
        return json.loads(result.stdout) | {"log": result.stderr}

    return lambda driver, suite, axes, profile=None, **variables: run(
        driver, json.dumps([suite, axes, profile]), **variables
    )
