"""`vkbench explain`."""

from pathlib import Path
from typing import Any

import click

from vkbench.cli.options import force_option, host_option


@click.command
@click.argument("result", type=Path, help="A results file.")
@click.argument("case", metavar="CASE_ID", help="A failed case's id, or a glob that picks one.")
@click.option("--output", "-o", default="bug-report", metavar="DIR", help="The folder to write.")
@click.option("--device", "-d", metavar="D", help="Record the replay on this device, not the run's.")
@host_option
@force_option
def explain(result: Path, case: str, **options: Any) -> None:
    """Turn a failed case into a bug report that replays without vkbench."""
    from vkbench import api

    print(api.explain(result, case, **options))
