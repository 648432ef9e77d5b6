import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import vkbench
from tests.results.builders import call, case, run, saved
from vkbench.report.plots.catalogue import charts
from vkbench.results.budget import parse_size
from vkbench.results.comparison import compare_runs
from vkbench.results.schema import Metric, TextureInfo

MIB = 2**20


def setting(name, ms, psnr, mib, **others):
    return case(ms, metrics={"psnr_db": float(psnr), "memory_bytes": mib * MIB}, name=name, **others)


SETTINGS = [
    setting("fast", 1, 25, 4),
    setting("small", 3, 31, 1),
    setting("good", 2, 35, 4),
    setting("beaten", 4, 34, 5),
    setting("fine", 8, 42, 16),
    setting("cheat", 0.1, 60, 0.5, status="ineffective"),
]


def names(ids):
    return [identity.removeprefix("scene/name=") for identity in ids]


@pytest.mark.parametrize(
    ("budget", "best"),
    [
        ((), "fast"),
        (("--min-psnr", 30), "good"),
        (("--min-psnr", 35), "good"),
        (("--min-psnr", 36), "fine"),
        (("--max-memory", "2MiB"), "small"),
        (("--max-memory", "8MiB"), "good"),
        (("--max-ms", 1.5), "fast"),
        (("--max-ms", 5), "good"),
        (("--max-ms", 16), "fine"),
        (("--min-psnr", 30, "--max-ms", 16), "good"),
        (("--min-psnr", 30, "--max-ms", 2), "good"),
    ],
)
def test_the_cheapest_above_a_floor_and_the_finest_under_a_ceiling(tmp_path, budget, best):
    advice = json.loads(call("advise", *saved(tmp_path, run(SETTINGS)), *budget, "--json").out)
    assert names([advice["best"]]) == [best]
    assert names(advice["front"]) == ["fast", "good", "small", "fine"]


def test_overlapping_times_are_settled_by_quality(tmp_path):
    tied = run([setting("first", 1, 30, 4, spread=0.05), setting("better", 1.04, 33, 4, spread=0.05)])
    advice = vkbench.advise(tied)
    assert names([advice.best]) == names(advice.front) == ["better"]
    assert "ties with that of 1 other setting" in call("advise", *saved(tmp_path, tied)).out


def test_where_nothing_meets_the_budget_the_nearest_is_shown(tmp_path):
    assert vkbench.advise(run(SETTINGS), min_psnr=36, max_ms=2).best is None
    said = call("advise", *saved(tmp_path, run(SETTINGS)), "--min-psnr", 36, "--max-ms", 2)
    assert said.status == 0
    assert "The nearest is name=good (2.00 ms, 4.00 MiB, PSNR 35.0 dB); it is 1.00 dB short." in said.out


def test_several_devices_share_a_setting_that_meets_the_budget_on_all():
    phone = run([setting("fast", 5, 25, 4), setting("small", 9, 31, 1), case(None, "unsupported", name="good")])
    assert names([vkbench.advise(run(SETTINGS), phone, min_psnr=30).best]) == ["small"]
    assert vkbench.advise(run(SETTINGS), phone, min_psnr=30, max_ms=8).best is None


def test_each_resolution_gets_its_own_advice_and_other_suites_do_not_compete():
    cases = [
        setting(name, ms * scale, psnr, 4, resolution=resolution)
        for resolution, scale in (("720p", 1), ("4k", 9))
        for name, ms, psnr in (("fast", 1, 25), ("good", 2, 35))
    ]
    advice = vkbench.advise(run([case(0.001, suite="formats", metrics={"psnr_db": 50}), *cases]), min_psnr=30)
    assert names(choice.best for choice in advice.by_conditions) == ["good,resolution=720p", "good,resolution=4k"]
    assert names([vkbench.advise(run(cases), cases="*=4K").best]) == ["fast,resolution=4k"]


@given(st.lists(st.tuples(*[st.integers(1, 6)] * 3), min_size=1, max_size=25, unique=True))
def test_the_front_is_what_nothing_dominates(costs):
    advice = vkbench.advise(run([setting(str(cost), cost[0], 50 - cost[1], cost[2]) for cost in costs]))
    beaten = {b for a in costs for b in costs if a != b and all(x <= y for x, y in zip(a, b, strict=True))}
    assert set(names(advice.front)) == set(map(str, set(costs) - beaten))


