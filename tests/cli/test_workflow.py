import os
import re
import subprocess
import sys
from xml.etree import ElementTree

from tests.conftest import ROOT


def test_the_example_workflows_commands_run(tmp_path):
    lines = (ROOT / "examples/driver-gate.yml").read_text().replace("\\\n", "").splitlines()
    commands = [found[1] for line in lines if (found := re.match(r" *(?:run: )?(vkbench .*)", line))]
    one_case = "filtering -a filter=bilinear -a address=repeat -a scale=1 -a bias=0 -a stage=compute"
    script = "\n".join([f'vkbench() {{ "{sys.executable}" -m vkbench "$@"; echo "$1 $?" >> statuses; }}', *commands])
    script = script.replace("run --quick", f"run --quick --device llvmpipe {one_case}")
    script = script.replace("--against", "--time-limit 1 --against")
    variables = {"GITHUB_STEP_SUMMARY": "summary.md", "PYTHONPATH": str(ROOT)}
    subprocess.run(["bash", "-c", script], cwd=tmp_path, env=os.environ | variables, check=True)
    # Which way the gate goes depends on the machine's noise.
    assert re.fullmatch(r"run 0\nrun (0|1|125)\nreport 0\ncompare \1\n", (tmp_path / "statuses").read_text())
    assert (tmp_path / "summary.md").read_text().startswith("## vkbench: the gate")
    assert ElementTree.parse(tmp_path / "runs/junit.xml").getroot().get("tests") == "1"
