"""Takes out of a bug report what names the user's machine, folders and other work."""

import re
from base64 import b64decode, b64encode
from typing import Any

from msgspec.structs import replace

from vkbench.results.schema import Case, Run
from vkbench.results.suite_results import texture_of
from vkbench.shading.spirv import with_strings_changed

PUBLIC_HOST_FACTS = ("system", "machine", "cores", "python")
# The folders of an absolute path, which may hold spaces, and those of a relative path to a file with a suffix.
FOLDERS = re.compile(
    r"""(?<![\w.)])(?:[A-Za-z]:|~)?[/\\](?:[^\s'":][^'":\n]*[/\\])|(?:[\w.-]+[/\\])+(?=[\w.-]*\w\.[A-Za-z])"""
)


def without_folders(text: str) -> str:
    return FOLDERS.sub("", text)


def public_text(run: Run, text: str) -> str:
    names = [re.escape(str(name)) for name in (run.host.get("address"), run.machine) if name]
    # A machine's name may be an ordinary word, so it is sought only where a message names its source.
    return without_folders(re.sub(rf"(?<!\S)({'|'.join(names)}):", "the host:", text) if names else text)


def public_shader(code: bytes) -> bytes:
    """SPIR-V without the paths that a compiler puts into its debug information."""
    return with_strings_changed(code, lambda text: text if "\n" in text else without_folders(text))


def public_part(run: Run, case: Case) -> Run:
    """A run of this case alone, which says of the machine only what kind it is."""

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each if key == "specification" else cleaned(each) for key, each in value.items()}
        return public_text(run, value) if isinstance(value, str) else value

    suites = {name: info for name, info in run.suites.items() if name == case.suite}
    textures = {
        name: replace(texture, notes=list(map(cleaned, texture.notes)), role_reason="")
        for name, texture in run.textures.items()
        if texture is texture_of(run, case) or f"picture in {name}" in case.inputs
    }
    # The conclusion and the baseline name the other variants of a shader.
    conclusions = [info.conclusion for info in suites.values()]
    alone = replace(
        case,
        reason=cleaned(case.reason),
        validation=cleaned(case.validation),
        metrics={name: value for name, value in case.metrics.items() if name not in conclusions},
        state=_public_state(case.state),
        assembly={},
        replay="",
    )
    return replace(
        run,
        machine="",
        host={name: value for name, value in run.host.items() if name in PUBLIC_HOST_FACTS},
        suites={name: replace(info, baseline={}) for name, info in suites.items()},
        textures=textures,
        cases=[alone],
    )


def _public_state(state: dict[str, Any]) -> dict[str, Any]:
    shaders = {name: dict(facts) for name, facts in state.get("shaders", {}).items()}
    for facts in (facts for facts in shaders.values() if "spirv_base64" in facts):
        facts["spirv_base64"] = b64encode(public_shader(b64decode(facts["spirv_base64"]))).decode()
    return state | {"shaders": shaders} if shaders else state
