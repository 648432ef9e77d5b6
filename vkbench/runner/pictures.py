"""Saves a case's pictures in a folder beside the results file."""

from collections.abc import Mapping
from hashlib import sha256
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from vkbench.outputs import write_file
from vkbench.results.files import slug
from vkbench.texture.srgb import linear_to_srgb

# Paths on Windows end at 260 characters, so a picture's file name has at most 48.
LONGEST_SUITE_NAME, LONGEST_PICTURE_NAME, HASH_DIGITS = 10, 18, 14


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


def _file_name(suite: str, name: str, pixels: np.ndarray) -> str:
    """A name made from the picture's content, so that no later run can put another picture under a cited name."""
    content = sha256(f"{name} {pixels.shape}".encode() + pixels.tobytes()).hexdigest()[:HASH_DIGITS]
    return f"{slug(suite)[:LONGEST_SUITE_NAME]}-{content}-{slug(name)[-LONGEST_PICTURE_NAME:]}.png"


def save_pictures(results_path: Path, suite: str, pictures: Mapping[str, np.ndarray]) -> dict[str, str]:
    """Return the saved paths by name, relative to the results file."""
    paths = {}
    for name, picture in pictures.items():
        pixels, png = to_bytes(picture), BytesIO()
        Image.fromarray(pixels).save(png, "PNG", compress_level=1)
        paths[name] = f"{results_path.stem}-images/{_file_name(suite, name, pixels)}"
        write_file(results_path.parent / paths[name], png.getvalue())
    return paths
