"""What a user can ask of a run. The Python API takes these keys as keywords, and the command line fills them in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from vkbench.outputs import PathLike
from vkbench.results.gates import Gates
from vkbench.results.schema import Value
from vkbench.results.sources import RunOrPath
from vkbench.timing.rules import Limits


class _BaseOption(TypedDict, total=False):
    against: RunOrPath | None
    """A base run to compare with. It also gives `quick`, `effort` and `exact_scores`, where nothing else does."""


class CaseOptions(_BaseOption, total=False):
    """The options that choose the cases and how they are measured. They override a suite file."""

    axes: Mapping[str, Value | Iterable[Value]] | None
    """Values that replace an axis's defaults."""
    cases: str | Sequence[str]
    """Globs of the ids of the only cases to run."""
    textures: PathLike | Sequence[PathLike]
    """Your textures, as files, folders, or glTF and GLB models."""
    source: PathLike | None
    """The original of a compressed texture, to score against."""
    role: str | None
    """What the textures hold: `colour`, `normal`, `data` or `hdr`. By default it is inferred."""
    effort: str | None
    """The encoders' effort: `fast`, `medium` or `thorough`."""
    quick: bool
    """Whether to use smaller frames, shorter timing and fewer values."""
    limits: Limits | None
    """The limits on timing."""
    save_images: bool
    """Whether to keep frames, maps and assembly beside the results file."""
    counters: str | Sequence[str]
    """Names or globs of the hardware counters to record."""
    exact_scores: bool
    """Whether a quick run encodes a large texture whole to score it."""


class RunOptions(_BaseOption, total=False):
    """The options that say where the cases run, where the results go and which gates they must pass."""

    device: str | int | None
    """An index or part of a name. By default it is the fastest kind. `run_cases` also takes `all`."""
    host: str | Sequence[str] | None
    """The machine that has the device, as `ssh://NAME` or `adb://SERIAL`. `run_cases` also takes several."""
    machine: str | None
    """The name to record in place of the host name."""
    output: PathLike | None
    """The results file, or a folder to make one in."""
    resume: bool
    """Whether to run only the cases that the results file lacks."""
    force: bool
    """Whether `output` may replace a file that is not a results file."""
    gates: Gates | None
    """The gates to pass when compared with `against`. Cases that leave them in doubt are measured again."""
    time_limit: float | None
    """The most seconds to spend on measuring again. By default it is twice the run's time, and at least 30."""


class Request(CaseOptions, RunOptions):
    """Every option of a run. Each may be left out."""


class ShaderInputs(TypedDict, total=False):
    """What your shader variants are given."""

    bind: Mapping[str, Any] | None
    """A texture or a buffer's content, by its name in the shader."""
    set: Mapping[str, Any] | PathLike | Sequence[Mapping[str, Any] | PathLike] | None
    """The values of uniforms, inputs and specialization constants by name, or TOML or JSON files of them."""
    defines: Mapping[str, Any] | None
    """Macros. Each combination of their values is a variant."""
    reference: PathLike | Callable[..., Any] | None
    """A function that computes the right output, or a Python file that defines one."""
    groups: int | str | Sequence[int] | None
    """A compute shader's work groups. By default there is a thread for each pixel."""
    include: PathLike | Sequence[PathLike] | None
    """Folders in which `#include` searches."""


class ShaderRequest(ShaderInputs, Request):
    """Every option of a run of your shader variants."""
