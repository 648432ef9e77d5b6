"""What each texture format costs to sample and to hold, and what it keeps of the picture."""

from math import prod
from types import MappingProxyType

from vkbench.gpu.device import Scope
from vkbench.gpu.resources import HEAP_SHARE
from vkbench.kit import axes
from vkbench.kit.suite import Bench, Metrics, Params, Suite
from vkbench.results.presentation import Answer, BestPerRate, CardFigure, Dots, Flagged, Lines, Pareto
from vkbench.results.schema import Metric
from vkbench.suites.formats.trials import TRIALS
from vkbench.suites.formats.workload import FormatsWorkload
from vkbench.texture.formats import FORMATS
from vkbench.texture.texture import chain_bytes
from vkbench.workloads.sampling.axes import PRECISION, STAGE
from vkbench.workloads.sampling.sections import SAMPLING_SECTIONS
from vkbench.workloads.sampling.walks import CALIBRATED_SIZES, LOOKUP_RATE, UNIT_OF_WORK
from vkbench.workloads.sampling.working_set import (
    ImageSet,
    allocated_bytes,
    layout,
    require_room,
    streaming_bytes,
    texel_bytes,
    working_sets,
)

LARGEST_TILE_SIDE = 1024
RGBA8 = "R8G8B8A8_SRGB"
CACHED: Params = {"working_set": "cache", "stage": "compute"}
STREAMED: Params = {"working_set": "memory", "stage": "compute"}


