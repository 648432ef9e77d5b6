from xml.etree import ElementTree

import pytest

from tests.results.builders import HOSTILE, call, case, run, saved


@pytest.fixture
def files(tmp_path):
    def cases(is_new):
        yield case(1, n="same")
        yield case(1 + is_new, n=HOSTILE)
        yield case(1, "invalid" if is_new else "ok", n="broken")
        yield case(None, "unsupported", n="lacked")
        yield case(1, spread=0.4, n="noisy")

    return saved(tmp_path, run(list(cases(False))), run(list(cases(True))))


@pytest.mark.parametrize(
    ("gates", "status", "noisy"), [((), 0, "skipped"), (("--fail-on-slower", 10, "--fail-on-regression"), 1, "error")]
)
def test_junit_never_passes_what_it_could_not_tell(files, tmp_path, gates, status, noisy):
    assert call("compare", *files, *gates, "--junit", tmp_path / "junit.xml").status == status
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    results = {each.get("name")[8:12]: each[0].tag for each in root.iter("testcase")}
    assert results == {"same": "system-out", "=1+1": "failure", "brok": "failure", "lack": "skipped", "nois": noisy}
    assert (root.get("tests"), root.get("failures")) == ("5", "2")


def test_junit_replaces_only_its_own_file(files, tmp_path):
    (tmp_path / "other.xml").write_text("<a/>")
    names = ("junit.xml", "junit.xml", "other.xml", files[0])
    assert [call("compare", *files, "--junit", tmp_path / name).status for name in names] == [0, 0, 2, 2]


def test_markdown_leads_with_the_gate_and_keeps_names_as_text(files):
    result = call("compare", *files, "--markdown", "--fail-on-slower", 10)
    assert result.status == 1 and result.out.startswith("## vkbench: the gate failed")
    assert "| 1.00 ms | 2.00 ms | 2.00 |" in result.out and "ok -> invalid" in result.out
    assert "<" not in result.out and "n=same" not in result.out
