"""The pictures that runs saved, made ready to embed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from vkbench.report import words
from vkbench.report.grouping import grouped
from vkbench.report.page.anchors import pictures_anchor, row_anchor
from vkbench.report.page.parts import Frame, png_of
from vkbench.results.files import saved_file
from vkbench.results.presentation import PictureKey
from vkbench.results.schema import TIMED, Case, Crops, Run
from vkbench.results.suite_results import SuiteResults, describe_params, shown_time

# Together these limits keep the page small enough to mail.
MOST_PICTURES = 400
MOST_BYTES = 16 * 2**20
LARGEST_SIDE = 1280
MOST_CASES_CROPPED = 120
LARGEST_CROP_SIDE = 320
EVIDENCE = {
    "device": PictureKey(colours={"not a number, or never written": "#ff00ff"}),
    "reference": None,
    "mask": PictureKey(colours={"allowed": "#000000", "not allowed": "#ffffff"}),
}
UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)


class Failure(NamedTuple):
    caption: str
    case: Case
    row: str
    frames: list[Frame]


@dataclass
class Gallery:
    frames: dict[str, dict[str, list[Frame]]] = field(default_factory=dict)
    """The frames by suite and then by picture name, with the same case of each device side by side."""
    failures: dict[str, dict[str, Failure]] = field(default_factory=dict)
    """By suite, and then by anchor, the pictures of a failed check."""
    crops: dict[str, dict[str, list[Frame]]] = field(default_factory=dict)
    """By suite, and then by region, that part of each case's picture."""
    kinds: dict[str, str] = field(default_factory=dict)
    """What a link calls the pictures at each anchor."""
    uncropped: dict[str, int] = field(default_factory=dict)
    """By suite, the cases whose crops there was no room for."""
    total_bytes: int = 0
    unreadable: int = 0
    left_out: int = 0


class _Saved(NamedTuple):
    device: int
    suite: SuiteResults
    case: Case
    name: str
    folder: Path | None
    label: str
    """The run's label, if there are several runs."""

    @property
    def evidence(self) -> str:
        """Which of a failed check's pictures this is, or an empty string."""
        last_word = self.name.rpartition(" ")[2]
        return last_word if self.case.status not in TIMED and last_word in EVIDENCE else ""

    @property
    def row(self) -> str:
        return row_anchor(self.device, self.case.id)

    def setting(self, axes: Sequence[str]) -> str:
        return describe_params((axis, self.case.params[axis]) for axis in axes if axis in self.case.params)

    @property
    def caption(self) -> str:
        return ": ".join(filter(None, (self.label, self.setting(self.suite.varying) or self.case.id)))

    @property
    def details(self) -> Iterator[str]:
        case, quality = self.case, self.suite.quality
        if case.status != "ok":
            yield case.status
        if time := shown_time(case):
            yield words.duration(time.median_ns)
        if quality and (score := case.metrics.get(quality.name)) is not None:
            yield words.quantity(quality, score)

    def file(self) -> Path:
        if path := self.folder and saved_file(self.folder, self.case.images[self.name]):
            return path
        raise FileNotFoundError


def gallery(
    runs: Sequence[Run], paths: Sequence[Path | None], labels: Sequence[str], suites: dict[str, SuiteResults]
) -> Gallery:
    saved = [
        _Saved(device, suites[case.suite], case, name, path and path.parent, label if len(runs) > 1 else "")
        for device, (run, path, label) in enumerate(zip(runs, paths, labels, strict=True))
        for case in run.cases
        for name in case.images
        if not name.endswith(".exr")  # A browser cannot show one, and its suite saves a PNG as well.
    ]
    order = {identity: index for index, identity in enumerate(dict.fromkeys(each.case.id for each in saved))}
    saved.sort(key=lambda each: order[each.case.id])
    found = Gallery()
    for name, own in grouped(saved, lambda each: each.suite.name).items():
        if declared := suites[name].info.crops:
            _add_crops(found, own, declared)
    # What failed comes first, and then every case's first picture, which is its frame.
    saved.sort(key=lambda each: (not each.evidence, not each.evidence and each.name != next(iter(each.case.images))))
    shown = 0
    for each in saved:
        if shown == MOST_PICTURES or found.total_bytes > MOST_BYTES:
            break
        try:
            png, is_reduced = _read(each.file())
        except UNREADABLE:
            found.unreadable += 1
            continue
        shown += 1
        found.total_bytes += len(png)
        _add(found, each, png, "reduced in size" if is_reduced else "")
    found.left_out = len(saved) - shown - found.unreadable
    return found


