"""A plan as a table and a few sentences."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from math import floor

from vkbench.planner.choice import GOOD_QUALITY, POOR_QUALITY
from vkbench.planner.schema import PlannedTexture, TexturePlan
from vkbench.planner.target_memory import memory_lines
from vkbench.report import words
from vkbench.report.layout import Table, print_table, print_text
from vkbench.texture.formats import FORMATS
from vkbench.texture.psnr import PSNR_CEILING_DB

ESTIMATE_MARK = "~"
ESTIMATE_NOTE = f"{ESTIMATE_MARK} marks an estimate from a sample of the blocks. Exporting makes it exact."

QUALITY_NOTE = (
    f"Quality is 100 without loss. A loss is hard to see at {GOOD_QUALITY:g}, and plain under {POOR_QUALITY:g}."
)
MOST_NAMED = 5
# Arm's advice on ASTC: the least and the most side of a block, and what it calls the role.
ARM_BLOCK_SIDES = {"colour": (6, 8, "colour"), "ui": (4, 5, "an interface"), "normal": (5, 5, "normal maps")}


def print_plan(plan: TexturePlan) -> None:
    print_table(plan_table(plan))
    print()
    print_text(*remarks(plan), *conclusions(plan), *guesses(plan))


def rank(texture: PlannedTexture) -> tuple[float, float]:
    return texture.quality, texture.psnr_db


def worst_first(plan: TexturePlan) -> list[PlannedTexture]:
    return sorted(plan.textures, key=rank)


def shared_folder(plan: TexturePlan) -> str:
    """The start that all the textures' paths share, in whole names."""
    start = os.path.commonprefix([texture.path for texture in plan.textures])  # noqa: RUF071 (cut to names below)
    return start[: max(map(start.rfind, ("/", os.sep, "#"))) + 1]


def short_names(plan: TexturePlan, textures: Sequence[PlannedTexture]) -> list[str]:
    """The paths below the shared folder. A picture that is two textures has each one's role added."""
    folder, uses = shared_folder(plan), Counter(texture.path for texture in plan.textures)
    return [each.path.removeprefix(folder) + (f" ({each.role})" if uses[each.path] > 1 else "") for each in textures]


def kind_of(texture: PlannedTexture) -> str:
    if texture.role == "data":
        return "single channel" if len(texture.channels) == 1 else "packed data"
    return f"{texture.role}, {texture.opacity}" if texture.opacity else texture.role


