"""Too many devices for a matrix, as the share of each platform's models that have each format."""

from collections.abc import Iterator, Mapping, Sequence

from vkbench.hardware.formats import Matrix, Reach
from vkbench.hardware.reach import ALL, FAMILIES
from vkbench.report import words
from vkbench.report.format_tables import matrix_names, matrix_title, row_noun
from vkbench.report.layout import Table

MOST_NAMES, MOST_LISTS = 12, 6


def share_table(matrix: Matrix, every_row: bool) -> Table:
    """The shares, by default without the formats that no device is known to have."""
    columns, names = _columns(matrix), matrix_names(matrix, every_row)
    rows = [
        [name, *(_cell(each.share[name], each.unknown_share.get(name, 0)) for each in columns.values())]
        for name in names
    ]
    notes = ["Each figure is the share of the models that are known to have it. Their number is in brackets."]
    if any(name in matrix.reach[ALL].unknown_share for name in names):
        notes.append("A + marks a share that may be higher, because some descriptions do not say.")
    return _table(row_noun(matrix), columns, rows, matrix_title(matrix), notes)


def family_table(matrix: Matrix) -> Table:
    columns = _columns(matrix)
    rows = [[family, *(_percent(each.family_share[family]) for each in columns.values())] for family in FAMILIES]
    return _table("family", columns, rows, "Families that can be sampled whole", [])


def cover_lines(matrix: Matrix) -> Iterator[str]:
    """The fewest families that a game must ship, and the models that no family reaches."""
    everyone = matrix.reach[ALL]
    if everyone.models == 1:
        return
    if everyone.covering_families:
        covered = everyone.models - len(everyone.uncovered)
        which = f"all {covered:,}" if covered == everyone.models else f"{covered:,} of the {everyone.models:,}"
        yield f"The smallest set of families that covers {which} models is {_choices(everyone)}."
    if len(_columns(matrix)) > 1:
        by_choices: dict[str, list[str]] = {}
        for platform, reach in _platforms(matrix).items():
            if reach.covering_families:
                by_choices.setdefault(_choices(reach), []).append(platform)
        yield from (f"  On {_listed(platforms)} it is {choices}." for choices, platforms in by_choices.items())
    if everyone.uncovered:
        is_short = len(everyone.uncovered) <= MOST_NAMES
        yield f"No whole family is known on {_listed(everyone.uncovered) if is_short else 'the others'}."


def lacking_lines(matrix: Matrix, names_all: bool) -> Iterator[str]:
    """The models that lack each row, with one list for the rows that the same models lack."""
    platforms = _platforms(matrix)
    alike: dict[tuple[tuple[str, ...], ...], list[str]] = {}
    for name in matrix.reach[ALL].lacking:
        alike.setdefault(tuple(tuple(each.lacking.get(name, ())) for each in platforms.values()), []).append(name)
    if len(alike) > MOST_LISTS:
        yield from ("Name fewer formats to see which models lack them.", "")
        return
    for lists, names in alike.items():
        yield f"Without {_listed(names)}:"
        for (platform, reach), models in zip(platforms.items(), lists, strict=True):
            if models:
                named = f": {_listed(models)}" if names_all or len(models) <= MOST_NAMES else ""
                yield f"  {platform}, {len(models):,} of {reach.models:,}{named}"
    if not names_all and any(len(models) > MOST_NAMES for lists in alike for models in lists):
        yield "Name a format to see all the models that lack it."
    if alike:
        yield ""


def _platforms(matrix: Matrix) -> dict[str, Reach]:
    return {platform: reach for platform, reach in matrix.reach.items() if platform != ALL}


def _columns(matrix: Matrix) -> dict[str, Reach]:
    """A single platform needs no column for all."""
    return matrix.reach if len(_platforms(matrix)) > 1 else _platforms(matrix)


def _table(noun: str, columns: Mapping[str, Reach], rows: list[list[str]], title: str, notes: list[str]) -> Table:
    headers = [noun, *(f"{platform} ({reach.models:,})" for platform, reach in columns.items())]
    return Table(headers, rows, title, range(1, len(headers)), notes=notes)


def _cell(share: float, unknown_share: float) -> str:
    if unknown_share == 1:
        return "unknown"
    return _percent(share) + ("+" if unknown_share else " ")


def _percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if share in (0, 1):
        return f"{share:.0%}"
    return f"{min(max(share, 0.001), 0.999):.1%}"


def _choices(reach: Reach) -> str:
    return ", or ".join(_listed(families) for families in reach.covering_families)


def _listed(names: Sequence[str]) -> str:
    return words.printable(words.joined(names))
