"""The built-in suites, in the order in which a run takes them."""

from importlib import import_module

from vkbench.errors import choose
from vkbench.kit.suite import Suite

SUITE_NAMES = (
    "formats",
    "filtering",
    "anisotropy",
    "lookups",
    "access",
    "msaa",
    "scene",
    "antialiasing",
    "behaviour",
    "gradients",
    "atlas",
    "lod",
    "passes",
    "mipmaps",
    "uploads",
)


def find_suite(name: str) -> Suite:
    """The suite of this name: the `SUITE` of its package, which is imported only when it is needed."""
    return import_module(f"vkbench.suites.{choose('suite', name, SUITE_NAMES)}").SUITE
