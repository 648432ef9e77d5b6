"""Findings in a suite's own sentences. `Answer` describes their fields."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from vkbench.ranking import compare_scores
from vkbench.report import words
from vkbench.report.findings.finding import Finding, bracketed, cell, label, value_name
from vkbench.report.findings.phrases import amount_phrase, speed_phrase
from vkbench.results.presentation import DETAIL_RANK, FIELD, GRAMMAR, TIME_NAME, Answer
from vkbench.results.rivals import Rivals, Wanted, alike_but_for, off_baseline, speed_against
from vkbench.results.schema import Case, Run, Value
from vkbench.results.suite_results import SuiteResults, number, shown_time, trusted_time

NOT_APPLIED = "The device did not apply this as asked."


class _UnfillableError(Exception):
    """A sentence speaks of what was not run, or its condition is false."""


def answers(run: Run, suite: SuiteResults, rule: Answer) -> Iterator[Finding]:
    timed = [case for case in suite.cases if shown_time(case)]
    places = [rule.at | {rule.per: value} for value in suite.axes.get(rule.per, ())] or [rule.at]
    found = filter(None, (_answer(run, suite, rule, timed, at) for at in places))
    for index, finding in enumerate(found):
        yield finding._replace(rank=DETAIL_RANK) if index else finding


def _answer(run: Run, suite: SuiteResults, rule: Answer, timed: list[Case], at: Wanted) -> Finding | None:
    by_value = alike_but_for(suite, timed, rule.axis, at)
    if not by_value:
        return None
    quality = suite.metrics.get(rule.quality) or suite.quality_of(run, next(iter(by_value.values())))
    filler = _Filler(Rivals(run, suite, list(by_value.values()), quality), rule.axis, by_value)
    said = [filler.first_of((each,) if isinstance(each, str) else each) for each in rule.sentences]
    if not (said and said[0]):
        return None
    cited = list(filler.cited.values())
    # A reader takes an axis to be at its baseline, so another value is named where the run has both.
    unsaid = [rule.axis, *at, *suite.followers(rule.axis)]
    unsaid += [axis for axis, values in suite.axes.items() if suite.baseline_of(axis) not in values]
    if cited and (held := label(suite, cited[0], off_baseline(suite, cited[0], unsaid))):
        said[0] = f"{said[0].removesuffix('.')}{bracketed(held)}."
    if not all(map(trusted_time, cited)):
        said.append(NOT_APPLIED)
    return Finding("", " ".join(filter(None, said)), list(filler.cited))


@dataclass
class _Filler:
    rivals: Rivals
    axis: str
    by_value: dict[Value, Case]
    cited: dict[str, Case] = field(default_factory=dict)

    def first_of(self, sentences: tuple[str, ...]) -> str:
        """The first sentence that can be filled, or an empty string."""
        for sentence in sentences:
            before = dict(self.cited)
            try:
                return FIELD.sub(lambda match: self._fill(match[1]), sentence)
            except _UnfillableError:
                self.cited = before
        return ""

    def _fill(self, text: str) -> str:
        suite = self.rivals.suite
        if text == "ties":
            return self._ties()
        parts = GRAMMAR.fullmatch(text)
        if not parts:
            raise _UnfillableError
        one, name, relation = self._case(parts["one"]), parts["name"], parts["relation"]
        other = self._case(parts["other"]) if relation else one
        if parts["test"]:
            # Advice stands behind conditions, and must not rest on other work than was asked for.
            is_trusted = trusted_time(one) and trusted_time(other)
            if not is_trusted or self._holds(one, name, relation, other) == ("not" in parts["test"]):
                raise _UnfillableError
            return ""
        if relation and one is other:
            raise _UnfillableError
        if relation and name in (None, TIME_NAME):
            return speed_phrase(self.rivals.run, one, other)
        if relation:
            amounts = _number(one, name), _number(other, name)
            return amount_phrase(suite.metrics[name], *amounts)
        if not name:
            return value_name(suite, self.axis, one.params[self.axis])
        if name == TIME_NAME or name in one.metrics:
            return cell(suite, one, name)
        if name in one.params:
            return str(one.params[name])
        raise _UnfillableError

    def _holds(self, one: Case, name: str | None, relation: str | None, other: Case) -> bool:
        if relation == "is":
            return one is other
        if not relation:
            return bool(one.metrics.get(name or ""))
        if name is None or name == TIME_NAME:
            verdict: str = speed_against(self.rivals.run, one, other)
        else:
            amounts, metric = (_number(other, name), _number(one, name)), self.rivals.suite.metrics[name]
            verdict = compare_scores(*amounts, metric.unit, metric.better)
        return verdict == relation or (relation == "tied" and verdict in ("same", "inconclusive"))

    def _ties(self) -> str:
        tied = self.rivals.fastest()[1:]
        if not tied:
            raise _UnfillableError
        self.cited |= {case.id: case for case in tied}
        return words.listed(value_name(self.rivals.suite, self.axis, case.params[self.axis]) for case in tied)

    def _case(self, name: str) -> Case:
        case = next((case for value, case in self.by_value.items() if str(value) == name), None) or self._chosen(name)
        if not case:
            raise _UnfillableError
        self.cited[case.id] = case
        return case

    def _chosen(self, name: str) -> Case | None:
        match name:
            case "base":
                return self.by_value.get(self.rivals.suite.baseline_of(self.axis))
            case "last":
                return self.rivals.cases[-1]
            case "fastest":
                return next(iter(self.rivals.fastest()), None)
            case "slowest":
                return self.rivals.slowest()
            case "finest":
                return self.rivals.finest()
            case "enough":
                return self.rivals.enough(self._chosen("base"))
        return None


def _number(case: Case, metric: str) -> float:
    amount = number(case, metric)
    if amount is None:
        raise _UnfillableError
    return amount
