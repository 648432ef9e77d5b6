"""The progress bars that the commands share."""

from rich import progress
from rich.console import Console
from rich.table import Column


def new_bars(console: Console) -> progress.Progress:
    """Bars that are drawn only on a terminal, and only when they are told to be."""
    return progress.Progress(
        progress.BarColumn(24),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
        console=console,
        expand=True,
        transient=True,
        redirect_stdout=False,
        # A refresh thread would take the processor, and the interpreter, in the middle of a sample.
        auto_refresh=False,
        disable=not console.is_interactive,
    )
