"""Findings about the run itself, and about what the driver gets wrong."""

import re
from collections.abc import Iterator

from vkbench.report import words
from vkbench.report.findings.finding import Finding, bracketed, cell, label, time_measure, value_name
from vkbench.report.grouping import grouped
from vkbench.report.tables import INCOMPLETE, SOFTWARE, tally
from vkbench.results.presentation import DETAIL_RANK, TIME_NAME
from vkbench.results.rivals import off_baseline, remoteness
from vkbench.results.schema import Case, Run, Status
from vkbench.results.suite_results import SuiteResults, by_suite, shown_time, trusted_time
from vkbench.results.verdicts import NOTABLE_LOAD

# The statuses that are problems, worst first.
TOPICS: dict[Status, str] = {
    "invalid": "Invalid",
    "error": "Error",
    "unreliable": "Unreliable",
    "ineffective": "Not applied",
}
# A reason starts with this where the specification does not allow what the device did.
DRIVER_BUG = "a driver bug: "
MOST_CAUSES = 8
# One case in a hundred meets some other program even on an idle machine.
BUSY_SHARE_OF_CASES = 0.1


def circumstances(run: Run) -> Iterator[Finding]:
    said = [tally(run)]
    if not run.complete:
        said.append(INCOMPLETE)
    if run.device.is_software:
        said.append(SOFTWARE)
    yield Finding("", " ".join(said), warning=not run.complete)
    times = {case.id: case.time for case in run.cases if case.time}
    busy = [identity for identity, time in times.items() if (time.host_load or 0) >= NOTABLE_LOAD]
    if len(busy) > BUSY_SHARE_OF_CASES * len(times):
        which = f"{len(busy)} of {len(times)} cases were" if len(times) > 1 else "the case was"
        text = f"Other programs ran while {which} timed, so distrust the ratios."
        yield Finding("Busy machine", text, busy, warning=True)
    if throttled := [identity for identity, time in times.items() if time.throttling]:
        text = f"The device had slowed down in {words.counted(len(throttled), 'case')}, so distrust their ratios."
        yield Finding("Throttling", text, throttled, warning=True)


def _cause(case: Case) -> tuple[str, str]:
    """A reason starts with its cause, and goes on with the case's own numbers."""
    stem = re.split(r"[:;]", (case.reason or "").removeprefix(DRIVER_BUG))[0]
    return case.status, re.sub(r"\d+(\.\d+)?", "", stem)


def problems(run: Run) -> Iterator[Finding]:
    """For each cause: the reason of its first case, what it costs if it is ineffective, and the failed checks."""
    wrong = [case for status in TOPICS for case in run.cases if case.status == status]
    causes = list(grouped(wrong, _cause).values())
    shown = causes if len(causes) <= MOST_CAUSES else causes[: MOST_CAUSES - 1]
    suites = by_suite(run)
    for cases in shown:
        topic, rows = TOPICS[cases[0].status], [case.id for case in cases]
        reason = (cases[0].reason or "no reason was recorded").partition("; ")[0].rstrip(".")
        if cases[0].status == "ineffective" and reason.startswith(DRIVER_BUG):
            topic, reason = "Driver bug", reason.removeprefix(DRIVER_BUG)
        text = f"{_counted(cases)}{'. In the first,' if len(cases) > 1 else ':'} {reason}."
        yield Finding(topic, text, rows, True, "problem")
        if cost := _cost(suites, cases):
            yield Finding(topic, *cost, section="problem")
        if checks := dict.fromkeys(name for case in cases for name in case.failed_checks):
            yield Finding(topic, f"Failed checks: {', '.join(checks)}.", rows, section="problem", rank=DETAIL_RANK)
    if rest := [case for cases in causes[len(shown) :] for case in cases]:
        statuses = words.listed(case.status for case in rest)
        text = f"{_counted(rest)}, from {len(causes) - len(shown)} more causes: {statuses}."
        yield Finding("Others", text, [case.id for case in rest], True, "problem")


def _counted(cases: list[Case]) -> str:
    return f"{words.counted(len(cases), 'case')} of {words.listed(case.suite for case in cases)}"


def _cost(suites: dict[str, SuiteResults], cases: list[Case]) -> tuple[str, list[str]] | None:
    """What an ineffective setting costs, beside the same case at the setting's baseline if that was run."""
    timed = [case for case in cases if shown_time(case) and _has_meaningful_times(suites[case.suite])]
    if not timed:
        return None
    # The suite that `advise` would take is the nearest to a real frame.
    suite = max((suites[case.suite] for case in timed), key=lambda each: each.info.advice_priority)
    own = [case for case in reversed(timed) if case.suite == suite.name]
    own.sort(key=lambda case: remoteness(suite, case))
    trusted = {frozenset(case.params.items()): case for case in suite.cases if trusted_time(case)}
    lead = f"It still has a cost in the {suite.name} suite: the {time_measure(suite)} is"
    for case in own:
        for axis in off_baseline(suite, case, suite.conditions):
            if base := trusted.get(frozenset((case.params | {axis: suite.baseline_of(axis)}).items())):
                one, other = (
                    f"{cell(suite, each, TIME_NAME)} with {value_name(suite, axis, each.params[axis])}"
                    for each in (case, base)
                )
                return f"{lead} {one}, against {other}.", [case.id, base.id]
    setting = label(suite, own[0], off_baseline(suite, own[0], list(suite.constants)))
    return f"{lead} {cell(suite, own[0], TIME_NAME)}{bracketed(setting)}.", [own[0].id]


def _has_meaningful_times(suite: SuiteResults) -> bool:
    """A suite of probes declares that it has nothing to conclude from them."""
    return suite.info.findings != [] or bool(suite.info.conclusion)
