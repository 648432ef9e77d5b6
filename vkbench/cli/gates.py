"""The gates that `compare` and `run --against` share."""

import sys
from typing import TYPE_CHECKING

import click

from vkbench.errors import InputError

if TYPE_CHECKING:
    from vkbench.results.comparison import Comparison
    from vkbench.results.gates import Decision, Gates

# `git bisect run` skips a commit on 125.
EXIT_STATUSES = {"passed": 0, "tripped": 1, "undecided": 125}

slower_option = click.option(
    "--fail-on-slower",
    metavar="PERCENT",
    help="Exit 1 if a case is surely slower by more than this, and 125 if one may be.",
)
regression_option = click.option(
    "--fail-on-regression", is_flag=True, help="Exit 1 on a worse status, worse quality or a missing case."
)


def parse_gates(fail_on_slower: str | None, fail_on_regression: bool) -> "Gates":
    from vkbench.results.gates import Gates

    try:
        percent = None if fail_on_slower is None else float(fail_on_slower.removesuffix("%"))
    except ValueError:
        raise InputError(f"--fail-on-slower takes a percentage such as 25, not {fail_on_slower!r}") from None
    return Gates(percent, fail_on_regression)


def announce(gates: "Gates", decision: "Decision", comparison: "Comparison") -> None:
    """Say on stderr why the gates did not pass."""
    from vkbench.report.gate_text import decision_lines
    from vkbench.report.words import printable

    sys.stdout.flush()
    for line in decision_lines(gates, decision, comparison):
        print(f"vkbench: {printable(line)}", file=sys.stderr)
