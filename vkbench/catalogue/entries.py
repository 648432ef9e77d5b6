"""The catalogue's table."""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from vkbench.errors import choose

CAVEAT = (
    "Nothing was executed. These are Mesa's drivers: a vendor's own driver has another compiler, "
    "and may lay out memory differently."
)
"""Goes with every output about a GPU of the catalogue."""


@dataclass(frozen=True)
class Driver:
    name: str
    icd: str
    """Its manifest is ICD_icd.json."""
    shim: str = ""
    """Its shim is libSHIM_noop_drm_shim.so. A driver without one executes its commands, and serves only the tests."""
    architectures: Sequence[str] = ("amd64", "arm64")
    """The processors that Debian builds it for."""
    listing_variables: Mapping[str, str] = field(default_factory=dict)
    """The variables that make it print its machine code, if it does not give that through Vulkan."""
    listing: Sequence[str] = ()
    """The patterns of one STAGE's part of what it prints, and of the machine code in that part."""


@dataclass(frozen=True)
class Entry:
    """A GPU of the catalogue."""

    name: str
    title: str
    platform: str
    """The kind of GPU: desktop or mobile."""
    driver: Driver
    found_in: str = ""
    aliases: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    """The environment variables that select the GPU in the shim, and let the driver start."""
    shim_patch: Sequence[str] = ()
    """Bytes of the shim and their replacement, in hexadecimal, for a GPU that the shim does not list."""


@cache
def entries() -> dict[str, Entry]:
    table = tomllib.loads(Path(__file__).with_name("gpus.toml").read_text(encoding="utf-8"))
    drivers = {name: Driver(name, **keys) for name, keys in table["drivers"].items()}
    return {name: Entry(name, **keys | {"driver": drivers[keys["driver"]]}) for name, keys in table["devices"].items()}


def gpus() -> list[Entry]:
    return [entry for entry in entries().values() if entry.driver.shim]


def gpus_by_name() -> dict[str, Entry]:
    """Each GPU under its name and its aliases."""
    return {name: gpu for gpu in gpus() for name in (gpu.name, *gpu.aliases)}


def find_gpu(name: str) -> Entry:
    known = gpus_by_name()
    return known[choose("GPU", name.strip(), known)]


def find_gpus(names: Iterable[str]) -> list[Entry]:
    """The named GPUs, each once."""
    return list({gpu.name: gpu for gpu in map(find_gpu, names)}.values())
