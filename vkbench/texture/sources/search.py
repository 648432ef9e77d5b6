"""Finds the pictures in files, folders and glTF models."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vkbench.outputs import stamp
from vkbench.texture.roles import ROLES, Role, Usage
from vkbench.texture.sources.alpha_use import AlphaUse
from vkbench.texture.sources.assets import Asset, Found, real_path
from vkbench.texture.sources.globs import matches_end
from vkbench.texture.sources.gltf import read_model
from vkbench.texture.storage import LETTERS

PICTURE_SUFFIXES = set(
    ".png .jpg .jpeg .tga .bmp .gif .webp .avif .tif .tiff .psd .psb .exr .hdr .jp2 .ppm .pgm .qoi "  # noqa: SIM905
    ".ktx .ktx2 .dds .astc .pvr .pkm .basis".split()
)
MODEL_SUFFIXES = (".gltf", ".glb")
# An exported file has its stamp within this many bytes.
STAMPED_BYTES = 1024
MANIFEST = "manifest.json"
# Godot imports nothing from a folder that holds a file of this name.
IGNORE_MARK = ".gdignore"


def is_collection(path: Path) -> bool:
    return path.suffix.lower() in MODEL_SUFFIXES or os.path.isdir(path)  # noqa: PTH112 (never raises)


def find_assets(paths: Iterable[Path], exclude: Sequence[str] = ()) -> Found:
    """The pictures in the inputs. A picture that models use is there once for each role that they give it."""
    found, roots, places = Found(), list(paths), list[tuple[Path, Path]]()
    found.unused_globs = list(dict.fromkeys(exclude))

    def is_left_out(name: str | Path) -> bool:
        matching = [glob for glob in exclude if matches_end(name, glob.rstrip("/"))]
        found.unused_globs = [glob for glob in found.unused_globs if glob not in matching]
        return bool(matching)

    for root in roots:
        if os.path.isdir(root):  # noqa: PTH112 (never raises)
            places += [(path, path.relative_to(root)) for path in _files_in(root, found, is_left_out)]
        elif not is_left_out(root):
            places.append((root, Path(root.name)))
    found.files = [path for path, _ in places]
    found.given_files = set(map(real_path, found.files))
    uses = dict[tuple[object, ...], list[Asset]]()
    for path, relative in places:
        is_model = path.suffix.lower() in MODEL_SUFFIXES
        for asset in read_model(path, relative, found) if is_model else [Asset(path, relative=relative)]:
            # A model may lead into a folder that is left out.
            folders = () if asset.part else asset.path.parents[: len(asset.relative.parts) - 1]
            if not (is_model and (is_left_out(asset.name) or any(map(is_left_out, folders)))):
                uses.setdefault(asset.identity, []).append(asset)
    found.by_identity = {identity: _one_for_each_role(assets) for identity, assets in uses.items()}
    unused = {Asset(path).identity for path in found.alternatives if path not in roots}
    found.assets = [each for key, own in found.by_identity.items() for each in own if each.usage or key not in unused]
    found.files += found.alternatives
    if not found.assets and not found.problems:
        found.problems = [
            (str(root), "it holds no picture that is not left out" if exclude else "it holds no picture")
            for root in roots
        ]
    return found


def _one_for_each_role(uses: Sequence[Asset]) -> list[Asset]:
    first = replace(uses[0], as_stored=any(use.as_stored for use in uses))
    by_role = dict[Role, list[tuple[Usage, AlphaUse]]]()
    stated = [(use.usage, use.alpha or AlphaUse()) for use in uses if use.usage]
    has_colour = any(usage.role == "colour" for usage, _ in stated)
    for usage, alpha in stated:
        # Alpha is linear in an sRGB format too, so data in alpha alone needs no texture of its own.
        by_role.setdefault("colour" if has_colour and usage.channels == "a" else usage.role, []).append((usage, alpha))
    return [_serving_all(first, role, by_role[role]) for role in ROLES if role in by_role] or [first]


def _serving_all(asset: Asset, role: Role, uses: Sequence[tuple[Usage, AlphaUse]]) -> Asset:
    """The asset with every channel that any of the uses reads. Alpha hides colour only if it does so in all."""
    reason, channels = uses[0][0].reason, uses[0][0].channels
    for usage, _ in uses:
        if not set(usage.channels) <= set(channels):
            reason += f", and {usage.reason}"
            channels = "".join(letter for letter in LETTERS if letter in channels + usage.channels)
    cutoffs = {alpha.cutoff for usage, alpha in uses if "a" in usage.channels}
    cutoff = cutoffs.pop() if len(cutoffs) == 1 else None
    if all(alpha.opacity for _, alpha in uses):
        alpha = AlphaUse("cut-out" if cutoff else "blended", cutoff)
    else:
        alpha = AlphaUse(None, cutoff)
    return replace(asset, usage=Usage(role, reason, channels), alpha=alpha)


def _files_in(folder: Path, found: Found, is_left_out: Callable[[Path], bool]) -> list[Path]:
    """The pictures and models below a folder, without hidden files, and without vkbench's exports beside others."""
    files, walked, tops = list[Path](), set[Path](), [folder]
    exported, has_left_out = set[Path](), False
    # Linked folders and files come last, so that a file is known by its own path if it has one.
    for top in tops:
        if real_path(top) in real_path(folder).parents:
            found.add_problem(top, f"it links to a folder that holds {folder}, and is not followed")
            continue
        found.folders.append(real_path(top))
        for parent, folders, names in os.walk(
            top, onerror=lambda error: found.add_problem(error.filename, error.strerror or "")
        ):
            if real_path(Path(parent)) in walked or (IGNORE_MARK in names and Path(parent) != folder):
                folders.clear()
                continue
            walked.add(real_path(Path(parent)))
            if MANIFEST in names:
                exported |= {Path(parent, name) for name in other_exported_files(Path(parent, MANIFEST))}
            visible = [name for name in sorted([*folders, *names]) if not name.startswith(".")]
            kept = {name for name in visible if not is_left_out(Path(parent, name))}
            has_left_out |= len(kept) < len(visible)
            folders[:] = sorted(kept.intersection(folders))
            tops += filter(os.path.islink, (Path(parent, name) for name in folders))
            for path in (Path(parent, name) for name in sorted(kept.intersection(names))):
                if path.suffix.lower() in (*PICTURE_SUFFIXES, *MODEL_SUFFIXES):
                    files.append(path)
                elif not path.suffix and os.path.islink(path) and not os.path.exists(path):  # noqa: PTH110, PTH114
                    found.add_problem(path, "it is a link that leads nowhere")
    if not files and not has_left_out:
        found.add_problem(folder, "it holds no picture and no glTF model")
    files.sort(key=os.path.islink)
    return [path for path in files if not (path in exported or is_exported(path))] or files


def other_exported_files(manifest: Path) -> dict[str, str]:
    """The hash of each model and copy that an export holds, by its name. Unlike textures, they carry no stamp."""
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        entries = json.loads(manifest.read_bytes()) if manifest.is_file() else {}
        if entries["generator"] == stamp("manifest"):
            return {str(name): digest for name, digest in dict(entries["other_files"]).items()}
    return {}


def is_exported(path: Path) -> bool:
    if path.suffix not in (".ktx2", ".dds") or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return stamp("texture").encode() in file.read(STAMPED_BYTES)
