"""What the viewer is asked to show, and the values that its keys step through."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vkbench.errors import InputError, choose
from vkbench.kit.axes import Axis
from vkbench.kit.suite import Params, Suite
from vkbench.results.schema import Value
from vkbench.suites.registry import find_suite
from vkbench.texture.formats import FORMATS
from vkbench.texture.sources.source import Source, builtin_for, builtin_source

TECHNIQUE_AXES = ("technique", "scale")


def suite_for(axes: Collection[str]) -> Suite:
    """The suite that the viewer shows when the user gives these axes."""
    return find_suite("antialiasing" if any(axis.lower() in TECHNIQUE_AXES for axis in axes) else "scene")


def _axes_of(suite: Suite) -> dict[str, Axis]:
    # The window sets the frame's size, and shows only an 8-bit target.
    return {axis.name: axis for axis in suite.axes if axis.name not in ("resolution", "target")}


@dataclass(frozen=True)
class ViewRequest:
    formats: Sequence[Value]
    """The formats that the suite would take for this texture."""
    effort: str
    given: Mapping[str, Sequence[Value]]
    """The values that the user gave for each axis: the first is the left side's, and the second the right's."""
    source: Source | None = None
    texture: Path | None = None
    role: str | None = None
    device: str | None = None
    size: tuple[int, int] | None = None
    frames: int | None = None
    screenshot: Path | None = None

    @cached_property
    def suite(self) -> Suite:
        return suite_for(self.given).with_values(self.given)

    @property
    def shows_techniques(self) -> bool:
        return "technique" in _axes_of(self.suite)

    def source_for(self, format: str) -> Source:
        return self.source or builtin_source(builtin_for(FORMATS[format]))

    def values(self, axis: str) -> list[Value]:
        usual = self.formats if axis == "format" else _axes_of(self.suite)[axis].default
        values = list(dict.fromkeys([*usual, *self.given.get(axis, ())]))
        return values if isinstance(values[0], str) else sorted(values)

    @property
    def starts_split(self) -> bool:
        return any(len(values) > 1 for values in self.given.values())

    @property
    def first_formats(self) -> list[Value]:
        """The formats to start with where none is given, best first."""
        native = (
            [self.source.native.format.name] if self.source and self.source.native and not self.shows_techniques else []
        )
        return [*native, *self.formats]

    def start(self, side: int, format: Value) -> Params:
        params = {name: axis.default[0] for name, axis in _axes_of(self.suite).items()} | {"format": format}
        return params | {axis: values[min(side, len(values) - 1)] for axis, values in self.given.items()}

    def steps(self, params: Params, axis: str, backwards: bool) -> Iterator[Params]:
        """The params with each other value of the axis, starting from the next one and wrapping round."""
        values = self.values(axis)[:: -1 if backwards else 1]
        current = values.index(params[axis])
        return (params | {axis: value} for value in values[current + 1 :] + values[:current])


def parse_axes(words: Mapping[str, Sequence[str]]) -> dict[str, list[Value]]:
    if "resolution" in words:
        raise InputError("the resolution is the window's: give --size")
    axes = _axes_of(suite_for(words))
    chosen = {choose("axis", name, axes): values for name, values in words.items()}
    given = {name: axes[name].values(values) for name, values in chosen.items()}
    if "none" in given.get("resolve", ()):
        # A side with one sample keeps a resolve path, for when it gets more samples.
        given["resolve"] = [value for value in given["resolve"] if value != "none"]
        if not given["resolve"] and given.get("samples", [1]) != [1]:
            raise InputError("resolve=none goes with samples=1: more samples need a resolve")
    return {axis: values for axis, values in given.items() if values}
