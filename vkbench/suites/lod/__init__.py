"""The `lod` suite: choosing, culling and drawing the levels of detail of many instances, all on the device."""

from types import MappingProxyType

from vkbench.gpu.device import Scope
from vkbench.gpu.needs import Need
from vkbench.kit.axes import Axis, count, one_of, resolution_axis
from vkbench.kit.suite import Bench, Params, Suite, Workload
from vkbench.results.presentation import Answer, Dots, Lines, PictureKey
from vkbench.results.schema import Metric, Value
from vkbench.suites.lod.checks import LEVEL_COLORS
from vkbench.suites.lod.scene import MOST_INSTANCES, MOST_LEVELS, PITCH_DEGREES
from vkbench.suites.lod.selection import TECHNIQUES
from vkbench.suites.lod.trials import TRIALS
from vkbench.suites.lod.workload import LodWorkload

FEWEST_INSTANCES = 1000


def instance_counts(axis: str, word: str) -> list[Value]:
    return ["auto"] if word.lower() == "auto" else list(count(FEWEST_INSTANCES, MOST_INSTANCES)(axis, word))


class LodSuite(Suite):
    name = "lod"
    description = "Instanced mesh LOD: selection and culling in compute, indirect draws, and dithered cross-fade"
    workload_version = 2
    unit_of_work = "one frame"
    axes = (
        Axis(
            "projection",
            "The camera",
            one_of(*PITCH_DEGREES),
            tuple(PITCH_DEGREES),
            quick=("perspective",),
            condition=True,
        ),
        Axis(
            "instances",
            "The number of instances; auto suits the kind of device",
            instance_counts,
            ("auto",),
            condition=True,
            automatic=("instances",),
        ),
        Axis("levels", "The mesh's levels of detail", count(1, MOST_LEVELS), (MOST_LEVELS,)),
        resolution_axis("960x540", quick="320x180"),
        Axis("technique", "What the compute pass does", one_of(*TECHNIQUES), tuple(TECHNIQUES), label="{}"),
    )
    metrics = (
        Metric("select_ns", "ns", "lower", "Choosing, culling and grouping, on the device", "time"),
        Metric("draw_ns", "ns", "lower", "The indirect draws", "time"),
        Metric(
            "host_select_ns",
            "ns",
            "lower",
            "The same selection in numba, on the CPU that runs vkbench",
            "time",
            needs_legend=True,
        ),
        Metric("instances_per_s", "1/s", "higher", "Instances per second of frame time", "time", headline=False),
        Metric("triangles_per_pixel", "", "lower", "Triangles submitted per pixel of the frame"),
        Metric(
            "popping",
            "",
            "lower",
            "A frame's largest jump in grey, of 255, due to a change of level",
            "quality",
            needs_legend=True,
        ),
    )
    needs = (Need("drawIndirectFirstInstance"),)
    subject = "technique"
    incidental_sizes = ("entries", "triangles", "levels_drawn")
    quality = "popping"
    figures = (
        Dots(
            "lod-techniques",
            "Mesh LOD: what each technique costs and buys",
            ("time", "select_ns", "host_select_ns", "triangles_per_pixel", "popping"),
            ("technique",),
        ),
        Lines("lod-instances", "Mesh LOD: time against instances", "instances", dashed="technique"),
    )
    findings = (
        Answer(
            "technique",
            ("A frame with levels of detail {cull-lod vs cull} one that only culls.",),
            topic="Mesh LOD",
        ),
        Answer(
            "technique",
            (
                "A frame with cross-fades {cross-fade vs cull-lod} one without, "
                "for {cross-fade:popping vs cull-lod} popping.",
            ),
            topic="Mesh LOD",
            rank=2,
        ),
    )
    specification = MappingProxyType(
        {
            "entries": "Shaders: Compute Shaders; Memory Model",
            "draws": "Shaders: Compute Shaders; Memory Model",
            "frame": "Drawing Commands: vkCmdDrawIndexedIndirect; Rasterization: Basic Polygon Rasterization",
            "dither": "Fragment Operations: Fragment Shading",
        }
    )
    picture_keys = MappingProxyType(
        {"frame": PictureKey.of("The level of detail", ("background", *range(MOST_LEVELS), "unknown"), LEVEL_COLORS)}
    )
    trials = TRIALS

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        return LodWorkload(bench, scope, params)


SUITE = LodSuite()
