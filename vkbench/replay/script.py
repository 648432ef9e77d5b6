"""Lays out a recording with the script that plays it."""

import re
from pathlib import Path
from types import ModuleType

from vkbench.gpu.transport.worker import executor
from vkbench.reference import measures
from vkbench.replay.recording import Files
from vkbench.replay.standalone import judge, player, replay

SCRIPT, FOLDER = "replay.py", replay.DATA.name
# Python's isolated mode does not search the script's own folder.
FINDING_THE_FOLDER = "sys.path.insert(0, str(Path(__file__).resolve().parent))\nsys.dont_write_bytecode = True\n\n"


def with_script(recording: Files) -> Files:
    """The recording and the modules in a folder, and the script beside it."""
    modules = {f"{each.__name__.rpartition('.')[2]}.py": _source(each) for each in (executor, measures, judge, player)}
    before, marker, after = _source(replay).partition(f"from {FOLDER}".encode())
    in_folder = {f"{FOLDER}/{name}": data for name, data in (modules | recording).items()}
    return {SCRIPT: before + FINDING_THE_FOLDER.encode() + marker + after} | in_folder


def _source(module: ModuleType) -> bytes:
    """A module's text, with its imports from vkbench turned to the copies in the folder."""
    text = Path(str(module.__file__)).read_text(encoding="utf-8")
    package = r"^from vkbench\.(reference|replay\.standalone|gpu\.transport\.worker)\b"
    return re.sub(package, f"from {FOLDER}", text, flags=re.MULTILINE).encode()
