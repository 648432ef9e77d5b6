"""A sampler's settings, which the device and the reference both take."""

from dataclasses import dataclass, replace

TEXEL_FILTERS, MIP_FILTERS = ("nearest", "linear"), ("none", "nearest", "linear")
# The magnification, minification and mip filters that each named filter stands for.
PRESETS = {
    "nearest": ("nearest", "nearest", "none"),
    "bilinear": ("linear", "linear", "none"),
    "nearest-mip": ("linear", "linear", "nearest"),
    "trilinear": ("linear", "linear", "linear"),
}
FILTERS = tuple(PRESETS)
ADDRESSES = ("repeat", "mirror", "clamp", "border")
BORDER_COLOR = (1.0, 1.0, 1.0, 1.0)
NO_LOD_CLAMP = 1000.0
# The specification's way to turn mips off: level 0 is always the nearest, and minification still takes minFilter.
BASE_LEVEL_ONLY = 0.25


@dataclass(frozen=True)
class SamplerState:
    filter: str = "trilinear"
    """The filter: `nearest` and `bilinear` read level 0 alone; `nearest-mip` is bilinear within the nearest level."""
    address: str = "repeat"
    """The address mode: `repeat`, `mirror`, `clamp` or `border`, which is opaque white."""
    bias: float = 0.0
    anisotropy: int = 1
    mag_filter: str | None = None
    """`nearest` or `linear`, in place of what `filter` says. So are the next two, and mips may be `none`."""
    min_filter: str | None = None
    mip_filter: str | None = None

    @property
    def filters(self) -> tuple[str, str, str]:
        """The magnification, minification and mip filters."""
        magnify, minify, mip = PRESETS[self.filter]
        return self.mag_filter or magnify, self.min_filter or minify, self.mip_filter or mip

    @property
    def linear(self) -> bool:
        """Whether texels are filtered, when magnified or when minified."""
        return "linear" in self.filters[:2]

    @property
    def switches_filter(self) -> bool:
        """Whether the texel filter depends on the LOD's sign."""
        return self.filters[0] != self.filters[1]

    @property
    def depends_on_footprint(self) -> bool:
        return self.mipmapped or self.switches_filter or self.anisotropy > 1

    def sides(self) -> tuple["SamplerState", "SamplerState"]:
        """Samplers with one texel filter each: what this one is when it magnifies, and when it minifies."""
        return replace(self, min_filter=self.filters[0]), replace(self, mag_filter=self.filters[1])

    @property
    def blends_levels(self) -> bool:
        return self.filters[2] == "linear"

    @property
    def mipmapped(self) -> bool:
        return self.filters[2] != "none"

    @property
    def max_lod(self) -> float:
        return NO_LOD_CLAMP if self.mipmapped else BASE_LEVEL_ONLY
