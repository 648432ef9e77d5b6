"""Saves a case's pictures in a folder beside the results file."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

import numpy as np
from PIL import Image

from vkbench.errors import InputError
from vkbench.results.files import slug
from vkbench.texture.srgb import linear_to_srgb

# Paths on Windows end at 260 characters, so a picture's file name has at most 48.
LONGEST_SUITE_NAME, LONGEST_PICTURE_NAME, HASH_DIGITS = 10, 22, 10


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


def _file_name(case_id: str, picture: str) -> str:
    identity = sha256(f"{case_id} {picture}".encode()).hexdigest()[:HASH_DIGITS]
    suite = slug(case_id.partition("/")[0])[:LONGEST_SUITE_NAME]
    return f"{suite}-{identity}-{slug(picture)[-LONGEST_PICTURE_NAME:]}.png"


def save_pictures(results_path: Path, case_id: str, pictures: Mapping[str, np.ndarray]) -> dict[str, str]:
    """The saved paths by name, relative to the results file."""
    folder = results_path.with_name(f"{results_path.stem}-images")
    names = {name: _file_name(case_id, name) for name in pictures}
    try:
        folder.mkdir(exist_ok=True)
        for name, picture in pictures.items():
            Image.fromarray(to_bytes(picture)).save(folder / names[name], compress_level=1)
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None
    return {name: f"{folder.name}/{file}" for name, file in names.items()}
