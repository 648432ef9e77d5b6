"""An export changes its folder whole or not at all, and touches nothing else."""

import json
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

import vkbench
from tests.planner.inputs import flat, gltf, material
from tests.texture.builders import ktx2
from vkbench.planner import staging


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def names(plan):
    return {(Path(each.path).name, each.role): Path(each.file).name for each in plan.textures}


@pytest.fixture
def source(tmp_path):
    for index, name in enumerate(("a.png", "b.png", "deep/c.png")):
        flat(tmp_path / "art" / name, 50 * index, 90, 200)
    return tmp_path / "art"


def test_a_name_does_not_change_when_a_file_is_added(source, tmp_path, export):
    Image.new("RGB", (8, 8)).save(source / "wall.jpg")
    before = names(export(source)[0])
    Image.new("RGB", (8, 8)).save(source / "a.jpg")
    flat(source / "wall.png", 1, 2, 3), flat(source / "a.jpg.png", 1, 2, 3)
    assert before.items() < names(export(source, export=tmp_path / "fresh")[0]).items()
    flat(source / "A.png", 4, 5, 6)
    gltf(source / "0.gltf", "b.png", material("baseColor", "metallicRoughness"))
    after = names(export(source)[0])
    assert before.items() < after.items() and len({name.lower() for name in after.values()}) == 9


def test_a_source_keeps_its_name_against_one_in_an_earlier_folder(source, tmp_path, export):
    flat(tmp_path / "ui/z.png", 1, 2, 3)
    export(source, tmp_path / "ui")
    flat(source / "z.png", 4, 5, 6)
    plan, _ = export(source, tmp_path / "ui")
    assert {each.path: each.file for each in plan.textures}[str(tmp_path / "ui/z.png")] == str(tmp_path / "out/z.ktx2")


def test_no_stale_file_stays_and_the_users_files_do(source, tmp_path, export):
    export(source)
    (tmp_path / "out/notes.txt").write_text("mine")
    shutil.rmtree(source / "deep")
    export(source, container="dds")
    assert contents(tmp_path / "out").keys() == {"a.dds", "b.dds", "manifest.json", "notes.txt"}


def test_a_second_export_rewrites_only_what_changed(source, tmp_path, export, monkeypatch):
    def identities():
        files = filter(Path.is_file, (tmp_path / "out").rglob("*"))
        return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}

    gltf(source / "ship.gltf", "a.png", material("baseColor"))
    export(source)
    before, files = identities(), contents(tmp_path / "out")
    with monkeypatch.context() as patch:
        patch.setattr("vkbench.planner.export.load", None)
        export(source)
    monkeypatch.setenv("VKBENCH_CACHE", str(tmp_path / "empty"))
    export(source)
    assert identities() == before and contents(tmp_path / "out") == files
    flat(source / "a.png", 1, 2, 3), (tmp_path / "out/b.ktx2").unlink()
    export(source)
    assert {name for name, _ in identities().items() - before.items()} == {"a.ktx2", "b.ktx2", "manifest.json"}
    assert contents(tmp_path / "out")["b.ktx2"] == files["b.ktx2"]


def test_the_export_of_another_source_is_not_replaced(source, tmp_path, export):
    export(source)
    before = contents(tmp_path / "out")
    for other in (flat(tmp_path / "other/a.png", 1, 2, 3), source / "a.png"):
        with pytest.raises(vkbench.InputError, match=r"holds the export of .*\.png, which is not in this plan"):
            export(other)
    assert contents(tmp_path / "out") == before
    export(source / "a.png", force=True)
    assert contents(tmp_path / "out").keys() == {"a.ktx2", "manifest.json"}


