"""Finds the calls of a tape that some reads depend on.

Vulkan's calls do not say what a shader writes, so every earlier submission that touches a needed resource is kept.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from vkbench.gpu.state import PLUMBING
from vkbench.replay.tape import READ, WRITE, Step, Tape

SUBMIT, LAYOUT_QUERY = "vkQueueSubmit", "vkGetImageSubresourceLayout"
# Submissions can affect one another only through these.
SHARED_KINDS = ("Image", "Buffer", "Semaphore", "QueryPool")


def _only_observes(step: Step) -> bool:
    """Whether later calls do not depend on a step. The bytes of a linear image do depend on its layout."""
    return step.name == READ or (step.name.startswith("vkGet") and step.name != LAYOUT_QUERY)


class Dependencies:
    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._parts: dict[int, list[Step]] = defaultdict(list)
        """The calls that build up each object after its creation, such as a command buffer's commands."""
        self._around: dict[Step, list[Step]] = defaultdict(list)
        """The calls that reset and await each submission's fence."""
        self._bound: dict[int, int] = {}
        """The resource in each allocation."""
        self._destructors: list[Step] = []
        self._sort(tape.steps)
        self._resources = {step: self._resources_of(step) for step in tape.steps if step.name == SUBMIT}

    def _sort(self, steps: list[Step]) -> None:
        resets: dict[int, Step] = {}
        submits: dict[int, Step] = {}
        for step in steps:
            objects = [number for number in step.uses if self._tape.kinds.get(number, "Device") != "Device"]
            if step.name.startswith(("vkDestroy", "vkFree")):
                self._destructors.append(step)
            elif step.name == "vkResetFences":
                resets[objects[0]] = step
            elif step.name == SUBMIT:
                for fence in self._of_kinds(objects, "Fence"):
                    submits[fence] = step
                    if fence in resets:
                        self._around[step].append(resets.pop(fence))
            elif step.name == "vkWaitForFences":
                for fence in objects:
                    self._around[submits[fence]].append(step)
            elif step.name == WRITE:
                self._parts[self.buffer_of(step)].append(step)
            elif objects and not step.creates and not _only_observes(step):
                self._parts[objects[0]].append(step)
                if step.name.startswith("vkBind"):
                    self._bound[objects[1]] = objects[0]

    def _of_kinds(self, numbers: Iterable[int], *kinds: str) -> set[int]:
        return {number for number in numbers if self._tape.kinds.get(number) in kinds}

    def buffer_of(self, access: Step) -> int:
        """The resource whose memory is read or written."""
        return self._bound[self._tape.creators[access.uses[0]].uses[-1]]

    def closure(self, steps: Iterable[Step]) -> set[Step]:
        """The steps, with every call that creates or builds up an object that they use."""
        found, waiting, seen = set(), list(steps), set[int]()
        while waiting:
            found.add(step := waiting.pop())
            waiting += [each for each in self._around.get(step, ()) if each not in found]
            for number in set(step.uses) - seen:
                seen.add(number)
                if creator := self._tape.creators.get(number):
                    waiting += [creator, *self._parts[number]]
        return found

    def _resources_of(self, submit: Step) -> set[int]:
        return self._of_kinds((number for step in self.closure([submit]) for number in step.creates), *SHARED_KINDS)

    def submissions_behind(self, read: Step) -> Iterator[Step]:
        """The submissions that may have affected what is read, the latest first."""
        steps, staging = self._tape.steps, self.buffer_of(read)
        needed = {staging}
        for step in reversed(steps[: steps.index(read)]):
            if needed & (resources := self._resources.get(step, set())):
                # Downloads share their staging buffer, and each overwrites the one before.
                needed = (needed | resources) - {staging}
                yield step

    def work_behind(self, read: Step) -> set[Step]:
        """The calls of the last submission behind a read that ran any pipeline but the meter's own."""
        for submit in self.submissions_behind(read):
            calls = self.closure([submit])
            pipelines = self._of_kinds((number for step in calls for number in step.creates), "Pipeline")
            if not all(self._tape.names.get(number, "").startswith(PLUMBING) for number in pipelines):
                return calls
        return set()

    def needed_by(self, reads: Iterable[Step]) -> list[Step]:
        """The steps to replay for these reads, in the tape's order, with the destruction of what they create."""
        kept = self.closure(step for read in reads for step in (read, *self.submissions_behind(read)))
        created = {number for step in kept for number in step.creates}
        kept.update(step for step in self._destructors if step.uses[-1] in created)
        return [step for step in self._tape.steps if step in kept]
