"""Gathers a run's findings, in the order to read them."""

from collections.abc import Iterator
from typing import get_args

from vkbench.report.findings import costs, quality
from vkbench.report.findings.answers import answers
from vkbench.report.findings.finding import Finding
from vkbench.report.findings.problems import circumstances, problems
from vkbench.report.grouping import grouped
from vkbench.report.layout import markdown_text
from vkbench.results.presentation import (
    Answer,
    Artefacts,
    BestPerRate,
    Budgets,
    Cheapest,
    Costs,
    Extremes,
    FindingRule,
    Flagged,
    Section,
    Statements,
)
from vkbench.results.schema import Run
from vkbench.results.suite_results import SuiteResults, by_suite


def findings(run: Run) -> list[Finding]:
    """Every finding: the run's circumstances, its problems, the decisions, and then the techniques."""
    return in_reading_order([*circumstances(run), *problems(run)], findings_by_suite(run))


def findings_by_suite(run: Run) -> list[list[Finding]]:
    return [list(_texture_notes(run)), *(_of_suite(run, suite) for suite in by_suite(run).values())]


def in_reading_order(leading: list[Finding], of_suites: list[list[Finding]]) -> list[Finding]:
    """The findings by section, with those of one topic together and the most important of them first."""
    sections = get_args(Section)
    ordered = sorted((each for own in of_suites for each in own), key=lambda each: sections.index(each.section))
    topics = grouped(ordered, lambda each: each.topic).values()
    return [*leading, *(each for topic in topics for each in sorted(topic, key=lambda each: each.rank))]


def _texture_notes(run: Run) -> Iterator[Finding]:
    if noted := {name: texture.notes for name, texture in run.textures.items() if texture.notes}:
        name, notes = next(iter(noted.items()))
        others = f" The tables have notes on {len(noted) - 1} more." if len(noted) > 1 else ""
        yield Finding("Texture", f"{name}: {'; '.join(notes)}.{others}", section="problem")


def _of_suite(run: Run, suite: SuiteResults) -> list[Finding]:
    """The declared findings. Where the cases that were run give none of them, a general one stands in."""
    declared = suite.info.findings
    found = _by_rules(run, suite, declared or [])
    if not found and declared != []:
        rules: list[FindingRule] = [*map(Cheapest, suite.subject), *([Extremes()] if suite.quality else [])]
        found = _by_rules(run, suite, rules)
        found = found or [each._replace(topic=suite.name, section="technique") for each in costs.bare_time(suite)]
    # A conclusion stands under no topic, so that it has the whole line.
    concluded = [case for case in suite.cases if suite.info.conclusion in case.metrics]
    texts = ((f"{suite.name}: {case.metrics[suite.info.conclusion]}", [case.id]) for case in concluded)
    return found + [Finding("", text, rows, section="technique") for text, rows in texts]


def _by_rules(run: Run, suite: SuiteResults, rules: list[FindingRule]) -> list[Finding]:
    return [
        each._replace(
            topic=rule.topic or suite.name,
            warning=rule.section == "problem",
            section=rule.section,
            rank=max(rule.rank, each.rank),
        )
        for rule in rules
        for each in _by_rule(run, suite, rule)
    ]


def _by_rule(run: Run, suite: SuiteResults, rule: FindingRule) -> Iterator[Finding]:
    match rule:
        case Answer():
            return answers(run, suite, rule)
        case Costs():
            return costs.costs(suite, rule)
        case Cheapest():
            return costs.cheapest(run, suite, rule)
        case Flagged():
            return costs.flagged(suite, rule)
        case Statements():
            return costs.statements(suite, rule)
        case BestPerRate():
            return quality.best_per_rate(run, suite, rule)
        case Artefacts():
            return quality.artefacts(run, suite, rule)
        case Budgets():
            return quality.budgets(run, suite, rule)
        case Extremes():
            return quality.extremes(run, suite)


def markdown_findings(run: Run) -> list[str]:
    return [f"- {markdown_text(f'{each.topic}: {each.text}' if each.topic else each.text)}" for each in findings(run)]