def test_a_failure_while_encoding_changes_nothing(source, tmp_path, export):
    export(source)
    before = contents(tmp_path / "out")

    def change_the_last(stage, done, *_):
        if (stage, done) == ("Exporting", 2):
            flat(source / "deep/c.png", 7, 7, 7)

    with pytest.raises(vkbench.InputError, match=r"c\.png: it has changed"):
        export(source, budget=0, progress=change_the_last)
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_failure_at_any_move_leaves_no_untrue_manifest_and_is_undone(
    source, tmp_path, export, monkeypatch, is_killed
):
    export(source)
    out, move = tmp_path / "out", staging._move
    before = contents(out)
    for failing in range(8):
        moves = iter(range(99))

        def fail(*arguments, failing=failing, moves=moves):
            number = next(moves)
            if number == failing or (is_killed and number > failing):
                raise KeyboardInterrupt
            move(*arguments)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(staging, "_move", fail)
            export(source, container="dds")
        if is_killed:
            assert not (out / "manifest.json").exists() or before.items() <= contents(out).items()
            with staging.staged(out, print):
                pass
        assert contents(out) == before


def test_two_exports_at_once_take_turns(source, tmp_path):
    started, waited = threading.Event(), threading.Event()

    def progress(stage, *_):
        if stage.startswith("Waiting"):
            waited.set()
        elif stage == "Exporting":
            started.set()
            assert waited.wait(60)

    options = {"target": "desktop", "export": tmp_path / "out", "progress": progress}
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(vkbench.plan, source, **options)
        assert started.wait(60)
        vkbench.plan(source, container="dds", **options)
        first.result()
    listed = {each["file"] for each in json.loads((tmp_path / "out/manifest.json").read_text())["textures"]}
    assert listed == {"a.dds", "b.dds", "deep/c.dds"} == contents(tmp_path / "out").keys() - {"manifest.json", "deep"}


@pytest.mark.parametrize("name", ["a.ktx2", "deep", "manifest.json", staging.WORK_FOLDER])
def test_a_link_in_the_folder_is_not_followed(source, tmp_path, export, name):
    (tmp_path / "out").mkdir(), (tmp_path / "elsewhere").mkdir()
    (tmp_path / "out" / name).symlink_to(tmp_path / "elsewhere" / ("" if "." not in name[1:] else "file"))
    with pytest.raises(vkbench.InputError, match="link"):
        export(source, force=True)
    assert not os.listdir(tmp_path / "elsewhere")  # noqa: PTH208


def test_an_edited_manifest_removes_nothing_outside_and_nothing_of_the_users(source, tmp_path, export):
    export(source)
    outside, own = Path(shutil.copy(tmp_path / "out/a.ktx2", tmp_path)), tmp_path / "out/mine.ktx2"
    own.write_text("mine")
    manifest = json.loads((tmp_path / "out/manifest.json").read_text())
    for entry, name in zip(manifest["textures"], ("../a.ktx2", str(outside), "mine.ktx2"), strict=True):
        entry["file"] = name
    (tmp_path / "out/manifest.json").write_text(json.dumps(manifest))
    export(source, force=True)
    assert outside.exists() and own.exists()


def test_nothing_is_written_over_the_manifest(source, tmp_path, export):
    flat(source / "manifest.json/d.png", 1, 2, 3)
    export(source)
    for name in ("manifest.json", "a.ktx2"):
        with pytest.raises(vkbench.InputError, match="the export has a file of that name"):
            export(source, output=tmp_path / "out" / name, force=True)


def test_no_input_and_no_stranger_is_overwritten(source, export):
    for _ in range(2):
        assert len(export(source, export=source)[1]) == 3
    before = contents(source)
    with pytest.raises(vkbench.InputError, match=r"a\.ktx2: it is one of the inputs"):
        export(source / "a.ktx2", export=source, force=True)
    with pytest.raises(vkbench.InputError, match=r"a\.png: it is one of the inputs"):
        export(source, output=source / "a.png", force=True)
    (source / "manifest.json").write_text("{}")
    with pytest.raises(vkbench.InputError, match="not a manifest that vkbench wrote"):
        export(source, export=source, budget=0)
    assert contents(source) == before | {"manifest.json": b"{}"}


def test_every_face_of_a_cube_map_counts_and_none_is_exported_alone(tmp_path, export, unpadded):
    (tmp_path / "cube.ktx2").write_bytes(ktx2(43, 8, 8, [[bytes([9, 90, 200, 255] * 64)] * 6], faces=6))
    plan, files = export(tmp_path / "cube.ktx2", budget=0)
    assert (plan.total_bytes, files) == (6 * 3 * 8, []) and "not exported" in plan.notes[0]
