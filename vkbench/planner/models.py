"""The models of an export, and the files that they need besides their textures."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from vkbench.errors import InputError
from vkbench.names import UniqueNames, with_numbers
from vkbench.planner.choice import Item
from vkbench.planner.export_names import folded, name_at
from vkbench.planner.model_copy import ModelCopy
from vkbench.texture.sources.assets import Found, real_path


class ModelCopies:
    def __init__(self, found: Found, exported: Sequence[Item], folder: Path, taken: Sequence[str]) -> None:
        """There is a copy of each model that has an exported picture, under names that are not `taken`."""
        self.copies, self.notes = list[ModelCopy](), list[str]()
        self._names = UniqueNames(folded)
        for name in taken:
            self._names.claim(None, name)
        self._items, skipped = dict[object, list[Item]](), dict(found.problems)
        for item in exported:
            if item.asset.name not in skipped:  # A picture in two roles may be skipped in one.
                self._items.setdefault(item.asset.identity, []).append(item)
        inputs, seen = set(map(real_path, found.files)), set[Path]()
        for model in found.models:
            replaced = {index for index, asset in model.images.items() if asset.identity in self._items}
            if not replaced or real_path(model.path) in seen:
                continue
            seen.add(real_path(model.path))
            try:
                if real_path(folder / name_at(model.place)) in inputs:
                    raise InputError("its copy would replace an input")
                self.copies.append(ModelCopy(model, replaced, found, self._name_for))
            except InputError as error:
                self.notes.append(f"{model.path} is not written again: {error}.")
            except (AttributeError, LookupError, TypeError):
                self.notes.append(f"{model.path} is not written again: its buffers or images are damaged.")

    def _name_for(self, content: object, place: Path) -> str:
        """The file's own name, or that with a number before its suffix."""
        choices = (name_at(place.with_stem(stem)) for stem in with_numbers(place.stem))
        return next(name for name in choices if self._names.claim(content, name) == name)

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for copy in self.copies for name in (copy.name, *copy.copies)))

    def sources(self) -> list[Path]:
        return [source for copy in self.copies for source, _ in copy.copies.values()]

    def files(self, textures: Mapping[Item, str]) -> Iterator[tuple[str, bytes]]:
        """The name and the content of each file, given the names of the exported textures."""
        for copy in self.copies:
            by_image = {
                index: {item.survey.role: textures[item] for item in self._items[asset.identity]}
                for index, asset in copy.model.images.items()
                if asset.identity in self._items
            }
            yield copy.name, copy.written(by_image)
            yield from ((name, copy.copied(name)) for name in copy.copies)
