"""A model is written again beside its textures."""

import base64
import json
import struct
from urllib.parse import unquote

import pytest

import vkbench
from tests.planner.inputs import flat, gltf, material, model
from tests.planner.shipped import Shipped
from vkbench.planner.text import remarks

VERTICES, INDICES = bytes(range(36)), b"\0\1\2"


def read(path):
    """A model, and the bytes of each of its buffer views."""
    data = path.read_bytes()
    if path.suffix == ".glb":
        total, size = struct.unpack_from("<2I", data, 8)
        document, buffer = json.loads(data[20 : 20 + size]), data[28 + size :]
        assert (
            total == len(data)
            and not size % 4
            and struct.unpack_from("<I4s", data, 20 + size) == (len(buffer), b"BIN\0")
        )
    else:
        document = json.loads(data)
        start, comma, rest = document["buffers"][0]["uri"].partition(",")
        buffer = base64.b64decode(rest) if comma else (path.parent / unquote(start)).read_bytes()
    assert 0 <= len(buffer) - document["buffers"][0]["byteLength"] < 4
    return document, [buffer[each["byteOffset"] :][: each["byteLength"]] for each in document["bufferViews"]]


def write(folder, form):
    """A model with a picture between two other views of its buffer, a picture in a file, and one in a data URI."""
    picture = flat(folder / "maps/rough #1.png", 200, 128, 64).read_bytes()
    parts = [VERTICES, picture + bytes(-len(picture) % 4), INDICES + b"\0"]
    spans = [(0, 36), (36, len(picture)), (36 + len(parts[1]), 3)]
    normals = base64.b64encode(flat(folder / ".n.png", 128, 128, 255).read_bytes()).decode()
    images = [
        {"bufferView": 1, "mimeType": "image/png", "name": "hull"},
        {"uri": "maps/rough%20%231.png", "extras": {"by": "Åsa"}},
        {"uri": f"data:image/png;base64,{normals}"},
    ]
    buffer = b"".join(parts)
    document = model(
        images,
        bufferViews=[{"buffer": 0, "byteOffset": start, "byteLength": size} for start, size in spans],
        buffers=[{"byteLength": len(buffer)}],
        nodes=[{"name": "ship", "scale": [0.1, 1e-7, 3]}],
        extensionsUsed=["KHR_materials_clearcoat"],
    )
    path = folder / f"ship.{'glb' if form == 'glb' else 'gltf'}"
    if form == "glb":
        text = json.dumps(document).encode()
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(buffer), b"BIN") + buffer
        path.write_bytes(b"glTF" + struct.pack("<2I", 2, 12 + len(chunks)) + chunks)
        return path, document
    (folder / "ship data.bin").write_bytes(buffer)
    embedded = f"data:application/octet-stream;base64,{base64.b64encode(buffer).decode()}"
    document["buffers"][0]["uri"] = "ship%20data.bin" if form == "file" else embedded
    path.write_text(json.dumps(document))
    return path, document


def file_of(path, document, texture):
    texture = document["textures"][texture]
    source = texture.get("extensions", {}).get("MSFT_texture_dds", texture)["source"]
    return path.parent / unquote(document["images"][source]["uri"])


@pytest.mark.parametrize(("form", "container"), [("glb", "ktx2"), ("file", "dds"), ("data", "ktx2")])
def test_a_model_points_at_its_textures_and_keeps_the_rest(tmp_path, export, form, container):
    path, before = write(tmp_path / "art/ships", form)
    plan, _ = export(tmp_path / "art", container=container)
    copy = tmp_path / "out/ships" / path.name
    after, views = read(copy)
    assert [each.file for each in plan.models] == [str(copy)]
    assert {str(file_of(copy, after, index)) for index in range(3)} == {each.file for each in plan.textures}
    assert (views[0], views[2]) == (VERTICES, INDICES) and len(views[1]) <= 4
    assert not after["bufferViews"][2]["byteOffset"] % 4 and after["images"][1]["extras"] == {"by": "Åsa"}
    assert all(after[key] == before[key] for key in ("asset", "nodes", "materials"))
    dds = ["MSFT_texture_dds"] if container == "dds" else []
    assert (after["extensionsUsed"], after.get("extensionsRequired", [])) == (before["extensionsUsed"] + dds, dds)
    assert all(("source" in each) != bool(dds) for each in after["textures"])


