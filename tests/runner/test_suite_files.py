from pathlib import Path

import pytest
from PIL import Image

import vkbench
from tests.results.builders import call
from vkbench import list_cases
from vkbench.timing.rules import QUICK_LIMITS

EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))
ONE_CASE = 'suites = "formats"\n[axes]\nformat = "bc7_srgb"\nstage = "compute"\nworking_set = 4096\n'


@pytest.fixture
def write(tmp_path):
    def write(text, name="suite.toml", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples_list_their_cases(example):
    listed = call("run", example, "--list")
    assert listed.status == 0
    assert len(listed.out.splitlines()) > 10


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_as_editors_save_it(write, encoding):
    (case,) = list_cases([write(ONE_CASE.replace("\n", "\r\n"), encoding=encoding)]).cases
    assert case.id == "formats/format=BC7_SRGB,stage=compute,texture=coffee,working_set=4096"


def test_values_may_be_one_string_as_on_the_command_line(write):
    job = list_cases([write(ONE_CASE.replace('"bc7_srgb"', '"bc7_srgb, bc1_rgb_srgb"'))])
    assert [case.params["format"] for case in job.cases] == ["BC7_SRGB", "BC1_RGB_SRGB"]


def test_textures_are_relative_to_the_file(write, tmp_path):
    (tmp_path / "art").mkdir()
    for name, colour in (("wall", "red"), ("bumps", "blue")):
        Image.new("RGB", (16, 16), colour).save(tmp_path / f"art/{name}.png")
    job = list_cases([write('textures = ["art/wall.png", {path = "art/bumps.png", role = "data"}]\n' + ONE_CASE)])
    assert {name: source.role for name, source in job.sources.items()} == {"wall": "colour", "bumps": "data"}


def test_groups_start_from_the_top_level_and_the_command_line_overrides_both(write):
    path = write("""
        quick = true
        effort = "fast"
        timing = {min_samples = 20}
        axes = {stage = "fragment", format = "BC1_RGB_SRGB"}
        [[group]]
        suites = ["formats"]
        axes = {format = "BC7_SRGB"}
        [[group]]
        suites = ["anisotropy", "msaa"]
    """)
    job = list_cases([path], axes={"anisotropy": [8]}, effort="thorough")
    seen = {(each.suite.name, *map(each.params.get, ("format", "stage", "anisotropy"))) for each in job.cases}
    assert seen == {
        ("formats", "BC7_SRGB", "fragment", None),
        ("anisotropy", "BC1_RGB_SRGB", "fragment", 8),
        ("msaa", None, None, None),
    }
    assert (job.settings.quick, job.settings.effort) == (True, "thorough")
    assert (job.settings.limits.min_samples, job.settings.limits.max_seconds) == (20, QUICK_LIMITS.max_seconds)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('suits = ["formats"]', "unknown key 'suits'; did you mean suites"),
        ('suites = ["fromats"]', "did you mean formats"),
        ('suites = "formats"\naxes.formt = "BC7_SRGB"', "unknown axis 'formt'; did you mean format"),
        ('suites = "formats"\naxes.stage = "compte"', "did you mean compute"),
        ('suites = "formats"\naxes.stage = []', "at least one value"),
        ("axes.stage = [[1]]", "axes.stage must be"),
        ("timing.max_secs = 1", "did you mean max_seconds"),
        ('timing.confidence = "tight"', "timing.confidence"),
        ("timing.min_samples = 2", "min_samples must be from 6"),
        ('quick = "yes"', "quick"),
        ('effort = "fats"', "did you mean fast"),
        ('textures = [{pth = "a.png"}]', "did you mean path"),
        ('[[group]]\nsuite = "msaa"', "unknown group key 'suite'; did you mean suites"),
        ('[[group]]\nsuites = "msaa"\naxes.stage = "compute"', "unknown axis 'stage'"),
        ("suites = [", "not valid TOML"),
    ],
)
def test_a_mistake_gets_the_file_the_key_and_near_matches(write, text, cause):
    refused = call("run", write(text), "--list")
    assert (refused.status, len(refused.err.splitlines())) == (2, 1)
    assert "suite.toml" in refused.err
    assert cause in refused.err


def test_files_that_disagree_on_a_setting(write):
    paths = [write(f'effort = "{effort}"\n{ONE_CASE}', f"{effort}.toml") for effort in ("fast", "medium")]
    assert "disagree on effort" in call("run", *paths, "--list").err
    assert call("run", *paths, "--list", "--effort", "fast").status == 0


def test_any_case_id_runs_by_itself():
    for axes in (
        {"format": ["BC2_SRGB"], "anisotropy": [8], "bias": [0.25]},
        {"samples": [1, 2], "resolution": ["99x77"]},
    ):
        cases = list_cases(axes=axes, quick=True).cases
        for wanted in {case.suite.name: case.id for case in cases}.values():
            assert [case.id for case in list_cases(cases=[wanted]).cases] == [wanted]


def test_an_unnamed_suite_that_refuses_a_value_is_skipped():
    axes, kept, skipped = {"scale": 4}, "filtering", "antialiasing"
    suites = vkbench.list_cases(axes=axes, quick=True).suites
    assert kept in suites and skipped not in suites
    with pytest.raises(vkbench.InputError):
        vkbench.list_cases(kept, skipped, axes=axes)
    with pytest.raises(vkbench.InputError):
        vkbench.list_cases(axes=dict.fromkeys(axes, "nonsense"))
