"""What each texture format costs to sample and to hold, and what it keeps of the picture."""

from collections.abc import Sequence
from dataclasses import replace
from math import isqrt
from typing import NamedTuple

import numpy as np

from vkbench.device_info import DeviceInfo
from vkbench.errors import InputError, unknown
from vkbench.gpu import faults
from vkbench.gpu.device import Gpu, Scope
from vkbench.gpu.resources import largest_allocation, sampler
from vkbench.gpu.transfer import require_sampling, texture_allocation, upload_layers
from vkbench.reference import probe_textures
from vkbench.reference.bounds import Envelope, envelope
from vkbench.results.schema import Metric, Value
from vkbench.suites import axes, sampling
from vkbench.suites.base import Bench, Metrics, Outcome, Params, Suite, Trial
from vkbench.suites.checks import Check
from vkbench.suites.lookups import GROUP, Walk, look_up, plain_mode, show_to_a_draw
from vkbench.texture.formats import FORMATS, Format
from vkbench.texture.image import Texture
from vkbench.texture.sampler_state import SamplerState

# 16 KiB as RGBA8, which the smallest first-level texture caches hold.
CACHE_TEXELS = 2**12
FEWEST_TEXELS, MOST_TEXELS = 2**6, 2**28
SOFTWARE_MEMORY_TEXELS, QUICK_SOFTWARE_MEMORY_TEXELS = 2**24, 2**21
# `memory` is the same count for every format, so it is one at which RGBA16F still fits.
WIDEST_DEFAULT_TEXEL_BYTES = 8
SWEEP = tuple(2**exponent for exponent in range(10, 29, 2))
# Many small layers keep a slow device's least work small.
MOST_LAYERS = 1024
LARGEST_TILE_SIDE = 1024
# The plastic number's sequence, which spreads any number of steps evenly over a square.
STEP = (0.2451223, 0.4301597)
# Large enough that alignment is lost in it.
EMULATION_PROBE_SIDE = 1024
# No padding doubles an image of that size; unpacking even the widest block format does.
EMULATED_GROWTH = 2
# Unpacking costs some drivers a millisecond a layer, however small.
LAYER_PROBE_SIDE, MOST_PROBE_LAYERS = 12, 16


class Layout(NamedTuple):
    width: int
    height: int
    layers: int


def working_sets(axis: str, word: str) -> Sequence[Value]:
    names: dict[str, Sequence[Value]] = {"cache": ["cache"], "memory": ["memory"], "sweep": SWEEP}
    if word[:1].isdigit() or word[:1] == "-":
        return axes.count(FEWEST_TEXELS, MOST_TEXELS)(axis, word)
    if word.lower() not in names:
        raise InputError(f"{unknown(axis, word, names)} (or a count of texels)")
    return names[word.lower()]


def texel_count(working_set: Value, device: DeviceInfo, quick: bool) -> int:
    if working_set == "cache":
        return CACHE_TEXELS
    if working_set != "memory":
        return int(working_set)
    if device.is_software:
        return QUICK_SOFTWARE_MEMORY_TEXELS if quick else SOFTWARE_MEMORY_TEXELS
    fitting = largest_allocation(device) // WIDEST_DEFAULT_TEXEL_BYTES
    return min(MOST_TEXELS, 1 << fitting.bit_length() - 1)


