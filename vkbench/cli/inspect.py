"""`vkbench inspect`: what a texture file holds."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from vkbench.cli.options import Force, Json


def inspect(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A texture or an image.", readable=False)],
    level: Annotated[int, typer.Option(metavar="N", help="The mip level that --png writes.")] = 0,
    layer: Annotated[int, typer.Option(metavar="N", help="The array layer that --png writes.")] = 0,
    face: Annotated[str, typer.Option(metavar="F", help="The cube face: 0 to 5, or +x, -x, +y, -y, +z or -z.")] = "0",
    slice: Annotated[int, typer.Option(metavar="N", help="The slice of a volume that --png writes.")] = 0,
    png: Annotated[str | None, typer.Option(metavar="OUT", help="Write the image as a PNG.")] = None,
    role: Annotated[
        str | None, typer.Option("--role", metavar="ROLE", help="colour, normal, data or hdr. Default: by the file.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Show a texture file's format, size, levels, layers and memory."""
    from vkbench import api

    facts = api.inspect(file, role=role, level=level, layer=layer, face=face, slice=slice, png=png, force=force)
    print(json.dumps(facts, indent=2) if as_json else _as_text(facts))


def _as_text(facts: dict[str, Any]) -> str:
    from vkbench.report.words import printable

    size = f"{facts['width']}x{facts['height']}" + (f"x{facts['depth']}" if facts["depth"] > 1 else "")
    rows = [
        ("file", printable(facts["file"])),
        ("container", facts["container"]),
        ("format", facts["format"]),
        ("role", f"{facts['role']}, because {facts['role_reason']}"),
        ("size", size),
        ("levels", facts["levels"]),
        ("layers", f"{facts['layers']}" + (", of 6 cube faces" if facts["faces"] > 1 else "")),
        ("memory", f"{facts['bytes']:,} bytes, at {facts['bits_per_texel']:.3g} bits per texel"),
    ]
    for level in facts["level_sizes"]:
        extent = f"{level['width']}x{level['height']}"
        rows.append((f"level {level['level']}", f"{extent:<12}{level['bytes']:>13,} bytes"))
    rows += [("note", note) for note in facts["notes"]]
    return "\n".join(f"{label:<11}{value}" for label, value in rows)
