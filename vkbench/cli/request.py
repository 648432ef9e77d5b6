"""The options that `run` and `shader` share, and the `Request` that they make."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import click

from vkbench.cli.gates import parse_gates, regression_option, slower_option
from vkbench.cli.options import HOST_HELP, force_option, input_option, only_one, split_axes

list_option = click.option("--list", "list_only", is_flag=True, help="Print the cases' ids and run nothing.")
# These options go into the request as they are.
UNCHANGED = ("machine", "cases", "effort", "quick", "save_images", "resume", "output", "force", "against", "time_limit")


def takes_request(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the shared options, which it gets as one `Request` in its parameter `request`."""

    @click.option("--device", "-d", metavar="D", help="An index, part of a name, or all. Default: the fastest kind.")
    @click.option("--host", multiple=True, metavar="HOST", help=f"{HOST_HELP} May be repeated.")
    @click.option("--machine", metavar="NAME", help="The machine's name in the results file. Default: its host name.")
    @click.option("--axis", "-a", multiple=True, metavar="AXIS=V1,V2", help="Replace an axis's default values.")
    @click.option("--case", "cases", multiple=True, metavar="ID_GLOB", help="Run only the cases that match.")
    @click.option("--effort", metavar="EFFORT", help="The encoders' effort: fast, medium or thorough.")
    @click.option("--quick", is_flag=True, help="Smaller frames, shorter timing, fewer values.")
    @click.option("--save-images", is_flag=True, help="Keep frames, maps and assembly beside the results.")
    @click.option(
        "--counters",
        multiple=True,
        is_flag=False,
        flag_value="",
        metavar="[NAME,...]",
        help="Record these hardware counters. With no name, list the device's.",
    )
    @click.option("--resume", is_flag=True, help="Run only what the output file lacks.")
    @click.option("--output", "-o", metavar="FILE", help="Default: a new file in results/.")
    @force_option
    @input_option("--against", "BASE", "Compare with this results file, and apply the gates.")
    @slower_option
    @regression_option
    @click.option(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="How long to measure doubtful cases again. Default: 30 s or more.",
    )
    @wraps(command)
    def with_request(
        device: str | None,
        host: Sequence[str],
        axis: Sequence[str],
        counters: Sequence[str],
        fail_on_slower: str | None,
        fail_on_regression: bool,
        **others: Any,
    ) -> None:
        request = {name: others.pop(name) for name in UNCHANGED} | {
            "device": device,
            "host": host,
            "axes": split_axes(axis),
            "gates": parse_gates(fail_on_slower, fail_on_regression),
            "counters": [name for value in counters for name in value.split(",") if name.strip()],
        }
        if counters and not request["counters"]:
            _print_counters(device, only_one("--host", host))
        else:
            command(request=request, **others)

    return with_request


def _print_counters(device: str | None, host: str | None) -> None:
    from vkbench import api
    from vkbench.report.layout import Table, print_table

    if rows := [counter[:4] for counter in api.counters(device, host=host)]:
        print_table(Table(["counter", "unit", "category", "description"], rows))
    else:
        print("This device has no counters: it does not offer VK_KHR_performance_query.")
