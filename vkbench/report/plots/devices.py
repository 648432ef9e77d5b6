"""The figure of `formats --across`: a row for each format and a column for each device."""

from collections.abc import Sequence
from functools import partial
from math import ceil

from matplotlib.figure import Figure

from vkbench.hardware.formats import Matrix
from vkbench.report.plots import style
from vkbench.report.plots.style import Chart

LOOKS = {
    True: {"label": "yes", "color": style.COLOURS[0], "marker": "o"},
    False: {"label": "no", "color": style.COLOURS[1], "marker": "x", "markersize": 4},
    None: {"label": "unknown", "color": "#808080", "marker": "o", "markerfacecolor": "none"},
}
ROWS_PER_BLOCK, MOST_BLOCKS = 60, 4
COLUMN_INCHES, ROW_INCHES = 0.24, 0.19


def matrix_chart(matrix: Matrix, names: Sequence[str], title: str) -> Chart:
    return Chart("formats-across", title, partial(_draw, matrix, names, title))


def _draw(matrix: Matrix, names: Sequence[str], title: str) -> Figure:
    devices = [style.text(device) for device in matrix.devices]
    blocks = min(ceil(len(names) / ROWS_PER_BLOCK), MOST_BLOCKS) or 1
    rows = ceil(len(names) / blocks) or 1
    keys = [style.key(**look, linestyle="none") for look in LOOKS.values()]  # type: ignore[arg-type]
    width = blocks * (style.inches(names) + 0.3 + COLUMN_INCHES * len(devices))
    height = style.inches(devices) + 0.3 + ROW_INCHES * rows
    figure = style.page(width, height, title, ["Bold formats are on every device."], keys)
    for block, panel in enumerate(style.panels(figure, blocks, blocks)):
        shown = names[block * rows : (block + 1) * rows]
        cells = [
            (answer, column, row) for row, name in enumerate(shown) for column, answer in enumerate(matrix.row(name))
        ]
        for answer, look in LOOKS.items():
            places = [(column, row) for each, column, row in cells if each is answer]
            panel.plot([x for x, _ in places], [y for _, y in places], linestyle="none", **look)  # type: ignore[arg-type]
        style.name_rows(panel, [style.text(name) for name in shown])
        for label, name in zip(panel.get_yticklabels(), shown, strict=True):
            label.set_fontweight("bold" if name in matrix.shared else "normal")
        panel.set_xticks(range(len(devices)), devices, rotation=90)
        panel.set(xlim=(-0.5, len(devices) - 0.5), ylim=(rows - 0.5, -0.5))
        panel.tick_params(labeltop=True, labelbottom=False, labelsize=8)
        panel.spines[:].set_visible(False)
        panel.grid(False)
    return figure