@pytest.mark.parametrize(
    ("text", "size"), [("1024", 1024), ("8MiB", 8 * MIB), ("8m", 8 * MIB), ("1.5 MB", 1_500_000), ("2e3B", 2000)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--max-memory", "lots"), "a size such as"),
        (("--max-ms", "-1"), "0 or more"),
        (("--min-psnr", "30"), "has no PSNR"),
        (("--max-memory", "1MB"), "records no memory"),
        (("--max-shimmer", "5"), "has no shimmer"),
        (("--max-angle", "2"), "has no angular error"),
        (("--suite", "mssa"), "did you mean msaa"),
        (("--case", "x*"), "no case matches"),
    ],
)
def test_refusals(tmp_path, arguments, cause):
    refused = call("advise", *saved(tmp_path, run([case(suite="msaa")])), *arguments)
    assert refused.status == 2
    assert cause in refused.err


def formats_for(role, channels, *rows):
    made = run(
        [case(ms, suite="formats", metrics=metrics, format=name, texture="coffee") for name, ms, metrics in rows]
    )
    made.textures = {"coffee": TextureInfo("a" * 64, role=role, channels=channels)}
    return made


@pytest.mark.parametrize(
    ("role", "channels", "lacking"),
    [("colour", 4, "BC1_RGB_SRGB"), ("data", 3, "BC4_UNORM"), ("normal", 3, "BC5_UNORM"), ("colour", None, "R8_UNORM")],
)
def test_a_format_that_lacks_a_channel_is_never_recommended_or_drawn(role, channels, lacking):
    rows = [
        (name, ms, {"psnr_db": psnr, "angular_error_deg": 100 / psnr})
        for name, ms, psnr in ((lacking, 1, 120.0), ("BC7_SRGB", 2, 43.0), ("R8G8B8A8_SRGB", 3, 60.0))
    ]
    made = formats_for(role, channels, *rows)
    advice = vkbench.advise(made)
    assert advice.front == [each.id for each in made.cases[1:]] and advice.best == made.cases[1].id
    assert "which the picture uses" in advice.not_recommended[made.cases[0].id]
    (chart,) = (each for each in charts([made], ["GPU"], compare_runs([made], ["GPU"])) if "quality" in each.name)
    assert [text.get_text() for text in chart.draw().axes[0].texts if "_" in text.get_text()] in (
        ["BC7_SRGB", "R8G8B8A8_SRGB"],
        ["R8G8B8A8_SRGB", "BC7_SRGB"],
    )


def test_normal_maps_are_ranked_by_angle():
    made = formats_for(
        "normal",
        2,
        ("BC5_UNORM", 1, {"psnr_db": 45.0, "angular_error_deg": 3.09}),
        ("BC7_UNORM", 1, {"psnr_db": 40.0, "angular_error_deg": 1.43}),
    )
    assert vkbench.advise(made).front == [vkbench.advise(made, max_ms=2).best] == [made.cases[1].id]
    assert vkbench.advise(made, max_angle=1).nearest == made.cases[1].id
    assert vkbench.advise(made, min_psnr=42).best == made.cases[0].id


@pytest.mark.parametrize("spreads", [(0.01, 0.6), (0.9, 0.01), (0.6, 0.6)])
def test_a_wide_interval_does_not_win_a_tie(spreads):
    lean, noisy = setting("lean", 26.5, 30, 7.7, spread=spreads[0]), setting("noisy", 42.9, 31, 15, spread=spreads[1])
    assert vkbench.advise(run([lean, noisy])).best == lean.id


def test_noise_does_not_let_a_slower_setting_win_on_quality():
    plain, fine = setting("plain", 13, 25, 4, spread=0.6), setting("fine", 30, 29, 4, spread=0.6)
    assert vkbench.advise(run([fine, plain])).best == plain.id


