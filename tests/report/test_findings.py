"""Findings say what the tables say."""

import copy
import random
import re
from itertools import permutations

import pytest
from msgspec.structs import replace
from rich.cells import cell_len

import vkbench
from tests.conftest import ROOT
from tests.results.builders import HOSTILE, call, case, run, saved, time_of
from vkbench.kit.declarations import check_declarations
from vkbench.report.findings.summary import findings
from vkbench.report.words import duration
from vkbench.results.presentation import Answer, Artefacts, Budgets, CardFigure, Costs
from vkbench.results.schema import Metric, TextureInfo
from vkbench.suites.registry import SUITE_NAMES, find_suite

H100 = ROOT / "results/h100.json"
# lavapipe 22 never applies anisotropy. Its file is recorded again for each release, so no test may quote a time of it.
LAVAPIPE = ROOT / "results/llvmpipe.json"
RECORDED = [*sorted((ROOT / "results").glob("*.json")), ROOT / "tests/results/schema_1.json"]
PHRASE = re.compile(r"takes (\d+)% (longer|less time)|takes ([\d.,]+) times as long|is ([\d.,]+) times as fast")
DECIBELS = re.compile(r"([\d.]+) dB (more|less)")


def varied(path, seed):
    """A recorded run with some cases left out or failed, and with every time changed."""
    made, noise = vkbench.load(path), random.Random(seed)
    made.cases = [each for each in made.cases if not seed or noise.random() < 0.9**seed]
    for each in (each for each in made.cases if seed and each.time):
        factor = noise.uniform(0.5, 2)
        each.time = time_of([factor * sample for sample in each.time.samples_ns])
        if noise.random() < 0.03:
            each.status, each.reason = "invalid", f"cause {noise.choice('abcdefghijkl')}: 7 pixels"
    return made


def stated_ratio(percent, direction, longer, faster):
    if percent:
        return 1 + int(percent) / (100 if direction == "longer" else -100)
    return float(longer.replace(",", "")) if longer else 1 / float(faster.replace(",", ""))


@pytest.mark.parametrize("seed", [0, 1, 4, 12])
@pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.stem)
def test_every_difference_is_one_between_rows_that_the_finding_cites(path, seed):
    made = varied(path, seed)
    cases, checked = {each.id: each for each in made.cases}, 0
    for finding in findings(made):
        assert "{" not in finding.text
        pairs = list(permutations((cases[row] for row in finding.rows), 2)) if len(finding.rows) < 20 else []
        for stated in PHRASE.findall(finding.text) if pairs else ():
            ratios = [one.time.median_ns / other.time.median_ns for one, other in pairs]
            assert any(ratio == pytest.approx(stated_ratio(*stated), rel=0.05) for ratio in ratios), finding.text
            checked += 1
        for stated, _ in DECIBELS.findall(finding.text):
            names = ["psnr_foliage_db"] if "foliage" in finding.text else ["psnr_db", "psnr_edge_db"]
            gains = [a.metrics[name] - b.metrics[name] for a, b in pairs for name in names if name in a.metrics]
            assert float(stated) in [round(gain, 1) for gain in gains], finding.text
    assert checked or seed == 12


def screen(*arguments):
    lines = call("show", *arguments, "--summary").out.splitlines()
    assert len(lines) <= 40 and max(map(cell_len, lines)) <= 100
    return lines


def topics(lines):
    return [line[:14].strip() for line in lines[2:-1] if line[13:14] == " " and line[:14].strip()]


def test_the_summary_of_a_real_gpu():
    lines = screen(H100)
    assert topics(lines)[:5] == ["Formats", "Anisotropy", "MSAA", "Resolve", "Filtering"]
    said = " ".join(" ".join(lines).split())
    for sentence in (
        "BC7 scores 43.1 dB at 8 bits per texel, and BC1_RGB 35.1 dB at 4.",
        "a frame at 16x takes 47% longer than one at 1x, for 6.0 dB more PSNR. Use 8x,",
        "the shader resolve is the fastest. A frame with subpass takes 4% longer",
        "A flipped sprite misses by design; the device is not at fault.",
    ):
        assert sentence in said
    assert "100%" not in said and "vkbench show" in lines[-1]


