"""Identifies the code behind a cached texture or score."""

from functools import cache
from pathlib import Path

from vkbench.cache import digest


@cache
def revision() -> str:
    """A hash of this package's source, so that no change to it can be served from a stale cache."""
    return digest(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
