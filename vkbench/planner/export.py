"""Encodes the chosen options whole, scores what was encoded, and writes the files and their manifest."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from vkbench.outputs import check_replaceable, refuse_inputs, stamp, write_file
from vkbench.planner.plan import Item, Limits, Progress, choose
from vkbench.planner.schema import TexturePlan
from vkbench.planner.survey import Option, load
from vkbench.texture.cells import Candidate, Cells
from vkbench.texture.containers.write import dds_bytes, ktx2_bytes
from vkbench.texture.encode import encode_picture
from vkbench.texture.estimate import exact_score
from vkbench.texture.formats import FORMATS
from vkbench.texture.storage import Storage

MANIFEST = "manifest.json"


def candidate_of(option: Option) -> Candidate:
    return Candidate(FORMATS[option.format], Storage(option.swizzle), option.first_level)


class Export:
    def __init__(self, folder: Path, items: Sequence[Item], container: str, effort: str) -> None:
        self._folder, self._items, self._container, self._effort = folder, items, container, effort
        self._stems = dict(zip(items, _unique_stems(item.asset.relative for item in items), strict=True))
        self._written: dict[Item, Option] = {}

    def _path(self, item: Item, option: Option) -> Path:
        suffix = self._container if FORMATS[option.format].family == "BC" else "ktx2"
        return self._folder / f"{self._stems[item]}.{suffix}"

    def check(self, inputs: Iterable[Path], force: bool) -> None:
        """Raise, before anything is written, if a file that may be written is an input or is not an earlier export."""
        paths = {self._path(item, option) for item in self._items for option in item.options if item.survey.images == 1}
        refuse_inputs([*paths, self._folder / MANIFEST], inputs)
        for path in sorted(paths):
            check_replaceable(path, "texture", force)
        check_replaceable(self._folder / MANIFEST, "manifest", force)

    def write_textures(self, limits: Limits, progress: Progress) -> list[Option]:
        """Write a plan and return it. It is made again as long as an exact score falls short of the least PSNR."""
        while True:
            chosen = choose(self._items, limits)
            planned = zip(self._items, chosen, strict=True)
            due = [
                (item, each)
                for item, each in planned
                if item.survey.images == 1 and self._written.get(item) is not each
            ]
            were_good = [option for _, option in due if limits.is_good_enough(option)]
            for done, (item, option) in enumerate(due):
                progress("Exporting", done, len(due), item.asset.name)
                self._write(item, option)
            if all(map(limits.is_good_enough, were_good)):
                return chosen

    def _write(self, item: Item, option: Option) -> None:
        source, candidate, path = load(item.asset), candidate_of(option), self._path(item, option)
        texture = encode_picture(source, candidate.format, self._effort, candidate.storage, candidate.first_level)
        score = exact_score(Cells(source, candidate, self._effort, texture), source)
        option.mean_square, option.mean_degrees, option.is_estimate, option.worst = score
        write_file(path, dds_bytes(texture) if path.suffix == ".dds" else ktx2_bytes(texture, source.role))
        if item in self._written and (earlier := self._path(item, self._written[item])) != path:
            earlier.unlink()
        self._written[item] = option

    def write_manifest(self, plan: TexturePlan) -> None:
        """Give each texture of the plan its `file`. The manifest has the same, relative to its own folder."""
        manifest = {"generator": stamp("manifest"), **msgspec.to_builtins(plan)}
        for item, texture, entry in zip(self._items, plan.textures, manifest["textures"], strict=True):
            if item in self._written:
                path = self._path(item, self._written[item])
                texture.file, entry["file"] = str(path), path.relative_to(self._folder).as_posix()
            else:
                plan.notes.append(f"{texture.path} is not exported, since only its first image is read.")
        write_file(self._folder / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")


def _unique_stems(paths: Iterable[Path]) -> list[str]:
    """The paths without their suffixes, with a number added where a file system would take two for the same."""
    stems, seen = [], Counter[str]()
    for path in paths:
        stem = wanted = path.with_suffix("").as_posix()
        while seen[stem.lower()]:
            seen[wanted.lower()] += 1
            stem = f"{wanted}-{seen[wanted.lower()]}"
        seen[stem.lower()] += 1
        stems.append(stem)
    return stems
