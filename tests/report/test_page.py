"""The report and the plan's page, in Chromium. A missing browser is a failure."""

import io
import os
import shutil

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import vkbench
from tests.conftest import ROOT
from tests.results.builders import HOSTILE, call, case, lab, run, saved
from vkbench.report import layout
from vkbench.report.page.parts import data_table
from vkbench.results.schema import AxisInfo, Crops, Metric

LONG_NAME = "a-long-name-for-a-setting-of-the-suite"
at_both_widths, on_a_phone = (pytest.mark.parametrize("width", widths) for widths in ([1280, 390], [390]))
RED, GREEN = (255, 0, 0), (0, 255, 0)
# For each rectangle that must be seen, whether a point near each of its ends shows the element itself.
IS_UNCOVERED = """(each) => [...each.getClientRects()].every((box) => [box.left + 2, box.right - 2].every(
    (x) => each.contains(document.elementFromPoint(x, box.top + box.height / 2))))"""
MIDDLE_OF_THE_VIEW = """() => {
    const view = document.querySelector(".view"), stage = view.firstChild;
    return [(view.scrollLeft + view.clientWidth / 2) / stage.offsetWidth,
            (view.scrollTop + view.clientHeight / 2) / stage.offsetHeight];
}"""


@pytest.fixture(scope="module")
def window():
    with sync_playwright() as playwright:
        program = os.environ.get("CHROMIUM", "chromium")
        browser = playwright.chromium.launch(executable_path=shutil.which(program) or program, args=["--disable-gpu"])
        window = browser.new_page()
        window.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield window


@pytest.fixture
def width():
    return 1280


@pytest.fixture
def visit(window, width):
    """Opens a page afresh. It must raise no error, and ask for no other file."""
    faults = []

    def requested(request):
        if not request.is_navigation_request():
            faults.append(request.url)

    def failed(error):
        faults.append(error)

    def opened(path):
        window.set_viewport_size({"width": width, "height": 800})
        window.emulate_media(color_scheme="light")
        window.goto(path.as_uri())
        return window

    window.on("pageerror", failed)
    window.on("request", requested)
    yield opened
    window.remove_listener("pageerror", failed)
    window.remove_listener("request", requested)
    assert not faults


def report(folder, *runs):
    """The page, moved away from everything that it was made from."""
    for each in runs:
        each.device.formats.clear()
    assert call("report", *saved(folder, *runs), "-o", folder.parent / "page.html").status == 0
    shutil.rmtree(folder)
    return folder.parent / "page.html"


@pytest.fixture(scope="module")
def one_run(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("page") / "results").mkdir()
    cases = [case(0.01 * 1.05**index, suite="mine", name=f"n{index}", side=index, size="auto") for index in range(250)]
    cases[3] = case(0.01 * 1.05**3, suite="mine", name="a X=vec2(1,b[2])", side=3, size="auto")
    cases.append(case(0.001, "invalid", "mine", name=HOSTILE, side=0, size="auto"))
    cases[-1].reason, cases[-1].metrics = "a long reason " * 20, {f"wide_metric_{index}": 1 for index in range(16)}
    cases[-1].images = {f"frame {name}": "frame.png" for name in ("device", "reference", "mask")}
    cases[1].status = "ineffective"
    cases[0].images = {"frame": "frame.png", "lost": "lost.png", "private": "../private.png", "raw.exr": "raw.exr"}
    made = run(cases, HOSTILE)
    made.suites["mine"] = replace(made.suites["mine"], figures=[])
    made.device.limits["maxPerStageDescriptorInputAttachmentsAndMoreBesides"] = 1048576
    Image.new("RGB", (33, 20)).save(folder / "frame.png")
    Image.new("RGB", (44, 20)).save(folder.parent / "private.png")
    return report(folder, made)


