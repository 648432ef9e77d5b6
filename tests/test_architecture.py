"""The rules of the layout that `lint-imports` cannot hold. Its own are in pyproject.toml."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module

import grimp
import pytest

import vkbench
from tests.conftest import ROOT
from vkbench import kit
from vkbench.suites.registry import SUITE_NAMES, find_suite

RELEASED_NAMES = {
    "runner.run": "Progress",
    "suites.base": "Suite Workload Outcome Bench Trial Params Metrics",
    "suites.axes": "Axis Sweep one_of number count format_names resolution",
    "suites.checks": "Check within",
    "results.schema": "Metric Time",
    "results.presentation": "Lines Curves Dots Pareto Costs Extremes Cheapest BestPerRate "
    "Flagged Artefacts Statements PictureKey",
    "gpu.device": "Scope Gpu",
    "gpu.meter": "Pass Replica",
    "gpu.commands": "Commands",
    "gpu.pipelines": "compute_pipeline graphics_pipeline Target Bound",
    "gpu.resources": "Buffer Image sampler",
    "gpu.transfer": "upload_buffer upload_texture download",
    "gpu.needs": "Need",
    "gpu.collectors": "PipelineStatistics QueryCollector",
    "texture.formats": "FORMATS",
    "texture.image": "Texture",
    "texture.sampler_state": "SamplerState",
    "errors": "UnsupportedError",
}
"""What the manual of 0.2.0 tells users to import, by module."""
RELEASED_API = """
    Advice Case Comparison DeviceInfo FormatRow Gates InputError Limits NoDeviceError Run VkbenchError __version__
    advise compare counters device devices explain findings formats formats_across history inspect list_cases load
    plan plot run run_cases selftest shader shader_suite write_report"""


def test_only_the_registry_and_the_kits_other_names_stand_beside_the_suites():
    entries = {path.stem for path in (ROOT / "vkbench" / "suites").iterdir()} - {"__pycache__"}
    assert entries == {"__init__", "axes", "base", "checks", "registry", *SUITE_NAMES}


@pytest.mark.parametrize("module", RELEASED_NAMES)
def test_released_names_still_import_and_are_those_of_the_kit(module):
    for name in RELEASED_NAMES[module].split():
        released = getattr(import_module(f"vkbench.{module}"), name)
        assert module == "runner.run" or (name in kit.__all__ and released is getattr(kit, name))


def test_the_released_api_still_imports():
    assert [name for name in RELEASED_API.split() if not hasattr(vkbench, name)] == []


@pytest.mark.parametrize("name", ["blend.py", "box_blur.py"])
def test_an_example_suite_imports_only_the_kit(name):
    tree = ast.parse((ROOT / "examples" / "own_suite" / name).read_text(encoding="utf-8"))
    imported = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imported |= {f"{node.module}.{alias.name}" for alias in node.names}
    inner = {each for each in imported if each.startswith("vkbench.")}
    assert inner and inner <= {f"vkbench.kit.{each}" for each in kit.__all__}


def test_no_circle_runs_through_the_init_file_of_a_package():
    """The linter compares the modules in a package with each other, and never with the package itself."""
    graph = grimp.build_graph("vkbench", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
    assert all(
        each.split(".")[1] in ("cli", "pytest_plugin") for each in graph.find_modules_that_directly_import("vkbench")
    )


def test_results_and_reports_name_no_suite_axis_or_metric():
    suites = [find_suite(name).info() for name in SUITE_NAMES]
    names = {*SUITE_NAMES, *(each.name for suite in suites for each in (*suite.axes, *suite.metrics))}
    # These words mean something else there: what an axis holds, a heading, an acronym, or a field of the advice.
    other_meanings = {
        "format": {"schema.py", "costs.py", "finding.py", "suite_results.py", "format_tables.py"},
        "texture": {
            "schema.py",
            "advice.py",
            "suite_results.py",
            "data.py",
            "dots.py",
            "quality.py",
            "compiler_costs.py",
        },
        "kind": {"presentation.py", "render.py", "history.py"},
        "samples": {"format_tables.py"},
        "technique": {"presentation.py", "summary.py"},
        "stage": {"compiler_tables.py", "compiler_text.py"},
        "scale": {"style.py"},
        "flip": {"words.py"},
        "lod": {"words.py"},
        "msaa": {"words.py"},
        "filter": {"overview.py"},
        "ratio": {"overview.py", "render.py", "comparison_text.py", "history.py", "ci.py"},
        "memory_bytes": {"advice.py"},
        "address": {"tables.py", "series.py"},
    }
    named = [
        f"{path.name}: {node.value}"
        for folder in ("results", "report")
        for path in (ROOT / "vkbench" / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and node.value in names
        if path.name not in other_meanings.get(node.value, ())
    ]
    assert named == []


@pytest.mark.parametrize("arguments", [["--help"], ["devices"], ["formats"], ["run", "--help"]], ids=" ".join)
def test_light_commands_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "vkbench", *arguments]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in loaded and not loaded & {"numpy", "numba", "matplotlib", "glfw"}
