"""Encodes the chosen options whole, scores what was encoded, and brings a folder's files and manifest up to date."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from hashlib import file_digest, sha256
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from vkbench.cache import cached_array
from vkbench.code_digest import code_digest
from vkbench.errors import InputError, argument
from vkbench.outputs import check_replaceable, refuse_foreign_file, refuse_inputs, stamp
from vkbench.planner.choice import Constraints, Item, choose
from vkbench.planner.export_names import folded, stems_for, suffix_of
from vkbench.planner.models import ModelCopies
from vkbench.planner.schema import TexturePlan, WrittenModel
from vkbench.planner.staging import Staging, is_inside
from vkbench.planner.survey import Option, check_unchanged, load
from vkbench.planner.surveyor import Surveyor
from vkbench.texture.codecs.registry import encoder_name
from vkbench.texture.containers.write import dds_bytes, ktx2_bytes
from vkbench.texture.encode import encode_picture
from vkbench.texture.formats import FORMATS
from vkbench.texture.roles import Role
from vkbench.texture.scoring.cells import Candidate, Cells
from vkbench.texture.scoring.estimate import Score, exact_score
from vkbench.texture.sources.assets import Found
from vkbench.texture.sources.search import MANIFEST, is_exported, other_exported_files
from vkbench.texture.storage import Storage
from vkbench.texture.texture import Texture


class _EarlierTexture(msgspec.Struct):
    path: str
    role: str
    file: str | None = None
    source: str | None = None


class _EarlierManifest(msgspec.Struct):
    generator: str = ""
    inputs: list[str] | None = None
    textures: list[_EarlierTexture] = []


class _Record(NamedTuple):
    """What the cache keeps of a texture's file."""

    digest: str
    size: int
    score: Score


def candidate_of(option: Option) -> Candidate:
    return Candidate(FORMATS[option.format], Storage(option.swizzle), option.first_level, option.size)


