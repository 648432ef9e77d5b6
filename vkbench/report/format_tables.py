"""Format support as tables, with a letter for each feature."""

from collections.abc import Collection, Sequence
from typing import TextIO

from vkbench.errors import InputError
from vkbench.hardware.formats import USES, Difference, FormatRow, Matrix, all_of
from vkbench.hardware.info import DeviceInfo
from vkbench.report import words
from vkbench.report.layout import Table
from vkbench.report.spreadsheet import write_rows

LETTERS = {
    "sampled_image": "S",
    "sampled_image_filter_linear": "L",
    "sampled_image_filter_minmax": "M",
    "sampled_image_depth_comparison": "Z",
    "storage_image": "W",
    "storage_image_atomic": "A",
    "color_attachment": "C",
    "color_attachment_blend": "B",
    "depth_stencil_attachment": "D",
    "blit_src": "r",
    "blit_dst": "w",
    "transfer_src": "<",
    "transfer_dst": ">",
    "uniform_texel_buffer": "U",
    "storage_texel_buffer": "T",
    "storage_texel_buffer_atomic": "a",
    "vertex_buffer": "V",
}
LEGEND = [
    "The features of optimally tiled images, linearly tiled images and buffers are given with a letter for each:",
    ", ".join(f"{letter} = {feature}" for feature, letter in LETTERS.items()) + ".",
    "+ stands for other features, which --json names, and - for none.",
]
ANSWERS = {True: "yes", False: "no", None: "unknown"}
MOST_DRAWN_DEVICES = 100


def _letters(features: Collection[str]) -> str:
    known = "".join(letter for feature, letter in LETTERS.items() if feature in features)
    return known + ("+" if len(known) < len(features) else "") or "-"


def formats_table(device: DeviceInfo, rows: Sequence[FormatRow]) -> Table:
    cells = [
        [
            row.name,
            f"{row.block_width}x{row.block_height}",
            row.block_bytes,
            f"{row.bits_per_texel:.3g}",
            *(_letters(getattr(row, use)) for use in USES),
            ",".join(map(str, row.sample_counts)) or "-",
            ",".join(row.image_types or ()) or "-",
        ]
        for row in rows
    ]
    title = f"{device.name}: {words.counted(len(rows), 'format')}, {sum(row.supported for row in rows)} supported"
    headers = ["format", "block", "bytes", "bits per texel", *USES, "samples", "also sampled as"]
    return Table(headers, cells, title, {2, 3}, notes=LEGEND)


def _abilities(abilities: Sequence[str]) -> str:
    by_use: dict[str, list[str]] = {}
    for ability in abilities:
        use, _, name = ability.partition(":")
        by_use.setdefault(use, []).append(name)
    return "; ".join(f"{use} {_letters(names) if use in USES else ','.join(names)}" for use, names in by_use.items())


def differences_table(here: str, there: str, found: Sequence[Difference]) -> Table:
    cells = [
        [
            each.name,
            f"{each.missing_from or 'there'}: {each.nearest}" if each.nearest else "",
            "unknown there" if each.unknown_there else _abilities(each.only_here),
            _abilities(each.only_there),
        ]
        for each in found
    ]
    unknown = sum(each.unknown_there for each in found)
    title = f"Here: {here}. There: {there}. They differ in {words.counted(len(found) - unknown, 'format')}"
    title += f", and the description leaves {unknown} more unknown." if unknown else "."
    return Table(["format", "if missing, the nearest", "only here", "only there"], cells, title, notes=LEGEND)


def matrix_title(matrix: Matrix) -> str:
    if matrix.rows_are_features:
        return "Device features and extensions"
    return f"Formats with {' and '.join(matrix.features)}" if matrix.features else "Formats that can be sampled"


def matrix_names(matrix: Matrix, every_row: bool) -> list[str]:
    return [name for name, row in matrix.formats.items() if every_row or matrix.rows_are_features or any(row)]


def row_noun(matrix: Matrix) -> str:
    return "feature" if matrix.rows_are_features else "format"


def check_drawable(matrix: Matrix) -> None:
    if len(matrix.devices) > MOST_DRAWN_DEVICES:
        raise InputError(f"a figure has room for {MOST_DRAWN_DEVICES} devices, and there are {len(matrix.devices):,}")


def matrix_table(matrix: Matrix, every_row: bool) -> Table:
    """The matrix, by default without the formats that no device is known to have."""
    cells = []
    for name in matrix_names(matrix, every_row):
        row, substitutes = matrix.row(name), matrix.substitutes.get(name, [None] * len(matrix.devices))
        answers = [_answer(has, other) for has, other in zip(row, substitutes, strict=True)]
        cells.append([name, _on_all(matrix, name), *answers])
    notes = ["The nearest substitute is in brackets. What a profile or an export does not state is unknown."]
    return Table([row_noun(matrix), "on all", *matrix.devices], cells, matrix_title(matrix), notes=notes)


def _on_all(matrix: Matrix, name: str) -> str:
    return _answer(all_of(matrix.row(name)), matrix.shared_substitutes.get(name))


def _answer(has: bool | None, substitute: str | None) -> str:
    return f"{ANSWERS[has]} ({substitute})" if substitute else ANSWERS[has]


def matrix_summary(matrix: Matrix) -> list[str]:
    count, noun = len(matrix.devices), row_noun(matrix)
    subject = {1: "The device is", 2: "Both devices are"}.get(count, f"All {count} devices are")
    if matrix.shared:
        said = f"{subject} known to have {words.counted(len(matrix.shared), noun)}: {', '.join(matrix.shared)}."
    else:
        said = f"None of these {noun}s is known to be on every device."
    lines = ["", said]
    for index, device in enumerate(matrix.devices):
        if matrix.formats and all(matrix.row(name)[index] is None for name in matrix.formats):
            lines.append(f"{device} says nothing about these {noun}s.")
    return lines


def write_matrix_csv(matrix: Matrix, stream: TextIO) -> None:
    rows = [
        [
            name,
            name in matrix.shared,
            matrix.shared_substitutes.get(name),
            *(ANSWERS[answer] for answer in matrix.row(name)),
            *matrix.substitutes.get(name, [None] * len(matrix.devices)),
            matrix.share[name],
        ]
        for name in matrix.formats
    ]
    headers = [row_noun(matrix), "shared", "shared substitute", *matrix.devices]
    write_rows([[*headers, *(f"substitute on {device}" for device in matrix.devices), "share"], *rows], stream)