def frame_times_without_and_with_anisotropy():
    scene = [each for each in vkbench.load(LAVAPIPE).cases if each.suite == "scene"]
    plain = {"format": "R8G8B8A8_SRGB", "filter": "trilinear", "bias": 0, "samples": 1}
    times = {each.params["anisotropy"]: each.time for each in scene if plain.items() <= each.params.items()}
    return times[1].median_ns, times[16].median_ns


def test_an_ineffective_setting_has_its_cost_stated_and_is_never_advised():
    said = " ".join(each.text for each in vkbench.findings(LAVAPIPE))
    plain, asked = map(duration, frame_times_without_and_with_anisotropy())
    assert f"the time for one frame is {asked} with 16x aniso, against {plain} with 1x aniso." in said
    assert "The device did not apply this as asked." in said and not re.search(r"Use \d+x", said)


def test_many_suites_and_problems_fit_with_a_line_for_each_suite(tmp_path):
    made = vkbench.load(H100)
    for index in range(4):
        made.cases += [case(ms, suite=f"own{index}", way=way) for way, ms in (("a", 1), ("b", 2))]
    for index in range(30):
        made.cases.append(case(status="invalid", suite="scene", n=index))
        made.cases[-1].reason = f"{'x' * index}{HOSTILE if index % 2 else ''} {'y' * 300}"
    made.device = replace(made.device, name=HOSTILE * 3)
    lines = screen(*saved(tmp_path, made))
    assert topics(lines)[0] == "Invalid" and "more problems" in " ".join(lines[-2:])
    assert {"Formats", "Anisotropy", "Resolve", "Atlas", "Mesh LOD", "own0", "own3"} <= set(topics(lines))


def test_a_card_has_the_same_rows_for_every_device_and_names_no_machine(tmp_path):
    made = vkbench.load(H100)
    made.machine, made.host = "secret", {"address": "ssh://secret"}
    cards = [call("show", path, "--card").out for path in (*saved(tmp_path, made), LAVAPIPE)]
    h100, software = (dict(re.findall(r"(?m)^\| (.*) \| (.*) \|$", card)) for card in cards)
    # The H100's run lacks the newest suites, whose rows come last.
    assert list(h100) == list(software)[: len(h100)] and len(cards[1].splitlines()) <= 17 and "secret" not in cards[0]
    assert "NVIDIA 580.178.04" in cards[0] and "software driver" in cards[1]
    assert h100["The scene with 4x MSAA, time over none"] == "4.20x"
    assert h100["The same in ASTC 6x6, time over RGBA8"] == "unsupported"
    plain, asked = frame_times_without_and_with_anisotropy()
    assert software["The scene with 16x anisotropy, time over none"] == f"{asked / plain:.2f}x (ineffective)"


def texts(*cases, type="discrete"):
    return [each.text for each in findings(run(cases, type=type))[1:]]


def resolves(target, **times):
    traffic = {"subpass": 0.5, "command": 4.5, "shader": 4.5}
    made = []
    for resolve, time in times.items():
        made.append(case(suite="msaa", samples=4, target=target, resolve=resolve))
        made[-1].time = time_of([ms * 1e6 for ms in time])
        made[-1].metrics = {"model_tiled_gb_per_s": traffic[resolve]}
    return made


def test_each_target_gets_its_resolve_by_frame_time_and_overlapping_intervals_tie():
    assert texts(
        *resolves("A", shader=[1.62], subpass=[1]),
        *resolves("B", shader=[0.62], subpass=[1]),
        *resolves("C", shader=[12, 14, 26], subpass=[19, 21, 24]),
    ) == [
        "By frame time at 4x in A, the subpass resolve is the fastest. "
        "A frame with shader takes 62% longer than one with subpass. Resolve in the subpass.",
        "By frame time at 4x in B, the shader resolve is the fastest. "
        "A frame with subpass takes 61% longer than one with shader. Use shader on this device.",
        "By frame time at 4x in C, subpass ties with shader. Resolve in the subpass.",
    ]


