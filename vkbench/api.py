"""The Python API. The commands go through these calls, or through the same code below them.

A call imports what it needs when it runs, so that the light commands never load numpy or matplotlib.
"""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from vkbench.errors import InputError, argument, choose
from vkbench.errors import NoDeviceError as NoDeviceError
from vkbench.errors import VkbenchError as VkbenchError
from vkbench.hardware.formats import FormatRow, Matrix, format_rows, parse_features
from vkbench.hardware.info import DeviceInfo
from vkbench.outputs import (
    PathLike,
    check_folder,
    check_output,
    check_replaceable,
    file_at,
    refuse_inputs,
    write_file,
)
from vkbench.results.advice import Advice, advise_on, advise_presets
from vkbench.results.budget import Budget, parse_size
from vkbench.results.comparison import Comparison, compare_runs
from vkbench.results.files import load as load
from vkbench.results.files import saved_file
from vkbench.results.gates import Gates as Gates
from vkbench.results.labels import device_labels
from vkbench.results.schema import Case as Case
from vkbench.results.schema import Run
from vkbench.results.sources import RunOrPath, matching_ids, open_runs
from vkbench.runner.request.arguments import check_keywords, files_among, flat, plain
from vkbench.runner.request.request import CaseOptions, RunOptions, ShaderInputs, ShaderRequest
from vkbench.runner.request.request import Request as Request
from vkbench.timing.rules import Limits as Limits

if TYPE_CHECKING:
    from vkbench.catalogue.entries import Entry
    from vkbench.gpu.measure.counters import Counter
    from vkbench.kit.suite import Suite
    from vkbench.planner.schema import TexturePlan
    from vkbench.report.findings.finding import Finding
    from vkbench.report.plots.style import Chart
    from vkbench.results.compilation import Compilation
    from vkbench.results.history import History
    from vkbench.runner.request.job import Job
    from vkbench.runner.run import Progress
    from vkbench.runner.selftest import Verdict

Runs = RunOrPath | Iterable[RunOrPath]
FIGURE_FORMATS = ("png", "svg", "pdf")


def _save_figure(chart: "Chart", place: PathLike, inputs: list[Path], force: bool) -> None:
    path = file_at(place, f"{chart.name}.png")
    kind = choose("figure format", path.suffix.removeprefix("."), FIGURE_FORMATS)
    check_output(path, "figure", inputs, force)
    write_file(path, chart.render(kind)[0])


def gpus() -> "list[Entry]":
    """The catalogue: the GPUs that `gpu=` takes. Their drivers are Mesa's, and execute nothing."""
    from vkbench.catalogue import entries

    return entries.gpus()


def devices(*, host: str | None = None, gpu: str | None = None) -> list[DeviceInfo]:
    """Every device of this machine or of the `host`, in the order of its index, or else that `gpu` of the catalogue."""
    from vkbench.gpu.queries import list_devices

    return list_devices(host, gpu)


def device(wanted: str | int | None = None, /, *, host: str | None = None, gpu: str | None = None) -> DeviceInfo:
    """The device with this index or part of a name, or that `gpu` of the catalogue. The default is the fastest kind."""
    from vkbench.gpu.queries import device_info

    return device_info(wanted, host, gpu)