def driver(name, is_new):
    """A run of 11 suites. The new driver fails 75 checks, loses a case, and is slower only in the last suite."""
    cases = [case(suite=f"suite{index}", size=1) for index in range(1, 10)]
    if not is_new:
        cases.append(case(suite="suite1", size=2))
    for index in range(80):
        fails = is_new and index >= 5
        params = {
            "name": LONG_NAME,
            "ratio": 2 ** (index % 5),
            "verdict": index // 5,
            "way": f"{LONG_NAME}-{index % 2}",
        }
        metrics = {f"wide_metric_{each}": 1 for each in range(8)} | {"ratio": 3}
        cases.append(case(1, "invalid" if fails else "ok", "probes", metrics=metrics, **params))
        if fails:
            cases[-1].images = {f"frame {each}": "small.png" for each in ("device", "reference", "mask")}
    cases += [case(size * (3 if is_new else 1), suite="last", metrics={"psnr_db": 30.0}, size=size) for size in (1, 2)]
    for each, picture in zip(cases[-2:], ("red.png", "green.png"), strict=True):
        each.images = {"frame": picture, "truth": "green.png"}
    made = run(cases, name)
    made.suites = {name: replace(info, figures=[]) for name, info in made.suites.items()}
    made.suites["last"] = replace(
        made.suites["last"],
        axes=[AxisInfo("size")],
        metrics=[Metric("psnr_db", "dB", "higher", kind="quality")],
        crops=Crops("frame", {"dot": (0.5, 0.25, 0.01, 0.02), "past the edge": (0.99, -1, 0.1, 0.1)}, "truth"),
    )
    return made


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("page") / "results").mkdir()
    for name, colour in (("red", RED), ("green", GREEN)):
        picture = Image.new("RGB", (1400, 700), colour)
        picture.putpixel((700, 175), (0, 0, 255))
        picture.save(folder / f"{name}.png")
    Image.new("RGB", (8, 8)).save(folder / "small.png")
    return report(folder, driver("Old", is_new=False), driver("New", is_new=True))


@pytest.fixture(scope="module")
def plan_page(tmp_path_factory):
    art, noise = tmp_path_factory.mktemp("art"), np.random.default_rng(0)
    for name, shape in {"tall": (256, 1), "wide": (1, 256), "square": (64, 64), LONG_NAME * 3: (8, 8)}.items():
        Image.fromarray(noise.integers(0, 256, (*shape, 3), np.uint8)).save(art / f"{name}.png")
    vkbench.plan(art, target="desktop", effort="fast", output=art / "plan.html")
    return art / "plan.html"


class Table:
    def __init__(self, page, section):
        self.box = page.locator(f"#{section} .data").first
        self.rows = self.box.locator("tbody tr")

    def button(self, heading):
        return self.box.locator("th").get_by_text(heading, exact=True)

    def column(self, heading):
        index = self.button(heading).evaluate("(button) => button.parentElement.cellIndex")
        return self.rows.locator(f"td:nth-child({index + 1})").all_text_contents()

    def anchors(self):
        return self.rows.evaluate_all("(rows) => rows.map((row) => row.id)")

    def found(self, query):
        self.box.locator("input").fill(query)
        return self.anchors()


def params(anchors, axis):
    return [anchor.partition(f"{axis}=")[2].partition(",")[0] for anchor in anchors]


def pixels(locator):
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("RGB"))


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_sorting_is_by_amount_over_every_row_and_leaves_out_wrong_work(visit, one_run):
    table = Table(visit(one_run), "mine")
    assert table.rows.count() == 200
    table.button("time").click()
    assert table.column("time")[:2] == ["10.0 us", "10.5 us"]
    table.button("time").click()
    assert table.column("time")[0] == "1.89 s"
    table.box.locator(".more").click()
    assert table.column("status") == ["ok"] * 248 + ["ineffective", "ok", "invalid"]


def test_filtering_and_names_that_stay_text(visit, one_run):
    page = visit(one_run)
    table = Table(page, "mine")
    assert params(table.found("n24 -onerror"), "name") == ["n24", *(f"n24{digit}" for digit in range(10))]
    for query in ("side=16", "16", "mine/name=n16,side=16, size=auto"):
        assert params(table.found(query), "name") == ["n16"]
    assert params(table.found("name=a X=vec2(1,b[2]),side=3"), "side") == ["3"]
    assert len(table.found("INVALID")) == 1 and table.column("name")[0].startswith(HOSTILE[:50])
    assert page.title().startswith("vkbench: =1+1 </script><img")