def test_each_role_of_an_image_gets_its_own_file_and_no_swizzle(tmp_path, export, decoder):
    flat(tmp_path / "art/a.png", 200, 128, 64)
    slots = material("baseColor", "metallicRoughness", normalTexture={"index": 0, "scale": 2})
    path = gltf(tmp_path / "art/a.gltf", "a.png", slots)
    (tmp_path / "rules.toml").write_text('["*"]\nformats = "astc_4x4"')
    plan, _ = export(path, target="mobile", overrides=tmp_path / "rules.toml")
    copy = tmp_path / "out/a.gltf"
    after = json.loads(copy.read_text())
    used = after["materials"][0]
    infos = [*used["pbrMetallicRoughness"].values(), used["normalTexture"]]
    files = [Shipped(decoder, file_of(copy, after, each["index"])) for each in infos]
    assert [each.sampled()[0, 0, 1] for each in files] == pytest.approx([0.216, 0.502, 0.502], abs=0.005)
    assert len({each["index"] for each in infos}) == 3 and {each.swizzle for each in plan.textures} == {"rgba"}


def test_an_alternative_gives_way_and_a_picture_that_is_left_out_is_copied(tmp_path, export):
    path, document = write(tmp_path / "art", "file")
    document["images"].append({"uri": "absent.webp"})
    document["textures"][0]["extensions"] = {"EXT_texture_webp": {"source": 3}}
    document["extensionsUsed"].append("EXT_texture_webp")
    path.write_text(json.dumps(document))
    plan, _ = export(tmp_path / "art", exclude="maps")
    after, _ = read(tmp_path / "out/ship.gltf")
    assert len(plan.textures) == 2 and "webp" not in json.dumps(after)
    assert file_of(tmp_path / "out/ship.gltf", after, 1).read_bytes() == file_of(path, document, 1).read_bytes()


def test_a_model_never_replaces_its_source_or_an_edited_copy(tmp_path, export):
    path, _ = write(tmp_path / "art", "file")
    source, out = path.read_bytes(), tmp_path / "art/build"
    assert "not written again" in export(tmp_path / "art", export=tmp_path / "art", force=True)[0].notes[0]
    assert path.read_bytes() == source
    for _ in range(2):
        assert len(export(tmp_path / "art", export=out)[0].models) == 1
    (out / "ship.gltf").write_text("edited")
    with pytest.raises(vkbench.InputError, match=r"ship\.gltf: it is not a file that vkbench wrote"):
        export(tmp_path / "art", export=out)
    path.unlink()
    export(tmp_path / "art", export=out)
    assert (out / "ship.gltf").read_text() == "edited" and not (out / "ship data.bin").exists()


def test_an_embedded_picture_with_the_name_of_a_file_is_exported_as_that_file_would_be(tmp_path):
    uri = "data:image/png;base64," + base64.b64encode(flat(tmp_path / "x.png", 200, 128, 64).read_bytes()).decode()
    path = tmp_path / "ship.gltf"
    path.write_text(json.dumps(model([{"uri": uri, "name": name} for name in ("x.png", "x.jpg", "hull")])))
    vkbench.plan(path, target="desktop", export=tmp_path / "out")
    assert {each.name for each in (tmp_path / "out/ship").iterdir()} == {"x.ktx2", "x.jpg.ktx2", "hull.ktx2"}


def test_a_picture_in_two_roles_is_named_with_each(tmp_path):
    flat(tmp_path / "both.png", 200, 128, 64)
    path = gltf(tmp_path / "model.gltf", "both.png", material("baseColor", "metallicRoughness"))
    assert "Kept exact as tiny: both.png (colour), both.png (data)." in remarks(vkbench.plan(path, target="desktop"))
