"""`vkbench run`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vkbench.cli.gates import EXIT_STATUSES, announce
from vkbench.cli.options import input_option
from vkbench.cli.request import list_option, takes_request

if TYPE_CHECKING:
    from vkbench.kit.suite import Suite
    from vkbench.outputs import PathLike
    from vkbench.results.gates import Gates
    from vkbench.results.schema import Run
    from vkbench.runner.request.request import Request


@click.command
@click.argument("suites", nargs=-1, metavar="[SUITE or SUITE.toml]...", help="Default: all.")
@click.option(
    "--texture", "textures", multiple=True, metavar="PATH...", help="Your textures: files, folders, glTF or GLB."
)
@input_option("--source", "ORIGINAL", "The original of a compressed --texture, to score against.")
@input_option("--role", "ROLE", "What --texture holds: colour, normal, data or hdr.")
@click.option("--exact-scores", is_flag=True, help="With --quick, encode a large texture whole to score it.")
@click.option("--tables", is_flag=True, help="Print every table, as well as the summary.")
@list_option
@takes_request
def run(
    request: "Request",
    suites: Sequence[str],
    textures: Sequence[str],
    source: str | None,
    role: str | None,
    exact_scores: bool,
    tables: bool,
    list_only: bool,
) -> None:
    """Time and check suites on a device, print a summary and save a results file."""
    request.update({"textures": textures, "source": source, "role": role, "exact_scores": exact_scores})
    run_and_print(suites, request, list_only, tables)


def run_and_print(
    suites: "Sequence[PathLike | Suite]", request: "Request", list_only: bool, tables: bool = False
) -> None:
    from vkbench.report.words import printable
    from vkbench.runner.request.listing import job_for

    job = job_for(suites, request)
    for line in (*(f"vkbench: {note}" for note in job.notes), *job.texture_notes):
        print(printable(line), file=sys.stderr)
    if list_only:
        print(*(case.id for case in job.cases), sep="\n")
        return

    from vkbench.cli.progress import TerminalProgress
    from vkbench.results.gates import Gates
    from vkbench.results.sources import open_runs
    from vkbench.runner.start import start_job

    against, gates, status = request.get("against"), request.get("gates") or Gates(), 0
    # The base is read before the run, so that the run is compared with the base that it was measured against.
    bases, names = ([], []) if against is None else open_runs([against])
    with TerminalProgress() as progress:
        for result in start_job(job, request, "results", progress):
            with progress.paused():
                if tables or not gates:
                    _print_run(result, progress.path_of(result), tables)
            if bases:
                status = _print_decision(gates, bases[0], names[0], result, tables)
            elif result.failed:
                status = 1
    sys.exit(status)


def _print_run(result: "Run", path: Path | None, tables: bool) -> None:
    from vkbench.report.findings.screen import print_findings, print_summary
    from vkbench.report.tables import print_tables

    if tables or len({case.suite for case in result.cases}) == 1:
        print_tables(result)
        print()
        print_findings(result)
    else:
        print_summary(result, path)


def _print_decision(gates: "Gates", base: "Run", base_name: str, new: "Run", tables: bool) -> int:
    """Print the comparison with the base, and return the exit status."""
    from vkbench.report.comparison_text import print_comparison
    from vkbench.report.layout import print_text

    decided = gates.decide_run(base, new, names=[base_name, "this run"])
    shared, total = len(decided.base.cases), len(base.cases)
    print()
    if shared < total:
        print_text(f"This command ran {shared} of the base's {total} cases; the rest are left out.")
    print_comparison(decided.comparison, decided.base, in_full=tables, only_changes=True)
    announce(gates, decided.decision, decided.comparison)
    return EXIT_STATUSES[decided.result]
