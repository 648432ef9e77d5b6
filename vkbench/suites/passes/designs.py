"""The experiments of the `passes` suite, and the designs that each compares."""

from typing import NamedTuple

from vkbench.gpu.compression import Compression
from vkbench.gpu.pipelines import Load
from vkbench.gpu.resources import DEPTH_FORMATS, TargetFormat
from vkbench.kit.suite import Params
from vkbench.texture.formats import FORMATS, Format

RGBA8, RGBA16F = FORMATS["R8G8B8A8_UNORM"], FORMATS["R16G16B16A16_SFLOAT"]
COLOR_TARGETS = (
    *("R8G8B8A8_UNORM", "R8G8B8A8_SRGB", "R5G6B5_UNORM_PACK16", "A2B10G10R10_UNORM_PACK32"),
    *("B10G11R11_UFLOAT_PACK32", "R16G16B16A16_SFLOAT", "R32G32B32A32_SFLOAT"),
)
TARGETS: dict[str, Format | TargetFormat] = {
    **{name: FORMATS[name] for name in COLOR_TARGETS},
    **{format.name: format for format in DEPTH_FORMATS},
}
# A G-buffer's colour attachments, by their bits. Every device allows four, and as many input attachments.
GBUFFERS = {64: (RGBA8, RGBA8), 128: (RGBA8,) * 4, 192: (RGBA8, RGBA8, RGBA16F, RGBA16F)}

LOAD_OPS: dict[str, Load] = {
    "clear": "CLEAR",
    "load": "LOAD",
    "dont-care": "DONT_CARE",
    "clear-image": "LOAD",
    "clear-attachments": "DONT_CARE",
    "clear-draw": "DONT_CARE",
}
MOST_FIXED_BITS = 24
COMPRESSIONS = {
    "uncompressed": Compression(is_on=False),
    **{f"fixed-{bits}bpc": Compression(True, bits) for bits in range(1, MOST_FIXED_BITS + 1)},
}
# Each experiment's first design is its baseline.
DESIGNS = {
    "load": tuple(LOAD_OPS),
    "store": ("store", "discard"),
    "gbuffer": ("separate", "subpasses"),
    "usage": ("plain", "storage", "mutable", "mutable-list", *COMPRESSIONS),
    "target": ("opaque", "blend"),
}


class Design(NamedTuple):
    """What one case draws."""

    experiment: str
    name: str
    target: Format | TargetFormat
    """The format of the attachment under test, or of a G-buffer's lit frame."""
    gbuffer: tuple[Format, ...]

    @classmethod
    def of(cls, params: Params) -> "Design":
        target = TARGETS[params.get("target", RGBA8.name)]
        return cls(params["experiment"], params["design"], target, GBUFFERS.get(params.get("bits", 0), ()))

    @property
    def gbuffer_bytes(self) -> int:
        return sum(format.block_bytes for format in self.gbuffer)

    @property
    def tests_depth(self) -> bool:
        return self.target in DEPTH_FORMATS

    @property
    def has_frame(self) -> bool:
        """Whether an RGBA8 frame is drawn beside the attachment under test, which could not be a pass's only result."""
        return self.tests_depth or self.experiment == "store"

    @property
    def load(self) -> Load:
        return LOAD_OPS.get(self.name, "CLEAR")

    @property
    def is_stored(self) -> bool:
        return self.name != "discard"
