"""Format support as tables, with a letter for each feature."""

from collections.abc import Collection, Sequence

from vkbench.device_info import DeviceInfo
from vkbench.format_support import USES, Difference, FormatRow
from vkbench.report import words
from vkbench.report.layout import Table

LETTERS = {
    "sampled_image": "S",
    "sampled_image_filter_linear": "L",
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
        ]
        for row in rows
    ]
    title = f"{device.name}: {words.counted(len(rows), 'format')}, {sum(row.supported for row in rows)} supported"
    return Table(["format", "block", "bytes", "bits per texel", *USES, "samples"], cells, title, {2, 3}, notes=LEGEND)


def _abilities(abilities: Sequence[str]) -> str:
    by_use: dict[str, list[str]] = {}
    for ability in abilities:
        use, _, name = ability.partition(":")
        by_use.setdefault(use, []).append(name)
    return "; ".join(f"{use} {_letters(names) if use in USES else ','.join(names)}" for use, names in by_use.items())


def differences_table(here: DeviceInfo, there: DeviceInfo, found: Sequence[Difference]) -> Table:
    cells = [
        [
            each.name,
            f"{each.missing_from}: {each.nearest}" if each.nearest else "",
            _abilities(each.only_here),
            _abilities(each.only_there),
        ]
        for each in found
    ]
    title = f"Here: {here.name}. There: {there.name}. They differ in {words.counted(len(found), 'format')}."
    return Table(["format", "if missing, the nearest", "only here", "only there"], cells, title, notes=LEGEND)
