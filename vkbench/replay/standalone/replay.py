"""Repeats the Vulkan calls of a check that failed, and holds the output to what Vulkan allows.

It needs only Python 3.8 and a Vulkan driver. It exits with 1 while the fault is there, with 0 once it is gone, and
with 2 if it could not tell.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import sys
from hashlib import sha256
from pathlib import Path
from typing import Any

from vkbench.replay.standalone.judge import judge
from vkbench.replay.standalone.player import CannotReplayError, Player

FIXED, FAULTY, UNDECIDED = 0, 1, 2
CONCLUSIONS = {FIXED: "The fault is gone.", FAULTY: "The fault is still there.", UNDECIDED: "Could not tell."}
DATA = Path(__file__).resolve().parent / "replay_data"
HANG_SECONDS = 30


def _judged(recording: dict[str, Any], reads: list[bytes]) -> int:
    status = FIXED
    for name, criteria in recording["checks"].items():
        passed, lines = judge(criteria, reads)
        print(f"The check {name!r} {'passed' if passed else 'FAILED'}:", *lines, sep="\n  ")
        if not passed:
            status = FAULTY
    if recording["unjudged"]:
        print(f"Only vkbench can judge these checks: {', '.join(recording['unjudged'])}.")
    if recording["unjudged"] and not recording["checks"]:
        if sha256(b"".join(reads)).hexdigest() != recording["failing_sha256"]:
            return UNDECIDED
        print("The output is the one that failed them.")
        return FAULTY
    return status


def _play(recording: dict[str, Any], device: str, progress: Any) -> int:
    player = Player(DATA, device)
    for index, step in enumerate(recording["steps"]):
        progress.send(("step", index))
        failure = player.play(step)
        while player.notes:
            print(player.notes.pop(0), flush=True)
            progress.send(("lacks", player.lacks_features))
        if failure:
            cause = failure.get("cause") or f"VkResult {failure['result']}"
            print(f"{step['name']} failed: got {cause}, where only success is allowed.")
            return FAULTY if recording["error"] and not player.lacks_features else UNDECIDED
    if recording["error"]:
        print(f"All {len(recording['steps'])} calls succeeded.")
    progress.send(("step", None))
    return _judged(recording, [player.reads[place] for place in sorted(player.reads)])


def _child(recording: dict[str, Any], device: str, progress: Any) -> None:
    try:
        status = _play(recording, device, progress)
    except Exception as error:  # Only a crash of the driver may end this process without a status.
        print(error if isinstance(error, CannotReplayError) else repr(error))
        status = UNDECIDED
    sys.stdout.flush()
    progress.send(("status", status))


def _supervised(recording: dict[str, Any], device: str) -> int:
    """Replay in a second process, which the driver may crash or hang."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.Process(target=_child, args=(recording, device, sender), daemon=True)
    child.start()
    sender.close()
    known: dict[str, Any] = {"step": 0, "lacks": False}
    try:
        while "status" not in known and receiver.poll(None if known["step"] is None else HANG_SECONDS):
            known.update([receiver.recv()])
        ending = f"hung for {HANG_SECONDS} s"
    except EOFError:
        ending = "crashed"
    child.kill()
    if "status" in known:
        return int(known["status"])
    print(f"The driver {ending} in {recording['steps'][known['step'] or 0]['name']}.")
    return UNDECIDED if known["lacks"] else FAULTY


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", default="", help="part of a device's name; by default, the most like the recorded one"
    )
    device = parser.parse_args().device
    try:
        recording = json.loads((DATA / "calls.json").read_bytes())
    except (OSError, ValueError) as error:
        print(f"The recording cannot be read: {error}")
        return UNDECIDED
    print(f"{recording['case']}, recorded on {recording['device']}", flush=True)
    status = _supervised(recording, device)
    print(CONCLUSIONS[status])
    return status


if __name__ == "__main__":
    sys.exit(main())
