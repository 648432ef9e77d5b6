import re

import numpy as np
import pytest
from PIL import Image

import vkbench
from vkbench.texture.containers.write import ktx2_bytes
from vkbench.texture.encode import encode_levels
from vkbench.texture.formats import FORMATS
from vkbench.texture.sources.source import builtin_source
from vkbench.texture.texels import decode_srgb, encode_srgb, rgba, to_float

PICTURES = {
    "checker": lambda: np.float32(np.indices((256, 256)).sum(axis=0) % 2)[..., None].repeat(3, axis=2),
    "photograph": lambda: to_float(builtin_source("coffee").signal()[:250, :250, :3]),
}


def notes(tmp_path, picture, kernel, in_light, format="R8G8B8A8_SRGB", role="colour"):
    """Pillow makes the levels, each from the first."""
    values = decode_srgb(picture) if in_light else picture
    levels = []
    for side in (len(picture) >> level for level in range(len(picture).bit_length())):
        planes = [Image.fromarray(values[..., channel]).resize((side, side), kernel) for channel in range(3)]
        level = rgba(np.dstack(planes).clip(0, 1))
        codes = encode_srgb(level) if in_light else level
        levels.append(decode_srgb(codes) if format.endswith("SRGB") else codes)
    (tmp_path / "mips.ktx2").write_bytes(ktx2_bytes(encode_levels(FORMATS[format], levels), role))
    return [note for note in vkbench.inspect(tmp_path / "mips.ktx2", role=role)["notes"] if "averaged" in note]


@pytest.mark.parametrize("picture", PICTURES)
@pytest.mark.parametrize(("kernel", "format"), [(Image.BOX, "R8G8B8A8_SRGB"), (Image.LANCZOS, "BC1_RGB_UNORM")])
def test_only_mips_of_bytes_get_the_note(tmp_path, picture, kernel, format):
    assert notes(tmp_path, PICTURES[picture](), kernel, True, format) == []
    (note,) = notes(tmp_path, PICTURES[picture](), kernel, False, format)
    assert "sRGB bytes" in note and (picture != "checker" or re.search("5[4-7]% too dark", note))


def test_picked_texels_flat_pictures_and_data_get_no_note(tmp_path):
    noise = np.random.default_rng(0).random((256, 256, 3), np.float32)
    assert notes(tmp_path, noise, Image.NEAREST, False) == []
    assert notes(tmp_path, np.full_like(noise, 0.5), Image.BOX, False) == []
    assert notes(tmp_path, noise, Image.BOX, False, "R8G8B8A8_UNORM", "data") == []
    assert notes(tmp_path, noise, Image.BOX, False, "R8G8B8A8_UNORM") != []
