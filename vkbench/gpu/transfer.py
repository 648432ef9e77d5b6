"""Moving data to and from device-local memory through staging buffers."""

from collections.abc import Callable, Sequence

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import Commands, run_once
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.pipelines import Bound, Target, graphics_pipeline
from vkbench.gpu.resources import Buffer, Image, sampler
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.image import Texture
from vkbench.texture.sampler_state import SamplerState

# The alignment is a multiple of every block size, as a copy's buffer offset must be.
COPY_ALIGNMENT = 16
# Uploads are split because a driver may unpack the data, which for a whole working set would outlast a watchdog.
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


def force_decompression(image: Image) -> None:
    """Bind a compressed image to a draw. Until then, some drivers give compute shaders zeros for it.

    The `behaviour` suite reports whether a device needs this.
    """
    gpu = image.scope.gpu
    target = gpu.shared(
        "one pixel", lambda: Target(gpu.scope, Image(gpu.scope, FORMATS["R8G8B8A8_UNORM"], 1, 1, ["color"]))
    )
    pipeline = graphics_pipeline(gpu, target, "fullscreen.vert", "gpu/bind_texture.frag", ("texture",))
    with Scope(gpu) as scope:
        bound = Bound(scope, pipeline, [(image.view(array=True), sampler(scope, SamplerState("nearest")))])
        with run_once(gpu) as commands, commands.render(target, [bound]):
            commands.bind(bound)
            commands.draw(3)


def upload_layers(scope: Scope, pictures: Sequence[Texture], layers: int, decompress: bool = True) -> Image:
    """An image whose layers take the pictures, which are alike in format, size and levels, in turn.

    The layers are uploaded in groups, each in a submission of its own.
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
            if decompress and first.format.compressed:
                force_decompression(image)
    return image


def packed_bytes(source: Buffer | Image) -> int:
    return source.size if isinstance(source, Buffer) else source.width * source.height * source.format.block_bytes


def download_later(gpu: Gpu, source: Buffer | Image) -> Callable[[], np.ndarray]:
    """A function that gives what `download` would now. Several downloads can so share a round trip."""
    with Scope(gpu) as temporary:
        staging = Buffer(temporary, packed_bytes(source), host=True)
        with run_once(gpu) as commands:
            commands.copy(source, staging)
        return staging.read_later()


def download(gpu: Gpu, source: Buffer | Image) -> np.ndarray:
    """The bytes of a buffer, or of an uncompressed image's first level, as flat uint8."""
    return download_later(gpu, source)()


def run_and_download(gpu: Gpu, steps: Sequence[Callable[[Commands], object]], output: Buffer | Image) -> np.ndarray:
    """Run untimed commands, each step in a submission of its own, and return the bytes of what they wrote."""
    for record in steps:
        with run_once(gpu) as commands:
            record(commands)
    return download(gpu, output)
