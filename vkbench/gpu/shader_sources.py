"""Reads a shader's source file with the files that it includes."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vkbench.errors import file_errors

INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\0\n]+)[">]', re.MULTILINE)


class SourceFile(NamedTuple):
    path: Path
    """The path by which the file was reached."""
    text: str
    included: dict[str, Path]
    """The real path of each include that was found, by its name in the text."""


def with_includes(path: Path, include_folders: Sequence[Path] = ()) -> dict[Path, SourceFile]:
    """The file, and then those that it includes, by their real paths.

    An include is sought as glslang seeks it: beside each file of the chain that led to it, then in the
    include folders, and in the current folder.
    """
    files: dict[Path, SourceFile] = {}
    waiting = [(path, [*include_folders, Path()])] if path.is_file() else []
    while waiting:
        file, outer_folders = waiting.pop()
        if file.resolve() in files:
            continue
        with file_errors(str(file)):
            text = file.read_text(json.detect_encoding(file.read_bytes()), "replace")
        source = files[file.resolve()] = SourceFile(file, text, {})
        folders = [file.parent, *outer_folders]
        for name in INCLUDE.findall(source.text):
            places = (folder / name.replace("\\", "/") for folder in folders)
            if found := next(filter(os.path.isfile, places), None):
                source.included[name] = found.resolve()
                waiting.append((found, folders))
    return files


def whole_source(files: dict[Path, SourceFile]) -> str:
    return "\n".join(f"// {file.path.name}\n{file.text}" for file in files.values())
