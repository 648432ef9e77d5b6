"""The source pictures of a run, and their encodings."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from vkbench.cache import cached, cached_array
from vkbench.code_digest import code_digest
from vkbench.texture.codecs.registry import encoder_name
from vkbench.texture.encode import encode, encode_chain, encode_picture, encode_signal
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.psnr import psnr
from vkbench.texture.scoring.quality import score
from vkbench.texture.sources.source import Source
from vkbench.texture.storage import PLAIN
from vkbench.texture.texture import Texture, full_level_count, middle_blocks, middle_span

if TYPE_CHECKING:
    from vkbench.texture.scoring.estimate import Details

# A picture of up to this many texels is always encoded whole.
MOST_TEXELS_ENCODED_WHOLE = 1024**2


class Textures:
    """A run's sources, encodings and scores, looked up by a case's `texture` and `format` params."""

    def __init__(
        self,
        sources: Mapping[str, Source],
        effort: str = "medium",
        progress: Callable[[float], None] | None = None,
        estimates: bool = False,
    ) -> None:
        """With `estimates`, only the needed parts of a large picture are encoded, and its scores are estimated."""
        self.sources, self.effort, self._progress, self._estimates = sources, effort, progress, estimates
        # Neighbouring cases share an encoding; holding more would cost gigabytes for a large source.
        self._encoded, self._middle = lru_cache(maxsize=1)(self._encode), lru_cache(maxsize=2)(self._encode_middle)
        self._details = lru_cache(maxsize=1)(self._detail_table)
        self._scores: dict[tuple[str, str], dict[str, float]] = {}

    def source(self, params: Mapping[str, Any]) -> Source:
        return self.sources[params["texture"]]

    def _parts(self, params: Mapping[str, Any]) -> tuple[Source, Format]:
        return self.source(params), FORMATS[params["format"]]

    def is_partial(self, params: Mapping[str, Any]) -> bool:
        source, format = self._parts(params)
        is_large = source.width * source.height > MOST_TEXELS_ENCODED_WHOLE
        return self._estimates and is_large and source.native_format != format

    def encoder(self, params: Mapping[str, Any]) -> str:
        source, format = self._parts(params)
        native = source.native_in(format)
        return native.encoder if native else encoder_name(format, self.effort)

    def level_count(self, params: Mapping[str, Any]) -> int:
        source, format = self._parts(params)
        native = source.native_in(format)
        return len(native.levels) if native else full_level_count(source.width, source.height)

    def _encode(self, source: Source, format: Format, first_level: int) -> Texture:
        if first_level:
            return encode_picture(source, format, self.effort, first_level=first_level, progress=self._progress)
        return encode(source, format, self.effort, self._progress)

    def encoded(self, params: Mapping[str, Any], largest_side: int | None = None) -> Texture:
        """The whole texture. Levels that are larger than `largest_side`, which the caller drops, may be left out."""
        source, format = self._parts(params)
        first_level = 0
        while (
            largest_side and self.is_partial(params) and max(source.width, source.height) >> first_level > largest_side
        ):
            first_level += 1
        return self._encoded(source, format, first_level)

    def middle(self, params: Mapping[str, Any], side: int) -> Texture:
        """The `middle_blocks` of the first level. Blocks are encoded independently, so these alone may be."""
        return (
            self._middle(*self._parts(params), side)
            if self.is_partial(params)
            else middle_blocks(self.encoded(params), 0, side)
        )

    def _encode_middle(self, source: Source, format: Format, side: int) -> Texture:
        rows, columns = (
            slice(span.start * block, span.stop * block)
            for size, block in ((source.height, format.block_height), (source.width, format.block_width))
            for span in [middle_span(size, block, side)]
        )

        def make() -> list[np.ndarray]:
            to_blocks = partial(encode_signal, source.role, format, PLAIN, self.effort)
            return encode_chain(format, [source.level(0)[rows, columns]], to_blocks, self._progress)

        encoder = encoder_name(format, self.effort)
        levels = cached(["middle", code_digest(__file__), source.picture_key, format.name, side, encoder], make)
        return Texture(format, columns.stop - columns.start, rows.stop - rows.start, levels, encoder)

    def scores(self, params: Mapping[str, Any]) -> dict[str, float]:
        key = (params["texture"], params["format"])
        if key not in self._scores:
            is_estimated = self.is_partial(params)
            self._scores[key] = (
                self._estimated(*self._parts(params))
                if is_estimated
                else score(self.source(params), self.encoded(params))
            )
        return self._scores[key]

    def _detail_table(self, source: Source) -> "Details":
        from vkbench.texture.scoring.estimate import detail_table

        return detail_table(source)

    def _estimated(self, source: Source, format: Format) -> dict[str, float]:
        def make() -> np.ndarray:
            # These load numba, which a run that scores no texture does without.
            from vkbench.texture.scoring.cells import Candidate, Cells
            from vkbench.texture.scoring.estimate import estimated_score

            cells = Cells(source, Candidate(format, PLAIN, 0), self.effort)
            return np.array(estimated_score(cells, source, self._details(source))[:2])

        key = ["estimate", code_digest(__file__), source.picture_key, format.name, encoder_name(format, self.effort)]
        mean_square, degrees = cached_array(key, make).tolist()
        has_angle = source.role == "normal" and format.channels >= 2
        return {"psnr_db": psnr(mean_square)} | ({"angular_error_deg": degrees} if has_angle else {})
