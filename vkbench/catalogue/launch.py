"""Starts the worker on a driver of the catalogue.

Mesa 26 needs Debian 13's C library, so the worker runs on Debian 13's Python, through that system's dynamic linker.
"""

import platform
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from vkbench.catalogue.entries import Entry
from vkbench.catalogue.fetch import drivers_folder, fetch
from vkbench.catalogue.packages import STABLE, Bundle
from vkbench.errors import NoDeviceError
from vkbench.outputs import write_file

MACHINES = {"amd64": "x86_64", "arm64": "aarch64"}
"""The kernel's name for each of Debian's architectures."""
MESA_PACKAGES = (
    "mesa-vulkan-drivers",
    "mesa-drm-shim",
    "libvulkan1",
    "vulkan-validationlayers",
    "python3-minimal",
    "libpython3.13-stdlib",
)


def native_architecture() -> str:
    """Debian's name for this processor. Raises NoDeviceError if the drivers cannot run on this machine."""
    machine = platform.machine()
    if sys.platform == "linux" and machine in MACHINES.values():
        return next(name for name in MACHINES if MACHINES[name] == machine)
    system = {"darwin": "macOS", "win32": "Windows"}.get(sys.platform, f"{sys.platform} on {machine}")
    raise NoDeviceError(
        f"the catalogue's drivers need Linux on x86-64 or Arm64, and this is {system}: install vkbench on a Linux "
        "host and run the command there, as in `ssh HOST vkbench ...`, or in a Linux container"
    )


def architecture_for(entry: Entry) -> str:
    native = native_architecture()
    return native if native in entry.driver.architectures else entry.driver.architectures[0]


def bundles_for(architecture: str) -> list[Bundle]:
    """Mesa for this architecture, and qemu if that is not the processor's."""
    bundles, native = [Bundle(f"mesa-26-{architecture}", architecture, MESA_PACKAGES)], native_architecture()
    if architecture != native:
        # The qemu of older systems computes wrong values.
        bundles.append(Bundle("qemu", native, ("qemu-user",), (STABLE,), f"bin/qemu-{MACHINES[architecture]}"))
    return bundles


def fetch_drivers(entries: Iterable[Entry]) -> None:
    """Fetch all that these GPUs need in one step, so that the whole size is stated first."""
    fetch([bundle for entry in entries for bundle in bundles_for(architecture_for(entry))])


def libraries_of(architecture: str) -> Path:
    return _system(architecture) / "lib" / f"{MACHINES[architecture]}-linux-gnu"


def worker_command(entry: Entry, architecture: str, preloaded: Sequence[str] = ()) -> list[str]:
    """The command that starts Python with this entry as its only Vulkan device. It fetches what is missing."""
    fetch(bundles_for(architecture))
    system, libraries = _system(architecture), libraries_of(architecture)
    manifest = system / "share" / "vulkan" / "icd.d" / f"{entry.driver.icd}_icd.json"
    # The loader looks for layers in XDG_DATA_DIRS.
    command: list[object] = ["env", f"VK_DRIVER_FILES={manifest}", f"XDG_DATA_DIRS={system / 'share'}"]
    if architecture != native_architecture():
        command.append(drivers_folder() / "qemu" / "usr" / "bin" / f"qemu-{MACHINES[architecture]}")
    linker = next(libraries.glob("ld-linux-*"), None)
    if not linker:
        raise NoDeviceError(f"{system.parent} is damaged: delete it, and it will be fetched again")
    command += [linker, "--library-path", libraries]
    if entry.driver.shim:
        command += ["--preload", ":".join([*preloaded, _shim(entry, libraries).name])]
    return [*map(str, command), str(system / "bin" / "python3")]


def _shim(entry: Entry, libraries: Path) -> Path:
    shim = libraries / f"lib{entry.driver.shim}_noop_drm_shim.so"
    if not entry.shim_patch:
        return shim
    patched = shim.with_stem(f"{shim.stem}-{entry.name}")
    if not patched.exists():
        old, new = map(bytes.fromhex, entry.shim_patch)
        code = shim.read_bytes()
        if code.count(old) != 1:
            raise NoDeviceError(f"this release of Mesa has a shim that cannot stand in for the {entry.title}")
        write_file(patched, code.replace(old, new))
    return patched


def _system(architecture: str) -> Path:
    return drivers_folder() / bundles_for(architecture)[0].folder / "usr"
