"""Times Vulkan texture sampling and MSAA, and checks every output against a CPU reference."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vkbench.version import __version__

if TYPE_CHECKING:
    from vkbench.api import (
        Advice,
        Case,
        Comparison,
        DeviceInfo,
        FormatRow,
        Gates,
        Limits,
        Request,
        Run,
        advise,
        compare,
        compile_shaders,
        counters,
        device,
        devices,
        explain,
        findings,
        formats,
        formats_across,
        gpus,
        history,
        inspect,
        list_cases,
        load,
        plan,
        plot,
        run,
        run_cases,
        selftest,
        shader,
        shader_suite,
        write_report,
    )
    from vkbench.errors import InputError, NoDeviceError, VkbenchError

__all__ = [
    "Advice",
    "Case",
    "Comparison",
    "DeviceInfo",
    "FormatRow",
    "Gates",
    "InputError",
    "Limits",
    "NoDeviceError",
    "Request",
    "Run",
    "VkbenchError",
    "__version__",
    "advise",
    "compare",
    "compile_shaders",
    "counters",
    "device",
    "devices",
    "explain",
    "findings",
    "formats",
    "formats_across",
    "gpus",
    "history",
    "inspect",
    "list_cases",
    "load",
    "plan",
    "plot",
    "run",
    "run_cases",
    "selftest",
    "shader",
    "shader_suite",
    "write_report",
]


def __getattr__(name: str) -> Any:
    """The API is imported on first use, so that the command line and the pytest plugin start at once."""
    if name not in __all__:
        raise AttributeError(f"module 'vkbench' has no attribute {name!r}")
    return getattr(import_module("vkbench.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