class Export:
    def __init__(
        self,
        folder: Path,
        staging: Staging,
        given: Sequence[Path],
        found: Found,
        items: Sequence[Item],
        container: str,
        effort: str,
    ) -> None:
        self._folder, self._staging, self._items = folder, staging, items
        self._container, self._effort = container, effort
        self._given = [self._seen_from_folder(path) for path in given]
        manifest = _read_manifest(folder / MANIFEST)
        self._has_all_earlier_inputs = manifest.inputs is not None and set(manifest.inputs) <= set(self._given)
        self._earlier = {
            each.file: (each.source or self._seen_from_folder(each.path), each.role)
            for each in manifest.textures
            if each.file and is_inside(folder, each.file) and is_exported(folder / each.file)
        }
        self._owners = {
            item: (self._seen_from_folder(item.asset.name), item.survey.role)
            for item in items
            if item.survey.images == 1
        }
        self._stems = stems_for(
            {owner: item.asset.relative for item, owner in self._owners.items()},
            {owner: name.rpartition(".")[0] for name, owner in self._earlier.items()},
        )
        self._earlier_others = {
            name: digest
            for name, digest in other_exported_files(folder / MANIFEST).items()
            if is_inside(folder, name) and _digest_of(folder / name) == digest
        }
        self._texture_names = sorted({self._name(item, option) for item in self._owners for option in item.options})
        self._written: dict[Item, Option] = {}
        self._sizes: dict[Item, int] = {}
        self._staged: set[str] = set()
        self._models = ModelCopies(found, list(self._owners), folder, [*self._texture_names, MANIFEST])

    def _seen_from_folder(self, path: str | Path) -> str:
        """A path that is the same from any working folder, and when the whole project is moved."""
        real = os.path.realpath(str(path).replace("\0", ""))
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            real = os.path.relpath(real, os.path.realpath(self._folder))
        return Path(real).as_posix()

    def _name(self, item: Item, option: Option) -> str:
        return f"{self._stems[self._owners[item]]}.{suffix_of(option.format, self._container)}"

    def check(self, inputs: Sequence[Path], page: Path | None, force: bool) -> None:
        """Raise, before anything is encoded, if a file that may be written or removed is not this export's own."""
        others, earlier = self._models.names(), (*self._earlier, *self._earlier_others)
        names = (*self._texture_names, *others, MANIFEST)
        refuse_inputs([self._folder / name for name in (*names, *earlier)], [*inputs, *self._models.sources()])
        for name in names:
            if not is_inside(self._folder, name):
                raise InputError(f"cannot write {self._folder / name}: a link is in the way, and is not followed")
            if name in others:
                is_ours = partial(self._earlier_others.__contains__, name)
                refuse_foreign_file(self._folder / name, "file that vkbench wrote", is_ours, force)
            else:
                check_replaceable(self._folder / name, "manifest" if name == MANIFEST else "texture", force)
            if page and folded(name) == folded(self._seen_from_folder(page)):
                raise InputError(f"cannot write {page}: the export has a file of that name")
        if not force and not self._has_all_earlier_inputs:
            self._refuse_other_sources(inputs)

    def _refuse_other_sources(self, inputs: Sequence[Path]) -> None:
        own = set(map(self._seen_from_folder, inputs))
        for source, _ in self._earlier.values():
            for file in {source, source.rpartition("#")[0]} - own:
                if os.path.isfile(self._folder / file):  # noqa: PTH113 (never raises)
                    raise InputError(
                        f"{self._folder} holds the export of {os.path.realpath(self._folder / file)}, which is not "
                        f"in this plan; export to another folder, or {argument('force')} removes it"
                    )

    def stage_textures(self, constraints: Constraints, surveyor: Surveyor) -> list[Option]:
        """Encode a plan and return it. It is made again as long as an exact score falls short of a least one."""
        while True:
            chosen = choose(self._items, constraints, surveyor.complete)
            planned = zip(self._items, chosen, strict=True)
            due = [
                (item, each) for item, each in planned if item in self._owners and self._written.get(item) is not each
            ]
            were_good = [option for _, option in due if constraints.is_good_enough(option)]
            for done, (item, option) in enumerate(due):
                surveyor.progress("Exporting", done, len(due), item.asset.name)
                self._stage(item, option)
            if all(map(constraints.is_good_enough, were_good)):
                return chosen

    def _stage(self, item: Item, option: Option) -> None:
        """Score the texture and stage its file. Neither is done again for a file that the folder holds already."""
        name, made = self._name(item, option), list[bytes]()

        def make() -> np.ndarray:
            data, score = _encoded(item, option, self._effort, Path(name).suffix)
            made.append(data)
            return np.frombuffer(msgspec.msgpack.encode((sha256(data).hexdigest(), len(data), score)), np.uint8)

        asset, encoder = item.asset, encoder_name(FORMATS[option.format], self._effort)
        picture = (item.survey.sha256, item.survey.role, asset.stem, asset.usage, asset.alpha, asset.as_stored)
        key = ["export", code_digest(__file__), picture, candidate_of(option), option.shape, encoder, Path(name).suffix]
        record = cached_array(key, make)
        if not made and msgspec.msgpack.decode(record.data, type=_Record).digest != _digest_of(self._folder / name):
            record = make()
        _, self._sizes[item], score = msgspec.msgpack.decode(record.data, type=_Record)
        option.mean_square, option.mean_degrees, option.quality, option.is_estimate, option.worst = score
        self._staged.discard(name)
        if made:
            self._stage_if_changed(name, made[0])
        self._written[item] = option

    def _stage_if_changed(self, name: str, data: bytes) -> str:
        """Returns the hash of the data."""
        digest = sha256(data).hexdigest()
        if digest != _digest_of(self._folder / name):
            self._staging.write(name, data)
            self._staged.add(name)
        return digest

    def commit(self, plan: TexturePlan) -> None:
        """Put the changed files in place, and add the files to the plan. The manifest's are relative to the folder."""
        names = {item: self._name(item, option) for item, option in self._written.items()}
        for item, texture in zip(self._items, plan.textures, strict=True):
            if item in names:
                texture.file, texture.download_bytes = str(self._folder / names[item]), self._sizes[item]
            else:
                plan.notes.append(f"{texture.path} is not exported, since only its first image is read.")
        plan.total_download_bytes = sum(texture.download_bytes for texture in plan.textures)
        others = {name: self._stage_if_changed(name, data) for name, data in self._models.files(names)}
        plan.models = [WrittenModel(str(each.model.path), each.name) for each in self._models.copies]
        plan.notes += self._models.notes
        manifest = {"generator": stamp("manifest"), "inputs": self._given, **msgspec.to_builtins(plan)}
        for item, entry in zip(self._items, manifest["textures"], strict=True):
            entry.update(file=names.get(item), source=self._seen_from_folder(item.asset.name))
        for model in plan.models:
            model.file = str(self._folder / model.file)
        data = json.dumps(manifest | {"other_files": others}, indent=2).encode() + b"\n"
        current = {*names.values(), *others}
        changed, stale = sorted(self._staged & current), sorted({*self._earlier, *self._earlier_others} - current)
        if changed or stale or sha256(data).hexdigest() != _digest_of(self._folder / MANIFEST):
            self._staging.write(MANIFEST, data)
            self._staging.commit([*changed, MANIFEST], stale)


def _encoded(item: Item, option: Option, effort: str, suffix: str) -> tuple[bytes, Score]:
    """The texture's file, and the exact score of its blocks. The picture is freed before the file is made."""
    texture, role, score = _scored_texture(item, option, effort)
    return dds_bytes(texture) if suffix == ".dds" else ktx2_bytes(texture, role), score


def _scored_texture(item: Item, option: Option, effort: str) -> tuple[Texture, Role, Score]:
    source, candidate = load(item.asset), candidate_of(option)
    check_unchanged(item.asset, source.sha256, item.survey)
    format, storage, first_level, size = candidate
    texture = encode_picture(source, format, effort, storage, first_level, size, has_mips=option.shape.levels > 1)
    if format.compressed:
        source.drop_mips()
    return texture, source.role, exact_score(Cells(source, candidate, effort, texture), source)


def _digest_of(path: Path) -> str | None:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file_digest(file, "sha256").hexdigest()
    return None


def _read_manifest(path: Path) -> _EarlierManifest:
    """The manifest of an earlier export, or an empty one."""
    with suppress(OSError, ValueError, msgspec.ValidationError):
        if path.is_file():
            manifest = msgspec.convert(json.loads(path.read_bytes()), _EarlierManifest)
            if manifest.generator == stamp("manifest"):
                return manifest
    return _EarlierManifest()
