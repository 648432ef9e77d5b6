"""Which figures each suite gets. One that is not named here is drawn from its declarations alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import chain

from vkbench.report import words
from vkbench.report.plots.curves import curves
from vkbench.report.plots.data import TIME, Names, Point, grouped, is_number, points_by_suite
from vkbench.report.plots.dots import dots
from vkbench.report.plots.lines import lines
from vkbench.report.plots.overview import relative_times, support_matrix
from vkbench.report.plots.pareto import pareto
from vkbench.report.plots.style import COLOURS, Chart, Subject
from vkbench.results.comparison import Comparison
from vkbench.results.files import slug
from vkbench.results.schema import Metric, Run, Value
from vkbench.results.suite_results import SuiteResults, merged

MOST_DEVICES = len(COLOURS)
"""As many as there are colours that everyone can tell apart. Further runs appear in the overview alone."""
LONGEST_NAME = 80
FEWEST_VALUES_FOR_A_LINE = 3


def charts(runs: Sequence[Run], labels: Sequence[str], comparison: Comparison) -> Iterator[Chart]:
    """Nothing is drawn until a chart is rendered. Each has a different name, which is safe as a file's."""
    taken: set[str] = set()
    for chart in _charts(runs[:MOST_DEVICES], labels, comparison):
        name = slug(chart.name)[:LONGEST_NAME].lower()
        if name in taken or not name:
            name += f"-{sha256(f'{len(taken)}{chart.name}'.encode()).hexdigest()[:6]}"
        taken.add(name)
        yield replace(chart, name=name)


def _charts(runs: Sequence[Run], labels: Sequence[str], comparison: Comparison) -> Iterator[Chart]:
    yield from relative_times(comparison)
    caution = "A software driver's times say nothing about a GPU." * any(run.device.is_software for run in runs)
    caution += " A run is incomplete." * any(not run.complete for run in runs)
    points = points_by_suite(runs)
    for name, suite in merged(runs).items():
        subject = Subject(name, suite.info.unit_of_work, list(suite.axes), labels, points[name], caution.strip())
        yield from FIGURES.get(name, _declared)(subject, suite)
        yield from curves(subject)
    yield from support_matrix([run.device for run in runs], labels)


def _metrics(suite: SuiteResults, *kinds: str) -> list[Metric]:
    return [metric for kind in kinds for metric in suite.metrics.values() if metric.kind == kind and metric.headline]


def _named(suite: SuiteResults, *names: str) -> list[Metric]:
    return [suite.metrics[name] for name in names if name in suite.metrics]


def _rate(suite: SuiteResults) -> Metric:
    return suite.metrics.get("lookups_per_s", TIME)


def _with(subject: Subject, change: Callable[[Point], Iterable[dict[str, Value]]]) -> Subject:
    """With each point given other params: none drops it, and several repeat it."""
    changed = {
        (point.device, frozenset(params.items())): replace(point, params=params)
        for point in subject.points
        for params in change(point)
    }
    return replace(subject, points=list(changed.values()))


def _declared(subject: Subject, suite: SuiteResults) -> Iterator[Chart]:
    name = subject.suite
    first = ["technique"] if "technique" in suite.axes else suite.varying[:1]
    yield from dots(subject, name, f"{name}: every case", [TIME, *_metrics(suite, "quality", "memory")], first)
    numeric = [axis for axis, values in suite.axes.items() if sum(map(is_number, values)) >= FEWEST_VALUES_FOR_A_LINE]
    for axis in numeric[:2]:
        dashed = next((other for other in suite.varying if other not in numeric), "")
        yield from lines(subject, f"{name}-by-{axis}", f"{name}: time against {axis}", TIME, axis, dashed)
    yield from _quality_against_time(subject, suite.quality)


def _quality_against_time(subject: Subject, quality: Metric | None, name: str = "quality") -> Iterator[Chart]:
    if quality:
        title = f"{subject.suite}: {words.name_of(quality)} against time"
        yield from pareto(subject, f"{subject.suite}-{name}-time", title, TIME, quality)


def _formats(subject: Subject, suite: SuiteResults) -> Iterator[Chart]:
    rate = _rate(suite)
    yield from dots(subject, "formats-rate", "Sampling rate by format", [rate], ["format"], ["working_set", "stage"])

    def in_texels(point: Point) -> Iterator[dict[str, Value]]:
        key = (point.device, point.params.get("working_set"))
        if is_number(count := texels.get(key, key[1])):
            params = {axis: value for axis, value in point.params.items() if axis != "working_set"}
            yield params | {"working_set_(texels)": count or 0}

    # A case that did not run has no sizes, and takes those of one that did.
    texels: dict[tuple[int, Value | None], Value] = {
        (point.device, point.params.get("working_set")): point.case.sizes["texels"]
        for point in subject.points
        if "texels" in point.case.sizes and not is_number(point.params.get("working_set"))
    }
    title = "Sampling rate against working set"
    yield from lines(_with(subject, in_texels), "formats-working-set", title, rate, "working_set_(texels)", "stage")

    # A score and a rate in bits are the encoding's, whatever samples it.
    encodings = _with(
        replace(subject, points=[replace(point, device=0) for point in subject.points if _is_scored(point, suite)]),
        lambda point: [dict(point.setting(["format", "texture", "channels"]))],
    )
    for bits in _named(suite, "bits_per_texel") if suite.quality else ():
        assert suite.quality
        title = "Quality against bits a texel"
        yield from pareto(encodings, "formats-quality-bits", title, bits, suite.quality, by_device=False)

    # The largest working set, in the stage that games use, says most about a format's cost.
    preferred = {"working_set": "memory", "stage": "fragment"}
    usual = {axis: preferred[axis] if preferred[axis] in suite.axes[axis] else suite.axes[axis][-1]
             for axis in preferred if axis in suite.axes}  # fmt: skip
    typical = _with(subject, lambda point: [point.params] * (usual.items() <= point.params.items()))
    yield from _quality_against_time(typical, suite.quality)