@at_both_widths
def test_it_takes_only_pictures_beside_the_results_and_all_text_is_readable(visit, one_run):
    page = visit(one_run)
    assert "2 saved pictures could not be read" in page.inner_text("#findings")
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    decode = "async (each) => { each.loading = 'eager'; await each.decode(); return each.naturalWidth; }"
    widths = [each.evaluate(decode) for each in page.locator("main img").all()]
    assert widths == [33] * 4 and not overflows(page)
    assert min(page.locator("dd").evaluate_all("(all) => all.map((each) => each.clientWidth)")) > 90
    scroll, width = page.locator("#mine .scroll"), page.viewport_size["width"]
    assert scroll.evaluate("(each) => ((each.scrollLeft = 1e4), each.scrollLeft)") > 0
    names = [each.bounding_box() for each in scroll.locator("tbody tr").first.locator(".name:visible").all()]
    assert abs(names[0]["x"] - scroll.bounding_box()["x"]) <= 1 and names[-1]["x"] + names[-1]["width"] < 0.6 * width
    assert scroll.locator("td:last-child").first.bounding_box()["width"] < 0.62 * width
    page.evaluate("scrollTo(0, 1e5)")
    assert page.locator("nav").bounding_box()["y"] == 0


def test_two_runs_open_with_what_got_worse_linked_to_rows_and_pictures(visit, two_runs):
    page = visit(two_runs)
    assert page.locator("section").first.get_attribute("id") == "worse"
    worse = Table(page, "worse")
    assert worse.column("what") == ["invalid"] * 75 + ["slower"] * 2 + ["missing"]
    assert worse.column("change")[75].startswith("1.00 ms -> 3.00 ms, 3.00 times as long")
    for name, suite, anchor in (("last/size=2", "last", "run-2/last/size=2"), ("suite1/size=2", "suite1", None)):
        worse.rows.get_by_role("link").filter(has_text=name).click()
        expect(Table(page, suite).rows).to_have_id(anchor or name)
        expect(Table(page, suite).rows).to_be_in_viewport()
    worse.rows.nth(75).get_by_role("link", name="frame").click()
    expect(page.locator("figure:target")).to_be_in_viewport()
    expect(page.locator("figure:target")).to_contain_text("New: size=1")


@on_a_phone
def test_failed_checks_are_closed_and_each_row_links_to_its_own(visit, two_runs):
    page = visit(two_runs)
    assert page.locator(".failure").count() == 75 and page.locator("#probes").bounding_box()["height"] < 1000
    table = Table(page, "probes")
    row = table.found("ratio=4 verdict=9 new")
    table.rows.get_by_role("link", name="failed check").click()
    failure = page.locator(".failure[open]")
    expect(failure.locator("img").first).to_be_in_viewport()
    assert "New: ratio=4, verdict=9" in failure.inner_text() and "not allowed" in failure.inner_text()
    assert len({each.bounding_box()["y"] for each in failure.locator("img").all()}) == 1
    table.found("")
    failure.get_by_role("link", name="its row").click()
    expect(table.rows).to_have_id(row[0])


def test_an_axis_keeps_its_name_and_a_pasted_id_finds_its_rows(visit, two_runs):
    page = visit(two_runs)
    table, worse = Table(page, "probes"), Table(page, "worse")
    headings = table.box.locator("th button").all_text_contents()
    assert len(set(headings)) == len(headings) and {"time ratio", "ratio (result)", "verdict (result)"} <= set(headings)
    assert params(table.found("ratio=16"), "ratio") == ["16"] * 32
    identity = f"probes/name={LONG_NAME},ratio=16,verdict=3,way={LONG_NAME}-1"
    assert table.found(identity) == [identity, f"run-2/{identity}"]
    assert (len(worse.found(identity)), len(worse.found("ratio=16"))) == (1, 15)


