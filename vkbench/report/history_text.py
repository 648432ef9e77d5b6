"""A history in words, run by run."""

from collections.abc import Callable, Sequence
from functools import partial

from vkbench.report import words
from vkbench.report.comparison_text import what_changed
from vkbench.report.grouping import grouped
from vkbench.report.layout import print_text
from vkbench.results.comparison import Change
from vkbench.results.history import History, HistoryChange
from vkbench.results.steps import RUNS_TO_CONFIRM

MOST_PER_RUN = 20


def print_history(history: History, in_full: bool = False) -> None:
    for device, runs in grouped(history.runs, lambda run: run.device).items():
        if len(runs) == 1:
            print_text(f"{device}: 1 run, {runs[0].file}, with no other of this device and machine to compare it with.")
            continue
        print_text(
            f"{device}: {words.counted(len(runs), 'run')}, from {runs[0].started} to {runs[-1].started}", bold=True
        )
        changes = [change for change in history.changes if change.device == device]
        _print_changes([change for change in changes if not change.gradual], in_full)
        if creeps := [change for change in changes if change.gradual]:
            print()
            print_text("Changed little by little, with no jump:", bold=True)
            _print_cases(creeps, in_full, partial(_crept, [run.file for run in runs]))
        for spell in (spell for spell in history.slow_spells if spell.device == device):
            print()
            print_text(
                f"From {spell.files[0]} to {spell.files[-1]}, most cases took {words.figure(spell.ratio)} times as "
                "long, and then recovered. The driver's version stayed the same, so this is put down to the machine."
            )
        if unconfirmed := [change for change in history.unconfirmed if change.device == device]:
            print()
            print_text(f"Not yet confirmed, since a change in time has to last for {RUNS_TO_CONFIRM} runs:", bold=True)
            _print_changes(unconfirmed, in_full)
        print()
        cases = len({change.id for change in changes})
        said = f"{words.counted(len(changes), 'change')} in {words.counted(cases, 'case')}"
        print_text(
            f"{said}, {sum(each.regression for each in changes)} for the worse."
            if changes
            else "No lasting change was found."
        )
        if len(runs) < 2 * RUNS_TO_CONFIRM:
            print_text(
                f"Could not tell whether times changed: that takes {2 * RUNS_TO_CONFIRM} runs. Use `vkbench compare`."
            )


def _print_changes(changes: Sequence[HistoryChange], in_full: bool) -> None:
    for own in grouped(changes, lambda change: (change.previous_file, change.file)).values():
        first = own[0]
        driver = f"{first.driver_before} -> {first.driver_after}"
        print()
        print_text(f"{first.file}, {first.started}, after {first.previous_file}", bold=True)
        print_text(
            f"driver: {f'{first.driver_after}, unchanged' if first.driver_before == first.driver_after else driver}"
        )
        _print_cases(own, in_full, _what)


def _print_cases(changes: list[HistoryChange], in_full: bool, what: Callable[[HistoryChange], str]) -> None:
    changes.sort(key=lambda change: (not change.regression, change.kind == "time", -abs((change.ratio or 1) - 1)))
    for change in changes if in_full else changes[:MOST_PER_RUN]:
        print(f"  {words.printable(f'{change.id}: {what(change)}')}")
    if not in_full and len(changes) > MOST_PER_RUN:
        print(f"  and {len(changes) - MOST_PER_RUN} more; --all lists every change")


def _crept(files: list[str], change: HistoryChange) -> str:
    runs = files.index(change.file) - files.index(change.previous_file) + 1
    return f"{_what(change)}, over the {runs} runs from {change.previous_file} to {change.file}"


def _what(change: HistoryChange) -> str:
    if change.kind != "time":
        facts = change.regression, change.before, change.after, change.metric, change.reason
        return what_changed(Change(change.id, change.file, change.kind, *facts))
    before, after = (words.duration(float(time or 0)) for time in (change.before, change.after))
    return f"{words.figure(change.ratio or 0)} times as long, {before} -> {after}"
