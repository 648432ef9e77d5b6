"""Moving data to and from device-local memory through staging buffers."""

from collections.abc import Callable, Sequence

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import run_once
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.resources import Buffer, Image
from vkbench.texture.formats import Format
from vkbench.texture.image import Texture

# A multiple of every block size, as a copy's buffer offset must be.
COPY_ALIGNMENT = 16
# A driver may unpack what it is given, which for a whole working set would outlast a watchdog.
BYTES_PER_SUBMISSION, SOFTWARE_BYTES_PER_SUBMISSION = 2**25, 2**22


def upload_buffer(scope: Scope, data: np.ndarray) -> Buffer:
    buffer = Buffer(scope, data.nbytes)
    with Scope(scope.gpu) as temporary, run_once(scope.gpu) as commands:
        staging = Buffer(temporary, data.nbytes, host=True)
        staging.write(data)
        commands.copy(staging, buffer)
    return buffer


def require_sampling(gpu: Gpu, format: Format, linear: bool = True) -> None:
    support = gpu.info.formats.get(format.name)
    if not support or "sampled_image" not in support.optimal:
        raise UnsupportedError(f"the device cannot sample {format.name}")
    if linear and "sampled_image_filter_linear" not in support.optimal:
        raise UnsupportedError(f"the device cannot filter {format.name} linearly")


def texture_allocation(gpu: Gpu, format: Format, width: int, height: int, levels: int = 1) -> int:
    """The bytes that the driver would set aside for such a texture."""
    with Scope(gpu) as scope:
        return Image(scope, format, width, height, ("sampled", "transfer_dst"), levels=levels).allocated_bytes


def upload_texture(scope: Scope, texture: Texture) -> Image:
    return upload_layers(scope, [texture], 1)


def upload_layers(
    scope: Scope, pictures: Sequence[Texture], layers: int, after_each: Callable[[Image], None] | None = None
) -> Image:
    """An image whose layers take the pictures, which are alike in format, size and levels, in turn.

    They go in groups, a submission each, and `after_each` is called after every one.
    """
    first = pictures[0]
    levels = len(first.levels)
    image = Image(
        scope, first.format, first.width, first.height, ("sampled", "transfer_dst"), levels=levels, layers=layers
    )
    data = [level for picture in pictures for level in picture.levels]
    starts = np.cumsum([0, *(-(-level.nbytes // COPY_ALIGNMENT) * COPY_ALIGNMENT for level in data)]).tolist()
    most_bytes = SOFTWARE_BYTES_PER_SUBMISSION if scope.gpu.info.is_software else BYTES_PER_SUBMISSION
    group = max(most_bytes * layers // image.allocated_bytes, 1)
    with Scope(scope.gpu) as temporary:
        staging = Buffer(temporary, starts[-1], host=True)
        for level_data, start in zip(data, starts, strict=False):
            staging.write(level_data, start)
        for first_layer in range(0, layers, group):
            offsets = {
                (level, layer): starts[layer % len(pictures) * levels + level]
                for level in range(levels)
                for layer in range(first_layer, min(first_layer + group, layers))
            }
            with run_once(scope.gpu) as commands:
                commands.copy_to_image(staging, image, offsets)
            if after_each:
                after_each(image)
    return image


def packed_bytes(source: Buffer | Image) -> int:
    return source.size if isinstance(source, Buffer) else source.width * source.height * source.format.block_bytes


def download(gpu: Gpu, source: Buffer | Image) -> np.ndarray:
    """The bytes of a buffer, or of an uncompressed image's first level, as flat uint8."""
    with Scope(gpu) as temporary:
        staging = Buffer(temporary, packed_bytes(source), host=True)
        with run_once(gpu) as commands:
            commands.copy(source, staging)
        return staging.read()
