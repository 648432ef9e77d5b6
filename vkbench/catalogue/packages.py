"""Debian 13's packages: which of them a bundle needs, and unpacking one."""

import lzma
import re
import tarfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from vkbench.catalogue.mirror import MirrorError, RemoteFile

STABLE, BACKPORTS = "trixie", "trixie-backports"
# A .deb file is an `ar` archive, in which the header of each member gives its name and size.
AR_MAGIC_BYTES, AR_HEADER_BYTES, AR_SIZE = 8, 60, slice(48, 58)


class Bundle(NamedTuple):
    """Packages that are unpacked into one folder, with all that they depend on, down to the C library."""

    folder: str
    architecture: str
    packages: tuple[str, ...]
    suites: tuple[str, ...] = (STABLE, BACKPORTS)
    """A package comes from the last suite that has it."""
    only: str = ""
    """If given, no file is unpacked whose path does not end in this."""


class Package(NamedTuple):
    file: RemoteFile
    unpacked_bytes: int


def read_index(path: Path) -> dict[str, str]:
    """The paragraph of each package in a Packages.xz file."""
    paragraphs = lzma.decompress(path.read_bytes()).decode().split("\n\n")
    return {each[: each.index("\n")].removeprefix("Package: "): each for each in paragraphs if each.strip()}


def with_dependencies(names: Iterable[str], index: Mapping[str, str]) -> list[Package]:
    found: dict[str, Package] = {}
    waiting = list(names)
    while waiting:
        relation = waiting.pop()
        choices = re.findall(r"(?:^|\|)\s*([\w.+-]+)", relation)
        if any(choice in found for choice in choices):
            continue
        name = next((choice for choice in choices if choice in index), None)
        if not name:
            raise MirrorError(f"the mirror has no package {relation.strip()}")
        fields = dict(re.findall(r"(?m)^([\w-]+): (.*)$", index[name]))
        file = RemoteFile(fields["Filename"], int(fields["Size"]), fields["SHA256"])
        found[name] = Package(file, 1024 * int(fields.get("Installed-Size", 0)))
        waiting += [each for key in ("Pre-Depends", "Depends") for each in fields.get(key, "").split(",") if each]
    return list(found.values())


def unpack(archive: Path, folder: Path, only: str) -> None:
    with archive.open("rb") as file:
        file.seek(AR_MAGIC_BYTES)
        while not (header := file.read(AR_HEADER_BYTES)).startswith(b"data.tar"):
            size = int(header[AR_SIZE])
            file.seek(size + size % 2, 1)
        with tarfile.open(fileobj=file, mode="r|*") as files:
            # The `data` filter, which is the default from Python 3.14, refuses the absolute links that packages hold.
            files.extraction_filter = getattr(tarfile, "tar_filter", None)
            for member in files:
                if member.name.endswith(only):
                    files.extract(member, folder)
