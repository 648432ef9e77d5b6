"""What the suites that draw the scene both declare. It is apart from the code whose hash keys the cached truth."""

from vkbench.results.presentation import PictureKey
from vkbench.results.schema import Metric
from vkbench.workloads.scene.quality import ERROR_MAP_GAIN

SHIMMER = Metric(
    "shimmer",
    "levels",
    "lower",
    "How much a pixel's error changes as the camera moves, in 8-bit levels from 0 to 255",
    "quality",
    needs_legend=True,
)
ERROR_MAP_KEY = PictureKey(f"Each channel's distance from the ground truth, {ERROR_MAP_GAIN} times brighter")
