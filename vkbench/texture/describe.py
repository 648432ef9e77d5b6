"""What `vkbench inspect` tells of a file, as plain data, and a level as a picture to look at."""

from functools import partial
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np

from vkbench.errors import InputError
from vkbench.outputs import stamped_png, write_file
from vkbench.texture.image import full_level_count, level_size
from vkbench.texture.picture import level_signal
from vkbench.texture.quality import tone_map
from vkbench.texture.roles import Role
from vkbench.texture.source import Source
from vkbench.texture.strips import map_strips
from vkbench.texture.texels import quantise, rgba, to_float


def describe(source: Source) -> dict[str, Any]:
    file, texture = source.picture_file, source.native
    if texture:
        sizes = [len(level) for level in texture.levels]
    else:
        # The size is what the picture takes on a device, uncompressed at its own depth.
        sizes = [source.width * source.height * 4 * source.signal().itemsize]
    levels = []
    for level, size in enumerate(sizes):
        width, height = level_size(source.width, source.height, level)
        levels.append({"level": level, "width": width, "height": height, "bytes": size})
    images = [file.layers * file.faces * max(file.depth >> level, 1) for level in range(len(sizes))]
    return {
        "container": file.container,
        "format": texture.format.name if texture else file.stored_as,
        "stored_as": file.stored_as,
        "role": source.role,
        "role_reason": source.usage.reason,
        "width": source.width,
        "height": source.height,
        "depth": file.depth,
        "levels": len(levels),
        "layers": file.layers,
        "faces": file.faces,
        "bits_per_texel": texture.format.bits_per_texel if texture else 32 * source.signal().itemsize,
        "bytes": sum(size * count for size, count in zip(sizes, images, strict=True)),
        "level_sizes": levels,
        "sha256": source.sha256,
        "notes": list(source.notes),
    }


def check_level(source: Source, level: int) -> None:
    """Raise unless the level exists. A texture file has its own levels, and an image those that vkbench would make."""
    count = len(source.native.levels) if source.native else full_level_count(source.width, source.height)
    if not 0 <= level < count:
        raise InputError(f"there is no level {level}: the levels are 0 to {count - 1}")


def shown(signal: np.ndarray, role: Role, dtype: np.dtype | type) -> np.ndarray:
    """A signal as RGBA pixels to look at. HDR is tone mapped."""
    return quantise(tone_map(to_float(rgba(signal))) if role == "hdr" else rgba(signal), dtype)


def write_png(source: Source, level: int, path: Path) -> None:
    """Writes a level's first image as the picture that it stands for, with signed values as 0..1."""
    check_level(source, level)
    texture = source.native
    deep = texture.format.bits > 8 if texture else source.signal().dtype != np.uint8
    width, height = level_size(source.width, source.height, level)
    picture = np.empty((height, width, 4), np.uint16 if deep and source.role != "hdr" else np.uint8)

    made = partial(source.level, level) if level else source.signal
    signal = level_signal(texture, source.role, level) if texture else made()
    map_strips(lambda rows: np.copyto(picture[rows], shown(signal[rows], source.role, picture.dtype)), height, width)
    write_file(path, stamped_png(imagecodecs.png_encode(picture, level=3), "texture level"))
