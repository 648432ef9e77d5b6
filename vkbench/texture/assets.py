"""Finds the pictures in files, folders and glTF models."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from vkbench.errors import InputError
from vkbench.outputs import stamp
from vkbench.texture.roles import Usage

PICTURE_SUFFIXES = set(
    ".png .jpg .jpeg .tga .bmp .gif .webp .avif .tif .tiff .psd .psb .exr .hdr .jp2 .ppm .pgm .qoi "  # noqa: SIM905
    ".ktx .ktx2 .dds .astc .pvr .pkm .basis".split()
)
MODEL_SUFFIXES = (".gltf", ".glb")
# An exported file has its stamp within this many bytes.
STAMPED_BYTES = 1024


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

    @property
    def name(self) -> str:
        return self.part or str(self.path)

    @property
    def stem(self) -> str:
        return (self.relative if self.part else self.path).stem


@dataclass
class Found:
    assets: list[Asset] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)
    """The name of each input that cannot be read, and why."""
    files: list[Path] = field(default_factory=list)
    """Every file that was taken as an input."""
    alternatives: list[Path] = field(default_factory=list)
    """The files that models offer in place of a picture. They are inputs, but not pictures to use."""

    def add_problem(self, name: str | Path, error: InputError | str) -> None:
        self.problems.append((str(name), str(error).removeprefix(f"{name}: ")))


def is_collection(path: Path) -> bool:
    return path.suffix.lower() in MODEL_SUFFIXES or os.path.isdir(path)  # noqa: PTH112 (never raises)


def find_assets(paths: Iterable[Path]) -> Found:
    """The pictures in the inputs, each once. A picture that a model uses has the role that the model gives it."""
    from vkbench.texture.gltf import combined, read_model

    found, assets, roots = Found(), dict[tuple[str, str], Asset](), list(paths)
    for root in roots:
        is_folder = os.path.isdir(root)  # noqa: PTH112 (never raises)
        for path in _files_in(root, found) if is_folder else [root]:
            relative = path.relative_to(root) if is_folder else Path(path.name)
            found.files.append(path)
            is_model = path.suffix.lower() in MODEL_SUFFIXES
            for asset in read_model(path, relative.parent, found) if is_model else [Asset(path, relative=relative)]:
                key = (os.path.realpath(asset.path) if "\0" not in asset.name else "", asset.part)
                known = assets.setdefault(key, asset)
                assets[key] = replace(known, usage=combined(known.usage, asset.usage))
    unused = {(os.path.realpath(path), "") for path in found.alternatives if path not in roots}
    found.assets = [asset for key, asset in assets.items() if asset.usage or key not in unused]
    found.files += found.alternatives
    return found


def _files_in(folder: Path, found: Found) -> list[Path]:
    """The pictures and models below a folder, without hidden files, and without vkbench's exports beside others."""
    files = []
    for parent, folders, names in os.walk(
        folder, onerror=lambda error: found.add_problem(error.filename, error.strerror or "")
    ):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        files += [path for path in paths if path.suffix.lower() in (*PICTURE_SUFFIXES, *MODEL_SUFFIXES)]
    if not files:
        found.add_problem(folder, "it holds no picture and no glTF model")
    return [path for path in files if not _is_exported(path)] or files


def _is_exported(path: Path) -> bool:
    if path.suffix not in (".ktx2", ".dds") or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return stamp("texture").encode() in file.read(STAMPED_BYTES)