def compile_shaders(
    *files: PathLike | Iterable[PathLike],
    gpu: str | Iterable[str] = (),
    device: str | int | None = None,
    host: str | None = None,
    defines: Mapping[str, Any] | None = None,
    include: PathLike | Iterable[PathLike] = (),
    isa: PathLike | None = None,
    force: bool = False,
    against: PathLike | None = None,
    fail_on_registers: str | int | None = None,
    fail_on_spills: str | int | None = None,
    fail_on_instructions: str | int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> "Compilation":
    """What `vkbench compile` does. The result's `shaders` are the rows, and its `result` is that of the gate."""
    from vkbench.shader_costs import flow

    if isa is not None:
        check_folder(isa, "isa")
    request = flow.CompileRequest(
        places=files_among(*files),
        gpus=[name for names in flat(gpu) for name in names.split(",")],
        device=device,
        host=host,
        defines=defines or {},
        include=files_among(include),
        isa=None if isa is None else Path(isa),
        force=force,
        against=None if against is None else Path(against),
        limits={"registers": fail_on_registers, "spills": fail_on_spills, "instructions": fail_on_instructions},
    )
    return flow.compile_shaders(request, progress)


def counters(device: str | int | None = None, /, *, host: str | None = None) -> "list[Counter]":
    """The hardware counters that `run` can record on a device. Most devices have none."""
    from vkbench.gpu.instance import Instance
    from vkbench.gpu.measure.counters import list_counters
    from vkbench.gpu.transport.addresses import parse_address

    with Instance(parse_address(host)) as instance:
        return list_counters(instance.select(device))


def formats(
    glob: str | None = None,
    *,
    device: str | int | DeviceInfo | None = None,
    host: str | None = None,
    gpu: str | None = None,
    features: str | Sequence[str] = (),
) -> list[FormatRow]:
    """What a device, or that `gpu` of the catalogue, can do with each format that matches and has the `features`."""
    from vkbench.gpu.queries import device_info

    info = device if isinstance(device, DeviceInfo) else device_info(device, host, gpu)
    return format_rows(info, glob, parse_features(flat(features)))


def formats_across(
    *devices: PathLike | DeviceInfo | Run | Iterable[PathLike | DeviceInfo | Run],
    glob: str | None = None,
    features: str | Sequence[str] = (),
    figure: PathLike | None = None,
    force: bool = False,
) -> Matrix:
    """Which of the devices can sample each format, or have all the `features` for it. `figure` names a file to draw.

    A file may be a results file, a Vulkan Profiles file, the output of `vulkaninfo --json` or a report of gpuinfo.org.
    A folder stands for the JSON files in it. The `features` may instead be device features and extensions.
    """
    from vkbench.device_files.across import compare_devices

    if not flat(*devices):
        raise InputError("formats_across() needs at least one device or file")
    matrix, paths = compare_devices(flat(*devices), glob, flat(features))
    if figure is not None:
        from vkbench.report.format_tables import check_drawable, matrix_names, matrix_title
        from vkbench.report.plots.devices import matrix_chart

        check_drawable(matrix)
        chart = matrix_chart(matrix, matrix_names(matrix, bool(glob)), matrix_title(matrix))
        _save_figure(chart, figure, paths, force)
    return matrix


def list_cases(*suites: "PathLike | Suite | Iterable[PathLike | Suite]", **options: Unpack[CaseOptions]) -> "Job":
    """The cases that `run` would take with these arguments. It needs no device."""
    from vkbench.runner.request.listing import job_for

    check_keywords("list_cases", options, CaseOptions)
    return job_for(flat(*suites), options)


def run_cases(
    plan: "Job", *, folder: PathLike | None = None, progress: "Progress | None" = None, **options: Unpack[RunOptions]
) -> Iterator[Run]:
    """Run what `list_cases` gave, and yield a run for the device, or for each with `device="all"`.

    Several hosts run at once. A run is saved to `output`, or else under a new name in `folder`, or else not at all.
    """
    from vkbench.runner.start import start_job

    check_keywords("run_cases", options, RunOptions)
    return start_job(plan, options, folder, progress)


def run(*suites: "PathLike | Suite | Iterable[PathLike | Suite]", **request: Unpack[Request]) -> Run:
    """Time and check suites, given as names, suite files or `Suite`s, on one device. Only `output` saves the run."""
    check_keywords("run", request, Request)
    return _single_run(flat(*suites), request)


def _single_run(suites: "Sequence[PathLike | Suite]", request: Request) -> Run:
    from vkbench.runner.request.listing import job_for
    from vkbench.runner.start import check_single_run, start_job

    check_single_run(request)
    job = job_for(suites, request)
    for note in job.notes:
        warnings.warn(note, stacklevel=3)
    (result,) = start_job(job, request)
    return result


def shader_suite(*files: PathLike | Iterable[PathLike], **inputs: Unpack[ShaderInputs]) -> "Suite":
    """Compile shader files into a suite, which `run`, `list_cases` and the pytest plugin take like any other."""
    from vkbench.runner.request import suite_file

    check_keywords("shader_suite", inputs, ShaderInputs)
    return suite_file.shader_suite(flat(*files), inputs)


def shader(*files: PathLike | Iterable[PathLike], **request: Unpack[ShaderRequest]) -> Run:
    """Time shader variants against the first, and compare their outputs. It also takes a suite file that names them."""
    from vkbench.runner.request.listing import suite_of_shaders

    check_keywords("shader", request, ShaderRequest)
    return _single_run([suite_of_shaders(flat(*files), request)], request)


def selftest(
    *suites: "str | Suite | Iterable[str | Suite]",
    device: str | int | None = None,
    host: str | None = None,
    progress: "Callable[[Verdict], object] | None" = None,
    on_device: Callable[[DeviceInfo], object] | None = None,
) -> "list[Verdict]":
    """Plant each of the suites' faults on a device, and tell whether the checks caught it.

    `on_device` is called with the device once it is chosen, and `progress` with each verdict.
    """
    from vkbench.gpu.instance import Instance
    from vkbench.gpu.transport.addresses import parse_address
    from vkbench.runner.selftest import selftest as plant_faults

    with Instance(parse_address(host)) as instance:
        physical_device, verdicts = instance.select(device), []
        if on_device:
            on_device(physical_device.info)
        for verdict in plant_faults(physical_device, flat(*suites)):
            verdicts.append(verdict)
            if progress:
                progress(verdict)
        return verdicts


def compare(base: Runs, new: Runs = (), *more: Runs, cases: str | Sequence[str] = ()) -> Comparison:
    """Compare each later run, or results file, with the first."""
    runs = flat(base, new, *more)
    if len(runs) < 2:
        raise InputError("compare() needs a base and at least one more run or results file")
    return compare_runs(*open_runs(runs, cases))


def advise(
    *runs: Runs,
    min_psnr: float | None = None,
    max_ms: float | Iterable[float] | None = None,
    max_memory: int | str | None = None,
    max_shimmer: float | None = None,
    max_angle: float | None = None,
    suite: str | None = None,
    cases: str | Sequence[str] = (),
    figure: PathLike | None = None,
    force: bool = False,
) -> Advice:
    """The best settings within a budget that every run's device supports.

    `max_memory` is a number of bytes, or text such as "8MiB". Several values of `max_ms` give a preset each. `figure`
    names a file in which to draw the Pareto front.
    """
    most_bytes = parse_size(max_memory) if isinstance(max_memory, str) else plain(max_memory)
    limits_ms = flat(() if max_ms is None else max_ms)
    budget = Budget(*map(plain, (min_psnr, max(limits_ms, default=None), most_bytes, max_shimmer, max_angle)))
    sources = flat(*runs)
    opened, names = open_runs(sources, cases)
    if len(set(limits_ms)) > 1:
        advice = advise_presets(opened, budget, limits_ms, suite)
    else:
        advice = advise_on(opened, budget, suite)
    if figure is not None:
        from vkbench.report.plots.catalogue import advice_chart

        if not (chart := advice_chart(opened, device_labels(opened, names), advice)):
            raise InputError(f"{argument('figure')} needs two settings that have a time and a score")
        _save_figure(chart, figure, files_among(sources), force)
    return advice


def findings(run: RunOrPath, /) -> "list[Finding]":
    """All that a run found, as `show` prints it. Each has a `topic`, a `text`, and its cases' ids in `rows`."""
    from vkbench.report.findings import summary

    return summary.findings(open_runs([run])[0][0])


def history(
    *runs: Runs, cases: str | Sequence[str] = (), figure: PathLike | None = None, force: bool = False
) -> "History":
    """Where each case's time, status or quality changed, over runs, results files and folders of them."""
    from vkbench.results.history import history_of

    found, times = history_of(flat(*runs), lambda ids: matching_ids(ids, flat(cases)) if cases else ids)
    if figure is not None:
        from vkbench.report.plots.history import history_chart

        _save_figure(history_chart(found, times), figure, [Path(each.file) for each in found.runs], force)
    return found


def explain(
    run: RunOrPath,
    case: str,
    /,
    *,
    output: PathLike = "bug-report",
    device: str | int | None = None,
    host: str | None = None,
    force: bool = False,
) -> Path:
    """Write a bug report on a failed case into the folder `output`, and return the path of its page.

    The replay is recorded on the run's own device, unless `device` names another.
    """
    from vkbench.bug_report import one_case, write_bug_report
    from vkbench.gpu.transport.addresses import parse_address

    check_folder(output, "output")
    (opened,), _ = open_runs([run])
    file = None if isinstance(run, Run) else Path(run)
    return write_bug_report(opened, one_case(opened, case), file, Path(output), force, device, parse_address(host))


@overload
def plan(*paths: Any, each: Literal[False] = False, **options: Any) -> "TexturePlan": ...
@overload
def plan(*paths: Any, each: bool, **options: Any) -> "TexturePlan | dict[str, TexturePlan]": ...
def plan(  # type: ignore[misc]
    *paths: PathLike | Iterable[PathLike],
    target: RunOrPath | Iterable[RunOrPath],
    each: bool = False,
    budget: int | str | None = None,
    min_quality: float | None = None,
    min_psnr: float | None = None,
    exclude: str | Iterable[str] = (),
    overrides: PathLike | None = None,
    effort: str = "medium",
    export: PathLike | None = None,
    container: str = "ktx2",
    output: PathLike | None = None,
    force: bool = False,
    progress: Callable[[str, int, int, str], object] | None = None,
) -> "TexturePlan | dict[str, TexturePlan]":
    """Choose a format and a size for each picture in the files, folders and models. It needs no device.

    With `each`, it returns a plan for each target, by name. `export` is a folder to write the textures into, and
    `output` a page to write. `progress` is called with the stage, how many of how many textures are done, and the
    current one's name.
    """
    from vkbench.planner.choice import Constraints
    from vkbench.planner.flow import PlanJob, make_each_plan, make_plan, parse_budgets

    budget_bytes, own_budgets = parse_budgets(plain(budget), each)
    constraints, tell = Constraints(budget_bytes, plain(min_psnr), plain(min_quality)), progress or (lambda *_: None)
    job = PlanJob(flat(*paths), constraints, flat(exclude), overrides, effort, export, container, output, force, tell)
    return make_each_plan(job, flat(target), own_budgets) if each else make_plan(job, flat(target))


def plot(
    *runs: Runs, output: PathLike = "plots", formats: str | Sequence[str] = "png", force: bool = False
) -> list[Path]:
    """Draw each suite's figures into the folder `output`, and return the paths of the files."""
    kinds = list(dict.fromkeys(choose("figure format", kind, FIGURE_FORMATS) for kind in flat(formats)))
    sources = flat(*runs)
    opened, names = open_runs(sources)
    labels = device_labels(opened, names)

    from vkbench.report.plots.catalogue import charts
    from vkbench.report.plots.rendering import render_all

    drawn = list(charts(opened, labels, compare_runs(opened, labels)))
    paths = {(chart.name, kind): Path(output, f"{chart.name}.{kind}") for chart in drawn for kind in kinds}
    refuse_inputs(paths.values(), files_among(sources))
    for path in paths.values():
        check_replaceable(path, "figure", force)
    for chart, files in zip(drawn, render_all(drawn, *kinds), strict=True):
        for kind, data in zip(kinds, files, strict=True):
            write_file(paths[chart.name, kind], data)
    return list(paths.values())


def write_report(*runs: Runs, output: PathLike = "report.html", force: bool = False) -> Path:
    """Write one self-contained HTML page. Saved pictures are shown for the runs that are given as files."""
    sources, page = flat(*runs), file_at(output, "report.html")
    opened, names = open_runs(sources)
    files = [None if isinstance(source, Run) else Path(source) for source in sources]
    pictures = [
        saved_file(file.parent, name)
        for file, each in zip(files, opened, strict=True)
        for case in each.cases
        for name in case.images.values()
        if file
    ]
    check_output(page, "report", filter(None, [*files, *pictures]), force)

    from vkbench.report.page.render import render_page

    write_file(page, render_page(opened, files, device_labels(opened, names)).encode())
    return page


def inspect(
    file: PathLike,
    *,
    role: str | None = None,
    level: int = 0,
    layer: int = 0,
    face: int | str = 0,
    slice: int = 0,
    png: PathLike | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """What a texture file holds. With `png`, it also writes the image at that level, layer, face and slice."""
    from vkbench.texture.sources.describe import Place, describe, write_png
    from vkbench.texture.sources.source import load_source

    source = load_source(Path(file), role)
    place = Place(*map(plain, (level, layer, face, slice)))
    place.index_in(source)
    if png:
        picture = file_at(png, f"{Path(file).stem}.png")
        check_output(picture, "texture level", [Path(file)], force)
        write_png(source, place, picture)
    return {"file": os.fspath(file), **describe(source)}
