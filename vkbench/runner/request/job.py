"""Turns a choice of suites, axes and textures into a list of cases. The list does not depend on the device."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from pathlib import Path

from vkbench.errors import ON_COMMAND_LINE, InputError, choose
from vkbench.kit.declarations import check_declarations
from vkbench.kit.suite import Params, Suite, Values
from vkbench.names import UniqueNames
from vkbench.results.schema import Value
from vkbench.results.sources import matching_ids
from vkbench.suites.registry import SUITE_NAMES, find_suite
from vkbench.texture.formats import FORMATS
from vkbench.texture.roles import GIVEN
from vkbench.texture.sources.assets import Asset
from vkbench.texture.sources.search import find_assets, is_collection
from vkbench.texture.sources.source import BUILTINS, Source, builtin_for, builtin_source, load_source, released
from vkbench.texture.textures import Textures
from vkbench.timing.rules import Limits

MOST_CASES = 100_000
# Past this many texels, textures are dropped from memory once they are described, and read again when they are used.
MOST_HELD_TEXELS = 2**23

# A suite's default formats are for colour. A texture of another role gets these: (default, quick).
FORMATS_BY_ROLE = {
    "normal": (
        ("R8G8_UNORM", "R8G8B8A8_UNORM", "BC5_UNORM", "BC7_UNORM", "EAC_R11G11_UNORM", "ASTC_4x4_UNORM",
         "ASTC_5x5_UNORM"),
        ("R8G8B8A8_UNORM", "BC5_UNORM", "EAC_R11G11_UNORM", "ASTC_5x5_UNORM"),
    ),
    "data": (
        ("R8G8B8A8_UNORM", "R16G16B16A16_SFLOAT", "BC1_RGB_UNORM", "BC4_UNORM", "BC7_UNORM", "ETC2_R8G8B8_UNORM",
         "EAC_R11_UNORM", "ASTC_4x4_UNORM", "ASTC_6x6_UNORM", "ASTC_8x8_UNORM"),
        ("R8G8B8A8_UNORM", "BC1_RGB_UNORM", "BC7_UNORM", "ETC2_R8G8B8_UNORM", "ASTC_6x6_UNORM"),
    ),
    "hdr": (
        ("R16G16B16A16_SFLOAT", "B10G11R11_UFLOAT_PACK32", "E5B9G9R9_UFLOAT_PACK32", "BC6H_UFLOAT", "ASTC_4x4_SFLOAT",
         "ASTC_6x6_SFLOAT"),
        ("R16G16B16A16_SFLOAT", "B10G11R11_UFLOAT_PACK32", "BC6H_UFLOAT", "ASTC_6x6_SFLOAT"),
    ),
}  # fmt: skip


@dataclass(frozen=True)
class Settings:
    quick: bool = False
    effort: str = "medium"
    limits: Limits = field(default_factory=Limits)
    save_images: bool = False
    counters: Sequence[str] = ()
    """Names or globs of the hardware counters to record."""
    exact_scores: bool = False


@dataclass(frozen=True)
class TextureFile:
    path: Path
    role: str | None = None
    original: Path | None = None


@dataclass(frozen=True)
class Selection:
    """Suites that share axis values and textures. No suite means all; no texture means the built-in ones."""

    suites: Sequence[str | Suite] = ()
    axes: Mapping[str, Sequence[Value]] = field(default_factory=dict)
    textures: Sequence[TextureFile] = ()


@dataclass(frozen=True)
class ListedCase:
    id: str
    suite: Suite
    params: Params

    @cached_property
    def group(self) -> Hashable:
        key = self.suite.group(self.params)
        return None if key is None else (self.suite.name, key)


@dataclass(frozen=True)
class Job:
    cases: list[ListedCase]
    sources: dict[str, Source]
    settings: Settings
    skipped: Sequence[str] = ()
    """A line for each picture of a folder or a model that cannot be read, and each suite that refused a value."""
    input_files: Sequence[Path] = ()
    """The files that the run is made from, which no output may replace."""
    machine: str = ""
    """The name that the user gave the machine, if any."""

    @property
    def suites(self) -> dict[str, Suite]:
        return {case.suite.name: case.suite for case in self.cases}

    @property
    def notes(self) -> list[str]:
        """What was chosen for the user, or left out."""
        return [note for suite in self.suites.values() for note in suite.notes] + [
            f"skipped {line}" for line in self.skipped
        ]

    @property
    def texture_notes(self) -> list[str]:
        """Why each picture has the role that was inferred for it, and what was changed or found wrong in its file."""
        lines = []
        for picture in self.sources.values():
            if picture.usage.reason != GIVEN:
                lines.append(f"{picture.name}: its role is {picture.role}, because {picture.usage.reason}")
            lines += [f"{picture.name}: {note}" for note in picture.notes]
        return lines

    def textures(self, progress: Callable[[float], None]) -> Textures:
        return Textures(
            self.sources, self.settings.effort, progress, self.settings.quick and not self.settings.exact_scores
        )

    def with_their_groups(self, ids: Collection[str]) -> list[ListedCase]:
        """The cases with these ids, and the others of their groups, without which they cannot be compared."""
        groups = {case.group for case in self.cases if case.id in ids} - {None}
        return [case for case in self.cases if case.id in ids or case.group in groups]


def resolve_suites(suites: Sequence[str | Suite]) -> list[Suite]:
    return [find_suite(suite) if isinstance(suite, str) else suite for suite in suites or SUITE_NAMES]


def axis_names(suites: Sequence[Suite]) -> list[str]:
    names = [axis.name for suite in suites for axis in suite.info().axes]
    return list(dict.fromkeys(names))


def make_job(selections: Sequence[Selection], settings: Settings, case_globs: Sequence[str] = ()) -> Job:
    sources = _Sources()
    cases: dict[str, ListedCase] = {}
    for selection in selections:
        suites = resolve_suites(selection.suites)
        for suite in suites:
            check_declarations(suite)
        given = {choose("axis", name, axis_names(suites)): words for name, words in selection.axes.items()}
        if selection.textures and not any(suite.textured for suite in suites):
            raise InputError(f"{', '.join(suite.name for suite in suites)}: no use for a texture file")
        # Every word is parsed before any texture is read, so that a slip is reported at once.
        taking, refusals = _suites_taking(given, suites, settings.quick)
        untaken = given.keys() - set(axis_names([suite for suite, _ in taking]))
        if refusals and (selection.suites or untaken):
            raise next(iter(refusals.values()))
        sources.skipped += [f"the suite {name}: {error}" for name, error in refusals.items()]
        suites, values = [suite.with_values(each) for suite, each in taking], [each for _, each in taking]
        names = [sources.add_builtin(str(name)) for name in given.get("texture", ())]
        names += sources.add_files(selection.textures)
        for suite, suite_values in zip(suites, values, strict=True):
            # A cube map, an array or a volume goes to a 2D suite only if that suite was asked for by name.
            takes_all = selection.suites or suite.takes_any_shape or not suite.textured
            own = [name for name in names if takes_all or sources.by_name[name].shape == "2d"]
            if names and not own:
                continue
            for params in _expand(suite, suite_values, frozenset(given), own, sources, settings.quick):
                identity = suite.case_id(params)
                cases.setdefault(identity, ListedCase(identity, suite, dict(sorted(params.items()))))
    chosen = _matching(list(cases.values()), case_globs)
    used = {case.params.get("texture") for case in chosen if case.suite.textured}
    pictures = {name: source for name, source in sources.by_name.items() if name in used}
    for suite in dict.fromkeys(case.suite for case in chosen):
        if taken := pictures.keys() & suite.sources.keys():
            raise InputError(f"two of the run's textures are named {min(taken)}; run {suite.name} by itself")
        pictures |= suite.sources
    files = [file for suite in dict.fromkeys(case.suite for case in cases.values()) for file in suite.input_files]
    return Job(chosen, pictures, settings, sources.skipped, [*sources.files, *files])


def _suites_taking(
    given: Mapping[str, Sequence[Value]], suites: Sequence[Suite], quick: bool
) -> tuple[list[tuple[Suite, dict[str, list[Value]]]], dict[str, InputError]]:
    """Each suite that takes the given values, with all its axes' values, and the error of each that does not."""
    taking, refusals = [], {}
    for suite in suites:
        try:
            taking.append((suite, _axis_values(suite, given, quick)))
        except InputError as error:
            refusals[suite.name] = error
    return taking, refusals


