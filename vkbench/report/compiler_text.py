"""A compilation in sentences: what differs between the variants, and what a gate found."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from vkbench.report import words
from vkbench.report.compiler_tables import compilation_table, cycles, limit, occupancy
from vkbench.report.layout import Table, markdown_lines, markdown_text, print_table, print_text
from vkbench.results.compilation import Compilation, CompilationGate, CompiledShader, RowChange
from vkbench.results.compiler_costs import Costs, in_all

MOST_DIFFERENCES, MOST_NAMED = 60, 5
# A comment on a pull request holds 65,536 characters.
MOST_MARKDOWN_ROWS, LONGEST_CELL = 100, 200


def print_compilation(compilation: Compilation) -> None:
    print_table(compilation_table(compilation))
    print()
    print_text(*_conclusions(compilation))
    if gate := compilation.gate:
        print()
        if gate.changes:
            print_table(_changes_table(gate.changes))
        print_text(*gate_lines(gate))


def markdown_compilation(compilation: Compilation) -> Iterator[str]:
    """The changes, if there is a base, and else the table."""
    gate = compilation.gate
    if gate:
        title = f"the shader gate {words.GATE_RESULTS[gate.result]}" if gate.result else "shader costs against the base"
        lines, table = gate_lines(gate), _changes_table(gate.changes)
        table.notes = [compilation.note]
    else:
        title, lines, table = "shader costs", _conclusions(compilation), compilation_table(compilation)
    yield from (f"## vkbench: {title}", "", *(f"- {markdown_text(line)}" for line in lines), "")
    more, table.rows = len(table.rows) - MOST_MARKDOWN_ROWS, table.rows[:MOST_MARKDOWN_ROWS]
    yield from markdown_lines(table) if table.rows else map(markdown_text, table.notes)
    if more > 0:
        yield from ("", f"And {words.counted(more, 'more row')}, which `--json` lists.")


def _conclusions(compilation: Compilation) -> list[str]:
    rows, said = compilation.shaders, []
    counts = Counter(row.status for row in rows)
    if set(counts) != {"ok"} or len(rows) > len(compilation.gpus):
        statuses = ", ".join(f"{count} {status}" for status, count in counts.most_common())
        said.append(f"{words.counted(len(rows), 'row')}: {statuses}.")
    by_reason: dict[str, list[str]] = {}
    for file, reason in compilation.left_out.items():
        by_reason.setdefault(reason, []).append(file)
    said += [
        f"Left out {words.counted(len(files), 'file')}, such as {files[0]}: {why}." for why, files in by_reason.items()
    ]
    if spilling := list(dict.fromkeys(row.label for row in rows if row.spills)):
        gpus = list(dict.fromkeys(compilation.gpus[row.gpu].title for row in rows if row.spills))
        where = f"one or more of {words.joined(gpus)}" if len(spilling) > 1 else words.joined(gpus)
        said.append(f"There are spills in {words.listed(spilling, MOST_NAMED)}, on {where}.")
    if any(row.isa for row in rows):
        silent = {row.gpu for row in rows if row.status == "ok"} - {row.gpu for row in rows if row.isa}
        if silent:
            said.append(f"No machine code was saved for {words.joined(sorted(silent))}, whose driver gives none.")
    differences = list(_differences(compilation))
    if len(differences) > MOST_DIFFERENCES:
        differences[MOST_DIFFERENCES:] = ["The table has the other differences."]
    return said + differences


def _differences(compilation: Compilation) -> Iterator[str]:
    """What each variant changes. An effect counts as all of its passes, without their vertex shaders."""
    variants: dict[tuple[str, bool], dict[str, list[CompiledShader]]] = {}
    for row in compilation.shaders:
        variants.setdefault((row.variant, row.stage == "vertex"), {}).setdefault(row.gpu, []).append(row)

    def costs(by_gpu: Mapping[str, list[CompiledShader]]) -> dict[str, Costs]:
        return {
            compilation.gpus[gpu].title: in_all(rows) if rows[1:] else rows[0]
            for gpu, rows in by_gpu.items()
            if all(row.status == "ok" for row in rows)
        }

    announced = None
    for (name, is_vertex), by_gpu in variants.items():
        first = next(iter(by_gpu.values()))[0]
        base = variants.get((first.baseline or "", is_vertex))
        if base and (sentences := variant_differences(name, costs(base), costs(by_gpu))):
            if announced != (first.baseline, is_vertex):
                announced = first.baseline, is_vertex
                has_passes = first.effect_pass or next(iter(base.values()))[0].effect_pass
                scope = ", in the vertex shader" if is_vertex else ", with each pass counted once" if has_passes else ""
                yield f"Against {first.baseline}{scope}:"
            yield from sentences


def variant_differences(name: str, base: Mapping[str, Costs], new: Mapping[str, Costs]) -> list[str]:
    """A sentence for each different outcome, given the costs on each GPU by its title."""
    outcomes: dict[tuple[str, str], list[str]] = {}
    for title in new:
        if title in base:
            outcomes.setdefault(_outcome(base[title], new[title]), []).append(title)
    return [f"{name} {counts} on {words.joined(titles)}{effects}." for (counts, effects), titles in outcomes.items()]


def _outcome(base: Costs, new: Costs) -> tuple[str, str]:
    saved, added, same = [], [], []
    for figure in ("registers", "instructions", "spills"):
        before, after = getattr(base, figure), getattr(new, figure)
        if before is None or after is None:
            continue
        amount = f"one {figure.removesuffix('s')}" if abs(after - before) == 1 else f"{abs(after - before)} {figure}"
        if after < before:
            saved.append(amount)
        elif after > before:
            added.append(amount)
        else:
            same.append(figure)
    counts = [f"{verb} {words.joined(amounts)}" for verb, amounts in (("saves", saved), ("adds", added)) if amounts]
    effects = ""
    if base.occupancy and new.occupancy and occupancy(base) != occupancy(new):
        if new.occupancy_unit == "%":
            effects += f", and {occupancy(new)} of the threads fit in place of {occupancy(base)}"
        elif base.wave_size != new.wave_size:
            effects += f", and {occupancy(new)} threads fit in place of {base.occupancy} of {base.wave_size}"
        else:
            effects += f", and {new.occupancy} {new.occupancy_unit} fit in place of {base.occupancy}"
    if base.cycles and new.cycles and limit(base) != limit(new):
        if base.limited_by == new.limited_by:
            effects += f". The {new.limited_by} unit's cycles go from {cycles(base)} to {cycles(new)}"
        else:
            effects += f". The limit is {limit(new)} in place of {limit(base)}"
    unchanged = f"has the same number of {words.joined(same)}" if same else "cannot be compared"
    return " but ".join(counts) or unchanged, effects


def gate_lines(gate: CompilationGate) -> list[str]:
    said = []
    if gate.result:
        allowed = words.joined([f"{figure} by {growth}" for figure, growth in gate.limits.items()])
        failing = sum(change.fails for change in gate.changes)
        because = f" on {words.counted(failing, 'change')}" if failing else ""
        said.append(f"The gate {words.GATE_RESULTS[gate.result]}{because}. It allows growth in {allowed}.")
    said += [f"Could not tell: {reason}." for reason in gate.undecided[:MOST_NAMED]]
    if len(gate.undecided) > MOST_NAMED:
        said.append(f"Could not tell in {len(gate.undecided) - MOST_NAMED} more cases.")
    said.append(
        f"Compared {words.counted(gate.compared, 'row')}, and found {words.counted(len(gate.changes), 'change')}."
    )
    if gate.added:
        said.append(f"Not compared, since the base lacks them: {words.listed(gate.added, MOST_NAMED)}.")
    if gate.missing:
        said.append(f"Not compared, since only the base has them: {words.listed(gate.missing, MOST_NAMED)}.")
    return said + [f"The driver may be the cause of a change: {change}." for change in gate.driver_changes]


def _changes_table(changes: Sequence[RowChange]) -> Table:
    def growth(each: RowChange) -> str:
        if isinstance(each.base, str) or isinstance(each.new, str):
            return ""
        return f"{each.new - each.base:+}" + (f" ({each.new / each.base - 1:+.1%})" if each.base else "")

    rows = [
        [each.variant, each.stage or "", each.gpu, each.what, each.base, str(each.new).partition(":")[0], growth(each)]
        for each in changes
    ]
    headers = ["variant", "stage", "GPU", "what", "base", "new", "change"]
    if any(each.fails for each in changes):
        headers.append("gate")
        rows = [[*row, "fails" if each.fails else ""] for row, each in zip(rows, changes, strict=True)]
    reasons = {index: str(each.new).partition(": ")[2][:LONGEST_CELL] for index, each in enumerate(changes)}
    return Table(headers, rows, right=range(4, 7), keys=4, remarks={key: text for key, text in reasons.items() if text})
