"""Turns what a user asks for, on the command line or in Python, into a plan."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from vkbench.errors import InputError, choose
from vkbench.results.schema import Value
from vkbench.runner.plan import Plan, Selection, Settings, TextureFile, make_plan
from vkbench.suites.base import Suite
from vkbench.texture.encode import EFFORTS
from vkbench.timing.rules import QUICK_LIMITS, Limits

PathLike = str | os.PathLike[str]


def plan_request(
    suites: Sequence[str | Suite] = (),
    *,
    axes: Mapping[str, Sequence[Value]] | None = None,
    cases: Sequence[str] = (),
    textures: Sequence[PathLike] = (),
    source: PathLike | None = None,
    role: str | None = None,
    effort: str | None = None,
    quick: bool = False,
    save_images: bool = False,
    limits: Limits | None = None,
) -> Plan:
    if (source or role) and not textures:
        raise InputError(f"{'--source' if source else '--role'} describes a --texture, and none was given")
    files = [TextureFile(Path(path), role, Path(source) if source else None) for path in textures]
    settings = Settings(
        quick,
        choose("effort", effort or "medium", EFFORTS),
        limits or (QUICK_LIMITS if quick else Limits()),
        save_images,
    )
    return make_plan([Selection(suites, axes or {}, files)], settings, cases)
