"""`vkbench compile`, `gpus` and `devices --gpu`, on the catalogue's drivers."""

import json
import re
import subprocess
from pathlib import Path

import msgspec
import pytest

import vkbench
from tests.conftest import ROOT
from tests.drivers.devices import ADRENO, GPUS, MALI, NATIVE, POWERVR, RADEON
from tests.drivers.observer import WAIVED
from vkbench.catalogue.entries import CAVEAT, find_gpu
from vkbench.gpu.binding.api import vk
from vkbench.gpu.instance import Instance
from vkbench.report.compiler_text import gate_lines, variant_differences
from vkbench.results.compiler_costs import Costs, costs_of

INTERFACES = Path(__file__).with_name("interfaces")
BLUR, BILINEAR = (ROOT / "examples/shaders" / name for name in ("blur.frag", "blur_bilinear.frag"))
# All of the values are live between the two loops.
LIVE = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) coherent buffer Data { vec4 data[]; };
layout(constant_id = 0) const int ROUNDS = 1;
void main() {
    vec4 values[COUNT];
    uint at = gl_GlobalInvocationID.x;
#define EACH(line) for (int i = 0; i < COUNT; i += 8) { line(i) line(i + 1) line(i + 2) line(i + 3) \\
    line(i + 4) line(i + 5) line(i + 6) line(i + 7) }
