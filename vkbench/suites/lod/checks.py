"""Checks the `lod` suite's draws, entries, frame and dither against the reference."""

from dataclasses import dataclass

import numpy as np

from vkbench.kit.checks import Check
from vkbench.kit.criteria import Ranges, Statistic
from vkbench.reference import measures
from vkbench.suites.lod import selection
from vkbench.suites.lod.coverage import BACKGROUND, DITHER, coverage, settled_pixels
from vkbench.suites.lod.scene import INSTANCE_BITS, MOST_LEVELS, FieldView, Mesh
from vkbench.suites.lod.selection import FULL_FADE, INSTANCE_MASK, Groups, Technique

# The colours of the background, of the levels from red to violet, and magenta for anything else.
LEVEL_COLORS = np.array(
    [(16, 16, 20), (240, 70, 60), (250, 150, 40), (245, 225, 70), (110, 210, 80), (60, 205, 200), (70, 140, 250),
     (150, 110, 250), (235, 235, 235), (255, 0, 255)]
)  # fmt: skip


def level_picture(frame: np.ndarray) -> np.ndarray:
    """A picture of a frame, with a colour for each level and a brightness for each instance."""
    brightness = 1 - (frame & INSTANCE_MASK) % 7 / 16
    return (LEVEL_COLORS[np.minimum(frame >> INSTANCE_BITS, MOST_LEVELS + 1)] * brightness[..., None]).astype(np.uint8)


def _shown(word: int) -> str:
    if word == BACKGROUND:
        return "the background"
    return f"instance {word & INSTANCE_MASK} at level {(word >> INSTANCE_BITS) - 1}"


@dataclass(frozen=True)
class Checker:
    instances: np.ndarray
    mesh: Mesh
    view: FieldView
    technique: Technique

    def draws(self, draws: np.ndarray, room: int) -> Check:
        """Checks the indirect commands, uint32 (parts, levels, 5), for a buffer with room for `room` entries."""
        counts = draws[..., 1].astype(np.int64)
        if counts.sum() > room:
            return Check("draws", f"the draws ask for {counts.sum()} entries, and there is room for {room}")
        # The entries lie level by level, and within a level part by part.
        firsts = counts.T.cumsum().reshape(counts.T.shape).T - counts
        columns = 3 * self.mesh.triangle_counts, counts, 3 * self.mesh.starts[:-1], 0, firsts
        wanted = np.stack(np.broadcast_arrays(*columns), axis=-1)
        for part, level in np.argwhere((draws != wanted).any(axis=-1)):
            got, right = draws[part, level].tolist(), wanted[part, level].tolist()
            return Check("draws", f"level {level}'s draw is {got}, not {right}")
        return Check("draws")

    def entries(self, groups: Groups, exact: np.ndarray) -> Check:
        """Checks the device's entries against `exact`, the reference's choices."""
        total, last = len(self.instances), int((groups.entries & INSTANCE_MASK).max(initial=0))
        if last >= total:
            return Check("entries", f"an entry names instance {last}, and there are only {total}")
        choices = selection.ungrouped(groups, total)
        if repeated := len(groups.entries) - np.count_nonzero(choices):
            return Check("entries", f"{repeated} of {len(groups.entries)} entries list an instance once too often")

        differing = np.flatnonzero(choices.view(np.uint32) != exact.view(np.uint32))
        scene = self.instances[differing], self.mesh, self.view, self.technique
        wrong = differing[~selection.within_rounding(choices[differing], *scene)]
        seen = {"checked": total, "wrong": len(wrong), "within_rounding": len(differing) - len(wrong)}
        if not len(wrong):
            return Check("entries", seen=seen)
        got, wanted = (selection.describe(table[wrong[0]]) for table in (choices, exact))
        failure = (
            f"{len(wrong)} of {total} instances are listed wrongly; the first, {wrong[0]}, has {got}, not {wanted}"
        )
        return Check("entries", failure, seen=seen)

    def listing_criteria(self, draws: np.ndarray, entries: np.ndarray) -> list[Statistic]:
        """What `draws` and `entries` check between them, since an entry's level follows from the draws' counts."""
        outcomes = selection.legal_outcomes(self.instances, self.mesh, self.view, self.technique)
        groups = [selection.grouped(choices) for choices in outcomes]
        listed = [set((each.levels.astype(np.int64) << 32 | each.entries).tolist()) for each in groups]
        certain, possible = sorted(set.intersection(*listed)), sorted(set.union(*listed))
        arguments = draws[..., 1], self.mesh.levels, entries[: len(possible) + 1], certain, possible
        return [
            Statistic("the number of entries that are missing or wrong", measures.wrongly_listed, arguments, high=0)
        ]

    def frame(self, frame: np.ndarray, groups: Groups, sub_pixel_bits: int) -> Check:
        """Checks that the frame shows these entries, which have passed their own check."""
        legal, nearest = coverage(frame, groups, self.instances, self.mesh, self.view, sub_pixel_bits)
        seen = {"checked": legal.size, "wrong": legal.size - np.count_nonzero(legal)}

        def criteria() -> list[Ranges]:
            settled = settled_pixels(nearest, groups, self.instances, self.mesh, self.view, sub_pixel_bits)
            what = "each pixel's level and instance, where only one is possible"
            return [Ranges(what, frame[..., None], nearest[..., None], nearest[..., None], settled)]

        if legal.all():
            return Check("frame", seen=seen, criteria=criteria)
        row, column = np.argwhere(~legal)[0]
        failure = (
            f"frame: {seen['wrong']} of {legal.size} pixels show a wrong instance; the first, ({column}, {row}), "
            f"has {_shown(int(frame[row, column]))}, not {_shown(int(nearest[row, column]))}"
        )
        pictures = {"device": level_picture(frame), "reference": level_picture(nearest), "mask": ~legal}
        return Check("frame", failure, seen=seen, pictures=pictures, criteria=criteria)


def dither(tiles: np.ndarray) -> Check:
    """Checks that two fading levels cover each pixel exactly once, and in the reference's pattern."""
    outgoing = np.arange(1, FULL_FADE + 1)[:, None, None] > DITHER
    wrong = ((tiles[..., 0] > 0) != outgoing) | ((tiles[..., 1] > 0) == outgoing)
    seen = {"checked": wrong.size, "wrong": np.count_nonzero(wrong)}

    def criteria() -> list[Ranges]:
        covered = np.concatenate(np.stack([outgoing, ~outgoing], axis=-1), axis=1)
        values = tiles.swapaxes(0, 1).reshape(covered.shape)
        return [
            Ranges("the outgoing and the incoming level", values, np.where(covered, 1, 0), np.where(covered, np.inf, 0))
        ]

    if not wrong.any():
        return Check("dither", seen=seen, criteria=criteria)
    tile, row, column = np.argwhere(wrong)[0]
    times = np.count_nonzero(tiles[tile, row, column])
    how = "with the wrong level" if times == 1 else f"{times} times"
    failure = f"fade bytes {tile + 1} and {-tile - 1} cover pixel ({column}, {row}) {how}"
    return Check("dither", failure, seen=seen, criteria=criteria)