def size_of(texture: PlannedTexture) -> str:
    size, original = (texture.width, texture.height), (texture.original_width, texture.original_height)
    if size == original:
        return "{}x{}".format(*size)
    if size == tuple(max(side // 2, 1) for side in original):
        return "{}x{} (half)".format(*size)
    return "{}x{} (from {}x{})".format(*size, *original)


def decibels(score: float, is_estimate: bool = False) -> str:
    return _marked("lossless" if score >= PSNR_CEILING_DB else f"{score:.1f} dB", is_estimate)


def quality(score: float, is_estimate: bool = False) -> str:
    """Rounded down, so that 100 means that nothing can be seen, and a score under a limit is shown under it."""
    return _marked(str(floor(score + 1e-3)), is_estimate)


def _download(size: int, textures: Sequence[PlannedTexture]) -> str:
    return _marked(words.size(size), not all(texture.file for texture in textures))


def _marked(score: str, is_estimate: bool) -> str:
    return ESTIMATE_MARK + score if is_estimate else score


def plan_table(plan: TexturePlan) -> Table:
    textures, folder = worst_first(plan), shared_folder(plan)
    devices = list(dict.fromkeys(device for texture in textures for device in texture.ns_per_million_lookups))

    def cells(texture: PlannedTexture) -> dict[str, str]:
        angle, times = texture.angular_error_deg, texture.ns_per_million_lookups
        return {
            "texture": texture.path.removeprefix(folder),
            "format": texture.format if texture.swizzle == "rgba" else f"{texture.format} as {texture.swizzle}",
            "size": size_of(texture),
            "memory": words.size(texture.memory_bytes),
            "download": _download(texture.download_bytes, [texture]),
            "quality": quality(texture.quality, texture.estimated),
            "PSNR": decibels(texture.psnr_db, texture.estimated),
            "angle": "" if angle is None else _marked(f"{angle:.2f} deg", texture.estimated),
            "weight": "" if texture.weight == 1 else f"{texture.weight:g}",
            **{
                f"a million lookups on {each}": words.duration(times[each]) if each in times else "not measured"
                for each in devices
            },
            "role": kind_of(texture),
            "channels": texture.channels.upper(),
            "because": texture.role_reason,
        }

    rows = [cells(texture) for texture in textures]
    headers = [header for header in rows[0] if any(row[header] for row in rows)]
    counted = words.counted(len(rows), "texture")
    if folder:
        counted += f" in {folder}"
    title = f"{counted} for {' and '.join(plan.targets)}, worst first"
    notes = ["Memory includes the mips. Every score is against the full-size original.", QUALITY_NOTE]
    if not all(texture.file for texture in textures):
        notes.append(ESTIMATE_NOTE)
    numbers = range(headers.index("memory"), headers.index("role"))
    return Table(headers, [[row[header] for header in headers] for row in rows], title, numbers, notes=notes)


def remarks(plan: TexturePlan) -> Iterator[str]:
    yield from dict.fromkeys(f"{texture.path}: {note}." for texture in plan.textures for note in texture.notes)
    for texture in plan.textures:
        if texture.psnr_peak != 1:
            yield f"{texture.path}: its score is relative to the span of its values, {texture.psnr_peak:.4g}."
    yield from (f"Skipped {each.path}: {each.reason}." for each in plan.skipped)
    yield from departures(plan)
    for kind in dict.fromkeys(filter(None, (texture.kept_exact for texture in plan.textures))):
        yield f"Kept exact as {kind}: {_named(plan, [each for each in plan.textures if each.kept_exact == kind])}."
    if plan.models:
        yield f"The export has {words.counted(len(plan.models), 'model')}, written again to point at its textures."
    yield from plan.notes


def _named(plan: TexturePlan, textures: Sequence[PlannedTexture]) -> str:
    names, others = ", ".join(short_names(plan, textures[:MOST_NAMED])), len(textures) - MOST_NAMED
    return f"{names} and {others} more" if others > 0 else names


def departures(plan: TexturePlan) -> Iterator[str]:
    """A line for each role whose ASTC blocks are not all as Arm advises."""
    for role, (least, most, noun) in ARM_BLOCK_SIDES.items():
        astc = [
            (FORMATS[each.format], each) for each in worst_first(plan) if each.role == role and "ASTC" in each.format
        ]
        kinds = {
            "larger": [each for format, each in astc if format.block_width > most],
            "smaller": [each for format, each in astc if format.block_height < least],
        }
        advice = " to ".join(f"{side}x{side}" for side in sorted({least, most}))
        found = [f"The blocks are {kind} for {_named(plan, textures)}." for kind, textures in kinds.items() if textures]
        if found:
            yield " ".join([f"Arm advises ASTC {advice} for {noun}.", *found])


def guesses(plan: TexturePlan) -> Iterator[str]:
    """A line for each kind of guess, with the textures that it was made for."""
    names = dict[str, list[str]]()
    for texture, name in zip(plan.textures, short_names(plan, plan.textures), strict=True):
        for guess in texture.guesses:
            names.setdefault(guess, []).append(name)
    if names:
        yield from ("", "These are guesses. To correct one, set `role` or `alpha` in an overrides file.")
    yield from (f"{guess[0].upper()}{guess[1:]}: {', '.join(paths)}." for guess, paths in names.items())


def conclusions(plan: TexturePlan) -> Iterator[str]:
    yield from _shortcomings(plan)
    worst, download = worst_first(plan)[0], _download(plan.total_download_bytes, plan.textures)
    budget = f" of {words.size(plan.budget_bytes)}" if plan.budget_bytes is not None else ""
    yield f"The plan takes {words.size(plan.total_memory_bytes)}{budget} in memory, and {download} to download."
    yield from memory_lines(plan.memory_source, plan.memory_by_gpu, plan.budget_bytes)
    if plan.worst_psnr_db >= PSNR_CEILING_DB:
        is_estimate = any(each.estimated and FORMATS[each.format].compressed for each in plan.textures)
        yield "No loss was found in the sampled blocks." if is_estimate else "Every texture is lossless."
        return
    scores = quality(worst.quality, worst.estimated), quality(plan.mean_quality)
    yield "Its worst texture has a quality of {}, and the set as a whole {}.".format(*scores)
    if single := plan.single_format:
        name = f"{single.layout} at half size" if single.half_size else single.layout
        yield (
            f"{'The best single format' if single.fits else 'No single format fits. The smallest'}, {name}, "
            f"takes {words.size(single.total_memory_bytes)} for a worst quality of {quality(single.worst_quality)}, "
            f"and {quality(single.mean_quality)} as a whole. With the same memory, a plan reaches "
            f"{quality(single.plan_worst_quality)} and {quality(single.plan_mean_quality)}."
        )


def _shortcomings(plan: TexturePlan) -> Iterator[str]:
    floors = {}
    if plan.min_psnr is not None:
        floors[f"{plan.min_psnr:g} dB"] = sum(each.psnr_db < plan.min_psnr for each in plan.textures)
    if plan.min_quality:
        floors[f"a quality of {plan.min_quality:g}"] = sum(each.quality < plan.min_quality for each in plan.textures)
    for least, count in floors.items():
        if count:
            yield f"Nothing fits: {words.counted(count, 'texture')} cannot reach {least} in any format that is allowed."
    if plan.budget_bytes is not None and plan.total_memory_bytes > plan.budget_bytes:
        least = f" with every texture at {' and '.join(floors)} or its best" if floors else ""
        excess = words.size(plan.total_memory_bytes - plan.budget_bytes)
        yield f"Nothing fits {words.size(plan.budget_bytes)}: the smallest plan{least}, shown above, is {excess} over."
    if plan.skipped:
        yield f"The plan is incomplete: {words.counted(len(plan.skipped), 'input')} had to be skipped."
    if poor := [each for each in worst_first(plan) if each.quality < POOR_QUALITY]:
        yield f"The loss will be plain to see in {_named(plan, poor)}."
