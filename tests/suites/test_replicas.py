"""A GPU runs replicas at once, which a software driver never needs. The validation layer finds what they share."""

import pytest

import vkbench
from tests.conftest import ROOT
from vkbench.gpu.targets import RenderPass
from vkbench.timing.sizing import Resize, Sizer

SMALL = {"resolution": ["64x36"]}
CASES = {
    "passes": {**SMALL, "design": ["clear-image", "discard", "separate", "subpasses"], "target": ["rgba8_unorm"]},
    "mipmaps": {"size": ["130x70"], "format": ["rgba8_srgb"], "method": ["blit", "draw", "compute", "single-pass"]},
}
READS_AN_ATTACHMENT = """#version 450
layout(binding = 0, input_attachment_index = 0) uniform subpassInput drawn;
layout(location = 0) out vec4 colour;
void main() { colour = subpassLoad(drawn); }
"""


@pytest.fixture
def run_two_replicas(run_cases, instance, monkeypatch):
    def wanted(sizer, is_sampling):
        return Resize(sizer.size._replace(replicas=2, apart=False), "") if sizer.size.replicas == 1 else None

    def run(suite, **axes):
        cases = run_cases(instance.select("llvmpipe"), suite, **axes)
        assert all(case.validation["every repeat"]["passed"] for case in cases)
        assert not [case.reason for case in cases if case.status == "invalid"]
        assert all(case.time.replicas == 2 for case in cases if case.time)

    monkeypatch.setattr(Sizer, "wanted", wanted)
    return run


@pytest.mark.parametrize("suite", CASES)
def test_the_replicas_of_a_suite_do_not_race(run_two_replicas, suite):
    run_two_replicas(suite, **CASES[suite])


def test_the_replicas_of_an_effect_do_not_race(run_two_replicas):
    run_two_replicas(vkbench.shader_suite(ROOT / "examples/shaders/gaussian/separable.toml"), **SMALL)


def test_each_replica_stores_an_input_attachment_of_its_own(run_two_replicas, tmp_path, monkeypatch):
    """The validation layer does not see a race between one render pass's store and the next one's load."""
    attached, make = [], RenderPass.__init__

    def noting(target, scope, attachments, *rest):
        attached.extend(attachments)
        make(target, scope, attachments, *rest)

    monkeypatch.setattr(RenderPass, "__init__", noting)
    (tmp_path / "reads.frag").write_text(READS_AN_ATTACHMENT)
    run_two_replicas(vkbench.shader_suite(tmp_path / "reads.frag"), **SMALL)
    assert len(set(attached)) == len(attached) >= 4