def _axis_values(suite: Suite, given: Mapping[str, Sequence[Value]], quick: bool) -> dict[str, list[Value]]:
    values = {
        axis.name: axis.values(given[axis.name]) if axis.name in given else axis.defaults(quick) for axis in suite.axes
    }
    total = prod(map(len, values.values()))
    if total > MOST_CASES:
        raise InputError(f"these axes give {suite.name} {total} cases; the limit is {MOST_CASES}")
    return values


class _Sources:
    """A job's source pictures. Different pictures get different names, even if their files share one."""

    def __init__(self) -> None:
        self.by_name: dict[str, Source] = {}
        self.skipped: list[str] = []
        self.files: list[Path] = []
        self._names = UniqueNames()
        self._held_texels = 0

    def add_builtin(self, name: str) -> str:
        return self._add(builtin_source(choose("built-in texture", name, BUILTINS)))

    def add_files(self, files: Sequence[TextureFile]) -> list[str]:
        """Add the files, and the pictures of the folders and models among them, which may have some that are bad."""
        names, found = [], find_assets(file.path for file in files if is_collection(file.path))
        self.files += [*found.files, *(path for file in files for path in (file.path, file.original) if path)]
        for file in files:
            if not is_collection(file.path):
                names += [self._add_asset(asset, file) for asset in found.assets_of(Asset(file.path))]
                continue
            if file.original:
                raise InputError(f"{file.path}: a folder or a model cannot have one original")
            own, count = find_assets([file.path]), len(names)
            for asset in [each for one in own.assets for each in found.assets_of(one)]:
                try:
                    names.append(self._add_asset(asset, file))
                except InputError as error:
                    own.add_problem(asset.name, error)
            lines = [f"{name}: {cause}" for name, cause in own.problems]
            if len(names) == count:
                raise InputError(lines[0])
            self.skipped += lines
        return list(dict.fromkeys(names))

    def _add_asset(self, asset: Asset, file: TextureFile) -> str:
        load = partial(load_source, asset, file.role, file.original)
        source = load()
        name = self._add(source)
        self._held_texels += source.width * source.height
        if self._held_texels > max(MOST_HELD_TEXELS, source.width * source.height):
            self.by_name[name] = released(self.by_name[name], load)
        return name

    def _add(self, source: Source) -> str:
        hashed = f"{source.name}-{source.sha256[:8]}"
        name = self._names.claim((source.sha256, source.role), source.name, hashed, f"{hashed}-{source.role}")
        self.by_name.setdefault(name, source if name == source.name else replace(source, name=name))
        return name