@pytest.mark.parametrize("type", ["discrete", "cpu"])
@pytest.mark.parametrize("ratio", [1.01, 1.04, 1.08])
def test_findings_advice_and_compare_name_the_same_winner(type, ratio):
    shader, subpass = cases = resolves("A", shader=[1], subpass=[ratio])
    is_tie = ratio < (1.05 if type == "cpu" else 1.02)
    assert (" ties " in texts(*cases, type=type)[0]) == is_tie
    assert vkbench.advise(run(cases, type=type)).best == (subpass if is_tie else shader).id
    later = run([replace(shader, time=subpass.time)], type=type)
    assert vkbench.compare(run([shader], type=type), later).cases[0].verdict == ("same" if is_tie else "slower")


def declaring(rules, *cases):
    made = run(cases)
    made.suites["mine"] = replace(
        made.suites["mine"], findings=rules, metrics=[Metric("score", "dB", "higher", kind="quality")]
    )
    return [each.text for each in findings(made)[1:]]


def test_a_suite_that_declares_nothing_gets_a_sentence():
    cases = [case(ms, suite="mine", way=way) for way, ms in (("a", 3), ("b", 1))]
    assert declaring(None, *cases) == [
        "By the time for one frame, way=b is the fastest (1.00 ms). Next, way=a takes 3.0 times as long as way=b."
    ]
    assert declaring(None, cases[0]) == ["The time for one frame is 3.00 ms."]
    assert declaring([Costs("way")], *cases) == ["The time for one frame is 3.00 ms with way=a; 1.00 ms with way=b."]


def test_a_ratio_that_rounds_to_two_is_a_factor():
    cases = [case(ms, suite="mine", spread=0, way=way) for way, ms in (("a", 1), ("b", 1.997))]
    assert declaring(None, *cases)[0].endswith("way=b takes 2.0 times as long as way=a.")


def test_a_lone_setting_is_not_called_the_best():
    alone = case(3, suite="mine", metrics={"score": 24.5}, way="a")
    assert declaring(None, alone) == ["The time for one frame is 3.00 ms, and the score is 24.5 dB."]


def test_an_answer_compares_only_cases_that_are_otherwise_alike():
    rule = Answer("way", ("B {b vs a} A.", "{if b faster a}Use B.", "C takes {c:time}."), topic="Ways")
    small, large = (
        [case(ms * size, suite="mine", way=way, size=size) for way, ms in (("a", 3), ("b", 1))] for size in (1, 9)
    )
    assert declaring([rule], *small, *large) == ["B is 3.0 times as fast as A. Use B."]
    noisy = case(1.5, suite="mine", spread=0.5, way="b", size=1)
    assert declaring([rule], case(suite="mine", way="a", size=1), noisy) == [
        "B takes anything from 0.75 to 2.25 times as long as A."
    ]
    assert declaring([rule], small[0], *large) == ["B is 3.0 times as fast as A (size=9). Use B."]
    sizeless = case(suite="mine", way="c")
    assert "B is" not in declaring([rule], small[0], large[1], sizeless)[0]
    assert declaring([rule], small[0], large[1]) == ["The time for one frame is 3.00 ms to 9.00 ms."]


def test_each_budget_names_its_best_setting_once():
    rows = (("plain", 1, 25.0), ("good", 1.4, 28.0), ("sliver", 2, 28.05), ("dear", 9, 40.0))
    cases = [case(ms, suite="mine", metrics={"score": score}, way=way) for way, ms, score in rows]
    assert declaring([Budgets()], *cases) == [
        "With way=plain, the score is 25.0 dB in 1.00 ms. The best within 1.5x that time is 28.0 dB (way=good)."
    ]


@pytest.mark.parametrize("name", SUITE_NAMES)
def test_a_built_in_suite_misspells_no_field(name):
    check_declarations(find_suite(name))


