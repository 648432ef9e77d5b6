"""`vkbench compare`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from vkbench.cli.gates import EXIT_STATUSES, announce, parse_gates, regression_option, slower_option
from vkbench.cli.options import cases_option, files_argument, force_option, json_option
from vkbench.errors import InputError


@click.command
@click.argument("base", type=Path, help="The results file to compare against.")
@files_argument("new", "NEW...", "One or more results files.")
@slower_option
@regression_option
@cases_option
@click.option("--all", "in_full", is_flag=True, help="List every case, even for a gate or many runs.")
@json_option
@click.option("--markdown", is_flag=True, help="Print Markdown for a pull request.")
@click.option("--junit", metavar="FILE", help="Also write JUnit XML, a test per case.")
@force_option
def compare(
    base: Path,
    new: Sequence[Path],
    fail_on_slower: str | None,
    fail_on_regression: bool,
    cases: Sequence[str],
    in_full: bool,
    as_json: bool,
    markdown: bool,
    junit: str | None,
    force: bool,
) -> None:
    """Compare runs case by case, with verdicts."""
    import msgspec

    from vkbench.outputs import check_output, file_at, write_file
    from vkbench.report import ci
    from vkbench.report.comparison_text import print_comparison
    from vkbench.results.comparison import compare_runs
    from vkbench.results.sources import open_runs

    if as_json and markdown:
        raise InputError("choose one of --json and --markdown")
    gates = parse_gates(fail_on_slower, fail_on_regression)
    runs, names = open_runs([base, *new], cases)
    comparison = compare_runs(runs, names)
    decision = gates.decide(comparison)
    if junit is not None:
        path = file_at(junit, "junit.xml")
        check_output(path, "JUnit file", [base, *new], force)
        write_file(path, ci.junit(comparison, gates))
    if markdown:
        print("\n".join(ci.markdown_comparison(comparison, gates)))
    elif as_json:
        outcome = {
            "gate": decision.result if gates else None,
            "tripped": {
                "slower": decision.slower,
                "regressions": decision.regressions,
                "unmatched": decision.unmatched,
            },
            "undecided": decision.undecided,
        }
        print(msgspec.json.encode(msgspec.structs.asdict(comparison) | outcome).decode())
    else:
        print_comparison(comparison, runs[0], in_full, only_changes=bool(gates))
    announce(gates, decision, comparison)
    sys.exit(EXIT_STATUSES[decision.result])
