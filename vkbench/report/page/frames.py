"""The pictures that runs saved, made ready to embed."""

import io
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from vkbench.report import words
from vkbench.results.schema import FAILING, TIMED, Case, Run
from vkbench.results.suite_results import SuiteResults, describe_params

# Together these limits keep the page small enough to mail.
MOST_PICTURES = 400
MOST_BYTES = 16 * 2**20
LARGEST_SIDE = 1280
FAILURES = "failed checks"


class Frame(NamedTuple):
    uri: str
    caption: str
    detail: str


class Gallery(NamedTuple):
    by_suite: dict[str, dict[str, list[Frame]]]
    """The frames by suite and then by picture name, with the same case of each device side by side."""
    unreadable: int
    left_out: int


class _Saved(NamedTuple):
    device: int
    case: Case
    name: str

    @property
    def group(self) -> str:
        return FAILURES if self.case.status in FAILING else self.name


def gallery(
    runs: Sequence[Run], paths: Sequence[Path | None], labels: Sequence[str], suites: dict[str, SuiteResults]
) -> Gallery:
    saved = [
        _Saved(device, case, name) for device, run in enumerate(runs) for case in run.cases for name in case.images
    ]
    order = {identity: index for index, identity in enumerate(dict.fromkeys(each.case.id for each in saved))}
    # What failed comes first, and then every case's first picture, which is its frame.
    saved.sort(
        key=lambda each: (each.group != FAILURES, each.name != next(iter(each.case.images)), order[each.case.id])
    )
    by_suite: dict[str, dict[str, list[Frame]]] = {}
    shown = unreadable = total_bytes = 0
    for each in saved:
        if shown == MOST_PICTURES or total_bytes > MOST_BYTES:
            break
        case, suite = each.case, suites[each.case.suite]
        path = paths[each.device]
        picture = _read(path.parent, case.images[each.name]) if path else None
        if not picture:
            unreadable += 1
            continue
        data, reduced = picture
        shown, total_bytes = shown + 1, total_bytes + len(data)
        caption = describe_params(param for param in case.params.items() if param[0] in suite.varying) or case.id
        details = [
            labels[each.device] * (len(runs) > 1),
            each.name * (each.group == FAILURES),
            case.status * (case.status != "ok"),
            words.duration(case.time.median_ns) if case.time and case.status in TIMED else "",
            words.quantity(suite.quality, score)
            if suite.quality and (score := case.metrics.get(suite.quality.name))
            else "",
            "reduced in size" * reduced,
        ]
        frame = Frame(data_uri("image/png", data), caption, ", ".join(filter(None, details)))
        by_suite.setdefault(suite.name, {}).setdefault(each.group, []).append(frame)
    return Gallery(by_suite, unreadable, len(saved) - shown - unreadable)


def data_uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(data).decode()}"


def _read(folder: Path, name: str) -> tuple[bytes, bool] | None:
    """A PNG, and whether it was reduced. A results file from elsewhere cannot draw other files into the page."""
    try:
        path = (folder / name).resolve()
        if not (path.is_relative_to(folder.resolve()) and path.is_file()):
            return None
        with Image.open(path, formats=["PNG"]) as image:
            if max(image.size) <= LARGEST_SIDE:
                image.verify()
                return path.read_bytes(), False
            image.thumbnail((LARGEST_SIDE, LARGEST_SIDE), Image.Resampling.BOX)
            stream = io.BytesIO()
            image.save(stream, "PNG", compress_level=3)
        return stream.getvalue(), True
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
