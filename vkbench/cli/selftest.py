"""`vkbench selftest`."""

import sys
from collections.abc import Sequence
from functools import cache

import click

from vkbench.cli.options import device_option, host_option


@click.command
@click.argument("suites", nargs=-1, metavar="[SUITE]...", help="Default: all.")
@device_option
@host_option
def selftest(suites: Sequence[str], device: str | None, host: str | None) -> None:
    """Show that the checks catch planted faults on this device."""
    from collections import Counter

    from vkbench import api
    from vkbench.report.layout import Table, print_table, print_text

    announce = cache(lambda suite: print(f"Planting faults in {suite}", file=sys.stderr))
    names: list[str] = []
    verdicts = api.selftest(
        suites,
        device=device,
        host=host,
        progress=lambda each: announce(each.case.suite),
        on_device=lambda info: names.append(info.name),
    )

    rows = [
        [each.case.suite, each.fault, each.result, each.case.status, next(iter(each.case.failed_checks), "")]
        for each in verdicts
    ]
    remarks = {
        index: f"{each.case.id}: {each.case.reason or 'passed'}"
        for index, each in enumerate(verdicts)
        if each.result != "caught"
    }
    headers = ["suite", "fault", "verdict", "status", "first failed check"]
    notes = ["A fault is untested where its case fails even without it, or where the device or host cannot take it."]
    print_table(Table(headers, rows, names[0], keys=2, remarks=remarks, notes=notes))
    counts = Counter(each.result for each in verdicts)
    print_text(f"{counts['caught']} caught, {counts['missed']} missed, {counts['untested']} untested.")
    sys.exit(1 if any(each.failed for each in verdicts) else 0)
