"""Compares each variant with the first, and says the outcome in a sentence."""

from collections.abc import Iterator, Sequence

from vkbench.results.schema import Case
from vkbench.suites.base import Sampled
from vkbench.suites.shader.checks import Difference, difference
from vkbench.suites.shader.workload import ShaderWorkload
from vkbench.texture.psnr import psnr
from vkbench.timing.paired import PairedRatio, paired_ratio

MOST_STATISTICS_SAID = 4
INVOCATIONS = ("fragment_shader_invocations", "compute_shader_invocations")


def compare_with_first(members: Sequence[Sampled], names: Sequence[str], conditions: str) -> None:
    """Add the metrics that compare each of a group's cases with its first."""
    first, first_name = members[0] if members[0].workload else None, names[0]
    for member, name in zip(members, names, strict=True):
        case, workload = member.case, member.workload
        if not isinstance(workload, ShaderWorkload):
            continue
        if member is first:
            case.metrics |= {"time_ratio": 1.0, "verdict": "same"} if case.time else {}
            case.metrics |= {"max_difference": 0.0, "psnr_db": psnr(0), "differing_pixels": 0}
            continue
        said = [f"{name} cannot be compared with {first_name}, which did not run"]
        if first:
            assert isinstance(first.workload, ShaderWorkload)
            ratio = paired_ratio(first.times_ns, member.times_ns) if case.time and first.case.time else None
            changed = difference(first.workload.written, workload.written)
            _record(member, ratio, changed)
            said = [
                _speed(first_name, name, ratio),
                _picture(changed),
                *_flaws(first.case, first.workload, first_name),
                *_flaws(case, workload, name),
            ]
            said += _causes(first.case, case, name) if ratio and ratio.verdict in ("faster", "slower") else []
        case.metrics["summary"] = f"{conditions}{'; '.join(dict.fromkeys(said))}"


def _record(member: Sampled, ratio: PairedRatio | None, changed: Difference | None) -> None:
    metrics = member.case.metrics
    if ratio:
        metrics |= {
            "time_ratio": ratio.value,
            "time_ratio_low": ratio.low,
            "time_ratio_high": ratio.high,
            "verdict": ratio.verdict,
        }
    if changed:
        metrics |= {"max_difference": changed.largest, "psnr_db": changed.psnr_db, "differing_pixels": changed.pixels}
        member.pictures.update(changed.pictures)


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


def _picture(changed: Difference | None) -> str:
    if not changed:
        return "their outputs are of different kinds or sizes, and are not compared"
    if not changed.pixels:
        return "the pictures are identical"
    return (
        f"the pictures differ in {changed.pixels:,} pixels, by up to {changed.largest:.3g} ({changed.psnr_db:.1f} dB)"
    )


def _flaws(case: Case, workload: ShaderWorkload, name: str) -> Iterator[str]:
    if case.status in ("invalid", "ineffective"):
        yield f"{name} is invalid" if case.status == "invalid" else "the device does not follow the sampler's settings"
    pictures = [each.values for each in workload.written.values() if each.format]
    if pictures and all((picture == picture[0, 0]).all() for picture in pictures):
        yield f"{name} draws a single colour"
    if nans := case.metrics["nans"]:
        yield f"{name} writes NaN to {nans:,} pixels"
    if missed := case.metrics.get("never_written"):
        yield f"{name} never writes {missed:,} pixels"


def _causes(first: Case, other: Case, other_name: str) -> list[str]:
    """The statistics that differ most. The last executable of a pipeline is the user's shader."""
    before, after = (
        {name: case.statistics[name] for name in INVOCATIONS if name in case.statistics}
        | next(reversed(case.compiler.values()), {})
        for case in (first, other)
    )
    pairs = [(name, old, after[name]) for name, old in before.items() if after.get(name, old) != old]
    pairs.sort(key=lambda pair: -abs(pair[2] - pair[1]) / max(abs(pair[1]), abs(pair[2])))
    changes = [f"{name.replace('_', ' ')} {new:g} against {old:g}" for name, old, new in pairs[:MOST_STATISTICS_SAID]]
    return [f"{other_name} has {', '.join(changes)}"] * bool(changes)
