"""A TOML file that sets roles, weights and formats for the textures whose paths match its globs."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite
from pathlib import Path

import msgspec

from vkbench.errors import InputError, choose
from vkbench.planner.role_limits import UI
from vkbench.planner.targets import PLANNED_FORMATS
from vkbench.texture.formats import match_formats
from vkbench.texture.roles import Usage, parse_role
from vkbench.texture.sources.alpha_use import ALPHA_USES
from vkbench.texture.sources.assets import Asset
from vkbench.texture.sources.globs import matches_end
from vkbench.toml_files import convert_table, toml_file

WEIGHTS = (1e-6, 1e6)


class Override(msgspec.Struct):
    role: str | None = None
    alpha: str | None = None
    weight: float | None = None
    formats: list[str] | str | None = None
    half_size: bool | None = None
    mips: bool | None = None


class Overrides:
    def __init__(self, path: Path | None) -> None:
        self._path, self._by_glob = path, dict[str, Override]()
        if path:
            with toml_file(path, "an overrides file") as tables:
                self._by_glob = {glob: _checked(glob, table) for glob, table in tables.items()}

    def of(self, asset: Asset) -> Override:
        """What the matching tables set. A later table wins."""
        matching = [
            msgspec.structs.asdict(each) for glob, each in self._by_glob.items() if matches_end(asset.name, glob)
        ]
        return Override(**{key: value for table in matching for key, value in table.items() if value is not None})

    def applied_to(self, asset: Asset, in_each_role: Sequence[Asset]) -> list[Asset]:
        """The asset with the role and the alpha that are set. A picture that is given one role is planned once."""
        override = self.of(asset)
        if override.role:
            role = parse_role(override.role)
            kept = next((each for each in in_each_role if each.usage and each.usage.role == role), None)
            if asset is not (kept or in_each_role[0]):
                return []
            channels = kept.usage.channels if kept and kept.usage else ""
            usage = Usage(role, f"{self._path} says so", channels)
            asset = replace(asset, usage=usage)
        return [replace(asset, alpha=ALPHA_USES[override.alpha]) if override.alpha else asset]

    def notes(self, assets: Sequence[Asset]) -> list[str]:
        unused = [glob for glob in self._by_glob if not any(matches_end(asset.name, glob) for asset in assets)]
        return [f"{self._path}: no texture matches {glob}." for glob in unused]


def _checked(glob: str, table: object) -> Override:
    if not isinstance(table, dict) or any(isinstance(value, dict) for value in table.values()):
        raise InputError(f'{glob} must be a table whose name is a glob in quotes, such as ["*_mask.png"]')
    override = convert_table(table, Override, "key")
    if override.weight is not None and not (isfinite(override.weight) and WEIGHTS[0] <= override.weight <= WEIGHTS[1]):
        raise InputError(f"{glob}: weight must be from {WEIGHTS[0]:g} to {WEIGHTS[1]:g}, not {override.weight:g}")
    if override.role:
        override.role = UI if override.role.lower() == UI else parse_role(override.role)
    override.alpha = override.alpha and choose("use of alpha", override.alpha, ALPHA_USES)
    if override.formats is not None:
        words = [override.formats] if isinstance(override.formats, str) else override.formats
        override.formats = [each.name for word in words for each in match_formats(word) if each.name in PLANNED_FORMATS]
        if not override.formats:
            raise InputError(f"{glob}: plans use none of the formats {', '.join(words)}")
    return override
