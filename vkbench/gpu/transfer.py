"""Moving data to and from device-local memory through staging buffers."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import Commands, Piece, run_once
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.pipelines import Bound, Target, graphics_pipeline
from vkbench.gpu.resources import Buffer, Image, TargetFormat, Use, ViewShape, sampler
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.stack import Shape, Stack
from vkbench.texture.texture import Texture, level_size

# The alignment is a multiple of every block size, as a copy's buffer offset must be.
COPY_ALIGNMENT = 16
# Uploads are split because a driver may unpack the data, which for a whole working set would outlast a watchdog.
BYTES_PER_SUBMISSION, SOFTWARE_BYTES_PER_SUBMISSION = 2**25, 2**22
# Mapping new memory takes longer than copying into it, so downloads of up to this size share one buffer.
KEPT_STAGING_BYTES = 2**24
BINDING_DRAWS: dict[ViewShape, tuple[Shape, str]] = {
    "3d": ("3d", "volume"),
    "cube": ("cube", "cube"),
    "cube-array": ("cube-array", "cube_array"),
}


def upload_buffer(
    scope: Scope, data: np.ndarray, texels: Format | TargetFormat | None = None, stores_texels: bool = False
) -> Buffer:
    buffer = Buffer(scope, data.nbytes, texels=texels, stores_texels=stores_texels)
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


def bind_to_a_draw(image: Image) -> None:
    """Bind an image to a draw. Until then, some drivers give compute shaders zeros for blocks and for a cube's seams.

    The `behaviour` and `lookups` suites report whether a device needs this.
    """
    gpu = image.scope.gpu
    shape, variant = BINDING_DRAWS.get(image.shape, ("array", "layers"))
    target = gpu.shared(
        "one pixel", lambda: Target(gpu.scope, Image(gpu.scope, FORMATS["R8G8B8A8_UNORM"], 1, 1, ["color"]))
    )
    pipeline = graphics_pipeline(gpu, target, "fullscreen.vert", f"gpu/bind_texture.{variant}.frag", ("texture",))
    with Scope(gpu) as scope:
        bound = Bound(scope, pipeline, [(image.view(shape), sampler(scope, SamplerState("nearest")))])
        with run_once(gpu) as commands, commands.render(target, [bound]):
            commands.bind(bound)
            commands.draw(3)


def upload_layers(
    scope: Scope,
    pictures: Sequence[Texture],
    layers: int,
    decompress: bool = True,
    height: int = 0,
    linear: bool = False,
) -> Image:
    """An image whose layers take the pictures, which are alike in format, size and levels, in turn.

    An image with a greater `height` repeats its picture downwards, which must then be whole rows of blocks.
    """
    first = pictures[0]
    levels = len(first.levels)
    size = first.width, height or first.height
    image = Image(scope, first.format, *size, ("sampled", "transfer_dst"), levels=levels, layers=layers, linear=linear)
    pieces = [
        Piece(layer % len(pictures) * levels + level, level, layer, top, min(band, rows - top))
        for layer in range(layers)
        for level in range(levels)
        for band, rows in [(first.level_size(level)[1], level_size(*size, level)[1])]
        for top in range(0, rows, band)
    ]
    data = [level for picture in pictures for level in picture.levels]
    _fill(image, data, pieces, decompress and first.format.compressed)
    return image


def upload_stack(
    scope: Scope,
    stack: Stack,
    use: Use = "sampled",
    format: TargetFormat | None = None,
    draw: bool = True,
    is_1d: bool = False,
) -> Image:
    """An image of the stack's own shape. `format` is another format with the same bytes, such as a depth format."""
    layers = 1 if stack.shape == "3d" else stack.layers * stack.faces
    shape: dict[str, Any] = {"levels": len(stack.levels), "layers": layers, "shape": stack.shape, "depth": stack.depth}
    if is_1d:
        shape["shape"] = "1d-array"
    image = Image(scope, format or stack.format, stack.width, stack.height, (use, "transfer_dst"), **shape)
    places = [(level, index) for level in range(image.levels) for index in range(layers * stack.slices(level))]
    pieces = [Piece(number, *place) for number, place in enumerate(places)]
    needs_draw = stack.format.compressed or (draw and stack.shape.startswith("cube"))
    _fill(image, [stack.levels[level][index] for level, index in places], pieces, needs_draw)
    return image


def _fill(image: Image, data: Sequence[np.ndarray], pieces: Sequence[Piece], needs_draw: bool) -> None:
    """Copy the pieces, each of whose `offset` is an index into `data`, in as many submissions as their size needs."""
    gpu = image.scope.gpu
    starts = np.cumsum([0, *(-(-each.nbytes // COPY_ALIGNMENT) * COPY_ALIGNMENT for each in data)]).tolist()
    most_bytes = SOFTWARE_BYTES_PER_SUBMISSION if gpu.info.is_software else BYTES_PER_SUBMISSION
    share, filled = most_bytes / image.allocated_bytes * sum(data[piece.offset].nbytes for piece in pieces), inf
    submissions: list[list[Piece]] = []
    for piece in pieces:
        if (filled := filled + data[piece.offset].nbytes) > share:
            submissions, filled = [*submissions, []], data[piece.offset].nbytes
        submissions[-1].append(piece._replace(offset=starts[piece.offset]))
    with Scope(gpu) as temporary:
        staging = Buffer(temporary, starts[-1], host=True)
        for each, start in zip(data, starts, strict=False):
            staging.write(each, start)
        for group in submissions:
            with run_once(gpu) as commands:
                commands.copy_to_image(staging, image, group)
            if needs_draw:
                bind_to_a_draw(image)


def packed_bytes(source: Buffer | Image) -> int:
    if isinstance(source, Buffer):
        return source.size
    if isinstance(source.format, Format):
        return source.format.level_bytes(source.width, source.height)
    return source.width * source.height * source.format.block_bytes


def _kept_staging(gpu: Gpu, size: int) -> Buffer:
    """The device's buffer for downloads, which is replaced whenever it is too small."""
    scope, kept = gpu.shared("download staging", lambda: (gpu.scope.child(), list[Buffer]()))
    if not kept or kept[0].size < size:
        kept.clear()
        scope.close()
        kept.append(Buffer(scope, size, host=True))
    return kept[0]


def download_later(gpu: Gpu, source: Buffer | Image) -> Callable[[], np.ndarray]:
    """A function that gives what `download` would now. Several downloads can so share a round trip."""
    size = packed_bytes(source)
    with Scope(gpu) as temporary:
        is_kept = size <= KEPT_STAGING_BYTES
        staging = _kept_staging(gpu, size) if is_kept else Buffer(temporary, size, host=True)
        with run_once(gpu) as commands:
            commands.copy(source, staging)
        return staging.read_later(size=size)


def download(gpu: Gpu, source: Buffer | Image) -> np.ndarray:
    """The bytes of a buffer, or of an image's first level, as flat uint8."""
    return download_later(gpu, source)()


def run_and_download(gpu: Gpu, steps: Sequence[Callable[[Commands], object]], output: Buffer | Image) -> np.ndarray:
    """Run untimed commands, each step in a submission of its own, and return the bytes of what they wrote."""
    for record in steps:
        with run_once(gpu) as commands:
            record(commands)
    return download(gpu, output)
