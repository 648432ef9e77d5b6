"""`vkbench compare`."""

from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.gates import EXIT_STATUSES, FailOnRegression, FailOnSlower, announce, parse_gates
from vkbench.cli.options import Cases, Force, Json
from vkbench.errors import InputError


def compare(
    base: Annotated[Path, typer.Argument(metavar="BASE", help="The results file to compare against.", readable=False)],
    new: Annotated[list[Path], typer.Argument(metavar="NEW...", help="One or more results files.", readable=False)],
    fail_on_slower: FailOnSlower = None,
    fail_on_regression: FailOnRegression = False,
    case: Cases = None,
    in_full: Annotated[bool, typer.Option("--all", help="List every case, even for a gate or many runs.")] = False,
    as_json: Json = False,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print Markdown for a pull request.")] = False,
    junit: Annotated[str | None, typer.Option(metavar="FILE", help="Also write JUnit XML, a test per case.")] = None,
    force: Force = False,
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
    runs, names = open_runs([base, *new], case or ())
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
    raise typer.Exit(EXIT_STATUSES[decision.result])
