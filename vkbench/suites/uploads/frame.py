"""A frame that is limited by memory, as an upload is: render passes that each move a picture of noise by a texel."""

import numpy as np

from vkbench.gpu.commands import Commands, seconds_to_run
from vkbench.gpu.device import Scope
from vkbench.gpu.resources import Image, Use
from vkbench.gpu.transfer import upload_texture
from vkbench.kit.checks import Check, within
from vkbench.texture.formats import FORMATS
from vkbench.texture.texture import Texture
from vkbench.workloads.texel_copy import TexelCopy

FORMAT = FORMATS["R8G8B8A8_UNORM"]
SIZE, SOFTWARE_SIZE = (1920, 1080), (256, 144)
# A frame has as many passes as make it last this long, so that it overlaps an upload on a fast GPU and a slow one.
FRAME_SECONDS, SOFTWARE_FRAME_SECONDS = 4e-3, 1e-3
TRIAL_ROUNDS, MOST_ROUNDS = 4, 32


class Frame:
    """It is drawn alone, and again during an upload. The second goes on from the first, so one check covers both."""

    def __init__(self, scope: Scope) -> None:
        gpu = scope.gpu
        size, seconds = (SOFTWARE_SIZE, SOFTWARE_FRAME_SECONDS) if gpu.info.is_software else (SIZE, FRAME_SECONDS)
        self._noise = np.random.default_rng(0).integers(0, 256, (*size[::-1], 4), np.uint8)
        start = upload_texture(scope, Texture(FORMAT, *size, (self._noise.ravel(),), ""))
        uses: tuple[Use, ...] = ("color", "sampled", "transfer_src", "transfer_dst")
        self.image, other = (Image(scope, FORMAT, *size, uses) for _ in range(2))
        pairs = (start, other), (self.image, other), (other, self.image)
        self._begin, self._there, self._back = (TexelCopy(scope, *pair, shift=1) for pair in pairs)

        self.rounds = TRIAL_ROUNDS

        def calibrate() -> int:
            trial = min(seconds_to_run(gpu, self.draw_alone) for _ in range(3))
            return min(max(round(TRIAL_ROUNDS * seconds / trial), 1), MOST_ROUNDS)

        self.rounds = gpu.shared("rounds of the frame beside uploads", calibrate)

    def draw_alone(self, commands: Commands, _repeat: int = 0) -> None:
        self._draw(commands, self._begin)

    def draw_again(self, commands: Commands, _repeat: int) -> None:
        self._draw(commands, self._there)

    def _draw(self, commands: Commands, first: TexelCopy) -> None:
        for index in range(self.rounds):
            (self._there if index else first).record(commands)
            self._back.record(commands)

    def check(self, output: np.ndarray) -> Check:
        expected = np.roll(self._noise, -4 * self.rounds, axis=1)
        return within("frame", output.reshape(expected.shape), expected, expected)
