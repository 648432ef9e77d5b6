"""`vkbench view`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from vkbench.cli.options import Device, Force, split_axes
from vkbench.errors import InputError


def view(
    device: Device = None,
    texture: Annotated[Path | None, typer.Option(metavar="FILE", help="Your texture, for the floor.")] = None,
    role: Annotated[str | None, typer.Option(help="What --texture holds: colour, normal, data or hdr.")] = None,
    axis: Annotated[
        list[str] | None,
        typer.Option("--axis", "-a", metavar="AXIS=V1,V2", help="Start with this value; with two, in a split view."),
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WxH", help="The window's size. Default: to suit the device.")
    ] = None,
    frames: Annotated[int | None, typer.Option(metavar="N", min=1, help="Close after this many frames.")] = None,
    screenshot: Annotated[Path | None, typer.Option(metavar="OUT", help="Save the last frame as a PNG file.")] = None,
    force: Force = False,
) -> None:
    """Show the scene in a window, and change its settings live. H lists the keys."""
    from vkbench import api
    from vkbench.kit.axes import frame_size, resolution
    from vkbench.report.words import printable
    from vkbench.viewer import app
    from vkbench.viewer.request import ViewRequest, parse_axes, suite_for
    from vkbench.viewer.screenshots import check_destination

    given = parse_axes(split_axes(axis or []))
    window_size = frame_size(resolution("--size", size)[0]) if size else None
    job = api.list_cases(suite_for(given), textures=[texture] if texture else (), role=role)
    if screenshot:
        check_destination(screenshot, job.input_files, force)
    if len(job.sources) > 1:
        raise InputError(f"{texture} holds {len(job.sources)} pictures, and the viewer shows one: name its file")
    (source,) = job.sources.values()
    for note in source.notes:
        print(printable(f"{source.name}: {note}"), file=sys.stderr)
    request = ViewRequest(
        formats=list(dict.fromkeys(case.params["format"] for case in job.cases)),
        effort=job.settings.effort,
        given=given,
        source=source if texture else None,
        texture=texture,
        role=role,
        device=device,
        size=window_size,
        frames=frames,
        screenshot=screenshot,
    )
    app.view(request)
