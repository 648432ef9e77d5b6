"""The `uploads` suite: what streaming a texture costs, by each path."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import MappingProxyType

from vkbench.errors import InputError
from vkbench.gpu.device import Scope
from vkbench.gpu.needs import SECOND_QUEUE
from vkbench.gpu.streaming import HOST_IMAGE_COPY_NEEDS
from vkbench.gpu.transfer import require_sampling
from vkbench.kit.axes import Axis, format_axis, one_of
from vkbench.kit.suite import Bench, Params, Suite, Values, Workload, set_costs
from vkbench.results.presentation import Answer, CardFigure, Dots
from vkbench.results.schema import Case, Metric
from vkbench.suites.uploads.paths import PATHS
from vkbench.suites.uploads.payload import Payload, can_unpack, patchwork, texture_count, unpacked
from vkbench.suites.uploads.trials import TRIALS
from vkbench.suites.uploads.workload import READ_CHECKS, UploadsWorkload
from vkbench.texture.formats import FORMATS
from vkbench.texture.texture import full_level_count
from vkbench.workloads.texture_sizes import size_axis, texture_size

RGBA8, BC7, ASTC = "R8G8B8A8_SRGB", "BC7_SRGB", "ASTC_6x6_SRGB"
TILE = "128x128"
# The side that `auto` stands for, and the bytes that small textures are uploaded together to reach, by whether the
# device is a software driver and whether the run is quick.
AUTO_SIDES = {(False, False): 4096, (False, True): 1024, (True, False): 1024, (True, True): 256}
BATCH_BYTES = {(False, False): 2**23, (False, True): 2**22, (True, False): 2**19, (True, True): 2**17}
LARGEST_PICTURE_SIDE = 1024


class UploadsSuite(Suite):
    name = "uploads"
    description = "Streaming a texture through a staging buffer, a transfer queue, a host copy or a linear image"
    unit_of_work = "one texture"
    textured = True
    axes = (
        size_axis(TILE, "auto"),
        Axis("mips", "Whether the texture has mips", one_of("off", "on"), ("off", "on"), ("off",), condition=True),
        replace(format_axis((RGBA8, BC7, ASTC), (RGBA8, BC7, ASTC)), condition=True),
        Axis(
            "fallback",
            "Whether the blocks are unpacked to RGBA8 first, as for a format that the device lacks",
            one_of("none", "unpack"),
            ("none", "unpack"),
            labels={"none": "", "unpack": "unpacked"},
            not_recommended={"unpack": "it is for a device that lacks the format"},
        ),
        Axis("path", "How the texels reach the image", one_of(*PATHS), tuple(PATHS), label="{}"),
    )
    metrics = (
        Metric("bytes_per_s", "B/s", "higher", "Bytes uploaded, over the host's time and the copy's together", "time"),
        Metric("host_ns", "ns", "lower", "The part of the time that the host spends copying", "time", True, True),
        Metric(
            "frame_slowdown",
            "%",
            "lower",
            "How much longer a frame takes while the textures are uploaded",
            "time",
            needs_legend=True,
            interval=("frame_slowdown_low", "frame_slowdown_high"),
            if_negative="frame slowdown is below zero, which is noise if the interval includes zero",
        ),
        Metric("frame_slowdown_low", "%", None, "The low end of the 95% interval of frame_slowdown", "time", False),
        Metric("frame_slowdown_high", "%", None, "The high end of that interval", "time", headline=False),
        Metric("least_frame_slowdown", "%", None, "The low end, or 0 if no slowdown is certain", "time", False),
        Metric("frame_ns", "ns", None, "The frame alone", "time", headline=False),
        Metric("unpack_ns", "ns", "lower", "Unpacking first, on the CPU that runs vkbench", "time", True, True),
        Metric("cost_over_blocks", "x", "lower", "Time relative to uploading the blocks as they are", "time"),
        Metric("upload_bytes", "B", "lower", "The bytes of one texture", "memory", headline=False),
        Metric("allocated_bytes", "B", "lower", "Allocated for one texture", "memory"),
        Metric("queue", "", None, "The most that the second queue's family can do", headline=False),
        Metric("device_local", "", None, "Whether a linear image is in the device's own memory", headline=False),
    )
    needs = (*HOST_IMAGE_COPY_NEEDS, SECOND_QUEUE)
    subject = "path"
    memory = ("allocated_bytes",)
    incidental_sizes = ("frame_passes",)
    figures = (
        Dots(
            "uploads-paths",
            "Uploads: rate, the host's time and the delay to a frame",
            ("bytes_per_s", "host_ns", "frame_slowdown"),
            ("size", "mips", "format", "path"),
            only={"fallback": ("none",)},
        ),
    )
    findings = (
        Answer(
            "path",
            (
                (
                    "{if staging:least_frame_slowdown}Staging moves {staging:bytes_per_s}, "
                    "and slows a frame by {staging:frame_slowdown}.",
                    "Staging moves {staging:bytes_per_s}.",
                ),
                "{if fastest faster staging}The {fastest} path {fastest vs staging} staging.",
            ),
            at={"size": ("auto", TILE), "mips": ("on", "off"), "fallback": "none"},
            topic="Uploads",
        ),
        Answer(
            "fallback",
            (
                "Unpacking {unpack:format} to RGBA8 takes {unpack:unpack_ns} on the CPU.",
                (
                    "It then needs {unpack:upload_bytes vs none} data, and its upload {unpack vs none} the blocks'.",
                    "It then needs {unpack:allocated_bytes}.",
                ),
            ),
            at={"size": ("auto", TILE), "mips": ("on", "off"), "format": (BC7, ASTC), "path": "staging"},
            topic="Uploads",
            rank=2,
        ),
    )
    card = (
        CardFigure(
            "Upload by staging, RGBA8",
            "path",
            "staging",
            "bytes_per_s",
            at={"size": "auto", "mips": ("on", "off"), "format": RGBA8, "fallback": "none"},
        ),
    )
    specification = MappingProxyType(
        dict.fromkeys(
            (*READ_CHECKS, "bytes"),
            "Copy Commands: Copying Data Between Buffers and Images; Resource Creation: VkSubresourceLayout",
        )
        | {"frame": "Image Operations: Texel Input Operations"}
    )
    trials = TRIALS

    def cases(self, values: Values, given: frozenset[str]) -> Iterable[Params]:
        cases = []
        for params in super().cases(values, given):
            is_tile = params["size"] == TILE
            if params["fallback"] == "unpack":
                is_usual = params["path"] == "staging" and params["mips"] == values["mips"][-1] and not is_tile
                if not can_unpack(FORMATS[params["format"]]) or not (is_usual or "fallback" in given):
                    continue
            cases.append(params | {"mips": "off"} if is_tile and "mips" not in given else params)
        if not cases:
            raise InputError("fallback=unpack needs a compressed UNORM or sRGB format")
        return cases

    def prepare(self, bench: Bench, scope: Scope, params: Params) -> Workload:
        format, scale = FORMATS[params["format"]], (bench.gpu.info.is_software, bench.quick)
        if params["fallback"] == "none":
            require_sampling(bench.gpu, format, linear=False)
        size = texture_size(params["size"], AUTO_SIDES[scale])
        levels = full_level_count(*size) if params["mips"] == "on" else 1

        def make_payload(_owner: Scope) -> Payload:
            picture = bench.textures.middle(params, LARGEST_PICTURE_SIDE)
            count = texture_count(format, size, levels, BATCH_BYTES[scale])
            textures = [patchwork(picture, size, levels, seed) for seed in range(count)]
            if params["fallback"] == "none":
                return Payload(textures)
            plain, times_ns = zip(*map(unpacked, textures), strict=True)
            return Payload(list(plain), sum(times_ns) / count)

        key = ("payload", size, levels, *(params[axis] for axis in ("texture", "format", "fallback")))
        payload = scope.borrow(key, make_payload)
        return UploadsWorkload(scope, payload, PATHS[params["path"]](scope, payload))

    def relate(self, cases: Sequence[Case]) -> None:
        set_costs(cases, "cost_over_blocks", lambda params: params | {"fallback": "none"})
        for case in cases:
            if case.params["fallback"] == "none":
                case.metrics.pop("cost_over_blocks", None)


SUITE = UploadsSuite()
