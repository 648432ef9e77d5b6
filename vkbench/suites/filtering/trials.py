"""The faults that the `filtering` suite must catch."""

from vkbench.faults.sampling import (
    ADDRESS_IGNORED,
    BIAS_IGNORED,
    CHANNELS_SWAPPED,
    FILTER_IGNORED,
    MIN_FILTER_IGNORED,
    MIP_MODE_IGNORED,
    MIPS_IGNORED,
    NEAREST_IGNORED,
    SRGB_AS_LINEAR,
    WRONG_MIP,
    lod_bias,
)
from vkbench.faults.work import HALF_THE_WORK
from vkbench.kit.suite import Trial

TRIALS = (
    Trial(WRONG_MIP, {"filter": "trilinear"}),
    Trial(MIPS_IGNORED, {"filter": "nearest-mip", "stage": "fragment"}),
    Trial(lod_bias(0.25), {"filter": "trilinear", "stage": "fragment"}),
    Trial(BIAS_IGNORED, {"filter": "trilinear", "bias": -1}),
    Trial(NEAREST_IGNORED, {"filter": "nearest"}),
    Trial(MIN_FILTER_IGNORED, {"filter": "bilinear"}),
    Trial(MIP_MODE_IGNORED, {"filter": "trilinear"}),
    Trial(MIP_MODE_IGNORED, {"filter": "nearest-mip"}),
    Trial(NEAREST_IGNORED, {"filter": "trilinear", "mag_filter": "nearest"}),
    Trial(MIN_FILTER_IGNORED, {"filter": "trilinear", "mag_filter": "nearest", "stage": "fragment"}),
    Trial(ADDRESS_IGNORED, {"address": "mirror"}),
    Trial(ADDRESS_IGNORED, {"address": "border", "stage": "fragment"}),
    Trial(CHANNELS_SWAPPED, {}),
    Trial(SRGB_AS_LINEAR, {}),
    Trial(HALF_THE_WORK, {}),
    Trial(FILTER_IGNORED, {"filter": "bilinear", "format": "B4G4R4A4_UNORM_PACK16"}),
    Trial(CHANNELS_SWAPPED, {"filter": "bilinear", "format": "A1R5G5B5_UNORM_PACK16"}),
)
