import csv
import io
import re

import pytest
from msgspec.structs import replace

from tests.results.builders import HOSTILE, call, case, formats_run, run, saved
from vkbench.report import words


def test_a_table_says_what_the_file_knows(tmp_path):
    loose = case(2.5, metrics={"psnr_db": 43.14, "memory_bytes": 4096}, format="BC7", stage="compute")
    loose.time, loose.encoder = replace(loose.time, converged=False), "etcpak 1"
    made = run([loose, case(None, "unsupported", format="ASTC", stage="compute")], type="cpu")
    made.complete, made.settings = False, {"effort": "fast"}
    out = call("show", *saved(tmp_path, made)).out
    for said in ("scene: stage=compute", "software driver", "incomplete", "etcpak 1", "effort: fast", "one frame"):
        assert said in out
    assert re.search(r"BC7 +ok +~2.50 ms +2.50-2.50 +43.1 +4.00 KiB", out)
    assert re.search(r"ASTC +unsupported +because it is unsupported", out)


def test_the_terminal_folds_unsupported_cases_that_have_no_figures(tmp_path):
    paths = ("subpass", "command")
    bare = [case(None, "unsupported", samples=8, resolve=resolve) for resolve in paths]
    scored = [case(None, "unsupported", metrics={"psnr_db": 41.5}, samples=2, resolve=resolve) for resolve in paths]
    files = saved(tmp_path, run([case(samples=4, resolve="subpass"), *bare, *scored]))
    out = call("show", *files).out
    assert "2 cases with samples=8 are unsupported: because it is unsupported" in out
    assert re.findall(r"^(\d+) +(?:subpass|command) ", out, re.M) == ["4", "2", "2"]
    for option in ("--csv", "--markdown"):
        assert call("show", *files, option).out.count("because it is unsupported") == 4


@pytest.mark.parametrize("width", [60, 80, 120])
def test_a_narrow_terminal_loses_no_value(tmp_path, monkeypatch, width):
    paths = saved(tmp_path, formats_run("GPU", 1, lacks="ASTC"))
    monkeypatch.setenv("COLUMNS", "400")
    wide = call("show", *paths).out
    monkeypatch.setenv("COLUMNS", str(width))
    narrow = call("show", *paths).out
    assert max(map(len, narrow.splitlines())) <= width
    assert {word for word in wide.split() if word.strip("-")} <= set(narrow.split())


def test_long_keys_give_way_to_row_numbers(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    cases = [case(metrics={"psnr_db": 30.0 + index}, name=f"{index}" * 45) for index in range(3)]
    assert re.search(r"^3 +1.00 ms +0.998-1.00 +32.0$|^3 .*32.0$", call("show", *saved(tmp_path, run(cases))).out, re.M)


def test_names_stay_text(tmp_path):
    paths = saved(tmp_path, run([case(name=HOSTILE, bias=-1), case(name="b", bias=-1)], HOSTILE))
    terminal = call("show", *paths).out
    assert "[red]" in terminal
    assert "\x1b" not in terminal
    row = next(csv.DictReader(io.StringIO(call("show", *paths, "--csv").out)))
    assert row["device"].startswith("'=1+1")
    assert (row["bias"], row["median_ns"]) == ("-1", "1000000.0")
    markdown = call("show", *paths, "--markdown").out
    assert "<" not in markdown
    assert len({len(re.findall(r"(?<!\\)\|", line)) for line in markdown.splitlines() if line.startswith("|")}) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (words.duration(1234), "1.23 us"),
        (words.duration(0), "0 ns"),
        (words.size(21.33 * 2**20), "21.3 MiB"),
        (words.figure(0.012345), "0.0123"),
        (words.figure(12345.6), "12346"),
        (words.figure(9.999), "10.0"),
    ],
)
def test_numbers(text, expected):
    assert text == expected
