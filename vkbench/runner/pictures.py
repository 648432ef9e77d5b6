"""Saves a case's pictures in a folder beside the results file."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

import numpy as np
from PIL import Image

from vkbench.errors import InputError
from vkbench.results.files import slug
from vkbench.texture.srgb import linear_to_srgb

# Leaves room, within the 255 bytes of a file name, for the hash and the picture's name.
LONGEST_STEM_BYTES = 120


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


def save_pictures(results_path: Path, case_id: str, pictures: Mapping[str, np.ndarray]) -> dict[str, str]:
    """The saved paths by name, relative to the results file."""
    folder = results_path.with_name(f"{results_path.stem}-images")
    readable = slug(case_id).encode()[:LONGEST_STEM_BYTES].decode(errors="ignore")
    stem = f"{readable}-{sha256(case_id.encode()).hexdigest()[:6]}"
    names = {name: f"{stem}-{slug(name)}.png" for name in pictures}
    try:
        folder.mkdir(exist_ok=True)
        for name, picture in pictures.items():
            Image.fromarray(to_bytes(picture)).save(folder / names[name], compress_level=1)
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None
    return {name: f"{folder.name}/{file}" for name, file in names.items()}
