"""An image whose first level holds a picture, and each way to make its other levels on the device."""

import struct
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu.commands import Commands, Piece, run_once
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.measure.meter import Pass, Replica
from vkbench.gpu.pipelines import Bindings, Bound, Target, compute_pipeline, graphics_pipeline
from vkbench.gpu.resources import Buffer, Image, Use, View, sampler
from vkbench.gpu.transfer import require_sampling, upload_buffer
from vkbench.texture.formats import Format
from vkbench.texture.sampler_state import SamplerState
from vkbench.texture.texture import full_level_count

# The usage by which each method writes a level.
METHODS: dict[str, Use] = {
    "blit": "transfer_dst",
    "draw": "color",
    "compute": "storage",
    "single-pass": "storage",
    "naive": "storage",
}
# These methods take one bilinear lookup for each texel.
FILTERED = ("blit", "draw")
GROUP_SIDE = 8
SINGLE_PASS_TILE, SINGLE_PASS_LEVELS = 64, 12
SINGLE_PASS_LIMITS = {"maxComputeWorkGroupInvocations": 256, "maxPerStageDescriptorStorageImages": SINGLE_PASS_LEVELS}
SINGLE_PASS_BINDINGS: Bindings = ("texture", ("image", SINGLE_PASS_LEVELS), "buffer", "buffer")

Step = Callable[[Commands], None]


def require_method(gpu: Gpu, method: str, format: Format) -> None:
    require_sampling(gpu, format, linear=method in FILTERED)
    if method == "blit" and not {"blit_src", "blit_dst"} <= set(gpu.info.formats[format.name].optimal):
        raise UnsupportedError(f"the device cannot blit {format.name}")
    if METHODS[method] == "storage":
        gpu.require("shaderStorageImageWriteWithoutFormat")
    if method == "single-pass":
        for limit, needed in SINGLE_PASS_LIMITS.items():
            if gpu.info.limit(limit) < needed:
                raise UnsupportedError(f"single-pass needs a {limit} of {needed}, not {gpu.info.limit(limit)}")


class Chain:
    def __init__(self, scope: Scope, method: str, format: Format, size: tuple[int, int], top: Buffer) -> None:
        """`top` holds the first level's texels."""
        self._scope = scope
        is_storage = METHODS[method] == "storage"
        stored_as = format.without_srgb if is_storage else format
        uses = dict.fromkeys((METHODS[method], "sampled", "transfer_src", "transfer_dst"))
        self.image = Image(scope, stored_as, *size, uses, levels=full_level_count(*size), mutable=stored_as != format)
        with run_once(scope.gpu) as commands:
            commands.copy_to_image(top, self.image, [Piece()])
        self.levels = [self.image.level(level) for level in range(self.image.levels)]
        self._outputs: list[Buffer | Image] = [*self.levels[1:]]

        # `naive` reads and writes the sRGB codes as they are.
        self._srgb = format if stored_as != format and method != "naive" else None
        self._sampler = sampler(scope, SamplerState("bilinear" if method in FILTERED else "nearest", "clamp"))
        if method == "single-pass":
            self._steps = [self._single_pass()]
        else:
            step = {"blit": self._blit, "draw": self._draw}.get(method, self._dispatch)
            self._steps = [step(above, level) for above, level in pairwise(self.levels)]

    def replica(self) -> Replica:
        return Replica([Pass("chain", self._record)], self._outputs)

    def _record(self, commands: Commands, _repeat: int) -> None:
        # Replicas take turns, or single dispatches would overlap each other, which chains with barriers cannot.
        commands.wait()
        for step in self._steps:
            step(commands)
        commands.wait(*((level, "sampled") for level in self.levels))

    def _texture(self, level: Image) -> tuple[View, object]:
        return level.view(sampled_as=self._srgb), self._sampler

    def _blit(self, above: Image, level: Image) -> Step:
        return partial(Commands.blit, source=above, destination=level)

    def _draw(self, above: Image, level: Image) -> Step:
        target = Target(self._scope, level, load="DONT_CARE")
        pipeline = graphics_pipeline(self._scope.gpu, target, "fullscreen.vert", "mipmaps/draw.frag", ("texture",))
        bound = Bound(self._scope, pipeline, [self._texture(above)])

        def record(commands: Commands) -> None:
            with commands.render(target, [bound]):
                commands.bind(bound, struct.pack("=2f", 1 / level.width, 1 / level.height))
                commands.draw(3)

        return record

    def _dispatch(self, above: Image, level: Image) -> Step:
        constants = bool(self._srgb), bool(above.width % 2 or above.height % 2)
        pipeline = compute_pipeline(self._scope.gpu, "mipmaps/level.comp", ("texture", "image"), constants)
        bound = Bound(self._scope, pipeline, [self._texture(above), level.view()])
        return lambda commands: commands.dispatch(bound, *_groups(level, GROUP_SIDE))

    def _single_pass(self) -> Step:
        scope, (top, *made) = self._scope, self.levels
        # As an output it is poisoned, so that a read which comes too early cannot find the last repeat's values.
        hand_over = Buffer(scope, 16 * SINGLE_PASS_TILE**2)
        self._outputs.append(hand_over)
        views = [made[min(index, len(made) - 1)].view() for index in range(SINGLE_PASS_LEVELS)]
        counter = upload_buffer(scope, np.zeros(1, np.uint32))
        pipeline = compute_pipeline(scope.gpu, "mipmaps/single_pass.comp", SINGLE_PASS_BINDINGS, (bool(self._srgb),))
        bound = Bound(scope, pipeline, [self._texture(top), [*views], hand_over, counter])
        push = struct.pack("=3i", top.width, top.height, len(made))
        return lambda commands: commands.dispatch(bound, *_groups(top, SINGLE_PASS_TILE), push=push)


def _groups(level: Image, side: int) -> tuple[int, int]:
    return -(-level.width // side), -(-level.height // side)
