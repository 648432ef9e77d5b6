"""Compares each variant with the first, and says the outcome in a sentence."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from vkbench.errors import argument
from vkbench.kit.suite import Sampled
from vkbench.results.schema import Case
from vkbench.shading.difference import Difference, OutputDifference, difference
from vkbench.shading.workload import ShaderWorkload
from vkbench.texture.psnr import psnr
from vkbench.timing.paired import PairedRatio, paired_ratio

MOST_STATISTICS_SAID = 4
NOT_TYPICAL = "the time may not be typical"
REPEAT = re.compile(r"\[\d+\]")
INVOCATIONS = ("fragment_shader_invocations", "compute_shader_invocations")


def compare_with_first(members: Sequence[Sampled], names: Sequence[str], conditions: str) -> None:
    """Add the metrics that compare each of a group's cases with its first."""
    first, *others = members
    if isinstance(first.workload, ShaderWorkload):
        if first.case.time:
            first.case.metrics |= {"time_ratio": 1.0, "verdict": "same"}
        if not all(each.is_untouched for each in first.workload.written.values()):
            first.case.metrics |= {"max_difference": 0.0, "psnr_db": psnr(0), "differing_pixels": 0}
        # The others' summaries say what is wrong with the first, if there are any.
        flaws = () if any(each.workload for each in others) else _flaws(first.case, first.workload, names[0])
        _conclude(first.case, conditions, [*_passes(first.case, first.workload, names[0]), *flaws])
    for member, name in zip(others, names[1:], strict=True):
        if isinstance(member.workload, ShaderWorkload):
            _conclude(member.case, conditions, _compare(first, member, names[0], name))


def _conclude(case: Case, conditions: str, clauses: list[str]) -> None:
    if clauses:
        said = [each for each in dict.fromkeys(clauses) if each != NOT_TYPICAL]
        if NOT_TYPICAL in clauses:
            said.append(f"{NOT_TYPICAL}, so give real inputs with {argument('set')} and {argument('bind')}")
        case.metrics["summary"] = conditions + "; ".join(said)


def _compare(first: Sampled, member: Sampled, first_name: str, name: str) -> list[str]:
    """Record the member's metrics, and return the clauses of its summary."""
    case, workload = member.case, member.workload
    assert isinstance(workload, ShaderWorkload)
    if not isinstance(first.workload, ShaderWorkload):
        return [f"{name} cannot be compared with {first_name}, which did not run", *_flaws(case, workload, name)]
    changed = Difference([], [])
    ratio = None
    if first.workload.written and workload.written:
        changed = difference(first.workload.written, workload.written, (first_name, name))
        ratio = paired_ratio(first.times_ns, member.times_ns) if case.time and first.case.time else None
    _record(member, ratio, changed)
    said = [
        _speed(first_name, name, ratio),
        *_pictures(changed, workload),
        *changed.left_out,
        *_flaws(first.case, first.workload, first_name),
        *_flaws(case, workload, name),
    ]
    if ratio and ratio.verdict in ("faster", "slower"):
        said += _causes(first.case, case, name)
    return [*said, *_passes(case, workload, name)]


def _passes(case: Case, workload: ShaderWorkload, name: str) -> Iterator[str]:
    """An effect's time, that of each of its passes with all its repeats, and its memory."""
    if not case.time or "intermediate_bytes" not in case.metrics:
        return
    times = defaultdict[str, float](float)
    for each in dict.fromkeys(each.name for each in workload.passes if each.counted):
        times[REPEAT.sub("", each)] += case.time.passes_ns.get(each, case.time.median_ns)
    passes = ", ".join(f"{each} {time / 1e6:.3g}" for each, time in times.items())
    yield (
        f"{name} takes {case.time.median_ns / 1e6:.3g} ms ({passes}), "
        f"with {int(case.metrics['intermediate_bytes']) / 2**20:.3g} MiB of intermediate images"
    )


def _record(member: Sampled, ratio: PairedRatio | None, changed: Difference) -> None:
    metrics, outputs = member.case.metrics, changed.outputs
    if ratio:
        metrics |= {
            "time_ratio": ratio.value,
            "time_ratio_low": ratio.low,
            "time_ratio_high": ratio.high,
            "verdict": ratio.verdict,
        }
    # A difference of 0 would claim too much of outputs that were only partly compared.
    if outputs and (any(each.differing for each in outputs) or not changed.left_out):
        metrics |= {
            "max_difference": max(each.largest for each in outputs),
            "psnr_db": min(each.psnr_db for each in outputs),
            "differing_pixels": sum(each.differing for each in outputs),
        }
    for each in outputs:
        if each.differing and each.unit == "pixel":
            member.pictures[f"{each.name} difference"] = each.picture()


