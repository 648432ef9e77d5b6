"""`vkbench plan`."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from vkbench.cli.options import force_option, input_option, json_option

SECONDS_BETWEEN_REFRESHES, SECONDS_BETWEEN_LOG_LINES = 0.1, 5.0
# Textures differ in size and are scored two at a time, so fewer than this tell nothing of the pace.
FEWEST_TEXTURES_TIMED = 4


@click.command
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", help="Pictures, folders, glTF and GLB models.")
@click.option(
    "--target",
    multiple=True,
    metavar="T",
    help="desktop, mobile, a GPU of `vkbench gpus`, a device, a host, or a file or folder that describes devices. "
    "May be repeated.",
)
@click.option("--each", is_flag=True, help="Make a plan, a folder and a page for each target.")
@click.option(
    "--budget", metavar="SIZE", help="The memory for all textures, as 64MiB, or desktop=1GiB,mobile=64MiB with --each."
)
@click.option("--min-quality", type=float, metavar="SCORE", help="The least quality of any texture, up to 100.")
@click.option(
    "--min-psnr", type=float, metavar="DB", help="The least PSNR of any texture. --min-quality then defaults to 70."
)
@click.option("--exclude", multiple=True, metavar="GLOB", help="Leave out these files or folders. May be repeated.")
@input_option("--overrides", "FILE", "A TOML file that sets roles, alpha and formats by glob.")
@click.option("--effort", default="medium", metavar="EFFORT", help="The encoders' effort: fast, medium or thorough.")
@click.option("--export", metavar="DIR", help="Write the textures, models and a manifest here.")
@click.option("--container", default="ktx2", metavar="KIND", help="ktx2, or dds for all but ASTC and ETC2 textures.")
@click.option("--output", "-o", metavar="PAGE.html", help="Write a page with each worst crop.")
@force_option
@json_option
def plan(paths: Sequence[str], export: str | None, output: str | None, as_json: bool, **options: Any) -> None:
    """Choose a format and a size for every texture, within a budget."""
    import json

    import msgspec

    from vkbench import api
    from vkbench.planner.text import print_plan

    with _progress() as progress:
        result = api.plan(paths, export=export, output=output, progress=progress, **options)
    plans = list(result.values()) if isinstance(result, dict) else [result]
    if as_json:
        for path, reason in {skipped.path: skipped.reason for one in plans for skipped in one.skipped}.items():
            print(f"vkbench: skipped {path!r}: {reason}", file=sys.stderr)
        print(json.dumps(msgspec.to_builtins(result), indent=2))
    else:
        for index, one in enumerate(plans):
            if index:
                print()
            print_plan(one)
    for saved in filter(None, (export, output)):
        names = f", for each of {', '.join(result)}" if isinstance(result, dict) else ""
        print(f"Saved {saved}{names}", file=sys.stderr)


class TimeLeft:
    """Tells a stage's remaining time from its pace.

    The pace counts from the first texture that took any time: those before it came from the cache, and it had to wait
    for the encoders to load.
    """

    def __init__(self) -> None:
        self._stage, self._stage_start = "", 0.0
        self._first: tuple[int, float] | None = None

    def words(self, stage: str, done: int, total: int, now: float) -> str:
        if stage != self._stage or not done:
            self._stage, self._stage_start, self._first = stage, now, None
        elif not self._first and now - self._stage_start >= SECONDS_BETWEEN_REFRESHES:
            self._first = done, now
        first_done, first_time = self._first or (done, now)
        if done - first_done < FEWEST_TEXTURES_TIMED:
            return ""
        seconds = (now - first_time) / (done - first_done) * (total - done)
        return f"(about {seconds / 60:.0f} min left) " if seconds >= 90 else f"(about {max(seconds, 1):.0f} s left) "


@contextmanager
def _progress() -> Iterator[Callable[[str, int, int, str], None]]:
    """A listener that shows a bar on a terminal, and now and then a line in a log."""
    from rich.console import Console

    from vkbench.cli.bars import new_bars
    from vkbench.report.words import printable

    bars = new_bars(Console(stderr=True))
    task, due = bars.add_task(""), time.monotonic() + SECONDS_BETWEEN_REFRESHES

    clock = TimeLeft()

    def show(stage: str, done: int, total: int, name: str) -> None:
        nonlocal due
        left = clock.words(stage, done, total, time.monotonic())
        if time.monotonic() >= due:
            doing = printable(f"{left}{stage} {name}")
            if bars.disable:
                print(f"{done}/{total} {doing}", file=sys.stderr)
            else:
                bars.start()
                bars.update(task, completed=done, total=total, description=doing, refresh=True)
            due = time.monotonic() + (SECONDS_BETWEEN_LOG_LINES if bars.disable else SECONDS_BETWEEN_REFRESHES)

    try:
        yield show
    finally:
        if not bars.disable:
            bars.stop()
