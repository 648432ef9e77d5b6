"""The share of the models of GPU that have each format, and the families of formats that reach them all."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from vkbench.hardware.formats import SAMPLED, Reach, Support
from vkbench.texture.formats import FORMATS

ALL = "all"
FAMILIES = {
    family: [name for name, format in FORMATS.items() if format.family == family] for family in ("BC", "ETC2", "ASTC")
}
# The parts of a device's name that come and go with the driver's version: its compiler, trade marks and the maker.
NOT_THE_MODEL = re.compile(r"\((llvm [^()]*|aco|tm|r)\)|^(amd|nvidia)\b|\s")

Model = tuple[str, str]
Answers = Mapping[str, bool | None]


class _Counted(NamedTuple):
    device: Support
    rows: Answers
    families: Answers


def model_of(platform: str, name: str) -> Model:
    """One GPU on two platforms has two drivers, so it counts on each."""
    return platform, NOT_THE_MODEL.sub("", name.lower())


def reach_of(devices: Sequence[Support], answers: Sequence[Answers], lists_rows: bool) -> dict[str, Reach]:
    """The reach of each row of the devices' `answers`: on all platforms, and then on each, the largest first."""
    latest = {
        model_of(device.platform, device.name): _Counted(device, rows, _families(device))
        for device, rows in sorted(zip(devices, answers, strict=True), key=lambda pair: pair[0].recency)
    }
    models = sorted(latest.values(), key=lambda model: model.device.name.lower())
    platforms: dict[str, list[_Counted]] = {ALL: models}
    for model in models:
        platforms.setdefault(model.device.platform, []).append(model)
    largest_first = sorted(platforms.items(), key=lambda item: -len(item[1]))
    return {platform: _reach(members, lists_rows) for platform, members in largest_first}


def _families(device: Support) -> Answers:
    """A device has a family if it samples those of its formats that the description speaks of."""
    stated = {family: {device.has(name, SAMPLED) for name in names} - {None} for family, names in FAMILIES.items()}
    return {family: all(answers) if answers else None for family, answers in stated.items()}


def _reach(models: Sequence[_Counted], lists_rows: bool) -> Reach:
    rows, families = [model.rows for model in models], [model.families for model in models]
    listed = rows if lists_rows else families
    lacking = {
        name: [model.device.name for model, each in zip(models, listed, strict=True) if each[name] is False]
        for name in listed[0]
    }
    return Reach(
        models=len(models),
        share=_shares(rows, True),
        unknown_share={name: share for name, share in _shares(rows, None).items() if share},
        family_share=_shares(families, True),
        covering_families=_smallest_covers(each for each in families if any(each.values())),
        uncovered=[model.device.name for model in models if not any(model.families.values())],
        lacking={name: names for name, names in lacking.items() if names},
    )


def _shares(answers: Sequence[Answers], answer: bool | None) -> dict[str, float]:
    return {name: [each[name] for each in answers].count(answer) / len(answers) for name in answers[0]}


def _smallest_covers(models: Iterable[Answers]) -> list[list[str]]:
    kinds = {frozenset(family for family, has in families.items() if has) for families in models}
    for size in range(1, len(FAMILIES) + 1):
        covers = [list(each) for each in combinations(FAMILIES, size) if all(kind & {*each} for kind in kinds)]
        if kinds and covers:
            return covers
    return []
