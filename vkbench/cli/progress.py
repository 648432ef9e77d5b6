"""Shows a run's progress on stderr: a bar for each host on a terminal, and now and then a line in a log.

Each suite's first finding is printed as the suite ends, so that a long run has something to say before its summary.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Self

from rich.console import Console

from vkbench.cli.bars import new_bars
from vkbench.report.words import counted, printable
from vkbench.results.schema import Case, Run
from vkbench.runner.run import Progress
from vkbench.runner.saving.destination import Destination

SECONDS_BETWEEN_LOG_LINES = 10.0


class _Display:
    """The bars, which are on screen while there are any, except when something else is being printed."""

    def __init__(self) -> None:
        console = Console(stderr=True)
        self.is_interactive = console.is_interactive
        self.bars = new_bars(console)
        self.lock = RLock()

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self.lock:
            if self.is_interactive:
                self.bars.stop()
            yield
            if self.bars.task_ids:
                sys.stdout.flush()
                self.bars.start()

    def say(self, line: str) -> None:
        with self.lock:
            print(printable(line), file=sys.stderr)


class TerminalProgress(Progress):
    def __init__(self, display: _Display | None = None, prefix: str = "") -> None:
        self._display, self._prefix = display or _Display(), prefix
        self.paused = self._display.paused
        self._hosts: dict[str, TerminalProgress] = {}
        self._run: Run | None = None
        self._destination: Destination | None = None
        self._saved: tuple[Run, Path | None] | None = None
        self._total = 0
        self._case_id = ""
        self._next_line = time.monotonic() + SECONDS_BETWEEN_LOG_LINES

    def for_host(self, address: str) -> Progress:
        return self._hosts.setdefault(address, TerminalProgress(self._display, f"{address}: "))

    def begun(self, run: Run, destination: Destination | None, cases_left: int) -> None:
        self._run, self._destination, self._total = run, destination, len(run.cases) + cases_left
        place = f" at {run.host['address']}" if "address" in run.host else ""
        kept = f" ({len(run.cases)} are already done)" if run.cases else ""
        with self.paused():
            self._display.say(f"Running {counted(cases_left, 'case')} on {run.device.name}{place}{kept}")
            if run.device.is_software:
                self._display.say("This is a software driver: its times are a CPU's, and say nothing about a GPU.")
            self._task = self._display.bars.add_task(self._prefix, total=self._total, completed=len(run.cases))

    def preparing(self, case_id: str) -> None:
        self._case_id = case_id
        self._show(case_id)

    def encoding(self, fraction: float) -> None:
        self._show(f"encoding {fraction:.0%}: {self._case_id}")

    def finished(self, case: Case) -> None:
        self._show(case.id)

    def _show(self, doing: str) -> None:
        done = len(self._run.cases) if self._run else 0
        with self._display.lock:
            self._display.bars.update(self._task, completed=done, description=self._prefix + doing, refresh=True)
        if not self._display.is_interactive and time.monotonic() > self._next_line:
            self._display.say(f"{self._prefix}{done}/{self._total} {doing}")
            self._next_line = time.monotonic() + SECONDS_BETWEEN_LOG_LINES

    def suite_finished(self, name: str) -> None:
        from vkbench.report.findings.screen import headline

        assert self._run
        with self.paused():
            for line in headline(self._run, name):
                self._display.say(self._prefix + line)

    def remeasuring(self, cases: int, seconds_left: float) -> None:
        self._show(f"measuring {counted(cases, 'doubtful case')} again, for at most {seconds_left:.0f} s more")

    def note(self, message: str) -> None:
        self._display.say(f"vkbench: {self._prefix}{message}")

    def ended(self, run: Run, path: Path | None) -> None:
        with self.paused():
            self._display.bars.remove_task(self._task)
            self._display.say(f"Saved {path}")
        self._run, self._saved = None, (run, path)

    def path_of(self, run: Run) -> Path | None:
        """Where a run that has ended was saved."""
        saved = (each._saved for each in (self, *self._hosts.values()) if each._saved)
        return next((path for ended, path in saved if ended is run), None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_rest: object) -> None:
        if self._display.is_interactive:
            self._display.bars.stop()
        for progress in (self, *self._hosts.values()) if kind is KeyboardInterrupt else ():
            progress._say_what_was_saved()

    def _say_what_was_saved(self) -> None:
        if self._run and self._destination:
            path, wanted = self._destination.path, self._destination.wanted
            said = [] if path == wanted else [f"{wanted} is unchanged"]
            if path.exists():
                said.append(f"{len(self._run.cases)} of {self._total} cases are in {path}")
                if not self._run.complete:
                    said.append("add --resume to run the rest")
            self._display.say(f"Interrupted: {'; '.join(said)}.")
