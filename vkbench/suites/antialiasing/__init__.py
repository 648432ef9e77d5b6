"""The `antialiasing` suite: which technique buys the most for its cost."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

from vkbench.cache import digest
from vkbench.gpu.device import Scope
from vkbench.gpu.needs import Need
from vkbench.kit.axes import Axis, Sweep, format_axis, number, one_of
from vkbench.kit.suite import Bench, Params, Suite, Values, Workload
from vkbench.names import made_unique
from vkbench.results.presentation import Answer, Budgets, Dots, Pareto
from vkbench.results.schema import Crops, Metric, Value
from vkbench.shading.variants import stems
from vkbench.suites.antialiasing.materials import PLAIN_FORMAT
from vkbench.suites.antialiasing.technique import TECHNIQUES, as_drawn, parse_technique
from vkbench.suites.antialiasing.trials import TRIALS
from vkbench.suites.antialiasing.user_filter import UserFilter
from vkbench.suites.antialiasing.workload import AntialiasingWorkload
from vkbench.texture.sources.source import Source
from vkbench.workloads.multisample.axes import RESOLUTION, SAMPLE_COUNTS
from vkbench.workloads.multisample.sections import MULTISAMPLE_SECTIONS
from vkbench.workloads.multisample.traffic import TILED_TRAFFIC
from vkbench.workloads.sampling.axes import DEGREES
from vkbench.workloads.sampling.sections import SAMPLING_SECTIONS
from vkbench.workloads.scene.declarations import ERROR_MAP_KEY, SHIMMER

# A larger frame than this would take most of a run's time and memory, so it is drawn only if it is asked for.
MOST_DEFAULT_SUPERSAMPLES = 4
TOPIC = "Antialiasing"
FILTER_SECTIONS = "Image Operations: Texel Input Operations, and Texel Filtering; Shaders: Shader Execution"


class AntialiasingSuite(Suite):
    name = "antialiasing"
    description = (
        "Antialiasing techniques and render scales on edges, foliage and a highlight, against one ground truth"
    )
    unit_of_work = "one frame"
    textured = True
    axes: Sequence[Axis] = (
        Axis(
            "technique",
            "How the frame is antialiased: a name, or your own shader or effect",
            parse_technique,
            TECHNIQUES,
            label="{}",
            labels={"none": "no AA", "msaa": "MSAA"},
        ),
        Axis(
            "samples",
            "Samples per pixel, for the techniques that take several",
            one_of(*SAMPLE_COUNTS),
            (4, 2, 8, 16),
            (4,),
            follows="technique",
            label="{}x",
            labels={1: ""},
        ),
        Axis(
            "scale",
            "The share of the output's width and height that is drawn",
            number(0.25, 2),
            (1, 0.75, 0.5),
            (1, 0.75),
            label="at scale {}",
            labels={1: ""},
        ),
        Axis(
            "anisotropy",
            "The floor's maxAnisotropy; auto is 16 where the device applies it, and else 1",
            one_of("auto", *DEGREES),
            ("auto",),
            label="{}x aniso",
            labels={"auto": "auto aniso"},
            automatic=("degree",),
        ),
        Axis("bias", "The samplers' LOD bias", number(-16, 16), (0,), implied=True),
        replace(format_axis((PLAIN_FORMAT.name,), (PLAIN_FORMAT.name,)), implied=True),
        RESOLUTION,
    )
    metrics = (
        Metric("psnr_db", "dB", "higher", "The frame against the ground truth, while the camera walks", "quality"),
        Metric("psnr_edge_db", "dB", "higher", "The same for pixels that an edge crosses", "quality"),
        Metric("psnr_foliage_db", "dB", "higher", "The same for the other pixels of foliage and fence", "quality"),
        Metric("psnr_interior_db", "dB", "higher", "The same for the rest, with the highlight", "quality"),
        Metric("psnr_highlight_db", "dB", "higher", "The same for the panel with the highlight", "quality", False),
        Metric("psnr_still_db", "dB", "higher", "The whole frame once the camera stands", "quality", headline=False),
        SHIMMER,
        Metric(
            "sharpness",
            "",
            "higher",
            "The share of the truth's contrast between neighbouring pixels that is kept",
            "quality",
            needs_legend=True,
        ),
        Metric(
            "ghosting",
            "levels",
            "lower",
            "What a moving post leaves in the pixels that it has passed",
            "quality",
            needs_legend=True,
        ),
        Metric("memory_bytes", "bytes", "lower", "The textures, the attachments and any history", "memory"),
        TILED_TRAFFIC,
    )
    sweeps = (Sweep(("technique", "samples")), Sweep(("scale",), {"technique": ("none", "msaa")}))
    needs: Sequence[Need] = (Need("sampleRateShading"),)
    subject = "technique"
    quality = "psnr_db"
    shimmer = "shimmer"
    memory = ("memory_bytes",)
    traffic = TILED_TRAFFIC.name
    advice_priority = 2
    figures = (
        Pareto("antialiasing-quality-time", "Antialiasing: PSNR against time"),
        Pareto("antialiasing-shimmer-time", "Antialiasing: shimmer against time", quality="shimmer"),
        Dots(
            "antialiasing-cases",
            "What each technique costs, and where it helps",
            ("time", "psnr_edge_db", "psnr_foliage_db", "psnr_interior_db", "sharpness"),
        ),
    )
    findings = (
        Budgets((1, 1.5, 3, 6), topic=TOPIC, section="decision"),
        Answer(
            "technique",
            (
                "On foliage, alpha to coverage gives {alpha-to-coverage:psnr_foliage_db vs msaa} PSNR than MSAA alone."
                "{if alpha-to-coverage:psnr_foliage_db better msaa}",
            ),
            topic=TOPIC,
            section="decision",
            rank=2,
        ),
        Answer(
            "technique",
            (
                "The temporal filter has {temporal:shimmer vs none} shimmer than no AA, "
                "and ghosts by {temporal:ghosting}.{if temporal:shimmer better none}",
            ),
            topic=TOPIC,
            section="decision",
            rank=2,
        ),
    )
    specification = MappingProxyType(
        SAMPLING_SECTIONS
        | MULTISAMPLE_SECTIONS
        | {"edges and cards": MULTISAMPLE_SECTIONS["frame"], "depth": "Fragment Operations: Depth Test"}
        | dict.fromkeys(("filter", "history", "resampling", "execution", "reference"), FILTER_SECTIONS)
    )
    picture_keys = MappingProxyType({"error": ERROR_MAP_KEY})
    crops = Crops(
        "frame",
        {
            "posts and wires": (0.46, 0.20, 0.08, 0.14),
            "fence": (0.33, 0.24, 0.08, 0.14),
            "foliage": (0.79, 0.19, 0.08, 0.14),
            "highlight": (0.425, 0.675, 0.08, 0.14),
        },
        truth="truth",
    )
    trials = TRIALS

    user_filters: Mapping[Value, UserFilter] = MappingProxyType({})

    def with_values(self, values: Values) -> "AntialiasingSuite":
        files = [each for each in values.get("technique", ()) if each not in TECHNIQUES]
        if not files:
            return self
        suite, filters = AntialiasingSuite(), {file: UserFilter(Path(str(file))) for file in files}
        names = dict(zip(files, made_unique(stems([Path(str(file)) for file in files])), strict=True))
        technique, *others = self.axes
        suite.user_filters, suite.axes = filters, [replace(technique, labels={**technique.labels, **names}), *others]
        suite.needs = [*self.needs, *(need for each in filters.values() for need in each.needs)]
        suite.input_files = [file for each in filters.values() for file in each.files]
        suite.notes = [note for each in filters.values() for note in each.notes]
        suite.inputs_sha256 = digest(part for each in filters.values() for part in each.identity)
        return suite

    def values_for(self, source: Source, values: Values, given: frozenset[str]) -> Values:
        return values if "format" in given else {**values, "format": values["format"][:1]}

    def cases(self, values: Values, given: frozenset[str]) -> Iterable[Params]:
        for params in super().cases(values, given):
            is_huge = params["technique"] == "supersample" and params["samples"] > MOST_DEFAULT_SUPERSAMPLES
            if "samples" in given or not is_huge:
                yield as_drawn(params)

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        return AntialiasingWorkload(bench, scope, params, self.user_filters.get(params["technique"]))


SUITE = AntialiasingSuite()
