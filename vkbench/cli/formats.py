"""`vkbench formats`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vkbench.cli.options import (
    device_option,
    force_option,
    gpu_option,
    host_option,
    input_option,
    json_option,
    only_one,
)
from vkbench.errors import InputError

if TYPE_CHECKING:
    from vkbench.hardware.formats import Feature, FormatRow, Matrix
    from vkbench.hardware.info import DeviceInfo


@click.command
@click.argument("glob", required=False, help="A format's name, short name or glob.")
@device_option
@host_option
@gpu_option
@click.option(
    "--feature",
    "features",
    multiple=True,
    metavar="F",
    help="Only formats with this feature, as sampled_image, linear:blit_src or cube. "
    "--across also takes a device feature or an extension.",
)
@input_option("--against", "D_OR_FILE", "Show how another device, a GPU of `gpus` or a file differs.")
@click.option(
    "--across",
    multiple=True,
    metavar="FILE...",
    help="Compare results files, profiles, vulkaninfo's JSON, gpuinfo.org's reports and folders of them.",
)
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print the matrix of --across as CSV.")
@click.option("--output", "-o", "figure", metavar="FILE", help="Draw the matrix as a PNG, SVG or PDF file.")
@force_option
def formats(
    glob: str | None,
    device: str | None,
    host: str | None,
    gpu: Sequence[str],
    features: Sequence[str],
    against: str | None,
    across: Sequence[str],
    as_json: bool,
    as_csv: bool,
    figure: str | None,
    force: bool,
) -> None:
    """List a device's formats, with their block sizes, features and sample counts, or compare devices."""
    from vkbench.catalogue.entries import CAVEAT, find_gpus
    from vkbench.gpu.queries import device_info
    from vkbench.hardware.formats import format_rows, parse_features

    if across and against:
        raise InputError("choose one of --across and --against")
    if as_json and as_csv:
        raise InputError("choose one of --json and --csv")
    if not across and (as_csv or figure):
        raise InputError(f"{'--csv' if as_csv else '-o'} needs --across")
    gpus = [each.name for each in find_gpus(name for word in gpu for name in word.split(","))]
    notes = [CAVEAT] if gpus else []
    if across:
        from vkbench import api

        live = [device_info(device, host)] if device or host else []
        live += [device_info(gpu=name) for name in gpus]
        matrix = api.formats_across(*live, *across, glob=glob, features=features, figure=figure, force=force)
        matrix.notes.extend(notes)
        if figure:
            print(f"Saved {figure}", file=sys.stderr)
        _print_matrix(matrix, glob, as_json, as_csv)
        return
    wanted = parse_features(features)
    here = device_info(device, host, only_one("--gpu without --across", gpus))
    if against is None:
        _print_formats(here, format_rows(here, glob, wanted), notes, as_json)
    else:
        _print_differences(here, against, host, glob, wanted, notes, as_json)


def _print_formats(device: "DeviceInfo", rows: "list[FormatRow]", notes: list[str], as_json: bool) -> None:
    from msgspec.structs import asdict

    from vkbench.report.format_tables import formats_table
    from vkbench.report.layout import print_table, print_text

    if as_json:
        _print_json([asdict(row) | _noted(notes) for row in rows])
    else:
        print_table(formats_table(device, rows))
        print_text(*notes)


def _print_differences(
    device: "DeviceInfo",
    other: str,
    address: str | None,
    glob: str | None,
    features: "list[Feature]",
    notes: list[str],
    as_json: bool,
) -> None:
    from vkbench.catalogue.entries import CAVEAT, gpus_by_name
    from vkbench.device_files.files import read_devices
    from vkbench.gpu.queries import device_info
    from vkbench.hardware.formats import Support, differences
    from vkbench.report.format_tables import differences_table
    from vkbench.report.layout import print_table, print_text

    if Path(other).suffix.lower() == ".json" or Path(other).is_file():
        theres = read_devices(other)
    elif other.lower() in gpus_by_name():
        theres, notes = [Support.of(device_info(gpu=other))], [CAVEAT]
    else:
        theres = [Support.of(device_info(other, address))]
    there_name, found = (
        " and ".join(each.name for each in theres),
        differences(Support.of(device), theres, glob, features),
    )
    if as_json:
        _print_json({"here": device.name, "there": there_name, "differences": found} | _noted(notes))
    else:
        print_table(differences_table(device.name, there_name, found))
        print_text(*notes)


def _print_matrix(matrix: "Matrix", glob: str | None, as_json: bool, as_csv: bool) -> None:
    from vkbench.hardware.formats import MOST_COLUMNS
    from vkbench.hardware.reach import ALL
    from vkbench.report import format_tables, reach_text
    from vkbench.report.layout import print_table, print_text
    from vkbench.report.words import printable

    for each in matrix.unreadable:
        print(printable(f"vkbench: skipped {each.path}: {each.reason}"), file=sys.stderr)
    is_overview = not (glob or matrix.features)
    if as_json:
        _print_json(matrix)
    elif as_csv:
        format_tables.write_matrix_csv(matrix, sys.stdout)
        for note in matrix.notes:
            print(printable(note), file=sys.stderr)
    elif matrix.reach[ALL].models <= MOST_COLUMNS:
        print_table(format_tables.matrix_table(matrix, every_row=bool(glob)))
        print_text(*format_tables.matrix_summary(matrix), *(reach_text.cover_lines(matrix) if is_overview else ()))
        print_text(*matrix.notes)
    else:
        print_table(reach_text.share_table(matrix, every_row=bool(glob)))
        if is_overview:
            print_text("")
            print_table(reach_text.family_table(matrix))
        print_text("", *reach_text.lacking_lines(matrix, names_all=not is_overview))
        print_text(*(() if matrix.features else reach_text.cover_lines(matrix)), *matrix.notes)


def _noted(notes: list[str]) -> dict[str, str]:
    return {"note": " ".join(notes)} if notes else {}


def _print_json(data: object) -> None:
    import msgspec

    print(msgspec.json.format(msgspec.json.encode(data)).decode())
