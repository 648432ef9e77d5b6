"""The built-in suites, in the order in which a run takes them."""

from importlib import import_module

from vkbench.errors import choose
from vkbench.suites.base import Suite

SUITE_NAMES = (
    "formats",
    "filtering",
    "anisotropy",
    "msaa",
    "scene",
    "behaviour",
    "gradients",
    "atlas",
    "lod",
)


def find_suite(name: str) -> Suite:
    """Each is the `SUITE` of the module of its name, which is imported only when it is wanted."""
    return import_module(f"vkbench.suites.{choose('suite', name, SUITE_NAMES)}").SUITE
