"""Findings about what settings cost, for a suite that has no sentences of its own."""

from collections.abc import Iterator

from vkbench.report import words
from vkbench.report.findings.finding import Finding, amount, bracketed, cell, label, time_measure, value_name, varying
from vkbench.report.findings.phrases import speed_phrase
from vkbench.report.grouping import grouped
from vkbench.results.presentation import FIELD, TIME_NAME, Cheapest, Costs, Flagged, Statements
from vkbench.results.rivals import Rivals
from vkbench.results.schema import TIMED, Case, Run, Value
from vkbench.results.suite_results import SuiteResults, shown_time, trusted_time

MOST_VALUES, MOST_STATEMENTS = 8, 6


def costs(suite: SuiteResults, rule: Costs) -> Iterator[Finding]:
    cases = [
        case
        for case in suite.cases
        if case.status in TIMED and rule.axis in case.params and amount(case, rule.metric) is not None
    ]
    if cases and rule.metric != TIME_NAME and suite.metrics[rule.metric].unit == "x":
        cases = [case for case in cases if case.params[rule.axis] != suite.info.baseline.get(rule.axis)]
    if not cases:
        return
    values = [value for value in rule.values if any(case.params[rule.axis] == value for case in cases)]
    if rule.values:
        cases = [case for case in cases if case.params[rule.axis] in (values or [cases[-1].params[rule.axis]])]
    for axis in rule.held:
        cases = _held(suite, cases, rule.axis, axis)
    measure = time_measure(suite) if rule.metric == TIME_NAME else words.name_of(suite.metrics[rule.metric])
    sentence = f"The {measure} is {{}}" if rule.sentence == "{}" else rule.sentence
    for side in grouped(cases, lambda case: case.params.get(rule.across)).values():
        differing = varying(suite, side, [rule.axis])
        named = [axis for axis in (rule.across, *rule.held) if axis in suite.varying]
        own = [axis for axis in named if axis in differing]
        items = [_item(suite, rule, each, own) for each in grouped(side, lambda case: case.params[rule.axis]).values()]
        held = label(suite, side[0], [axis for axis in named if axis not in own])
        text = sentence.replace("{}", words.some(items, "; ", MOST_VALUES))
        yield Finding("", f"{text}{bracketed(held)}.", [case.id for case in side])


def _held(suite: SuiteResults, cases: list[Case], subject: str, axis: str) -> list[Case]:
    """The cases at one value of the axis. A value of the subject that lacks it keeps its cases."""
    values = [case.params[axis] for case in cases if axis in case.params]
    baseline = suite.info.baseline.get(axis)
    value = baseline if baseline in values else next(iter(values), None)
    have = {case.params[subject] for case in cases if case.params.get(axis) == value}
    return [case for case in cases if case.params.get(axis) == value or case.params[subject] not in have]


def _item(suite: SuiteResults, rule: Costs, group: list[Case], own: list[str]) -> str:
    """One value of the axis, with its figure, or else the least and the most of them."""

    def figures(metric: str) -> str:
        cases = sorted(
            (case for case in group if amount(case, metric) is not None), key=lambda c: amount(c, metric) or 0
        )
        return " to ".join(dict.fromkeys(cell(suite, case, metric) for case in (cases[0], cases[-1])))

    steady = [axis for axis in own if axis not in varying(suite, group)]
    text = f"{figures(rule.metric)} with {label(suite, group[0], [rule.axis, *steady]) or group[0].params[rule.axis]}"
    if any(amount(case, rule.buys) is not None for case in group):
        text += f" ({words.name_of(suite.metrics[rule.buys])} {figures(rule.buys)})"
    return text


