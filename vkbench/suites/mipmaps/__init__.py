"""The `mipmaps` suite: which way of making a mip chain at run time is fastest, and whether it is right."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import MappingProxyType

from vkbench.errors import UnsupportedError
from vkbench.gpu.device import Scope
from vkbench.gpu.needs import Need
from vkbench.gpu.resources import Buffer
from vkbench.gpu.transfer import upload_buffer
from vkbench.kit.axes import Axis, Sweep, format_axis, one_of
from vkbench.kit.suite import Bench, Params, Suite, Values, Workload, set_costs
from vkbench.results.presentation import Answer, Dots, Flagged
from vkbench.results.schema import Case, Metric
from vkbench.suites.mipmaps.chain import METHODS, require_method
from vkbench.suites.mipmaps.trials import TRIALS
from vkbench.suites.mipmaps.workload import MipmapsWorkload
from vkbench.texture.formats import FORMATS
from vkbench.texture.sources.source import Source
from vkbench.texture.texture import Texture
from vkbench.workloads.sampling.texture_parts import tiled
from vkbench.workloads.texture_sizes import size_axis, texture_size

SRGB, UNORM, FLOAT = "R8G8B8A8_SRGB", "R8G8B8A8_UNORM", "R16G16B16A16_SFLOAT"
FORMATS_BY_ROLE = {"colour": (SRGB, FLOAT), "normal": (UNORM,), "data": (UNORM, FLOAT), "hdr": (FLOAT,)}
CHECKED_FORMATS = [
    name
    for name, format in FORMATS.items()
    if not format.compressed and not any(word in name for word in ("SNORM", "PACK16", "E5B9G9R9"))
]
# The side that `auto` stands for, by whether the device is a software driver and whether the run is quick.
AUTO_SIDES = {(False, False): 2048, (False, True): 1024, (True, False): 512, (True, True): 128}
RIGHT_METHODS = tuple(method for method in METHODS if method != "naive")


class MipmapsSuite(Suite):
    name = "mipmaps"
    description = "Making a mip chain on the device, by blits, draws, a dispatch for each level or a single pass"
    unit_of_work = "one mip chain"
    textured = True
    axes = (
        replace(format_axis((SRGB, UNORM, FLOAT), (SRGB,)), condition=True),
        size_axis("auto", "odd"),
        Axis(
            "method",
            "How the levels are made",
            one_of(*METHODS),
            tuple(METHODS),
            label="{}",
            not_recommended={"naive": "it averages sRGB bytes, which darkens the mips"},
        ),
    )
    metrics = (
        Metric("texels_per_s", "1/s", "higher", "Texels of the first level per second", "time", headline=False),
        Metric("cost_over_blit", "x", "lower", "Time relative to the same chain made by blits", "time"),
        Metric("psnr_db", "dB", "higher", "Of the levels, against means of linear light over their areas", "quality"),
        Metric("last_level_light", "%", None, "The light of the 1x1 level, over the picture's", needs_legend=True),
        Metric("checker_grey", "", None, "What a black and white checker becomes; 188 is right", needs_legend=True),
        Metric("far_floor", "%", None, "The light of a far checkered floor, over the near one's", needs_legend=True),
        Metric("averages_bytes", "", None, "The device's own filter averages sRGB bytes", needs_legend=True),
        Metric("allocated_bytes", "B", "lower", "Allocated for the image", "memory", headline=False),
    )
    sweeps = (Sweep(("method", "format")), Sweep(("method", "size")))
    needs = (Need("shaderStorageImageWriteWithoutFormat"), Need("shaderStorageImageExtendedFormats"))
    subject = "method"
    figures = (
        Dots("mipmaps-methods", "Making mips: time and quality by method", ("time", "psnr_db"), ("format", "size")),
    )
    findings = (
        Flagged(
            "method",
            "averages_bytes",
            "This device averages sRGB bytes in a {}, which darkens the mips. Make them in a compute shader.",
            topic="Mipmaps",
            section="problem",
        ),
        Answer(
            "method",
            (
                (
                    "{if not fastest is blit}A chain by {fastest} takes {fastest:time}, "
                    "and one by blit {blit vs fastest} that.",
                    "A chain by {fastest} takes {fastest:time}.",
                ),
                "{if fastest tied blit}No method was measurably faster than blit.",
            ),
            at={"method": RIGHT_METHODS},
            topic="Mipmaps",
        ),
        Answer(
            "method",
            (
                "Averaging sRGB bytes turns a checker into {naive:checker_grey}, not 188, "
                "and leaves a far floor {naive:far_floor} of its light.",
            ),
            at={"format": SRGB},
            topic="Mipmaps",
            rank=2,
        ),
        Answer(
            "method",
            (
                "At an odd size, {finest} gives the truest mips, with {finest:psnr_db vs blit} PSNR than blit."
                "{if finest:psnr_db better blit}",
            ),
            at={"method": RIGHT_METHODS, "size": "odd"},
            topic="Mipmaps",
            rank=3,
        ),
    )
    specification = MappingProxyType(
        dict.fromkeys(
            ("level", "steps", "checker"),
            "Copy Commands: Image Copies with Scaling; Image Operations: Format Conversion, and Texel Filtering",
        )
    )
    trials = TRIALS

    def values_for(self, source: Source, values: Values, given: frozenset[str]) -> Values:
        if "format" not in given:
            return {**values, "format": FORMATS_BY_ROLE[source.role]}
        # A compressed file's own format has been added to those that the user named.
        return {**values, "format": [name for name in values["format"] if name in CHECKED_FORMATS] or values["format"]}

    def cases(self, values: Values, given: frozenset[str]) -> Iterable[Params]:
        for params in super().cases(values, given):
            # Without sRGB, `naive` is the same as `compute`.
            if params["method"] != "naive" or FORMATS[params["format"]].numeric == "srgb" or "method" in given:
                yield params

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        if params["format"] not in CHECKED_FORMATS:
            raise UnsupportedError(f"{params['format']} is not among the formats that mips can be made and checked in")
        require_method(bench.gpu, params["method"], FORMATS[params["format"]])
        size = texture_size(params["size"], AUTO_SIDES[bench.gpu.info.is_software, bench.quick])

        def top_level(owner: Scope) -> tuple[Texture, Buffer]:
            top = tiled(bench.textures.middle(params, max(size)), *size, 0)
            return top, upload_buffer(owner, top.levels[0])

        key = ("top level", params["texture"], params["format"], size)
        return MipmapsWorkload(bench, scope, params["method"], *scope.borrow(key, top_level))

    def relate(self, cases: Sequence[Case]) -> None:
        set_costs(cases, "cost_over_blit", lambda params: params | {"method": "blit"})


SUITE = MipmapsSuite()