def _expand(
    suite: Suite,
    values: dict[str, list[Value]],
    given: frozenset[str],
    names: list[str],
    sources: _Sources,
    quick: bool,
) -> Iterator[Params]:
    if not suite.textured:
        yield from suite.cases(values, given)
        return
    for name in names or [""]:
        chosen: Values = values
        if name:
            formats = _formats_for(sources.by_name[name], values["format"], "format" in given, quick)
            chosen = suite.values_for(sources.by_name[name], values | {"format": formats}, given)
        for params in suite.cases(chosen, given):
            format = FORMATS.get(params["format"])  # A depth format holds no picture.
            yield params | ({"texture": name or sources.add_builtin(builtin_for(format))} if format else {})


def _formats_for(source: Source, formats: list[Value], given: bool, quick: bool) -> list[Value]:
    if not given and source.role in FORMATS_BY_ROLE:
        default_formats, quick_formats = FORMATS_BY_ROLE[source.role]
        suited = quick_formats if quick else default_formats
        formats = list(suited[: len(formats)])
    elif not given:
        formats = [name for name in formats if builtin_for(FORMATS[str(name)]) == builtin_for(FORMATS["BC7_SRGB"])]
    if source.native_format and (source.native_format.compressed or not given):
        formats = [*formats, source.native_format.name]
    return list(dict.fromkeys(formats))


def _matching(cases: list[ListedCase], globs: Sequence[str]) -> list[ListedCase]:
    if not globs:
        return cases
    hint = f"; {'--list' if ON_COMMAND_LINE.get() else 'list_cases()'} shows the cases that these suites and axes give"
    wanted = matching_ids([case.id for case in cases], globs, hint)
    return [case for case in cases if case.id in wanted]
