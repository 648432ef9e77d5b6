import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from vkbench import cache

ARRAYS = (np.arange(15, dtype=np.float32).reshape(3, 5).T, np.array(7), np.zeros((0, 3), np.uint8))


def never():
    raise AssertionError("the entry should have been found")


def assert_same(arrays):
    assert [(array.dtype, array.tolist()) for array in arrays] == [(array.dtype, array.tolist()) for array in ARRAYS]


def test_round_trip():
    cache.cached(["key"], lambda: ARRAYS)
    assert_same(cache.cached(["key"], never))


def test_keys_tell_content_shape_and_boundaries_apart():
    zeros = np.zeros(4000)
    changed = zeros.copy()
    changed[2000] = 1
    keys = [[zeros], [changed], [zeros.reshape(2, -1)], ["ab", "c"], ["a", "bc"], [b"ab", b"c"], [b"a", b"bc"]]
    assert len({cache.digest(key) for key in keys}) == len(keys)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:70] + b"\xff" + data[71:], lambda data: data[::-1]],
)
def test_damaged_entry_is_rebuilt(damage):
    cache.cached(["key"], lambda: ARRAYS)
    (path,) = cache.directory().iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert_same(cache.cached(["key"], lambda: ARRAYS))
    assert_same(cache.cached(["key"], never))


def test_arrays_of_the_wrong_size_are_neither_used_nor_stored():
    sizes = [array.nbytes for array in ARRAYS]
    with pytest.raises(ValueError, match="in place of"):
        cache.cached(["key"], lambda: ARRAYS[::-1], sizes)
    assert not cache.directory().exists()
    cache.cached(["key"], lambda: ARRAYS[::-1])
    assert_same(cache.cached(["key"], lambda: ARRAYS, sizes))


def test_least_recently_used_entries_go(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 10_000)
    for index in range(30):
        cache.cached_array([index], lambda: np.zeros(1000, np.uint8))
        os.utime(cache.directory() / (cache.digest([index]) + cache.SUFFIX), (index, index))
        cache.cached([0], never)
    assert 8000 < sum(path.stat().st_size for path in cache.directory().iterdir()) <= 10_000
    cache.cached([29], never)


def test_many_small_entries_list_the_folder_once(monkeypatch):
    listed, iterdir = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda folder: listed.append(folder) or iterdir(folder))
    for index in range(20):
        cache.cached([index], lambda: ARRAYS)
    assert listed == [cache.directory()]


def test_folder_that_cannot_be_made_only_costs_time(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VKBENCH_CACHE", str(tmp_path / "file"))
    assert_same(cache.cached(["key"], lambda: ARRAYS))


def test_two_processes_share_the_folder():
    code = """
import numpy as np
from vkbench import cache
cache.MOST_BYTES = 1 << 20
for turn in range(300):
    value = turn * 7 % 23
    assert (cache.cached_array([value], lambda: np.full(100_000, value, np.uint8)) == value).all()
"""
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
