"""Shows a run's progress on stderr: a bar on a terminal, and now and then a line in a log."""

import sys
import time
from pathlib import Path
from typing import Self

from rich import progress as bars
from rich.console import Console
from rich.table import Column

from vkbench.report.words import counted, printable
from vkbench.results.schema import Case, Run
from vkbench.runner.destination import Destination
from vkbench.runner.run import Progress

SECONDS_BETWEEN_LOG_LINES = 10.0


class TerminalProgress(Progress):
    def __init__(self) -> None:
        console = Console(stderr=True)
        self._interactive = console.is_interactive
        self._bar = bars.Progress(
            bars.BarColumn(24),
            bars.MofNCompleteColumn(),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1)),
            console=console,
            expand=True,
            transient=True,
            redirect_stdout=False,
            # A refresh thread would take the processor, and the interpreter, in the middle of a sample.
            auto_refresh=False,
            disable=not self._interactive,
        )
        self._task = self._bar.add_task("")
        self._run: Run | None = None
        self._destination: Destination | None = None
        self._total = 0
        self._case_id = ""
        self._next_line = time.monotonic() + SECONDS_BETWEEN_LOG_LINES

    def begun(self, run: Run, destination: Destination | None, cases_left: int) -> None:
        self._run, self._destination, self._total = run, destination, len(run.cases) + cases_left
        kept = f" ({len(run.cases)} are already done)" if run.cases else ""
        print(f"Running {cases_left} cases on {run.device.name}{kept}", file=sys.stderr)
        if run.device.is_software:
            print("This is a software driver: its times are a CPU's, and say nothing about a GPU.", file=sys.stderr)
        self._bar.reset(self._task, total=self._total)
        self._bar.start()

    def preparing(self, case_id: str) -> None:
        self._case_id = case_id
        self._show(case_id)

    def encoding(self, fraction: float) -> None:
        self._show(f"encoding {fraction:.0%}: {self._case_id}")

    def finished(self, case: Case) -> None:
        self._show(case.id)

    def _show(self, doing: str) -> None:
        done = len(self._run.cases) if self._run else 0
        self._bar.update(self._task, completed=done, description=doing, refresh=True)
        if not self._interactive and time.monotonic() > self._next_line:
            print(f"{done}/{self._total} {doing}", file=sys.stderr)
            self._next_line = time.monotonic() + SECONDS_BETWEEN_LOG_LINES

    def remeasuring(self, cases: int, seconds_left: float) -> None:
        self._show(f"measuring {counted(cases, 'doubtful case')} again, for at most {seconds_left:.0f} s more")

    def note(self, message: str) -> None:
        print(f"vkbench: {printable(message)}", file=sys.stderr)

    def ended(self, run: Run, path: Path | None) -> None:
        self._bar.stop()
        print(f"Saved {path}", file=sys.stderr)
        self._run = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_rest: object) -> None:
        self._bar.stop()
        if kind is KeyboardInterrupt and self._run and self._destination:
            path, wanted = self._destination.path, self._destination.wanted
            said = [f"{wanted} is unchanged"] * (path != wanted)
            said += [f"{len(self._run.cases)} of {self._total} cases are in {path}"] * path.exists()
            said += ["add --resume to run the rest"] * (path.exists() and not self._run.complete)
            print(f"Interrupted: {'; '.join(said)}.", file=sys.stderr)
