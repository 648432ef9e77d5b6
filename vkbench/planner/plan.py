"""Describes what was chosen for a set of textures."""

from collections.abc import Sequence

from vkbench.planner.choice import Constraints, Item, memory_of
from vkbench.planner.export_names import suffix_of
from vkbench.planner.schema import PlannedTexture, Skipped, TexturePlan
from vkbench.planner.single_format import best_single_format, totals_of
from vkbench.planner.survey import Option
from vkbench.planner.surveyor import Surveyor
from vkbench.planner.targets import Target
from vkbench.texture.psnr import psnr
from vkbench.texture.sources.assets import Found

# What a file has besides its blocks. A KTX2 file has about this much more for each level.
HEADER_BYTES, KTX2_LEVEL_BYTES = {"dds": 148, "ktx2": 190}, 34


def described(
    items: Sequence[Item],
    chosen: Sequence[Option],
    constraints: Constraints,
    surveyor: Surveyor,
    found: Found,
    container: str,
) -> TexturePlan:
    target = surveyor.target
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
        effort=surveyor.effort,
        textures=textures,
        single_format=best_single_format(items, chosen, constraints, surveyor.complete),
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
