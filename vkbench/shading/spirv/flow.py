"""What a module does with its resources, found by following values through its instructions."""

from collections import defaultdict

from vkbench.shading.spirv.declarations import Declarations
from vkbench.shading.spirv.words import CONSTANT_OPS, Op, StorageClass

DESCRIPTOR_CLASSES = (StorageClass.UNIFORM_CONSTANT, StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER)
CHAINS = (Op.ACCESS_CHAIN, Op.IN_BOUNDS_CHAIN)
POINTERS = (Op.VARIABLE, Op.PARAMETER, *CHAINS)
ATOMICS = (*range(227, 243), 5614, 5615, 6035)
DEPTH_LOOKUPS = (89, 90, 93, 94, 97)
# The comparisons for less and greater.
INTEGER_ORDERINGS = range(172, 180)
ORDERINGS = frozenset((*INTEGER_ORDERINGS, *range(184, 192)))
EQUALITIES = (170, 171)
# These compute their result from all of their operands.
COMBINATIONS = frozenset((Op.CONSTRUCT, Op.COMBINE, Op.PHI, *range(109, 142)))
# These give their first operand's value, or a part of it.
COPIES = (Op.LOAD, Op.EXTRACT, Op.SHUFFLE, Op.COPY_OBJECT, Op.COPY_LOGICAL, Op.TEXEL_POINTER, Op.IMAGE_OF)
# A function may be defined after its callers, so one sweep passes a value through one more call.
MOST_SWEEPS = 8

Member = tuple[int, int]
"""A struct's type, and the index of one of its members."""
ELEMENTS = -1
"""The index that stands for the elements of the array without a size."""


