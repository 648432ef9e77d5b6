"""Turns one case of a results file into a folder that a driver team can read and replay without vkbench."""

import logging
from base64 import b64decode
from collections.abc import Mapping
from functools import cache
from hashlib import sha256
from pathlib import Path

from vkbench.bug_report.folder import PAGE, write_folder
from vkbench.bug_report.page import page
from vkbench.bug_report.privacy import public_part, public_text
from vkbench.bug_report.replaying import Replay, replay_of
from vkbench.errors import InputError
from vkbench.gpu.pipelines import SHADERS, SPIRV
from vkbench.gpu.shader_sources import with_includes
from vkbench.gpu.transport.addresses import Address
from vkbench.results.files import encode, saved_file, slug
from vkbench.results.schema import FAILING, Case, Run
from vkbench.results.sources import matching_ids
from vkbench.runner.replays import NoReplayError, needs_users_files

log = logging.getLogger("vkbench")


def one_case(run: Run, glob: str) -> Case:
    """The case with this id, or the only one that matches, or the only failed one that does."""
    wanted = matching_ids([case.id for case in run.cases], [glob])
    matches = [case for case in run.cases if case.id in wanted]
    failed = [case for case in matches if case.status in (*FAILING, "ineffective")]
    if not failed:
        raise InputError(f"{matches[0].id} is {matches[0].status}, so there is no failure to explain")
    if len(failed) > 1:
        raise InputError(f"{len(failed)} failed cases match {glob!r}; name one, such as {failed[0].id}")
    return failed[0]


def write_bug_report(
    run: Run,
    case: Case,
    results_file: Path | None,
    folder: Path,
    force: bool,
    device: str | int | None,
    address: Address | None,
) -> Path:
    saved = {
        name: path
        for name, cited in case.images.items()
        if results_file and (path := saved_file(results_file.parent, cited))
    }
    public = public_part(run, case)
    (alone,) = public.cases
    alone.images = {name: f"pictures/{slug(name)}.png" for name in saved}
    replay: Replay | str
    try:
        replay = replay_of(run, case, results_file, device, address)
        used, remark = _shaders_in(replay, alone), replay.doubt and f"replay.py may not show the fault: {replay.doubt}"
        if needs_users_files(run, case):
            remark = "the report holds whichever of your textures, buffers and shaders the failed checks used"
    except NoReplayError as error:
        replay, used = public_text(run, str(error)), alone.state.get("shaders", {})
        remark = f"the report has no replay.py: {error}"
    shaders = {name: _shader_files(name, facts) for name, facts in used.items()}
    files = {
        PAGE: "\n".join(page(public, alone, replay, shaders, len(case.images))).encode(errors="replace"),
        "results.json": encode(public),
        **{alone.images[name]: path.read_bytes() for name, path in saved.items()},
        **{path: data for each in shaders.values() for path, data in each.items()},
        **(replay.files if isinstance(replay, Replay) else {}),
    }
    write_folder(folder, files, filter(None, [results_file, *saved.values()]), force)
    if remark:
        log.warning(remark)
    return folder / PAGE


def _shaders_in(replay: Replay, case: Case) -> dict[str, dict[str, str]]:
    """The shaders of the replayed work, as a case's `state` lists them."""
    own = {name: facts for name, facts in case.state.get("shaders", {}).items() if "spirv_base64" in facts}
    known = _built_in_shaders() | own
    return {name: facts for name, facts in known.items() if facts["sha256"] in replay.work["shaders"]}


@cache
def _built_in_shaders() -> dict[str, dict[str, str]]:
    return {
        path.relative_to(SPIRV).with_suffix("").as_posix(): {"sha256": sha256(path.read_bytes()).hexdigest()}
        for path in sorted(SPIRV.rglob("*.spv"))
    }


def _shader_files(name: str, facts: Mapping[str, str]) -> dict[str, bytes]:
    """A shader's SPIR-V and its source with every include. A built-in one must be the one that the case ran."""
    if "spirv_base64" in facts:
        files = {f"{slug(name)}.spv": b64decode(facts["spirv_base64"]), f"{slug(name)}.txt": facts["source"].encode()}
        return {f"shaders/{path}": data for path, data in files.items() if data}
    binary = saved_file(SPIRV, f"{name}.spv")
    if not binary or sha256(binary.read_bytes()).hexdigest() != facts.get("sha256"):
        return {}
    stem, *_variant, stage = name.split(".")
    sources = with_includes(SHADERS / f"{stem}.{stage}").items()
    files = {f"{name}.spv": binary.read_bytes()} | {
        path.relative_to(SHADERS.resolve()).as_posix(): file.text.encode() for path, file in sources
    }
    return {f"shaders/{path}": data for path, data in files.items()}
