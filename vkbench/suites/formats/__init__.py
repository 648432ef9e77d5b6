"""What each texture format costs to sample and to hold, and what it keeps of the picture."""

from dataclasses import replace

import numpy as np

from vkbench.errors import UnsupportedError
from vkbench.gpu import faults
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.resources import sampler
from vkbench.gpu.transfer import require_sampling, texture_allocation, upload_layers
from vkbench.reference import probe_textures
from vkbench.reference.bounds import Envelope, envelope
from vkbench.results.schema import Metric, Time
from vkbench.suites import axes, sampling
from vkbench.suites.base import Bench, Metrics, Outcome, Params, Suite, Trial
from vkbench.suites.checks import Check
from vkbench.suites.formats.copy_rate import copy_rate
from vkbench.suites.formats.working_set import Layout, layout, streaming_bytes, working_sets
from vkbench.suites.lookups import GROUP, Walk, look_up, plain_mode, show_to_a_draw
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.image import Texture, level_size
from vkbench.texture.sampler_state import SamplerState

LARGEST_TILE_SIDE = 1024
# The plastic number's sequence, which spreads any number of steps evenly over a square.
STEP = (0.2451223, 0.4301597)
# Large enough that alignment is lost in it.
EMULATION_PROBE_SIDE = 1024
# No padding doubles an image of that size; unpacking even the widest block format does.
EMULATED_GROWTH = 2
# Unpacking costs some drivers a millisecond a layer, however small.
LAYER_PROBE_SIDE, MOST_PROBE_LAYERS = 12, 16


def tiled(tile: Texture, width: int, height: int, first_block_row: int) -> Texture:
    blocks = tile.blocks(0)
    columns, rows = tile.format.blocks(width, height)
    data = blocks.take(np.arange(rows) + first_block_row, 0, mode="wrap").take(np.arange(columns), 1, mode="wrap")
    return replace(tile, width=width, height=height, levels=(data.ravel(),))


def allocated_bytes(gpu: Gpu, format: Format, width: int, height: int, levels: int = 1) -> int:
    """What the driver sets aside for such a texture, or the size of its blocks if the device cannot hold it."""
    try:
        return texture_allocation(gpu, format, width, height, levels)
    except UnsupportedError:
        return sum(format.level_bytes(*level_size(width, height, level)) for level in range(levels))


def texel_bytes(gpu: Gpu, format: Format) -> tuple[float, bool]:
    """What a texel takes on the device, and whether that is because the driver sets aside room to unpack it."""
    side, nominal = EMULATION_PROBE_SIDE, format.bits_per_texel / 8
    allocated = gpu.shared(("allocation", format), lambda: allocated_bytes(gpu, format, side, side)) / side**2
    return (allocated, True) if format.compressed and allocated >= EMULATED_GROWTH * nominal else (nominal, False)


class FormatsWorkload(sampling.Sampling):
    def __init__(self, scope: Scope, texture: Texture, shape: Layout, params: Params, copy_bytes: int = 0) -> None:
        """With `copy_bytes`, a buffer copy over that much memory is timed beside the lookups."""
        gpu, format = scope.gpu, texture.format
        require_sampling(gpu, format)
        self._copy = copy_rate(gpu, copy_bytes) if copy_bytes else None
        tile = sampling.middle_blocks(texture, 0, min(shape.width, LARGEST_TILE_SIDE))
        # Odd layers start a row of blocks down, so that reading the wrong layer shows.
        first_rows = range(min(shape.layers, 2))
        pictures = [tiled(tile, shape.width, shape.height, row) for row in first_rows]
        state = SamplerState("nearest-mip")
        handle = sampler(scope, state)
        images = [
            upload_layers(scope, pictures, shape.layers, lambda so_far: show_to_a_draw(so_far, handle))
            for _ in range(shape.images)
        ]

        def envelopes() -> list[Envelope]:
            whole = sampling.shared_envelope(tile)
            return [whole.tiled(shape.width, shape.height, row * format.block_height) for row in first_rows]

        count = sampling.lookups_per_thread(gpu.info)
        texel = (1 / shape.width, 1 / shape.height)
        walk = Walk((0.8 * texel[0], 0.9 * texel[1]), (texel[0], 0), (0, texel[1]), 0.0, STEP, count)
        # With this many threads, one repeat's patches add up to twice a layer, and so the repeats reach all of it.
        least_threads = 2 * shape.width * shape.height // count
        self._format = format
        super().__init__(scope, images, envelopes, state, params, plain_mode(params["stage"]), walk, least_threads)
        self._texel_bytes, emulated = texel_bytes(gpu, format)
        self._memory: Metrics = {"texture_bytes": sum(image.allocated_bytes for image in images), "emulated": emulated}

    def timed_metrics(self, time: Time) -> Metrics:
        metrics = super().timed_metrics(time)
        if self._copy and self._copy.bytes_per_s:
            metrics["copy_bytes_per_s"] = self._copy.bytes_per_s
            # How much of an emulated texel's allocation is read is the driver's secret.
            if not self._memory["emulated"]:
                metrics["bytes_per_s"] = rate = float(metrics[sampling.LOOKUP_RATE.name]) * self._texel_bytes
                metrics["share_of_copy"] = 100 * rate / self._copy.bytes_per_s
        return metrics

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        probes = self.judge.checks()
        if self.image.layers > 1:
            probes.append(self._far_layers())
        if self._copy:
            probes.append(self._copy.check)
        return replace(self.outcome(outputs, probes), metrics=self._memory)

    def _far_layers(self) -> Check:
        """With pictures of our own: in a flat one, a driver could read one layer and never leave its cache."""
        noise, layers = probe_textures.noise(self._format).texture, min(self.image.layers, MOST_PROBE_LAYERS)
        pictures = [sampling.middle_blocks(noise, level, LAYER_PROBE_SIDE) for level in (0, 1)]
        across = Walk((0.01, 0.02), (1 / GROUP[0], 0), (0, 1 / GROUP[1]))
        walks = [replace(across, first_layer=layer) for layer in (layers - 2, layers - 1)]
        with Scope(self._gpu) as scope:
            image = upload_layers(scope, pictures, layers)
            show_to_a_draw(image, self._sampler)
            device = look_up(
                self._gpu,
                self._stage,
                self._sampler,
                [(self._mode, image, walk) for walk in walks],
                GROUP,
                self._precision,
            )
        expected = [(self._mode, envelope(picture), walk) for picture, walk in zip(pictures, walks, strict=True)]
        return self.judge.expectation.check("probe layers", device, expected)


