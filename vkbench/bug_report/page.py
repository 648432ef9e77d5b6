"""The text of a bug report."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from vkbench.bug_report.replaying import Replay
from vkbench.outputs import stamp
from vkbench.replay.recording import LISTING
from vkbench.replay.script import FOLDER, SCRIPT
from vkbench.report.layout import markdown_text
from vkbench.report.tables import MEANINGS
from vkbench.report.words import printable
from vkbench.results.schema import Case, Run
from vkbench.results.suite_results import declaration
from vkbench.runner.replays import own_textures
from vkbench.suites.registry import SUITE_NAMES

LIMITS = (
    "subTexelPrecisionBits",
    "mipmapPrecisionBits",
    "subPixelPrecisionBits",
    "maxSamplerAnisotropy",
    "timestampPeriod",
)
NOT_RECORDED = "This results file does not hold it. vkbench's command above records it."
MOST_PUSH_CONSTANTS = 8

Shaders = Mapping[str, Mapping[str, bytes]]
"""The files of each shader, by their paths in the report."""


def command_for(run: Run, case: Case) -> list[str]:
    """The command that runs the case again. Capitals stand for the user's own files."""
    start = ["run", case.suite] if case.suite in SUITE_NAMES else ["shader", "SHADER_FILES"]
    options = ["--case", case.id, "--device", run.device.name]
    if run.settings.get("quick"):
        options.append("--quick")
    if run.settings.get("effort", "medium") != "medium":
        options += ["--effort", str(run.settings["effort"])]
    for name in own_textures(run, case):
        options += ["--texture", f"PATH_OF_{name}", "--role", run.textures[name].role]
    return ["vkbench", *start, *options, "--save-images"]


def _facts(pairs: Mapping[str, Any]) -> list[str]:
    return [
        f"- {markdown_text(name)}: {markdown_text(value)}" for name, value in pairs.items() if value not in ("", None)
    ]


def _code(text: str, language: str) -> list[str]:
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", text))])
    return [fence + language, text, fence, ""]


def page(run: Run, case: Case, replay: Replay | str, shaders: Shaders, saved_pictures: int) -> Iterator[str]:
    """The lines of the report. `replay` is the reason if there is none."""
    device = run.device
    yield from (f"<!-- {stamp('bug report')} -->", f"# {markdown_text(device.name)}: {markdown_text(case.reason)}", "")
    yield f"vkbench draws with Vulkan and checks the output against a CPU reference. The case {markdown_text(case.id)}"
    yield from (f"is `{case.status}`. {MEANINGS[case.status]}", "", "## To reproduce", "")
    yield from _replaying(replay)
    if case.suite in SUITE_NAMES or declaration(run, case).inputs_sha256:
        yield from _code(printable(shlex.join(command_for(run, case))), "sh")
    else:
        yield from _code(f"vkbench.run(YOUR_SUITE, cases={case.id!r}, device={device.name!r})", "python")
    if case.suite not in SUITE_NAMES or own_textures(run, case):
        yield from ("Any word in capitals stands for your own files and their options.", "")
    if case.inputs:
        yield from ("The shader was given these inputs:", "", *_facts(case.inputs), "")
    yield from ("## Device", "")
    yield from _facts(
        {"name": device.name, "driver": device.driver, "version": device.driver_version_text}
        | {"Vulkan": device.api_version, "vendor and device id": f"{device.vendor_id:#06x}, {device.device_id:#06x}"}
        | {name: device.limits.get(name) for name in LIMITS}
        | run.host
        | {"vkbench": run.vkbench, "run started": run.started}
    )
    yield from (
        "",
        "[results.json](results.json) holds all its limits, features and extensions.",
        "",
        "## Failed checks",
        "",
    )
    for name in case.failed_checks:
        seen = {key: value for key, value in case.validation[name].items() if key != "passed"}
        yield from (f"### {markdown_text(name)}", "", *_facts({"failure": seen.get("failure", case.reason)} | seen), "")
    if not case.failed_checks:
        yield from (f"No check of the output failed. The reason is: {markdown_text(case.reason)}", "")
    if passed := [name for name in case.validation if name not in case.failed_checks]:
        yield from (f"These checks passed: {markdown_text(', '.join(passed))}.", "")
    yield from ("## Pictures", "")
    for name, path in case.images.items():
        yield from (markdown_text(name), "", f"![{markdown_text(name)}]({path})", "")
    if case.images:
        yield from ("A mask is white where the device is outside the allowed range. Magenta is a NaN.", "")
    if saved_pictures > len(case.images):
        yield from ("Some pictures were not found beside the results file. The command above saves them again.", "")
    elif not case.images:
        yield from ("The case saved no picture.", "")
    yield from _state(run, case, replay, shaders)


def _replaying(replay: Replay | str) -> Iterator[str]:
    if isinstance(replay, str):
        yield from (f"This report has no script to replay it: {markdown_text(replay)}.", "")
        return
    yield f"[{SCRIPT}]({SCRIPT}) needs only Python 3.8 and a Vulkan driver. It exits with 1 while the fault is there,"
    yield from ("with 0 once it is gone, and with 2 if it could not tell.", "", *_code(f"python3 {SCRIPT}", "sh"))
    if replay.other_device:
        yield f"It was recorded on {markdown_text(replay.other_device)}."
        yield from ("That is not the device and driver of the run, which the rest of this report describes.", "")
    if replay.output:
        yield from (
            f"On {'that' if replay.other_device else 'the'} device, it printed:",
            "",
            *_code(replay.output, "text"),
        )
    if replay.doubt:
        yield from (f"It may not show the fault: {markdown_text(replay.doubt)}.", "")
    if replay.unjudged:
        yield from (f"Only vkbench can judge these checks: {markdown_text(', '.join(replay.unjudged))}.", "")
    yield f"[{LISTING}]({FOLDER}/{LISTING}) lists every call that it makes, and names the files that hold the texels."
    yield from ("", "With vkbench, this runs the whole case:", "")


def _state(run: Run, case: Case, replay: Replay | str, shaders: Shaders) -> Iterator[str]:
    state = replay.work if isinstance(replay, Replay) else case.state
    if isinstance(replay, Replay):
        yield from ("## The work that failed", "")
    elif state:
        yield from ("## The timed work", "", "A probe has the same samplers, with textures and shaders of its own.", "")
    else:
        yield from ("## State and shaders", "", NOT_RECORDED, "")
    for part in ("samplers", "images", "pipelines"):
        if state.get(part):
            yield from (f"### {part.capitalize()}", "")
        for name, fields in state.get(part, {}).items():
            yield from (
                markdown_text(name),
                "",
                *_code(msgspec.json.format(msgspec.json.encode(fields)).decode(), "json"),
            )
    if pushed := state.get("push constants"):
        which = f"the first {MOST_PUSH_CONSTANTS} of {len(pushed)}" if len(pushed) > MOST_PUSH_CONSTANTS else "all"
        yield from ("### Push constants", "", f"These are {which}, as bytes in the order of memory.", "")
        yield from _code("\n".join(pushed[:MOST_PUSH_CONSTANTS]), "text")
    if shaders:
        yield from ("### Shaders", "")
    for name, files in shaders.items():
        links = ", ".join(f"[{markdown_text(path.removeprefix('shaders/'))}]({path})" for path in files)
        yield f"- {markdown_text(name)}: {links or f'this vkbench has another shader than {run.vkbench} had'}"
    yield ""
