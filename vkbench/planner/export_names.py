"""Names the exported files, so that a name follows from its own source and no two sources share one."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from vkbench.names import UniqueNames
from vkbench.planner.staging import WORK_FOLDER
from vkbench.texture.formats import FORMATS
from vkbench.texture.roles import ROLES
from vkbench.texture.sources.assets import EMBEDDED_SUFFIX
from vkbench.texture.sources.search import MANIFEST, PICTURE_SUFFIXES

HASH_DIGITS = 8
FAMILIES_IN_DDS = ("BC", "plain")

Owner = tuple[str, str]
"""A texture's source, and its role."""


def suffix_of(format: str, container: str) -> str:
    return container if FORMATS[format].family in FAMILIES_IN_DDS else "ktx2"


def stems_for(places: Mapping[Owner, Path], earlier: Mapping[Owner, str]) -> dict[Owner, str]:
    """Each texture's file name without its suffix. Of two that want one name, the one that had it earlier keeps it."""
    choices = {owner: _choices(owner, place, places) for owner, place in places.items()}
    names = UniqueNames(folded)
    kept = {owner: names.claim(owner, earlier[owner]) for owner in places if earlier.get(owner) in choices[owner]}
    return kept | {owner: names.claim(owner, *choices[owner]) for owner in places if owner not in kept}


def _choices(owner: Owner, place: Path, owners: Mapping[Owner, Path]) -> Sequence[str]:
    source, role = owner
    if place.suffix == EMBEDDED_SUFFIX:
        # A picture inside a model is named as a PNG file, unless it has the name of a file.
        has_suffix = Path(place.stem).suffix.lower() in PICTURE_SUFFIXES
        place = place.with_suffix("" if has_suffix else ".png")
    # The name wall.jpg.png keeps its suffix, or it would want the same name as wall.jpg.
    is_plain_png = place.suffix.lower() == ".png" and Path(place.stem).suffix.lower() not in PICTURE_SUFFIXES
    stem = name_at(place).removesuffix(place.suffix if is_plain_png else "")
    hashed = f"{stem}-{sha256(ascii(owner).encode()).hexdigest()[:HASH_DIGITS]}"
    has_other_roles = any((source, other) in owners for other in ROLES if other != role)
    return [stem, f"{stem}.{role}", hashed] if has_other_roles else [stem, hashed]


def name_at(place: Path) -> str:
    """The name in an export for a place below an input."""
    folders = [f"{part}_" if _is_reserved(part) else part for part in place.parts[:-1] if part != ".."]
    return "/".join([*folders, place.name])


def _is_reserved(folder: str) -> bool:
    return folder.lower() in (MANIFEST, WORK_FOLDER) or bool(re.search(r"\.(ktx2|dds)$", folder, re.IGNORECASE))


def folded(name: str) -> str:
    """The same for two names that some file system takes for one."""
    return unicodedata.normalize("NFC", name).casefold()
