"""Names and files as Windows needs them."""

from pathlib import Path

import numpy as np
import OpenEXR
import pytest

from tests.results.builders import case
from vkbench import outputs
from vkbench.errors import InputError
from vkbench.results import files
from vkbench.runner.saving.pictures import with_saved_files


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        ("Intel(R) UHD Graphics 770", "intel-uhd-graphics-770"),
        ("Intel(R) Arc(TM) B580 Graphics", "intel-arc-b580-graphics"),
        ("Intel(R) Arc(tm) A770 Graphics (DG2)", "intel-arc-a770-graphics"),
        ("Turnip Adreno (TM) 740", "turnip-adreno-740"),
        ("AMD Radeon RX 6800 (RADV NAVI21)", "amd-radeon-rx-6800"),
        ("llvmpipe (LLVM 15.0.6, 128 bits)", "llvmpipe"),
    ],
)
def test_a_file_is_named_for_the_whole_model(name, slug):
    assert files.device_slug(name) == slug


def saved_name(folder, made, name="frame", value=0):
    pictures = {name: np.full((2, 2), value, np.uint8)}
    return Path(with_saved_files(made, pictures, {}, folder / "a.json").images[name]).name


def test_a_picture_is_named_for_its_case_and_never_replaced(tmp_path):
    first, second = (saved_name(tmp_path, case(format="BC7_SRGB", bias=-0.5, samples=4), value=each) for each in (0, 1))
    assert first.startswith("scene-BC7_SRGB-bias=-0.5-samples=4-frame-") and first != second


@pytest.mark.parametrize("depth", [1, 190])
def test_long_picture_names_keep_their_ends_and_fit_a_path_on_windows(tmp_path, depth):
    folder = tmp_path / ("d" * max(depth - len(str(tmp_path)), 1))
    cases = [case(suite="x" * 99, variant=f"../{'显' * 200} TAPS={taps}") for taps in (5, 9)]
    names = [saved_name(folder, each, f"{'a long check ' * 9}mask") for each in cases]
    for name, taps in zip(names, "59", strict=True):
        assert f"-{taps}-" in name and "mask-" in name
        assert len(name.encode()) <= 150 and len(str(folder / "a-images" / name)) < 260


def test_an_exr_keeps_every_value(tmp_path):
    picture = np.array([[[-2, 1e9], [np.nan, 0.1], [3, 4]]], np.float32)
    path = with_saved_files(case(), {"frame.exr": picture}, {}, tmp_path / "a.json").images["frame.exr"]
    channels = OpenEXR.File(str(tmp_path / path), separate_channels=True).channels()
    np.testing.assert_array_equal(np.dstack([channels[name].pixels for name in "RG"]), picture)


@pytest.mark.parametrize(("refusals", "kept"), [(3, b"new"), (10**6, b"old")])
def test_a_file_that_another_program_holds(tmp_path, monkeypatch, refusals, kept):
    path, replace, attempts = tmp_path / "run.json", Path.replace, []
    path.write_bytes(b"old")

    def held(source, target):
        attempts.append(target)
        if len(attempts) <= refusals:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", held)
    monkeypatch.setattr(outputs, "HELD_FILE_SECONDS", 0.2)
    monkeypatch.setattr(outputs, "HELD_FILE_RETRY_SECONDS", 0.001)
    if kept == b"new":
        outputs.write_file(path, b"new")
    else:
        with pytest.raises(InputError, match="Access is denied"):
            outputs.write_file(path, b"new")
    assert path.read_bytes() == kept and list(tmp_path.iterdir()) == [path]