def _add(found: Gallery, saved: _Saved, png: bytes, remark: str) -> None:
    suite, anchor = saved.suite, pictures_anchor(saved.device, saved.case.id)
    if saved.evidence:
        found.kinds[anchor] = "failed check"
        failures = found.failures.setdefault(suite.name, {})
        failure = failures.setdefault(anchor, Failure(saved.caption, saved.case, saved.row, []))
        failure.frames.append(Frame(png, saved.name, remark, EVIDENCE[saved.evidence]))
        return
    # A case's row links to the first of its pictures.
    own_anchor = "" if anchor in found.kinds else anchor
    found.kinds.setdefault(anchor, saved.name)
    key = next((key for name, key in suite.info.picture_keys.items() if f" {saved.name}".endswith(f" {name}")), None)
    frame = Frame(png, saved.caption, ", ".join(filter(None, (*saved.details, remark))), key, own_anchor, saved.row)
    found.frames.setdefault(suite.name, {}).setdefault(saved.name, []).append(frame)


def _read(path: Path) -> tuple[bytes, bool]:
    """A PNG, and whether it was reduced."""
    with Image.open(path, formats=["PNG"]) as image:
        if max(image.size) <= LARGEST_SIDE:
            image.verify()
            return path.read_bytes(), False
        image.thumbnail((LARGEST_SIDE, LARGEST_SIDE), Image.Resampling.BOX)
        return png_of(image), True


def _add_crops(found: Gallery, saved: Sequence[_Saved], declared: Crops) -> None:
    """Cuts the regions that a suite declares from its pictures, at their full size."""
    suite = saved[0].suite
    conditions = [axis for axis in suite.conditions if axis in suite.varying]
    wanted: list[tuple[_Saved, Frame]] = []
    for setting, own in grouped(saved, lambda each: each.setting(conditions)).items():
        truth = Frame(b"", ", ".join(filter(None, (declared.truth, setting))))
        wanted += [(each, truth) for each in own if each.name == declared.truth][:1]
        wanted += [
            (each, Frame(b"", each.caption, ", ".join(each.details), target=each.row))
            for each in own
            if each.name == declared.picture
        ]
    for done, (each, frame) in enumerate(wanted):
        if done == MOST_CASES_CROPPED or found.total_bytes > MOST_BYTES / 2:
            found.uncropped[suite.name] = len(wanted) - done
            break
        try:
            with Image.open(each.file(), formats=["PNG"]) as image:
                parts = {name: png_of(image.crop(_box(box, *image.size))) for name, box in declared.regions.items()}
        except UNREADABLE:
            continue  # It is counted with the whole pictures.
        for name, png in parts.items():
            found.crops.setdefault(suite.name, {}).setdefault(name, []).append(frame._replace(png=png))
            found.total_bytes += len(png)


def _box(region: tuple[float, float, float, float], width: int, height: int) -> tuple[int, int, int, int]:
    """A region in whole pixels, inside the picture. Of a large region only the middle is kept."""

    def span(start: float, length: float, size: int) -> tuple[int, int]:
        count = round(min(max(length * size, 1), size, LARGEST_CROP_SIDE))
        first = round(min(max((start + length / 2) * size - count / 2, 0), size - count))
        return first, first + count

    (left, right), (top, bottom) = span(region[0], region[2], width), span(region[1], region[3], height)
    return left, top, right, bottom
