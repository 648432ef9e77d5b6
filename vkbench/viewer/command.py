"""The `vkbench run` command that benchmarks what is shown."""

import os
import shlex
import subprocess
from collections.abc import Sequence

from vkbench.kit.suite import Params
from vkbench.viewer.request import ViewRequest


def run_command(request: ViewRequest, device_index: int, cases: Sequence[Params]) -> str:
    """The command for these cases, by id: axes would run every mixture of two sides, and a file's own format too."""
    words = ["vkbench", "run", request.suite.name, "--device", str(device_index)]
    if request.texture:
        words += ["--texture", str(request.texture.absolute())]
    if request.role:
        words += ["--role", request.role]
    for identity in dict.fromkeys(map(request.suite.case_id, cases)):
        words += ["--case", identity]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