def _is_scored(point: Point, suite: SuiteResults) -> bool:
    return bool(suite.quality and point.read(suite.quality))


def _filtering(subject: Subject, suite: SuiteResults) -> Iterator[Chart]:
    yield from dots(subject, "filtering-rate", "Sampling rate by filter", [_rate(suite)], ["filter"], ["stage"])


def _anisotropy(subject: Subject, suite: SuiteResults) -> Iterator[Chart]:
    cost = list(lines(subject, "anisotropy-cost", "Cost against anisotropy", TIME, "anisotropy", "stage"))
    # A panel needs two degrees and a time, and no case may go unseen for the lack of one.
    rest = Names(subject.points, subject.axes).without("anisotropy", "stage")
    facets = grouped(subject.points, lambda point: point.setting(rest)).values()
    if not all(len({point.params.get("anisotropy") for point in members}) > 1 for members in facets) or not cost:
        cost += dots(subject, "anisotropy-cases", "Cost of each case", [TIME], ["anisotropy"], ["stage"])
    yield from cost
    for degree in _named(suite, "effective_anisotropy"):
        title = "Effective anisotropy against the degree asked for"
        yield from lines(subject, "anisotropy-effective", title, degree, "anisotropy", "stage")
        title = "Effective anisotropy by angle"
        yield from lines(subject, "anisotropy-by-angle", title, degree, "angle", "anisotropy", polar=True)


def _msaa(subject: Subject, suite: SuiteResults) -> Iterator[Chart]:
    rest = Names(subject.points, subject.axes).without("samples", "resolve")
    frames = grouped(subject.points, lambda point: point.setting(rest))
    fullest = max(len({point.setting(["samples", "resolve"]) for point in members}) for members in frames.values())
    paths = {
        setting: [path for path in dict.fromkeys(point.params.get("resolve") for point in members) if path != "none"]
        for setting, members in frames.items()
        if len({point.setting(["samples", "resolve"]) for point in members}) == fullest
    }

    def on_every_path(point: Point) -> list[dict[str, Value]]:
        """One sample needs no resolve, and is where each path's line starts."""
        tried = paths.get(point.setting(rest), [])
        return [
            point.params | {"resolve": path} for path in tried if path and point.params.get("resolve") in (path, "none")
        ]

    title = "MSAA: time by sample count and resolve path"
    yield from lines(_with(subject, on_every_path), "msaa-samples", title, TIME, "samples")
    metrics = [TIME, *_named(suite, "resolve_ms", "attachment_bytes")]
    yield from dots(subject, "msaa-cases", "MSAA: time and memory of each case", metrics, ["samples", "resolve"])


def _scene(subject: Subject, suite: SuiteResults) -> Iterator[Chart]:
    yield from _quality_against_time(subject, suite.quality)
    for shimmer in _named(suite, "shimmer"):
        yield from _quality_against_time(subject, shimmer, "shimmer")
    for memory in _named(suite, "memory_bytes") if suite.quality else ():
        assert suite.quality
        yield from pareto(subject, "scene-quality-memory", "scene: PSNR against memory", memory, suite.quality)
    metrics = [TIME, *_named(suite, "psnr_interior_db", "psnr_edge_db", "shimmer", "memory_bytes")]
    yield from dots(subject, "scene-cases", "What each setting costs and buys", metrics)


def _techniques(title: str, *names: str) -> Callable[[Subject, SuiteResults], Iterator[Chart]]:
    def figures(subject: Subject, suite: SuiteResults) -> Iterator[Chart]:
        metrics = [TIME, *(_named(suite, *names) or _metrics(suite, "quality"))]
        return dots(subject, f"{subject.suite}-techniques", title, metrics, ["technique", "derivatives"])

    return figures


def _lod(subject: Subject, suite: SuiteResults) -> Iterator[Chart]:
    shown = ("select_ns", "host_select_ns", "triangles_per_pixel", "popping")
    return chain(
        _techniques("Mesh LOD: what each technique costs and buys", *shown)(subject, suite),
        lines(subject, "lod-instances", "Mesh LOD: time against instances", TIME, "instances", "technique"),
    )


def _behaviour(subject: Subject, suite: SuiteResults) -> Iterator[Chart]:
    """Its times mean nothing: what it has to draw are its curves."""
    return iter(())


FIGURES: dict[str, Callable[[Subject, SuiteResults], Iterator[Chart]]] = {
    "formats": _formats,
    "filtering": _filtering,
    "anisotropy": _anisotropy,
    "msaa": _msaa,
    "scene": _scene,
    "gradients": _techniques(
        "Gradients: what each technique costs, and the damage at seams",
        *("wrong_mip_percent", "worst_lod_error", "seam_psnr_db", "off_seam_psnr_db"),
    ),
    "atlas": _techniques(
        "Atlas addressing: what each technique costs, and what it misses",
        *("wrong_texel_percent", "bleeding_percent", "worst_error_texels"),
    ),
    "lod": _lod,
    "behaviour": _behaviour,
}