class FormatsSuite(Suite):
    name = "formats"
    description = "Bilinear lookups in each format, from the cache and from memory"
    workload_version = 2
    unit_of_work = sampling.UNIT_OF_WORK
    textured = True
    axes = (
        axes.format_axis(
            (
                *("R8G8B8A8_UNORM", "R8G8B8A8_SRGB", "R16G16B16A16_SFLOAT"),
                *("BC1_RGB_SRGB", "BC3_SRGB", "BC7_SRGB", "ETC2_R8G8B8_SRGB", "ETC2_R8G8B8A8_SRGB"),
                *("ASTC_4x4_SRGB", "ASTC_6x6_SRGB", "ASTC_8x8_SRGB", "ASTC_12x12_SRGB"),
                *("BC5_UNORM", "EAC_R11G11_UNORM", "BC6H_UFLOAT"),
            ),
            ("R8G8B8A8_SRGB", "BC1_RGB_SRGB", "BC7_SRGB", "ETC2_R8G8B8_SRGB", "ASTC_6x6_SRGB"),
        ),
        axes.Axis("working_set", "Texels read: cache, memory, sweep or a count", working_sets, ("cache", "memory")),
        axes.STAGE,
        axes.PRECISION,
    )
    metrics = (
        sampling.LOOKUP_RATE,
        Metric("bytes_per_s", "B/s", "higher", "Texels streamed from memory, one for each lookup", "time", False),
        Metric("copy_bytes_per_s", "B/s", "higher", "Read and written by a buffer copy of that size", "time", False),
        Metric("share_of_copy", "%", "higher", "The bytes streamed per second, over the copy's", "time"),
        Metric("memory_bytes", "B", "lower", "Allocated for the whole picture, with its mips", "memory"),
        Metric("texture_bytes", "B", None, "Allocated for the working set, or its blocks' size", "memory", False),
        Metric("emulated", "", None, "The driver allocates room to unpack this compressed format"),
        Metric("bits_per_texel", "bit", "lower", "The format's nominal rate", "memory"),
        Metric("source_bytes", "B", "lower", "The whole picture's blocks, with its mips", "memory", headline=False),
        Metric("psnr_db", "dB", "higher", "Against the source, over the channels that the format holds", "quality"),
        Metric("angular_error_deg", "deg", "lower", "Mean angle between a normal and the source's", "quality"),
        Metric("log_psnr_db", "dB", "higher", "PSNR of an HDR picture's logarithm", "quality"),
    )
    trials = (
        Trial(faults.FILTER_IGNORED, {}),
        Trial(faults.lod_bias(1), {"stage": "fragment"}),
        Trial(faults.ADDRESS_IGNORED, {}),
        Trial(faults.CHANNELS_SWAPPED, {"format": "BC1_RGB_SRGB"}),
        Trial(faults.SRGB_AS_LINEAR, {"format": "BC1_RGB_SRGB"}),
        Trial(faults.LAYERS_DROPPED, {"working_set": "memory"}),
        Trial(faults.HALF_THE_WORK, {}),
        Trial(faults.HALF_THE_WORK, {"stage": "fragment"}),
        Trial(faults.SUBMISSIONS_SKIPPED, {}),
        Trial(faults.CLOCK_ZERO, {}),
        Trial(faults.CLOCK_FAST, {}),
        Trial(faults.CLOCK_SLOW, {}),
        Trial(faults.CLOCK_SLIGHTLY_FAST, {}),
        Trial(faults.CLOCK_SLIGHTLY_SLOW, {}),
        Trial(faults.FILTER_IGNORED, {"precision": "mediump", "stage": "fragment"}),
    )

    def _layout(self, bench: Bench, params: Params) -> Layout:
        per_texel, _ = texel_bytes(bench.gpu, FORMATS[params["format"]])
        return layout(params["working_set"], per_texel, bench.gpu.info, bench.quick)

    def host_metrics(self, bench: Bench, params: Params) -> Metrics:
        texture, shape = bench.textures.encoded(params), self._layout(bench, params)
        format = texture.format
        return {
            "memory_bytes": allocated_bytes(bench.gpu, format, texture.width, texture.height, len(texture.levels)),
            "texture_bytes": format.level_bytes(shape.width, shape.height) * shape.layers * shape.images,
            "bits_per_texel": format.bits_per_texel,
            "source_bytes": sum(level.nbytes for level in texture.levels),
            **bench.textures.scores(params),
        }

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> FormatsWorkload:
        copy_bytes = streaming_bytes(bench.gpu.info, bench.quick) if params["working_set"] == "memory" else 0
        return FormatsWorkload(scope, bench.textures.encoded(params), self._layout(bench, params), params, copy_bytes)


SUITE = FormatsSuite()