@pytest.mark.parametrize(
    ("declared", "complaint"),
    [
        (Answer("filters", ("{base}",)), "unknown axis 'filters'; did you mean filter"),
        (Answer("filter", ("{trilinar vs base}",)), "{trilinar vs base}: unknown filter 'trilinar'; did you mean tri"),
        (Answer("filter", (("{base}", "{base vs fastet}"),)), "did you mean fastest"),
        (Answer("filter", ("{Nearest}",)), "did you mean nearest"),
        (Answer("filter", ("{base:tim}",)), "unknown metric or axis 'tim'"),
        (Answer("filter", ("{base:scale vs last}",)), "unknown metric 'scale'"),
        (Answer("filter", ("{base versus last}",)), "is not a field"),
        (Answer("filter", ("{base faster last}",)), "is not a field"),
        (Answer("filter", ("{if base vs last}",)), "is not a field"),
        (Answer("filter", ("{if base better last}",)), "is not a field"),
        (Answer("filter", ("{base}",), at={"stage": ("compute", "fragmnt")}), "did you mean fragment"),
        (Answer("filter", ("{base}",), per="stages"), "unknown axis 'stages'"),
        (Answer("filter", "{base} is first."), "`sentences` takes a tuple"),
        (CardFigure("Row", "filter", "nearest", over="bilinar"), "did you mean bilinear"),
    ],
)
def test_a_slip_in_an_answer_is_refused_before_the_run(declared, complaint):
    suite = copy.copy(find_suite("filtering"))
    setattr(suite, "findings" if isinstance(declared, Answer) else "card", (declared,))
    with pytest.raises(vkbench.InputError, match=f"^suite filtering: .*{re.escape(complaint)}"):
        vkbench.run(suite, device="no device is needed")


def test_an_artefact_is_given_at_its_worst_and_as_the_techniques_own():
    wrong = {"fixed": (0.005, 51.0), "exact": (0, 0)}
    cases = [
        case(suite="mine", metrics={"seams": share}, way=way, view=view)
        for way, shares in wrong.items()
        for view, share in zip("ab", shares, strict=True)
    ]
    assert declaring([Artefacts("way", ("seams",))], *cases) == [
        "The figure for seams is zero with way=exact, and reaches 51.0 with way=fixed. "
        "That is by design, and no fault of the device."
    ]


def test_many_textures_are_summed_up_among_the_formats_that_ran():
    def scored(texture, format, decibels, status="ok"):
        metrics = {"bits_per_texel": 8, "psnr_db": decibels}
        return case(status=status, suite="formats", metrics=metrics, format=format, texture=texture)

    cases = [
        scored(f"t{n}", name, score + n) for n in range(9) for name, score in (("BC7_SRGB", 40.0), ("BC3_SRGB", 35.0))
    ]
    made = run([*cases, scored("t0", "ASTC_4x4_SRGB", 60.0, "unsupported")])
    made.textures = {f"t{n}": TextureInfo(str(n)) for n in range(9)}
    said = "By PSNR on 9 textures, BC7 is best for 9 at 8 bits per texel (at worst 40.0 dB, on t0)."
    assert findings(made)[1].text == said


def test_a_busy_machine_comes_first_and_each_cause_once_with_every_failed_check():
    cases = [case(status="invalid", suite=suite, n=n) for n, suite in enumerate(("mine", "mine", "yours"))]
    for number, each in enumerate(cases):
        each.reason, each.time = f"frame: {number} pixels", replace(each.time, host_load=0.5)
        each.validation = {"frame": {"passed": False}, f"check {number}": {"passed": number == 1}}
    busy, *wrong = texts(*cases)
    assert "3 of 3 cases were timed" in busy
    assert wrong == [
        "3 cases of mine and yours. In the first, frame: 0 pixels.",
        "Failed checks: frame, check 0, check 2.",
    ]


def test_a_negative_value_is_explained_where_it_stands(tmp_path):
    metrics = {"resolve_ms": -0.2, "resolve_low_ms": -0.3, "resolve_high_ms": 0.1}
    made = run([case(suite="msaa", metrics=metrics, resolution="auto", samples=4)])
    made.suites["msaa"], made.cases[0].sizes = find_suite("msaa").info(), {"width": 480, "height": 270}
    out = call("show", *saved(tmp_path, made)).out
    assert re.search(r"-0.200 +-0.300 to 0.100 +resolve is below zero", out) and "auto (480x270)" in out
