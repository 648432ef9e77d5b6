"""`vkbench compare`."""

from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.gates import FailOnRegression, FailOnSlower, announce, parse_gates
from vkbench.cli.options import Cases, Json


def compare(
    base: Annotated[Path, typer.Argument(metavar="BASE", help="The results file to compare against.", readable=False)],
    new: Annotated[list[Path], typer.Argument(metavar="NEW...", help="One or more results files.", readable=False)],
    fail_on_slower: FailOnSlower = None,
    fail_on_regression: FailOnRegression = False,
    case: Cases = None,
    in_full: Annotated[bool, typer.Option("--all", help="List every case, however many runs there are.")] = False,
    as_json: Json = False,
) -> None:
    """Compare runs case by case, with verdicts."""
    import msgspec

    from vkbench.report.comparison_text import print_comparison
    from vkbench.results.comparison import compare_runs
    from vkbench.results.sources import open_runs

    gates = parse_gates(fail_on_slower, fail_on_regression)
    runs, names = open_runs([base, *new], case or ())
    comparison = compare_runs(runs, names)
    if as_json:
        decision = gates.decide(comparison)
        outcome = {
            "gate": decision.result if gates else None,
            "tripped": {"slower": decision.slower, "regressions": decision.regressions},
            "undecided": decision.undecided,
        }
        print(msgspec.json.encode(msgspec.structs.asdict(comparison) | outcome).decode())
    else:
        print_comparison(comparison, runs[0], in_full)
    raise typer.Exit(announce(gates, comparison))
