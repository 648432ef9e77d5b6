"""How a texture's texels are arranged, where that differs from the plain picture."""

from dataclasses import dataclass

import numpy as np

from vkbench.texture.formats import Format
from vkbench.texture.texels import decode_srgb, encode_srgb, one, to_float

LETTERS = "rgba"


@dataclass(frozen=True)
class Storage:
    swizzle: str = LETTERS
    """For each channel of the picture, the stored channel that holds it, or 0 or 1, as in KTXswizzle."""
    bottom_up: bool = False
    right_to_left: bool = False
    premultiplied: bool = False

    def channels(self, format: Format) -> int:
        """How many of the picture's channels, counted from R, the texture holds."""
        held = [index for index, letter in enumerate(self.swizzle) if letter in LETTERS[: format.channels]]
        return held[-1] + 1 if held else 1

    def stores_z(self, format: Format) -> bool:
        """Whether a normal's z is stored, so that a shader does not rebuild it."""
        return self.swizzle[2] in LETTERS[: format.channels]

    def upright(self, texels: np.ndarray) -> np.ndarray:
        """A view of the texels with both directions turned as needed. Doing so twice gives the first order again."""
        return texels[:: -1 if self.bottom_up else 1, :: -1 if self.right_to_left else 1]

    def swizzled(self, texels: np.ndarray) -> np.ndarray:
        """The picture's channels, from RGBA texels."""
        if self.swizzle == LETTERS:
            return texels
        picked = texels.take([max(LETTERS.find(letter), 0) for letter in self.swizzle], axis=-1)
        for index, letter in enumerate(self.swizzle):
            if letter in "01":
                picked[..., index] = int(letter) * one(texels.dtype)
        return picked


PLAIN = Storage()
# The arrangements of a normal map's x and y in a format with four channels: astcenc's, and DXT5nm.
X_IN_RGB_Y_IN_ALPHA, X_IN_ALPHA_Y_IN_GREEN = "ra01", "ag01"
WITHOUT_Z = "rg0a"


def straightened(texels: np.ndarray, in_linear_light: bool) -> np.ndarray:
    """Premultiplied RGBA texels as float32 with straight alpha. sRGB formats are multiplied `in_linear_light`."""
    values = decode_srgb(texels) if in_linear_light else to_float(texels)
    np.divide(values[..., :3], values[..., 3:], out=values[..., :3], where=values[..., 3:] > 0)
    return encode_srgb(values) if in_linear_light else values
