"""What `vkbench inspect` tells of a file, as plain data, and a level as a picture to look at."""

from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

from vkbench.errors import InputError, choose
from vkbench.outputs import stamped_png, write_file
from vkbench.texture.roles import Role
from vkbench.texture.sources.mip_averaging import mip_notes
from vkbench.texture.sources.picture import level_signal
from vkbench.texture.sources.source import Source
from vkbench.texture.stack import FACES
from vkbench.texture.strips import by_strips
from vkbench.texture.texels import quantise, rgba, to_float, tone_map
from vkbench.texture.texture import full_level_count, level_size


def describe(source: Source) -> dict[str, Any]:
    file, texture = source.picture_file, source.native
    if stack := source.stack:
        sizes = [level.shape[1] for level in stack.levels]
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
        "shape": source.shape,
        "levels": len(levels),
        "layers": file.layers,
        "faces": file.faces,
        "bits_per_texel": texture.format.bits_per_texel if texture else 32 * source.signal().itemsize,
        "bytes": sum(size * count for size, count in zip(sizes, images, strict=True)),
        "level_sizes": levels,
        "sha256": source.sha256,
        "notes": [*source.notes, *mip_notes(source)],
    }


class Place(NamedTuple):
    """One image of a file."""

    level: int = 0
    layer: int = 0
    face: int | str = 0
    slice: int = 0

    def index_in(self, source: Source) -> int:
        """The image's index within its level. A picture file has the levels that vkbench would make."""
        stack, face = source.stack, str(self.face)
        number = int(face) if face.removeprefix("-").isdecimal() else FACES.index(choose("face", face, FACES))
        levels = len(stack.levels) if stack else full_level_count(source.width, source.height)
        layers, faces, slices = (stack.layers, stack.faces, stack.slices(max(self.level, 0))) if stack else (1, 1, 1)
        for noun, index, count in zip(
            self._fields, (self.level, self.layer, number, self.slice), (levels, layers, faces, slices), strict=True
        ):
            if not 0 <= index < count:
                raise InputError(f"there is no {noun} {index}: the {noun}s are 0 to {count - 1}")
        return (self.layer * faces + number) * slices + self.slice


def shown(signal: np.ndarray, role: Role, dtype: np.dtype | type) -> np.ndarray:
    """A signal as RGBA pixels to look at. HDR is tone mapped."""
    return quantise(tone_map(to_float(rgba(signal))) if role == "hdr" else rgba(signal), dtype)


def write_png(source: Source, place: Place, path: Path) -> None:
    """Writes an image as the picture that it stands for, with signed values as 0..1."""
    level, index = place.level, place.index_in(source)
    texture = source.stack and source.stack.image(level, index)
    deep = texture.format.bits > 8 if texture else source.signal().dtype != np.uint8
    dtype = np.uint16 if deep and source.role != "hdr" else np.uint8
    signal = level_signal(texture, source.role) if texture else source.level(level) if level else source.signal()
    picture = by_strips((*signal.shape[:2], 4), dtype, lambda rows: shown(signal[rows], source.role, dtype))
    write_file(path, stamped_png(imagecodecs.png_encode(picture, level=3), "texture level"))
