"""A picture among the user's inputs, and all that was found in them."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from vkbench.errors import InputError
from vkbench.texture.roles import Usage
from vkbench.texture.sources.alpha_use import AlphaUse

# This stands for the suffix of a picture inside a model.
EMBEDDED_SUFFIX = ".image"


@dataclass(frozen=True)
class Asset:
    """A picture in a file of its own, or inside a model."""

    path: Path
    """The file that holds the picture's bytes."""
    part: str = ""
    """For a picture inside a model, the model's path, `#` and the picture's name."""
    usage: Usage | None = None
    relative: Path = Path()
    """The picture's place below the input that it was found in."""
    span: tuple[int, int] | None = None
    """For a picture in a model's buffer, its offset and length there."""
    read_part: Callable[[], memoryview] | None = field(default=None, compare=False)
    alpha: AlphaUse | None = None
    """What a material or the user says that alpha is for."""
    as_stored: bool = False
    """Whether an ICC profile and an EXIF orientation are ignored, as glTF requires."""

    @property
    def name(self) -> str:
        return self.part or str(self.path)

    @property
    def stem(self) -> str:
        return (self.relative if self.part else self.path).stem

    @property
    def identity(self) -> tuple[object, ...]:
        """What is the same for one picture, by whichever path it was found."""
        return real_path(self.path), self.part.rpartition("#")[2], self.span


@dataclass(frozen=True)
class Model:
    path: Path
    place: Path
    """Its place below the input that it was found in."""
    images: dict[int, Asset]
    """Its pictures by their indices, without those that are only offered in place of another."""


@dataclass
class Found:
    assets: list[Asset] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)
    """The name of each input that cannot be read, and why."""
    files: list[Path] = field(default_factory=list)
    """Every file that was taken as an input."""
    alternatives: list[Path] = field(default_factory=list)
    """The files that models offer in place of a picture. They are inputs, but not pictures to use."""
    folders: list[Path] = field(default_factory=list)
    """The real paths of the folders that were given, and of those that are linked from them."""
    given_files: set[Path] = field(default_factory=set)
    """The real paths of the files that were given, or that lie in those folders."""
    models: list[Model] = field(default_factory=list)
    unused_globs: list[str] = field(default_factory=list)
    """The globs of files to leave out that matched none."""
    by_identity: dict[tuple[object, ...], list[Asset]] = field(default_factory=dict)

    def assets_of(self, asset: Asset) -> list[Asset]:
        """The picture in each role that the inputs give it."""
        return self.by_identity.get(asset.identity, [asset])

    def was_given(self, path: Path) -> bool:
        real = real_path(path)
        return real in self.given_files or any(map(real.is_relative_to, self.folders))

    def add_problem(self, name: str | Path, error: InputError | str) -> None:
        self.problems.append((str(name), str(error).removeprefix(f"{name}: ")))


def real_path(path: Path) -> Path:
    return path if "\0" in str(path) else Path(os.path.realpath(path))
