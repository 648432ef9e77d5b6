"""A comparison for continuous integration: Markdown for a pull request, and JUnit XML."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from vkbench.outputs import stamp
from vkbench.report import words
from vkbench.report.comparison_text import by_run, describe_time, has_moved, outcome, time_cells, what_changed
from vkbench.report.gate_text import decision_lines
from vkbench.report.grouping import grouped
from vkbench.report.layout import Table, markdown_lines, markdown_text
from vkbench.results.comparison import Comparison
from vkbench.results.gates import Decision, Gates

# A comment on a pull request holds 65,536 characters.
MOST_ROWS = 100


def markdown_comparison(comparison: Comparison, gates: Gates) -> Iterator[str]:
    decision = gates.decide(comparison)
    yield from (f"## vkbench: {f'the gate {words.GATE_RESULTS[decision.result]}' if gates else 'comparison'}", "")
    if lines := decision_lines(gates, decision, comparison):
        yield from (*(f"- {markdown_text(line)}" for line in lines), "")
    times, changes = by_run(comparison.cases), by_run(comparison.changes)
    most = max(MOST_ROWS // len(comparison.runs), 5)
    for summary in comparison.runs:
        yield from (f"### {markdown_text(summary.run)} against {markdown_text(comparison.base)}", "")
        yield from (markdown_text(outcome(summary, times[summary.run], changes[summary.run])), "")
        if summary.differences:
            yield from (
                *(f"- {markdown_text(f'{each.what}: {each.base} -> {each.new}')}" for each in summary.differences),
                "",
            )
        worst_first = sorted(changes[summary.run], key=lambda change: not change.regression)
        yield from _table(["case", "change"], [[each.id, what_changed(each)] for each in worst_first], most)
        moved = [case for case in times[summary.run] if has_moved(case)]
        rows = [[case.id, *time_cells(case)] for case in sorted(moved, key=lambda case: -case.ratio)]
        yield from _table(["case", "base", "new", "time ratio", "interval", "verdict"], rows, most, range(1, 5))
        means = [[suite, words.figure(mean)] for suite, mean in summary.geometric_means.items()]
        yield from _table(["suite", "new time over base time, as a geometric mean"], means, most, range(1, 2))


def _table(headers: list[str], rows: list[list[str]], most: int, right: range = range(0)) -> Iterator[str]:
    if rows:
        yield from (*markdown_lines(Table(headers, rows[:most], right=right)), "")
    if len(rows) > most:
        yield from (f"And {len(rows) - most} more, which `vkbench compare --all` lists.", "")


class _Test(NamedTuple):
    element: str
    """`failure`, `error` or `skipped`, or empty for a pass."""
    message: str


def _tests(comparison: Comparison, gates: Gates, decision: Decision) -> dict[tuple[str, str], _Test]:
    """Each run's and case's result, as the gates see it. With no gate, any slowdown or regression is a failure."""
    tests = {(each.run, each.id): _Test("skipped", what_changed(each)) for each in comparison.changes}
    for each in comparison.untimed:
        tests[each.run, each.id] = _Test("skipped", f"{each.status} in both runs: {each.reason}")
    for time in comparison.cases:
        is_open = time.verdict == "inconclusive" and not gates
        tests[time.run, time.id] = _Test("skipped" if is_open else "", f"{describe_time(time)}, {time.verdict}")
    for doubt in decision.undecided:
        tests[doubt.run, doubt.id or "the whole run"] = _Test("error", f"could not tell: {doubt.reason}")
    for run in decision.unmatched:
        tests[run, "the whole run"] = _Test("failure", "it has no case in common with the base")
    slower = decision.slower if gates else [time for time in comparison.cases if time.verdict == "slower"]
    failures = [(time.run, time.id, describe_time(time)) for time in slower]
    failures += [(each.run, each.id, what_changed(each)) for each in (decision if gates else comparison).regressions]
    for key, own in grouped(failures, lambda failure: failure[:2]).items():
        tests[key] = _Test("failure", "; ".join(message for _, _, message in own))
    return tests


def junit(comparison: Comparison, gates: Gates) -> bytes:
    tests = _tests(comparison, gates, gates.decide(comparison))

    def element(parent: ElementTree.Element | None, tag: str, **attributes: object) -> ElementTree.Element:
        texts = {name: words.printable(value) for name, value in attributes.items()}
        return ElementTree.Element(tag, texts) if parent is None else ElementTree.SubElement(parent, tag, texts)

    def counts(keys: list[tuple[str, str]]) -> dict[str, int]:
        kinds = [tests[key].element for key in keys]
        return {
            "tests": len(kinds),
            "failures": kinds.count("failure"),
            "errors": kinds.count("error"),
            "skipped": kinds.count("skipped"),
        }

    root = element(None, "testsuites", name="vkbench", **counts(list(tests)))
    root.append(ElementTree.Comment(stamp("JUnit file")))
    for (run, suite), keys in grouped(sorted(tests), lambda key: (key[0], key[1].partition("/")[0])).items():
        name = f"{run}: {suite}" if len(comparison.runs) > 1 else suite
        group = element(root, "testsuite", name=name, **counts(keys))
        for key in keys:
            case, (kind, message) = element(group, "testcase", classname=name, name=key[1]), tests[key]
            said = element(case, kind, message=message) if kind else element(case, "system-out")
            said.text = words.printable(message)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True) + b"\n"
