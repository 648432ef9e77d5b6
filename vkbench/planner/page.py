"""A plan as a page for an art director: the worst-hit textures first, and quality against budget."""

from collections.abc import Sequence
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from PIL import Image

from vkbench.planner import text
from vkbench.planner.allocation import worst_error_steps
from vkbench.planner.choice import Item, loss_of, quality_of
from vkbench.planner.export import candidate_of
from vkbench.planner.schema import PlannedTexture, TexturePlan
from vkbench.planner.single_format import SingleFormatPlan, single_format_plans
from vkbench.planner.survey import Option, load
from vkbench.planner.surveyor import StageListener
from vkbench.report import words
from vkbench.report.page.parts import Frame, data_table, drawn, filled, png_of
from vkbench.report.plots import style
from vkbench.texture.formats import COMPRESSED_LAYOUTS
from vkbench.texture.scoring.cells import Cells
from vkbench.texture.scoring.quality import as_seen, scored_channels
from vkbench.texture.sources.describe import shown
from vkbench.texture.texels import quantise, rgba

CROP_SIDE, THUMBNAIL_SIDE = 64, 128
# The others appear only in the table, which keeps the page of a large set at a few megabytes.
MOST_PICTURED = 60
DIFFERENCE_GAIN = 4
LEAST_LABEL_GAP = 2
CHART_TITLE, CHART_INCHES = "The worst texture's quality against the budget", 9


class Card(NamedTuple):
    texture: PlannedTexture
    corner: tuple[int, int]
    frames: list[Frame]


def render_page(plan: TexturePlan, items: Sequence[Item], chosen: Sequence[Option], progress: StageListener) -> str:
    ranked = sorted(zip(plan.textures, items, chosen, strict=True), key=lambda each: text.rank(each[0]))[:MOST_PICTURED]
    cards = []
    for done, (texture, item, option) in enumerate(ranked):
        progress("Drawing", done, len(ranked), texture.path)
        cards.append(_card(texture, item, option, plan.effort))
    singles = list(single_format_plans(items, chosen))
    draw = partial(_draw_budget, plan, items, singles)
    charts = [
        style.Chart("budget", CHART_TITLE, partial(draw, inches)) for inches in (CHART_INCHES, style.PHONE_INCHES)
    ]
    # The table's rows and the cards are in one order, so a texture's place in it names both.
    places = range(1, len(plan.textures) + 1)
    targets = [f"texture-{place}" if place <= len(cards) else "" for place in places]
    table = data_table(text.plan_table(plan), targets, [f"row-{place}" for place in places])
    return filled(
        __package__, "plan.html", "plan", plan=plan, cards=cards, drawings=drawn(charts), table=table, text=text
    )


def _card(texture: PlannedTexture, item: Item, option: Option, effort: str) -> Card:
    source = load(item.asset)
    x, y = (
        slice(start := min(max(centre - CROP_SIDE // 2, 0), max(size - CROP_SIDE, 0)), min(start + CROP_SIDE, size))
        for centre, size in zip(option.worst, (source.width, source.height), strict=True)
    )

    def pixels(signal: np.ndarray) -> np.ndarray:
        """The channels in use. Alpha stays only where it is opacity, and one channel is shown as grey."""
        signal = as_seen(signal, source) if source.role == "normal" or source.value_range else signal
        picture = np.array(shown(signal, source.role, np.uint8))
        if len(texture.channels) == 1:
            picture[..., :3] = picture[..., ["rgba".index(texture.channels)]]
        elif source.role == "data":
            picture[..., [index for index, letter in enumerate("rgb") if letter not in texture.channels]] = 0
        return picture if source.opacity else picture[..., :3]

    original, planned = rgba(source.signal()[y, x]), Cells(source, candidate_of(option), effort).crop(x, y)
    errors = np.abs(as_seen(planned, source) - as_seen(original, source))
    difference = quantise(errors[..., scored_channels(source)].max(axis=2) * DIFFERENCE_GAIN, np.uint8)
    step = -(-max(source.width, source.height) // THUMBNAIL_SIDE)
    pictures = {
        "whole picture": pixels(rgba(source.level((step - 1).bit_length()))),
        "original": pixels(original),
        "planned": pixels(planned),
        f"difference, {DIFFERENCE_GAIN} times as strong": difference,
    }
    frames = [Frame(png_of(Image.fromarray(picture)), caption) for caption, picture in pictures.items()]
    return Card(texture, (x.start, y.start), frames)


def _draw_budget(
    plan: TexturePlan, items: Sequence[Item], singles: Sequence[SingleFormatPlan], inches: float
) -> Figure:
    menus = [item.menu(item.options) for item in items]
    sizes, errors = zip(*worst_error_steps(menus), strict=True)
    largest = max(plan.total_memory_bytes, plan.budget_bytes or 0, sum(max(menu)[0] for menu in menus))
    looks: list[dict[str, Any]] = [
        {"label": "the most that each budget allows", "color": style.COLOURS[0]},
        {"label": "one format for everything", "color": style.COLOURS[7], "marker": "x", "linestyle": "none"},
        {"label": "this plan", "color": style.COLOURS[1], "marker": "o", "markersize": 8, "linestyle": "none"},
    ]
    is_weighted = any(item.weight != 1 for item in items)
    note = "Weights count: a texture of weight 4 is drawn twice as far below 100." if is_weighted else ""
    # Single formats are scored without weights, so they are left out of a weighted figure.
    keys = [looks[0], looks[2]] if is_weighted else looks
    figure = style.page(inches, 3.8, CHART_TITLE, [note], [style.key(**look) for look in keys], narrowest=inches)
    (panel,) = style.panels(figure, 1, 1)

    panel.step([*sizes, largest], [quality_of(error) for error in (*errors, errors[-1])], where="post", **looks[0])
    best = -inf
    for single in () if is_weighted else sorted(singles, key=lambda each: (each.memory_bytes, -each.worst_quality)):
        if single.layout in COMPRESSED_LAYOUTS and single.worst_quality > best + LEAST_LABEL_GAP:
            best = single.worst_quality
            panel.plot(single.memory_bytes, best, **looks[1])
            label = f"{single.layout}, half" if single.half_size else single.layout
            panel.annotate(
                label, (single.memory_bytes, best), (5, -9), textcoords="offset points", fontsize=7, color="#555555"
            )
    worst = max(loss_of(each.quality, each.weight) for each in plan.textures)
    panel.plot(plan.total_memory_bytes, quality_of(worst), **looks[2])
    if plan.budget_bytes:
        panel.axvline(plan.budget_bytes, color=style.COLOURS[1], linestyle=":")
    panel.set_xscale("log", base=2)
    panel.xaxis.set(
        major_locator=LogLocator(2, numticks=round(1.3 * inches)),
        minor_locator=NullLocator(),
        major_formatter=FuncFormatter(lambda value, _: words.size(value)),
    )
    panel.set(xlabel="memory of all the textures, with their mips", ylabel="quality of the worst texture")
    return figure
