"""Compares the devices that are given as files, folders and objects."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from vkbench.device_files.folders import read_descriptions
from vkbench.gpu.describe import format_values
from vkbench.hardware.formats import Matrix, Support
from vkbench.hardware.info import DeviceInfo
from vkbench.hardware.matrix import matrix_of
from vkbench.outputs import PathLike
from vkbench.results.schema import Run


def compare_devices(
    given: Sequence[PathLike | DeviceInfo | Run], pattern: str | None, features: Sequence[str]
) -> tuple[Matrix, list[Path]]:
    """The matrix, and the files that were read for it."""
    infos = [each.device if isinstance(each, Run) else each for each in given]
    found = read_descriptions([Support.of(each) if isinstance(each, DeviceInfo) else each for each in infos])
    matrix = matrix_of(found.devices, format_values(), pattern, features)
    return replace(matrix, notes=matrix.notes + found.notes, unreadable=found.unreadable), found.files
