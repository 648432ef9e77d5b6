"""Hardware counters on RADV's shim, which takes every call and counts nothing."""

import json

import pytest

import vkbench

RUN = """
import struct, sys
from tests.layer import sink
from vkbench.cli import main
from vkbench.gpu.api import vk
from vkbench.gpu.instance import Instance
Instance.message_sink = sink(lambda text: print(text, file=sys.stderr))
locks = []

def give_values(call, *arguments):
    if len(locks) % 2:
        arguments[5].alter = lambda data: memoryview(struct.pack("=2d", 5e6, 40.0))
    return call(*arguments)

def note_lock(call, *arguments):
    locks.append(1)
    return call(*arguments)

def timestamp(call, *arguments):
    assert len(locks) % 2 == 0, "something is timed while the profiling lock is held"
    return call(*arguments)

hooks = dict.fromkeys(("AcquireProfilingLockKHR", "ReleaseProfilingLockKHR"), note_lock)
with vk.intercepted(hooks | {"GetQueryPoolResults": give_values, "CmdWriteTimestamp": timestamp}):
    main(sys.argv[1:])
"""


def test_counters_are_listed_and_stand_beside_the_model(python_on, tmp_path):
    assert "VRAM read size" in python_on("radv", "-m", "vkbench", "run", "--counters").stdout
    case = [
        "msaa",
        "--quick",
        "-a",
        "resolution=256x256",
        "--case",
        "*depth_resolve=none*subpass,samples=4,shading=pixel*",
    ]
    result = python_on("radv", "-c", RUN, "run", *case, "--counters", "vram r*,VALU Busy", "-o", tmp_path / "run.json")
    assert "Validation" not in result.stderr and "Traceback" not in result.stderr, result.stderr
    assert "model tiled (GB/s)" in result.stdout and "counter VRAM read size (GB/s)" in result.stdout
    (metrics,) = (case["metrics"] for case in json.loads((tmp_path / "run.json").read_text())["cases"])
    assert (metrics["counter VRAM read size"], metrics["counter VALU Busy"]) == pytest.approx((0.3, 40))


def test_a_device_without_counters_is_refused_before_it_runs(tmp_path):
    assert vkbench.counters("swiftshader") == []
    with pytest.raises(vkbench.InputError, match="has no counters"):
        vkbench.run("msaa", device="swiftshader", counters="*", output=tmp_path / "run.json")
    assert not list(tmp_path.iterdir())
