from itertools import combinations, pairwise
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from msgspec.structs import replace

import vkbench
from tests.conftest import ROOT
from tests.results.builders import HOSTILE, call, case, formats_run, run, saved
from vkbench.report.plots.canvas import Canvas
from vkbench.report.plots.catalogue import charts
from vkbench.report.plots.data import points_by_suite
from vkbench.report.plots.style import COLOURS, DOTS_PER_INCH, SETTINGS, WIDEST_INCHES
from vkbench.results.schema import AxisInfo, Metric


def catalogue(*runs):
    labels = [each.device.name for each in runs]
    return {chart.name: chart for chart in charts(runs, labels, vkbench.compare(*runs, runs[0]))}


def drawn(chart):
    with matplotlib.rc_context(SETTINGS):
        figure = chart.draw()
        figure.draw_without_rendering()
    return figure


def dots(panel, device):
    lines = [bars.lines[0] for bars in panel.containers]
    return [tuple(xy) for line in lines if line.get_color() == COLOURS[device] for xy in line.get_xydata()]


def test_no_tick_labels_overlap_where_working_sets_are_close():
    sets = (4096, 2_250_000, 3_375_104, 13_500_416, 16_777_216)
    cases = [case(suite="mine", texels=texels, way=way) for texels in sets for way in "abcdefg"]
    for panel in drawn(catalogue(run(cases))["mine-by-texels"]).axes:
        boxes = [label.get_window_extent() for label in panel.get_xticklabels()]
        assert len(boxes) > 1 and not any(left.overlaps(right) for left, right in pairwise(boxes))


def test_every_chart_fits_a_page_with_all_its_text():
    figures = catalogue(*(vkbench.load(ROOT / "results" / f"{name}.json") for name in ("h100", "lavapipe-26")))
    with matplotlib.rc_context(SETTINGS):
        widths = {name: chart.draw().get_figwidth() for name, chart in figures.items()}
    assert max(widths.values()) <= WIDEST_INCHES
    assert widths["scene-cases"] == WIDEST_INCHES
    boxes = [
        label.get_window_extent()
        for label in drawn(figures["scene-cases"]).axes[0].texts
        if label.get_fontstyle() == "normal"
    ]
    assert min(box.x0 for box in boxes) >= 0 and not any(upper.overlaps(lower) for upper, lower in pairwise(boxes))


@pytest.mark.parametrize("later_runs", [1, 4])
def test_the_chart_of_runs_has_every_suite(later_runs):
    suites = [f"suite{index}" for index in range(11)]
    base = run([case(suite=suite) for suite in suites], "Base")
    cases = [case(3 if suite == suites[-1] else 1, suite=suite) for suite in suites[1:]]
    runs = [base, *(run(cases, f"GPU {index}") for index in range(later_runs))]
    labels = [each.device.name for each in runs]
    figures = [drawn(chart) for chart in charts(runs, labels, vkbench.compare(*runs)) if chart.name.startswith("runs")]
    panels = [panel for figure in figures for panel in figure.axes]
    names = {text.get_text() for panel in panels for text in (panel.title, *panel.get_yticklabels(), *panel.texts)}
    assert {*suites, "not compared"} <= names
    assert max(x for panel in panels for line in panel.lines for x in line.get_xdata()) == pytest.approx(3)


def test_every_format_on_devices_a_thousand_times_apart():
    figures = catalogue(formats_run("GPU", 0.01), formats_run("CPU", 10, lacks="ASTC"))
    assert {"formats-quality-bits", "formats-quality-time", "format-support"} <= figures.keys()
    panel = drawn(figures["formats-rate"]).axes[0]
    assert panel.get_xscale() == "log"
    boxes = [label.get_window_extent() for label in panel.texts if label.get_text() != "unsupported"]
    assert len(boxes) == len(dots(panel, 0)) == 68
    assert not any(upper.overlaps(lower) for upper, lower in pairwise(boxes))
    assert len(dots(panel, 1)) == 26
    assert [text.get_text() for text in panel.texts].count("unsupported") == 42


def test_a_time_that_is_not_ok_is_marked_and_a_wrong_one_is_not_drawn():
    statuses = {1: "ok", 4: "invalid", 16: "ineffective"}
    cases = [case(degree, status, "anisotropy", anisotropy=degree) for degree, status in statuses.items()]
    figure = drawn(catalogue(run(cases))["anisotropy-cost"])
    assert dots(figure.axes[0], 0) == [(1, 1e6), (16, 16e6)]
    assert {"invalid: not drawn", "hollow: ineffective"} <= {text.get_text() for text in figure.legends[0].texts}


def test_a_metric_has_the_bar_of_its_declared_interval():
    (point,) = points_by_suite([run([case(metrics={"cost": 2.0, "low": 1.5, "high": 3.0})])])["scene"]
    assert point.read(Metric("cost", interval=("low", "high"))) == (2, 1.5, 3)


