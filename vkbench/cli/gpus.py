"""`vkbench gpus`."""

import click

from vkbench.cli.options import json_option


@click.command
@json_option
def gpus(as_json: bool) -> None:
    """List the catalogue: GPUs whose drivers can be asked about shaders, formats and memory without the hardware."""
    import json

    from vkbench.catalogue import entries
    from vkbench.report.layout import Table, print_table, print_text

    listed = [
        {
            "name": gpu.name,
            "aliases": list(gpu.aliases),
            "title": gpu.title,
            "platform": gpu.platform,
            "found_in": gpu.found_in,
            "driver": gpu.driver.name,
            "note": entries.CAVEAT,
        }
        for gpu in entries.gpus()
    ]
    if as_json:
        print(json.dumps(listed, indent=2))
        return
    rows = [[", ".join([gpu.name, *gpu.aliases]), gpu.title, gpu.found_in, gpu.driver.name] for gpu in entries.gpus()]
    print_table(Table(["name", "GPU", "found in", "Mesa's driver"], rows))
    print_text(entries.CAVEAT)
