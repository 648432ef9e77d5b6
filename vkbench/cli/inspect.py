"""`vkbench inspect`."""

import json
from pathlib import Path
from typing import Any

import click

from vkbench.cli.options import force_option, json_option


@click.command
@click.argument("file", type=Path, help="A texture or an image.")
@click.option("--level", default=0, metavar="N", help="The mip level that --png writes.")
@click.option("--layer", default=0, metavar="N", help="The array layer that --png writes.")
@click.option("--face", default="0", metavar="F", help="The cube face: 0 to 5, or +x, -x, +y, -y, +z or -z.")
@click.option("--slice", default=0, metavar="N", help="The slice of a volume that --png writes.")
@click.option("--png", metavar="OUT", help="Write the image as a PNG.")
@click.option("--role", metavar="ROLE", help="colour, normal, data or hdr. Default: by the file.")
@force_option
@json_option
def inspect(file: Path, as_json: bool, **options: Any) -> None:
    """Show a texture file's format, size, levels, layers and memory."""
    from vkbench import api

    facts = api.inspect(file, **options)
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
