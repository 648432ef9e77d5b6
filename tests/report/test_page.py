"""The page, in Chromium. A missing browser is a failure."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from PIL import Image

from tests.results.builders import HOSTILE, call, case, lab, run, saved

FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--dump-dom", "--window-size=1200,900"),
)
VISIT = """
const box = document.querySelector(".data");
const headers = [...box.querySelectorAll("th")];
const header = (name) => headers.find((each) => each.textContent === name);
const input = box.querySelector("input");
const rows = () => [...box.querySelectorAll("tbody tr")];
const column = (name) => rows().map((row) => row.cells[header(name).cellIndex].textContent);
const type = (text) => { input.value = text; input.dispatchEvent(new Event("input")); };
const seen = { title: document.title, rows: column("time").length };
seen.findings = document.querySelector("#findings").innerText;
header("time").click(); seen.ascending = column("time");
header("time").click(); seen.descending = column("time");
box.querySelector(".more").click(); seen.all = column("status");
type("INVALID"); seen.invalid = column("name");
type("n24 -onerror"); seen.filtered = column("name");
const images = [...document.images];
images.forEach((image) => { image.loading = "eager"; });
addEventListener("load", () => {
  seen.images = images.map((image) => [image.alt, image.naturalWidth]);
  seen.requests = performance.getEntriesByType("resource").length;
  seen.overflows = document.documentElement.scrollWidth > innerWidth;
  const out = document.body.appendChild(document.createElement("output"));
  out.textContent = JSON.stringify(seen);
});
"""


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page") / "results"
    cases = [case(0.01 * 1.05**index, suite="mine", name=f"n{index}") for index in range(250)]
    cases.append(case(0.001, "invalid", "mine", name=HOSTILE))
    cases[0].images = {"frame": "frame.png", "lost": "lost.png", "private": "../private.png"}
    made = run(cases, HOSTILE)
    made.device.formats.clear()
    paths = saved(folder, made)
    Image.new("RGB", (33, 20)).save(folder / "frame.png")
    Image.new("RGB", (44, 20)).save(folder.parent / "private.png")
    page = folder.parent / "page.html"
    assert call("report", *paths, "-o", page).status == 0
    shutil.rmtree(folder)
    page.write_text(page.read_text("utf-8").replace("</body>", f"<script>{VISIT}</script></body>"), "utf-8")
    browser = os.environ.get("CHROMIUM", "chromium")
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *FLAGS, *as_root, f"--user-data-dir={folder.parent / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<output>(.*)</output>", dom)[1]))


def test_sorting_is_by_amount_over_every_row_and_ranks_only_ok_times(seen):
    assert seen["rows"] == 200
    assert seen["ascending"][:2] == ["10.0 us", "10.5 us"]
    assert seen["descending"][0] == "1.89 s"
    assert seen["all"] == ["ok"] * 250 + ["invalid"]


def test_filtering(seen):
    assert sorted(seen["filtered"]) == ["n24", *(f"n24{digit}" for digit in range(10))]


def test_names_stay_text(seen):
    assert seen["invalid"] == [HOSTILE]
    assert seen["title"].startswith("vkbench: =1+1 </script><img")


def test_it_is_whole_by_itself_and_takes_only_pictures_beside_the_results(seen):
    assert not seen["requests"]
    assert not seen["overflows"]
    assert all(width for _, width in seen["images"])
    assert [width for alt, width in seen["images"] if "name=n0" in alt] == [33]
    assert "2 saved pictures could not be read" in seen["findings"]


def test_it_opens_with_what_failed_and_what_things_cost(seen):
    assert "1 of 251 cases are invalid" in seen["findings"]
    assert "Time relative to n0: from 1.1x for n1" in seen["findings"]


def test_more_runs_than_colours_are_all_in_the_tables(tmp_path):
    assert call("report", *saved(tmp_path, *lab(10, 1)), "-o", tmp_path / "page.html").status == 0
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "figures show the first 8 runs" in page
    assert "<td>GPU 9</td>" in page


def test_a_results_file_is_never_overwritten(tmp_path):
    first, second = saved(tmp_path, run([case()]), run([case()]))
    before = first.read_bytes()
    assert call("report", "-o", first, second).status == 2
    assert first.read_bytes() == before
