"""Khronos' own library and validator read every kind of exported KTX2 file.

Neither is packaged for Linux. Build KTX-Software, and then install pyktx against it, to run these.
"""

import shutil
import subprocess
from importlib.util import find_spec

import numpy as np
import pytest

import vkbench
from tests.planner.shipped import Shipped
from vkbench.planner.targets import PLANNED_FORMATS
from vkbench.texture.containers.write import ktx2_bytes
from vkbench.texture.encode import encode_levels
from vkbench.texture.formats import FORMATS


@pytest.fixture(scope="module")
def files(art, tmp_path_factory):
    """A file of every format that a plan may use, and exports with swizzles, half sizes and a texture without mips."""
    folder, random = tmp_path_factory.mktemp("khronos"), np.random.default_rng(0)
    levels = [random.random((12 >> level or 1, 20 >> level, 4), np.float32) for level in range(5)]
    for name in PLANNED_FORMATS:
        role = "colour" if FORMATS[name].numeric == "srgb" else "data"
        (folder / f"{name}.ktx2").write_bytes(ktx2_bytes(encode_levels(FORMATS[name], levels), role))
    (folder / "rules.toml").write_text('["glass*"]\nrole = "ui"\n["*normal*"]\nformats = ["astc_5x5", "bc5"]')
    options = {"target": ["desktop", "mobile"], "effort": "fast", "overrides": folder / "rules.toml"}
    vkbench.plan(art, each=True, budget="desktop=0", export=folder, **options)
    return sorted(folder.rglob("*.ktx2"))


@pytest.mark.skipif(not find_spec("pyktx"), reason="pyktx is not installed")
def test_the_library_gives_the_same_blocks(files):
    import pyktx

    for path in files:
        theirs, ours = pyktx.KtxTexture2.create_from_named_file(str(path)), Shipped(None, path)
        texture, data = ours.texture, bytes(theirs.data())
        assert (theirs.base_width, theirs.base_height) == (texture.width, texture.height)
        assert theirs.num_levels == len(texture.levels) and theirs.element_size == ours.format.block_bytes
        for index, level in enumerate(texture.levels):
            assert data[theirs.image_offset(index, 0, 0) :][: theirs.image_size(index)] == level.tobytes(), path.name


@pytest.mark.skipif(not shutil.which("ktx"), reason="KTX-Software is not installed")
def test_the_validator_has_no_complaint(files):
    for path in files:
        result = subprocess.run(["ktx", "validate", "--warnings-as-errors", path], capture_output=True, text=True)
        assert result.returncode == 0, (path.name, result.stdout)
