"""The source pictures of a run, and their encodings."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from vkbench.texture.encode import encode
from vkbench.texture.formats import FORMATS
from vkbench.texture.image import Texture
from vkbench.texture.quality import score
from vkbench.texture.source import Source


class Textures:
    """A run's sources, encodings and scores, looked up by a case's `texture` and `format` params."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        effort: str = "medium",
        progress: Callable[[float], None] | None = None,
    ) -> None:
        self.sources, self.effort, self._progress = sources, effort, progress
        # Neighbouring cases share an encoding; holding more would cost gigabytes for a large source.
        self._encoded = lru_cache(maxsize=1)(self._encode)
        self._scores: dict[tuple[str, str], dict[str, float]] = {}

    def _encode(self, texture: str, format: str) -> Texture:
        return encode(self.sources[texture], FORMATS[format], self.effort, self._progress)

    def source(self, params: Mapping[str, Any]) -> Source:
        return self.sources[params["texture"]]

    def encoded(self, params: Mapping[str, Any]) -> Texture:
        return self._encoded(params["texture"], params["format"])

    def scores(self, params: Mapping[str, Any]) -> dict[str, float]:
        key = (params["texture"], params["format"])
        if key not in self._scores:
            self._scores[key] = score(self.source(params), self.encoded(params))
        return self._scores[key]
