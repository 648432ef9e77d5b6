"""Imports point one way, and heavy or optional libraries stay where they belong."""

import ast
import subprocess
import sys

import pytest

from tests.conftest import ROOT

# Each part may import those on later lines, and not its neighbours.
LAYERS = [
    {"__main__"},
    {"cli", "pytest_plugin"},
    {"__init__"},
    {"api"},
    {"report", "viewer", "runner"},
    {"suites"},
    {"gpu", "reference", "timing", "results"},
    {"format_support"},
    {"texture"},
    {"cache", "jit"},
    {"errors", "device_info", "version"},
]
DEPTH = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}
NEVER = {"report": {"suites", "gpu", "reference"}}
ONLY_IN = {"vulkan": {"gpu"}, "glfw": {"viewer"}, "matplotlib": {"report"}, "typer": {"cli", "report"}}


def imports():
    for path in sorted((ROOT / "vkbench").rglob("*.py")):
        part = path.relative_to(ROOT / "vkbench").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, part, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                yield from ((path, part, f"{node.module}.{alias.name}") for alias in node.names)


def is_allowed(part, name):
    library, _, rest = name.partition(".")
    if library != "vkbench":
        return part in ONLY_IN.get(library, {part})
    target = rest.partition(".")[0]
    target = target if target in DEPTH else "__init__"
    return target == part or (DEPTH[target] > DEPTH[part] and target not in NEVER.get(part, ()))


def test_imports_point_one_way():
    assert [f"{path}: {name}" for path, part, name in imports() if not is_allowed(part, name)] == []


@pytest.mark.parametrize("arguments", [["--help"], ["devices"], ["formats"], ["run", "--help"]], ids=" ".join)
def test_light_commands_import_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "vkbench", *arguments]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in loaded and not loaded & {"numpy", "numba", "matplotlib", "glfw"}