#define LOAD(i) values[i] = data[at + 64 * (i)];
#define STORE(i) data[at * 3 + 32 * (i)] = ROUNDS > 1 ? sin(values[i]) : values[i];
    EACH(LOAD)
    memoryBarrierBuffer();
    barrier();
    EACH(STORE)
}
"""
LIMITS = {"fail_on_registers": 0, "fail_on_spills": 0, "fail_on_instructions": "5%"}
# The lines that are instructions, in the listings that have one for each that the driver counts.
INSTRUCTION = {RADEON: r"(?m)^\t\w", "geforce-3090": r"// delay=", MALI: r"(?m)^   \w", POWERVR: r"(?m)^    \d{4}: "}


@pytest.fixture(autouse=True)
def waiver(monkeypatch, validation_layer):
    report = Instance.message_sink
    monkeypatch.setattr(Instance, "message_sink", lambda text: re.search(WAIVED, text) or report(text))


def write_live(path, count):
    path.parent.mkdir(exist_ok=True)
    path.write_text(LIVE.replace("COUNT", str(count)))
    return path


def save(compilation, path):
    path.write_bytes(msgspec.json.encode(compilation))
    return path


def test_the_catalogue_is_listed_and_described(cli):
    listed = json.loads(cli("gpus", "--json").stdout)
    assert {*GPUS, "steam-deck", "adreno-650", "adreno-740"} == {each["name"] for each in listed}
    assert len(GPUS) == 6 and all(each["note"] == CAVEAT for each in listed)
    text = " ".join(cli("devices", "--gpu", "quest-2,quest-3").stdout.split())
    assert "Adreno (TM) 650" in text and "Adreno (TM) 740" in text and CAVEAT in text and " ns" not in text
    assert "did you mean adreno-750" in cli("devices", "--gpu", "adreno750").stderr


@pytest.mark.parametrize("gpu", GPUS)
def test_any_interface_compiles_or_names_what_is_missing(gpu):
    rows = {row.variant: row for row in vkbench.compile_shaders(INTERFACES, gpu=gpu).shaders}
    lacking = {name: row.reason for name, row in rows.items() if row.status != "ok"}
    expected = {} if gpu in (RADEON, ADRENO) else {"rays.comp": "rayQuery"}
    if gpu == POWERVR:
        expected |= {"bindless.comp": "bufferDeviceAddress", "two_sources.frag": "dualSrcBlend"}
    assert len(rows) == 6 and lacking.keys() == expected.keys(), lacking
    assert all(rows[name].status == "unsupported" and feature in lacking[name] for name, feature in expected.items())
    assert all(row.instructions > 0 and row.spills == 0 for row in rows.values() if row.status == "ok")
    assert rows["varyings.frag"].registers > 0 and rows["stereo.vert"].instructions > 20


def test_the_figures_agree_with_the_machine_code(tmp_path):
    native = [gpu for gpu in GPUS if NATIVE in find_gpu(gpu).driver.architectures]
    rows = {row.gpu: row for row in vkbench.compile_shaders(BLUR, gpu=native, isa=tmp_path).shaders}
    code = {gpu: Path(row.isa).read_text() for gpu, row in rows.items()}
    assert all(CAVEAT in text and "impl main" not in text for text in code.values())
    for gpu in INSTRUCTION.keys() & rows.keys():
        assert len(re.findall(INSTRUCTION[gpu], code[gpu])) == rows[gpu].instructions, gpu
    assert code[RADEON].count("image_sample") == code["apple-m1"].count(" smpf ") == 9
    assert f"{rows[ADRENO].instructions} instr" in code[ADRENO] and f" {rows[ADRENO].registers} full" in code[ADRENO]
    Path(rows[RADEON].isa).write_text("my notes")
    with pytest.raises(vkbench.InputError, match="force"):
        vkbench.compile_shaders(BLUR, gpu=RADEON, isa=tmp_path)


def test_the_table_ends_with_what_differs(cli):
    result = cli("compile", BLUR, BILINEAR, "--gpu", f"{ADRENO},{MALI}")
    assert result.returncode == 0 and CAVEAT in result.stdout and not result.stderr
    assert re.search(r"blur +mali-g610 +\d+ +\d+ +0 +100% +texture", result.stdout)
    said = r"blur_bilinear saves \d+ registers and \d+ instructions on Adreno 750, and \d+ waves fit in place of \d+\."
    assert re.fullmatch(said, result.stdout.splitlines()[-2])


def test_a_real_device_gives_what_the_catalogue_does(use, cli):
    (expected,) = vkbench.compile_shaders(BLUR, gpu=RADEON).shaders
    (software,) = vkbench.compile_shaders(BLUR, device="swiftshader").shaders
    assert software.status == "unsupported" and "pipeline_executable_properties" in software.reason
    use(RADEON)
    (row,) = json.loads(cli("compile", BLUR, "--device", "0", "--json").stdout)["shaders"]
    assert (row["gpu"], row["statistics"]) == ("amd-radeon-graphics", expected.statistics)


def test_a_folder_with_macros_an_effect_and_files_that_do_not_compile(tmp_path):
    (tmp_path / "live.comp").write_text(LIVE)
    (tmp_path / "shared.glsl").write_text("float helper() { return 1.0; }")
    (tmp_path / "body.glsl").write_text("void main() { colour = vec4(1); }")
    (tmp_path / "whole.frag").write_text('#version 450\nlayout(location = 0) out vec4 colour;\n#include "body.glsl"')
    (tmp_path / "points.geom").write_text("void main() {}")
    (tmp_path / "typo.frag").write_text("#version 450\nvoid main() { oops; }")
    (tmp_path / "cut.spv").write_bytes((ROOT / "spirv/lod/lod.frag.spv").read_bytes()[:200])
    passes = [f"name = '{name}'\nset = {{ ROUNDS = {rounds} }}" for name, rounds in (("plain", 1), ("sines", 2))]
    (tmp_path / "effect.toml").write_text("".join(f"[[pass]]\nshader = 'live.comp'\n{each}\n" for each in passes))
    compilation = vkbench.compile_shaders(tmp_path, gpu=RADEON, defines={"COUNT": "8,16"})
    rows = {row.label: row for row in compilation.shaders}
    assert {Path(file).name for file in compilation.left_out} == {"shared.glsl", "body.glsl", "points.geom"}
    assert [label for label, row in rows.items() if row.status != "ok"] == ["cut.spv", "typo.frag"]
    assert "typo.frag:2" in rows["typo.frag"].reason and compilation.result == "tripped"
    assert rows["live.comp COUNT=16"].registers > rows["live.comp COUNT=8"].registers
    assert rows["live.comp COUNT=16"].baseline == "live.comp COUNT=8"
    assert rows["effect.toml COUNT=8: sines"].instructions > rows["effect.toml COUNT=8: plain"].instructions


def test_a_module_with_two_stages_has_a_row_for_each(tmp_path):
    parts = [ROOT / "spirv/lod" / f"lod.{stage}.spv" for stage in ("vert", "frag")]
    subprocess.run(["spirv-link", "--target-env", "vulkan1.1", *parts, "-o", tmp_path / "both.spv"], check=True)
    rows = vkbench.compile_shaders(tmp_path, parts, gpu=ADRENO).shaders
    by_file = {(row.variant == "both.spv", row.stage): row.instructions for row in rows}
    assert all(by_file[True, stage] == by_file[False, stage] > 0 for stage in ("vertex", "fragment"))


def test_a_crash_costs_one_row(tmp_path):
    files, calls = [write_live(tmp_path / f"{name}.comp", 8) for name in "abc"], []

    def crash(call, device, cache, count, infos, *rest):
        """The second shader gets a bad pointer both times, and the third only the first time."""
        calls.append(infos)
        return call(device, cache, count, 8 if len(calls) in (2, 3, 4) else infos, *rest)

    with vk.intercepted({"CreateComputePipelines": crash}):
        first, second, third = vkbench.compile_shaders(files, gpu=ADRENO).shaders
    assert (second.status, third.status) == ("error", "ok") and "crashed" in second.reason
    assert third.statistics == first.statistics


def test_the_gate(tmp_path, cli):
    write_live(tmp_path / "old" / "a.comp", 8)
    base = save(vkbench.compile_shaders(tmp_path / "old", gpu=RADEON), tmp_path / "base.json")
    shader = write_live(tmp_path / "new" / "a.comp", 8)

    def gate(**options):
        return vkbench.compile_shaders(shader.parent, against=base, **LIMITS | options).gate

    assert (gate().result, gate(gpu=ADRENO).result) == ("passed", "undecided")
    write_live(shader, 96)
    grown = gate()
    assert grown.result == "tripped" and {"registers", "instructions"} <= {each.what for each in grown.changes}
    allowed = {f"fail_on_{each.what}": each.new - each.base for each in grown.changes}
    assert gate(**allowed).result == "passed"
    assert gate(**allowed | {"fail_on_registers": allowed["fail_on_registers"] - 1}).result == "tripped"
    result = cli("compile", "new", "--against", base, "--fail-on-registers", "10%", "--markdown")
    assert result.returncode == 1 and result.stdout.startswith("## vkbench: the shader gate failed")
    assert re.search(r"\| a.comp \| compute \| radeon-7900 \| registers \|.*\| fails \|", result.stdout)
    shader.write_text("void main() { oops; }")
    assert [(each.what, each.fails) for each in gate().changes] == [("status", True)]
    write_live(shader.with_name("b.comp"), 8)
    shader.unlink()
    renamed = gate()
    assert renamed.result == "undecided" and "only the base has them: a.comp" in " ".join(gate_lines(renamed))


def test_a_shader_that_has_lost_its_entry_point_does_not_pass_the_gate(tmp_path):
    for file in ("old/a.comp", "old/b.comp", "new/a.comp"):
        write_live(tmp_path / file, "COUNT")
    options = {"gpu": RADEON, "defines": {"COUNT": 8}}
    base = save(vkbench.compile_shaders(tmp_path / "old", **options), tmp_path / "base.json")
    (tmp_path / "new" / "b.comp").write_text(LIVE.replace("main", "mian"))
    gate = vkbench.compile_shaders(tmp_path / "new", against=base, **options, **LIMITS).gate
    assert (gate.result, gate.undecided) == (
        "undecided",
        [f"{tmp_path}/new/b.comp was left out: it has no entry point"],
    )


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"fail_on_spills": 0}, "needs against="),
        ({"against": BLUR}, "not what `vkbench compile --json` prints"),
        ({"against": BLUR, "fail_on_spills": "-1"}, "growth to allow"),
        ({"gpu": RADEON, "device": 0}, "choose one of"),
        ({"defines": {"UNUSED": 1}}, "no shader uses"),
        ({"isa": BLUR}, "takes a folder"),
    ],
)
def test_bad_arguments_are_refused(options, said):
    with pytest.raises(vkbench.InputError, match=said):
        vkbench.compile_shaders(BLUR, **options)


def test_spills_of_both_kinds_count_and_a_figure_that_is_not_given_is_not_compared():
    assert costs_of({"CS": {"VGPRs": 256, "Spilled VGPRs": 3, "Spilled SGPRs": 2}}) == Costs(registers=256, spills=5)
    said = variant_differences("b", {"X": Costs(registers=9), "Y": Costs(registers=9)}, {"X": Costs(registers=8)})
    assert said == ["b saves one register on X."]
    assert variant_differences("b", {"X": Costs(registers=9)}, {"X": Costs(registers=9)}) == [
        "b has the same number of registers on X."
    ]


def test_shader_and_show_print_the_variants_side_by_side(use, cli):
    use(ADRENO)
    ran = cli("shader", BLUR, BILINEAR, "--quick", "-a", "resolution=64x64", "-o", "a.json")
    for text in (ran.stdout, cli("show", "a.json").stdout):
        assert re.search(r"\nblur_bilinear +\d+ +\d+ +0 +\d+ waves", text) and "blur_bilinear saves" in text
