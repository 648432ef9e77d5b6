"""A technique with its settings, and the sizes that follow from them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log2, sqrt
from pathlib import Path
from typing import Self

from vkbench.errors import InputError, UnsupportedError
from vkbench.kit.axes import MOST_PIXELS, one_of
from vkbench.kit.suite import Params
from vkbench.results.schema import Value
from vkbench.suites.antialiasing.user_filter import UserFilter

MULTISAMPLED = ("msaa", "alpha-to-coverage", "sample-shading")
WITH_SAMPLES = (*MULTISAMPLED, "supersample")
TECHNIQUES = ("none", *WITH_SAMPLES, "edge-filter", "temporal")
TEMPORAL_LOD_BIAS = -1.0


def parse_technique(axis: str, word: str) -> Sequence[Value]:
    """Parses a technique's name or glob, or the path of a user's shader or effect."""
    if not Path(word).suffix:
        return one_of(*TECHNIQUES)(axis, word)
    if not os.path.isfile(word):  # noqa: PTH113 (never raises)
        raise InputError(f"{axis}: there is no file {word}")
    return [word]


def as_drawn(params: Params) -> Params:
    """The one form of params that names their frame. With one sample, a technique that takes several is `none`."""
    if params["technique"] not in WITH_SAMPLES:
        return params | {"samples": 1}
    return params | {"technique": "none"} if params["samples"] == 1 else params


@dataclass(frozen=True)
class Technique:
    name: str
    output_size: tuple[int, int]
    samples: int = 1
    """Samples per pixel, which `supersample` takes as pixels of a larger frame."""
    scale: float = 1.0
    user_filter: UserFilter | None = None

    @classmethod
    def of(cls, params: Params, output_size: tuple[int, int], user_filter: UserFilter | None) -> Self:
        technique = cls(params["technique"], output_size, params["samples"], params["scale"], user_filter)
        width, height = technique.size
        if width * height > MOST_PIXELS:
            raise UnsupportedError(f"it would draw {width}x{height}, and the limit is {MOST_PIXELS:,} pixels")
        return technique

    @property
    def rasterization_samples(self) -> int:
        return self.samples if self.name in MULTISAMPLED else 1

    @property
    def size(self) -> tuple[int, int]:
        """The size that is drawn. Its pixels are square, so it may show a sliver more than the output on each side."""
        width, height = self.output_size
        rows = round(height * self.scale * (sqrt(self.samples) if self.name == "supersample" else 1))
        return ceil(width * rows / height), rows

    @property
    def zoom(self) -> float:
        """The drawn pixels for each of the output's, along an axis."""
        return self.size[1] / self.output_size[1]

    @property
    def lod_bias(self) -> float:
        """A technique that averages several lookups in a pixel reads sharper mips, or it would blur textures twice."""
        if self.name == "sample-shading":
            return -log2(self.samples) / 2
        return TEMPORAL_LOD_BIAS if self.name == "temporal" else 0.0

    @property
    def reads_depth(self) -> bool:
        return self.name == "temporal" or bool(self.user_filter and self.user_filter.depth_names)

    @property
    def is_post_filter(self) -> bool:
        return self.name not in ("none", *WITH_SAMPLES)