@on_a_phone
def test_each_setting_sorts_when_they_share_a_column(visit, two_runs):
    page = visit(two_runs)
    table = Table(page, "probes")
    assert table.box.locator("th.name:visible").count() == 1
    for axis in ("ratio", "verdict"):
        table.button(axis).press("Enter")
        page.keyboard.press("Enter")
        values = list(map(int, params(table.anchors(), axis)))
        assert values == sorted(values, reverse=True) and values[0] >= 15


def test_a_link_shows_the_same_rows_when_clicked_reloaded_and_gone_back_to(visit, two_runs):
    page = visit(two_runs)
    table = Table(page, "probes")

    def shows_the_failures():
        expect(table.rows).to_have_count(75)
        expect(table.box.locator("input")).to_be_in_viewport()
        assert all(anchor.startswith("run-2/") for anchor in table.anchors())

    page.locator("#findings .warning a").click()
    shows_the_failures()
    page.reload()
    shows_the_failures()
    page.evaluate("(anchor) => (location.hash = anchor)", table.anchors()[0].removeprefix("run-2/"))
    expect(table.rows).to_have_count(1)
    page.go_back()
    shows_the_failures()
    page.go_back()
    expect(table.rows).to_have_count(160)
    page.go_forward()
    table.box.locator(".all").click()
    page.reload()
    assert table.rows.count() == 160


@at_both_widths
def test_the_focus_is_never_under_a_pinned_part(visit, two_runs):
    page = visit(two_runs)
    table = Table(page, "probes")
    table.rows.get_by_role("link").nth(12).focus()
    for _ in range(12 + table.box.locator("th button").count()):
        page.keyboard.press("Shift+Tab")
        assert page.locator(":focus").evaluate(IS_UNCOVERED), page.inner_text(":focus")


