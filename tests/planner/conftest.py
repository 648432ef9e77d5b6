import imagecodecs
import numpy as np
import pytest
from PIL import Image

import vkbench
from tests.planner.shipped import check_export
from vkbench.gpu.device import Gpu
from vkbench.planner.targets import Target
from vkbench.texture.sources.source import builtin_source


@pytest.fixture(scope="session")
def art(tmp_path_factory):
    """A folder with one small picture of each kind."""
    folder = tmp_path_factory.mktemp("art")
    photo, wear = builtin_source("coffee").signal()[150:211, 200:275], builtin_source("wear").signal()[:64, :64, 0]
    normals = builtin_source("gravel").signal()[:64, :64]
    (folder / "wall").mkdir()
    pictures = {
        "wall/wall_albedo.png": photo[..., :3],
        "wall/wall_normal.png": normals[..., :3],
        "wall/wall_orm.png": np.dstack([wear, photo[:60, :64, 1].take(range(64), 0, mode="wrap"), normals[..., 0]]),
        "wall/wall_roughness.png": wear,
        "leaves.png": builtin_source("leaves").signal()[:64, :64],
        "glass.png": np.dstack([photo[:48, :48, :3], wear[:48, :48]]),
    }
    for name, pixels in pictures.items():
        Image.fromarray(np.ascontiguousarray(pixels)).save(folder / name)
    (folder / "sky.hdr").write_bytes(imagecodecs.rgbe_encode(builtin_source("sunset").signal()[90:138, 130:194].copy()))
    return folder


@pytest.fixture
def unpadded(monkeypatch):
    """Targets allocate just the blocks, so that small pictures differ in memory as large ones do."""
    monkeypatch.setattr(Target, "allocated", lambda _, shapes: {shape: shape.block_bytes for shape in shapes})


@pytest.fixture(scope="session")
def decoder(instance):
    """SwiftShader, which samples every format that a plan can choose."""
    with Gpu(instance.select("swiftshader"), []) as gpu:
        yield gpu


@pytest.fixture
def export(decoder, tmp_path):
    """export(*paths, ...) exports to tmp_path/out, holds each file to its score, and gives the plan and the files."""

    def run(*paths, **options):
        options = {"target": "desktop", "effort": "fast", "export": tmp_path / "out"} | options
        plan = vkbench.plan(*paths, **options)
        return plan, check_export(decoder, plan, options["export"])

    return run
