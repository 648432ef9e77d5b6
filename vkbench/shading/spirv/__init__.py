"""Reads SPIR-V modules, and writes the small ones that complete a pipeline."""

from vkbench.shading.spirv.module import Module
from vkbench.shading.spirv.reflection import reflect
from vkbench.shading.spirv.words import with_strings_changed

__all__ = ["Module", "reflect", "with_strings_changed"]
