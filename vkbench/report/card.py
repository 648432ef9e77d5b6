"""A run as a short Markdown card, with the same few figures for every device."""

from collections.abc import Iterator

from vkbench.report.findings.finding import bracketed, cell, label
from vkbench.report.findings.problems import circumstances
from vkbench.report.layout import Table, markdown_lines, markdown_text
from vkbench.results.presentation import TIME_NAME, CardFigure
from vkbench.results.rivals import alike_but_for, off_baseline, speed_against
from vkbench.results.schema import Run
from vkbench.results.suite_results import SuiteResults, by_suite, chosen_sizes, shown_time


def card_lines(run: Run) -> Iterator[str]:
    """The card. It is for pasting in public, so it names neither the machine nor its address."""
    device = run.device
    facts = [device.driver, device.api_version and f"Vulkan {device.api_version}", f"vkbench {run.vkbench}"]
    if run.settings.get("quick"):
        facts.append("a quick run")
    yield f"**{markdown_text(device.name)}**: {markdown_text(', '.join(filter(None, facts)))}."
    yield markdown_text(" ".join(each.text for each in circumstances(run)))
    rows = [[each.label, _figure(run, suite, each)] for suite in by_suite(run).values() for each in suite.info.card]
    if rows:
        yield from ("", *markdown_lines(Table(["measure", "result"], rows, right={1})))


def _figure(run: Run, suite: SuiteResults, figure: CardFigure) -> str:
    values = (figure.value,) if figure.over is None else (figure.value, figure.over)
    by_value = alike_but_for(suite, suite.cases, figure.axis, figure.at | {figure.axis: values})
    if len(by_value) < len(values):
        return "not run"
    cases = [by_value[value] for value in values]
    if untimed := [case for case in cases if not shown_time(case)]:
        return untimed[0].status
    case, base = cases[0], cases[-1]
    assert case.time and base.time
    notes = [label(suite, case, off_baseline(suite, case, [figure.axis, *figure.at, *suite.followers(figure.axis)]))]
    notes += dict.fromkeys(each.status for each in cases if each.status != "ok")
    if figure.over is not None:
        if speed_against(run, case, base) == "inconclusive":
            notes.append("too noisy to rank")
        return f"{case.time.median_ns / base.time.median_ns:.2f}x{bracketed(*notes)}"
    if figure.metric == TIME_NAME:
        notes += chosen_sizes(run, case).values()
    elif figure.metric not in case.metrics:
        return "not measured"
    return cell(suite, case, figure.metric) + bracketed(*notes)
