"""Surveys a set of textures on all cores, and estimates their deferred options when a plan needs them."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from vkbench.errors import InputError
from vkbench.planner.choice import Item
from vkbench.planner.overrides import Overrides
from vkbench.planner.survey import Survey, check_unchanged, survey
from vkbench.planner.targets import Target
from vkbench.texture.sources.assets import Asset, Found

StageListener = Callable[[str, int, int, str], object]
"""Is told the stage, how many of how many textures are done, and the name of the last."""
# One texture is read while another's candidates keep the cores busy. More would only take memory.
TEXTURES_AT_ONCE = 2


@dataclass(frozen=True)
class Surveyor:
    target: Target
    overrides: Overrides
    effort: str
    progress: StageListener

    def items(self, found: Found) -> list[Item]:
        """An item for each asset that can be planned. The others are added to the problems of `found`."""
        assets = [each for asset in found.assets for each in self.overrides.applied_to(asset, found.assets_of(asset))]
        items = []
        with self._surveys(assets, deferred=False) as surveys:
            for done, (asset, surveyed) in enumerate(zip(assets, surveys, strict=True)):
                self.progress("Scoring", done, len(assets), asset.name)
                try:
                    facts = surveyed.result()
                    if not facts.options:
                        needs = f"the channels {facts.channels.upper()} in the role {facts.role}"
                        raise InputError(f"no format that the target and the overrides allow for it holds {needs}")
                    items.append(Item(asset, facts, self.overrides.of(asset).weight or 1.0, facts.options))
                except InputError as error:
                    found.add_problem(asset.name, error)
        items = self._with_memory(items, found)
        if not items:
            name, cause = found.problems[0]
            others = f" (and {len(found.problems) - 1} more cannot be read)" if len(found.problems) > 1 else ""
            raise InputError(f"{name}: {cause}{others}")
        return items

    def complete(self, items: Sequence[Item]) -> None:
        """Replaces the items' bounds with estimates."""
        items = [item for item in items if any(option.is_bound for option in item.options)]
        with self._surveys([item.asset for item in items], deferred=True) as surveys:
            for done, (item, surveyed) in enumerate(zip(items, surveys, strict=True)):
                self.progress("Scoring half sizes of", done, len(items), item.asset.name)
                facts = surveyed.result()
                check_unchanged(item.asset, facts.sha256, item.survey)
                estimates = {(each.shape, each.swizzle): each for each in facts.options}
                item.options = [
                    msgspec.structs.replace(estimates[each.shape, each.swizzle], memory_bytes=each.memory_bytes)
                    if each.is_bound
                    else each
                    for each in item.options
                ]

    @contextmanager
    def _surveys(self, assets: Sequence[Asset], deferred: bool) -> Iterator[list[Future[Survey]]]:
        candidates_pool, textures_pool = ThreadPoolExecutor(os.cpu_count()), ThreadPoolExecutor(TEXTURES_AT_ONCE)
        common = self.target.formats, self.effort, candidates_pool, deferred
        try:
            yield [textures_pool.submit(survey, asset, self.overrides.of(asset), *common) for asset in assets]
        finally:
            for pool in (textures_pool, candidates_pool):
                pool.shutdown(wait=False, cancel_futures=True)

    def _with_memory(self, items: Sequence[Item], found: Found) -> list[Item]:
        """The items with the options that the target can create, each with the memory that it allocates."""
        allocated = self.target.allocated(option.shape for item in items for option in item.options)
        for item in items:
            possible = [each for each in item.options if each.shape in allocated]
            item.options = sorted(possible, key=lambda each: each.bytes)
            for option in item.options:
                option.memory_bytes = allocated[option.shape]
            if not item.options:
                found.add_problem(item.asset.name, "it is too large for the target at every size that is allowed")
        return [item for item in items if item.options]
