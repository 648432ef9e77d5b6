"""Times over a series of runs, for the cases that changed most."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from math import ceil, log

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from vkbench.report import words
from vkbench.report.grouping import grouped
from vkbench.report.plots import style
from vkbench.report.plots.data import TIME, Reading
from vkbench.results.history import History, HistoryChange, Times

MOST_PANELS, COLUMNS, MOST_DATES = 12, 2, 5
PANEL_INCHES = (5.6, 2.3)
LOOKS = {"time": ("#D55E00", "-"), "other": ("#000000", "--"), "new driver": ("#999999", ":")}


def history_chart(history: History, times: Sequence[Times]) -> style.Chart:
    return style.Chart("history", "History", partial(_draw, history, {each.runs[0].device: each for each in times}))


def _draw(history: History, times: dict[str, Times]) -> Figure:
    changed = grouped(history.changes, lambda change: (change.device, change.id))
    ranked = sorted(changed, key=lambda key: -max(abs(log(change.ratio or 2)) for change in changed[key]))
    steady = [(device, identity) for device, each in times.items() for identity in each.by_id]
    timed = [(device, identity) for device, identity in steady if np.isfinite(times[device].by_id[identity]).any()]
    shown = (ranked or timed or steady)[:MOST_PANELS]
    if len(ranked) > len(shown):
        title = f"The {len(shown)} of {len(ranked)} changed cases that changed most"
    else:
        title = "The cases that changed" if ranked else "No case changed; these are the first"
    names = {"time": "the time changed", "other": "the status, a score or the work changed", "new driver": "new driver"}
    keys = [style.key(names[kind], color=colour, linestyle=dashes) for kind, (colour, dashes) in LOOKS.items()]
    columns = max(min(COLUMNS, len(shown)), 1)
    size = columns * PANEL_INCHES[0], ceil(len(shown) / columns) * PANEL_INCHES[1] + 0.3
    figure = style.page(*size, title, ["Each dot is one run's median."], keys)
    for panel, (device, identity) in zip(style.panels(figure, len(shown), columns), shown, strict=True):
        _panel(panel, times[device], identity, changed.get((device, identity), []))
        panel.set_title(
            style.text((f"{device}: " if len(times) > 1 else "") + identity.replace(",", ", "), 75),
            loc="left",
            fontsize=8,
        )
    return figure


def _panel(panel: Axes, times: Times, identity: str, changes: Sequence[HistoryChange]) -> None:
    runs, values = times.runs, times.by_id[identity]
    panel.plot(values, linestyle="none", markersize=3, **style.device_style(0))
    places = {run.file: index for index, run in enumerate(runs)}
    lines = [(places[new.file], "new driver") for old, new in pairwise(runs) if old.driver != new.driver]
    # A driver that is built every night would only shade the panel.
    if len(lines) >= len(runs) / 4:
        lines = []
    sudden = [change for change in changes if not change.gradual]
    for creep in (change for change in changes if change.gradual):
        ends = [places[creep.previous_file], places[creep.file]]
        panel.plot(ends, np.array([creep.before, creep.after]), color=LOOKS["time"][0], linewidth=1)
        panel.text(
            sum(ends) / 2, 0.04, f"{words.figure(creep.ratio or 1)}x", transform=panel.get_xaxis_transform(), fontsize=8
        )
    for index, kind in lines + [(places[each.file], "time" if each.ratio else "other") for each in sudden]:
        panel.axvline(index - 0.5, color=LOOKS[kind][0], linestyle=LOOKS[kind][1], linewidth=1)
    for change in sudden:
        if change.ratio:
            text = f"{words.figure(change.ratio)}x"
        else:
            text = str(change.after) if change.kind == "status" else change.kind
        panel.text(places[change.file], 0.04, f" {text}", transform=panel.get_xaxis_transform(), fontsize=8)
    readings = [Reading(value, value, value) for value in values[np.isfinite(values)].tolist()]
    style.Scale(TIME, readings).apply(panel, "y", 4)
    ticks = range(0, len(runs), ceil(len(runs) / MOST_DATES))
    panel.set_xticks(ticks, [style.text(runs[index].started[:10]) for index in ticks])
    panel.set_xlim(-1, len(runs))