@pytest.mark.parametrize("budget", [{}, {"max_ms": 5}, {"min_psnr": 20}])
@pytest.mark.parametrize(("suite", "baseline"), [("scene", "subpass"), ("msaa", "command")])
def test_a_sliver_of_quality_wins_nothing(budget, suite, baseline):
    """A tie goes to less traffic, or to the baseline in a file that records no traffic."""
    cases = [
        case(ms, suite=suite, metrics={"psnr_db": psnr}, resolve=resolve)
        for resolve, ms, psnr in (("shader", 0.99, 30.00008), (baseline, 1, 30.0))
    ]
    made = run(cases)
    if suite == "msaa":
        made.suites[suite].metrics.append(Metric("psnr_db", "dB", "higher", kind="quality"))
        for each, traffic in zip(cases, (4.5, 0.5), strict=True):
            each.metrics["model_tiled_gb_per_s"] = traffic
    assert vkbench.advise(made, **budget).best == cases[1].id


def test_above_a_floor_a_tie_goes_to_less_memory():
    assert names([vkbench.advise(run([setting("raw", 1, 120, 4), setting("packed", 1, 43, 1)]), min_psnr=40).best]) == [
        "packed"
    ]


def test_a_shimmer_limit_stops_a_negative_bias_from_winning(tmp_path):
    made = run(
        [
            case(metrics={"psnr_db": psnr, "shimmer": shimmer}, bias=bias)
            for bias, psnr, shimmer in ((0, 26.0, 7.0), (-1, 28.0, 9.0))
        ]
    )
    assert vkbench.advise(made, max_ms=5).best == "scene/bias=-1"
    assert "In motion it shimmers 29% more than bias=0" in call("advise", *saved(tmp_path, made), "--max-ms", 5).out
    assert vkbench.advise(made, max_ms=5, max_shimmer=8).best == "scene/bias=0"
    assert "shimmers 1.00 levels too much" in " ".join(
        call("advise", *saved(tmp_path, made), "--max-shimmer", 6).out.split()
    )


@given(
    st.lists(
        st.tuples(st.floats(1, 1.3), st.integers(30, 34), st.integers(1, 4), st.floats(0, 0.5)), min_size=1, max_size=12
    ),
    st.fixed_dictionaries({}, optional={"min_psnr": st.integers(30, 35), "max_ms": st.floats(0.9, 1.3)}),
)
def test_whatever_is_named_is_on_the_front(costs, budget):
    made = run([setting(str(index), *cost[:3], spread=cost[3]) for index, cost in enumerate(costs)])
    (choice,) = vkbench.advise(made, **budget).by_conditions
    assert {choice.best, choice.cheapest, choice.finest, choice.nearest} - {None} <= set(choice.front)
    assert (choice.best is None) != (choice.nearest is None)


def test_conditions_do_not_compete_and_undefined_results_are_not_recommended():
    filters = [case(ms, suite="filtering", filter="nearest", scale=scale) for ms, scale in ((1, 0.5), (2, 4))]
    branches = [
        case(ms, suite="gradients", metrics={"psnr_db": 40.0}, technique=technique)
        for ms, technique in ((1, "branch-implicit"), (2, "branch-gradients"))
    ]
    made = run([*filters, *branches])
    assert [choice.best for choice in vkbench.advise(made, suite="filtering").by_conditions] == [
        each.id for each in filters
    ]
    advice = vkbench.advise(made, suite="gradients")
    assert advice.front == [advice.best] == [branches[1].id]
    assert "undefined" in advice.not_recommended[branches[0].id]


def test_several_time_limits_give_presets_on_the_front(tmp_path):
    cases = [
        case(ms, metrics={"psnr_db": score}, n=ms) for ms, score in ((3, 30.0), (3.5, 32.0), (7, 35.0), (12, 34.0))
    ]
    files = saved(tmp_path, run(cases))
    advice = vkbench.advise(files, max_ms=[16, 4, 8], min_psnr=25)
    assert [(each.name, each.best) for each in advice.presets] == [
        ("Low", "scene/n=3.5"),
        ("Medium", "scene/n=7"),
        ("High", "scene/n=7"),
    ]
    out = call("advise", *files, "--max-ms", "2,8,16", "-o", tmp_path / "front.svg").out
    assert "Low (at most 2 ms): Nothing meets the budget" in out and "High (at most 16 ms): the same as Medium" in out
    assert "Medium, High: n=7" in (tmp_path / "front.svg").read_text() and "35.0  Medium, High" in out
    assert call("advise", *files, "--max-ms", "4,x").status == 2
