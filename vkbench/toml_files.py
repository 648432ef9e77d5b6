"""Reads users' TOML files, and names the file and the key in any error."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from vkbench.errors import InputError, file_errors, unknown

# This limit is far more than anyone types, and keeps a wrong file from being parsed at length.
LARGEST_FILE_BYTES = 2**20

Keys = TypeVar("Keys", bound=msgspec.Struct)


@contextmanager
def toml_file(path: Path, kind: str) -> Iterator[dict[str, Any]]:
    """The file's top table. An InputError in the block gains the file's name."""
    with file_errors(str(path)), path.open("rb") as stream:
        data = stream.read(LARGEST_FILE_BYTES + 1)
    try:
        if len(data) > LARGEST_FILE_BYTES:
            raise InputError(f"{kind} may hold at most {LARGEST_FILE_BYTES >> 20} MiB")
        # Notepad and PowerShell put a byte order mark first, and may write UTF-16.
        yield tomllib.loads(data.decode(json.detect_encoding(data)))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def convert_table(table: dict[str, Any], keys: type[Keys], kind: str) -> Keys:
    for key in table:
        if key not in keys.__struct_encode_fields__:
            raise unknown(kind, key, keys.__struct_encode_fields__)
    try:
        return msgspec.convert(table, keys)
    except msgspec.ValidationError as error:
        raise InputError(str(error).replace("`$.", "`").replace("`object`", "`table`").replace(" | null", "")) from None