def _speed(first: str, other: str, ratio: PairedRatio | None) -> str:
    if not ratio:
        return f"the times of {first} and {other} cannot be compared"
    if ratio.verdict in ("same", "inconclusive"):
        how = "are equally fast" if ratio.verdict == "same" else "cannot be told apart"
        return (
            f"{first} and {other} {how}: {other} takes {ratio.value:.2f}x ({ratio.low:.2f} to {ratio.high:.2f}) as long"
        )
    if ratio.verdict == "slower":
        return f"{first} is {ratio.value:.2f}x ({ratio.low:.2f} to {ratio.high:.2f}) faster than {other}"
    return f"{other} is {1 / ratio.value:.2f}x ({1 / ratio.high:.2f} to {1 / ratio.low:.2f}) faster than {first}"


def _pictures(changed: Difference, workload: ShaderWorkload) -> Iterator[str]:
    outputs = changed.outputs
    subject = "the pictures" if all(each.unit == "pixel" for each in outputs) else "the outputs"
    if not outputs:
        yield "there are no pictures to compare"
    elif differing := [each for each in outputs if each.differing]:
        for each in differing:
            is_alone = len(workload.written) == 1 and not changed.left_out
            yield f"{subject} differ {_extent(each)}" if is_alone else f"{each.name} differs {_extent(each)}"
    elif changed.left_out:
        yield "what both variants have agrees"
    elif any(each.unwritten_count() for each in workload.written.values()):
        yield f"{subject} agree where they are written"
    else:
        yield f"{subject} are identical"


def _extent(each: OutputDifference) -> str:
    where = f"every {each.unit}" if each.differing == each.errors.size else _counted(each.differing, each.unit)
    return f"in {where}, by up to {each.largest:.3g} ({each.psnr_db:.1f} dB)"


def _counted(count: int, unit: str) -> str:
    return f"1 {unit}" if count == 1 else f"{count:,} {unit}s"


def _flaws(case: Case, workload: ShaderWorkload, name: str) -> Iterator[str]:
    written = workload.written
    if not written:
        yield f"the device did not execute {name}"
        return
    if case.status in ("invalid", "ineffective"):
        yield f"{name} is invalid" if case.status == "invalid" else "the device does not follow the sampler's settings"
    if not case.validation.get("every repeat", {}).get("passed", True):
        yield f"{name} writes other bytes each time: look for an uninitialised variable, or a race between threads"
    if workload.unconfirmed:
        yield f"the reference leaves out {', '.join(workload.unconfirmed)}"
    if all(each.is_untouched for each in written.values()):
        yield f"{name} leaves its outputs as they were: it writes nothing new, or the device did not execute it"
        yield NOT_TYPICAL
        return
    pictures = [each.exact for each in written.values() if each.format]
    is_flat = bool(pictures) and all((picture == picture[0, 0]).all() for picture in pictures)
    if is_flat:
        yield f"{name} draws a single colour"
    for output, each in written.items():
        of_output = f" of {output}" if len(written) > 1 else ""
        if nans := each.nan_count():
            yield f"{name} writes NaN to {_counted(nans, each.unit)}{of_output}"
        if missed := each.unwritten_count():
            share = 100 * missed / each.exact[..., 0].size
            yield f"{name} never writes {_counted(missed, each.unit)}{of_output} ({share:.3g}%)"
    if is_flat or case.metrics.get("nans"):
        yield NOT_TYPICAL
    if case.metrics.get("never_written") and (chosen := workload.staged.stages[-1].chosen_groups):
        groups = "x".join(map(str, chosen))
        yield f"{name} ran as {groups} work groups, a thread for each pixel, which {argument('groups')} changes"


def _causes(first: Case, other: Case, other_name: str) -> list[str]:
    """The statistics that differ most. The last executable of a pipeline is the user's shader, if there is only one."""
    are_shaders = not any("intermediate_bytes" in case.metrics for case in (first, other))
    before, after = (
        {name: case.statistics[name] for name in INVOCATIONS if name in case.statistics}
        | (next(reversed(case.compiler.values()), {}) if are_shaders else {})
        for case in (first, other)
    )
    pairs = [(name, old, after[name]) for name, old in before.items() if after.get(name, old) != old]
    pairs.sort(key=lambda pair: -abs(pair[2] - pair[1]) / max(abs(pair[1]), abs(pair[2])))
    changes = [f"{name.replace('_', ' ')} {new:g} against {old:g}" for name, old, new in pairs[:MOST_STATISTICS_SAID]]
    return [f"{other_name} has {', '.join(changes)}"] if changes else []