def cheapest(run: Run, suite: SuiteResults, rule: Cheapest) -> Iterator[Finding]:
    """A finding for each outcome, with the figures of the first setting of the other axes that has it."""
    others = [axis for axis in suite.varying if rule.axis not in (axis, suite.axis(axis).follows)]
    timed = [case for case in suite.cases if trusted_time(case) and rule.axis in case.params]
    groups = grouped(timed, lambda case: tuple(map(case.params.get, others))).values()
    contests = [
        (winners, cases)
        for cases in groups
        if (winners := Rivals(run, suite, cases, suite.quality_of(run, cases[0])).fastest())
    ]
    axes = varying(suite, [cases[0] for _, cases in contests], [rule.axis])

    def name(case: Case) -> str:
        followers = label(suite, case, [axis for axis in suite.varying if axis != rule.axis and axis not in others])
        return value_name(suite, rule.axis, case.params[rule.axis]) + bracketed(followers)

    for alike in grouped(contests, lambda contest: frozenset(map(name, contest[0]))).values():
        winners, cases = alike[0]
        outcome = (
            f"{words.listed(map(name, winners))} tie" if len(winners) > 1 else f"{name(winners[0])} is the fastest"
        )
        text = f"By the {time_measure(suite)}, {outcome}"
        text += bracketed(cell(suite, winners[0], TIME_NAME))
        places = [label(suite, each[0], axes) for _, each in alike]
        text += f" with {places[0]}." if places[0] else "."
        if beaten := [case for case in cases if case not in winners and case.time]:
            second = min(beaten, key=lambda case: amount(case, TIME_NAME) or 0)
            text += f" Next, {name(second)} {speed_phrase(run, second, winners[0])} {name(winners[0])}."
        if len(places) > 1:
            has_commas = any("," in place for place in places)
            rest = words.some(places[1:], "; ") if has_commas else words.listed(places[1:])
            text += f" The outcome is the same with {rest}."
        yield Finding("", text, [case.id for _, each in alike for case in each])


def bare_time(suite: SuiteResults) -> Iterator[Finding]:
    """What is left to say of a suite in which nothing can be compared."""
    if cases := [case for case in suite.cases if shown_time(case)]:
        cases.sort(key=lambda case: case.time.median_ns if case.time else 0)
        ends = " to ".join(dict.fromkeys(cell(suite, case, TIME_NAME) for case in (cases[0], cases[-1])))
        yield Finding("", f"The {time_measure(suite)} is {ends}.", [case.id for case in cases])


def flagged(suite: SuiteResults, rule: Flagged) -> Iterator[Finding]:
    if cases := [case for case in suite.cases if case.metrics.get(rule.metric) is True]:
        values = words.listed(_plain_name(suite, rule.axis, case.params.get(rule.axis, "")) for case in cases)
        yield Finding("", rule.sentence.replace("{}", values), [case.id for case in cases])


def statements(suite: SuiteResults, rule: Statements) -> Iterator[Finding]:
    cases = [
        case
        for case in suite.cases
        if rule.metric in case.metrics and rule.at.items() <= (case.params | case.metrics).items()
    ]

    def filled(case: Case, part: str) -> str:
        known = {axis: _plain_name(suite, axis, value) for axis, value in case.params.items()}
        known |= {name: cell(suite, case, name) for name in case.metrics}
        return FIELD.sub(lambda field: known[field[1]], part) if known.keys() >= set(FIELD.findall(part)) else ""

    if not rule.parts:
        yield from (Finding("", str(case.metrics[rule.metric]), [case.id]) for case in cases)
    elif cases:
        named = FIELD.findall("".join(rule.parts))
        axes = varying(suite, cases, [*named, *rule.implies])
        said = [
            "".join(filled(case, part) for part in rule.parts) + bracketed(label(suite, case, axes)) for case in cases
        ]
        text = rule.sentence.replace("{}", words.listed(said, MOST_STATEMENTS, ", and "))
        yield Finding("", f"{text}.", [case.id for case in cases])


def _plain_name(suite: SuiteResults, axis: str, value: Value) -> str:
    """A value for a sentence that says itself what the axis is."""
    if suite.axis(axis).holds == "format":
        return value_name(suite, axis, value)
    return f"{value:,}" if isinstance(value, int) and value >= 10_000 else str(value)
