"""Runs this checkout's `vkbench run` in a process of its own, for the scripts that measure error rates."""

import os
import subprocess
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RESULTS = {0: "passed", 1: "tripped", 125: "undecided"}


def separate_run(*arguments: object, cores: Sequence[int] = ()) -> subprocess.CompletedProcess[str]:
    """With `cores`, the run may use only those. The script ends unless the run's exit status is one of `RESULTS`."""
    done = subprocess.run(
        [sys.executable, "-m", "vkbench", "run", *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        preexec_fn=partial(os.sched_setaffinity, 0, cores) if cores else None,
    )
    if done.returncode not in RESULTS:
        sys.exit(done.stderr)
    return done
