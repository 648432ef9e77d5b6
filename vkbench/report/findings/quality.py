"""Findings about what settings buy."""

from collections import Counter
from collections.abc import Iterator

from vkbench.pareto import front_of
from vkbench.ranking import compare_scores
from vkbench.report import words
from vkbench.report.findings.finding import Finding, amount, bracketed, cell, label, time_measure, value_name, varying
from vkbench.report.grouping import grouped
from vkbench.report.plots.data import is_lossless
from vkbench.results.advice import advise_on
from vkbench.results.budget import Budget
from vkbench.results.presentation import DETAIL_RANK, TIME_NAME, Artefacts, BestPerRate, Budgets
from vkbench.results.rivals import Rivals, remoteness
from vkbench.results.schema import TIMED, Case, Metric, Run
from vkbench.results.suite_results import SuiteResults, axes_holding, texture_of, trusted_time, why_not_recommended
from vkbench.texture.formats import FORMATS

MOST_RATES, MOST_RATES_OF_MANY_PICTURES, MOST_CONDITIONS = 4, 2, 2


def _merit(metric: Metric, case: Case) -> float:
    """A case's score, where more is better."""
    return (amount(case, metric.name) or 0) * (-1 if metric.better == "lower" else 1)


def _score(suite: SuiteResults, case: Case, metric: Metric) -> str:
    text = cell(suite, case, metric.name)
    return f"{text} (lossless)" if is_lossless(metric, amount(case, metric.name) or 0) else text


def best_per_rate(run: Run, suite: SuiteResults, rule: BestPerRate) -> Iterator[Finding]:
    """A finding for each role of texture. Only formats that ran, and that hold every channel, take part."""
    scored = [
        case
        for case in suite.cases
        if case.status in TIMED and amount(case, rule.rate) and not why_not_recommended(run, case)
        if (quality := suite.quality_of(run, case)) and amount(case, quality.name) is not None
    ]
    pictures = axes_holding(suite.info, "texture")
    roles = grouped(scored, lambda case: (texture := texture_of(run, case)) and texture.role).values()
    for index, cases in enumerate(roles):
        quality = suite.quality_of(run, cases[0])
        assert quality
        by_picture = grouped(cases, lambda case: ", ".join(str(case.params.get(axis)) for axis in pictures))
        fronts = {name: _worth_their_rate(each, rule.rate, quality) for name, each in by_picture.items()}
        estimated = "estimated " if any(case.metrics.get(suite.info.estimate_flag) for case in cases) else ""
        describe = _of_one_picture if len(fronts) == 1 else _of_many_pictures
        subject, text, cited = describe(suite, rule, quality, fronts)
        text = f"By {estimated}{words.name_of(quality)} on {subject or 'the picture'}, {text}."
        yield Finding("", text, [case.id for case in cited], rank=DETAIL_RANK if index else 1)


def _worth_their_rate(cases: list[Case], rate: str, quality: Metric) -> list[Case]:
    """The cases that score better than every one of a lower rate, best first."""

    def beats(one: Case, other: Case) -> bool:
        return compare_scores(_merit(quality, one), _merit(quality, other), quality.unit, "higher") != "better"

    return front_of(sorted(cases, key=lambda case: (amount(case, rate), -_merit(quality, case))), beats)[::-1]


def _rate(suite: SuiteResults, rule: BestPerRate, case: Case, is_first: bool) -> str:
    number = f"{amount(case, rule.rate):.3g}"
    return f"{number} {words.name_of(suite.metrics[rule.rate])}" if is_first else number


def _of_one_picture(
    suite: SuiteResults, rule: BestPerRate, quality: Metric, fronts: dict[str, list[Case]]
) -> tuple[str, str, list[Case]]:
    ((picture, front),) = fronts.items()
    shown = _compressed(rule, front)[:MOST_RATES]
    said = [
        f"{value_name(suite, rule.axis, case.params[rule.axis])} {'' if index else 'scores '}"
        f"{_score(suite, case, quality)} at {_rate(suite, rule, case, not index)}"
        for index, case in enumerate(shown)
    ]
    return picture, words.listed(said, MOST_RATES, ", and "), shown


def _of_many_pictures(
    suite: SuiteResults, rule: BestPerRate, quality: Metric, fronts: dict[str, list[Case]]
) -> tuple[str, str, list[Case]]:
    """At each rate, the usual winner and the picture on which it scores worst."""
    pictures = {case.id: name for name, front in fronts.items() for case in front}
    winners = _compressed(rule, [case for front in fronts.values() for case in front])
    rates = grouped(sorted(winners, key=lambda case: -(amount(case, rule.rate) or 0)), lambda c: amount(c, rule.rate))
    said: list[str] = []
    cited: list[Case] = []
    for cases in list(rates.values())[:MOST_RATES_OF_MANY_PICTURES]:
        usual, wins = Counter(case.params[rule.axis] for case in cases).most_common(1)[0]
        won = [case for case in cases if case.params[rule.axis] == usual]
        worst = min(won, key=lambda case: _merit(quality, case))
        said.append(
            f"{value_name(suite, rule.axis, usual)} is best for {wins} at {_rate(suite, rule, worst, not said)} "
            f"(at worst {_score(suite, worst, quality)}, on {pictures[worst.id]})"
        )
        cited += won
    return f"{len(fronts)} textures", ", and ".join(said), cited


