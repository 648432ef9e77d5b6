"""What `run` prints: a summary, the tables, or for a gate what changed."""

from tests.results.builders import call

RUN = ("run", "atlas", "gradients", "--quick", "-d", "llvmpipe", "-a", "resolution=64x64")
CASES = ("--case", "atlas/*distance=16,*known-sizes", "--case", "gradients/*repeat-sampler*")


def test_several_suites_print_tables_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    summary = call(*RUN, *CASES, "-o", "base.json").out
    assert "95% interval" not in summary and "`vkbench show base.json`" in summary
    assert call(*RUN, *CASES, "--tables").out.count("95% interval") == 2
    gated = call(*RUN, *CASES, "--against", "base.json", "--fail-on-regression")
    assert gated.status == 0 and "2 times compared" in gated.out and "2 ok" not in gated.out
