"""A recording as one file beside a results file."""

import re
import zlib
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from vkbench.errors import InputError
from vkbench.outputs import write_file
from vkbench.replay.recording import CALLS, LISTING, WORK, Files

DATA_FILE = re.compile(r"[0-9a-f]+\.(bin|spv)")


def save_archive(results_path: Path, files: Files) -> str:
    """Return the saved path, relative to the results file."""
    with ZipFile(data := BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED, 1)
    path = f"{results_path.stem}-images/replay-{sha256(data.getvalue()).hexdigest()[:14]}.zip"
    write_file(results_path.parent / path, data.getvalue())
    return path


def read_archive(path: Path) -> Files:
    try:
        with ZipFile(path) as archive:
            names = [CALLS, LISTING, WORK, *filter(DATA_FILE.fullmatch, archive.namelist())]
            return {name: archive.read(name) for name in names}
    except (OSError, BadZipFile, KeyError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {error}") from None
