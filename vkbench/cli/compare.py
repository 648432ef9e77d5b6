"""`vkbench compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.options import Cases, Json
from vkbench.errors import InputError

MOST_FAILURES_LISTED = 20


def compare(
    base: Annotated[Path, typer.Argument(metavar="BASE", help="The results file to compare against.", readable=False)],
    new: Annotated[list[Path], typer.Argument(metavar="NEW...", help="One or more results files.", readable=False)],
    fail_on_slower: Annotated[
        str | None, typer.Option(metavar="PERCENT", help="Exit 1 if a case is surely slower by more than this.")
    ] = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit 1 on a worse status, worse quality or a missing case.")
    ] = False,
    case: Cases = None,
    in_full: Annotated[bool, typer.Option("--all", help="List every case, however many runs there are.")] = False,
    as_json: Json = False,
) -> None:
    """Compare runs case by case, with verdicts."""
    import msgspec

    from vkbench import api
    from vkbench.report import words
    from vkbench.report.comparison_text import describe_change, describe_time, print_comparison

    percent = None if fail_on_slower is None else _percent(fail_on_slower)
    comparison = api.compare(base, new, cases=case or ())
    slower = [] if percent is None else comparison.slower_than(percent)
    regressions = comparison.regressions if fail_on_regression else []
    if as_json:
        tripped = {"slower": slower, "regressions": regressions}
        print(msgspec.json.encode(msgspec.structs.asdict(comparison) | {"tripped": tripped}).decode())
    else:
        print_comparison(comparison, api.load(base), in_full)
    sys.stdout.flush()

    failures = [f"regression in {change.run}: {describe_change(change)}" for change in regressions]
    failures += [f"more than {percent:g}% slower in {time.run}: {describe_time(time)}" for time in slower]
    # A gate that had nothing to look at must not pass.
    if percent is not None:
        failures += [f"{run.run} has no case in common with the base" for run in comparison.runs if not run.matched]
    for failure in failures[:MOST_FAILURES_LISTED]:
        print(f"vkbench: {words.printable(failure)}", file=sys.stderr)
    if len(failures) > MOST_FAILURES_LISTED:
        print(f"vkbench: and {len(failures) - MOST_FAILURES_LISTED} more", file=sys.stderr)
    raise typer.Exit(1 if failures else 0)


def _percent(text: str) -> float:
    try:
        return float(text.removesuffix("%"))
    except ValueError:
        raise InputError(f"--fail-on-slower takes a percentage such as 25, not {text!r}") from None