def layout(texels: int, device: DeviceInfo) -> Layout:
    """One layer, or an even number. A layer is no smaller than the largest grid, so that no two threads overlap."""

    def side_for(area: int) -> int:
        return 1 << isqrt(area - 1).bit_length()

    side = max(
        sampling.largest_grid_side(device),
        side_for(-(-texels // min(MOST_LAYERS, device.limit("maxImageArrayLayers")))),
    )
    if texels <= side * side:
        return Layout(side_for(texels), round(texels / side_for(texels)), 1)
    layers = 2 * -(-texels // (2 * side * side))
    return Layout(side, round(texels / (side * layers)), layers)


def tiled(tile: Texture, width: int, height: int, first_block_row: int) -> Texture:
    blocks = tile.blocks(0)
    columns, rows = tile.format.blocks(width, height)
    data = blocks.take(np.arange(rows) + first_block_row, 0, mode="wrap").take(np.arange(columns), 1, mode="wrap")
    return replace(tile, width=width, height=height, levels=(data.ravel(),))


def is_emulated(gpu: Gpu, format: Format) -> bool:
    """Whether the driver sets aside room to unpack the format."""
    side = EMULATION_PROBE_SIDE
    allocated = texture_allocation(gpu, format, side, side)
    return format.compressed and allocated >= EMULATED_GROWTH * format.level_bytes(side, side)


class FormatsWorkload(sampling.Sampling):
    def __init__(self, scope: Scope, texture: Texture, shape: Layout, stage: str) -> None:
        gpu, format = scope.gpu, texture.format
        require_sampling(gpu, format)
        tile = sampling.middle_blocks(texture, 0, min(shape.width, LARGEST_TILE_SIDE))
        # Odd layers start a row of blocks down, so that reading the wrong layer shows.
        first_rows = range(min(shape.layers, 2))
        pictures = [tiled(tile, shape.width, shape.height, row) for row in first_rows]
        state = SamplerState("nearest-mip")
        handle = sampler(scope, state)
        image = upload_layers(scope, pictures, shape.layers, lambda so_far: show_to_a_draw(so_far, handle))

        def envelopes() -> list[Envelope]:
            whole = sampling.shared_envelope(tile)
            return [whole.tiled(shape.width, shape.height, row * format.block_height) for row in first_rows]

        count = sampling.lookups_per_thread(gpu.info)
        texel = (1 / shape.width, 1 / shape.height)
        walk = Walk((0.8 * texel[0], 0.9 * texel[1]), (texel[0], 0), (0, texel[1]), 0.0, STEP, count)
        # With this many threads, one repeat's patches add up to twice a layer, and so the repeats reach all of it.
        least_threads = 2 * shape.width * shape.height // count
        self._format = format
        super().__init__(scope, image, envelopes, state, stage, plain_mode(stage), walk, least_threads)
        self._memory: Metrics = {"texture_bytes": image.allocated_bytes, "emulated": is_emulated(gpu, format)}

    def check(self, outputs: list[np.ndarray]) -> Outcome:
        probes = self.judge.checks()
        if self.image.layers > 1:
            probes.append(self._far_layers())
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
                self._gpu, self._stage, self._sampler, [(self._mode, image, walk) for walk in walks], GROUP
            )
        expected = [(self._mode, envelope(picture), walk) for picture, walk in zip(pictures, walks, strict=True)]
        return self.judge.expectation.check("probe layers", device, expected)


class FormatsSuite(Suite):
    name = "formats"
    description = "Bilinear lookups in each format, from the cache and from memory"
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
    )
    metrics = (
        sampling.LOOKUP_RATE,
        Metric(
            "texture_bytes", "B", "lower", "Allocated for the working set; its blocks' size if unsupported", "memory"
        ),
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
    )

    def _layout(self, bench: Bench, params: Params) -> Layout:
        return layout(texel_count(params["working_set"], bench.gpu.info, bench.quick), bench.gpu.info)

    def host_metrics(self, bench: Bench, params: Params) -> Metrics:
        format, shape = FORMATS[params["format"]], self._layout(bench, params)
        return {
            "texture_bytes": format.level_bytes(shape.width, shape.height) * shape.layers,
            "bits_per_texel": format.bits_per_texel,
            "source_bytes": sum(level.nbytes for level in bench.textures.encoded(params).levels),
            **bench.textures.scores(params),
        }

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> FormatsWorkload:
        return FormatsWorkload(scope, bench.textures.encoded(params), self._layout(bench, params), params["stage"])


SUITE = FormatsSuite()
