"""Finds and opens the Vulkan loader."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import PurePosixPath
from typing import Any

from vkbench.errors import NoDeviceError

# macOS does not search these folders, and drops DYLD_LIBRARY_PATH through /usr/bin/env. The SDK's installer and
# Homebrew on Intel use the first, Homebrew on Apple silicon the second, and MacPorts the third.
MACOS_FOLDERS = ("/usr/local/lib", "/opt/homebrew/lib", "/opt/local/lib")


def loader_paths(platform: str, environment: Mapping[str, str]) -> list[str]:
    """The names and paths to try, in order."""
    if platform == "win32":
        return ["vulkan-1.dll"]
    name, folders = ("libvulkan.1.dylib", MACOS_FOLDERS) if platform == "darwin" else ("libvulkan.so.1", ())
    sdk = [PurePosixPath(environment["VULKAN_SDK"], "lib")] if environment.get("VULKAN_SDK") else []
    return [name, *(str(PurePosixPath(folder, name)) for folder in (*sdk, *folders))]


@cache
def declarations() -> Any:
    """The `vulkan` package's cffi declarations, without importing it: that fails if it cannot find the loader."""
    package = find_spec("vulkan")
    assert package
    spec = PathFinder.find_spec("_vulkancache", package.submodule_search_locations)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.ffi


@cache
def library() -> Any:
    for path in loader_paths(sys.platform, os.environ):
        with suppress(OSError):
            return declarations().dlopen(path)
    raise NoDeviceError(
        "no Vulkan loader found: install your GPU's driver and the loader (Debian and Ubuntu: libvulkan1 and "
        "mesa-vulkan-drivers; macOS: the Vulkan SDK, or Homebrew's vulkan-loader and molten-vk)"
    )