@on_a_phone
def test_the_viewer_names_what_it_shows_and_zooms_where_one_looks(visit, two_runs):
    page = visit(two_runs)
    page.evaluate("location.hash = 'pictures/last/size=1'")
    page.locator("figure:target button").click()
    viewer, names = page.locator("#viewer"), page.locator(".showing p:visible")

    def sides():
        view = pixels(viewer.locator(".view"))
        return [tuple(view[len(view) // 2, round(view.shape[1] * share)]) for share in (0.3, 0.7)]

    assert names.all_text_contents() == ["Showinglast frame: Old: size=1"]
    assert viewer.locator(".save").get_attribute("download") == "last-frame-Old-size=1.png"
    viewer.locator(".second").select_option(label="last frame: New: size=2")
    for _ in range(2):
        viewer.locator(".zoom").click()
    assert page.evaluate(MIDDLE_OF_THE_VIEW) == pytest.approx([0.5, 0.5], abs=0.01)
    assert sides() == [RED, GREEN] and names.locator("b").all_text_contents() == ["Left", "Right"]
    for colour, name in ((GREEN, "New: size=2"), (RED, "Old: size=1")):
        viewer.locator(".flip").click()
        assert sides() == [colour, colour] and names.inner_text().endswith(name)
    view, stage = viewer.locator(".view").bounding_box(), viewer.locator(".stage").bounding_box()
    page.mouse.click(x := view["x"] + view["width"] * 0.9, view["y"] + view["height"] / 2)
    assert page.evaluate(MIDDLE_OF_THE_VIEW) == pytest.approx([(x - stage["x"]) / stage["width"], 0.5], abs=0.01)


@on_a_phone
def test_the_same_crops_stand_side_by_side_at_their_full_size(visit, two_runs):
    crops = visit(two_runs).locator("#last .crops")
    captions = crops.first.locator("figcaption").all_inner_texts()
    assert [each.split("\n")[0] for each in captions] == [
        "truth",
        *(f"{name}: size={size}" for size in (1, 2) for name in ("Old", "New")),
    ]
    assert "3.00 ms, 30.0 dB" in captions[2]
    pictures = crops.first.locator("img")
    assert pictures.nth(0).bounding_box()["y"] == pictures.nth(1).bounding_box()["y"]
    # Only the corner of the region is blue, and a reduced picture would have blended it.
    shown = pixels(pictures.nth(1))
    assert (tuple(shown[5, 5]), tuple(shown[-5, -5])) == ((0, 0, 255), RED)
    assert crops.last.locator("img").first.get_attribute("width") == "140"


@at_both_widths
def test_a_chart_follows_the_theme_and_its_text_can_be_read(visit, two_runs):
    page = visit(two_runs)
    chart = page.locator(".chart")
    assert chart.locator("img").evaluate("(each) => each.clientWidth / each.naturalWidth") > 0.8
    assert np.median(pixels(chart)) > 240
    page.emulate_media(color_scheme="dark")
    assert np.median(pixels(chart)) < 40
    chart.locator("button").press("Enter")
    assert np.median(pixels(page.locator(".view"))) < 40
    page.keyboard.press("Escape")
    page.click("#theme")
    assert np.median(pixels(chart)) > 240


@at_both_widths
def test_the_plan_fits_the_window_and_links_rows_to_pictures(visit, plan_page):
    page = visit(plan_page)
    assert not overflows(page) and page.locator(".chart").evaluate("(each) => each.scrollWidth <= each.clientWidth")
    assert [card.bounding_box()["height"] < 800 for card in page.locator("article").all()] == [True] * 4
    table = Table(page, "textures")
    table.button("memory").click()
    table.rows.get_by_role("link").filter(has_text="tall.png").click()
    card = page.locator("article:target")
    expect(card.locator("h3")).to_have_text("tall.png")
    card.locator("button").nth(1).click()
    assert page.inner_text(".showing").endswith("tall.png: original")
    assert page.locator(".stage").bounding_box()["height"] < 800
    page.click(".close")
    card.get_by_role("link").click()
    expect(table.rows).to_contain_text("tall.png")


def test_the_resolve_has_a_line_for_each_device_and_target_that_names_its_measure(visit, tmp_path):
    runs = [vkbench.load(ROOT / "results" / f"{name}.json") for name in ("h100", "lavapipe-26")]
    for each in runs:
        each.cases = [case for case in each.cases if case.suite == "msaa"]
        each.suites["msaa"] = replace(each.suites["msaa"], figures=[])
    page = visit(report(tmp_path / "results", *runs))
    targets = list(dict.fromkeys(case.params["target"] for case in runs[0].cases))
    lines = page.locator("#findings li").filter(has_text="By frame time")
    assert len(targets) > 1 and lines.count() == 2 * len(targets)
    for index, line in enumerate(lines.all()):
        rows, target = line.locator("a").get_attribute("data-rows").split(), targets[index % len(targets)]
        assert target in line.inner_text() and set(params(rows, "target")) == {target}
        assert {row.startswith("run-2/") for row in rows} == {index >= len(targets)}


def test_the_compilers_statistics_have_the_variants_side_by_side(visit, tmp_path):
    cases = [case(suite="mine", variant=name) for name in ("wide", "narrow")]
    for each, registers in zip(cases, (100, 24), strict=True):
        each.compiler = {"blur.frag, FS": {"Register Count": registers}}
    made = run(cases)
    made.suites["mine"] = replace(made.suites["mine"], figures=[])
    page = visit(report(tmp_path / "results", made))
    table = Table(page, "mine .compiled")
    table.button("registers").click()
    assert (table.column("variant"), table.column("registers")) == (["narrow", "wide"], ["24", "100"])
    assert "narrow saves 76 registers" in page.inner_text(".compiled")


def test_amounts_sort_by_their_units():
    table = data_table(layout.Table(["memory"], [["900 KiB"], ["1.5 MiB"], ["~-3.5 dB"], ["lossless"]], right=[0]))
    assert table.columns[0].amounts == [900 * 2**10, 1.5 * 2**20, -3.5, None]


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
