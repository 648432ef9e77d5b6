"""Starting the viewer: files, unattended runs, and what is refused."""

import shlex

import numpy as np
import pytest
from PIL import Image

from tests.texture import builders
from tests.viewer.desktop import read_png
from vkbench.cli import main
from vkbench.texture.encode import encode
from vkbench.texture.formats import FORMATS
from vkbench.texture.sources.source import builtin_source

NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "PYGLFW_LIBRARY_VARIANT": "x11"}


@pytest.fixture
def astc_file(tmp_path):
    texture = encode(builtin_source("leaves"), FORMATS["ASTC_8x8_SRGB"])
    data = builders.astc_file((8, 8), texture.width, texture.height, texture.levels[0].tobytes())
    return builders.saved(tmp_path, data, "leaves.astc")


def test_no_display_is_one_line(cli):
    done = cli("view", env=NO_DISPLAY)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (3, "", 1)
    assert "no display" in done.stderr


def test_no_driver_is_one_line(view):
    viewer = view(env={"VK_ICD_FILENAMES": "none.json", "VK_DRIVER_FILES": "none.json"})
    assert viewer.ended() == 3
    assert viewer.stderr.count("\n") == 1 and "no Vulkan" in viewer.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--frames", 0), "--frames"),
        (("--size", "10x10"), "sides from 32"),
        (("--texture", "absent.png"), "absent.png"),
        (("--screenshot", "absent/out.png"), "no folder"),
        (("--texture", "mine.png", "--screenshot", "mine.png"), "it is one of the inputs"),
        (("-a", "anisotropi=4"), "did you mean anisotropy"),
        (("-a", "samples=4", "-a", "resolve=none"), "need a resolve"),
        (("-a", "resolution=720p"), "--size"),
        (("-a", "target=rgba16f"), "unknown axis"),
        (("--texture", "."), "holds 2 pictures"),
    ],
)
def test_bad_input_is_one_line_before_any_window(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vkbench.viewer.app.view", pytest.fail)
    Image.new("RGB", (8, 8)).save("mine.png")
    Image.new("RGB", (8, 8), "red").save("other.png")
    with pytest.raises(SystemExit, match="2"):
        main(["view", *map(str, arguments)])
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_setting_that_the_device_lacks_is_one_line(view):
    viewer = view("-d", "llvmpipe", "-a", "samples=1,16")
    assert viewer.ended() == 2
    assert viewer.stderr.count("\n") == 1 and "no 16x MSAA" in viewer.stderr


def test_unattended_with_the_users_picture(view, driver, tmp_path):
    Image.new("RGB", (5, 3), (10, 200, 90)).save(tmp_path / "green.png")
    viewer = view("-d", driver, "--texture", "green.png", "--frames", 2, "--screenshot", "out.png")
    assert viewer.ended() == 0, viewer.stderr
    picture = read_png(tmp_path / "out.png")
    assert picture.shape == (360, 640, 3)
    assert np.abs(picture[250:300, 280:360].astype(int) - (10, 200, 90)).max() <= 1


def test_a_compressed_file_starts_in_its_own_format_where_the_device_has_it(
    view, cli, physical_device, driver, astc_file
):
    viewer = view("-d", driver, "--size", "320x180", "--texture", astc_file, "--role", "colour").shown()
    supported = "textureCompressionASTC_LDR" in physical_device.info.features
    assert ("cannot sample ASTC_8x8" in viewer.stderr) != supported
    listed = cli(*shlex.split(viewer.command())[1:], "--list")
    (case,) = listed.stdout.splitlines()
    assert f"format={'ASTC_8x8' if supported else 'R8G8B8A8'}" in case and "texture=leaves" in case


def test_two_techniques_move_side_by_side(view, cli):
    arguments = "-d", "llvmpipe", "--size", "160x90", "-a", "technique=msaa,temporal", "-a", "scale=0.75,1"
    viewer = view(*arguments, "-a", "anisotropy=1").shown()
    viewer.titled("technique=msaa samples=4 scale=0.75")
    first, second = (viewer.screenshot(*keys) for keys in (["i"], ["Right"]))
    assert (first != second)[:, :70].any() and (first != second)[:, 90:].any()
    listed = cli(*shlex.split(viewer.command("f", "s", "o", "shift+n"))[1:], "--list").stdout.split()
    assert [case.split(",", 2)[2] for case in listed] == [
        "samples=4,scale=0.75,technique=msaa,texture=coffee",
        "samples=1,scale=1,technique=edge-filter,texture=coffee",
    ]
