"""`compile --host` asks the driver of another machine."""

import json

import vkbench
from tests.conftest import ROOT
from tests.drivers.devices import ADRENO, variables_of


def test_a_host_with_an_adreno_gives_what_the_catalogue_does(targets, cli):
    shader = ROOT / "examples/shaders/blur.frag"
    address = targets.add("adreno", PATH="/usr/bin", **variables_of(ADRENO))
    (row,) = json.loads(cli("compile", shader, "--host", address, "--json").stdout)["shaders"]
    assert row["statistics"] == vkbench.compile_shaders(shader, gpu=ADRENO).shaders[0].statistics != {}
