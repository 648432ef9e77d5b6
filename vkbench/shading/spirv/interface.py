"""Reads a stage's inputs and outputs."""

from collections.abc import Iterator, Sequence

from vkbench.errors import CaseError
from vkbench.shading.spirv.declarations import Declarations
from vkbench.shading.spirv.flow import CHAINS
from vkbench.shading.spirv.module import Attachment, Members, Numbers, Repeated, Type, Variable, Varying
from vkbench.shading.spirv.words import Decoration, Op

# No device has this many locations, and the limit keeps a damaged length from being used.
MOST_LOCATIONS = 256
LOCATION_BYTES = 16


def variables_of(module: Declarations, declared: Sequence[tuple[int, int]]) -> dict[int, Variable]:
    """Those of the variables that have locations, by their ids."""
    found = {}
    for variable, kind in declared:
        decorations = module.decorations[variable]
        if Decoration.LOCATION not in decorations and Decoration.LOCATION not in module.decorations[kind, 0]:
            continue
        if Decoration.PER_VERTEX in decorations:
            kind = module.declared[kind][1][0]
        location, is_block = decorations.get(Decoration.LOCATION), Decoration.BLOCK in module.decorations[kind]
        own_name = module.names.get(variable, "").removeprefix("in.var.").removeprefix("out.var.")
        name = own_name or ("" if is_block else f"location_{location}")
        found[variable] = Variable(
            module.names.get(kind, name) if is_block else name,
            _type(module, kind),
            location,
            decorations.get(Decoration.COMPONENT, 0),
            tuple(_varyings(module, name, kind, location or 0, ())),
            module.places.get((variable, Decoration.LOCATION)),
        )
    return found


def _type(module: Declarations, kind: int) -> Type:
    op, operands = module.declared[kind]
    if op == Op.STRUCT:
        locations = tuple(module.decorations[kind, index].get(Decoration.LOCATION) for index in range(len(operands)))
        types = tuple(_type(module, member) for member in operands)
        return Members(types, Decoration.BLOCK in module.decorations[kind], locations)
    if op in (Op.ARRAY, Op.MATRIX):
        length = module.length(operands[1]) if op == Op.ARRAY else operands[1]
        repeated = Repeated(_type(module, operands[0]), length, op == Op.MATRIX)
        if _locations(repeated) > MOST_LOCATIONS:
            raise CaseError(f"one of its inputs or outputs has {length} elements, which no device allows: shorten it")
        return repeated
    return Numbers(module.dtype(operands[0]), operands[1]) if op == Op.VECTOR else Numbers(module.dtype(kind), 1)


def _locations(kind: Type) -> int:
    if isinstance(kind, Members):
        return sum(map(_locations, kind.types))
    if isinstance(kind, Repeated):
        return kind.length * _locations(kind.element)
    return -(-kind.size * kind.dtype.itemsize // LOCATION_BYTES)


def _varyings(module: Declarations, name: str, kind: int, location: int, path: tuple[int, ...]) -> Iterator[Varying]:
    described, operands = _type(module, kind), module.declared[kind][1]
    if isinstance(described, Numbers):
        yield Varying(name, location, described, path)
    elif isinstance(described, Repeated):
        for index in range(described.length):
            start = location + index * _locations(described.element)
            if described.is_matrix:
                assert isinstance(described.element, Numbers)
                yield Varying(name, start, described.element, (*path, index), index)
            else:
                yield from _varyings(module, f"{name}[{index}]", operands[0], start, (*path, index))
    else:
        for index, own_location in enumerate(described.locations):
            location = location if own_location is None else own_location
            inner = f"{name}.{module.member_name(kind, index)}".removeprefix(".")
            yield from _varyings(module, inner, operands[index], location, (*path, index))
            location += _locations(described.types[index])


def attachments_of(module: Declarations, outputs: dict[int, Variable]) -> list[Attachment]:
    """The attachments of a fragment shader. A second blend source has none."""
    found: dict[int, Attachment] = {}
    for number, variable in outputs.items():
        if module.decorations[number].get(Decoration.INDEX):
            continue
        paths = _access_paths(module, number)
        for name, location, numbers, path, _ in variable.varyings:
            channels = {
                variable.component + channel
                for channel in range(numbers.size)
                if any(_leads_to(each, (*path, channel)) for each in paths)
            }
            shared = found[location].channels if location in found else ()
            found[location] = Attachment(location, name, numbers.dtype.kind, tuple(sorted({*channels, *shared})))
    return sorted(found.values())


def _leads_to(path: list[int | None], place: tuple[int, ...]) -> bool:
    return all(index in (None, wanted) for index, wanted in zip(path, place, strict=False))


def _access_paths(module: Declarations, variable: int) -> list[list[int | None]]:
    """The indices through which an output is reached. None stands for one that is not a plain constant."""
    by_op = module.by_op
    # The instructions that may write a whole variable, each with its first operand that may be the variable.
    whole = {Op.STORE: 0, Op.COPY_MEMORY: 0, Op.COPY_OBJECT: 2, Op.FUNCTION_CALL: 3, Op.EXT_INST: 4}
    is_initialised = any(each[1] == variable and each[3:] for each in by_op[Op.VARIABLE])
    if is_initialised or any(variable in each[first:] for op, first in whole.items() for each in by_op[op]):
        return [[]]
    constants = {operands[1]: operands[2] for operands in by_op[Op.CONSTANT]}
    chains = (chain for op in CHAINS for chain in by_op[op])
    return [[constants.get(index) for index in chain[3:]] for chain in chains if chain[2] == variable]
