"""Roles that are inferred from a name and a content, and the script that measures them."""

import io
import json
import subprocess
import sys

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from tests.conftest import ROOT
from tests.texture.builders import saved
from vkbench.texture.sources.source import builtin_source, load_source


def part_of(name):
    return builtin_source(name).signal()[100:164, 100:164, :3]


def channels(*planes):
    return np.dstack([plane if np.ndim(plane) else np.full((64, 64), plane) for plane in planes]).astype(np.uint8)


def doubled(pixels):
    return np.tile(pixels, (2, 2, 1))


def as_jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=70)
    return np.asarray(Image.open(file))


PHOTO, NORMALS = part_of("coffee"), part_of("gravel")
SHADES, RAMP = PHOTO[..., 1], np.tile(np.arange(0, 256, 4), (64, 1))
GREY, NEARLY_GREY = channels(SHADES, SHADES, SHADES), channels(SHADES // 2, SHADES // 2, SHADES // 2 + 3)
ISLANDS = np.where(RAMP[..., None] < 128, NORMALS, 0)
BLUE = channels(SHADES // 4 + 155, SHADES // 4 + 155, SHADES // 8 + 220)
ORM = channels(255 - SHADES // 4, RAMP // 2 + 64, 255 * (RAMP.T > 128))
SPLAT = channels(RAMP * (RAMP.T < 128), RAMP * (RAMP.T >= 128), 0, 255 - RAMP)
# PNG optimisers leave a colour under alpha 0 whose channels happen to add up to 1.
SPRITE = channels(71, 112, 76, 0 * RAMP)
SPRITE[:8, :8] = 250, 20, 20, 255

CASES = [
    # name, pixels, role, whether that is a guess
    ("bricks_metal", NEARLY_GREY, "data", True),
    ("bricks_depth", GREY, "data", True),
    ("rusty_metal", PHOTO, "colour", True),
    ("rock_metal", NORMALS, "normal", True),
    ("metallic_door", PHOTO, "colour", True),
    ("door_metallic", GREY, "data", False),
    ("door_metallic", PHOTO, "data", True),
    ("doorroughness", GREY, "data", False),
    ("Door_MaskMap", channels(0, 255, 255, SHADES), "data", False),
    ("AO_2K_door", GREY, "data", False),
    ("Bark_AlbedoSmoothness", channels(PHOTO, RAMP), "colour", False),
    ("bark_albedo_roughness", GREY, "data", False),
    ("Bark_specularGlossiness", channels(GREY, RAMP), "colour", False),
    ("Sand Normal Map", as_jpeg(NORMALS), "normal", False),
    ("blocks_nor_gl_1k", BLUE, "normal", True),
    ("button_normal", BLUE, "colour", True),
    ("flag_nor", PHOTO, "colour", True),
    ("sigil_sdf_256", GREY, "data", True),
    ("paranormal", PHOTO, "colour", True),
    ("1038", ISLANDS, "normal", True),
    ("1039", as_jpeg(doubled(channels(0, RAMP // 2 + 64, 0))), "data", True),
    ("chair_1", doubled(ORM), "data", True),
    ("icon", ORM, "colour", True),
    ("flame", doubled(channels(RAMP // 2 + 128, RAMP // 2, 0)), "colour", True),
    ("chair_2", np.where(RAMP[..., None] < 100, NORMALS, np.uint8([54, 201, 201])), "normal", True),
    ("concrete", SHADES, "colour", True),
    ("cloud_noise", SHADES, "data", True),
    ("terrain", SPLAT, "data", True),
    ("terrain_splat", channels(RAMP, 200 - RAMP // 2 + RAMP.T // 8 + SHADES // 16, 0), "data", True),
    ("blood_splat", channels(RAMP, 0, 0, SHADES), "colour", True),
    ("apple", SPRITE, "colour", True),
    ("island", GREY.astype(np.uint16) * 256, "data", True),
    ("black", np.zeros((1, 1, 3), np.uint8), "colour", True),
    ("", GREY, "colour", True),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "pixels", "role", "is_guess"), CASES, ids=[case[0] for case in CASES])
def test_a_role_and_whether_it_is_a_guess(name, pixels, role, is_guess, tmp_path):
    usage = load_source(saved(tmp_path, imagecodecs.png_encode(np.ascontiguousarray(pixels)), f"{name}_.png")).usage
    assert (usage.role, usage.is_guess) == (role, is_guess), usage.reason


def test_grey_floats_are_data_unless_the_file_holds_light(tmp_path):
    metres = GREY.astype(np.float32) * 10
    assert load_source(saved(tmp_path, imagecodecs.tiff_encode(metres[..., 0].copy()), "island.tif")).role == "data"
    assert load_source(saved(tmp_path, imagecodecs.rgbe_encode(metres), "studio.hdr")).role == "hdr"


def test_the_script_takes_the_truth_from_each_kind_of_material(tmp_path):
    pictures = {"a": PHOTO, "b wall": NORMALS, "c": GREY, "d_rough": NEARLY_GREY, "twice": ISLANDS, "z": PHOTO}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    material = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}
    model = {"asset": {}, "images": [{"uri": "a.png"}], "textures": [{"source": 0}], "materials": [material]}
    texts = {
        "model.gltf": json.dumps(model),
        "model.mtl": "norm -bm 0.5 b wall.png\nnorm twice.png\nmap_Kd twice.png\nmap_Kd z.png\nmap_Kd missing.png\n",
        "wall.tres": '[ext_resource type="Texture2D" path="res://c.png" id="1_x"]\nao_texture = ExtResource("1_x")\n',
        "d_rough.png.meta": "guid: 12ab\n",
        "wall.mat": "    - _MetallicGlossMap:\n        m_Texture: {fileID: 2800000, guid: 12ab, type: 3}\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    printed = subprocess.check_output([sys.executable, ROOT / "scripts/role-accuracy", tmp_path, "--wrong"], text=True)
    assert "all: 3 of 4 right (75.0%)" in printed and "c.png is data, not colour" in printed
