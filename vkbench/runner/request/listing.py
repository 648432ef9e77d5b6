"""Turns what a user asks for, on the command line, in a suite file or in Python, into a job."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from vkbench.errors import InputError, argument, choose
from vkbench.kit.suite import Suite
from vkbench.outputs import PathLike
from vkbench.patterns import split_list
from vkbench.results.schema import Run, Value
from vkbench.results.sources import open_runs
from vkbench.runner.request.arguments import flat, plain
from vkbench.runner.request.job import Job, Selection, Settings, TextureFile, make_job, resolve_suites
from vkbench.runner.request.request import CaseOptions, ShaderInputs
from vkbench.runner.request.suite_file import TIMING_TYPES, SuiteFile, read_suite_file, shader_suite, share
from vkbench.texture.formats import EFFORTS
from vkbench.texture.sources.source import BUILTINS
from vkbench.timing.rules import QUICK_LIMITS, Limits


def job_for(suites: Sequence[PathLike | Suite], request: CaseOptions) -> Job:
    """The job that runs `suites`: names, suite files or suites. The request overrides what the files say."""
    pictures, cases = _texture_files(request), flat(request.get("cases", ()))
    axes = {name: flat(words) for name, words in (request.get("axes") or {}).items()}
    named: list[str | Suite] = []
    files: list[SuiteFile] = []
    for suite in suites:
        if isinstance(suite, Suite) or (isinstance(suite, str) and not _is_suite_file(suite)):
            named.append(suite)
        else:
            files.append(read_suite_file(Path(suite)))
    selections = [Selection(named)] if named or not files else []
    selections += [selection for file in files for selection in file.selections]
    selections = share(selections, Selection((), axes, pictures), replacing=True)
    selections += [exact for glob in cases for exact in _spelled_by(glob, selections)]
    job = make_job(selections, _settings(request, files), cases)
    return replace(job, input_files=[*job.input_files, *(file.path for file in files)])


def suite_of_shaders(files: Sequence[PathLike], inputs: ShaderInputs) -> PathLike | Suite:
    """The suite that the shader files make, or else the suite file that was given in their place."""
    from vkbench.shading.effect_file import is_effect_file

    if not any(_is_suite_file(file) and not is_effect_file(Path(file)) for file in files):
        return shader_suite(files, inputs)
    if len(files) > 1 or any(inputs.get(name) for name in ShaderInputs.__annotations__):
        raise InputError("a suite file names its own shaders and their inputs, so give it alone")
    return files[0]


def _is_suite_file(path: PathLike) -> bool:
    return os.fspath(path).lower().endswith(".toml")


def _texture_files(request: CaseOptions) -> list[TextureFile]:
    textures, source, role = flat(request.get("textures", ())), request.get("source"), request.get("role")
    if (source or role) and not textures:
        raise InputError(
            f"{argument('source' if source else 'role')} describes {argument('textures')}, and none was given"
        )
    return [TextureFile(Path(path), role, Path(source) if source else None) for path in textures]


def _settings(request: CaseOptions, files: Sequence[SuiteFile]) -> Settings:
    """The request's settings, over those of the files, over those of the base run."""
    asked: dict[str, Any] = {name: True for name in ("quick", "save_images", "exact_scores") if request.get(name)}
    if effort := request.get("effort"):
        asked["effort"] = choose("effort", effort, EFFORTS)
    if counters := flat(request.get("counters", ())):
        asked["counters"] = counters
    chosen = _settings_of(files, asked)
    if (against := request.get("against")) is not None:
        (base,), _ = open_runs([against])
        chosen = _settings_like(base) | chosen
    timing = {name: chosen.pop(name) for name in TIMING_TYPES if name in chosen}
    if limits := request.get("limits"):
        timing = {name: plain(value) for name, value in asdict(limits).items()}
    return Settings(limits=replace(QUICK_LIMITS if chosen.get("quick") else Limits(), **timing), **chosen)


def _settings_of(files: Sequence[SuiteFile], overrides: dict[str, Any]) -> dict[str, Any]:
    """The files' settings, with the overrides. A run has one set of settings, so its files must agree."""
    setters: dict[str, SuiteFile] = {}
    for file in files:
        for name in file.settings.keys() - overrides.keys():
            first = setters.setdefault(name, file)
            if first.settings[name] != file.settings[name]:
                raise InputError(f"{first.path} and {file.path} disagree on {name}; run them apart")
    return {name: file.settings[name] for name, file in setters.items()} | overrides


def _settings_like(base: Run) -> dict[str, Any]:
    """The settings that decide what work a case does, and how it is scored."""
    settings: dict[str, Any] = {name: bool(base.settings.get(name)) for name in ("quick", "exact_scores")}
    return settings | ({"effort": base.settings["effort"]} if base.settings.get("effort") in EFFORTS else {})


def _spelled_by(case: str, selections: Sequence[Selection]) -> Iterator[Selection]:
    """The selections that a whole case id spells out, so that any case of a results file can be run again alone."""
    name, _, pairs = case.partition("/")
    words = dict(pair.partition("=")[::2] for pair in split_list(pairs))
    like_globs = [(axis, word) for axis, word in words.items() if set(axis + word) & set("*?[")]
    for selection in selections:
        for suite in resolve_suites(selection.suites):
            if suite.name.lower() != name.lower():
                continue
            axes: dict[str, Sequence[Value]] = {}
            for axis in suite.axes:
                # A suite may give a case a value that cannot be asked for, as resolve=none.
                with suppress(InputError, KeyError):
                    axes[axis.name] = axis.values([words[axis.name]])
            if any(axes.get(axis) != [word] for axis, word in like_globs):
                continue
            if suite.textured and not selection.textures and words.get("texture") in BUILTINS:
                axes["texture"] = [words["texture"]]
            yield Selection([suite], axes, selection.textures if suite.textured else ())
