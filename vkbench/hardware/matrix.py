"""Compares many devices, with a row for each format or for each device feature."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from vkbench.errors import InputError, choose
from vkbench.hardware.formats import SAMPLED, Matrix, Support, listed_formats, matching_names, parse_features
from vkbench.hardware.info import FORMAT_FEATURES, IMAGE_TYPES
from vkbench.hardware.reach import ALL, Answers, reach_of
from vkbench.names import numbered
from vkbench.texture.formats import FORMATS, equivalents


def matrix_of(devices: Sequence[Support], known: Iterable[str], pattern: str | None, features: Sequence[str]) -> Matrix:
    """The matrix of the `known` formats and any others that a device lists, or else of the device `features`."""
    device_features = _device_features(devices, features)
    if device_features and (pattern is not None or len(device_features) < len(features)):
        raise InputError(
            f"{device_features[0]} belongs to a device and not to a format, so give it with no format "
            "and no feature of a format"
        )
    if device_features:
        answers = [{name: device.has_device_feature(name) for name in device_features} for device in devices]
    else:
        asked, names = parse_features(features) or [{SAMPLED}], listed_formats(devices, known)
        # A substitute may be a format that the pattern does not match.
        answers = [{name: device.has_all(name, asked) for name in {*names, *FORMATS}} for device in devices]
    shown = device_features or matching_names(names, pattern)
    rows = {name: [each[name] for each in answers] for name in shown}
    lacking = [name for name, row in rows.items() if not all(row) and name in FORMATS]
    reach = reach_of(devices, [{name: each[name] for name in shown} for each in answers], bool(pattern or features))
    unnamed = [name for name in device_features if not any(name in device.features for device in devices)]
    return Matrix(
        _labels(devices),
        list(features),
        {name: list(map(bool, row)) for name, row in rows.items()},
        {name: [answer is None for answer in row] for name, row in rows.items() if None in row},
        [name for name, row in rows.items() if all(row)],
        {name: [None if each[name] else _nearest([each], name) for each in answers] for name in lacking},
        {name: nearest for name in lacking if (nearest := _nearest(answers, name))},
        [device.missing_note for device in devices if device.missing_note]
        + [f"No description names {name}. Check its spelling." for name in unnamed],
        reach[ALL].share,
        reach,
        rows_are_features=bool(device_features),
    )


def _device_features(devices: Sequence[Support], texts: Sequence[str]) -> list[str]:
    """Those of the texts that name a feature or an extension of a device."""
    found = []
    for text in texts:
        try:
            parse_features([text])
        except InputError:
            if ":" in text:
                raise
            stated = sorted({name for device in devices for name in device.features})
            is_unnamed_extension = text.startswith("VK_") and text != text.upper() and text not in stated
            known = [*FORMAT_FEATURES.values(), *IMAGE_TYPES, *stated]
            found.append(text if is_unnamed_extension else choose("feature", text, known))
    return found


def _labels(devices: Sequence[Support]) -> list[str]:
    counts = Counter(device.name for device in devices)
    return numbered(
        [f"{each.name}, {each.file.name}" if each.file and counts[each.name] > 1 else each.name for each in devices]
    )


def _nearest(answers: Sequence[Answers], name: str) -> str | None:
    return next((other for other in _stand_ins(name) if all(each[other] for each in answers)), None)


@cache
def _stand_ins(name: str) -> list[str]:
    return [format.name for format in equivalents(FORMATS[name])]
