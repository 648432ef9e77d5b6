"""The steps of `plan`, from the user's files to the chosen formats, their export and their page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vkbench.errors import InputError, argument, choose
from vkbench.names import made_unique
from vkbench.outputs import PathLike, check_folder, check_output, file_at, write_file
from vkbench.planner import choice
from vkbench.planner.overrides import Overrides
from vkbench.planner.plan import described
from vkbench.planner.schema import TexturePlan
from vkbench.planner.surveyor import StageListener, Surveyor
from vkbench.planner.targets import Target, read_target
from vkbench.results.budget import parse_size
from vkbench.results.sources import RunOrPath
from vkbench.texture.formats import EFFORTS, FORMATS
from vkbench.texture.sources.search import find_assets


@dataclass(frozen=True)
class PlanJob:
    """All that a plan is asked for, besides its target."""

    given: Sequence[PathLike]
    constraints: choice.Constraints
    exclude: Sequence[str]
    overrides: PathLike | None
    effort: str
    export: PathLike | None
    container: str
    output: PathLike | None
    force: bool
    tell: StageListener


def parse_budgets(budget: int | str | None, each: bool) -> tuple[int | None, dict[str, int]]:
    """The budget of any target, and those that the text gives to single targets, as in `mobile=64MiB,1GiB`."""
    if not isinstance(budget, str):
        return budget, {}
    if "=" not in budget:
        return parse_size(budget, "budget"), {}
    if not each:
        raise InputError(f"a budget for each target needs {argument('each')}")
    parts = [part.rpartition("=") for part in budget.split(",")]
    sizes = {label.strip(): parse_size(size, "budget") for label, _, size in parts}
    return sizes.pop("", None), sizes


def make_plan(job: PlanJob, parts: Sequence[RunOrPath]) -> TexturePlan:
    """One plan that suits all the parts of a target."""
    job, target = _checked(job), read_target(parts)
    if len(parts) > 1 and not any(FORMATS[name].compressed for name in target.formats):
        target.notes.append(
            "These targets share no compressed format, so nothing is compressed. "
            f"Add {argument('each')} to get a plan and a folder for each of them."
        )
    return _plan(job, target)


def make_each_plan(job: PlanJob, parts: Sequence[RunOrPath], budgets: Mapping[str, int]) -> dict[str, TexturePlan]:
    """A plan for each part, by its label, which also names its folder and its page, and may have a budget."""
    job, targets = _checked(job), [read_target([part]) for part in parts] or [read_target([])]
    labels = made_unique([target.label for target in targets])
    budgets = {choose("target", label, labels): size for label, size in budgets.items()}
    page = None if job.output is None else file_at(job.output, "plan.html")
    jobs = [
        replace(
            job,
            constraints=replace(job.constraints, budget_bytes=budgets.get(label, job.constraints.budget_bytes)),
            export=None if job.export is None else Path(job.export, label),
            output=page and page.with_stem(f"{page.stem}-{label}"),
            tell=_labelled(job.tell, label),
        )
        for label in labels
    ]
    jobs = list(map(_checked, jobs))
    return {label: _plan(each, target) for label, each, target in zip(labels, jobs, targets, strict=True)}


def _labelled(tell: StageListener, label: str) -> StageListener:
    return lambda stage, *rest: tell(f"{label}: {stage}", *rest)


def _checked(job: PlanJob) -> PlanJob:
    if not job.given:
        raise InputError("plan() needs at least one picture, folder or model")
    if job.export is not None:
        check_folder(job.export, "export")
    container = choose("container", job.container, ("ktx2", "dds"))
    return replace(job, effort=choose("effort", job.effort, EFFORTS), container=container)


def _plan(job: PlanJob, target: Target) -> TexturePlan:
    override_files, paths = [] if job.overrides is None else [Path(job.overrides)], list(map(Path, job.given))
    rules, found = Overrides(next(iter(override_files), None)), find_assets(paths, job.exclude)
    target.notes += rules.notes(found.assets)
    target.notes += [f"Nothing matches {glob}, which was to be left out." for glob in found.unused_globs]
    inputs = [*found.files, *target.files, *override_files]
    page = None if job.output is None else file_at(job.output, "plan.html")
    if page:
        check_output(page, "plan", inputs, job.force)
    surveyor = Surveyor(target, rules, job.effort, job.tell)
    items = surveyor.items(found)
    if job.export is None:
        chosen = choice.choose(items, job.constraints, surveyor.complete)
        result = described(items, chosen, job.constraints, surveyor, found, job.container)
    else:
        from vkbench.planner.export import Export
        from vkbench.planner.staging import staged

        folder = Path(job.export)
        with staged(folder, lambda: job.tell("Waiting for another export to", 0, len(items), str(folder))) as staging:
            files = Export(folder, staging, paths, found, items, job.container, job.effort)
            files.check(inputs, page, job.force)
            chosen = files.stage_textures(job.constraints, surveyor)
            result = described(items, chosen, job.constraints, surveyor, found, job.container)
            files.commit(result)
    if page:
        from vkbench.planner.page import render_page

        surveyor.complete(items)  # The page's chart covers every budget.
        write_file(page, render_page(result, items, chosen, job.tell).encode(errors="replace"))
    return result
