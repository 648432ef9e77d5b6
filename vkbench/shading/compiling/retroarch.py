"""RetroArch's shaders are GLSL with both stages in one file, whose suffix is .slang too."""

from collections.abc import Iterator

from vkbench.gpu.shader_sources import INCLUDE, SourceFile
from vkbench.shading.compiling.languages import STAGE_PRAGMA, Sources, without_comments


def of_stage(sources: Sources, stage: str) -> Sources:
    """The files with empty lines in place of what `#pragma stage` gives to the other stage."""
    return {real: file._replace(text="\n".join(_lines(file, sources, stage))) for real, file in sources.items()}


def _lines(file: SourceFile, sources: Sources, stage: str) -> Iterator[str]:
    is_kept = True
    for line in without_comments(file.text).split("\n"):
        include = INCLUDE.match(line)
        path = file.included.get(include[1]) if include else None
        # The last stage that an include starts goes on after it.
        started = STAGE_PRAGMA.findall(without_comments(sources[path].text) if path else line)
        yield line if is_kept or stage in started else ""
        if started:
            is_kept = started[-1] == stage
