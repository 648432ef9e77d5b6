"""Reports of gpuinfo.org and folders of them, in `formats` and as a plan's target, and `formats --gpu`."""

import csv
import io
import json
import os

import pytest

import vkbench
from tests.conftest import SHARED
from vkbench.catalogue.entries import CAVEAT
from vkbench.planner.targets import read_target
from vkbench.texture.formats import FORMATS

BC, ETC2, ASTC = range(131, 147), range(147, 157), range(157, 185)
SAMPLED_AND_FILTERED = 0x1001


def report(name, system, *families, flags=SAMPLED_AND_FILTERED, **more):
    formats = [
        [value, {"optimalTilingFeatures": flags if any(value in each for each in ([37], *families)) else 0}]
        for value in range(1, 185)
    ]
    properties = {"deviceName": name, "apiVersion": 1 << 22 | 1 << 12, "vendorID": 0x13B5}
    return {"environment": {"name": system}, "properties": properties, "formats": formats, "profiles": []} | more


@pytest.fixture
def folder(tmp_path):
    """Ten models, of which two have an older report as well, and two files that are no reports."""
    hdr = {"name": "textureCompressionASTC_HDR", "supported": True}
    reports = {
        "9": report("Phone 0", "android", ETC2),
        "10": report("Phone 0", "android", ETC2, ASTC, BC, extended={"devicefeatures2": [hdr]}),
        "11": report("Phone 1", "android", ETC2, ASTC, flags=str(SAMPLED_AND_FILTERED)),
        "12": report("Phone 2", "android", ETC2, ASTC, flags=SAMPLED_AND_FILTERED - 2**31),
        "13": report("Phone 3", "android", ETC2, BC[:8], features={"shaderImageGatherExtended": 0}),
        "14": report("Card (LLVM 9.0.1)", "arch"),
        "15": report("Card (ACO)", "ubuntu", BC, extensions=[{"extensionName": "VK_EXT_host_image_copy"}]),
        "16": report("Card", "windows", BC, features={"shaderImageGatherExtended": 1}),
        "17": report("Card 2", "", BC, environment={"name": "\0\1", "ostype": 0}),
        "18": report("Card 3", "windows", BC),
        "19": report("Basic\x1b[2J", "windows"),
    }
    place = tmp_path / "reports"
    (place / "more").mkdir(parents=True)
    for number, each in reports.items():
        (place / f"{number}.json").write_text(json.dumps(each))
    (place / "more" / "mac.JSON").write_text(json.dumps(report("Mac", "osx", BC, ETC2, ASTC)), "utf-16")
    (place / "20.json").write_text(json.dumps(reports["18"])[:900])
    (place / "21.json").write_text(json.dumps(report("Card 3", "windows") | {"formats": [[1, 2]]}))
    (place / "README.md").write_text("No report")
    return place


def test_each_model_counts_once_by_its_latest_report(folder):
    matrix = vkbench.formats_across(folder)
    assert {name: reach.models for name, reach in matrix.reach.items()} == {
        "all": 10, "Android": 4, "Windows": 4, "Linux": 1, "macOS": 1,
    }  # fmt: skip
    expected = {"BC7_SRGB": 0.6, "BC1_RGB_SRGB": 0.7, "ETC2_R8G8B8_SRGB": 0.5, "ASTC_4x4_SFLOAT": 0.1, "R8_UNORM": 0}
    assert {name: matrix.share[name] for name in expected} == expected
    assert matrix.reach["Android"].share["ASTC_6x6_SRGB"] == 0.75 and matrix.shared == ["R8G8B8A8_UNORM"]
    assert matrix.reach["Android"].lacking == {"BC": ["Phone 1", "Phone 2", "Phone 3"], "ASTC": ["Phone 3"]}
    assert matrix.reach["all"].covering_families == [["BC", "ETC2"]]
    assert matrix.reach["macOS"].covering_families == [["BC"], ["ETC2"], ["ASTC"]]
    assert matrix.reach["all"].uncovered == ["Basic\x1b[2J"]
    assert [each.path for each in matrix.unreadable] == [str(folder / "20.json"), str(folder / "21.json")]


def test_a_few_reports_of_one_model_each_keep_a_column(folder):
    matrix = vkbench.formats_across(folder / "10.json", folder / "9.json", folder / "11.json")
    assert matrix.devices == ["Phone 0, 10.json", "Phone 0, 9.json", "Phone 1"]
    assert matrix.row("BC7_SRGB") == [True, False, False] and matrix.share["BC7_SRGB"] == 0.5


def test_what_a_report_does_not_list_is_unknown(tmp_path):
    listed = [[146, {"optimalTilingFeatures": "4097"}], [158, {"optimalTilingFeatures": "0"}]]
    (tmp_path / "short.json").write_text(json.dumps(report("Short", "linux") | {"formats": listed}))
    matrix = vkbench.formats_across(tmp_path)
    names = "BC7_SRGB", "ASTC_4x4_SRGB", "BC1_RGB_SRGB", "ASTC_4x4_SFLOAT"
    assert [matrix.row(name) for name in names] == [[True], [False], [None], [False]]
    assert vkbench.formats_across(tmp_path, features="cube").reach["all"].unknown_share["BC7_SRGB"] == 1


