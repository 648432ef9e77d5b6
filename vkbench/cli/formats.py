"""`vkbench formats`."""

from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.options import Device, Json, only_one


def formats(
    glob: Annotated[str | None, typer.Argument(help="A format's name, short name or glob.", show_default=False)] = None,
    device: Device = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="F", help="Only formats with this feature, as sampled_image or linear:blit_src."),
    ] = None,
    against: Annotated[
        list[str] | None,
        typer.Option(metavar="D_OR_RESULT", help="Show how another device, or a saved run's, differs."),
    ] = None,
    as_json: Json = False,
) -> None:
    """List a device's formats, with their block sizes, features and sample counts."""
    import msgspec

    from vkbench import api
    from vkbench.format_support import differences
    from vkbench.gpu.queries import parse_features
    from vkbench.report.format_tables import differences_table, formats_table
    from vkbench.report.layout import print_table

    other = only_one("--against", against)
    here = api.device(device)
    if other is None:
        rows = api.formats(glob, device=here, features=feature or ())
        data, table = msgspec.json.encode(rows), formats_table(here, rows)
    else:
        is_file = Path(other).suffix.lower() == ".json" or Path(other).is_file()
        there = api.load(other).device if is_file else api.device(other)
        found = differences(here, there, glob, parse_features(feature or ()))
        data = msgspec.json.encode({"here": here.name, "there": there.name, "differences": found})
        table = differences_table(here, there, found)
    if as_json:
        print(msgspec.json.format(data).decode())
    else:
        print_table(table)
