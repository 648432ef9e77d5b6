"""A plan as a table and a few sentences."""

import os
from collections import Counter
from collections.abc import Iterator

from vkbench.planner.schema import PlannedTexture, TexturePlan
from vkbench.report import words
from vkbench.report.layout import Table, print_table, print_text
from vkbench.texture.formats import FORMATS
from vkbench.texture.psnr import PSNR_CEILING_DB

ESTIMATE_MARK = "~"
ESTIMATE_NOTE = f"{ESTIMATE_MARK} marks an estimate from a sample of the blocks. Exporting makes it exact."


def print_plan(plan: TexturePlan) -> None:
    print_table(plan_table(plan))
    print()
    print_text(*remarks(plan), *conclusions(plan))


def worst_first(plan: TexturePlan) -> list[PlannedTexture]:
    return sorted(plan.textures, key=lambda texture: texture.psnr_db)


def shared_folder(plan: TexturePlan) -> str:
    """The start that all the textures' paths share, in whole names."""
    start = os.path.commonprefix([texture.path for texture in plan.textures])  # noqa: RUF071 (cut to names below)
    return start[: max(map(start.rfind, ("/", os.sep, "#"))) + 1]


def kind_of(texture: PlannedTexture) -> str:
    if texture.role == "data":
        return "single channel" if len(texture.channels) == 1 else "packed data"
    return f"colour, {texture.opacity}" if texture.opacity else texture.role


def size_of(texture: PlannedTexture) -> str:
    is_halved = (texture.width, texture.height) != (texture.original_width, texture.original_height)
    return f"{texture.width}x{texture.height}" + " (half)" * is_halved


def decibels(score: float, is_estimate: bool = False) -> str:
    return ESTIMATE_MARK * is_estimate + ("lossless" if score >= PSNR_CEILING_DB else f"{score:.1f} dB")


def plan_table(plan: TexturePlan) -> Table:
    textures, folder = worst_first(plan), shared_folder(plan)
    devices = list(dict.fromkeys(device for texture in textures for device in texture.ns_per_million_lookups))

    def cells(texture: PlannedTexture) -> dict[str, str]:
        angle, times = texture.angular_error_deg, texture.ns_per_million_lookups
        return {
            "texture": texture.path.removeprefix(folder),
            "format": texture.format + f" as {texture.swizzle}" * (texture.swizzle != "rgba"),
            "size": size_of(texture),
            "memory": words.size(texture.bytes),
            "PSNR": decibels(texture.psnr_db, texture.estimated),
            "angle": "" if angle is None else f"{ESTIMATE_MARK * texture.estimated}{angle:.2f} deg",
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
    counted = words.counted(len(rows), "texture") + f" in {folder}" * bool(folder)
    title = f"{counted} for {' and '.join(plan.targets)}, worst first"
    notes = ["Memory includes the mips. Every score is against the full-size original."]
    notes += [ESTIMATE_NOTE] * any(texture.estimated for texture in textures)
    numbers = range(headers.index("memory"), headers.index("role"))
    return Table(headers, [[row[header] for header in headers] for row in rows], title, numbers, notes=notes)


def remarks(plan: TexturePlan) -> Iterator[str]:
    yield from (f"{texture.path}: {note}." for texture in plan.textures for note in texture.notes)
    yield from (f"Skipped {each.path}: {each.reason}." for each in plan.skipped)
    yield from plan.notes


def conclusions(plan: TexturePlan) -> Iterator[str]:
    worst, total = worst_first(plan)[0], words.size(plan.total_bytes)
    short = [each for each in plan.textures if plan.min_psnr is not None and each.psnr_db < plan.min_psnr]
    if short:
        counted = words.counted(len(short), "texture")
        yield f"Nothing fits: {counted} cannot reach {plan.min_psnr:g} dB in any format that is allowed."
    if plan.budget_bytes is not None and plan.total_bytes > plan.budget_bytes:
        floor = f" with every texture at {plan.min_psnr:g} dB or its best" if plan.min_psnr is not None else ""
        excess = words.size(plan.total_bytes - plan.budget_bytes)
        yield f"Nothing fits {words.size(plan.budget_bytes)}: the smallest plan{floor}, shown above, is {excess} over."
    formats = Counter(texture.format for texture in plan.textures).most_common()
    plain = [name for name, _ in formats if not FORMATS[name].compressed]
    if plain:
        yield f"{', '.join(plain)}: not compressed, and used where no compressed format that is allowed will do."
    budget = f" of {words.size(plan.budget_bytes)}" if plan.budget_bytes is not None else ""
    left_out = f", without {words.counted(len(plan.skipped), 'input')} that had to be skipped" * bool(plan.skipped)
    yield (
        f"The plan takes {total}{budget}{left_out}. Its worst texture has {decibels(worst.psnr_db, worst.estimated)}, "
        f"and the set as a whole {decibels(plan.mean_psnr_db)}."
    ).replace("has lossless", "is lossless")
    single = plan.single_format
    if single and single.fits:
        yield (
            f"The best single format, {single.layout}{' at half size' * single.half_size}, would take "
            f"{words.size(single.total_bytes)}, with {decibels(single.worst_psnr_db)} at worst and "
            f"{decibels(single.mean_psnr_db)} as a whole."
        )
    elif plan.fits:
        yield "No single format for every texture would fit."