def test_device_features_and_extensions_have_shares_too(folder):
    matrix = vkbench.formats_across(folder, features=["shaderimagegatherextended", "VK_EXT_host_image_copy"])
    assert matrix.share == {"shaderImageGatherExtended": 0.1, "VK_EXT_host_image_copy": 0.1}
    assert "No description names VK_EXT_odd" in vkbench.formats_across(folder, features="VK_EXT_odd").notes[0]
    with pytest.raises(vkbench.InputError, match="did you mean shaderImageGatherExtended"):
        vkbench.formats_across(folder, features="shaderImageGatherExtnded")
    with pytest.raises(vkbench.InputError, match="belongs to a device"):
        vkbench.formats_across(folder, glob="bc7", features="VK_EXT_host_image_copy")


def test_the_command_prints_shares_and_names_what_it_skipped(cli, folder):
    os.mkfifo(folder / "pipe.json")
    result = cli("formats", "bc7_srgb", "--across", folder)
    assert result.returncode == 0 and all(name in result.stderr for name in ("20.json", "21.json", "pipe.json"))
    row = next(line for line in result.stdout.splitlines() if line.startswith("BC7_SRGB"))
    assert row.split() == ["BC7_SRGB", "60.0%", "75.0%", "25.0%", "100%", "100%"] and "\x1b" not in result.stdout
    assert "Android, 3 of 4: Phone 1, Phone 2 and Phone 3" in result.stdout
    assert "covers 9 of the 10 models is BC and ETC2." in result.stdout
    assert "Without ASTC:" in cli("formats", "--across", folder).stdout
    assert json.loads(cli("formats", "--across", folder, "--json").stdout)["share"]["BC7_SRGB"] == 0.6
    table = csv.DictReader(io.StringIO(cli("formats", "bc7_srgb", "--across", folder, "--csv").stdout))
    assert [row["share"] for row in table] == ["0.6"]


def test_a_named_file_or_a_folder_without_a_device_is_refused(folder, tmp_path):
    with pytest.raises(vkbench.InputError, match=r"21\.json: .*\$\.formats\[0\]\[1\]"):
        vkbench.formats_across(folder, folder / "21.json")
    (tmp_path / "empty").mkdir()
    with pytest.raises(vkbench.InputError, match="empty holds no JSON file that describes a device"):
        vkbench.formats_across(tmp_path / "empty")


def test_reports_and_folders_are_targets(folder):
    def families(target):
        return {FORMATS[name].family for name in target.formats} - {"plain"}

    phone, everyone = read_target([folder / "11.json"]), read_target([folder])
    assert families(phone) == {"ETC2", "ASTC"} and "mali-g610, which stands in for Phone 1" in phone.memory_source
    assert not families(everyone) and "20.json was left out" in everyone.notes[0] and "--across" in everyone.notes[-1]
    for number in (14, 15, 16, 17, 18, 19):
        (folder / f"{number}.json").write_text(json.dumps(report(f"Phone {number}", "android", ETC2, ASTC)))
    assert families(read_target([folder])) == {"ETC2"} and folder / "9.json" in everyone.files


@pytest.mark.parametrize(
    ("name", "vendor_id", "families", "stand_in"),
    [
        ("Adreno (TM) 650", 0x5143, (ETC2, ASTC), "adreno-650"),
        ("Apple M2 Max", 0x106B, (BC, ETC2, ASTC), "apple-m1"),
        ("Quadro 650", 0x10DE, (BC,), "geforce-3090"),
        ("llvmpipe", 0x10005, (BC,), "radeon-7900"),
        ("PowerVR Rogue", 0x1010, (ETC2, ASTC), "adreno-750"),
    ],
)
def test_the_nearest_recorded_gpu_with_a_reports_formats_stands_in(tmp_path, name, vendor_id, families, stand_in):
    described = report(name, "linux", *families, properties={"deviceName": name, "vendorID": vendor_id})
    (tmp_path / "report.json").write_text(json.dumps(described))
    assert f"for {stand_in}, which stands in" in read_target([tmp_path / "report.json"]).memory_source


def test_a_gpu_of_the_catalogue_comes_with_its_caveat(cli, folder):
    (row,) = json.loads(cli("formats", "astc_4x4_srgb", "--gpu", "quest-3", "--json").stdout)
    assert row["supported"] and row["note"] == CAVEAT
    against = json.loads(
        cli("formats", "astc_4x4_srgb", "--gpu", "apple-m1", "--against", "steam-deck", "--json").stdout
    )
    assert against["differences"][0]["missing_from"] == "there" and against["note"] == CAVEAT
    text = cli("formats", "bc7_srgb", "--gpu", "steam-deck", "--across", folder / "11.json").stdout
    assert "VANGOGH" in text and "Nothing was executed" in text


@pytest.mark.skipif(not (SHARED / "gpuinfo").is_dir(), reason="needs the public sample files")
def test_public_reports_agree_with_their_compression_features():
    features = [json.loads(path.read_bytes())["features"] for path in (SHARED / "gpuinfo").glob("*.json")]
    shares = vkbench.formats_across(SHARED / "gpuinfo").reach["all"].family_share
    for family, feature in (("BC", "BC"), ("ETC2", "ETC2"), ("ASTC", "ASTC_LDR")):
        assert shares[family] == sum(each[f"textureCompression{feature}"] for each in features) / len(features)
