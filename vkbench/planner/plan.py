"""Surveys a set of textures, and describes what was chosen for them."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from vkbench.errors import InputError
from vkbench.planner.choice import Constraints, Item, memory_of
from vkbench.planner.export_names import suffix_of
from vkbench.planner.overrides import Overrides
from vkbench.planner.schema import PlannedTexture, Skipped, TexturePlan
from vkbench.planner.single_format import best_single_format, totals_of
from vkbench.planner.survey import Option, survey
from vkbench.planner.targets import Target
from vkbench.texture.psnr import psnr
from vkbench.texture.sources.assets import Found

StageListener = Callable[[str, int, int, str], object]
"""Is told the stage, how many of how many textures are done, and the name of the last."""
# One texture is read while another's candidates keep the cores busy. More would only take memory.
TEXTURES_AT_ONCE = 2
# What a file has besides its blocks. A KTX2 file has about this much more for each level.
HEADER_BYTES, KTX2_LEVEL_BYTES = {"dds": 148, "ktx2": 190}, 34


def survey_all(found: Found, target: Target, overrides: Overrides, effort: str, progress: StageListener) -> list[Item]:
    """An item for each asset that can be planned. The others are added to the problems of `found`."""
    items, candidates_pool, textures_pool = [], ThreadPoolExecutor(os.cpu_count()), ThreadPoolExecutor(TEXTURES_AT_ONCE)
    try:
        assets = [each for asset in found.assets for each in overrides.applied_to(asset, found.assets_of(asset))]
        surveys = [
            textures_pool.submit(survey, asset, overrides.of(asset), target.formats, effort, candidates_pool)
            for asset in assets
        ]
        for done, (asset, surveyed) in enumerate(zip(assets, surveys, strict=True)):
            progress("Scoring", done, len(assets), asset.name)
            try:
                facts = surveyed.result()
                if not facts.options:
                    needs = f"the channels {facts.channels.upper()} in the role {facts.role}"
                    raise InputError(f"no format that the target and the overrides allow for it holds {needs}")
                items.append(Item(asset, facts, overrides.of(asset).weight or 1.0, facts.options))
            except InputError as error:
                found.add_problem(asset.name, error)
    finally:
        for pool in (textures_pool, candidates_pool):
            pool.shutdown(wait=False, cancel_futures=True)
    items = _with_memory(items, target, found)
    if not items:
        name, cause = found.problems[0]
        others = f" (and {len(found.problems) - 1} more cannot be read)" if len(found.problems) > 1 else ""
        raise InputError(f"{name}: {cause}{others}")
    return items


def _with_memory(items: Sequence[Item], target: Target, found: Found) -> list[Item]:
    """The items with the options that the target can create, each with the memory that it allocates."""
    allocated = target.allocated(option.shape for item in items for option in item.options)
    for item in items:
        item.options = sorted((each for each in item.options if each.shape in allocated), key=lambda each: each.bytes)
        for option in item.options:
            option.memory_bytes = allocated[option.shape]
        if not item.options:
            found.add_problem(item.asset.name, "it is too large for the target at every size that is allowed")
    return [item for item in items if item.options]


def described(
    items: Sequence[Item],
    chosen: Sequence[Option],
    constraints: Constraints,
    target: Target,
    found: Found,
    effort: str,
    container: str,
) -> TexturePlan:
    textures = [_planned(item, option, target, container) for item, option in zip(items, chosen, strict=True)]
    return TexturePlan(
        fits=constraints.allow(chosen) and not found.problems,
        total_bytes=sum(option.bytes for option in chosen),
        total_memory_bytes=memory_of(chosen),
        memory_source=target.memory_source,
        memory_by_gpu=target.memory_range(option.shape for option in chosen),
        total_download_bytes=sum(texture.download_bytes for texture in textures),
        budget_bytes=constraints.budget_bytes,
        min_psnr=constraints.min_psnr,
        min_quality=constraints.least_quality,
        **totals_of(chosen),
        targets=target.names,
        effort=effort,
        textures=textures,
        single_format=best_single_format(items, chosen, constraints),
        skipped=[Skipped(*problem) for problem in found.problems],
        notes=target.notes,
    )


def _estimated_download(option: Option, container: str) -> int:
    suffix = suffix_of(option.format, container)
    if suffix == "dds":
        return HEADER_BYTES[suffix] + option.bytes
    return HEADER_BYTES[suffix] + KTX2_LEVEL_BYTES * option.shape.levels + round(option.download_share * option.bytes)


def _planned(item: Item, option: Option, target: Target, container: str) -> PlannedTexture:
    facts = item.survey
    return PlannedTexture(
        path=item.asset.name,
        role=facts.role,
        role_reason=facts.reason,
        channels=facts.channels,
        opacity=facts.alpha.opacity,
        alpha_cutoff=facts.alpha.cutoff,
        guesses=list(facts.guesses),
        format=option.format,
        swizzle=option.swizzle,
        width=option.shape.width,
        height=option.shape.height,
        levels=option.shape.levels,
        original_width=facts.width,
        original_height=facts.height,
        bytes=option.bytes,
        memory_bytes=option.memory_bytes,
        download_bytes=_estimated_download(option, container),
        quality=option.quality,
        psnr_db=psnr(option.mean_square),
        psnr_peak=facts.value_range[1] if facts.value_range else 1.0,
        angular_error_deg=option.mean_degrees if facts.role == "normal" else None,
        estimated=option.is_estimate,
        kept_exact=facts.exact_kind if option is item.exact else None,
        weight=item.weight,
        ns_per_million_lookups={
            device: costs[option.format] for device, costs in target.costs.items() if option.format in costs
        },
        notes=list(facts.notes),
    )
