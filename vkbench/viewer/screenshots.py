"""Saves screenshots as PNG files."""

from datetime import datetime
from io import BytesIO
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from vkbench.errors import InputError


def check_destination(path: Path, texture: Path | None) -> None:
    """Refuse now what would fail, or do harm, when the window closes."""
    if path.suffix.lower() != ".png" or path.is_dir():
        raise InputError(f"{path}: a screenshot is a PNG file, and needs a name that ends in .png")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")
    if texture and path.exists() and texture.exists() and path.samefile(texture):
        raise InputError(f"{path}: the screenshot would replace the texture")


def save(picture: np.ndarray, path: Path, replace: bool = True) -> bool:
    """Saves a picture as PNG. Returns False if the file exists and is not to be replaced."""
    encoded = BytesIO()
    Image.fromarray(picture).save(encoded, "PNG", compress_level=1)
    try:
        with path.open("wb" if replace else "xb") as file:
            file.write(encoded.getbuffer())
    except FileExistsError:
        return False
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return True


def save_new(picture: np.ndarray, folder: Path = Path()) -> Path:
    stem = f"vkbench-{datetime.now():%Y%m%d-%H%M%S}"
    paths = (folder / (f"{stem}-{attempt}.png" if attempt > 1 else f"{stem}.png") for attempt in count(1))
    return next(path for path in paths if save(picture, path, replace=False))
