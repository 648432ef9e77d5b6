"""Prints findings under their topics: all of them, or the summary that fits on one screen."""

import shlex
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from vkbench.report import words
from vkbench.report.findings.finding import Finding
from vkbench.report.findings.problems import circumstances, problems
from vkbench.report.findings.summary import findings, findings_by_suite, in_reading_order
from vkbench.report.layout import folded, print_text, terminal_width, text_width
from vkbench.report.tables import device_heading
from vkbench.results.presentation import DETAIL_RANK
from vkbench.results.schema import Run
from vkbench.results.sources import path_text

MOST_LINES, MOST_COLUMNS = 40, 100
TOPIC_COLUMNS = 14
# Problems come first, but past this many lines they wait until every suite has had its say.
LINES_FOR_PROBLEMS = 8
MOST_LINES_OF_A_FINDING = 3


def print_findings(run: Run) -> None:
    """Print every finding, as it follows the tables."""
    _print(findings(run), terminal_width(), None)


def print_summary(run: Run, path: Path | None = None) -> None:
    """Print the findings that fit on one screen, and where to see more."""
    width = min(terminal_width(), MOST_COLUMNS)
    leading, of_suites = [*circumstances(run), *problems(run)], findings_by_suite(run)
    file = shlex.quote(path_text(path)) if path else "FILE"
    footer = "`vkbench show {}` has every finding and table."
    footer = footer.format(file if text_width(footer.format(file)) <= width else "FILE")
    footer += " `vkbench explain` writes a bug report." if run.failed else ""
    room = MOST_LINES - 1 - len(folded(_no_room(len(run.cases)) + footer, width))
    kept = _fitting(leading, of_suites, room, width)
    missed = sum(each.warning for own in (leading, *of_suites) for each in own if id(each) not in kept)
    print_text(*folded(device_heading(run), width, 1), bold=True, wrapped=False)
    _print([each for each in in_reading_order(leading, of_suites) if id(each) in kept], width, MOST_LINES_OF_A_FINDING)
    print_text(*folded(_no_room(missed) + footer, width), wrapped=False)


def headline(run: Run, suite: str) -> list[str]:
    """The lines of a finished suite's worst problem and its first finding, for a run that is still going on."""
    own = replace(run, cases=[case for case in run.cases if case.suite == suite])
    ranked = sorted(findings_by_suite(own)[-1], key=lambda each: each.rank)
    width = min(terminal_width(), MOST_COLUMNS)
    first = [*islice(problems(own), 1), *ranked[:1]]
    return [line for each in first for line in _lines(each, "", width, MOST_LINES_OF_A_FINDING)]


def _no_room(problems: int) -> str:
    return f"No room for {words.counted(problems, 'more problem')}. " if problems else ""


def _fitting(leading: list[Finding], of_suites: list[list[Finding]], room: int, width: int) -> set[int]:
    """The identities of the findings that get a place. Each suite gets its first before any gets its second."""

    def height(finding: Finding) -> int:
        return len(list(_lines(finding, finding.topic, width, MOST_LINES_OF_A_FINDING)))

    claims: list[tuple[tuple[int, int], Finding]] = []
    used = 0
    for each in (each for each in leading if each.rank < DETAIL_RANK):
        used += height(each) if each.topic else 0
        claims.append(((0, 0) if used <= LINES_FOR_PROBLEMS else (1, 1), each))
    for own in of_suites:
        ranked = list(enumerate(sorted(own, key=lambda each: each.rank)))
        claims += [((1, 0), each) for _, each in ranked[:1]]
        claims += [((each.rank, place + 1), each) for place, each in ranked[1:] if each.rank < DETAIL_RANK]
    kept = set()
    for _, each in sorted(claims, key=lambda claim: claim[0]):
        # Nothing may jump the queue, since a finding can speak of the one before it.
        room -= height(each)
        if room < 0:
            break
        kept.add(id(each))
    return kept


def _print(found: list[Finding], width: int, most: int | None) -> None:
    topic = ""
    for each in found:
        print_text(*_lines(each, topic, width, most), bold=each.warning, wrapped=False)
        topic = each.topic


def _lines(finding: Finding, previous_topic: str, width: int, most: int | None) -> Iterator[str]:
    if not finding.topic:
        yield from folded(finding.text, width, most)
        return
    topic, text = words.printable(finding.topic), finding.text
    if text_width(topic) >= TOPIC_COLUMNS:
        topic, text = "", f"{topic}: {text}"
    elif finding.topic == previous_topic:
        topic = ""
    for line in folded(text, width - TOPIC_COLUMNS, most):
        yield topic + " " * (TOPIC_COLUMNS - text_width(topic)) + line
        topic = ""
