"""`vkbench devices`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from vkbench.cli.options import gpu_option, host_option, json_option

if TYPE_CHECKING:
    from vkbench.hardware.info import DeviceInfo

FAMILIES = {
    "textureCompressionBC": "BC",
    "textureCompressionETC2": "ETC2",
    "textureCompressionASTC_LDR": "ASTC",
    "textureCompressionASTC_HDR": "ASTC HDR",
}
INVENTED_BY_A_SHIM = ("memory", "clock")


@click.command
@host_option
@gpu_option
@json_option
def devices(host: str | None, gpu: Sequence[str], as_json: bool) -> None:
    """List the Vulkan devices, their drivers and the limits that matter here."""
    import msgspec

    from vkbench.gpu.queries import device_info, list_devices
    from vkbench.report.layout import Table, print_table, print_text

    if gpu:
        from vkbench.catalogue.entries import CAVEAT, find_gpus

        names = [each.name for each in find_gpus(name for word in gpu for name in word.split(","))]
        found = [device_info(None, host, name) for name in names]
        labels: list[dict[str, object]] = [{"index": 0, "gpu": name, "note": CAVEAT} for name in names]
    else:
        found = list_devices(host)
        labels = [{"index": index} for index in range(len(found))]
    if as_json:
        described = [label | msgspec.structs.asdict(info) for label, info in zip(labels, found, strict=True)]
        for each in described:
            del each["formats"]
        print(msgspec.json.format(msgspec.json.encode(described)).decode())
        return
    columns = [_summary(info) for info in found]
    rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
    if gpu:
        print_table(Table(["GPU", *names], [row for row in rows if row[0] not in INVENTED_BY_A_SHIM]))
        print_text(CAVEAT)
    else:
        print_table(Table(["index", *map(str, range(len(found)))], rows))


def _summary(info: "DeviceInfo") -> dict[str, object]:
    from vkbench.gpu.describe import sample_counts
    from vkbench.report import words

    limit = info.limit
    counts = sample_counts(limit("framebufferColorSampleCounts") & limit("framebufferDepthSampleCounts"))
    positions = "standard" if limit("standardSampleLocations") else "non-standard"
    clock = f"{limit('timestampValidBits')} bits at {info.limits['timestampPeriod']:g} ns"
    return {
        "name": info.name,
        "type": info.type,
        "driver": info.driver,
        "Vulkan": info.api_version,
        "memory": words.size(info.memory_bytes),
        "compression": ", ".join(name for feature, name in FAMILIES.items() if feature in info.features) or "none",
        "anisotropy": f"{limit('maxSamplerAnisotropy')}x" if "samplerAnisotropy" in info.features else "none",
        "MSAA": f"{', '.join(map(str, counts))} ({positions} positions)",
        "largest image": f"{limit('maxImageDimension2D')}, {limit('maxImageArrayLayers')} layers",
        "sub-texel bits": limit("subTexelPrecisionBits"),
        "mip weight bits": limit("mipmapPrecisionBits"),
        "sub-pixel bits": limit("subPixelPrecisionBits"),
        "clock": clock if limit("timestampValidBits") else "none",
    }