def test_the_resolve_paths_share_one_panel():
    cases = [case(2, suite="msaa", samples=4, resolve=resolve) for resolve in ("subpass", "command", "shader")]
    figure = drawn(catalogue(run([case(1, suite="msaa", samples=1, resolve="none"), *cases]))["msaa-samples"])
    assert len(figure.axes) == 1 and len(figure.legends[0].texts) == 3


def test_the_pareto_front_joins_what_nothing_beats():
    points = [(1, 25), (2, 35), (3, 30), (4, 40)]
    made = run([case(ms, metrics={"psnr_db": psnr}, name=ms) for ms, psnr in points])
    panel = drawn(catalogue(made)["scene-quality-time"]).axes[0]
    (front,) = (line for line in panel.lines if line.get_drawstyle() == "steps-post")
    assert front.get_xydata().tolist() == [[1e6, 25], [2e6, 35], [4e6, 40]]


def test_the_same_name_for_another_texture_gets_its_own_row():
    cases = [case(suite="mine", texture="coffee", name=name) for name in "ab"]
    runs = run(cases), run(cases, "Other", sha256="b" * 64)
    for each in runs:
        each.suites["mine"].axes.append(AxisInfo("texture", role="condition", holds="texture"))
    panel = drawn(catalogue(*runs)["mine"]).axes[0]
    assert len({label.get_text() for label in panel.texts}) == 4


def test_angles_are_drawn_in_polar_form():
    probe = case(suite="behaviour", probe="anisotropy-by-angle")
    probe.series = {"angle_deg": [0, 45, 90], "effective_anisotropy": [16, 4, 16]}
    (panel,) = drawn(catalogue(run([probe]))["behaviour-anisotropy-by-angle"]).axes
    assert panel.name == "polar"
    assert panel.lines[0].get_xydata()[1] == pytest.approx([0.7854, 4], abs=1e-4)


def test_each_kind_of_file_with_names_as_text(tmp_path):
    made = run([case(ms, suite="../mine", side=ms) for ms in (1, 2, 4)], HOSTILE)
    made.device.formats.clear()
    written = call("plot", *saved(tmp_path, made), "-o", tmp_path / "out", "--format", "png,SVG", "-f", "pdf")
    assert sorted(written.out.split()) == sorted(map(str, (tmp_path / "out").iterdir()))
    assert (tmp_path / "out/mine-by-side.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "out/mine.pdf").read_bytes().startswith(b"%PDF")
    assert "[red]$\\frac{[/red] $" in "".join(ElementTree.parse(tmp_path / "out/mine.svg").getroot().itertext())


def test_refusals(tmp_path):
    (path,) = saved(tmp_path, run([case()]))
    assert "did you mean png" in call("plot", path, "--format", "pgn").err
    assert call("plot", path, "-o", path).status == 2


def test_one_file_in_another_role_or_from_another_original_is_another_texture():
    runs = [run([case(texture="coffee")]) for _ in range(4)]
    for made, change in zip(runs[2:], ({"role": "normal"}, {"original_sha256": "b" * 64}), strict=True):
        made.textures["coffee"] = replace(made.textures["coffee"], **change)
    names = [point.params["texture"] for point in points_by_suite(runs)["scene"]]
    assert names[0] == names[1] == "coffee" and len(set(names)) == 3


@pytest.mark.parametrize("angle", [0, 90])
@pytest.mark.parametrize("label", ["BC7_SRGB, (jig) $16x$", " 0.5  ms", "é  שלום עולם"])
def test_text_from_kept_outlines_lies_where_matplotlib_draws_it(label, angle):
    def ink(canvas_class):
        with matplotlib.rc_context(SETTINGS):
            figure = Figure((4, 4), dpi=DOTS_PER_INCH)
            figure.text(0.5, 0.5, label, rotation=angle, ha="right", color=COLOURS[0])
            canvas_class(figure).draw()
        return 255.0 - np.asarray(figure.canvas.buffer_rgba())[..., :3]

    ours, theirs = ink(Canvas), ink(FigureCanvasAgg)
    assert ours.sum(axis=(0, 1)) == pytest.approx(theirs.sum(axis=(0, 1)), rel=0.05)
    for axis in (0, 1):
        own_ends, ends = (np.flatnonzero(each[..., 0].any(axis=axis))[[0, -1]] for each in (ours, theirs))
        assert own_ends == pytest.approx(ends, abs=2)


@pytest.mark.parametrize("panels", [1, 7, 12])
def test_no_panel_of_lines_is_cut_off_or_runs_into_another(panels):
    cases = [case(side * 1e-4, suite="mine", side=side, way=f"w{way}") for way in range(panels) for side in (1, 9, 99)]
    figure = drawn(catalogue(run(cases))["mine-by-side"])
    boxes = [Bbox.union([part.get_tightbbox() for part in (each, each.xaxis, each.yaxis)]) for each in figure.axes]
    assert len(boxes) == panels and not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