class FormatsSuite(Suite):
    name = "formats"
    description = "Bilinear lookups in each format, from the cache and from memory"
    workload_version = 3
    unit_of_work = UNIT_OF_WORK
    textured = True
    axes = (
        axes.format_axis(
            (
                *("R8G8B8A8_UNORM", "R8G8B8A8_SRGB", "R16G16B16A16_SFLOAT"),
                *("B4G4R4A4_UNORM_PACK16", "A1R5G5B5_UNORM_PACK16"),
                *("BC1_RGB_SRGB", "BC3_SRGB", "BC7_SRGB", "ETC2_R8G8B8_SRGB", "ETC2_R8G8B8A8_SRGB"),
                *("ASTC_4x4_SRGB", "ASTC_6x6_SRGB", "ASTC_8x8_SRGB", "ASTC_12x12_SRGB"),
                *("BC5_UNORM", "EAC_R11G11_UNORM", "BC6H_UFLOAT"),
            ),
            ("R8G8B8A8_SRGB", "BC1_RGB_SRGB", "BC7_SRGB", "ETC2_R8G8B8_SRGB", "ASTC_6x6_SRGB"),
        ),
        axes.Axis(
            "working_set",
            "Texels read: cache, memory, sweep or a count",
            working_sets,
            ("cache", "memory"),
            condition=True,
        ),
        STAGE,
        PRECISION,
    )
    metrics = (
        LOOKUP_RATE,
        Metric("bytes_per_s", "B/s", "higher", "Texels streamed from memory, one for each lookup", "time", False),
        Metric("copy_bytes_per_s", "B/s", "higher", "Read and written by the faster buffer copy", "time", False),
        Metric(
            "share_of_copy",
            "%",
            "higher",
            "The bytes streamed per second, over those of a plain buffer copy",
            "time",
            needs_legend=True,
        ),
        Metric("memory_bytes", "B", "lower", "Allocated for the whole picture, with its mips", "memory"),
        Metric("texture_bytes", "B", None, "Allocated for the working set, or its blocks' size", "memory", False),
        Metric("emulated", "", None, "The driver allocates room to unpack this compressed format", needs_legend=True),
        Metric("bits_per_texel", "bit", "lower", "The format's nominal rate", "memory"),
        Metric("source_bytes", "B", "lower", "The whole picture's blocks, with its mips", "memory", headline=False),
        Metric("psnr_db", "dB", "higher", "Against the source, over every channel that the picture uses", "quality"),
        Metric(
            "psnr_held_db",
            "dB",
            "higher",
            "For a format that lacks a channel of the picture, the PSNR of the channels that it has",
            "quality",
            needs_legend=True,
        ),
        Metric("angular_error_deg", "deg", "lower", "Mean angle between a normal and the source's", "quality"),
        Metric("log_psnr_db", "dB", "higher", "PSNR of an HDR picture's logarithm", "quality"),
        Metric(
            "estimated",
            "",
            None,
            "The scores come from a sample of blocks; --exact-scores encodes them all",
            needs_legend=True,
        ),
    )
    subject = "format"
    quality = "psnr_db"
    estimate_flag = "estimated"
    quality_by_role = MappingProxyType({"normal": "angular_error_deg"})
    # The working set's `texels` are the work; how they are laid out follows the device's limits.
    incidental_sizes = (*CALIBRATED_SIZES, "width", "height", "layers", "images")
    memory = ("memory_bytes",)
    advice_priority = 1
    figures = (
        Dots("formats-rate", "Sampling rate by format", ("lookups_per_s",), ("format",), ("working_set", "stage")),
        Lines(
            "formats-working-set",
            "Sampling rate against working set",
            "working_set",
            ("lookups_per_s", "time"),
            dashed="stage",
            along_size="texels",
        ),
        Pareto(
            "formats-quality-bits", "Quality against bits per texel", "bits_per_texel", depends_on=("format", "texture")
        ),
        # The largest working set, in the stage that games use, says most about a format's cost.
        Pareto(
            "formats-quality-time",
            "formats: quality against time",
            preferred={"working_set": "memory", "stage": "fragment"},
        ),
    )
    findings = (
        BestPerRate("format", "bits_per_texel", topic="Formats", section="decision"),
        Answer(
            "format",
            (
                tuple(
                    f"Read from memory by a {{last:stage}} shader, {{{name}}} {{{name} vs {RGBA8}}} RGBA8."
                    for name in ("BC7_SRGB", "ASTC_6x6_SRGB", "ETC2_R8G8B8_SRGB", "BC1_RGB_SRGB")
                ),
            ),
            at={"working_set": "memory", "stage": ("fragment", "compute")},
            topic="Formats",
            section="decision",
        ),
        Flagged(
            "format", "emulated", "The driver unpacks {}, which saves no memory.", topic="Formats", section="decision"
        ),
    )
    card = (
        CardFigure("RGBA8 lookups in compute, from the cache", "format", RGBA8, "lookups_per_s", at=CACHED),
        CardFigure("RGBA8 lookups in compute, from memory", "format", RGBA8, "lookups_per_s", at=STREAMED),
        CardFigure("The same in BC7, time over RGBA8", "format", "BC7_SRGB", over=RGBA8, at=STREAMED),
        CardFigure("The same in ASTC 6x6, time over RGBA8", "format", "ASTC_6x6_SRGB", over=RGBA8, at=STREAMED),
    )
    specification = SAMPLING_SECTIONS
    trials = TRIALS

    def _layout(self, bench: Bench, params: Params) -> ImageSet:
        per_texel, _ = texel_bytes(bench.gpu, FORMATS[params["format"]])
        return layout(params["working_set"], per_texel, bench.gpu.info, bench.quick)

    def host_metrics(self, bench: Bench, params: Params) -> Metrics:
        source, format, shape = bench.textures.source(params), FORMATS[params["format"]], self._layout(bench, params)
        size, levels = (source.width, source.height), bench.textures.level_count(params)
        return {
            "memory_bytes": allocated_bytes(bench.gpu, format, *size, levels),
            "texture_bytes": format.level_bytes(shape.width, shape.height) * shape.layers * shape.images,
            "bits_per_texel": format.bits_per_texel,
            "source_bytes": chain_bytes(format, *size, range(levels)),
            **bench.textures.scores(params),
            **({"estimated": True} if bench.textures.is_partial(params) else {}),
        }

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> FormatsWorkload:
        copy_bytes = streaming_bytes(bench.gpu.info, bench.quick) if params["working_set"] == "memory" else 0
        shape, (per_texel, _) = self._layout(bench, params), texel_bytes(bench.gpu, FORMATS[params["format"]])
        require_room(bench.gpu.info, prod(shape) * per_texel, HEAP_SHARE)
        tile = bench.textures.middle(params, min(shape.width, LARGEST_TILE_SIDE))
        return FormatsWorkload(scope, tile, shape, params, copy_bytes)


SUITE = FormatsSuite()