def _compressed(rule: BestPerRate, cases: list[Case]) -> list[Case]:
    """The cases in compressed formats, if there are any: the others are what compression is measured against."""
    return [case for case in cases if (each := FORMATS.get(str(case.params[rule.axis]))) and each.compressed] or cases


def artefacts(run: Run, suite: SuiteResults, rule: Artefacts) -> Iterator[Finding]:
    first, *further = rule.metrics
    cases = [case for case in suite.cases if case.status in TIMED and amount(case, first) is not None]

    def name(case: Case) -> str:
        return value_name(suite, rule.axis, case.params.get(rule.axis, ""))

    def size(case: Case) -> list[float]:
        return [amount(case, metric) or 0 for metric in rule.metrics]

    for group in grouped(cases, lambda case: case.params.get(rule.per)).values():
        worst = sorted((max(each, key=size) for each in grouped(group, name).values()), key=size, reverse=True)
        right = [case for case in worst if not amount(case, first) and not why_not_recommended(run, case)]
        wrong = [f"{cell(suite, case, first)} with {name(case)}" for case in worst if amount(case, first)]
        said = []
        if right:
            left = [metric for metric in further[:1] if metric in right[0].metrics]
            flaws = (f"{words.name_of(suite.metrics[each])} {cell(suite, right[0], each)}" for each in left)
            said.append(f"is zero with {words.listed(map(name, right))}{bracketed(*flaws)}")
        if wrong:
            said.append(f"reaches {words.listed(wrong)}")
        if not said:
            continue
        lead = f"With {label(suite, group[0], [rule.per])}, the" if rule.per in suite.varying else "The"
        text = f"{lead} figure for {words.name_of(suite.metrics[first])} {', and '.join(said)}."
        if wrong and all(case.status == "ok" for case in worst):
            text += " That is by design, and no fault of the device."
        yield Finding("", text, [case.id for case in worst])


def budgets(run: Run, suite: SuiteResults, rule: Budgets) -> Iterator[Finding]:
    """The winners under the conditions nearest the baseline. One that wins twice is named once."""
    quality = suite.quality
    scored = [case for case in suite.cases if quality and trusted_time(case) and amount(case, quality.name) is not None]
    if not (quality and scored):
        return
    base = min(scored, key=lambda case: remoteness(suite, case))
    alike = [
        case for case in scored if all(case.params.get(axis) == base.params.get(axis) for axis in suite.conditions)
    ]
    axes = varying(suite, alike)
    said: dict[str, str] = {}
    for multiple in rule.multiples:
        limit = multiple * (amount(base, TIME_NAME) or 0)
        within = [case for case in alike if (amount(case, TIME_NAME) or 0) <= limit]
        if (best := Rivals(run, suite, within, quality).finest()) and best is not base:
            setting = label(suite, best, [axis for axis in axes if best.params.get(axis) != base.params.get(axis)])
            time = "that time" if multiple == 1 else f"{multiple:g}x{'' if said else ' that time'}"
            verb = "" if said else "is "
            said.setdefault(best.id, f"within {time} {verb}{cell(suite, best, quality.name)}{bracketed(setting)}")
    if said:
        plain = label(suite, base, suite.subject) or "the baseline"
        score = f"the {words.name_of(quality)} is {cell(suite, base, quality.name)}"
        text = f"With {plain}, {score} in {cell(suite, base, TIME_NAME)}."
        yield Finding("", f"{text} The best {words.listed(said.values(), len(said), ', and ')}.", [base.id, *said])


def extremes(run: Run, suite: SuiteResults) -> Iterator[Finding]:
    """The ends of the front under each condition, or with many under the one whose best picture is worst."""
    advice, cases = advise_on([run], Budget(), suite.name), {case.id: case for case in suite.cases}
    choices = [
        (choice, quality, cases[choice.cheapest], cases[choice.finest])
        for choice in advice.by_conditions
        if (quality := choice.quality_metric) and choice.cheapest and choice.finest
        if amount(cases[choice.finest], quality.name) is not None
    ]
    among = ""
    if len(choices) > MOST_CONDITIONS:
        alike = [each for each in choices if each[1] == choices[0][1]]
        among = f"the worst of {len(alike)} conditions, "
        choices = [min(alike, key=lambda each: _merit(each[1], each[3]))]
    for choice, quality, fastest, finest in choices:
        rivals = [case for case in suite.cases if choice.conditions.items() <= case.params.items()]
        axes = varying(suite, [case for case in rivals if case.status in TIMED])
        where = among + label(suite, finest, [axis for axis in choice.conditions if axis in suite.varying])
        lead = f"With {where}, the" if where else "The"
        if not axes:
            score = f"the {words.name_of(quality)} is {cell(suite, finest, quality.name)}"
            text = f"{lead} {time_measure(suite)} is {cell(suite, finest, TIME_NAME)}, and {score}."
            yield Finding("", text, [finest.id])
            continue
        ends = [
            (label(suite, case, axes) or "the plain setting")
            + bracketed(cell(suite, case, TIME_NAME), cell(suite, case, quality.name))
            for case in (fastest, finest)
        ]
        tie = f", tied with {words.counted(len(choice.tied), 'other')}" if choice.tied else ""
        text = f"{lead} least {time_measure(suite)} is that of {ends[0]}{tie}."
        best = f"best {words.name_of(quality)}"
        text += f" It also has the {best}." if fastest is finest else f" The {best} is that of {ends[1]}."
        yield Finding("", text, [fastest.id, finest.id])
