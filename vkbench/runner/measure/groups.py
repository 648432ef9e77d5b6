"""The unit of the queue: cases that are sampled in turns and finish together. A lone case is a group of one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from vkbench.errors import CaseError, UnsupportedError
from vkbench.gpu.binding.calls import Call
from vkbench.gpu.device import Scope
from vkbench.kit.checks import Check
from vkbench.kit.suite import Sampled, Suite
from vkbench.results.schema import Case
from vkbench.runner.measure.judging import Known, ended_by
from vkbench.runner.measure.measurement import Measurement
from vkbench.runner.request.job import ListedCase
from vkbench.timing.host_load import HostLoad
from vkbench.timing.pacer import Pacer, Trace


class Finished(NamedTuple):
    case: Case
    pictures: dict[str, np.ndarray]
    assembly: dict[str, str]
    checks: Sequence[Check]
    ends_batch: bool = False


@dataclass(eq=False)
class Member:
    """A case of a group, from the queue to its result."""

    listed: ListedCase
    is_alone: bool = False
    """Whether the case needs the device's memory to itself, without even the rest of its group."""
    result: Sampled | None = None
    assembly: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class Group:
    members: list[Member]
    is_alone: bool = False
    """Whether the group needs a batch to itself."""

    @property
    def suite(self) -> Suite:
        return self.members[0].listed.suite

    @property
    def is_finished(self) -> bool:
        return all(member.result for member in self.members)

    def next_members(self) -> list[Member]:
        """The members to sample next: all that have no result, and afterwards each that must be alone."""
        waiting = [member for member in self.members if not member.result]
        return [member for member in waiting if not member.is_alone] or waiting[:1]

    def finished(self) -> list[Finished]:
        """The results in the group's own order, failed ones too, so that the first case stays the baseline."""
        results = [member.result for member in self.members if member.result]
        if self.members[0].listed.group is not None:
            self.suite.relate_group(results)
        return [
            Finished(result.case, result.pictures, member.assembly, result.checks)
            for result, member in zip(results, self.members, strict=True)
        ]


def groups_of(cases: Sequence[ListedCase]) -> Iterator[Group]:
    for _, members in groupby(cases, lambda case: case.id if case.group is None else case.group):
        yield Group([Member(case) for case in members])


class Attempt:
    """One try at a member, in one batch."""

    def __init__(self, group: Group, member: Member, scope: Scope) -> None:
        self.group, self.member, self.scope = group, member, scope
        self.known = Known(member.listed)
        self.measurement: Measurement | None = None
        """None until the case has been prepared, and again once it has a result."""
        self.trace: Trace = []
        self.has_failed = False
        self._last_call: Call | None = None

    def step(self, action: Callable[[], object]) -> None:
        """Do something for a case that has no result yet, and take the blame for the calls that it makes."""
        if self.member.result:
            return
        self.scope.gpu.link.subject = self.member.listed
        try:
            action()
        except (UnsupportedError, CaseError) as error:
            self.fail(error)
        if self.member.result:
            self.measurement = None
            self.scope.close()
            self._last_call = self.scope.gpu.link.operation("clock")

    def measure(self, action: Callable[[Measurement], object]) -> None:
        if measurement := self.measurement:
            self.step(lambda: action(measurement))

    def fail(self, error: Exception) -> None:
        self.member.result, self.has_failed = ended_by(error, self.known, self.scope, self.trace), True

    @property
    def is_confirmed(self) -> bool:
        """Whether the case has its result and its objects are gone. Until then, the driver may still crash on them."""
        return bool(self._last_call and self._last_call.is_done)

    @property
    def pacer(self) -> Pacer | None:
        return self.measurement.pacer if self.measurement else None

    def queue_sample(self, round_number: int) -> None:
        self.measure(lambda measurement: measurement.queue_sample(round_number))

    def take_samples(self, load_before: HostLoad | None, load_after: HostLoad | None) -> None:
        self.measure(lambda measurement: measurement.take_samples(load_before, load_after))
