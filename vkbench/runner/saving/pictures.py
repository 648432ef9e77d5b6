"""Saves a case's pictures and assembly in a folder beside the results file."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PIL import Image

from vkbench.outputs import write_file
from vkbench.results.files import slug
from vkbench.results.schema import Case
from vkbench.texture.srgb import linear_to_srgb

# A file's name is shortened to keep its path within the limit of Windows, to which the folder may be copied.
LONGEST_WINDOWS_PATH = 259
LEAST_NAME_BYTES, MOST_NAME_BYTES = 48, 150
HASH_DIGITS = 8


def to_bytes(picture: np.ndarray) -> np.ndarray:
    """A mask, 8-bit pixels or linear light as 8-bit grey or RGB. A NaN shows as magenta."""
    if picture.ndim == 3:
        picture = picture[..., :3] if picture.shape[2] >= 3 else picture[..., 0]
    if picture.dtype == np.uint8:
        return picture
    light = np.nan_to_num(picture.astype(np.float32)).clip(0, 1)
    if picture.ndim == 3:
        light[np.isnan(picture).any(axis=-1)] = (1, 0, 1)
    return np.rint(linear_to_srgb(light) * 255).astype(np.uint8)


def _path(results_path: Path, case: Case, name: str, content: bytes, suffix: str) -> str:
    """A path that names the case. It ends in a hash, so that no later run can put another file under a cited name."""
    folder = f"{results_path.stem}-images"
    ending = f"-{sha256(repr((case.id, name)).encode() + content).hexdigest()[:HASH_DIGITS]}{suffix}"
    # A word speaks for itself, a number needs its axis, and `auto` says nothing.
    chosen = {axis: value for axis, value in case.params.items() if value != "auto"}
    params = [slug(each) if isinstance(each, str) else f"{slug(axis)}={each}" for axis, each in chosen.items()]
    parts = [slug(case.suite), *params, slug(name.removesuffix(suffix))]
    room = LONGEST_WINDOWS_PATH - len(f"{results_path.absolute().parent / folder}/")
    return f"{folder}/{_joined(parts, min(max(room, LEAST_NAME_BYTES), MOST_NAME_BYTES) - len(ending))}{ending}"


def _joined(parts: Sequence[str], most_bytes: int) -> str:
    """The parts in so many bytes. The longest lose their middles, since names tend to differ at an end."""
    kept = [part[-most_bytes:] for part in parts]
    while len((joined := "-".join(filter(None, kept))).encode()) > most_bytes:
        longest = max(kept, key=len)
        middle = len(longest) // 2
        kept[kept.index(longest)] = longest[:middle] + longest[middle + 1 :]
    return joined


def with_saved_files(
    case: Case, pictures: Mapping[str, np.ndarray], assembly: Mapping[str, str], results_path: Path
) -> Case:
    """Save the pictures and the assembly, and return a copy of the case that also cites them."""

    def save(name: str, content: bytes, suffix: str) -> str:
        path = _path(results_path, case, name, content, suffix)
        write_file(results_path.parent / path, content)
        return path

    images = {
        name: save(name, _exr(picture), ".exr") if name.endswith(".exr") else save(name, _png(picture), ".png")
        for name, picture in pictures.items()
    }
    texts = {name: save(name, text.encode(), ".txt") for name, text in assembly.items()}
    return replace(case, images=case.images | images, assembly=case.assembly | texts)


def _png(picture: np.ndarray) -> bytes:
    Image.fromarray(to_bytes(picture)).save(file := BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def _exr(picture: np.ndarray) -> bytes:
    """Every value as it is, in one to four channels."""
    import OpenEXR

    planes = np.moveaxis(np.atleast_3d(picture), 2, 0)
    channels = {name: np.ascontiguousarray(plane, np.float32) for name, plane in zip("RGBA", planes, strict=False)}
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION}, channels).write(file := BytesIO())
    return file.getvalue()
