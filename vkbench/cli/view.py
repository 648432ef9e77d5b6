"""`vkbench view`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from vkbench.cli.options import device_option, force_option, split_axes
from vkbench.errors import InputError


@click.command
@device_option
@click.option("--texture", type=Path, metavar="FILE", help="Your texture, for the floor.")
@click.option("--role", metavar="ROLE", help="What --texture holds: colour, normal, data or hdr.")
@click.option(
    "--axis", "-a", multiple=True, metavar="AXIS=V1,V2", help="The value to start with. Two values open a split view."
)
@click.option("--size", metavar="WxH", help="The window's size. Default: to suit the device.")
@click.option("--frames", type=click.IntRange(min=1), metavar="N", help="Close after this many frames.")
@click.option("--screenshot", type=Path, metavar="OUT", help="Save the last frame as a PNG file.")
@force_option
def view(
    device: str | None,
    texture: Path | None,
    role: str | None,
    axis: Sequence[str],
    size: str | None,
    frames: int | None,
    screenshot: Path | None,
    force: bool,
) -> None:
    """Show the scene in a window, and change its settings live. H lists the keys."""
    from vkbench import api
    from vkbench.kit.axes import frame_size, resolution
    from vkbench.report.words import printable
    from vkbench.viewer import app
    from vkbench.viewer.request import ViewRequest, parse_axes, suite_for
    from vkbench.viewer.screenshots import check_destination

    given = parse_axes(split_axes(axis))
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