class Flow:
    def __init__(self, module: Declarations) -> None:
        self._module = module
        self.read: set[int] = set()
        self.written: set[int] = set()
        self.counted: set[int] = set()
        """The descriptors that atomic operations change."""
        self.textures_of: dict[int, set[int]] = defaultdict(set)
        """The textures that each separate sampler is combined with."""
        self.fetched: set[int] = set()
        self.depth_compared: set[int] = set()
        self.limits: set[Member] = set()
        """The members on which a comparison depends. An array without a size stands for its length."""
        self.loop_limits: set[Member] = set()
        """Those whose comparison is a loop's condition, or is of integers inside a loop."""
        self.sentinels: dict[Member, int] = {}
        """The constant that a loop compares each member with for equality."""
        self.indices: set[Member] = set()
        self.float_bits: set[Member] = set()
        """The members whose bits may be taken as floats."""
        self._variables: dict[int, set[int]] = defaultdict(set)
        """For each pointer, image and sampler, the descriptors that it may lead to."""
        self._members: dict[int, set[Member]] = defaultdict(set)
        """For each value and pointer, the members that it is computed from."""
        self._pointees: dict[int, int] = {}
        self._parameters: dict[int, list[int]] = defaultdict(list)
        self._loop_ends: dict[int, int] = {}
        """The label that follows each loop, by the label of its header."""
        # Most of a large module may be constants, which lead to no resource.
        self._instructions = [each for each in module.in_order if each[0] not in CONSTANT_OPS]
        for op, operands in self._instructions:
            if op == Op.LABEL:
                label = operands[0]
            elif op == Op.LOOP_MERGE:
                self._loop_ends[label] = operands[0]
            elif op == Op.FUNCTION:
                function = operands[1]
            elif op == Op.PARAMETER:
                self._parameters[function].append(operands[1])
        known = -1
        for _ in range(MOST_SWEEPS):
            self._sweep()
            before, known = known, sum(map(len, self._variables.values())) + sum(map(len, self._members.values()))
            if known == before:
                break

    def _sweep(self) -> None:
        loop_ends, is_loop_condition = set[int](), False
        for op, operands in self._instructions:
            if op == Op.LABEL:
                loop_ends.discard(operands[0])
                if operands[0] in self._loop_ends:
                    loop_ends.add(self._loop_ends[operands[0]])
                    is_loop_condition = True
            elif op == Op.BRANCH_CONDITIONAL:
                is_loop_condition = False
            elif op == Op.FUNCTION:
                function = operands[1]
            elif op == Op.RETURN_VALUE:
                self._pass_on(function, operands[0])
            elif op in ORDERINGS:
                members = self._members[operands[2]] | self._members[operands[3]]
                self.limits |= members
                if loop_ends and (is_loop_condition or op in INTEGER_ORDERINGS):
                    self.loop_limits |= members
            elif op in EQUALITIES and loop_ends and self._module.declared.get(operands[3], (0,))[0] == Op.CONSTANT:
                self.sentinels |= dict.fromkeys(self._members[operands[2]], int(self._module.value(operands[3])))
            else:
                self._follow(op, operands)
                self._note_access(op, operands)

    def _pass_on(self, result: int, *sources: int) -> None:
        for source in sources:
            if source in self._variables:
                self._variables[result] |= self._variables[source]
            if source in self._members:
                self._members[result] |= self._members[source]

    def _follow(self, op: int, operands: list[int]) -> None:
        if op in POINTERS and self._module.declared.get(operands[0], (0,))[0] == Op.POINTER:
            self._pointees[operands[1]] = self._module.declared[operands[0]][1][1]
        if op == Op.VARIABLE and operands[2] in DESCRIPTOR_CLASSES:
            self._variables[operands[1]].add(operands[1])
        elif op in CHAINS:
            self._pass_on(operands[1], operands[2])
            self._follow_chain(*operands[1:])
        elif op == Op.LOAD and not self._is_opaque(operands[0]):
            self._members[operands[1]] |= self._members[operands[2]]
        elif op in COPIES:
            self._pass_on(operands[1], operands[2])
        elif op in COMBINATIONS:
            self._pass_on(*operands[1:])
        elif op == Op.EXT_INST:
            self._pass_on(operands[1], *operands[4:])
        elif op == Op.STORE:
            self._pass_on(*operands[:2])
        elif op == Op.FUNCTION_CALL:
            self._pass_on(operands[1], operands[2])
            for parameter, argument in zip(self._parameters[operands[2]], operands[3:], strict=True):
                self._pass_on(parameter, argument)
        elif op == Op.ARRAY_LENGTH and operands[2] in self._pointees:
            self._members[operands[1]].add((self._pointees[operands[2]], operands[3]))

    def _follow_chain(self, result: int, base: int, *indices: int) -> None:
        kind = self._pointees.get(base, 0)
        for index in indices:
            self.indices |= self._members[index]
            op, operands = self._module.declared.get(kind, (0, [0]))
            if op != Op.STRUCT:
                kind = operands[0]
                continue
            member = int(self._module.value(index))
            is_unsized = self._module.declared[operands[member]][0] == Op.RUNTIME_ARRAY
            self._members[result].add((kind, ELEMENTS if is_unsized else member))
            kind = operands[member]

    def _holds_floats(self, kind: int) -> bool:
        op, operands = self._module.declared[kind]
        return self._holds_floats(operands[0]) if op == Op.VECTOR else op == Op.FLOAT

    def _is_opaque(self, kind: int) -> bool:
        op, operands = self._module.declared.get(kind, (0, []))
        return self._is_opaque(operands[0]) if op == Op.ARRAY else op in (Op.IMAGE, Op.SAMPLER, Op.SAMPLED_IMAGE)

    def _note_access(self, op: int, operands: list[int]) -> None:
        variables = self._variables
        if op == Op.IMAGE_READ or (op == Op.LOAD and not self._is_opaque(operands[0])):
            self.read |= variables[operands[2]]
        elif op in (Op.IMAGE_WRITE, Op.ATOMIC_STORE) or (op == Op.STORE and not variables[operands[1]]):
            self.written |= variables[operands[0]]
        elif op in ATOMICS:
            self.counted |= variables[operands[2]]
            self.read |= variables[operands[2]]
            self.written |= variables[operands[2]]
        elif op == Op.COPY_MEMORY:
            self.written |= variables[operands[0]]
            self.read |= variables[operands[1]]
        elif op == Op.BITCAST and self._holds_floats(operands[0]):
            self.float_bits |= self._members[operands[2]]
        elif op == Op.COMBINE:
            for sampler in variables[operands[3]]:
                self.textures_of[sampler] |= variables[operands[2]]
        elif op == Op.IMAGE_FETCH:
            self.fetched |= variables[operands[2]]
        elif op in DEPTH_LOOKUPS:
            self.depth_compared |= variables[operands[2]]
